extends RefCounted
## Copies the properties of [AmbitEntity] nodes to an interest, when they change.

const NO_TEAM: int = -1

var _tracker: AmbitTracker
var _interest: AmbitInterest
# The instance ids of the nodes whose settings are out of date.
var _stale: Dictionary = {}


func _init(tracker: AmbitTracker, interest: AmbitInterest) -> void:
	_tracker = tracker
	_interest = interest


func add(settings: AmbitEntity) -> void:
	if not settings.changed.is_connected(_on_changed):
		settings.changed.connect(_on_changed.bind(settings))
	_on_changed(settings)


func remove(settings: AmbitEntity) -> void:
	if settings.changed.is_connected(_on_changed):
		settings.changed.disconnect(_on_changed)
		_on_changed(settings)


## A node has a new entity, which has no settings yet.
func on_tracked(node: Node) -> void:
	if _settings_of(node):
		_stale[node.get_instance_id()] = true


func update() -> void:
	for node: Node in _tracker.nodes_of(_stale.keys()):
		var entity: int = _tracker.entity_of(node)
		if entity == 0:
			continue
		var settings: AmbitEntity = _settings_of(node)
		if settings:
			_apply(entity, settings)
		else:
			var defaults: AmbitEntity = AmbitEntity.new()
			_apply(entity, defaults)
			defaults.free()
	_stale.clear()


func _on_changed(settings: AmbitEntity) -> void:
	if settings.get_parent():
		_stale[settings.get_parent().get_instance_id()] = true


func _apply(entity: int, settings: AmbitEntity) -> void:
	if settings.visibility_range > 0:
		_interest.set_ranges(entity, settings.visibility_range)
	else:
		_interest.clear_ranges(entity)
	if settings.sight > 0:
		_interest.set_sight(entity, settings.sight, settings.teams)
	else:
		_interest.set_sight(entity, 0.0, 0)
	_interest.set_allies(entity, settings.teams if settings.shown_to_teams else 0)
	_interest.set_teams(entity, settings.teams if settings.hidden_from_others else NO_TEAM)


static func _settings_of(node: Node) -> AmbitEntity:
	for child: Node in node.get_children():
		if child is AmbitEntity:
			return child
	return null
