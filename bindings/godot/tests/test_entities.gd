extends "suite.gd"
## Components, partitions, changes, events, saves and drawing.


func test_partitions_sets_and_changes_wait_for_the_commit() -> void:
	populate()
	var awake: int = world.add_tag("Awake")
	var asleep: int = world.add_tag("Asleep")
	var burn: int = world.add_component("Burn", TYPE_FLOAT)
	var sleeper: int = world.add_archetype(
		"Sleeper", {components = health, partitions = [awake, asleep]}
	)
	world.enable_events(AmbitWorld.EVENT_ADDED | AmbitWorld.EVENT_PARTITION_MOVED)
	world.change(units.slice(0, 2), {archetype = sleeper})
	world.change(
		units.slice(2, 4), {values = {burn: PackedFloat32Array([0.5, 2])}, remove = health}
	)
	world.remove_from_set(odd, units.slice(4))
	world.despawn(units[5])
	equal(world.list({all_of = burn}), PackedInt64Array())
	world.commit()
	same(world.list({all_of = odd}), [units[1], units[3]])
	equal(world.read(burn, units.slice(2, 4)), PackedFloat64Array([0.5, 2]))
	equal(world.test(units.slice(0, 5), {all_of = health}), PackedByteArray([1, 1, 0, 0, 1]))
	equal([world.is_alive(units[4]), world.is_alive(units[5])], [true, false])
	equal(world.get_events(AmbitWorld.EVENT_ADDED).to, PackedInt32Array([burn, burn]))
	world.move_to_partition(asleep, units[1])
	world.clear_set(odd)
	world.commit()
	var moved: AmbitEvents = world.get_events(AmbitWorld.EVENT_PARTITION_MOVED)
	equal([moved.size(), moved.user_ids[0], moved.from[0], moved.to[0]], [1, 1, awake, asleep])
	same(world.list({any_of = [odd, asleep]}), [units[1]])


func test_integrating_moves_only_what_passes_the_filter() -> void:
	populate()
	var velocity: int = world.add_component("Velocity", TYPE_VECTOR3)
	world.change(units, {values = {velocity: places}})
	world.commit()
	world.integrate(position, velocity, 2, {all_of = odd})
	world.commit()
	for i: int in range(1, COUNT, 2):
		places[i] *= 3
	equal(world.read(position, units), places)
	same(
		world.query_radius(Vector3.ZERO, 40).user_ids,
		scan(func(p: Vector3, _i: int) -> bool: return p.length_squared() <= 1600)
	)


func test_snapshots_saves_and_exports() -> void:
	populate()
	var before: int = world.checksum()
	var snapshot: int = world.create_snapshot()
	world.take_snapshot(snapshot)
	var loaded: AmbitWorld = AmbitWorld.create(Rect2(), 1)
	equal(loaded.load(world.save()), true)
	world.write(health, units, range(COUNT))
	world.commit()
	equal(world.checksum() == before, false)
	world.restore_snapshot(snapshot)
	equal(
		[world.checksum(), loaded.checksum(), world.destroy_snapshot(snapshot)],
		[before, before, true]
	)
	equal(loaded.read(position, units[3]), null)
	logged("give it to find_component")
	equal(loaded.read(loaded.find_component("Position", TYPE_VECTOR3), units[3]), places[3])
	equal(
		loaded.list({all_of = [loaded.find_set("Odd"), loaded.find_archetype("Unit")]}).size(), 200
	)
	var twins: Dictionary = world.import_entities(world.export_entities(units[3]))
	equal([twins.keys(), world.read(position, twins[units[3]])], [[units[3]], places[3]])
	var interest: AmbitInterest = world.create_interest()
	var item: int = world.spawn(world.find_archetype("Unit"), 1, {}, {user_ids = 9000})[0]
	interest.set_parents(item, units[3])
	world.commit()
	var family: Dictionary = {interests = [interest], descendants = true}
	equal(world.import_entities(world.export_entities(units[3], family)).size(), 2)
	equal(world.import_entities(world.export_entities(item), {merge = true}), {item: item})
	equal(loaded.export_entities(units[3], family).size(), 0)
	logged("interests of this world")


func test_a_multimesh_is_filled_in_2d_and_3d() -> void:
	for is_flat: bool in [false, true]:
		populate(is_flat)
		var facing: int = world.add_component("Facing", TYPE_VECTOR2)
		var tint: int = world.add_component("Tint", TYPE_COLOR)
		world.change(
			units[3],
			{values = {facing: Vector2(0, 5) if is_flat else Vector2(5, 0), tint: Color.RED}}
		)
		world.commit()
		var mesh: MultiMesh = MultiMesh.new()
		mesh.transform_format = MultiMesh.TRANSFORM_2D if is_flat else MultiMesh.TRANSFORM_3D
		mesh.use_colors = true
		equal(world.fill_multimesh(mesh, position), COUNT)
		equal(world.fill_multimesh(mesh, position, {facing = facing, color = tint, scale = 2}), 1)
		equal([mesh.instance_count, mesh.visible_instance_count], [COUNT, 1])
		var at: Vector3 = places[3]
		var b: Basis = Basis.looking_at(Vector3.RIGHT) * 2
		var expected: Array = [
			b.x.x, b.y.x, b.z.x, at.x, b.x.y, b.y.y, b.z.y, at.y, b.x.z, b.y.z, b.z.z, at.z
		]
		if is_flat:
			expected = [0, -2, 0, at.x, 2, 0, 0, at.y]
		expected.append_array([1, 0, 0, 1])
		equal(mesh.buffer.slice(0, expected.size()), PackedFloat32Array(expected))
		equal(world.fill_multimesh(mesh, position, {entities = units.slice(0, 7)}), 7)


func test_threads_take_turns() -> void:
	populate()
	var totals: PackedInt64Array = []
	totals.resize(16)
	var ask: Callable = func(job: int) -> void:
		totals[job] = world.query_radius(places, 30).entities.size()
	WorkerThreadPool.wait_for_group_task_completion(WorkerThreadPool.add_group_task(ask, 16))
	equal(totals.count(world.query_radius(places, 30).entities.size()), 16)
