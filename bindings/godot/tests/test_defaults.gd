extends "suite.gd"
## The safe defaults, and the options that depart from them.

const LEVEL: AABB = AABB(Vector3.ZERO, Vector3(1000, 0, 1000))
const PLAYER: int = 7


func spawn_in(target: AmbitWorld, kind: String, place: Vector3, history: int = 0) -> int:
	position = target.add_component(kind, TYPE_VECTOR3, history)
	var entity: int = (
		target.spawn(target.add_archetype(kind, {point = position}), 1, {position: place})[0]
	)
	target.commit()
	return entity


func test_a_vector2_lies_in_the_plane_of_the_world() -> void:
	for flat_axis: int in [-1, Vector3.AXIS_Z]:
		world = AmbitWorld.create(LEVEL, 48, 1, flat_axis)
		spawn_in(world, "Unit", Vector3(30, 0, 40))
		equal(world.query_radius(Vector2(30, 40), 1).entities.size(), 1 if flat_axis < 0 else 0)


func test_a_trigger_keeps_its_filter_and_gives_its_leaves_when_forgotten() -> void:
	world = AmbitWorld.create(LEVEL, 48)
	spawn_in(world, "Unit", Vector3.ZERO)
	var interest: AmbitInterest = world.create_interest()
	interest.set_trigger_spheres(PLAYER, Vector3.ZERO, 5, {none_of = [position]})
	interest.set_trigger_spheres(PLAYER, Vector3.ONE, 5)
	interest.resolve()
	equal(interest.get_entered(PLAYER).size(), 0)
	interest.set_trigger_spheres(PLAYER, Vector3.ONE, 5, {clear_filter = true})
	interest.resolve()
	interest.forget(PLAYER)
	interest.resolve()
	equal(interest.get_left(PLAYER).reasons[0], AmbitInterest.REASON_FORGOTTEN)


func test_a_player_that_has_lost_its_viewpoint_or_team_sees_nothing_by_them() -> void:
	world = AmbitWorld.create(LEVEL, 48)
	var entity: int = spawn_in(world, "Unit", Vector3.ZERO)
	var interest: AmbitInterest = world.create_interest()
	interest.add_observers(PLAYER)
	interest.follow(PLAYER, entity)
	interest.remove_viewpoints(PLAYER)
	interest.resolve()
	equal(interest.get_entered(PLAYER).size(), 0)
	interest.unset_viewpoints(PLAYER)
	interest.set_teams(entity, 1)
	interest.set_observer_teams(PLAYER, 1)
	interest.resolve()
	equal(interest.get_entered(PLAYER).size(), 1)
	interest.unset_observer_teams(PLAYER)
	interest.resolve()
	equal(interest.get_left(PLAYER).size(), 1)


func test_the_moved_are_found_in_the_past_only_on_request() -> void:
	world = AmbitWorld.create(LEVEL, 48)
	spawn_in(world, "Runner", Vector3(500, 0, 0), 4)
	var door: int = spawn_in(world, "Door", Vector3.ZERO)
	world.commit(1)
	world.write(position, door, Vector3.RIGHT)
	world.commit(2)
	world.query_radius(Vector3.ZERO, 5, {tick = 1})
	logged("Door")
	same(world.query_radius(Vector3.ZERO, 5, {tick = 1, present_shapes = true}).entities, [door])


func test_an_import_drops_settings_and_mixes_realms_only_on_request() -> void:
	world = AmbitWorld.create(LEVEL, 48)
	units = [spawn_in(world, "Guard", Vector3.ZERO), spawn_in(world, "Thief", Vector3.ZERO)]
	var dungeon: int = world.create_realm(LEVEL, 48)
	world.move_to_realm(dungeon, units[1])
	world.create_interest().set_private(units[1], true)
	world.commit()
	var bytes: PackedByteArray = world.export_entities(units)
	var target: AmbitWorld = AmbitWorld.create(LEVEL, 48)
	target.import_entities(bytes)
	logged("interest")
	target.import_entities(bytes, {drop_unmatched = true})
	logged("realm")
	equal(
		target.import_entities(bytes, {drop_unmatched = true, realms = {0: 0, dungeon: 0}}).size(),
		2
	)
