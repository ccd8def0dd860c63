extends RefCounted
## Finds the synchronizers that decide who sees a tracked node, and notes when they change hands.

const AmbitNetwork := preload("network.gd")

## Marks the nodes and synchronizers whose visibility Ambit sets.
const MANAGED: StringName = &"_ambit_managed"
## Marks the synchronizers that the game has made private, which they stay in any hands.
const PRIVATE: StringName = &"_ambit_private"

var _tracker: AmbitTracker
var _spawners: Array[MultiplayerSpawner] = []
# The synchronizers that are not below their root node.
var _strays: Array[MultiplayerSynchronizer] = []
# By each synchronizer that is managed: its authority, as of the last look.
var _authorities: Dictionary = {}
# The instance ids of the nodes for which one of those has changed hands or gone.
var _changed: Dictionary = {}


func _init(tracker: AmbitTracker) -> void:
	_tracker = tracker


func add(node: Node) -> void:
	if node is MultiplayerSpawner:
		_spawners.append(node)
		return
	var root: Node = root_of(node as MultiplayerSynchronizer)
	if root and root != node and not root.is_ancestor_of(node):
		_strays.append(node)


func remove(node: Node) -> void:
	if node is MultiplayerSpawner:
		_spawners.erase(node)
		return
	_strays.erase(node)
	if _authorities.erase(node):
		_note_change(node as MultiplayerSynchronizer)


func clear() -> void:
	_spawners.clear()
	_strays.clear()
	_authorities.clear()


## Notes a synchronizer's authority, since Godot has no signal for a change of it.
func watch(synchronizer: MultiplayerSynchronizer) -> void:
	if synchronizer.is_inside_tree() and not _authorities.has(synchronizer):
		_authorities[synchronizer] = synchronizer.get_multiplayer_authority()


## The nodes whose synchronizers have changed hands or gone since the last call.
func take_changed() -> Array[Node]:
	for synchronizer: MultiplayerSynchronizer in _authorities:
		if synchronizer.get_multiplayer_authority() != _authorities[synchronizer]:
			_authorities[synchronizer] = synchronizer.get_multiplayer_authority()
			_note_change(synchronizer)
	var nodes: Array[Node] = _tracker.nodes_of(_changed.keys())
	_changed.clear()
	return nodes


## The nearest node of the tracker's group at or above a node, if any.
func tracked_node_at(node: Node) -> Node:
	while node and not node.is_in_group(_tracker.group):
		node = node.get_parent()
	return node


## A node's synchronizers, without those that the game has made private beside a public one.
func managed_of(node: Node) -> Array[MultiplayerSynchronizer]:
	var all: Array[MultiplayerSynchronizer] = _all_of(node)
	var private: Array[MultiplayerSynchronizer] = all.filter(_is_private)
	var is_marked: bool = private.any(func(it: Node) -> bool: return it.has_meta(PRIVATE))
	if not is_marked and private.size() == all.filter(AmbitNetwork.is_servers).size():
		return all
	for synchronizer: MultiplayerSynchronizer in private:
		synchronizer.set_meta(PRIVATE, true)
	return all.filter(func(it: MultiplayerSynchronizer) -> bool: return it not in private)


func is_spawned(node: Node) -> bool:
	# A spawner watches what it has spawned, but only on the server.
	if AmbitNetwork.is_server(node.multiplayer):
		for connection: Dictionary in node.tree_exiting.get_connections():
			var callable: Callable = connection["callable"]
			if callable.get_object() is MultiplayerSpawner:
				return true
	# On a client, Godot watches for the exit of what it has received.
	elif AmbitNetwork.is_online(node.multiplayer) and node.tree_exited.get_connections():
		for spawner: MultiplayerSpawner in _spawners:
			if spawner.get_node_or_null(spawner.spawn_path) == node.get_parent():
				return true
	return false


func spawned_inside(node: Node) -> Array[Node]:
	var parts: Array[Node] = []
	for spawner: MultiplayerSpawner in node.find_children("", "MultiplayerSpawner", true, false):
		var parent: Node = spawner.get_node_or_null(spawner.spawn_path)
		if parent and (parent == node or node.is_ancestor_of(parent)):
			parts.append_array(parent.get_children())
	return parts.filter(func(it: Node) -> bool: return it.is_node_ready() and is_spawned(it))


# Those of the node itself, and then those of its parts that are not tracked, outermost first.
func _all_of(node: Node) -> Array[MultiplayerSynchronizer]:
	var own: Array[MultiplayerSynchronizer] = []
	var of_parts: Array[MultiplayerSynchronizer] = []
	var candidates: Array[Node] = node.find_children("", "MultiplayerSynchronizer", true, false)
	candidates.append_array(_strays.filter(func(it: Node) -> bool: return it not in candidates))
	for synchronizer: MultiplayerSynchronizer in candidates:
		var root: Node = root_of(synchronizer)
		if root == node:
			own.append(synchronizer)
			continue
		while root and root != node and not root.is_in_group(_tracker.group):
			root = root.get_parent()
		if root == node:
			of_parts.append(synchronizer)
	var depth: Callable = func(it: MultiplayerSynchronizer) -> int:
		return node.get_path_to(root_of(it)).get_name_count()
	of_parts.sort_custom(func(a: Node, b: Node) -> bool: return depth.call(a) < depth.call(b))
	own.append_array(of_parts)
	return own


func _note_change(synchronizer: MultiplayerSynchronizer) -> void:
	var root: Node = root_of(synchronizer)
	if root:
		_changed[root.get_instance_id()] = true


static func _is_private(synchronizer: MultiplayerSynchronizer) -> bool:
	if synchronizer.has_meta(PRIVATE):
		return true
	var is_ours: bool = synchronizer.public_visibility or synchronizer.has_meta(MANAGED)
	return AmbitNetwork.is_servers(synchronizer) and not is_ours


static func root_of(synchronizer: MultiplayerSynchronizer) -> Node:
	return synchronizer.get_node_or_null(synchronizer.root_path)
