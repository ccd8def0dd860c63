extends SceneTree
## The frame time of 10,000 movers and 1,000 radius queries whose every hit the script reads: in
## Ambit, in two grids written in GDScript, and with Godot's physics areas. Moving the points is not
## timed. Each way plays the same frames alone, and all must find the same hits. Then nodes.gd runs.

const Nodes: GDScript = preload("nodes.gd")

const MOVERS: int = 10000
const QUERIES: int = 1000
const SIDE: float = 632.0
const RADIUS: float = 13.0
const WARM_UP: int = 10
const FRAMES: int = 60
const NOBODY: Array = []

var frames: Array[PackedVector3Array] = []


func _initialize() -> void:
	await process_frame
	seed(1)
	var places: PackedVector3Array = []
	var steps: PackedVector3Array = []
	for i: int in MOVERS:
		places.append(Vector3(randf() * SIDE, 0, randf() * SIDE))
		steps.append(Vector3(randf_range(-5, 5), 0, randf_range(-5, 5)) / 60)
	for frame: int in WARM_UP + FRAMES:
		for i: int in MOVERS:
			places[i] += steps[i]
		frames.append(places.duplicate())

	var ambit: Vector2 = await race("Ambit", with_ambit(true))
	await race("Ambit's calls alone", with_ambit(false))
	var usual: Vector2 = Vector2.INF
	var grid: Vector2 = Vector2.INF
	for cell_size: float in [RADIUS / 2, RADIUS, RADIUS * 1.5, RADIUS * 2]:
		grid = grid.min(await race("Packed grid, cells of %s" % cell_size, with_grid(cell_size)))
		usual = usual.min(await race("Dictionary, cells of %s" % cell_size, with_cells(cell_size)))
	var bodies: Array[RID] = []
	var physics: Vector2 = await race("Physics areas", with_areas(bodies))
	bodies.reverse()
	bodies.map(PhysicsServer3D.free_rid)
	var agree: bool = absf(grid.y - ambit.y) < 2 and absf(usual.y - ambit.y) < 2
	agree = agree and absf(physics.y / ambit.y - 1) < 0.01
	var nodes: Nodes = Nodes.new()
	var passed: int = int(agree) + int(await nodes.run())
	print("%d passed, %d failed" % [passed, 2 - passed])
	quit()


## The median milliseconds of a frame, and the hits in the last.
func race(name: String, play: Callable) -> Vector2:
	var times: Array[float] = []
	var hits: int = 0
	for places: PackedVector3Array in frames:
		var start: int = Time.get_ticks_usec()
		hits = await play.call(places)
		times.append((Time.get_ticks_usec() - start) / 1000.0)
	times = times.slice(WARM_UP)
	times.sort()
	print("%s: %.2f ms, %d hits" % [name, times[FRAMES >> 1], hits])
	return Vector2(times[FRAMES >> 1], hits)


func with_ambit(reads: bool) -> Callable:
	var world: AmbitWorld = AmbitWorld.create(AABB(Vector3.ZERO, Vector3(SIDE, 0, SIDE)))
	var position: int = world.add_component("Position", TYPE_VECTOR3)
	var mover: int = world.add_archetype("Mover", {point = position})
	var movers: PackedInt64Array = world.spawn(mover, MOVERS, {}, {user_ids = range(MOVERS)})
	return func(places: PackedVector3Array) -> int:
		world.write(position, movers, places)
		world.commit()
		var hits: AmbitHits = world.query_radius(places.slice(0, QUERIES), RADIUS)
		var ids: PackedInt64Array = hits.user_ids
		if not reads:
			return ids.size()
		var starts: PackedInt32Array = hits.starts
		var counts: PackedInt32Array = hits.counts
		var total: int = 0
		for query: int in QUERIES:
			for id: int in ids.slice(starts[query], starts[query] + counts[query]):
				total += 1
		return total


## A dense grid of linked lists in packed arrays, refilled in each frame.
func with_grid(cell_size: float) -> Callable:
	var margin: Vector3 = Vector3.ONE * (RADIUS + 8)
	var across: int = int((SIDE + 2 * margin.x) / cell_size) + 1
	var heads: PackedInt32Array = []
	var links: PackedInt32Array = []
	heads.resize(across * across)
	links.resize(MOVERS)
	return func(places: PackedVector3Array) -> int:
		heads.fill(-1)
		for i: int in MOVERS:
			var at: Vector3i = Vector3i((places[i] + margin) / cell_size)
			var cell: int = at.z * across + at.x
			links[i] = heads[cell]
			heads[cell] = i
		var total: int = 0
		for query: int in QUERIES:
			var centre: Vector3 = places[query]
			var low: Vector3i = Vector3i((centre + margin - Vector3.ONE * RADIUS) / cell_size)
			var high: Vector3i = Vector3i((centre + margin + Vector3.ONE * RADIUS) / cell_size)
			for row: int in range(low.z * across, high.z * across + 1, across):
				for cell: int in range(row + low.x, row + high.x + 1):
					var i: int = heads[cell]
					while i >= 0:
						if centre.distance_squared_to(places[i]) <= RADIUS * RADIUS:
							total += 1
						i = links[i]
		return total


## The usual grid: a dictionary of arrays.
func with_cells(cell_size: float) -> Callable:
	var cells: Dictionary[Vector3i, Array] = {}
	var reach: Vector3 = Vector3(RADIUS, 0, RADIUS)
	return func(places: PackedVector3Array) -> int:
		cells.clear()
		for i: int in MOVERS:
			var members: Array = cells.get_or_add(Vector3i(places[i] / cell_size), [])
			members.append(i)
		var total: int = 0
		for query: int in QUERIES:
			var centre: Vector3 = places[query]
			var low: Vector3i = Vector3i((centre - reach) / cell_size)
			var high: Vector3i = Vector3i((centre + reach) / cell_size)
			for z: int in range(low.z, high.z + 1):
				for x: int in range(low.x, high.x + 1):
					for i: int in cells.get(Vector3i(x, 0, z), NOBODY):
						if centre.distance_squared_to(places[i]) <= RADIUS * RADIUS:
							total += 1
		return total


## Through the physics server, with no nodes. Its callbacks keep each area's set of overlaps.
func with_areas(owned: Array[RID]) -> Callable:
	var overlaps: Array[Dictionary] = []
	var areas: Array[RID] = []
	var speck: RID = PhysicsServer3D.sphere_shape_create()
	var ball: RID = PhysicsServer3D.sphere_shape_create()
	PhysicsServer3D.shape_set_data(speck, 0.005)
	PhysicsServer3D.shape_set_data(ball, RADIUS)
	for i: int in MOVERS + QUERIES:
		var area: RID = PhysicsServer3D.area_create()
		PhysicsServer3D.area_set_transform(area, Transform3D(Basis(), frames[0][i % MOVERS]))
		PhysicsServer3D.area_add_shape(area, speck if i < MOVERS else ball)
		PhysicsServer3D.area_set_collision_layer(area, 1 if i < MOVERS else 0)
		PhysicsServer3D.area_set_collision_mask(area, 0 if i < MOVERS else 1)
		PhysicsServer3D.area_set_monitorable(area, i < MOVERS)
		if i >= MOVERS:
			overlaps.append({})
			PhysicsServer3D.area_set_area_monitor_callback(area, note.bind(overlaps[-1]))
		PhysicsServer3D.area_set_space(area, root.world_3d.space)
		areas.append(area)
	owned.append_array([speck, ball])
	owned.append_array(areas)
	return func(places: PackedVector3Array) -> int:
		for i: int in areas.size():
			PhysicsServer3D.area_set_transform(areas[i], Transform3D(Basis(), places[i % MOVERS]))
		await physics_frame
		var total: int = 0
		for held: Dictionary in overlaps:
			for other: RID in held:
				total += 1
		return total


func note(status: int, other: RID, _id: int, _its: int, _own: int, held: Dictionary) -> void:
	if status == PhysicsServer3D.AREA_BODY_ADDED:
		held[other] = true
	else:
		held.erase(other)
