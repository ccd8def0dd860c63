extends RefCounted
## Gives a guard, an empty synchronizer of the server's, to each node that needs one to be hidden.
##
## Godot hides a node only by its own synchronizers that the server has authority over. That holds
## for a tracked node, and for each part that a spawner has put inside one.

const AmbitNetwork := preload("network.gd")
const AmbitSynchronizers := preload("synchronizers.gd")

const GUARD: String = "AmbitSynchronizer"
## Marks a guard that the server alone may have made, after its node was ready.
const LATE: StringName = &"_ambit_late"

var _synchronizers: AmbitSynchronizers


func _init(synchronizers: AmbitSynchronizers) -> void:
	_synchronizers = synchronizers


func is_needed(node: Node) -> bool:
	var tracked: Node = _synchronizers.tracked_node_at(node)
	var managed: Array[MultiplayerSynchronizer] = _synchronizers.managed_of(tracked)
	if managed.any(_hides.bind(node)):
		return false
	return (node == tracked and not managed.is_empty()) or _synchronizers.is_spawned(node)


func add(node: Node) -> void:
	# A change of the node's authority takes an earlier one along.
	if node.has_node(GUARD):
		node.get_node(GUARD).set_multiplayer_authority(AmbitNetwork.SERVER)
		return
	var guard: MultiplayerSynchronizer = MultiplayerSynchronizer.new()
	guard.name = GUARD
	guard.replication_config = SceneReplicationConfig.new()
	guard.public_visibility = false
	guard.set_meta(AmbitSynchronizers.MANAGED, true)
	node.add_child(guard, false, Node.INTERNAL_MODE_BACK)


## On the server, settles the guard of a node whose synchronizers have changed hands.
func settle(node: Node) -> void:
	var guard: MultiplayerSynchronizer = node.get_node_or_null(GUARD)
	if not guard:
		return
	var tracked: Node = _synchronizers.tracked_node_at(node)
	var others: Array[MultiplayerSynchronizer] = _synchronizers.managed_of(tracked)
	others.erase(guard)
	# A spawn lists the server's synchronizers, and a client's new copy would have no spare guard.
	if others.any(_hides.bind(node)):
		guard.free()
	else:
		guard.set_meta(LATE, true)
		guard.update_visibility()


## Those of a tracked node and its parts that have a late guard.
func guarded_late(tracked: Node) -> Array[Node]:
	var nodes: Array[Node] = []
	for synchronizer: MultiplayerSynchronizer in _synchronizers.managed_of(tracked):
		if synchronizer.has_meta(LATE):
			nodes.append(synchronizer.get_parent())
	return nodes


static func _hides(synchronizer: MultiplayerSynchronizer, node: Node) -> bool:
	var is_own: bool = AmbitSynchronizers.root_of(synchronizer) == node
	return is_own and AmbitNetwork.is_servers(synchronizer)
