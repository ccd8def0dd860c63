extends "network_suite.gd"
## What peers are sent, and whose RPCs they get. Ann and Bob stand by the door, and Cyd is far away.


func test_a_clients_rpcs_reach_the_server_and_those_that_see_the_node() -> void:
	await start()
	for title: String in ["Door", "Ann"]:
		ann.find(title).knock.rpc_id(1)
		equal(await knocks(), [1, 0, 0, 0])
		ann.find(title).knock.rpc()
		equal(await knocks(), [1, 0, 1, 0])
		server.find(title).knock.rpc()
		equal(await knocks(), [0, 1, 1, 0])

	server.find("Bob").position.x = 500
	server.find("Cyd").position.x = 5
	await settle()
	for title: String in ["Door", "Ann"]:
		ann.find(title).knock.rpc()
		equal(await knocks(), [1, 0, 0, 1])
	# Bob still has the door, but is not told who sees it.
	bob.find("Door").knock.rpc()
	equal(await knocks(), [1, 0, 0, 0])

	# Bob gets a new copy of Ann when he comes back.
	server.find("Bob").position.x = 10
	await settle()
	ann.find("Ann").knock.rpc()
	equal(await knocks(), [1, 0, 1, 1])
	server.find("Cyd").free()
	server.visibility.follow(cyd.id, server.spawner.spawn({name = "Far", x = 900}))
	await settle()
	bob.find("Ann").knock.rpc()
	equal(await knocks(), [1, 1, 0, 0])

	# Without the relay, nobody is told who else sees a node.
	(server.multiplayer as SceneMultiplayer).server_relay = false
	server.spawner.spawn({name = "Lever"})
	await settle()
	ann.find("Lever").knock.rpc()
	equal(await knocks(), [1, 0, 0, 0])
	stop()


func test_a_clients_synchronizers_send_to_the_server_alone() -> void:
	await start()
	var owned: Dictionary = {position = 1, scale = ann.id}
	server.spawner.spawn({name = "Cart", synchronizers = owned, part = {scale = ann.id}})
	await settle()
	for path: NodePath in [^".", ^"Part"]:
		var scales: Callable = func(peer: Peer) -> float:
			return (peer.find("Cart").get_node(path) as Node3D).scale.x
		(ann.find("Cart").get_node(path) as Node3D).scale.x = 2
		await settle()
		equal([server, bob].map(scales), [2.0, 1.0])
	equal(cyd.made, ["Door", "Cyd"])
	stop()


func test_a_peer_that_has_gone_is_cleared() -> void:
	await start()
	var is_shown: Callable = func(on: Peer, peer: int) -> bool:
		var synchronizer: MultiplayerSynchronizer = on.find("Door").get_node("position")
		return synchronizer.get_visibility_for(peer)
	equal([server, ann].map(is_shown.bind(bob.id)), [true, true])
	bob.connection.close()
	bob.multiplayer.multiplayer_peer = null
	await settle()
	equal([server, ann].map(is_shown.bind(bob.id)), [false, false])
	equal([is_shown.call(server, ann.id), is_shown.call(bob, ann.id)], [true, false])

	# A server that stops gets no signal for each peer.
	for peer: Peer in [server, ann, cyd]:
		peer.multiplayer.multiplayer_peer = null
	await settle()
	equal(is_shown.call(server, ann.id), false)
	stop()


func test_no_kind_of_node_is_sent_to_a_far_peer() -> void:
	await start()
	server.spawner.spawn({name = "Ready", joins = "when ready"})
	server.spawner.spawn({name = "Bare", synchronizers = {}})
	server.spawner.spawn({name = "Owned", synchronizers = {scale = ann.id}})
	server.spawner.spawn({name = "Turret", part = {scale = 1}})
	server.spawner.spawn({name = "Hidden", private = "position"})
	server.spawner.spawn({name = "Untracked", joins = "never"})
	(server.find("Turret").get_node("Part") as Node3D).scale.x = 2
	await settle()
	equal(cyd.made, ["Door", "Cyd", "Untracked"])
	for title: String in ["Ready", "Bare", "Owned", "Turret", "Hidden", "Untracked"]:
		equal([title, bob.made.count(title)], [title, 1])
	equal((bob.find("Turret").get_node("Part") as Node3D).scale.x, 2.0)
	ann.find("Owned").knock.rpc()
	equal(await knocks(), [1, 0, 1, 0])

	# Nothing can take back what a spawner has sent.
	server.spawner.spawn({name = "Late", joins = "never"}).add_to_group(server.tracker.group)
	await settle()
	logged("Late was sent to every peer")
	equal([bob.find("Late") != null, cyd.find("Late") != null], [true, false])
	stop()


func test_a_scene_is_hidden_each_time_that_it_is_spawned() -> void:
	await start()
	var scene: PackedScene = PackedScene.new()
	var rock: Node3D = Node3D.new()
	scene.pack(rock)
	rock.free()
	ResourceSaver.save(scene, "user://rock.tscn")
	for peer: Peer in [server, ann, bob, cyd]:
		peer.spawner.add_spawnable_scene("user://rock.tscn")
		peer.get_node("Spawned").child_entered_tree.connect(
			func(node: Node) -> void:
				peer.made.append(str(node.name))
				node.add_to_group(peer.tracker.group)
				node.rpc_config("set_meta", {rpc_mode = MultiplayerAPI.RPC_MODE_ANY_PEER})
		)
	scene = load("user://rock.tscn")
	rock = scene.instantiate()
	rock.name = "Rock"
	for turn: int in 2:
		server.get_node("Spawned").add_child(rock)
		await settle()
		ann.get_node("Spawned/Rock").rpc("set_meta", "turn", turn)
		await settle()
		equal([rock.get_meta("turn"), bob.get_node("Spawned/Rock").get_meta("turn")], [turn, turn])
		server.get_node("Spawned").remove_child(rock)
		rock.request_ready()
	equal([bob.made.count("Rock"), cyd.made.count("Rock")], [2, 0])
	rock.free()
	stop()


func test_a_private_synchronizer_stays_private() -> void:
	await start()
	var both: Dictionary = {position = 1, scale = 1}
	var chest: Node3D = server.spawner.spawn(
		{name = "Chest", synchronizers = both, private = "scale"}
	)
	await settle()
	(chest.get_node("scale") as MultiplayerSynchronizer).set_visibility_for(ann.id, true)
	chest.scale.x = 2
	await settle()
	equal([ann.find("Chest").scale.x, bob.find("Chest").scale.x], [2.0, 1.0])
	stop()


func test_a_peer_sees_from_the_last_node_that_it_was_given() -> void:
	await start()
	var dan: Peer = Peer.new("DansPeer", server.connection)
	await settle()
	equal(dan.made, ["Door"])

	var drone: Node = server.spawner.spawn({name = "Drone", x = 300})
	server.visibility.follow(bob.id, drone)
	server.visibility.follow(dan.id, drone)
	server.visibility.follow(ann.id, drone)
	server.visibility.follow(ann.id, server.find("Cyd"))
	await settle()
	equal([ann, bob, cyd, dan].map(held), [["Cyd"], ["Drone"], ["Cyd"], ["Drone"]])

	server.visibility.radius = 299
	await settle()
	equal(held(dan), ["Bob", "Drone"])
	dan.free()
	stop()
