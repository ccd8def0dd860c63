extends "suite.gd"
## Bad input reaches the log with its cause, and changes nothing.


func test_errors_name_their_cause() -> void:
	populate()
	var before: int = world.checksum()
	equal(world.write(position, units, places.slice(1)), false)
	logged("values has 399 elements, but the batch has 400")
	equal(world.write(position, units, Vector2.ONE), false)
	logged("Vector3")
	equal(world.write(position, units[1], Vector3(NAN, 0, 0)), false)
	equal(world.get_error().begins_with("ambit_component_write"), true)
	logged("ambit_component_write: values[0]")
	equal(world.query_radius(Vector3.ZERO, 5, {allof = odd}).size(), 0)
	logged("there is no option 'allof'; choose from")
	equal(world.query_radius(Vector3.ZERO, 5).entities_of(1), PackedInt64Array())
	logged("list is 1, but there are 1 lists")
	equal(world.spawn(unit, 1, {position = Vector3.ZERO}), PackedInt64Array())
	logged("not the id of a component")
	equal(world.spawn(unit, 1 << 31), PackedInt64Array())
	logged("past the limit")
	equal(world.add_archetype("Bad", {sphere = health}), 0)
	logged("cannot hold a sphere")
	equal(world.load(world.save().slice(0, 99)), false)
	logged("cut short")
	equal(world.fill_multimesh(Curve.new(), position), 0)
	logged("not a MultiMesh")
	equal(world.fill_multimesh(MultiMesh.new(), position), 0)
	logged("TRANSFORM_3D")
	equal(world.query_radius(Vector3.ZERO, 5, {tick = -2}).size(), 0)
	logged("before the first")
	equal(world.commit(-2), false)
	logged("before the first")
	world.commit()
	equal(world.checksum(), before)


func test_dead_entities_refuse_a_batch_unless_they_are_skipped() -> void:
	populate()
	world.despawn(units[1])
	world.commit()
	equal(world.write(health, units, 5), false)
	logged("entities[1]")
	world.skips_dead = true
	equal(world.write(health, units, 5), true)
	equal(world.read(health, units.slice(0, 3)), PackedInt64Array([5, 0, 5]))


func test_an_interest_keeps_its_world_alive() -> void:
	populate()
	var interest: AmbitInterest = world.create_interest()
	world = null
	interest.add_observers(1)
	interest.resolve()
	equal(interest.get_entered(1).size(), COUNT)
	interest.destroy()
	equal(interest.resolve(), false)
	logged("ambit_interest_resolve")


func test_no_arguments_crash_any_method() -> void:
	populate()
	var interest: AmbitInterest = world.create_interest({updates = position})
	var numbers: Array = [0, 1, -1, 3, 1 << 62, position, health, odd, unit, units[0]]
	var anything: Array = (
		numbers + [null, "text", NAN, INF, 2.5, true, [], [[]], [1, "a"], {}, self]
	)
	anything += [
		places, units, Vector2.ONE, Vector3.INF, Rect2(), AABB(), Plane(), PackedVector2Array()
	]
	var keys: Array = [
		"all_of", "realm", "ignore", "tick", "facing", "values", "point", "count", position
	]
	var options: Callable = func() -> Dictionary:
		return {keys.pick_random(): anything.pick_random()} if randi() % 2 else {}
	var makers: Dictionary = {
		TYPE_NIL: anything.pick_random,
		TYPE_INT: numbers.pick_random,
		TYPE_FLOAT: [0.0, 5.0, -1.0, NAN, INF].pick_random,
		TYPE_BOOL: [false, true].pick_random,
		TYPE_STRING: ["", "Unit", "x".repeat(999)].pick_random,
		TYPE_DICTIONARY: options,
		TYPE_PACKED_BYTE_ARRAY: [PackedByteArray(), world.save()].pick_random,
		TYPE_OBJECT: [null, MultiMesh.new()].pick_random,
	}
	for target: Object in [interest, world]:
		for method: Dictionary in ClassDB.class_get_method_list(target.get_class(), true):
			var arguments: Array = method["args"]
			var make: Callable = func(about: Dictionary) -> Variant:
				var maker: Callable = makers[about["type"]]
				return maker.call()
			for attempt: int in 0 if method["name"] == "destroy" else 100:
				target.callv(method["name"], arguments.map(make))
	equal(errors.filter(func(it: String) -> bool: return not it.begins_with("Ambit: ")), [])
	errors.clear()
	equal([world.commit(), world.load(world.save())], [true, true])
