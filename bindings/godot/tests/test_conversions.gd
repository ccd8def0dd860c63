extends "suite.gd"
## Saves of a game whose components have changed.

var sequel: AmbitWorld = AmbitWorld.create(AABB(Vector3.ONE * -64, Vector3.ONE * 128))


func test_a_load_drops_and_widens() -> void:
	populate(true)
	var wider: int = sequel.add_component("Wider", TYPE_VECTOR3)
	var wind: int = world.add_component("Wind", TYPE_VECTOR2)
	var cloud: int = world.spawn(world.add_archetype("Cloud", {components = wind}), 1)[0]
	world.commit()
	world.write(wind, cloud, Vector2(1, 2))
	world.commit()
	equal(sequel.load(world.save(), {conversions = {Wind = {rename = "Wider"}}}), false)
	logged("another size")
	var conversions: Dictionary = {
		Health = {drop = true}, Wind = {rename = "Wider", keep_bytes = true}
	}
	sequel.load(world.save(), {conversions = conversions})
	equal(sequel.read(wider, cloud), Vector3(1, 2, 0))
	equal(sequel.list({all_of = sequel.find_component("Health", TYPE_INT)}).size(), 0)
	equal(sequel.get_user_ids(units), PackedInt64Array(range(COUNT)))


func test_an_import_takes_new_values() -> void:
	populate()
	var life: int = sequel.add_component("Life", TYPE_VECTOR3)
	var conversions: Dictionary = {"Health": {rename = "Life", entities = units, values = places}}
	var imported: Dictionary = sequel.import_entities(world.save(), {conversions = conversions})
	sequel.commit()
	var arrived: Array = Array(units).map(func(old: int) -> int: return imported[old])
	equal(sequel.read(life, arrived), places)


func test_no_entity_needs_no_values() -> void:
	populate()
	world.add_component("Unused", TYPE_INT)
	sequel.add_component("Unused", TYPE_COLOR)
	var nothing: Dictionary = {entities = PackedInt64Array(), values = []}
	equal(sequel.load(world.save(), {conversions = {Unused = nothing}}), true)


func test_slips_are_errors() -> void:
	populate()
	var slips: Dictionary = {
		"to dictionaries": true,
		"no option 'dorp'": {dorp = true},
		"both drop and keep_bytes": {drop = true, keep_bytes = true},
		"need each other": {entities = units},
		"values has 2 elements": {entities = units, values = [1, 2]},
		"values needs": {entities = units, values = places},
	}
	for words: String in slips:
		equal(world.load(world.save(), {conversions = {Health = slips[words]}}), false)
		logged(words)
