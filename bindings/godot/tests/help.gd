@tool
extends SceneTree
## Run in the editor, it opens the help of each class, and fails where a description is missing.

const CLASSES: Array[String] = ["World", "Interest", "Hits", "Pairs", "Events", "Contacts"]


func _initialize() -> void:
	await process_frame
	while EditorInterface.get_resource_filesystem().is_scanning():
		await process_frame
	var scripts: ScriptEditor = EditorInterface.get_script_editor()
	EditorInterface.set_main_screen_editor("Script")
	var passed: int = 0
	for name: String in CLASSES:
		scripts.goto_help("class_name:Ambit" + name)
		await process_frame
		var page: Node = scripts.find_child("Ambit" + name, true, false)
		var label: RichTextLabel = page.find_children("", "RichTextLabel", true, false)[0]
		var text: String = label.get_parsed_text()
		if "Method Descriptions" in text and not "There is currently no description" in text:
			passed += 1
		else:
			print(text)
	print("%d passed, %d failed" % [passed, CLASSES.size() - passed])
	quit()
