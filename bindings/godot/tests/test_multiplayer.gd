extends "suite.gd"
## A server, and a client in a second process.

const Game: GDScript = preload("game.gd")


func test_a_client_holds_just_what_is_near_it() -> void:
	populate()
	var game: Game = Game.new()
	tree.root.add_child(game)
	var server: ENetMultiplayerPeer = ENetMultiplayerPeer.new()
	server.set_bind_ip("127.0.0.1")
	server.create_server(0)
	game.multiplayer.multiplayer_peer = server
	var arguments: Array = ["--headless", "--path", ProjectSettings.globalize_path("res://")]
	arguments += ["--script", "client.gd", "--", server.host.get_local_port()]
	var process: int = OS.create_process(OS.get_environment("GODOT"), arguments)
	var client: int = await game.multiplayer.peer_connected

	# The client owns thing 0. Thing 1 stands for the far avatar of another peer.
	places.resize(100)
	places[1] = Vector3(900, 0, 0)
	var things: Array[Node3D] = []
	for i: int in places.size():
		things.append(game.spawner.spawn([i, places[i], [client, 99, 1][mini(i, 2)]]))
	game.visibility.follow(client, things[0])
	var ever_near: Dictionary = {}
	for step: int in 6:
		await game.tracker.updated
		await tree.process_frame
		game.ask.rpc_id(client)
		var answer: Array = await game.reported
		var near: PackedInt64Array = scan(
			func(p: Vector3, _i: int) -> bool: return p.distance_squared_to(places[0]) <= 400
		)
		same(answer[0], near)
		for id: int in near:
			ever_near[id] = true
		var ever_held: Array = answer[1]
		equal(ever_held.filter(func(id: int) -> bool: return not ever_near.has(id)), [])
		places[0] = places[2 + step]
		things[0].position = places[0]
	while things[0].scale == Vector3.ONE:
		await tree.process_frame
	equal(things[0].scale, Vector3.ONE * 2)

	game.leave.rpc_id(client)
	while OS.is_process_running(process):
		await tree.process_frame
	equal(OS.get_process_exit_code(process), 0)
	while not game.multiplayer.get_peers().is_empty():
		await tree.process_frame
	equal(game.visibility.interest.list_visible(client).size(), 0)
	logged("observers[0]")
	game.free()
