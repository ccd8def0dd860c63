@tool
extends Node
## The base of the nodes that work with the nearest [AmbitTracker], and wait while there is none.

const AmbitTrackers := preload("trackers.gd")

## The tracker that it works with at present, or [code]null[/code].
var tracker: AmbitTracker


# Unlike the virtual methods, this still runs when a script extends the node.
func _notification(what: int) -> void:
	if Engine.is_editor_hint():
		return
	match what:
		# By now the whole scene is in the tree, but the parent is not ready, nor spawned on a peer.
		NOTIFICATION_POST_ENTER_TREE, NOTIFICATION_INTERNAL_PHYSICS_PROCESS:
			_look_for_tracker()
		NOTIFICATION_EXIT_TREE:
			_leave_tracker()


func _attach() -> void:
	pass


func _detach() -> void:
	pass


func _look_for_tracker() -> void:
	if tracker:
		return
	tracker = AmbitTrackers.find_for(self)
	set_physics_process_internal(tracker == null)
	if tracker:
		tracker.tree_exiting.connect(_leave_tracker)
		_attach()


func _leave_tracker() -> void:
	if not tracker:
		return
	tracker.tree_exiting.disconnect(_leave_tracker)
	_detach()
	tracker = null
	set_physics_process_internal(true)
