@tool
@icon("icons/tracker.svg")
class_name AmbitTracker
extends Node
## Keeps the nodes of a group in an [AmbitWorld], as they come, move and go.
##
## Each [Node3D] or [Node2D] in [member group] is a point, whose user id is the node's instance id.
## Queries see the nodes as of the last update, of which there is one in each physics frame.
## [br][br]
## A node that has been still for 30 to 60 physics frames falls asleep, and gets an internal child
## that wakes it. Its first move may be seen one frame late, unless you call [method update].
## [br][br]
## Where a tree has several [MultiplayerAPI]s, a node is left to the trackers of its own, if any.
## [br][br]
## A node whose position is not finite logs one error, and keeps its last good place. If it never
## had one, it is not tracked until it does.

## A node has joined the group.
signal tracked(node: Node, entity: int)
## The world has been committed.
signal updated

const AmbitRoster: GDScript = preload("internal/roster.gd")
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
		return _get_roster().world

var _roster: AmbitRoster


func _notification(what: int) -> void:
	if what == NOTIFICATION_ENTER_TREE:
		add_to_group(AmbitTrackers.GROUP)
	elif what == NOTIFICATION_EXIT_TREE and _roster:
		_roster.stop()


func _physics_process(_delta: float) -> void:
	if not Engine.is_editor_hint():
		_update(true)


func _get_configuration_warnings() -> PackedStringArray:
	return ["Name the group of the nodes to track."] if group.is_empty() else []


## Brings the world up to date with the group as it is now. It reads every node, asleep or not.
func update() -> void:
	_update(false)


## A node's entity, or 0 if it is not tracked yet.
func entity_of(node: Node) -> int:
	return _get_roster().entity_of(node.get_instance_id())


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


func _get_roster() -> AmbitRoster:
	if not _roster:
		var corner: Vector3 = Vector3.ONE * REACH
		_roster = AmbitRoster.new(self, AABB(-corner, 2 * corner))
	return _roster


func _update(is_frame: bool) -> void:
	for id: int in _get_roster().update(group, is_frame):
		# An earlier handler may have freed it.
		if is_instance_id_valid(id):
			tracked.emit(instance_from_id(id), _roster.entity_of(id))
	updated.emit()
