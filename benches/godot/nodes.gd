extends RefCounted
## What it adds to a frame to track nodes, beside what it adds to give each an Area3D.
##
## Whole frames are timed, with their physics step, and the time with bare nodes is taken off.

enum Way { BARE, AREAS, TRACKER, AREAS_AND_TRIGGERS, TRACKER_AND_TRIGGERS, OBSERVERS }

const NAMES: Array[String] = [
	"Bare nodes",
	"An Area3D on each",
	"AmbitTracker",
	"An Area3D on each, and Area3D triggers",
	"AmbitTracker and AmbitTrigger3D",
	"The same, with AmbitVisibility and observers",
]
const SPACING: float = 6.32
const RADIUS: float = 13.0
const NODES_FOR_A_TRIGGER: int = 100
const CLIENTS: int = 4
const ROUNDS: int = 5
# Long enough for tracked nodes at rest to fall asleep.
const WARM_UP: int = 62
const FRAMES: int = 30

var tree: SceneTree = Engine.get_main_loop()
var speck: SphereShape3D = sphere(0.005)
var level: SubViewport
var nodes: Array[Node3D] = []
var steps: PackedVector3Array = []
var clients: Array[SceneMultiplayer] = []
var enters: int = 0


## Prints the figures, and says whether both kinds of trigger saw the same.
func run() -> bool:
	var agree: bool = true
	for count: int in [100, 10000]:
		var least: Array[Vector3] = []
		var counts: Array[int] = []
		least.resize(Way.size())
		least.fill(Vector3.INF)
		counts.resize(Way.size())
		for turn: int in ROUNDS:
			for way: Way in Way.values():
				await build(way, count)
				var moving: float = await time(true)
				var resting: float = await time(false)
				counts[way] = enters
				least[way] = least[way].min(Vector3(moving, resting, await time(true, true)))
				clear()
		print("%d nodes, in added microseconds for each node in a frame:" % count)
		for way: Way in Way.values().slice(1):
			var added: Vector3 = (least[way] - least[Way.BARE]) / count
			var line: String = "  %s: %.2f moving, %.2f at rest, %.2f with churn, %d enters"
			print(line % [NAMES[way], added.x, added.y, added.z, counts[way]])
		var ratio: float = float(counts[Way.AREAS_AND_TRIGGERS]) / counts[Way.TRACKER_AND_TRIGGERS]
		agree = agree and absf(ratio - 1) < 0.02
	return agree


## The median microseconds of a frame. With churn, a node leaves in each frame and another joins.
func time(moves: bool, churns: bool = false) -> float:
	var times: Array[int] = []
	await tree.physics_frame
	for frame: int in WARM_UP + FRAMES:
		for client: SceneMultiplayer in clients:
			client.poll()
		var start: int = Time.get_ticks_usec()
		if moves:
			for i: int in nodes.size():
				nodes[i].position += steps[i]
		if churns:
			replace(nodes.size() - 1 - frame)
		await tree.physics_frame
		times.append(Time.get_ticks_usec() - start)
	times = times.slice(WARM_UP)
	times.sort()
	return times[FRAMES >> 1]


func replace(index: int) -> void:
	var old: Node3D = nodes[index]
	nodes[index] = make(old is Area3D, old.position)
	old.free()


func make(is_area: bool, place: Vector3) -> Node3D:
	# The area is the moving node itself, which spares it a parent.
	var node: Node3D = area(speck, false) if is_area else Node3D.new()
	node.position = place
	node.add_to_group(&"ambit")
	level.add_child(node)
	return node


func build(way: Way, count: int) -> void:
	seed(1)
	enters = 0
	level = SubViewport.new()
	# What earlier rounds left in the physics engine's tree would slow the areas down.
	level.own_world_3d = true
	var has_areas: bool = way in [Way.AREAS, Way.AREAS_AND_TRIGGERS]
	var side: float = SPACING * sqrt(count)
	for i: int in count:
		nodes.append(make(has_areas, Vector3(randf() * side, 0, randf() * side)))
		steps.append(Vector3(randf_range(-5, 5), 0, randf_range(-5, 5)) / 60)
	if way != Way.BARE and not has_areas:
		level.add_child(AmbitTracker.new())
	if way >= Way.AREAS_AND_TRIGGERS:
		for i: int in range(0, count, NODES_FOR_A_TRIGGER):
			add_trigger(has_areas, Vector3(randf() * side, 0, randf() * side))
	if way == Way.OBSERVERS:
		await add_observers()
	tree.root.add_child(level)


func add_trigger(is_area: bool, place: Vector3) -> void:
	var trigger: Node3D = area(sphere(RADIUS), true) if is_area else AmbitTrigger3D.new()
	if not is_area:
		trigger.set("radius", RADIUS)
	trigger.position = place
	trigger.connect("area_entered" if is_area else "node_entered", on_entered)
	level.add_child(trigger)


## The nodes have no synchronizers, so this times who sees what, and not Godot's replication.
func add_observers() -> void:
	var server: ENetMultiplayerPeer = ENetMultiplayerPeer.new()
	server.set_bind_ip("127.0.0.1")
	server.create_server(0)
	tree.get_multiplayer().multiplayer_peer = server
	level.add_child(AmbitVisibility.new())
	for i: int in CLIENTS:
		var peer: ENetMultiplayerPeer = ENetMultiplayerPeer.new()
		peer.create_client("127.0.0.1", server.host.get_local_port())
		clients.append(SceneMultiplayer.new())
		clients[i].root_path = ^"/root"
		clients[i].multiplayer_peer = peer
		var observer: AmbitObserver = AmbitObserver.new()
		observer.set_multiplayer_authority(peer.get_unique_id())
		nodes[i].add_child(observer)
	while tree.get_multiplayer().get_peers().size() < CLIENTS:
		for client: SceneMultiplayer in clients:
			client.poll()
		await tree.process_frame


func clear() -> void:
	level.free()
	tree.get_multiplayer().multiplayer_peer = OfflineMultiplayerPeer.new()
	nodes.clear()
	steps.clear()
	clients.clear()


## An area either detects or is detected, which is the least work that Godot can do with it.
func area(shape: Shape3D, detects: bool) -> Area3D:
	var node: Area3D = Area3D.new()
	node.monitoring = detects
	node.monitorable = not detects
	node.collision_layer = 0 if detects else 1
	node.collision_mask = 1 if detects else 0
	node.shape_owner_add_shape(node.create_shape_owner(node), shape)
	return node


func sphere(radius: float) -> SphereShape3D:
	var shape: SphereShape3D = SphereShape3D.new()
	shape.radius = radius
	return shape


func on_entered(_node: Node) -> void:
	enters += 1
