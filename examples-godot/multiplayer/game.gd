extends Node2D
## The game of one peer, a server or a client. Who sees what is set in the scenes, not here.

const Player: GDScript = preload("player.gd")

const PLAYER: PackedScene = preload("player.tscn")
const BEACON: PackedScene = preload("beacon.tscn")
const ADDRESS: String = "127.0.0.1"
const START: Vector2 = Vector2(60, 100)
const DARK: Color = Color(0.2, 0.25, 0.3)
const LIT: Color = Color(0.2, 0.45, 0.7)

## The names of the nodes that are on the pad.
var on_pad: Array[String] = []


## Starts a server on a free port, and returns the port.
func host() -> int:
	var peer: ENetMultiplayerPeer = ENetMultiplayerPeer.new()
	peer.set_bind_ip(ADDRESS)
	peer.create_server(0)
	multiplayer.multiplayer_peer = peer
	multiplayer.peer_connected.connect(_on_peer_connected)
	multiplayer.peer_disconnected.connect(_on_peer_disconnected)
	$Spawned.add_child(BEACON.instantiate())
	return peer.host.get_local_port()


func join(port: int) -> void:
	var peer: ENetMultiplayerPeer = ENetMultiplayerPeer.new()
	peer.create_client(ADDRESS, port)
	multiplayer.multiplayer_peer = peer


func leave() -> void:
	multiplayer.multiplayer_peer.close()
	multiplayer.multiplayer_peer = OfflineMultiplayerPeer.new()


## A peer's player, or null if this game does not have it.
func player_of(peer: int) -> Player:
	return $Spawned.get_node_or_null(str(peer))


func _on_peer_connected(peer: int) -> void:
	var player: Player = PLAYER.instantiate()
	player.name = str(peer)
	player.position = START
	$Spawned.add_child(player)


func _on_peer_disconnected(peer: int) -> void:
	player_of(peer).queue_free()


func _on_pad_node_entered(node: Node) -> void:
	on_pad.append(str(node.name))
	($Pad/Light as Polygon2D).color = LIT


func _on_pad_node_exited(node: Node) -> void:
	on_pad.erase(str(node.name))
	($Pad/Light as Polygon2D).color = DARK if on_pad.is_empty() else LIT
