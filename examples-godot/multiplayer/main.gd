extends Node
## Runs a server and two clients in one window, one below the other, and walks the players to and
## fro. With the argument `-- --check` it tests them instead.

const Check: GDScript = preload("check.gd")
const Game: GDScript = preload("game.gd")

const GAME: PackedScene = preload("game.tscn")
const ROW: float = 200.0

var server: Game
var seconds: float = 0.0


func _ready() -> void:
	server = add_game("Server")
	var ann: Game = add_game("Ann")
	var bob: Game = add_game("Bob")
	var port: int = server.host()
	if "--check" in OS.get_cmdline_user_args():
		set_physics_process(false)
		var check: Check = Check.new()
		add_child(check)
		check.run(server, ann, bob, port)
	else:
		ann.join(port)
		bob.join(port)


func _physics_process(delta: float) -> void:
	seconds += delta
	var peers: PackedInt32Array = server.multiplayer.get_peers()
	for index: int in peers.size():
		var x: float = 360 - 300 * cos(seconds * (0.4 + 0.3 * index))
		server.player_of(peers[index]).position = Vector2(x, 80 + 40 * index)


## Each game has a branch of the tree with a connection of its own, as if it were another process.
func add_game(title: String) -> Game:
	var game: Game = GAME.instantiate()
	game.name = title
	game.position.y = ROW * get_child_count()
	(game.get_node("Title") as Label).text = title
	get_tree().set_multiplayer(SceneMultiplayer.new(), "%s/%s" % [get_path(), title])
	add_child(game)
	return game
