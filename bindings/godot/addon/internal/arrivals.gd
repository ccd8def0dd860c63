extends RefCounted
## Signals as late as it can before Godot admits a peer, and sends it what has been spawned.

signal admitting

const AmbitSignals := preload("signals.gd")

var _connection: MultiplayerPeer


## It must be called in each frame, since nothing signals a new connection. With null, it stops.
func watch(api: MultiplayerAPI) -> void:
	var connection: MultiplayerPeer = api.multiplayer_peer if api else null
	if connection != _connection:
		if _connection:
			_connection.peer_connected.disconnect(_on_peer_connected)
		_connection = connection
		if connection:
			AmbitSignals.connect_first(connection.peer_connected, _on_peer_connected)
	# No signal precedes the end of an authentication. A timer of 0 ends after the frame's scripts.
	var scene_api: SceneMultiplayer = api as SceneMultiplayer
	if scene_api and not scene_api.get_authenticating_peers().is_empty():
		var tree: SceneTree = Engine.get_main_loop()
		tree.create_timer(0, true, Engine.is_in_physics_frame()).timeout.connect(admitting.emit)


func _on_peer_connected(_peer: int) -> void:
	admitting.emit()
