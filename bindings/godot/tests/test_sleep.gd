extends "suite.gd"
## Tracked nodes that have been at rest for long enough to fall asleep.

var tracker: AmbitTracker = AmbitTracker.new()


func test_a_sleeper_wakes_when_it_or_its_parent_moves() -> void:
	tree.root.add_child(tracker)
	for is_flat: bool in [false, true]:
		var parent: Node = make(is_flat, tracker)
		var node: Node = make(is_flat, parent)
		node.add_to_group(&"ambit")
		var x: float = 0
		for mover: Node in [node, parent]:
			rest()
			equal([node.get_child_count(), node.get_child_count(true)], [0, 1])
			mover.set(&"position", vector(Vector3(10, 0, 0), is_flat))
			x += 10
			await tracker.updated
			await tracker.updated
			equal(tracker.nodes_within(Vector3(x, 0, 0), 1), [node])
		rest()
		parent.set(&"position", vector(Vector3(50, 0, 0), is_flat))
		tracker.update()
		equal(tracker.nodes_within(Vector3(60, 0, 0), 1), [node])

		rest()
		var entity: int = tracker.entity_of(node)
		node.call(&"reparent", tracker, false)
		await tracker.updated
		equal(
			[tracker.nodes_within(Vector3(10, 0, 0), 1), tracker.entity_of(node)], [[node], entity]
		)
		rest()
		node.free()
		await tracker.updated
		equal(tracker.world.query_radius(Vector3.ZERO, 100).entities.size(), 0)
	await tree.process_frame
	tracker.free()


func test_a_swap_that_keeps_the_size_of_the_group_is_found() -> void:
	tree.root.add_child(tracker)
	var nodes: Array[Node] = [make(false, tracker), make(true, tracker)]
	var swap: Callable = func() -> void:
		nodes[0].remove_from_group(&"ambit")
		nodes[1].add_to_group(&"ambit")
		nodes.reverse()
	for step: int in 2:
		swap.call()
		await tracker.updated
		equal(tracker.nodes_within(Vector3.ZERO, 1), [nodes[0]])
	for find: Callable in [tracker.update, rest]:
		rest()
		swap.call()
		find.call()
		equal(tracker.nodes_within(Vector3.ZERO, 1), [nodes[0]])
	await tree.process_frame
	equal(nodes[1].get_child_count(true), 0)
	tracker.free()


func test_a_tracker_catches_up_with_what_happened_while_it_was_out_of_the_tree() -> void:
	tree.root.add_child(tracker)
	var nodes: Array[Node] = [make(false, tree.root), make(false, tree.root)]
	for node: Node in nodes:
		node.add_to_group(&"ambit")
	rest()
	tree.root.remove_child(tracker)
	nodes[0].free()
	nodes[1].set(&"position", Vector3(9, 0, 0))
	tree.root.add_child(tracker)
	tracker.update()
	same(tracker.world.query_radius(Vector3(9, 0, 0), 1).user_ids, [nodes[1].get_instance_id()])
	equal(tracker.world.query_radius(Vector3.ZERO, 100).entities.size(), 1)
	tracker.group = &"others"
	tracker.update()
	equal(tracker.entity_of(nodes[1]), 0)
	nodes[1].free()
	tracker.free()


func make(is_flat: bool, parent: Node) -> Node:
	var node: Node = Node2D.new() if is_flat else Node3D.new()
	parent.add_child(node)
	return node


## Runs the tracker's part of a second of frames.
func rest() -> void:
	for frame: int in 61:
		tracker.notification(Node.NOTIFICATION_PHYSICS_PROCESS)
