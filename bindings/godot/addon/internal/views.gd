extends RefCounted
## Where each peer looks from, how far and for which teams, by its avatar and its observers.

const MAX_VIEWPOINTS: int = 64

var _tracker: AmbitTracker
var _interest: AmbitInterest
var _observers: Array[AmbitObserver] = []
# By peer: the instance id of its avatar, and the view that the interest has.
var _avatars: Dictionary = {}
var _views: Dictionary = {}


class AmbitView:
	var entities: PackedInt64Array = []
	# It is 0 until the peer has had an observer, so that a radius from a script stands.
	var radius: float = 0.0
	var teams: int = 0

	func look_from(entity: int) -> void:
		if entity != 0 and entity not in entities:
			entities.append(entity)


func _init(tracker: AmbitTracker, interest: AmbitInterest) -> void:
	_tracker = tracker
	_interest = interest


func add(observer: AmbitObserver) -> void:
	if observer not in _observers:
		_observers.append(observer)


func remove(observer: AmbitObserver) -> void:
	_observers.erase(observer)


func clear_observers() -> void:
	_observers.clear()


func follow(peer: int, avatar: Node) -> void:
	_avatars[peer] = avatar.get_instance_id()
	_interest.add_observers(peer)


func forget(peer: int) -> void:
	_interest.forget(peer)
	_avatars.erase(peer)
	_views.erase(peer)


func update(peers: PackedInt32Array, default_radius: float) -> void:
	var views: Dictionary = {}
	for peer: int in peers:
		var view: AmbitView = AmbitView.new()
		var avatar: Node = instance_from_id(_avatars.get(peer, 0))
		if avatar:
			view.look_from(_tracker.entity_of(avatar))
		views[peer] = view
	for observer: AmbitObserver in _observers:
		var view: AmbitView = views.get(observer.get_multiplayer_authority())
		var entity: int = _tracker.entity_of(observer.get_parent())
		if view and entity != 0:
			view.look_from(entity)
			var radius: float = observer.radius if observer.radius > 0 else default_radius
			view.radius = maxf(view.radius, radius)
			view.teams |= observer.teams
	_interest.add_observers(peers)
	for peer: int in peers:
		var before: AmbitView = _views[peer] if _views.has(peer) else AmbitView.new()
		_apply(peer, before, views[peer], default_radius)
	_views = views


func _apply(peer: int, before: AmbitView, view: AmbitView, default_radius: float) -> void:
	if view.entities != before.entities:
		_move_viewpoints(peer, before.entities, view.entities)
	if view.radius == 0 and before.radius != 0:
		view.radius = default_radius
	if view.radius != before.radius:
		_interest.set_observer_radii(peer, view.radius)
	if view.teams == before.teams:
		return
	if view.teams == 0:
		_interest.unset_observer_teams(peer)
	else:
		_interest.set_observer_teams(peer, view.teams)


func _move_viewpoints(peer: int, before: PackedInt64Array, entities: PackedInt64Array) -> void:
	if entities.size() > MAX_VIEWPOINTS:
		var fault: String = "Ambit: peer %d has more than %d observers; give its units sight instead"
		push_error(fault % [peer, MAX_VIEWPOINTS])
	for entity: int in before:
		_interest.set_overrides(entity, peer, AmbitInterest.OVERRIDE_NONE)
	for entity: int in entities:
		_interest.set_overrides(entity, peer, AmbitInterest.OVERRIDE_SHOW)
	for viewpoint: int in mini(maxi(before.size(), entities.size()), MAX_VIEWPOINTS):
		if viewpoint < entities.size():
			_interest.follow(peer, entities[viewpoint], viewpoint)
		else:
			_interest.remove_viewpoints(peer, viewpoint)
