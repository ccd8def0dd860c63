extends "suite.gd"
## The configuration warnings that the editor shows, and the nodes' icons.


func test_an_observer_and_an_entity_need_a_parent_with_a_position() -> void:
	for child: Node in [AmbitObserver.new(), AmbitEntity.new()]:
		var parents: Array[Node] = [Node.new(), Node2D.new(), Node3D.new()]
		for parent: Node in parents:
			parent.add_child(child)
			warns(child, ["Node3D or a Node2D"] if parent == parents[0] else [])
			parent.remove_child(child)
			parent.free()
		child.free()


func test_an_entity_needs_a_team_for_its_sight_and_must_be_the_only_one() -> void:
	var parent: Node3D = Node3D.new()
	var first: AmbitEntity = AmbitEntity.new()
	var second: AmbitEntity = AmbitEntity.new()
	parent.add_child(first)
	parent.add_child(second)
	warns(second, ["only the first"])
	first.sight = 10
	first.hidden_from_others = true
	warns(first, ["do nothing", "from every peer"])
	first.teams = 1
	warns(first, [])
	parent.free()


func test_a_visibility_needs_a_tracker_and_that_a_group() -> void:
	var level: Node = Node.new()
	var visibility: AmbitVisibility = AmbitVisibility.new()
	var tracker: AmbitTracker = AmbitTracker.new()
	level.add_child(visibility)
	warns(visibility, ["Add an AmbitTracker"])
	level.add_child(tracker)
	warns(visibility, [])
	warns(tracker, [])
	tracker.group = &""
	warns(tracker, ["Name the group"])
	level.free()


func test_a_trigger_needs_a_shape_that_is_not_turned_or_scaled() -> void:
	for is_flat: bool in [false, true]:
		var trigger: Node = AmbitTrigger2D.new() if is_flat else AmbitTrigger3D.new()
		trigger.set_indexed("rotation" if is_flat else "rotation:y", 1.0)
		warns(trigger, [])
		trigger.set("radius", 0)
		warns(trigger, ["radius above 0"])
		trigger.set("shape", 1)
		warns(trigger, ["does not turn"])
		trigger.set_indexed("size:y", -1)
		trigger.set_indexed("scale:x", 2)
		warns(trigger, ["size above 0", "does not turn", "does not scale"])
		trigger.free()


func test_each_node_has_an_icon() -> void:
	var count: int = 0
	for about: Dictionary in ProjectSettings.get_global_class_list():
		var icon: Texture2D = load(about["icon"])
		equal([about["class"], icon.get_size()], [about["class"], Vector2(16, 16)])
		count += 1
	equal(count, 8)


## A node has one warning for each of some phrases.
func warns(node: Node, phrases: Array) -> void:
	var warnings: Array = Array(node.call("_get_configuration_warnings"))
	for index: int in mini(warnings.size(), phrases.size()):
		if phrases[index] in warnings[index]:
			warnings[index] = phrases[index]
	equal(warnings, phrases)
