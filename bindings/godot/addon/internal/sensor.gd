@tool
extends "part.gd"
## The work of a trigger node, in 2D or 3D, as its hidden child. Each enter gets exactly one exit.

signal entered(node: Node)
signal exited(node: Node)

const AmbitTriggers: GDScript = preload("triggers.gd")

const TRIGGERS: StringName = &"_ambit_triggers"

var _triggers: AmbitTriggers
# The trigger's id in the interest, or 0 while it is not there.
var _id: int = 0
var _centre: Vector3
var _is_stale: bool = true
var _is_lost: bool = false
var _monitoring: bool = true
var _is_box: bool = false
var _radius: float = 0.0
var _size: Vector3
var _sweep: float = 0.0
# By instance id: the nodes that have entered, and those that left the tree while inside.
var _held: Dictionary = {}
var _away: Dictionary = {}


func configure(monitoring: bool, is_box: bool, radius: float, size: Vector3, sweep: float) -> void:
	_monitoring = monitoring
	_is_box = is_box
	_radius = maxf(radius, 0)
	_size = size.max(Vector3.ZERO)
	_sweep = maxf(sweep, 0)
	_is_stale = true


func get_warnings(is_rotated: bool, is_scaled: bool) -> PackedStringArray:
	var warnings: PackedStringArray = []
	var extent: float = _size[_size.min_axis_index()] if _is_box else _radius
	if extent == 0:
		warnings.append(
			"Its shape is empty. Give it a %s above 0." % ["size" if _is_box else "radius"]
		)
	if is_rotated and _is_box:
		warnings.append("The shape does not turn with the node. It stays aligned with the axes.")
	if is_scaled:
		warnings.append("The shape does not scale with the node. Set its radius or size instead.")
	return warnings


func get_nodes() -> Array[Node]:
	var nodes: Array[Node] = []
	nodes.assign(_held.values())
	return nodes


func holds(node: Node) -> bool:
	return node != null and _held.has(node.get_instance_id())


func _attach() -> void:
	if not tracker.has_meta(TRIGGERS):
		tracker.set_meta(TRIGGERS, AmbitTriggers.new(tracker))
	_triggers = tracker.get_meta(TRIGGERS)
	_triggers.placing.connect(_place)
	_triggers.resolved.connect(_report)


func _detach() -> void:
	_triggers.placing.disconnect(_place)
	_triggers.resolved.disconnect(_report)
	_stop()


func _stop() -> void:
	if _id == 0:
		return
	_triggers.interest.forget(_id)
	_id = 0
	_away.clear()
	for id: int in _held.keys():
		_exit(id)


func _place() -> void:
	if not _monitoring:
		_stop()
		return
	var centre: Vector3 = _find_centre()
	if not centre.is_finite():
		if not _is_lost:
			push_error("Ambit: the position of %s is not finite" % get_parent().get_path())
		_is_lost = true
		return
	_is_lost = false
	if _id != 0 and centre == _centre and not _is_stale:
		return
	_centre = centre
	_is_stale = false
	var id: int = _id if _id != 0 else _triggers.new_id()
	if _set_shape(id):
		_id = id


func _set_shape(id: int) -> bool:
	var options: Dictionary = {sweep = _sweep}
	if _is_box:
		return _triggers.interest.set_trigger_boxes(id, AABB(_centre - _size / 2, _size), options)
	return _triggers.interest.set_trigger_spheres(id, _centre, _radius, options)


func _find_centre() -> Vector3:
	var parent: Node = get_parent()
	if parent is Node3D:
		return (parent as Node3D).global_position
	var point: Vector2 = (parent as Node2D).global_position
	return Vector3(point.x, point.y, 0)


func _report() -> void:
	if _id == 0:
		return
	var reporting: int = _id
	var left: PackedInt64Array = _triggers.interest.get_left(_id).user_ids
	var arrived: PackedInt64Array = _triggers.interest.get_entered(_id).user_ids
	for id: int in left:
		_exit(id)
		_away.erase(id)
	# What has only changed its parent never left the interest's trigger.
	if not _away.is_empty():
		arrived = arrived + PackedInt64Array(_away.keys())
		_away.clear()
	for id: int in arrived:
		# A handler may have taken the trigger out of the tree.
		if _id == reporting:
			_enter(id)


func _enter(id: int) -> void:
	var node: Node = instance_from_id(id)
	if not node or _held.has(id) or node.is_ancestor_of(self):
		return
	if not node.is_inside_tree():
		_away[id] = true
		return
	_held[id] = node
	node.tree_exiting.connect(_on_tree_exiting.bind(id))
	entered.emit(node)


func _exit(id: int) -> void:
	var node: Node = _held.get(id)
	if _held.erase(id):
		node.tree_exiting.disconnect(_on_tree_exiting)
		exited.emit(node)


# This is the last moment at which a node that is being freed can be handed to a handler.
func _on_tree_exiting(id: int) -> void:
	_away[id] = true
	_exit(id)
