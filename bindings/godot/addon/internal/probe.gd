extends Node
## The hidden child of a tracked node at rest, which hears when that moves.
##
## It is a Node3D or a Node2D, as its parent is. Their methods have the same names but no common
## class, so they are called by name.

signal moved

var _is_armed: bool = false


func _notification(what: int) -> void:
	# Both classes give this notification the same number.
	if what == Node3D.NOTIFICATION_TRANSFORM_CHANGED and _is_armed:
		disarm()
		moved.emit()


## Has the next move signalled.
func arm() -> void:
	# This drops a notification from before now.
	call(&"force_update_transform")
	# A Node2D hears of no move until its transform has been read.
	call(&"get_global_transform")
	call(&"set_notify_transform", true)
	_is_armed = true


func disarm() -> void:
	call(&"set_notify_transform", false)
	_is_armed = false
