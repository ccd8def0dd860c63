extends RefCounted
## Connects to a signal ahead of Godot's own handlers, which run in the order of connection.


static func connect_first(event: Signal, handler: Callable, flags: int = 0) -> void:
	if event.is_connected(handler):
		return
	var earlier: Array = event.get_connections()
	event.connect(handler, flags)
	for connection: Dictionary in earlier:
		event.disconnect(connection["callable"])
		event.connect(connection["callable"], connection["flags"])
