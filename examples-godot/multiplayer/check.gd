extends Node
## Takes the three games through a session, prints `N passed, M failed`, and quits.

const Game: GDScript = preload("game.gd")
const Player: GDScript = preload("player.gd")

## How many frames a check waits for the network, and how many more it must then stay true for.
const PATIENCE: int = 300
const STEADY: int = 10

var server: Game
var ann: Game
var bob: Game
var passed: int = 0
var failed: int = 0


func run(the_server: Game, first: Game, second: Game, port: int) -> void:
	server = the_server
	ann = first
	bob = second
	# A script error ends a function without a word, so each part says that it reached its end.
	for part: Callable in [joining.bind(port), calling, walking, triggering, rejoining.bind(port)]:
		if not await part.call():
			failed += 1
	print("%d passed, %d failed" % [passed, failed])
	get_tree().quit(mini(failed, 1))


func joining(port: int) -> bool:
	ann.join(port)
	await expect("Ann gets her own player", held.bind(ann), [id_of(ann)])
	bob.join(port)
	await expect("Ann gets Bob", held.bind(ann), both())
	await expect("Bob gets Ann", held.bind(bob), both())
	return true


func calling() -> bool:
	var id: int = id_of(ann)
	ann.player_of(id).wave.rpc_id(1)
	await expect("Ann's RPC reaches the server", waves, [[id], [], []])
	ann.player_of(id).wave.rpc()
	await expect("Ann's RPC reaches all who see her", waves, [[id, id], [], [id]])
	server.player_of(id).wave.rpc()
	await expect("The server's RPC reaches both", waves, [[id, id], [1], [id, 1]])
	return true


func walking() -> bool:
	var id: int = id_of(ann)
	move(bob, 250)
	await expect("Ann loses Bob", held.bind(ann), [id])
	await expect("Bob loses Ann", held.bind(bob), [id_of(bob)])
	ann.player_of(id).wave.rpc()
	await expect("Ann's RPC reaches the server alone", waves, [[id, id, id], [1], []])
	await expect("The beacon is out of range", beacons, [false, false])
	move(bob, 300)
	await expect("Bob sees the beacon from afar", beacons, [false, true])
	move(bob, 200)
	await expect("Ann gets Bob back", held.bind(ann), both())
	await expect("Bob is where he went", func() -> float: return x_on(ann, bob), 200.0)
	ann.player_of(id).wave.rpc()
	await expect("Ann's RPC reaches Bob again", waves, [[id, id, id, id], [1], [id]])
	return true


func triggering() -> bool:
	var name_of_bob: String = str(id_of(bob))
	await expect("The pad is empty", on_pads, [[], [], []])
	move(bob, 360)
	await expect("Bob enters the pad, unseen by Ann", on_pads, [[name_of_bob], [], [name_of_bob]])
	move(bob, 410)
	await expect("Bob exits the pad", on_pads, [[], [], []])
	move(bob, 360)
	move(ann, 300)
	await expect("Ann sees Bob on the pad", on_pads, [[name_of_bob], [name_of_bob], [name_of_bob]])
	return true


func rejoining(port: int) -> bool:
	bob.leave()
	await expect("Ann loses Bob when he disconnects", held.bind(ann), [id_of(ann)])
	await expect("Bob keeps nothing", held.bind(bob), [])
	await expect("Bob exits the pad as he is freed", on_pads, [[], [], []])
	bob.join(port)
	await expect("Bob rejoins, far from Ann", held.bind(bob), [id_of(bob)])
	move(ann, 100)
	await expect("Bob gets Ann again", held.bind(bob), both())
	await expect("Ann gets the new Bob", held.bind(ann), both())
	var id: int = id_of(bob)
	bob.player_of(id).wave.rpc()
	await expect("The new Bob's RPC reaches both", waves.bind(bob), [[id], [id], []])
	return true


func expect(claim: String, read: Callable, expected: Variant) -> void:
	var steady: int = 0
	for frame: int in PATIENCE:
		await get_tree().physics_frame
		steady = steady + 1 if read.call() == expected else 0
		if steady == STEADY:
			passed += 1
			return
	failed += 1
	print("FAILED: %s: expected %s, found %s" % [claim, expected, read.call()])


func id_of(client: Game) -> int:
	return client.multiplayer.get_unique_id()


func both() -> Array:
	var ids: Array = [id_of(ann), id_of(bob)]
	ids.sort()
	return ids


func move(client: Game, x: float) -> void:
	server.player_of(id_of(client)).position.x = x


func x_on(game: Game, client: Game) -> float:
	var player: Player = game.player_of(id_of(client))
	return player.position.x if player else NAN


## The peers whose players a game has.
func held(game: Game) -> Array:
	var ids: Array = []
	for node: Node in game.get_node("Spawned").get_children():
		if node is Player:
			ids.append(node.name.to_int())
	ids.sort()
	return ids


## The waves at a client's player that the server, Ann and Bob have had.
func waves(client: Game = ann) -> Array:
	var lists: Array = []
	for game: Game in [server, ann, bob]:
		var player: Player = game.player_of(id_of(client))
		lists.append(player.waves if player else [])
	return lists


func beacons() -> Array:
	return [ann.has_node("Spawned/Beacon"), bob.has_node("Spawned/Beacon")]


func on_pads() -> Array:
	return [server.on_pad, ann.on_pad, bob.on_pad]
