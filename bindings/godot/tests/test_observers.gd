extends "network_suite.gd"
## Observer and entity nodes. No node here is put in the tracker's group by hand. The radius is 20.

const RED: int = 1
const BLUE: int = 2


func test_a_peer_sees_from_its_observers_and_without_one_sees_nothing() -> void:
	await set_the_scene()
	equal(views(), [["Ann", "Rock"], ["Bob"], []])
	equal(cyd.made, ["Door"])

	var drone: Node = spawn("Drone", 110, {observer = ann.id})
	await settle()
	equal(views(), [["Ann", "Bob", "Drone", "Rock"], ["Bob", "Drone"], []])
	server.find("Ann").get_node("Observer").free()
	await settle()
	equal(held(ann), ["Bob", "Drone"])
	drone.free()
	await settle()
	equal(views(), [[], ["Bob"], []])
	stop()


func test_an_observer_that_is_added_or_moved_at_run_time() -> void:
	await set_the_scene()
	var observer: AmbitObserver = AmbitObserver.new()
	observer.set_multiplayer_authority(cyd.id)
	server.find("Rock").add_child(observer)
	await settle()
	equal(held(cyd), ["Ann", "Rock"])
	observer.reparent(server.find("Bob"))
	await settle()
	equal(held(cyd), ["Bob"])
	server.find("Bob").remove_child(observer)
	await settle()
	equal(views(), [["Ann", "Rock"], ["Bob"], []])
	observer.free()
	stop()


func test_a_view_goes_with_the_authority() -> void:
	await set_the_scene()
	observer_of("Ann").set_multiplayer_authority(cyd.id)
	await settle()
	equal(views(), [[], ["Bob"], ["Ann", "Rock"]])
	observer_of("Ann").set_multiplayer_authority(1)
	await settle()
	equal(views(), [[], ["Bob"], []])
	stop()


func test_handing_over_a_whole_node_does_not_show_it_to_all() -> void:
	await set_the_scene()
	spawn("Cart", 500, {observer = 1, synchronizers = {}})
	await settle()
	# This takes along the only synchronizer of the server's.
	server.find("Cart").set_multiplayer_authority(cyd.id)
	await settle()
	var dan: Peer = Peer.new("DansPeer", server.connection)
	await settle()
	equal([held(ann), held(cyd), dan.made], [["Ann", "Rock"], ["Cart"], ["Door"]])
	dan.free()
	stop()


func test_an_observers_radius_replaces_the_default_while_it_is_set() -> void:
	await set_the_scene()
	observer_of("Ann").radius = 100
	await settle()
	equal(views(), [["Ann", "Bob", "Rock"], ["Bob"], []])
	observer_of("Ann").radius = 5
	await settle()
	equal(held(ann), ["Ann"])
	observer_of("Ann").radius = 0
	server.visibility.radius = 90
	await settle()
	equal(views(), [["Ann", "Rock"], ["Bob", "Rock"], []])

	observer_of("Ann").radius = 100
	await settle()
	observer_of("Ann").free()
	server.visibility.follow(ann.id, server.find("Ann"))
	await settle()
	equal(held(ann), ["Ann", "Rock"])
	stop()


func test_a_range_replaces_the_radius_until_its_node_goes() -> void:
	await set_the_scene()
	spawn("Tower", 300, {entity = {visibility_range = 250}})
	spawn("Coin", 5, {entity = {visibility_range = 2}})
	await settle()
	equal(views(), [["Ann", "Rock"], ["Bob", "Tower"], []])
	equal(ann.made.has("Coin"), false)
	entity_of("Tower").visibility_range = 300
	entity_of("Coin").free()
	await settle()
	equal(held(ann), ["Ann", "Coin", "Rock", "Tower"])
	entity_of("Tower").reparent(server.find("Bob"))
	await settle()
	equal(views(), [["Ann", "Bob", "Coin", "Rock"], ["Bob"], []])
	stop()


func test_teams_share_sight_and_keep_secrets() -> void:
	await set_the_scene()
	observer_of("Ann").teams = RED
	observer_of("Bob").teams = BLUE
	spawn("Scout", 130, {entity = {teams = RED, sight = 30}})
	spawn("Flag", 900, {entity = {teams = BLUE, shown_to_teams = true}})
	var mine: Node = spawn("Mine", 105, {entity = {teams = RED, hidden_from_others = true}})
	await settle()
	equal(views(), [["Ann", "Bob", "Mine", "Rock", "Scout"], ["Bob", "Flag"], []])

	# A node that comes back has a new entity, which must be as secret as the old.
	mine.remove_from_group(server.tracker.group)
	await settle()
	mine.add_to_group(server.tracker.group)
	await settle()
	equal([ann.made.count("Mine"), bob.made.count("Mine")], [2, 0])

	observer_of("Ann").teams = 0
	observer_of("Bob").free()
	await settle()
	equal(views(), [["Ann", "Rock"], [], []])
	stop()


func test_a_peer_with_too_many_observers_is_told_once() -> void:
	await connect_peers()
	for index: int in 65:
		spawn("Unit%d" % index, index * 100, {observer = ann.id})
	await settle()
	logged("more than 64 observers")
	equal(held(ann).size(), 65)
	stop()


func set_the_scene() -> void:
	await connect_peers()
	spawn("Ann", 0, {observer = ann.id})
	spawn("Bob", 100, {observer = bob.id})
	spawn("Rock", 10, {entity = {}})
	await settle()


func spawn(title: String, x: float, about: Dictionary) -> Node:
	about.merge({name = title, x = x, joins = "never"})
	return server.spawner.spawn(about)


func views() -> Array:
	return [ann, bob, cyd].map(held)


func observer_of(title: String) -> AmbitObserver:
	return server.find(title).get_node("Observer")


func entity_of(title: String) -> AmbitEntity:
	return server.find(title).get_node("Entity")
