extends RefCounted
## What tests share: assertions, and a world of points with whole coordinates, so scans are exact.

const COUNT: int = 400

static var passed: int = 0
static var failed: int = 0
static var errors: Array[String] = []

var tree: SceneTree = Engine.get_main_loop()
var world: AmbitWorld
var position: int
var health: int
var odd: int
var unit: int
var places: PackedVector3Array
var units: PackedInt64Array


class Listener:
	extends Logger

	var errors: Array[String]

	func _log_error(
		_function: String,
		_file: String,
		_line: int,
		code: String,
		rationale: String,
		_editor_notify: bool,
		_type: int,
		_backtraces: Array[ScriptBacktrace]
	) -> void:
		errors.append(code + rationale)


func equal(found: Variant, expected: Variant) -> void:
	if typeof(found) == typeof(expected) and found == expected:
		passed += 1
	else:
		failed += 1
		print("FAILED at %s: expected %s, found %s" % [get_stack().slice(1, 3), expected, found])


## The last call logged one error, with some words in it.
func logged(words: String) -> void:
	equal(errors.map(func(it: String) -> String: return words if words in it else it), [words])
	errors.clear()


func same(found: PackedInt64Array, expected: PackedInt64Array) -> void:
	var sorted: PackedInt64Array = found.duplicate()
	sorted.sort()
	equal(sorted, expected)


## The user ids of the points that pass a test, of which there must be some.
func scan(test: Callable) -> PackedInt64Array:
	var ids: Array = range(places.size()).filter(
		func(i: int) -> bool: return test.call(places[i], i)
	)
	equal(ids.is_empty(), false)
	return ids


func populate(is_flat: bool = false) -> void:
	seed(7)
	world = AmbitWorld.create(AABB(Vector3.ONE * -64, Vector3.ONE * 128))
	position = world.add_component("Position", TYPE_VECTOR2 if is_flat else TYPE_VECTOR3, 4)
	health = world.add_component("Health", TYPE_INT)
	odd = world.add_set("Odd")
	unit = world.add_archetype("Unit", {point = position, components = [health], categories = 2})
	places = []
	for i: int in COUNT:
		places.append(Vector3(randi_range(-50, 50), randi_range(-50, 50), 0 if is_flat else i % 9))
	var values: Variant = Array(places).map(vector.bind(is_flat))
	units = world.spawn(unit, COUNT, {position: values, health: 100}, {user_ids = range(COUNT)})
	world.add_to_set(odd, range(1, COUNT, 2).map(func(i: int) -> int: return units[i]))
	world.commit(1)


func vector(point: Vector3, is_flat: bool) -> Variant:
	if is_flat:
		return Vector2(point.x, point.y)
	return point
