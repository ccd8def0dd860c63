extends RefCounted
## Finds the synchronizers that decide who sees a tracked node, and adds one where none does.

const AmbitNetwork := preload("network.gd")

## Marks the nodes and synchronizers whose visibility Ambit sets.
const MANAGED: StringName = &"_ambit_managed"
const GUARD: String = "AmbitSynchronizer"

var _tracker: AmbitTracker
var _spawners: Array[MultiplayerSpawner] = []
# The synchronizers that are not below their root node.
var _strays: Array[MultiplayerSynchronizer] = []


func _init(tracker: AmbitTracker) -> void:
	_tracker = tracker


func add(node: Node) -> void:
	if node is MultiplayerSpawner:
		_spawners.append(node)
		return
	var root: Node = _root_of(node as MultiplayerSynchronizer)
	if root and root != node and not root.is_ancestor_of(node):
		_strays.append(node)


func remove(node: Node) -> void:
	if node is MultiplayerSpawner:
		_spawners.erase(node)
	else:
		_strays.erase(node)


func clear() -> void:
	_spawners.clear()
	_strays.clear()


## The nearest node of the tracker's group at or above a synchronizer's root, if any.
func tracked_node_of(synchronizer: MultiplayerSynchronizer) -> Node:
	var node: Node = _root_of(synchronizer)
	while node and not node.is_in_group(_tracker.group):
		node = node.get_parent()
	return node


## A node's synchronizers, without those that the game has made private beside a public one.
func managed_of(node: Node) -> Array[MultiplayerSynchronizer]:
	var all: Array[MultiplayerSynchronizer] = _all_of(node)
	var private: Array[MultiplayerSynchronizer] = all.filter(_is_private)
	if private.size() == all.filter(AmbitNetwork.is_servers).size():
		return all
	return all.filter(func(it: MultiplayerSynchronizer) -> bool: return it not in private)


## Godot hides a node only by the synchronizers that the server has authority over.
func needs_guard(node: Node) -> bool:
	var all: Array[MultiplayerSynchronizer] = _all_of(node)
	for synchronizer: MultiplayerSynchronizer in all:
		if AmbitNetwork.is_servers(synchronizer) and _root_of(synchronizer) == node:
			return false
	return not all.is_empty() or is_spawned(node)


## Gives a node an empty synchronizer of the server's, if it needs one.
func guard(node: Node) -> void:
	if not needs_guard(node):
		return
	# A change of the node's authority takes an earlier one along.
	if node.has_node(GUARD):
		node.get_node(GUARD).set_multiplayer_authority(AmbitNetwork.SERVER)
		return
	var empty: MultiplayerSynchronizer = MultiplayerSynchronizer.new()
	empty.name = GUARD
	empty.replication_config = SceneReplicationConfig.new()
	node.add_child(empty, false, Node.INTERNAL_MODE_BACK)


func is_spawned(node: Node) -> bool:
	# A spawner watches what it has spawned, but only on the server.
	if AmbitNetwork.is_server(node.multiplayer):
		for connection: Dictionary in node.tree_exiting.get_connections():
			var callable: Callable = connection["callable"]
			if callable.get_object() is MultiplayerSpawner:
				return true
	elif AmbitNetwork.is_online(node.multiplayer):
		for spawner: MultiplayerSpawner in _spawners:
			if spawner.get_node_or_null(spawner.spawn_path) == node.get_parent():
				return true
	return false


# Those of the node itself, and then those of its parts that are not tracked themselves.
func _all_of(node: Node) -> Array[MultiplayerSynchronizer]:
	var own: Array[MultiplayerSynchronizer] = []
	var of_parts: Array[MultiplayerSynchronizer] = []
	var candidates: Array[Node] = node.find_children("", "MultiplayerSynchronizer", true, false)
	candidates.append_array(_strays.filter(func(it: Node) -> bool: return it not in candidates))
	for synchronizer: MultiplayerSynchronizer in candidates:
		var root: Node = _root_of(synchronizer)
		if root == node:
			own.append(synchronizer)
			continue
		while root and root != node and not root.is_in_group(_tracker.group):
			root = root.get_parent()
		if root == node:
			of_parts.append(synchronizer)
	own.append_array(of_parts)
	return own


static func _is_private(synchronizer: MultiplayerSynchronizer) -> bool:
	var is_ours: bool = synchronizer.public_visibility or synchronizer.has_meta(MANAGED)
	return AmbitNetwork.is_servers(synchronizer) and not is_ours


static func _root_of(synchronizer: MultiplayerSynchronizer) -> Node:
	return synchronizer.get_node_or_null(synchronizer.root_path)
