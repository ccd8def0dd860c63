extends SceneTree
## The second process of test_multiplayer.gd.

const Game: GDScript = preload("game.gd")


func _initialize() -> void:
	await process_frame
	root.add_child(Game.new())
	var peer: ENetMultiplayerPeer = ENetMultiplayerPeer.new()
	peer.create_client("127.0.0.1", OS.get_cmdline_user_args()[0].to_int())
	get_multiplayer().multiplayer_peer = peer
	get_multiplayer().server_disconnected.connect(quit.bind(1))
	get_multiplayer().connection_failed.connect(quit.bind(1))
