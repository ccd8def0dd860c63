extends RefCounted
## Keeps each node's audience, the clients that see it, and makes its synchronizers agree.
##
## It is the sender of an RPC that picks the receivers, so a client must know who else sees a node.
## The server therefore sends each change of an audience to those in it, and those who have left it.

const AmbitNetwork := preload("network.gd")
const AmbitSynchronizers: GDScript = preload("synchronizers.gd")

var _tracker: AmbitTracker
var _synchronizers: AmbitSynchronizers
# By a node's instance id: the clients that see it.
var _audiences: Dictionary = {}
# By the instance id of a node whose audience has yet to be sent: the clients that have left it.
var _unsent: Dictionary = {}


func _init(tracker: AmbitTracker, synchronizers: AmbitSynchronizers) -> void:
	_tracker = tracker
	_synchronizers = synchronizers


func audience_of(node: Node) -> Array:
	return _audiences.get(node.get_instance_id(), [])


## Hides a node from all but the server and its audience.
func manage(node: Node) -> void:
	node.set_meta(AmbitSynchronizers.MANAGED, true)
	for synchronizer: MultiplayerSynchronizer in _synchronizers.managed_of(node):
		synchronizer.set_meta(AmbitSynchronizers.MANAGED, true)
		_synchronizers.watch(synchronizer)
		synchronizer.public_visibility = false
		synchronizer.set_visibility_for(AmbitNetwork.SERVER, true)
		for peer: int in audience_of(node):
			_set_visibility(synchronizer, peer, true)


## On the server, a node has entered a peer's view or left it.
func change(node: Node, peer: int, is_seen: bool) -> void:
	_show(node, peer, is_seen)
	var leavers: Array = _unsent.get_or_add(node.get_instance_id(), [])
	if not is_seen:
		leavers.append(peer)


## On the server, has a node's audience sent again.
func resend(node: Node) -> void:
	if _audiences.has(node.get_instance_id()):
		_unsent.get_or_add(node.get_instance_id(), [])


## On the server, the audiences to send to each peer, by their nodes' paths from an origin.
func take_messages(origin: Node) -> Dictionary:
	var messages: Dictionary = {}
	for node: Node in _tracker.nodes_of(_unsent.keys()):
		if not node.is_inside_tree() or _synchronizers.managed_of(node).is_empty():
			continue
		var audience: Array = audience_of(node)
		for peer: int in audience + _unsent[node.get_instance_id()]:
			var message: Dictionary = messages.get_or_add(peer, {})
			message[origin.get_path_to(node)] = PackedInt32Array(
				audience if peer in audience else []
			)
	_unsent.clear()
	return messages


## On a client, takes a node's audience from the server.
func replace(node: Node, audience: PackedInt32Array) -> void:
	for peer: int in audience_of(node).duplicate():
		if peer not in audience:
			_show(node, peer, false)
	_audiences[node.get_instance_id()] = Array(audience)
	manage(node)


func forget_peer(peer: int) -> void:
	for node: Node in _tracker.nodes_of(_audiences.keys()):
		if peer not in audience_of(node):
			continue
		# Godot has dropped the peer, and would log an error if it heard of the change.
		var synchronizers: Array[MultiplayerSynchronizer] = _synchronizers.managed_of(node)
		for synchronizer: MultiplayerSynchronizer in synchronizers:
			synchronizer.set_block_signals(true)
		_show(node, peer, false)
		for synchronizer: MultiplayerSynchronizer in synchronizers:
			synchronizer.set_block_signals(false)


func on_node_removed(node: Node) -> void:
	if _audiences.has(node.get_instance_id()):
		_forget_if_freed.call_deferred(node.get_instance_id())


func _forget_if_freed(id: int) -> void:
	if not is_instance_id_valid(id) or instance_from_id(id).is_queued_for_deletion():
		_audiences.erase(id)


func _show(node: Node, peer: int, is_seen: bool) -> void:
	var audience: Array = _audiences.get_or_add(node.get_instance_id(), [])
	var synchronizers: Array[MultiplayerSynchronizer] = _synchronizers.managed_of(node)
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
static func _set_visibility(
	synchronizer: MultiplayerSynchronizer, peer: int, is_seen: bool
) -> void:
	var api: MultiplayerAPI = synchronizer.multiplayer
	if (
		is_seen
		and not AmbitNetwork.is_servers(synchronizer)
		and api
		and AmbitNetwork.is_online(api)
	):
		is_seen = synchronizer.get_multiplayer_authority() != api.get_unique_id()
	synchronizer.set_visibility_for(peer, is_seen)
