extends SceneTree
## Runs each method of each suite whose name starts with "test". An error that a test did not
## expect is a failure.

const Suite: GDScript = preload("suite.gd")
const SUITES: Array[String] = [
	"queries",
	"entities",
	"interest",
	"fog",
	"contacts",
	"conversions",
	"slips",
	"defaults",
	"nodes",
	"sleep",
	"multiplayer",
	"visibility",
	"observers",
	"handovers",
	"triggers",
	"warnings",
]


func _initialize() -> void:
	var listener: Suite.Listener = Suite.Listener.new()
	listener.errors = Suite.errors
	OS.add_logger(listener)
	await process_frame
	for name: String in SUITES:
		var script: GDScript = load("res://test_%s.gd" % name)
		for method: Dictionary in script.get_script_method_list():
			var test: String = method["name"]
			if test.begins_with("test"):
				var suite: Suite = script.new()
				await suite.call(test)
				suite.equal([test, Suite.errors], [test, []])
				Suite.errors.clear()
	OS.remove_logger(listener)
	print("%d passed, %d failed" % [Suite.passed, Suite.failed])
	quit(mini(Suite.failed, 1))
