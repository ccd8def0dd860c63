@tool
@icon("icons/visibility.svg")
class_name AmbitVisibility
extends Node
## Shows each peer only the tracked nodes near it, through their [MultiplayerSynchronizer]s.
##
## Have it at the same path on every peer. A peer sees nothing until it has an [AmbitObserver], or
## the server calls [method follow]. A [MultiplayerSpawner] then spawns and despawns to match.
## [br][br]
## An RPC on a tracked node reaches the server, and the peers that see the node. A synchronizer
## that a client has authority over, as for its input, sends to the server alone.

# The names have a prefix because a game's global class would win over a constant of its name.
const AmbitArrivals: GDScript = preload("internal/arrivals.gd")
const AmbitAudiences: GDScript = preload("internal/audiences.gd")
const AmbitGuards: GDScript = preload("internal/guards.gd")
const AmbitNetwork := preload("internal/network.gd")
const AmbitRules: GDScript = preload("internal/rules.gd")
const AmbitSignals := preload("internal/signals.gd")
const AmbitSynchronizers := preload("internal/synchronizers.gd")
const AmbitViews: GDScript = preload("internal/views.gd")

const SERVER: int = AmbitNetwork.SERVER

## The tracker whose nodes are shown and hidden. If it is not set, it is the parent or a sibling.
@export var tracker: AmbitTracker:
	set(value):
		tracker = value
		update_configuration_warnings()
## A node is shown within this distance.
@export_range(0, 1000, 0.1, "or_greater") var radius: float = 96.0:
	set(value):
		radius = value
		if interest:
			interest.set_radius(radius, hysteresis)
## It is hidden again once it is this much further away.
@export_range(0, 100, 0.1, "or_greater") var hysteresis: float = 12.0:
	set(value):
		hysteresis = value
		if interest:
			interest.set_radius(radius, hysteresis)

## The interest, for further rules. Its observers are the peers.
var interest: AmbitInterest

# The other peers, as of the last update.
var _peers: PackedInt32Array = []
var _arrivals: AmbitArrivals = AmbitArrivals.new()
var _synchronizers: AmbitSynchronizers
var _guards: AmbitGuards
var _audiences: AmbitAudiences
var _views: AmbitViews
var _rules: AmbitRules


# An RPC needs one path on every peer, and a generated name would differ.
func _init() -> void:
	name = "AmbitVisibility"


func _enter_tree() -> void:
	if Engine.is_editor_hint():
		return
	tracker = _find_tracker()
	if not tracker:
		# A scene that a script builds gets no configuration warning, and would hide nothing.
		push_error("Ambit: %s needs a tracker" % get_path())
		return
	if not interest:
		_create_interest()
	get_tree().node_added.connect(_on_node_added)
	get_tree().node_removed.connect(_on_node_removed)
	get_tree().process_frame.connect(_watch_arrivals)
	get_tree().physics_frame.connect(_watch_arrivals)
	multiplayer.peer_disconnected.connect(_on_peer_disconnected)
	tracker.tracked.connect(_on_tracked)
	tracker.updated.connect(_on_updated)
	_synchronizers.clear()
	_views.clear_observers()
	var earlier: Array[Node] = get_tree().root.find_children("*", "", true, false)
	for node: Node in earlier.filter(func(it: Node) -> bool: return it.is_inside_tree()):
		_on_node_added(node)


func _exit_tree() -> void:
	if not get_tree().node_added.is_connected(_on_node_added):
		return
	get_tree().node_added.disconnect(_on_node_added)
	get_tree().node_removed.disconnect(_on_node_removed)
	get_tree().process_frame.disconnect(_watch_arrivals)
	get_tree().physics_frame.disconnect(_watch_arrivals)
	_arrivals.watch(null)
	multiplayer.peer_disconnected.disconnect(_on_peer_disconnected)
	if is_instance_valid(tracker):
		tracker.tracked.disconnect(_on_tracked)
		tracker.updated.disconnect(_on_updated)


func _get_configuration_warnings() -> PackedStringArray:
	if _find_tracker():
		return []
	return ["Add an AmbitTracker beside it, or set Tracker. Until then it hides nothing."]


## Makes a peer look from a tracked node, which it sees for as long as it does. This is the
## script's way to do what an [AmbitObserver] does. Several peers can follow one node.
func follow(peer: int, avatar: Node) -> void:
	_views.follow(peer, avatar)


func _find_tracker() -> AmbitTracker:
	if is_instance_valid(tracker):
		return tracker
	if get_parent():
		for node: Node in [get_parent()] + get_parent().get_children():
			if node is AmbitTracker:
				return node
	return null


func _create_interest() -> void:
	# With sight, a peer that has no viewpoint sees only what its teams do.
	interest = tracker.world.create_interest(
		{radius = radius, hysteresis = hysteresis, sight = true}
	)
	_synchronizers = AmbitSynchronizers.new(tracker)
	_guards = AmbitGuards.new(_synchronizers)
	_arrivals.admitting.connect(_follow_handovers)
	_audiences = AmbitAudiences.new(tracker, _synchronizers)
	_rules = AmbitRules.new(tracker, interest)
	_views = AmbitViews.new(tracker, interest)


func _on_node_added(node: Node) -> void:
	if node is Node3D or node is Node2D:
		_take_over_when_ready(node)
	elif node.multiplayer != multiplayer:
		return
	elif node is MultiplayerSpawner:
		_synchronizers.add(node)
	elif node is MultiplayerSynchronizer:
		_synchronizers.add(node)
		var root: Node = AmbitSynchronizers.root_of(node as MultiplayerSynchronizer)
		var tracked: Node = _synchronizers.tracked_node_at(root)
		if tracked:
			_audiences.manage(tracked)
	elif node is AmbitObserver:
		_views.add(node as AmbitObserver)
	elif node is AmbitEntity:
		_rules.add(node as AmbitEntity)
	elif _synchronizers.tracked_node_at(node.get_parent()):
		_take_over_when_ready(node)


func _on_node_removed(node: Node) -> void:
	if node is MultiplayerSpawner or node is MultiplayerSynchronizer:
		_synchronizers.remove(node)
	elif node is AmbitObserver:
		_views.remove(node as AmbitObserver)
	elif node is AmbitEntity:
		_rules.remove(node as AmbitEntity)
	else:
		_audiences.on_node_removed(node)


# A spawner sends a node once it is ready, which is sooner than the tracker finds it.
func _take_over_when_ready(node: Node) -> void:
	if node.is_node_ready():
		_take_over(node)
	else:
		AmbitSignals.connect_first(node.ready, _take_over.bind(node), CONNECT_ONE_SHOT)


# It takes a tracked node, or a part that has been spawned inside one.
func _take_over(node: Node) -> void:
	if not is_inside_tree():
		return
	var tracked: Node = _synchronizers.tracked_node_at(node)
	if not tracked or node.multiplayer != multiplayer:
		return
	if node == tracked or _synchronizers.is_spawned(node):
		_hide(node, tracked)
	# A node may have spawned parts before it joined the group.
	if node == tracked:
		for part: Node in _synchronizers.spawned_inside(node):
			_take_over(part)


func _hide(node: Node, tracked: Node) -> void:
	if _guards.is_needed(node):
		_guards.add(node)
	_audiences.manage(tracked)
	# A node that has changed its parent is spawned anew on the clients.
	if AmbitNetwork.is_server(multiplayer):
		_audiences.resend(tracked)


func _watch_arrivals() -> void:
	_arrivals.watch(multiplayer)


# Godot sends a new peer every spawned node that has no synchronizer of the server's. So this runs
# just before it admits one, as well as in each update.
func _follow_handovers() -> void:
	for node: Node in _synchronizers.take_changed():
		var tracked: Node = _synchronizers.tracked_node_at(node)
		if not tracked or not node.is_inside_tree():
			continue
		_hide(node, tracked)
		if AmbitNetwork.is_server(multiplayer):
			_guards.settle(node)
			for peer: int in _audiences.audience_of(tracked):
				_send_late_guards(tracked, peer)


# Godot looks for a late guard by its path, on a client that may not have made one.
func _send_late_guards(tracked: Node, peer: int) -> void:
	for node: Node in _guards.guarded_late(tracked):
		if peer in multiplayer.get_peers():
			_receive_guard.rpc_id(peer, get_path_to(node))


@rpc("any_peer", "reliable")
func _receive_guard(path: NodePath) -> void:
	if multiplayer.get_remote_sender_id() == SERVER and has_node(path):
		_guards.add(get_node(path))


func _on_tracked(node: Node, _entity: int) -> void:
	if node.multiplayer != multiplayer:
		return
	var is_late: bool = not node.has_meta(AmbitSynchronizers.MANAGED)
	_rules.on_tracked(node)
	_audiences.manage(node)
	if _guards.is_needed(node):
		push_error("Ambit: %s has no synchronizer of the server's, so all see it" % node.get_path())
	elif is_late and _has_clients() and _synchronizers.is_spawned(node):
		var fault: String = "Ambit: %s was sent to every peer; add it to the group before it is ready"
		push_error(fault % node.get_path())


func _on_peer_disconnected(peer: int) -> void:
	_views.forget(peer)
	_audiences.forget_peer(peer)


func _on_updated() -> void:
	_rules.update()
	_follow_handovers()
	var peers: PackedInt32Array = []
	if multiplayer.has_multiplayer_peer():
		if not AmbitNetwork.is_online(multiplayer):
			return
		peers = multiplayer.get_peers()
	# Godot gives no signal for the peers of a connection that is closed or replaced.
	for peer: int in _peers:
		if peer not in peers:
			_on_peer_disconnected(peer)
	_peers = peers
	if _has_clients():
		_resolve()
		_send_audiences()


func _resolve() -> void:
	_views.update(_peers, radius)
	interest.resolve()
	for peer: int in _peers:
		for node: Node in tracker.nodes_of(interest.get_left(peer).user_ids):
			_audiences.change(node, peer, false)
		for node: Node in tracker.nodes_of(interest.get_entered(peer).user_ids):
			_audiences.change(node, peer, true)
			_send_late_guards(node, peer)


func _send_audiences() -> void:
	var messages: Dictionary = _audiences.take_messages(self)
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
		if has_node(path):
			_audiences.replace(get_node(path), audiences[path])


func _has_clients() -> bool:
	return AmbitNetwork.is_server(multiplayer) and not multiplayer.get_peers().is_empty()
