extends RefCounted
## Finds the tracker that a node belongs with, without a search of the whole tree.

## Every tracker is in this group.
const GROUP: StringName = &"_ambit_trackers"


## The tracker that has a node's MultiplayerAPI and the nearest ancestor in common with it, if any.
static func find_for(node: Node) -> Node:
	var trackers: Array[Node] = node.get_tree().get_nodes_in_group(GROUP)
	var api: MultiplayerAPI = node.multiplayer
	var ancestor: Node = node
	while ancestor and not trackers.is_empty():
		for tracker: Node in trackers:
			var is_below: bool = ancestor == tracker or ancestor.is_ancestor_of(tracker)
			if is_below and tracker.multiplayer == api:
				return tracker
		ancestor = ancestor.get_parent()
	return null
