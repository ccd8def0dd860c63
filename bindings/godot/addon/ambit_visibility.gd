class_name AmbitVisibility
extends Node
## Shows each peer only the tracked nodes near it, through their [MultiplayerSynchronizer]s.
##
## Have it at the same path on every peer. On the server, call [method follow] for each player.
## A [MultiplayerSpawner] then spawns and despawns to match.
## [br][br]
## An RPC on a tracked node reaches the server, and the peers that see the node. A synchronizer
## that a client has authority over, as for its input, sends to the server alone.

const SERVER: int = MultiplayerPeer.TARGET_PEER_SERVER
# Marks the nodes and synchronizers whose visibility is set here.
const _MANAGED: StringName = &"_ambit_managed"

## The tracker whose nodes are shown and hidden.
@export var tracker: AmbitTracker
## A node is shown within this distance.
@export var radius: float = 96.0:
	set(value):
		radius = value
		if interest:
			interest.set_radius(radius, hysteresis)
## It is hidden again once it is this much further away.
@export var hysteresis: float = 12.0:
	set(value):
		hysteresis = value
		if interest:
			interest.set_radius(radius, hysteresis)

## The interest, for further rules. Its observers are the peers.
var interest: AmbitInterest

# The other peers, as of the last update.
var _peers: PackedInt32Array = []
# By peer: the instance id of its avatar, and the entity that it looks from.
var _avatars: Dictionary = {}
var _followed: Dictionary = {}
# By a node's instance id: the clients that see it.
var _audiences: Dictionary = {}
# By the instance id of a node whose audience has yet to be sent: the clients that have left it.
var _unsent: Dictionary = {}
var _spawners: Array[MultiplayerSpawner] = []
# The synchronizers that are not below their root node.
var _strays: Array[MultiplayerSynchronizer] = []


# An RPC needs one path on every peer, and a generated name would differ.
func _init() -> void:
	name = "AmbitVisibility"


func _enter_tree() -> void:
	if not tracker:
		push_error("Ambit: %s needs a tracker" % get_path())
		return
	if not interest:
		var options: Dictionary = {radius = radius, hysteresis = hysteresis, spectators = false}
		interest = tracker.world.create_interest(options)
	get_tree().node_added.connect(_on_node_added)
	get_tree().node_removed.connect(_on_node_removed)
	multiplayer.peer_disconnected.connect(_on_peer_disconnected)
	tracker.tracked.connect(_on_tracked)
	tracker.updated.connect(_on_updated)
	_spawners.clear()
	_strays.clear()
	var earlier: Array[Node] = get_tree().root.find_children("*", "", true, false)
	for node: Node in earlier.filter(func(it: Node) -> bool: return it.is_inside_tree()):
		_on_node_added(node)


func _exit_tree() -> void:
	if not interest:
		return
	get_tree().node_added.disconnect(_on_node_added)
	get_tree().node_removed.disconnect(_on_node_removed)
	multiplayer.peer_disconnected.disconnect(_on_peer_disconnected)
	if is_instance_valid(tracker):
		tracker.tracked.disconnect(_on_tracked)
		tracker.updated.disconnect(_on_updated)


## Makes a peer look from a tracked node, which it sees for as long as it does. A peer that has
## never followed one sees nothing. Several peers can follow one node.
func follow(peer: int, avatar: Node) -> void:
	_avatars[peer] = avatar.get_instance_id()
	interest.add_observers(peer)
	_aim(peer)


# The avatar may not be tracked yet, or may have come back with a new entity.
func _aim(peer: int) -> void:
	var avatar: Node = instance_from_id(_avatars.get(peer, 0))
	var entity: int = tracker.entity_of(avatar) if avatar else 0
	var before: int = _followed.get(peer, 0)
	if entity == 0 or entity == before:
		return
	if before != 0:
		interest.set_overrides(before, peer, AmbitInterest.OVERRIDE_NONE)
	interest.set_overrides(entity, peer, AmbitInterest.OVERRIDE_SHOW)
	interest.follow(peer, entity)
	_followed[peer] = entity


func _on_node_added(node: Node) -> void:
	if node is MultiplayerSpawner:
		_spawners.append(node)
	elif node is MultiplayerSynchronizer:
		_on_synchronizer_added(node as MultiplayerSynchronizer)
	elif node is Node3D or node is Node2D:
		if node.is_node_ready():
			_on_node_ready(node)
		else:
			_connect_first(node.ready, _on_node_ready.bind(node))


func _on_synchronizer_added(synchronizer: MultiplayerSynchronizer) -> void:
	var root: Node = _root_of(synchronizer)
	if root and root != synchronizer and not root.is_ancestor_of(synchronizer):
		_strays.append(synchronizer)
	while root and not root.is_in_group(tracker.group):
		root = root.get_parent()
	if root:
		_manage(root)


# A spawner sends a node once it is ready, which is sooner than the tracker finds it.
func _on_node_ready(node: Node) -> void:
	if not is_inside_tree() or not node.is_in_group(tracker.group):
		return
	if _lacks_a_servers_synchronizer(node):
		# Godot hides a node only by the synchronizers that the server has authority over.
		var empty: MultiplayerSynchronizer = MultiplayerSynchronizer.new()
		empty.name = "AmbitSynchronizer"
		empty.replication_config = SceneReplicationConfig.new()
		node.add_child(empty, false, INTERNAL_MODE_BACK)
	_manage(node)
	# A node that has changed its parent is spawned anew on the clients.
	if _audiences.has(node.get_instance_id()) and _is_server():
		_unsent.get_or_add(node.get_instance_id(), [])


func _on_node_removed(node: Node) -> void:
	if node is MultiplayerSpawner:
		_spawners.erase(node)
	elif node is MultiplayerSynchronizer:
		_strays.erase(node)
	elif _audiences.has(node.get_instance_id()):
		_forget_if_freed.call_deferred(node.get_instance_id())


func _forget_if_freed(id: int) -> void:
	if not is_instance_id_valid(id) or instance_from_id(id).is_queued_for_deletion():
		_audiences.erase(id)


func _on_tracked(node: Node, _entity: int) -> void:
	var is_late: bool = not node.has_meta(_MANAGED)
	_manage(node)
	if _lacks_a_servers_synchronizer(node):
		push_error("Ambit: %s has no synchronizer of the server's, so all see it" % node.get_path())
	elif is_late and _is_server() and _is_spawned(node) and not multiplayer.get_peers().is_empty():
		var fault: String = "Ambit: %s was sent to every peer; add it to the group before it is ready"
		push_error(fault % node.get_path())


func _on_peer_disconnected(peer: int) -> void:
	interest.forget(peer)
	_avatars.erase(peer)
	_followed.erase(peer)
	for node: Node in tracker.nodes_of(_audiences.keys()):
		if peer in _audience_of(node):
			# Godot has dropped the peer, and would log an error if it heard of the change.
			var synchronizers: Array[MultiplayerSynchronizer] = _managed_of(node)
			for synchronizer: MultiplayerSynchronizer in synchronizers:
				synchronizer.set_block_signals(true)
			_show(node, peer, false)
			for synchronizer: MultiplayerSynchronizer in synchronizers:
				synchronizer.set_block_signals(false)


func _on_updated() -> void:
	var peers: PackedInt32Array = []
	if multiplayer.has_multiplayer_peer():
		if not _is_connected():
			return
		peers = multiplayer.get_peers()
	# Godot gives no signal for the peers of a connection that is closed or replaced.
	for peer: int in _peers:
		if peer not in peers:
			_on_peer_disconnected(peer)
	_peers = peers
	if _is_server() and not peers.is_empty():
		_resolve()
		_send_audiences()


func _resolve() -> void:
	interest.add_observers(_peers)
	for peer: int in _peers:
		_aim(peer)
	interest.resolve()
	for peer: int in _peers:
		for node: Node in tracker.nodes_of(interest.get_left(peer).user_ids):
			_show(node, peer, false)
			var leavers: Array = _unsent.get_or_add(node.get_instance_id(), [])
			leavers.append(peer)
		for node: Node in tracker.nodes_of(interest.get_entered(peer).user_ids):
			_show(node, peer, true)
			_unsent.get_or_add(node.get_instance_id(), [])


# It is the sender of an RPC that picks the receivers, so a client must know who else sees a node.
func _send_audiences() -> void:
	var messages: Dictionary = {}
	for node: Node in tracker.nodes_of(_unsent.keys()):
		if not node.is_inside_tree() or _managed_of(node).is_empty():
			continue
		var audience: Array = _audience_of(node)
		for peer: int in audience + _unsent[node.get_instance_id()]:
			var message: Dictionary = messages.get_or_add(peer, {})
			message[get_path_to(node)] = PackedInt32Array(audience if peer in audience else [])
	_unsent.clear()
	# Without the relay, clients are not meant to know of each other.
	var scene_multiplayer: SceneMultiplayer = multiplayer as SceneMultiplayer
	if scene_multiplayer and not scene_multiplayer.server_relay:
		return
	for peer: int in messages:
		_receive_audiences.rpc_id(peer, messages[peer])


# This follows the spawns on their reliable channel. A client may have authority over this node.
@rpc("any_peer", "reliable")
func _receive_audiences(audiences: Dictionary) -> void:
	if multiplayer.get_remote_sender_id() != SERVER:
		return
	for path: NodePath in audiences:
		var node: Node = get_node_or_null(path)
		if not node:
			continue
		for peer: int in _audience_of(node).duplicate():
			if peer not in audiences[path]:
				_show(node, peer, false)
		_audiences[node.get_instance_id()] = Array(audiences[path])
		_manage(node)


# Makes all of a node's synchronizers agree with its audience.
func _manage(node: Node) -> void:
	node.set_meta(_MANAGED, true)
	for synchronizer: MultiplayerSynchronizer in _managed_of(node):
		synchronizer.set_meta(_MANAGED, true)
		synchronizer.public_visibility = false
		synchronizer.set_visibility_for(SERVER, true)
		for peer: int in _audience_of(node):
			_set_visibility(synchronizer, peer, true)


func _show(node: Node, peer: int, is_seen: bool) -> void:
	var audience: Array = _audiences.get_or_add(node.get_instance_id(), [])
	var synchronizers: Array[MultiplayerSynchronizer] = _managed_of(node)
	audience.erase(peer)
	if is_seen:
		audience.append(peer)
	else:
		# What was spawned inside the node must go first.
		synchronizers.reverse()
	if audience.is_empty():
		_audiences.erase(node.get_instance_id())
	for synchronizer: MultiplayerSynchronizer in synchronizers:
		_set_visibility(synchronizer, peer, is_seen)


# A synchronizer that another peer has authority over sends nothing from here. It only gates RPCs.
func _set_visibility(synchronizer: MultiplayerSynchronizer, peer: int, is_seen: bool) -> void:
	if is_seen and not _is_servers(synchronizer) and _is_connected():
		is_seen = synchronizer.get_multiplayer_authority() != multiplayer.get_unique_id()
	synchronizer.set_visibility_for(peer, is_seen)


func _audience_of(node: Node) -> Array:
	return _audiences.get(node.get_instance_id(), [])


# A node's synchronizers, without those that the game has made private beside a public one.
func _managed_of(node: Node) -> Array[MultiplayerSynchronizer]:
	var all: Array[MultiplayerSynchronizer] = _synchronizers_of(node)
	var private: Array[MultiplayerSynchronizer] = all.filter(_is_private)
	if private.size() == all.filter(_is_servers).size():
		return all
	return all.filter(func(it: MultiplayerSynchronizer) -> bool: return it not in private)


# Those of the node itself, and then those of its parts that are not tracked themselves.
func _synchronizers_of(node: Node) -> Array[MultiplayerSynchronizer]:
	var own: Array[MultiplayerSynchronizer] = []
	var of_parts: Array[MultiplayerSynchronizer] = []
	var candidates: Array[Node] = node.find_children("", "MultiplayerSynchronizer", true, false)
	candidates.append_array(_strays.filter(func(it: Node) -> bool: return it not in candidates))
	for synchronizer: MultiplayerSynchronizer in candidates:
		var root: Node = _root_of(synchronizer)
		if root == node:
			own.append(synchronizer)
			continue
		while root and root != node and not root.is_in_group(tracker.group):
			root = root.get_parent()
		if root == node:
			of_parts.append(synchronizer)
	own.append_array(of_parts)
	return own


func _lacks_a_servers_synchronizer(node: Node) -> bool:
	var all: Array[MultiplayerSynchronizer] = _synchronizers_of(node)
	for synchronizer: MultiplayerSynchronizer in all:
		if _is_servers(synchronizer) and _root_of(synchronizer) == node:
			return false
	return not all.is_empty() or _is_spawned(node)


func _is_spawned(node: Node) -> bool:
	# A spawner watches what it has spawned, but only on the server.
	if _is_server():
		for connection: Dictionary in node.tree_exiting.get_connections():
			var callable: Callable = connection["callable"]
			if callable.get_object() is MultiplayerSpawner:
				return true
	elif _is_connected():
		for spawner: MultiplayerSpawner in _spawners:
			if spawner.get_node_or_null(spawner.spawn_path) == node.get_parent():
				return true
	return false


func _is_connected() -> bool:
	var peer: MultiplayerPeer = multiplayer.multiplayer_peer
	return peer and peer.get_connection_status() == MultiplayerPeer.CONNECTION_CONNECTED


func _is_server() -> bool:
	return _is_connected() and multiplayer.is_server()


static func _is_servers(synchronizer: MultiplayerSynchronizer) -> bool:
	return synchronizer.get_multiplayer_authority() == SERVER


static func _is_private(synchronizer: MultiplayerSynchronizer) -> bool:
	var is_ours: bool = synchronizer.public_visibility or synchronizer.has_meta(_MANAGED)
	return _is_servers(synchronizer) and not is_ours


static func _root_of(synchronizer: MultiplayerSynchronizer) -> Node:
	return synchronizer.get_node_or_null(synchronizer.root_path)


# Handlers run in the order of connection, and a spawner may have connected already.
static func _connect_first(event: Signal, handler: Callable) -> void:
	if event.is_connected(handler):
		return
	var earlier: Array = event.get_connections()
	event.connect(handler, CONNECT_ONE_SHOT)
	for connection: Dictionary in earlier:
		event.disconnect(connection["callable"])
		event.connect(connection["callable"], connection["flags"])
