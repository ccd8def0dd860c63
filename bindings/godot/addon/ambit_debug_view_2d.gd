@icon("icons/debug_view_2d.svg")
class_name AmbitDebugView2D
extends MeshInstance2D
## Draws the index of an [AmbitWorld] as lines, in each frame while it is visible.

## The tracker whose world to draw, unless [member world] is set.
@export var tracker: AmbitTracker
## What to draw.
@export_flags("Cells:1", "Clusters:2", "Observers:8", "Entities:16") var layers_to_draw: int = 3
## The realm to draw.
@export var realm: int = 0

## The world to draw.
var world: AmbitWorld


func _ready() -> void:
	top_level = true


func _process(_delta: float) -> void:
	var drawn: AmbitWorld = tracker.world if tracker and not world else world
	if drawn and is_visible_in_tree():
		mesh = drawn.get_debug_mesh(layers_to_draw, realm)
