extends "suite.gd"
## Every query against a scan, in 3D and in 2D.


func test_radius_and_cones() -> void:
	for is_flat: bool in [false, true]:
		populate(is_flat)
		var centres: Array = Array(places.slice(0, 20)).map(vector.bind(is_flat))
		var hits: AmbitHits = world.query_radius(
			centres, range(20, 40), {ignore = units.slice(0, 20)}
		)
		equal(hits.size(), 20)
		for q: int in 20:
			var near: Callable = func(p: Vector3, i: int) -> bool:
				return i != q and p.distance_squared_to(places[q]) <= (20 + q) ** 2
			same(hits.user_ids_of(q), scan(near))
			equal(world.get_user_ids(hits.entities_of(q)), hits.user_ids_of(q))
		var cone: Dictionary = {facing = vector(Vector3.RIGHT, is_flat), half_angle = PI / 2}
		cone.merge({all_of = odd, any_category = 2, is_static = false})
		hits = world.query_radius(vector(Vector3(0.5, 0, 0), is_flat), 999, cone)
		same(hits.user_ids, scan(func(p: Vector3, i: int) -> bool: return p.x > 0 and i % 2 == 1))


func test_entities_ask_within_ranges_of_their_own() -> void:
	populate()
	var hits: AmbitHits = world.query_nearest(
		units.slice(0, 2), 99, {within = [1, 20], beyond = 10}
	)
	var in_ring: Callable = func(p: Vector3, _i: int) -> bool:
		var square: float = p.distance_squared_to(places[1])
		return square >= 100 and square <= 400
	same(hits.user_ids_of(1), scan(in_ring))
	hits = world.query_radius(units[0], 999, {ignore = units.slice(1, 4), ignore_count = 3})
	same(hits.user_ids, scan(func(_p: Vector3, i: int) -> bool: return i > 3))
	equal(world.query_radius(units, 999, {any = true}).user_ids.size(), COUNT)
	hits = world.query_segment(places[5], places[5], {radius = 0.5, mode = AmbitWorld.RAY_ALL})
	same(hits.user_ids, scan(func(p: Vector3, _i: int) -> bool: return p == places[5]))


func test_a_level_query_ignores_an_axis() -> void:
	populate()
	var hits: AmbitHits = world.query_radius(Vector2(3, 4), 5, {ignored_axis = Vector3.AXIS_Y})
	same(
		hits.user_ids,
		scan(func(p: Vector3, _i: int) -> bool: return (p.x - 3) ** 2 + (p.z - 4) ** 2 <= 25)
	)


func test_boxes_and_frusta() -> void:
	populate()
	var box: AABB = AABB(Vector3(-10.5, 0.5, 1.5), Vector3(30, 40, 5))
	var inside: PackedInt64Array = scan(func(p: Vector3, _i: int) -> bool: return box.has_point(p))
	same(world.query_box([box, box]).user_ids_of(1), inside)
	same(world.query_box(AABB(box.end, -box.size)).user_ids, inside)
	var camera: Camera3D = Camera3D.new()
	tree.root.add_child(camera)
	camera.look_at_from_position(Vector3(3, 2, 30), Vector3(9, 1, 0))
	var seen: Callable = func(p: Vector3, _i: int) -> bool: return camera.is_position_in_frustum(p)
	same(world.query_frustum(camera.get_frustum()).user_ids, scan(seen))
	camera.free()
	populate(true)
	var rect: Rect2 = Rect2(-10.5, 0.5, 30, 40)
	var within: Callable = func(p: Vector3, _i: int) -> bool:
		return rect.has_point(Vector2(p.x, p.y))
	same(world.query_box(rect).user_ids, scan(within))


func test_rays_nearest_and_pairs() -> void:
	for is_flat: bool in [false, true]:
		populate(is_flat)
		var from: Variant = vector(Vector3(-99, 0, 0), is_flat)
		var ways: Array = [vector(Vector3.LEFT, is_flat), vector(Vector3.RIGHT, is_flat)]
		var hits: AmbitHits = world.query_ray(
			from, ways, INF, {radius = 4.5, mode = AmbitWorld.RAY_ALL}
		)
		equal(hits.counts[0], 0)
		same(
			hits.user_ids_of(1),
			scan(func(p: Vector3, _i: int) -> bool: return p.y ** 2 + p.z ** 2 < 20.25)
		)

		var distances: Array = Array(places).map(func(p: Vector3) -> float: return p.length())
		distances.sort()
		hits = world.query_nearest(vector(Vector3.ZERO, is_flat), 5)
		equal(Array(hits.distances_of(0)), distances.slice(0, 5))

		var expected: Array[int] = []
		for i: int in COUNT:
			for j: int in i:
				if places[i].distance_squared_to(places[j]) <= 25 and i % 2 != j % 2:
					expected.append(i * COUNT + j)
		var pairs: AmbitPairs = world.query_pairs(5, {all_of = odd, second = {none_of = odd}})
		var found: PackedInt64Array = []
		for k: int in pairs.size():
			var i: int = pairs.first_user_ids[k]
			var j: int = pairs.second_user_ids[k]
			if pairs.offsets[k] == places[j] - places[i] and pairs.first[k] == units[i]:
				found.append(maxi(i, j) * COUNT + mini(i, j))
		same(found, expected)


func test_every_shape_is_met_at_its_surface() -> void:
	populate()
	var shapes: Array[Array] = [
		["point", Vector3(10, 0, 0), {radius = 2}],
		["point", Vector2(10, 0), {radius = 2}],
		["circle", Vector3(10, 0, 2), {}],
		["sphere", Vector4(10, 0, 0, 2), {}],
		["box", Rect2(8, -1, 2, 2), {is_static = true}],
		["box", AABB(Vector3(8, -1, -1), Vector3.ONE * 2), {}],
	]
	for shape: Array in shapes:
		var component: int = world.add_component(str(shape), typeof(shape[1]))
		var kind: int = world.add_archetype(str(shape), {shape[0]: component}.merged(shape[2]))
		var realm: int = world.create_realm(Rect2(0, 0, 9, 9))
		var entity: int = world.spawn(kind, 1, {component: shape[1]}, {realm = realm})[0]
		world.commit()
		equal(world.list({realm = realm}), PackedInt64Array([entity]))
		var hits: AmbitHits = world.query_ray(Vector3.ZERO, Vector3.RIGHT, 99, {realm = realm})
		equal(
			[hits.entities[0], hits.distances[0], world.read(component, entity)],
			[entity, 8.0, shape[1]]
		)


func test_the_past() -> void:
	populate()
	world.write(position, units[0], places[0] + Vector3(0, 0, 80))
	world.commit(2)
	equal(world.read(position, units[0], 1), places[0])
	var halfway: Vector3 = places[0] + Vector3(0, 0, 40)
	same(world.query_radius(halfway, 1, {tick = 1, fraction = 0.5, jump = 99}).user_ids, [0])
	same(world.query_radius(halfway, 1).user_ids, [])
