extends SceneTree
## Lets the demo form its flocks, and saves a picture of it.


func _initialize() -> void:
	var scene: PackedScene = load("res://flock.tscn")
	root.add_child(scene.instantiate())
	RenderingServer.render_loop_enabled = false
	for frame: int in 600:
		await physics_frame
	RenderingServer.render_loop_enabled = true
	await RenderingServer.frame_post_draw
	quit(root.get_texture().get_image().save_png(OS.get_cmdline_user_args()[0]))
