extends "suite.gd"
## The trigger nodes, and how nodes find their tracker. A trigger's radius is 10.

var level: Node
var tracker: AmbitTracker
var trigger: Node
var is_flat: bool
var events: Array[String] = []


func test_nodes_enter_and_exit_both_shapes_in_2d_and_3d() -> void:
	for flat: bool in [false, true]:
		start(flat)
		var wolf: Node = add("Wolf", 11)
		equal(step(), [])
		move(wolf, 10)
		equal(step(), ["+Wolf"])
		equal([step(), trigger.call("get_overlapping_nodes")], [[], [wolf]])
		equal(trigger.call("overlaps_node", wolf), true)
		move(wolf, 9, 9)
		equal(step(), ["-Wolf"])
		equal(trigger.call("overlaps_node", wolf), false)

		trigger.set("size", vector(Vector3(20, 18, 2), flat))
		trigger.set("shape", 1)
		equal(step(), ["+Wolf"])
		move(trigger, 0, -1)
		equal(step(), ["-Wolf"])
		level.free()


func test_each_enter_has_one_exit_however_the_node_goes() -> void:
	start()
	var wolf: Node = add("Wolf", 0)
	var fox: Node = add("Fox", 50)
	equal(step(), ["+Wolf"])
	wolf.reparent(fox)
	equal(step(), ["-Wolf", "+Wolf"])
	wolf.reparent(level)
	move(wolf, 30)
	equal(step(), ["-Wolf"])
	move(wolf, 0)
	equal(step(), ["+Wolf"])
	wolf.remove_from_group(tracker.group)
	move(fox, 0)
	equal(step(), ["-Wolf", "+Fox"])
	fox.free()
	equal(events, ["-Fox"])
	equal([step(), step(), trigger.call("get_overlapping_nodes")], [["-Fox"], [], []])
	level.free()


func test_a_trigger_that_stops_or_goes_lets_go_of_what_it_holds() -> void:
	start()
	add("Wolf", 0)
	equal(step(), ["+Wolf"])
	trigger.set("monitoring", false)
	equal(step(), ["-Wolf"])
	trigger.set("monitoring", true)
	equal(step(), ["+Wolf"])
	level.remove_child(trigger)
	equal(step(), ["-Wolf"])
	level.add_child(trigger)
	equal(step(), ["+Wolf"])
	trigger.free()
	equal(step(), ["-Wolf"])
	level.free()


func test_an_aura_moves_with_its_parent_and_leaves_it_out() -> void:
	start()
	var priest: Node = add("Priest", 0)
	add("Wolf", 100)
	trigger.reparent(priest)
	equal(step(), [])
	move(priest, 95)
	equal(step(), ["+Wolf"])
	level.free()


func test_a_swept_trigger_catches_what_passes_through() -> void:
	start()
	var bullet: Node = add("Bullet", -20)
	step()
	move(bullet, 20)
	equal(step(), [])
	trigger.set("sweep", 50)
	step()
	move(bullet, -20)
	equal([step(), step()], [["+Bullet"], ["-Bullet"]])
	move(trigger, -40)
	equal([step(), step()], [["+Bullet"], ["-Bullet"]])
	move(bullet, -200)
	equal(step(), [])
	level.free()


func test_a_handler_can_free_nodes_and_remove_the_trigger() -> void:
	start()
	var pack: Array[Node] = [add("Wolf", 0), add("Wolf2", 0)]
	var free_the_other: Callable = func(node: Node) -> void: pack[1 - pack.find(node)].free()
	trigger.connect("node_entered", free_the_other, CONNECT_ONE_SHOT)
	equal([step().size(), step()], [1, []])

	add("Fox", 0)
	add("Fox2", 0)
	var remove: Callable = func(_node: Node) -> void: level.remove_child(trigger)
	trigger.connect("node_entered", remove, CONNECT_ONE_SHOT)
	equal(step().map(func(it: String) -> String: return it[0]), ["+", "-", "-"])
	trigger.free()
	level.free()


func test_a_trigger_that_is_not_finite_stays_where_it_was() -> void:
	start()
	var wolf: Node = add("Wolf", 50)
	step()
	move(trigger, NAN)
	move(wolf, 0)
	equal([step(), step()], [["+Wolf"], []])
	logged("Trigger is not finite")
	level.free()


func test_nodes_wait_for_a_tracker_and_outlive_it() -> void:
	start()
	tracker.free()
	add("Wolf", 0)
	for turn: int in 2:
		tracker = AmbitTracker.new()
		level.add_child(tracker)
		for frame: int in 3:
			await tree.physics_frame
		equal(step(), ["+Wolf"])
		tracker.free()
		equal(events, ["-Wolf"])
		events.clear()
	level.free()


func test_a_tracker_leaves_the_nodes_of_another_multiplayer_to_its_own() -> void:
	start()
	var branch: Node = Node.new()
	var other: AmbitTracker = AmbitTracker.new()
	branch.add_child(other)
	level.add_child(branch)
	tree.set_multiplayer(SceneMultiplayer.new(), branch.get_path())
	var wolf: Node = add("Wolf", 0)
	var copy: Node = add("Copy", 0)
	copy.reparent(branch)
	other.update()
	equal([step(), other.nodes_within(Vector3.ZERO, 1)], [["+Wolf"], [copy]])
	equal([wolf.get_child(0).get("tracker"), copy.get_child(0).get("tracker")], [tracker, other])
	tree.set_multiplayer(null, branch.get_path())
	level.free()


# The trigger enters the tree before the tracker does.
func start(flat: bool = false) -> void:
	is_flat = flat
	level = Node.new()
	tracker = AmbitTracker.new()
	trigger = AmbitTrigger2D.new() if flat else AmbitTrigger3D.new()
	trigger.name = "Trigger"
	trigger.set("radius", 10)
	trigger.connect("node_entered", func(node: Node) -> void: events.append("+" + node.name))
	trigger.connect("node_exited", func(node: Node) -> void: events.append("-" + node.name))
	level.add_child(trigger)
	level.add_child(tracker)
	tree.root.add_child(level)
	events.clear()


func add(title: String, x: float) -> Node:
	var node: Node = Node2D.new() if is_flat else Node3D.new()
	node.name = title
	node.add_child(AmbitEntity.new())
	move(node, x)
	level.add_child(node)
	return node


func move(node: Node, x: float, y: float = 0) -> void:
	node.set("position", vector(Vector3(x, y, 0), is_flat))


## Updates the tracker, and gives the signals since the last step.
func step() -> Array:
	tracker.update()
	var seen: Array = events.duplicate()
	events.clear()
	return seen
