extends "network_suite.gd"
## Nodes whose synchronizers change hands or go. Ann and Bob are near them, and Cyd is far away.


func test_a_peer_that_joins_right_after_a_handover_is_not_sent_the_node() -> void:
	await start()
	var cart: Node = server.spawner.spawn({name = "Cart"})
	var bare: Node = server.spawner.spawn({name = "Bare", synchronizers = {}})
	var sled: Node = server.spawner.spawn({name = "Sled"})
	var wreck: Node = server.spawner.spawn({name = "Wreck"})
	await settle()
	# No update comes between the changes and the new peer.
	server.tracker.set_physics_process(false)
	cart.set_multiplayer_authority(ann.id)
	bare.set_multiplayer_authority(ann.id)
	sled.get_node("position").set_multiplayer_authority(ann.id)
	wreck.get_node("position").free()
	var dan: Peer = Peer.new("DansPeer", server.connection)
	await settle()
	equal(server.multiplayer.get_peers().size(), 4)
	equal([cyd.made, dan.made], [["Door", "Cyd"], ["Door"]])
	equal([held(bob), bob.made.count("Cart")], [["Ann", "Bare", "Bob", "Cart", "Sled", "Wreck"], 1])
	dan.free()
	stop()


func test_a_peer_that_authenticates_during_a_handover_is_not_sent_the_node() -> void:
	await start()
	var cart: Node = server.spawner.spawn({name = "Cart"})
	var dan: Peer = Peer.new("DansPeer", server.connection)
	var apis: Array[SceneMultiplayer] = [server.multiplayer, dan.multiplayer]
	for api: SceneMultiplayer in apis:
		api.auth_callback = func(_peer: int, _data: PackedByteArray) -> void: pass
	await settle()
	server.tracker.set_physics_process(false)
	apis[0].complete_auth(dan.id)
	await settle()
	cart.set_multiplayer_authority(ann.id)
	apis[1].complete_auth(1)
	await settle()
	equal([server.multiplayer.get_peers().size(), dan.made], [4, ["Door"]])
	dan.free()
	stop()


func test_a_node_that_is_handed_over_and_back_still_comes_and_goes() -> void:
	await start()
	var cart: Node3D = server.spawner.spawn({name = "Cart"})
	await settle()
	await hand_over("Cart", [server, bob, ann], ann.id)
	# A client's own synchronizer sends to the server alone.
	ann.find("Cart").position.x = 3
	await settle()
	equal([cart.position.x, bob.find("Cart").position.x], [3.0, 0.0])
	server.find("Bob").position.x = 500
	server.find("Cyd").position.x = 5
	await settle()
	equal([held(bob), held(cyd)], [["Bob"], ["Ann", "Cart", "Cyd"]])

	await hand_over("Cart", [ann, cyd, server], 1)
	server.find("Bob").position.x = 10
	await settle()
	cart.position.x = 4
	await settle()
	equal(
		[ann, bob, cyd].map(func(it: Peer) -> float: return it.find("Cart").position.x),
		[4.0, 4.0, 4.0]
	)
	stop()


func test_a_private_synchronizer_stays_private_when_the_public_one_is_handed_over() -> void:
	await start()
	var both: Dictionary = {position = 1, scale = 1}
	var chest: Node3D = server.spawner.spawn(
		{name = "Chest", synchronizers = both, private = "scale"}
	)
	await settle()
	await hand_over("Chest/position", [server, bob, ann], ann.id)
	chest.scale.x = 2
	await settle()
	equal([ann.find("Chest").scale.x, bob.find("Chest").scale.x], [1.0, 1.0])
	server.find("Bob").position.x = 500
	await settle()
	equal(held(bob), ["Bob"])
	stop()


func test_what_is_spawned_inside_a_tracked_node_goes_only_where_that_does() -> void:
	await start()
	var bag: Node = server.spawner.spawn({name = "Bag", joins = "when ready", has_spawner = true})
	await settle()
	var spawner: MultiplayerSpawner = bag.get_node("Spawner")
	spawner.spawn({name = "Key", joins = "never", synchronizers = {}})
	var gem: Node = spawner.spawn({name = "Gem", joins = "never"})
	await settle()
	equal([bob.made.slice(-4), cyd.made], [["Bag", "Coin", "Key", "Gem"], ["Door", "Cyd"]])
	gem.set_multiplayer_authority(ann.id)
	var dan: Peer = Peer.new("DansPeer", server.connection)
	await settle()
	equal(dan.made, ["Door"])
	server.find("Bob").position.x = 500
	server.find("Cyd").position.x = 5
	await settle()
	equal([bob.find("Coin") == null, cyd.made.slice(-4)], [true, ["Bag", "Coin", "Key", "Gem"]])
	dan.free()
	stop()


## The peers take turns, since Godot logs an error for what the old authority still had on its way.
func hand_over(path: String, peers: Array[Peer], authority: int) -> void:
	for peer: Peer in peers:
		peer.get_node("Spawned/" + path).set_multiplayer_authority(authority)
		await settle()
