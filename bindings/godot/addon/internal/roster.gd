extends RefCounted
## Keeps the nodes of a group, its members, in a world, at a cost that follows how much changes.
##
## A member that is awake is read in every update. One that stays at rest falls asleep, and is
## seldom read until its probe wakes it.
##
## The tree signals the nodes that enter and leave it, but nothing signals a change of group. That
## shows in the group's size, or else when a member that has left is read.

const AmbitProbe: GDScript = preload("probe.gd")
const AmbitTrackers := preload("trackers.gd")

var world: AmbitWorld

var _tracker: Node
var _tree: SceneTree
var _group: StringName
var _position: int
var _archetype: int
var _reader: AmbitNodeReader = AmbitNodeReader.new()
# By a member's instance id: its entity, which is 0 if it is not tracked, and its probe, if any.
var _entities: Dictionary = {}
var _probes: Dictionary = {}
# The instance ids of the nodes that may have joined, left or woken.
var _changed: Dictionary = {}
var _joined: Array[int] = []
# The instance ids of the nodes whose positions were not finite in this update, and in the last.
var _lost: Dictionary = {}
var _lost_before: Dictionary = {}


func _init(tracker: Node, bounds: AABB) -> void:
	_tracker = tracker
	world = AmbitWorld.create(bounds)
	world.skips_dead = true
	_position = world.add_component("Position", TYPE_VECTOR3)
	_archetype = world.add_archetype("Node", {point = _position})


func entity_of(id: int) -> int:
	return _entities.get(id, 0)


## Commits the changes, and returns the instance ids of the nodes that have got an entity.
## A physics frame's update reads few of the members that are asleep, and lets others fall asleep.
func update(group: StringName, is_frame: bool) -> Array[int]:
	if not _tree or group != _group:
		_follow(group)
	if _lost or _lost_before:
		_lost_before = _lost
		_lost = {}
		# A lost node may still be waiting for an entity.
		_changed.merge(_lost_before)
	if _changed:
		_review_changed()
	for id: int in _reader.read(world, _position, group, not is_frame):
		_review(id)
	if _entities.size() != _tree.get_node_count_in_group(group):
		_review_group()
	world.commit()
	if is_frame:
		for id: int in _reader.end_frame():
			_watch(id)
	var joined: Array[int] = _joined
	_joined = []
	return joined


## Stops following the tree. The members keep their entities until the next update.
func stop() -> void:
	if not _tree:
		return
	_tree.node_added.disconnect(_on_node_added)
	_tree.node_removed.disconnect(_on_node_removed)
	_tree = null
	for id: int in _entities:
		_release(id)
		_mark(id)


func _follow(group: StringName) -> void:
	stop()
	_group = group
	_tree = _tracker.get_tree()
	_tree.node_added.connect(_on_node_added)
	_tree.node_removed.connect(_on_node_removed)


# It may join the group later in the frame.
func _on_node_added(node: Node) -> void:
	_changed[node.get_instance_id()] = true


func _on_node_removed(node: Node) -> void:
	var id: int = node.get_instance_id()
	if _entities.has(id):
		_release(id)
		_changed[id] = true
	else:
		_changed.erase(id)


func _mark(id: int) -> void:
	_changed[id] = true


func _review_changed() -> void:
	var ids: Array = _changed.keys()
	_changed.clear()
	for id: int in ids:
		_review(id)


func _review_group() -> void:
	for id: int in _reader.read(world, _position, _group, true):
		_review(id)
	if _entities.size() == _tree.get_node_count_in_group(_group):
		return
	# This is the last resort, since Godot sorts a group that has grown before it lists it.
	for node: Node in _tree.get_nodes_in_group(_group):
		if not _entities.has(node.get_instance_id()):
			_review(node.get_instance_id())
	_reader.read(world, _position, _group, false)


func _review(id: int) -> void:
	var node: Node = instance_from_id(id)
	var entity: int = _entities.get(id, 0)
	if _probes.has(id):
		_release(id)
	if node and node.is_in_group(_group) and node.is_inside_tree():
		if _has_a_place(node) and entity == 0 and not _is_for_another(node):
			entity = world.spawn(_archetype, 1, {}, {user_ids = id})[0]
			_joined.append(id)
		_entities[id] = entity
		_reader.add(node, entity)
	elif _entities.erase(id):
		_reader.remove(id)
		if entity != 0:
			world.despawn(entity)


func _watch(id: int) -> void:
	var node: Node = instance_from_id(id)
	# A handler of an earlier probe's arrival may have freed it.
	if not node:
		return
	var probe: Node = Node3D.new() if node is Node3D else Node2D.new()
	probe.set_script(AmbitProbe)
	probe.connect(&"moved", _mark.bind(id))
	_probes[id] = probe
	node.add_child(probe, false, Node.INTERNAL_MODE_BACK)


func _release(id: int) -> void:
	_reader.remove(id)
	if is_instance_valid(_probes.get(id)):
		var probe: AmbitProbe = _probes[id]
		probe.retire()
	_probes.erase(id)


func _is_for_another(node: Node) -> bool:
	if node.multiplayer == _tracker.multiplayer:
		return false
	var other: Node = AmbitTrackers.find_for(node)
	return other != null and other.get(&"group") == _group


func _has_a_place(node: Node) -> bool:
	var is_finite_place: bool
	if node is Node3D:
		is_finite_place = (node as Node3D).global_position.is_finite()
	elif node is Node2D:
		is_finite_place = (node as Node2D).global_position.is_finite()
	else:
		return false
	if not is_finite_place:
		_report_lost(node)
	return is_finite_place


func _report_lost(node: Node) -> void:
	var id: int = node.get_instance_id()
	if not _lost.has(id) and not _lost_before.has(id):
		push_error("Ambit: the position of %s is not finite" % node.get_path())
	_lost[id] = true
