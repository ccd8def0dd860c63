@tool
@icon("icons/trigger_3d.svg")
class_name AmbitTrigger3D
extends Node3D
## A sphere or a box that tells when tracked nodes enter and leave it, with no physics.
##
## It works with the nearest [AmbitTracker], in each of its updates. A tracked node is a point, and
## the trigger's own ancestors are left out. The shape neither turns nor scales with the node.

## A tracked node has come inside.
signal node_entered(node: Node)
## A node that had entered is outside, or is leaving the tree, or the trigger has stopped.
signal node_exited(node: Node)

enum ShapeKind { SPHERE, BOX }

const AmbitSensor: GDScript = preload("internal/sensor.gd")

## If it is off, the trigger holds nothing.
@export var monitoring: bool = true:
	set(value):
		monitoring = value
		_configure()
## Whether [member radius] or [member size] counts.
@export var shape: ShapeKind = ShapeKind.SPHERE:
	set(value):
		shape = value
		_configure()
## The radius of the sphere.
@export_range(0, 1000, 0.1, "or_greater") var radius: float = 5.0:
	set(value):
		radius = value
		_configure()
## The size of the box, whose centre is the node.
@export var size: Vector3 = Vector3(10, 10, 10):
	set(value):
		size = value
		_configure()
## What passes right through in one move up to this long enters too, and exits at the next update.
@export_range(0, 1000, 0.1, "or_greater") var sweep: float = 0.0:
	set(value):
		sweep = value
		_configure()

var _sensor: AmbitSensor = AmbitSensor.new()
var _outline: MeshInstance3D


func _init() -> void:
	_sensor.entered.connect(node_entered.emit)
	_sensor.exited.connect(node_exited.emit)
	add_child(_sensor, false, INTERNAL_MODE_BACK)
	if Engine.is_editor_hint():
		set_notify_local_transform(true)
		_outline = MeshInstance3D.new()
		add_child(_outline, false, INTERNAL_MODE_BACK)
	_configure()


func _notification(what: int) -> void:
	if what == NOTIFICATION_LOCAL_TRANSFORM_CHANGED:
		update_configuration_warnings()


func _get_configuration_warnings() -> PackedStringArray:
	return _sensor.get_warnings(
		not rotation.is_zero_approx(), not scale.is_equal_approx(Vector3.ONE)
	)


## The nodes that have entered and not exited.
func get_overlapping_nodes() -> Array[Node]:
	return _sensor.get_nodes()


## Whether a node has entered and not exited.
func overlaps_node(node: Node) -> bool:
	return _sensor.holds(node)


func _configure() -> void:
	_sensor.configure(monitoring, shape == ShapeKind.BOX, radius, size, sweep)
	if Engine.is_editor_hint():
		update_configuration_warnings()
		_outline.mesh = _make_shape().get_debug_mesh()


func _make_shape() -> Shape3D:
	if shape == ShapeKind.BOX:
		var box: BoxShape3D = BoxShape3D.new()
		box.size = size.max(Vector3.ZERO)
		return box
	var sphere: SphereShape3D = SphereShape3D.new()
	sphere.radius = maxf(radius, 0)
	return sphere
