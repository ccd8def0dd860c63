extends "suite.gd"
## Observers, rules, triggers and updates.


func test_events_keep_a_mirror_equal_to_a_scan() -> void:
	populate()
	var interest: AmbitInterest = world.create_interest({radius = 20, hysteresis = 5})
	interest.add_observers(7)
	interest.follow(7, units[0])
	var mirror: Dictionary = {}
	for tick: int in 10:
		for i: int in COUNT:
			places[i] += Vector3(randi_range(-4, 4), randi_range(-4, 4), 0)
		world.write(position, units, places)
		world.commit()
		interest.resolve()
		var expected: PackedInt64Array = scan(
			func(p: Vector3, i: int) -> bool:
				return p.distance_squared_to(places[0]) <= (625 if mirror.has(i) else 400)
		)
		for id: int in interest.get_left(7).user_ids:
			mirror.erase(id)
		for id: int in interest.get_entered(7).user_ids:
			mirror[id] = true
		same(mirror.keys(), expected)
		same(interest.list_visible(7).user_ids, expected)


func test_each_rule_decides() -> void:
	populate()
	var interest: AmbitInterest = world.create_interest({spectators = false})
	interest.add_observers([7, 8])
	interest.set_viewpoints(7, Vector2(900, 0))
	interest.set_observer_teams(7, 1)
	interest.set_owners(units[0], 7)
	interest.set_overrides(units[1], [7, 8], AmbitInterest.OVERRIDE_SHOW)
	interest.set_teams(units[2], 2)
	interest.set_private(units[3], true)
	interest.set_attached(units[4], true)
	interest.set_parents(units[5], units[0])
	interest.set_global(units[6], true)
	interest.set_allies(units[7], 1)
	interest.set_ranges(units[8], 2000)
	interest.resolve()
	var names: Array[String] = [
		"OWNED", "SHOWN", "FILTERED", "PRIVATE", "DETACHED", "PARENT", "GLOBAL", "ALLY"
	]
	for i: int in names.size():
		var reason: int = ClassDB.class_get_integer_constant("AmbitInterest", "REASON_" + names[i])
		equal(interest.explain(7, units[i]), reason)
	same(interest.list_visible([8, 7]).user_ids_of(1), [0, 1, 5, 6, 7, 8])
	interest.clear_owners(units[0])
	interest.clear_ranges(units[8])
	interest.resolve()
	same(interest.get_left(7).user_ids, [0, 5, 8])
	same(world.get_interests()[0].list_visible(8).user_ids, [1, 6])


func test_triggers() -> void:
	populate(true)
	var interest: AmbitInterest = world.create_interest()
	interest.set_trigger_spheres([1, 2], [Vector2(900, 0), Vector2.ZERO], 20, {all_of = odd})
	interest.set_trigger_boxes(3, Rect2(0, 0, 99, 99))
	interest.resolve()
	equal(interest.get_entered(1).size(), 0)
	var near: Callable = func(p: Vector3, i: int) -> bool:
		return i % 2 and p.length_squared() <= 400
	same(interest.get_entered(2).user_ids, scan(near))
	same(
		interest.get_entered(3).user_ids,
		scan(func(p: Vector3, _i: int) -> bool: return p.x >= 0 and p.y >= 0)
	)


func test_updates_keep_to_a_budget() -> void:
	populate()
	var interest: AmbitInterest = world.create_interest({updates = position, cost = 10})
	interest.add_observers(7)
	interest.set_weights(units[9], 50)
	interest.resolve()
	var sent: AmbitHits = interest.take_updates(7, {bytes = 39})
	equal(
		[sent.user_ids, sent.unsent_of(0)],
		[PackedInt64Array([9, 0, 1]), PackedInt32Array([1, 1, 1])]
	)
	equal(interest.take_updates(7).entities.size(), COUNT - 3)
	interest.return_updates(units[4], 7)
	world.write(position, units[5], Vector3.ONE)
	world.commit()
	same(interest.take_updates(7, {count = 9}).user_ids, [4, 5])


func test_triggers_follow_entities() -> void:
	populate(true)
	var interest: AmbitInterest = world.create_interest()
	interest.set_trigger_spheres([1, 2], units[0], [1, 20])
	interest.set_trigger_boxes(3, Rect2(0, 0, 99, 99), {follow = units[0]})
	places[0] = Vector3(5, 6, 0)
	world.write(position, units[0], Vector2(5, 6))
	world.commit()
	interest.resolve()
	var near: PackedInt64Array = scan(
		func(p: Vector3, i: int) -> bool: return i != 0 and p.distance_squared_to(places[0]) <= 400
	)
	same(interest.get_entered(2).user_ids, near)
	same(
		interest.get_entered(3).user_ids,
		scan(func(p: Vector3, i: int) -> bool: return i != 0 and p.x >= 5 and p.y >= 6)
	)
	world.despawn(units[0])
	world.commit()
	interest.resolve()
	same(interest.get_left(2).user_ids, near)
	equal(interest.get_left(2).reasons[0], AmbitInterest.REASON_FORGOTTEN)


func test_swept_triggers_catch_what_passes_through() -> void:
	populate()
	var interest: AmbitInterest = world.create_interest()
	interest.set_trigger_spheres(1, Vector3(0, 0, 50), 1, {sweep = 30})
	interest.set_trigger_boxes(2, AABB(Vector3(-1, -1, 49), Vector3.ONE * 2), {sweep = 30})
	interest.set_trigger_spheres(3, Vector3(0, 0, 50), 1, {sweep = 10})
	for height: int in [40, 60]:
		world.write(position, units[4], Vector3(0, 0, height))
		world.commit()
		interest.resolve()
	same(interest.get_entered(1).user_ids, [4])
	same(interest.get_entered(2).user_ids, [4])
	same(interest.get_entered(3).user_ids, [])
	interest.resolve()
	same(interest.get_left(1).user_ids, [4])


func test_a_spectator_shares_a_scoped_view() -> void:
	populate()
	var interest: AmbitInterest = world.create_interest({radius = 10, spectators = false})
	interest.add_observers([7, 8])
	interest.follow(7, units[0])
	interest.set_observer_factors(7, 3)
	interest.spectate(8, 7)
	interest.resolve()
	var in_scope: PackedInt64Array = scan(
		func(p: Vector3, _i: int) -> bool: return p.distance_squared_to(places[0]) <= 900
	)
	same(interest.get_entered(7).user_ids, in_scope)
	same(interest.get_entered(8).user_ids, in_scope)
	interest.stop_spectating(8)
	interest.resolve()
	same(interest.get_left(8).user_ids, in_scope)


func test_only_the_owner_is_sent_its_components() -> void:
	populate()
	var interest: AmbitInterest = world.create_interest(
		{updates = [position, health], owner_only = health}
	)
	interest.add_observers([7, 8])
	interest.set_owners(units[3], 7)
	interest.resolve()
	interest.take_updates([7, 8])
	world.write(health, units, 1)
	world.commit()
	var sent: AmbitHits = interest.take_updates([7, 8])
	equal([sent.user_ids_of(0), sent.unsent], [PackedInt64Array([3]), PackedInt32Array([2])])
	world.create_interest({updates = position, owner_only = health})
	logged("not in updates")
