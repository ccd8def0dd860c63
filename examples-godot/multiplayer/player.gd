extends Node2D
## A player, named for its peer. The server moves it.

## The peers whose waves at this player have arrived here.
var waves: Array[int] = []


# Whoever has authority over the observer sees from this player.
func _enter_tree() -> void:
	$Observer.set_multiplayer_authority(name.to_int())
	if name.to_int() == multiplayer.get_unique_id():
		modulate = Color.SPRING_GREEN


@rpc("any_peer", "reliable")
func wave() -> void:
	waves.append(multiplayer.get_remote_sender_id())
