extends Node
## The hidden child of a tracked node at rest, which signals once when that moves.
##
## It is a Node3D or a Node2D, as its parent is. Their methods have the same names but no common
## class, so they are called by name.

signal moved

var _is_armed: bool = false


func _notification(what: int) -> void:
	# Both classes give this notification the same number.
	if what == Node3D.NOTIFICATION_TRANSFORM_CHANGED and _is_armed:
		retire()
		moved.emit()


func _ready() -> void:
	# This drops the notification that entering the tree has caused.
	call(&"force_update_transform")
	# A Node2D hears of no move until its transform has been read.
	call(&"get_global_transform")
	call(&"set_notify_transform", true)
	_is_armed = true


## Even a silent child would make each move of its parent slower.
func retire() -> void:
	_is_armed = false
	queue_free()
