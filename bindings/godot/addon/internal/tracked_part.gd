@tool
extends "part.gd"
## The base of the nodes that put their parent in the tracker's group.

const _TEAMS: String = "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16"


func _attach() -> void:
	get_parent().add_to_group(tracker.group)


func _get_configuration_warnings() -> PackedStringArray:
	if get_parent() is Node3D or get_parent() is Node2D:
		return []
	return ["Make it a child of a Node3D or a Node2D, which gives it a position."]
