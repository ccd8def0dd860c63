class_name AmbitVisibility
extends Node
## Shows each peer only the tracked nodes near it, through their [MultiplayerSynchronizer]s.
##
## Have it in the tree on every peer, before the nodes are spawned. On the server, call
## [method follow] for each player. A [MultiplayerSpawner] then spawns and despawns to match.
## [br][br]
## Godot hides a node only by the synchronizers that the server has authority over, so each node
## needs one. A synchronizer that a client has authority over, as for its input, is made to send to
## the server alone.

const SERVER: int = MultiplayerPeer.TARGET_PEER_SERVER

## The tracker whose nodes are shown and hidden.
@export var tracker: AmbitTracker
## A node is shown within this distance. Set it before entering the tree.
@export var radius: float = 96.0
## It is hidden again once it is this much further away.
@export var hysteresis: float = 12.0

## The interest, for further rules. Its observers are the peers.
var interest: AmbitInterest

# The peer for each avatar that is not tracked yet, by instance id.
var _waiting: Dictionary = {}


func _enter_tree() -> void:
	if not tracker:
		push_error("Ambit: %s needs a tracker" % get_path())
		return
	if not interest:
		var options: Dictionary = {radius = radius, hysteresis = hysteresis, spectators = false}
		interest = tracker.world.create_interest(options)
	get_tree().node_added.connect(_on_node_added)
	multiplayer.peer_disconnected.connect(_on_peer_disconnected)
	tracker.tracked.connect(_on_tracked)
	tracker.updated.connect(_on_updated)


func _exit_tree() -> void:
	if interest and is_instance_valid(tracker):
		get_tree().node_added.disconnect(_on_node_added)
		multiplayer.peer_disconnected.disconnect(_on_peer_disconnected)
		tracker.tracked.disconnect(_on_tracked)
		tracker.updated.disconnect(_on_updated)


## Makes a peer look from a tracked node, which it then always sees. Until then it sees nothing.
func follow(peer: int, avatar: Node) -> void:
	var entity: int = tracker.entity_of(avatar)
	if entity == 0:
		_waiting[avatar.get_instance_id()] = peer
		return
	interest.add_observers(peer)
	interest.follow(peer, entity)
	interest.set_owners(entity, peer)


# A spawner sends a node once it is ready, which is sooner than the tracker finds it.
func _on_node_added(node: Node) -> void:
	var synchronizer: MultiplayerSynchronizer = node as MultiplayerSynchronizer
	if synchronizer:
		var root: Node = synchronizer.get_node_or_null(synchronizer.root_path)
		if root and root.is_in_group(tracker.group):
			_hide(synchronizer)


func _on_tracked(node: Node, _entity: int) -> void:
	var synchronizers: Array[MultiplayerSynchronizer] = _synchronizers_of(node)
	for synchronizer: MultiplayerSynchronizer in synchronizers:
		_hide(synchronizer)
	if not synchronizers.is_empty() and not synchronizers.any(_is_servers):
		push_error("Ambit: %s has no synchronizer of the server's, so all see it" % node.get_path())
	var peer: int = _waiting.get(node.get_instance_id(), 0)
	if _waiting.erase(node.get_instance_id()) and peer in multiplayer.get_peers():
		follow(peer, node)


func _on_peer_disconnected(peer: int) -> void:
	interest.forget(peer)


func _on_updated() -> void:
	if not multiplayer.has_multiplayer_peer() or multiplayer.get_peers().is_empty():
		return
	if multiplayer.is_server():
		interest.add_observers(multiplayer.get_peers())
		interest.resolve()
		for peer: int in multiplayer.get_peers():
			_show(interest.get_left(peer), peer, false)
			_show(interest.get_entered(peer), peer, true)


# Godot shows a node if any of its synchronizers does, so all must agree.
func _show(events: AmbitEvents, peer: int, is_seen: bool) -> void:
	for node: Node in tracker.nodes_of(events.user_ids):
		for synchronizer: MultiplayerSynchronizer in _synchronizers_of(node).filter(_is_servers):
			synchronizer.set_visibility_for(peer, is_seen)


func _hide(synchronizer: MultiplayerSynchronizer) -> void:
	synchronizer.public_visibility = false
	if not _is_servers(synchronizer):
		synchronizer.set_visibility_for(SERVER, true)


func _is_servers(synchronizer: MultiplayerSynchronizer) -> bool:
	return synchronizer.get_multiplayer_authority() == SERVER


func _synchronizers_of(node: Node) -> Array[MultiplayerSynchronizer]:
	var own: Array[MultiplayerSynchronizer] = []
	for each: MultiplayerSynchronizer in node.find_children(
		"", "MultiplayerSynchronizer", true, false
	):
		if each.get_node_or_null(each.root_path) == node:
			own.append(each)
	return own
