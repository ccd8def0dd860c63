extends RefCounted
## What a [MultiplayerAPI] is at present. Asking it directly logs errors while it has no connection.

const SERVER: int = MultiplayerPeer.TARGET_PEER_SERVER


static func is_online(api: MultiplayerAPI) -> bool:
	var peer: MultiplayerPeer = api.multiplayer_peer
	return peer and peer.get_connection_status() == MultiplayerPeer.CONNECTION_CONNECTED


static func is_server(api: MultiplayerAPI) -> bool:
	return is_online(api) and api.is_server()


static func is_servers(synchronizer: MultiplayerSynchronizer) -> bool:
	return synchronizer.get_multiplayer_authority() == SERVER
