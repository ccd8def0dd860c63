@tool
@icon("icons/observer.svg")
class_name AmbitObserver
extends "internal/tracked_part.gd"
## Makes a peer see what is near its parent, a [Node3D] or a [Node2D].
##
## The peer is this node's multiplayer authority, as the server has it, and can change at any time.
## The parent is tracked, and that peer always sees it. The scene needs an [AmbitTracker] and an
## [AmbitVisibility].
## [br][br]
## A peer can have up to 64 observers. It sees from them all, with the largest of their radii and
## with all of their teams.

## How far the peer sees. With 0, it is [member AmbitVisibility.radius].
@export_range(0, 1000, 0.1, "or_greater") var radius: float = 0.0
## The peer's teams. It sees what their [AmbitEntity] nodes have in sight.
@export_custom(PROPERTY_HINT_FLAGS, _TEAMS) var teams: int = 0
