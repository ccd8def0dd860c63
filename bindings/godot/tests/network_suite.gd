extends "suite.gd"
## What tests of visibility share: a server and three clients in one process.

const Peer: GDScript = preload("peer.gd")

var server: Peer
var ann: Peer
var bob: Peer
var cyd: Peer


## Connects the peers, and has each client follow a player.
func start() -> void:
	await connect_peers()
	server.visibility.follow(ann.id, server.spawner.spawn({name = "Ann", x = 0}))
	server.visibility.follow(bob.id, server.spawner.spawn({name = "Bob", x = 10}))
	server.visibility.follow(cyd.id, server.spawner.spawn({name = "Cyd", x = 900}))
	await settle()


func connect_peers() -> void:
	server = Peer.new("Server")
	ann = Peer.new("AnnsPeer", server.connection)
	bob = Peer.new("BobsPeer", server.connection)
	cyd = Peer.new("CydsPeer", server.connection)
	while server.multiplayer.get_peers().size() < 3:
		await tree.process_frame


func stop() -> void:
	for peer: Peer in [cyd, bob, ann, server]:
		peer.multiplayer.multiplayer_peer = null
		peer.free()


## Every peer is polled in each frame, and a packet on the loopback has arrived by the next.
func settle() -> void:
	for frame: int in 12:
		await tree.physics_frame
		await tree.process_frame


## How many RPCs have reached the server, Ann, Bob and Cyd since this was last called.
func knocks() -> Array[int]:
	await settle()
	var counts: Array[int] = []
	for peer: Peer in [server, ann, bob, cyd]:
		counts.append(peer.knocks.size())
		peer.knocks.clear()
	return counts


## The names of the nodes that are spawned on a peer, in order of name.
func held(peer: Peer) -> Array:
	var things: Array[Node] = peer.get_node("Spawned").get_children()
	var names: Array = things.map(func(it: Node) -> String: return str(it.name))
	names.sort()
	return names
