@tool
@icon("icons/trigger_2d.svg")
class_name AmbitTrigger2D
extends Node2D
## A circle or a rectangle that tells when tracked nodes enter and leave it, with no physics.
##
## It works with the nearest [AmbitTracker], in each of its updates. A tracked node is a point, and
## the trigger's own ancestors are left out. The shape neither turns nor scales with the node.

## A tracked node has come inside.
signal node_entered(node: Node)
## A node that had entered is outside, or is leaving the tree, or the trigger has stopped.
signal node_exited(node: Node)

enum ShapeKind { CIRCLE, RECTANGLE }

const AmbitSensor: GDScript = preload("internal/sensor.gd")

## If it is off, the trigger holds nothing.
@export var monitoring: bool = true:
	set(value):
		monitoring = value
		_configure()
## Whether [member radius] or [member size] counts.
@export var shape: ShapeKind = ShapeKind.CIRCLE:
	set(value):
		shape = value
		_configure()
## The radius of the circle.
@export_range(0, 1000, 0.1, "or_greater") var radius: float = 50.0:
	set(value):
		radius = value
		_configure()
## The size of the rectangle, whose centre is the node.
@export var size: Vector2 = Vector2(100, 100):
	set(value):
		size = value
		_configure()
## What passes right through in one move up to this long enters too, and exits at the next update.
@export_range(0, 1000, 0.1, "or_greater") var sweep: float = 0.0:
	set(value):
		sweep = value
		_configure()

var _sensor: AmbitSensor = AmbitSensor.new()


func _init() -> void:
	_sensor.entered.connect(node_entered.emit)
	_sensor.exited.connect(node_exited.emit)
	add_child(_sensor, false, INTERNAL_MODE_BACK)
	if Engine.is_editor_hint():
		set_notify_local_transform(true)
	_configure()


func _notification(what: int) -> void:
	if what == NOTIFICATION_LOCAL_TRANSFORM_CHANGED:
		update_configuration_warnings()
	elif what == NOTIFICATION_DRAW and Engine.is_editor_hint():
		_draw_shape()


func _get_configuration_warnings() -> PackedStringArray:
	return _sensor.get_warnings(
		not is_zero_approx(rotation), not scale.is_equal_approx(Vector2.ONE)
	)


## The nodes that have entered and not exited.
func get_overlapping_nodes() -> Array[Node]:
	return _sensor.get_nodes()


## Whether a node has entered and not exited.
func overlaps_node(node: Node) -> bool:
	return _sensor.holds(node)


func _configure() -> void:
	_sensor.configure(
		monitoring, shape == ShapeKind.RECTANGLE, radius, Vector3(size.x, size.y, 1), sweep
	)
	if Engine.is_editor_hint():
		update_configuration_warnings()
		queue_redraw()


func _draw_shape() -> void:
	var colour: Color = Color(0.55, 0.65, 0.95, 0.3)
	if shape == ShapeKind.RECTANGLE:
		draw_rect(Rect2(-size / 2, size), colour)
	else:
		draw_circle(Vector2.ZERO, radius, colour)
