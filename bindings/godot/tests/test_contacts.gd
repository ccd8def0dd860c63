extends "suite.gd"
## Contact lists. A pair is known by one number, made of its two user ids.


func numbers(pairs: AmbitPairs) -> PackedInt64Array:
	var all: PackedInt64Array = []
	for i: int in pairs.size():
		all.append(pairs.first_user_ids[i] * COUNT + pairs.second_user_ids[i])
	return all


func scan_pairs() -> PackedInt64Array:
	var all: PackedInt64Array = []
	for i: int in range(1, COUNT, 2):
		for j: int in range(0, COUNT, 2):
			if places[i].distance_squared_to(places[j]) <= 25:
				all.append(i * COUNT + j)
	equal(all.is_empty(), false)
	return all


func test_events_keep_a_mirror_equal_to_a_scan() -> void:
	populate()
	var contacts: AmbitContacts = world.create_contacts(5, {all_of = odd, second = {none_of = odd}})
	var mirror: Dictionary = {}
	for tick: int in 4:
		for i: int in COUNT:
			places[i].x += randi_range(-2, 2)
		world.write(position, units, places)
		world.commit()
		contacts.resolve()
		for number: int in numbers(contacts.get_ended()):
			mirror.erase(number)
		var began: AmbitPairs = contacts.get_began()
		for number: int in numbers(began):
			mirror[number] = true
		same(mirror.keys(), scan_pairs())
		equal(world.get_user_ids(began.first), began.first_user_ids)
		equal(world.get_user_ids(began.second), began.second_user_ids)


func test_a_list_is_found_again_after_a_load() -> void:
	populate()
	world.create_contacts(5, {all_of = odd, second = {none_of = odd}}).resolve()
	var loaded: AmbitWorld = AmbitWorld.create(Rect2(0, 0, 9, 9))
	loaded.load(world.save())
	var contacts: AmbitContacts = loaded.get_contacts()[0]
	loaded.despawn(units)
	loaded.commit()
	contacts.resolve()
	same(numbers(contacts.get_ended()), scan_pairs())
	contacts.destroy()
	equal([loaded.get_contacts().size(), contacts.resolve()], [0, false])
	logged("ambit_contacts_resolve")
