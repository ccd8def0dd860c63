extends Node
## The scene that a server and its client both have. Each thing has two synchronizers of the
## server's, and one with an owner has a third for that peer's input.

signal reported(held: Array, ever_held: Array)

var tracker: AmbitTracker = AmbitTracker.new()
var visibility: AmbitVisibility = AmbitVisibility.new()
var spawner: MultiplayerSpawner = MultiplayerSpawner.new()
var ever_held: Array = []


func _init() -> void:
	name = "Game"
	visibility.tracker = tracker
	visibility.radius = 20
	visibility.hysteresis = 0
	spawner.name = "Spawner"
	spawner.spawn_path = ^".."
	spawner.spawn_function = make
	for node: Node in [tracker, visibility, spawner]:
		add_child(node)


func make(about: Array) -> Node:
	var thing: Node3D = Node3D.new()
	thing.name = str(about[0])
	thing.position = about[1]
	thing.add_to_group(&"ambit")
	var authorities: Dictionary = {position = 1, visible = 1, scale = about[2]}
	for property: String in authorities:
		var synchronizer: MultiplayerSynchronizer = MultiplayerSynchronizer.new()
		synchronizer.name = property
		synchronizer.replication_config = SceneReplicationConfig.new()
		synchronizer.replication_config.add_property(NodePath(".:" + property))
		synchronizer.set_multiplayer_authority(authorities[property])
		thing.add_child(synchronizer)
	ever_held.append(about[0])
	return thing


## This follows the spawns and despawns on their reliable channel.
@rpc("authority", "reliable")
func ask() -> void:
	var held: Array[Node] = get_tree().get_nodes_in_group(&"ambit")
	var avatar: Node3D = get_node_or_null("0")
	if avatar:
		avatar.scale = Vector3.ONE * 2
	report.rpc_id(1, held.map(func(it: Node) -> int: return it.name.to_int()), ever_held)


@rpc("any_peer", "reliable")
func report(held: Array, ever: Array) -> void:
	reported.emit(held, ever)


@rpc("authority", "reliable")
func leave() -> void:
	get_tree().quit()
