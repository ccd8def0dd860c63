extends "suite.gd"
## The tracker, the debug views and the demo.


func test_a_tracker_follows_nodes_as_they_come_move_and_go() -> void:
	var tracker: AmbitTracker = AmbitTracker.new()
	tree.root.add_child(tracker)
	var nodes: Array[Node] = []
	for step: int in 8:
		for i: int in 30:
			var node: Node = Node3D.new() if i % 2 else Node2D.new()
			tracker.add_child(node)
			node.add_to_group(&"ambit")
			nodes.append(node)
		nodes.shuffle()
		var doomed: Node = nodes.pop_back()
		var retired: Node = nodes.pop_back()
		doomed.free()
		retired.remove_from_group(&"ambit")
		var expected: PackedInt64Array = []
		for node: Node in nodes:
			var at: Vector3 = Vector3(randi_range(-40, 40), randi_range(-40, 40), 0)
			node.set(&"position", vector(at, node is Node2D))
			if at.length_squared() <= 900:
				expected.append(node.get_instance_id())
		await tracker.updated
		var found: Array[Node] = tracker.nodes_within(Vector2.ZERO, 30)
		expected.sort()
		same(found.map(func(node: Node) -> int: return node.get_instance_id()), expected)
		equal(tracker.entity_of(retired), 0)
		found[0].set(&"position", vector(Vector3(500, 0, 0), found[0] is Node2D))
		tracker.update()
		equal(tracker.nearest_nodes(Vector3(490, 0, 0)), found.slice(0, 1))
		nodes.erase(found[0])
		found[0].free()
		equal(tracker.nearest_nodes(Vector3(490, 0, 0)), [])
	tracker.queue_free()
	# Until then its nodes are in the group, where the next test would find them.
	await tree.process_frame


func test_a_node_that_is_not_finite_holds_up_no_other() -> void:
	for is_flat: bool in [false, true]:
		for bad: float in [NAN, INF]:
			var tracker: AmbitTracker = AmbitTracker.new()
			tree.root.add_child(tracker)
			var nodes: Array[Node] = []
			for title: String in ["Walker", "Broken", "Newcomer"]:
				var node: Node = Node2D.new() if is_flat else Node3D.new()
				node.name = title
				node.add_to_group(&"ambit")
				nodes.append(node)
			var move: Callable = func(index: int, x: float) -> void:
				nodes[index].set(&"position", vector(Vector3(x, 0, 0), is_flat))
			move.call(1, 50)
			tracker.add_child(nodes[0])
			tracker.add_child(nodes[1])
			tracker.update()

			move.call(1, bad)
			tracker.update()
			logged("Broken is not finite")
			move.call(2, bad)
			tracker.add_child(nodes[2])
			tracker.update()
			logged("Newcomer is not finite")
			move.call(0, 20)
			tracker.update()
			equal(errors, [])
			equal(tracker.nodes_within(Vector3(20, 0, 0), 1), [nodes[0]])
			equal(tracker.nodes_within(Vector3(50, 0, 0), 1), [nodes[1]])
			equal([tracker.entity_of(nodes[2]), tracker.nodes_within(Vector3.ZERO, 1)], [0, []])

			move.call(1, 60)
			move.call(2, 70)
			tracker.update()
			equal(tracker.nearest_nodes(Vector3(60, 0, 0), 2), [nodes[1], nodes[2]])
			move.call(1, bad)
			tracker.update()
			logged("Broken is not finite")
			tracker.free()


func test_debug_views_draw_a_world_or_a_trackers() -> void:
	populate()
	world.regrid(AABB(Vector3.ONE * -64, Vector3.ONE * 128), 32)
	var tracker: AmbitTracker = AmbitTracker.new()
	var flat: AmbitDebugView2D = AmbitDebugView2D.new()
	var solid: AmbitDebugView3D = AmbitDebugView3D.new()
	flat.tracker = tracker
	solid.world = world
	for node: Node in [tracker, flat, solid]:
		tree.root.add_child(node)
	await tree.process_frame
	await tree.process_frame
	equal([flat.mesh.get_surface_count(), solid.mesh.get_surface_count()], [0, 1])
	var ends: PackedVector3Array = solid.mesh.surface_get_arrays(0)[Mesh.ARRAY_VERTEX]
	equal(Vector3(-64, -64, 0) in ends, true)
	for node: Node in [flat, solid, tracker]:
		node.free()


func test_the_demo_draws_every_agent() -> void:
	var scene: PackedScene = load("res://flock.tscn")
	var flock: MultiMeshInstance2D = scene.instantiate()
	tree.root.add_child(flock)
	for frame: int in 12:
		await tree.physics_frame
	equal(flock.multimesh.visible_instance_count, 20000)
	flock.free()
