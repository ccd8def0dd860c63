@tool
@icon("icons/entity.svg")
class_name AmbitEntity
extends "internal/tracked_part.gd"
## Has its parent tracked, and tells an [AmbitVisibility] who may see it and what it reveals.
##
## The parent is a [Node3D] or a [Node2D]. It is the server's values that count.

## A property has been set.
signal changed

## The parent is seen from this far, whatever the observer's radius. With 0, that radius counts.
@export_range(0, 1000, 0.1, "or_greater") var visibility_range: float = 0.0:
	set(value):
		visibility_range = value
		_on_changed()
## The teams that the parent belongs to.
@export_custom(PROPERTY_HINT_FLAGS, _TEAMS) var teams: int = 0:
	set(value):
		teams = value
		_on_changed()
## Its teams see all that is within this distance of the parent, wherever their observers are.
@export_range(0, 1000, 0.1, "or_greater") var sight: float = 0.0:
	set(value):
		sight = value
		_on_changed()
## Its teams see the parent at any distance.
@export var shown_to_teams: bool = false:
	set(value):
		shown_to_teams = value
		_on_changed()
## Peers that are in none of its teams do not see the parent, unless they observe from it.
@export var hidden_from_others: bool = false:
	set(value):
		hidden_from_others = value
		_on_changed()


func _get_configuration_warnings() -> PackedStringArray:
	var warnings: PackedStringArray = super()
	if teams == 0 and (sight > 0 or shown_to_teams):
		warnings.append("Choose a team. Without one, Sight and Shown to Teams do nothing.")
	if teams == 0 and hidden_from_others:
		warnings.append("Choose a team. Without one, Hidden from Others hides it from every peer.")
	if get_parent() and _follows_another():
		warnings.append("Its parent has another AmbitEntity, and only the first counts.")
	return warnings


func _follows_another() -> bool:
	var earlier: Array[Node] = get_parent().get_children().slice(0, get_index())
	return earlier.any(func(it: Node) -> bool: return is_instance_of(it, get_script()))


func _on_changed() -> void:
	update_configuration_warnings()
	changed.emit()
