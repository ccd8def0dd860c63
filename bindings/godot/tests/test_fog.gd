extends "suite.gd"
## Fog of war. Unit 0 sees for one team, and unit 1 for another.

const RED: int = 1
const BLUE: int = 1 << 63

var fog: AmbitInterest


func give_sight() -> void:
	populate()
	fog = world.create_interest({sight = true})
	fog.set_sight(units.slice(0, 2), [20, 30], [RED, BLUE])
	fog.add_observers(7)
	fog.set_observer_teams(7, BLUE)
	fog.resolve()


func red_sees(point: Vector3, _index: int) -> bool:
	return point.distance_squared_to(places[0]) <= 400


func blue_sees(point: Vector3, _index: int) -> bool:
	return point.distance_squared_to(places[1]) <= 900


func test_teams_see_what_a_scan_finds() -> void:
	give_sight()
	var expected: PackedInt64Array = []
	for point: Vector3 in places:
		expected.append((RED if red_sees(point, 0) else 0) | (BLUE if blue_sees(point, 0) else 0))
	equal(fog.read_fog(units), expected)
	same(fog.get_entered(7).user_ids, scan(blue_sees))
	equal(fog.explain(7, units[1]), AmbitInterest.REASON_SIGHT)
	fog.set_sight(units, 0, 0)
	fog.resolve()
	same(fog.get_left(7).user_ids, scan(blue_sees))


func test_nobody_aims_into_the_fog() -> void:
	give_sight()
	var seen: Dictionary = {seen_by = RED, seen_in = fog}
	var count: int = scan(red_sees).size()
	same(world.query_radius(Vector3.ZERO, 999, seen).user_ids, scan(red_sees))
	equal(world.query_pairs(999, seen).size() * 2, count * (count - 1))
	var to_seen: AmbitPairs = world.query_pairs(999, {all_of = odd, second = seen})
	equal(fog.read_fog(to_seen.second).count(0), 0)
	equal(to_seen.size() > count, true)


func test_slips_are_errors() -> void:
	give_sight()
	equal(fog.set_sight(units, [1, 2], RED), false)
	logged("radii has 2 elements")
	world.create_interest().set_sight(units, 1, RED)
	logged("SIGHT")
	world.query_radius(Vector3.ZERO, 9, {seen_by = RED})
	logged("need each other")
	world.query_radius(Vector3.ZERO, 9, {seen_by = RED, seen_in = 1})
	logged("seen_in cannot be")
	var foreign: AmbitInterest = fog
	give_sight()
	world.query_radius(Vector3.ZERO, 9, {seen_by = RED, seen_in = foreign})
	logged("an interest of this world")
