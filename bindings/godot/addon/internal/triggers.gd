extends RefCounted
## The interest that all the trigger nodes of a tracker share, so that one resolve serves them all.

## It is time to put each trigger where its node is.
signal placing
## The events can be read.
signal resolved

var interest: AmbitInterest

var _last_id: int = 0
var _is_updating: bool = false


func _init(tracker: AmbitTracker) -> void:
	interest = tracker.world.create_interest()
	tracker.updated.connect(_on_updated)


func new_id() -> int:
	_last_id += 1
	return _last_id


func _on_updated() -> void:
	# A handler may update the tracker, and a second resolve would drop the events not yet read.
	if _is_updating:
		return
	_is_updating = true
	placing.emit()
	interest.resolve()
	resolved.emit()
	_is_updating = false
