extends Node
## One peer of network_suite.gd, with a branch of the tree, a connection and a group of its own.

var tracker: AmbitTracker = AmbitTracker.new()
var visibility: AmbitVisibility = AmbitVisibility.new()
var spawner: MultiplayerSpawner = MultiplayerSpawner.new()
var connection: ENetMultiplayerPeer = ENetMultiplayerPeer.new()
var id: int
## The names of the things that were ever made here, and of those that an RPC was called on.
var made: Array[String] = []
var knocks: Array[String] = []


class Thing:
	extends Node3D

	var knocks: Array[String]
	var group_when_ready: StringName

	func _ready() -> void:
		if has_node("Spawner") and multiplayer.is_server():
			var inner: MultiplayerSpawner = get_node("Spawner")
			inner.spawn({name = "Coin", joins = "never", synchronizers = {}})
		if group_when_ready:
			add_to_group(group_when_ready)

	@rpc("any_peer", "reliable")
	func knock() -> void:
		knocks.append(str(name))


## It is the server if there is none yet.
func _init(title: String, server: ENetMultiplayerPeer = null) -> void:
	name = title
	tracker.group = title
	visibility.tracker = tracker
	visibility.radius = 20
	visibility.hysteresis = 0
	spawner.name = "Spawner"
	spawner.spawn_path = ^"../Spawned"
	spawner.spawn_function = make
	var spawned: Node = Node.new()
	spawned.name = "Spawned"
	# The door is in every peer's scene, and enters the tree before the visibility does.
	for node: Node in [make({name = "Door"}), spawned, tracker, visibility, spawner]:
		add_child(node)

	if server:
		connection.create_client("127.0.0.1", server.host.get_local_port())
	else:
		connection.set_bind_ip("127.0.0.1")
		connection.create_server(0)
	id = connection.get_unique_id()
	var tree: SceneTree = Engine.get_main_loop()
	tree.set_multiplayer(SceneMultiplayer.new(), "/root/" + title)
	tree.root.add_child(self)
	multiplayer.multiplayer_peer = connection


## `synchronizers` has the authority over each property. `part` is the same for a child.
## `observer` is the peer of an observer, and `entity` has the properties of an AmbitEntity.
## With `has_spawner`, the thing has a spawner inside it, and a coin from that.
func make(about: Dictionary) -> Node:
	var thing: Thing = Thing.new()
	thing.name = about["name"]
	thing.knocks = knocks
	thing.position.x = about.get("x", 0)
	match about.get("joins", "at once"):
		"at once":
			thing.add_to_group(tracker.group)
		"when ready":
			thing.group_when_ready = tracker.group
	_synchronize(thing, about.get("synchronizers", {position = 1}))
	if about.has("private"):
		var private: MultiplayerSynchronizer = thing.get_node(about["private"])
		private.public_visibility = false
	if about.has("part"):
		var part: Node3D = Node3D.new()
		part.name = "Part"
		_synchronize(part, about["part"])
		thing.add_child(part)
	if about.has("observer"):
		var observer: AmbitObserver = AmbitObserver.new()
		observer.name = "Observer"
		observer.set_multiplayer_authority(about["observer"])
		thing.add_child(observer)
	if about.has("entity"):
		var entity: AmbitEntity = AmbitEntity.new()
		entity.name = "Entity"
		for property: String in about["entity"]:
			entity.set(property, about["entity"][property])
		thing.add_child(entity)
	if about.has("has_spawner"):
		var inner: MultiplayerSpawner = MultiplayerSpawner.new()
		inner.name = "Spawner"
		inner.spawn_path = ^".."
		inner.spawn_function = make
		thing.add_child(inner)
	made.append(about["name"])
	return thing


func find(title: String) -> Thing:
	return find_child(title, true, false)


func _synchronize(node: Node, authorities: Dictionary) -> void:
	for property: String in authorities:
		var synchronizer: MultiplayerSynchronizer = MultiplayerSynchronizer.new()
		synchronizer.name = property
		synchronizer.replication_config = SceneReplicationConfig.new()
		synchronizer.replication_config.add_property(NodePath(".:" + property))
		synchronizer.set_multiplayer_authority(authorities[property])
		node.add_child(synchronizer)
