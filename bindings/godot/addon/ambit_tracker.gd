@tool
@icon("icons/tracker.svg")
class_name AmbitTracker
extends Node
## Keeps the nodes of a group in an [AmbitWorld], as they come, move and go.
##
## Each [Node3D] or [Node2D] in [member group] is a point, whose user id is the node's instance id.
## Queries see the nodes as of the last [method update], which runs in each physics frame.
## [br][br]
## Where a tree has several [MultiplayerAPI]s, a node is left to the trackers of its own, if any.
## [br][br]
## A node whose position is not finite logs one error, and keeps its last good place. If it never
## had one, it is not tracked until it does.

## A node has joined the group.
signal tracked(node: Node, entity: int)
## The world has been committed.
signal updated

const AmbitTrackers := preload("internal/trackers.gd")

## The grid reaches this far from the origin. Answers are right beyond it too.
const REACH: float = 1000000.0

## The group to track.
@export var group: StringName = &"ambit":
	set(value):
		group = value
		update_configuration_warnings()

## The world, for batches of queries and for interests. Its entities are the tracker's:
## do not despawn them, and do not restore or load it.
var world: AmbitWorld:
	get:
		if not world:
			var corner: Vector3 = Vector3.ONE * REACH
			world = AmbitWorld.create(AABB(-corner, 2 * corner))
			world.skips_dead = true
			_position = world.add_component("Position", TYPE_VECTOR3)
			_archetype = world.add_archetype("Node", {point = _position})
		return world

var _position: int
var _archetype: int
var _members: Array[Node] = []
var _nodes_3d: Array[Node3D] = []
var _nodes_2d: Array[Node2D] = []
var _entities: PackedInt64Array = []
var _entity_by_id: Dictionary = {}
# The instance ids of the nodes whose positions were not finite in this update, and in the last.
var _lost: Dictionary = {}
var _lost_before: Dictionary = {}


func _notification(what: int) -> void:
	if what == NOTIFICATION_ENTER_TREE:
		add_to_group(AmbitTrackers.GROUP)


func _physics_process(_delta: float) -> void:
	if not Engine.is_editor_hint():
		update()


func _get_configuration_warnings() -> PackedStringArray:
	return ["Name the group of the nodes to track."] if group.is_empty() else []


## Brings the world up to date with the group.
func update() -> void:
	var members: Array[Node] = get_tree().get_nodes_in_group(group)
	var joined: Array[Node] = []
	_lost_before = _lost
	_lost = {}
	# A lost node may still be waiting to join.
	if members != _members or not _lost_before.is_empty():
		joined = _adopt(members)
	var places: PackedVector3Array = []
	for node: Node3D in _nodes_3d:
		var place: Vector3 = node.global_position
		places.append(place if place.is_finite() else _last_good_place(node))
	for node: Node2D in _nodes_2d:
		var place: Vector3 = _in_3d(node.global_position)
		places.append(place if place.is_finite() else _last_good_place(node))
	world.write(_position, _entities, places)
	world.commit()
	for index: int in joined.size():
		# An earlier handler may have freed it.
		if is_instance_valid(joined[index]):
			tracked.emit(joined[index], entity_of(joined[index]))
	updated.emit()


## A node's entity, or 0 if it is not tracked yet.
func entity_of(node: Node) -> int:
	return _entity_by_id.get(node.get_instance_id(), 0)


## The nodes within a radius of a [Vector3] or a [Vector2].
func nodes_within(point: Variant, radius: float) -> Array[Node]:
	return nodes_of(world.query_radius(point, radius).user_ids)


## The nodes nearest to a [Vector3] or a [Vector2], nearest first.
func nearest_nodes(point: Variant, count: int = 1, within: float = INF) -> Array[Node]:
	return nodes_of(world.query_nearest(point, count, {within = within}).user_ids)


## The nodes that some user ids stand for, without those that have been freed.
func nodes_of(user_ids: PackedInt64Array) -> Array[Node]:
	var nodes: Array[Node] = []
	for id: int in user_ids:
		if is_instance_id_valid(id):
			nodes.append(instance_from_id(id))
	return nodes


func _adopt(members: Array[Node]) -> Array[Node]:
	var gone: Dictionary = _entity_by_id
	var joined: Array[Node] = []
	var entities_2d: PackedInt64Array = []
	_members = members
	_entity_by_id = {}
	_entities = []
	_nodes_3d.clear()
	_nodes_2d.clear()
	for node: Node in members:
		var id: int = node.get_instance_id()
		var entity: int = gone.get(id, 0)
		if not gone.erase(id):
			if _is_for_another(node) or not _has_a_place(node):
				continue
			entity = world.spawn(_archetype, 1, {}, {user_ids = id})[0]
			joined.append(node)
		_entity_by_id[id] = entity
		if node is Node3D:
			_nodes_3d.append(node)
			_entities.append(entity)
		else:
			_nodes_2d.append(node)
			entities_2d.append(entity)
	world.despawn(gone.values())
	_entities.append_array(entities_2d)
	return joined


func _is_for_another(node: Node) -> bool:
	if node.multiplayer == multiplayer:
		return false
	var other: Node = AmbitTrackers.find_for(node)
	return other != null and other.get(&"group") == group


func _has_a_place(node: Node) -> bool:
	var place: Vector3
	if node is Node3D:
		place = (node as Node3D).global_position
	elif node is Node2D:
		place = _in_3d((node as Node2D).global_position)
	else:
		return false
	if not place.is_finite():
		_report_lost(node)
	return place.is_finite()


func _last_good_place(node: Node) -> Vector3:
	_report_lost(node)
	return world.read(_position, entity_of(node))


func _report_lost(node: Node) -> void:
	_lost[node.get_instance_id()] = true
	if not _lost_before.has(node.get_instance_id()):
		push_error("Ambit: the position of %s is not finite" % node.get_path())


static func _in_3d(point: Vector2) -> Vector3:
	return Vector3(point.x, point.y, 0)
