extends MultiMeshInstance2D
## 20,000 agents flock. Ambit moves and draws all of them in each frame. The script steers a tenth,
## by their nearest neighbours. The space bar shows the index.

const COUNT: int = 20000
const STEERED: int = 2000
const NEIGHBOURS: int = 6
const SPEED: float = 40.0
const SPACING: float = 4.5
const AREA: Rect2 = Rect2(0, 0, 1280, 640)

var world: AmbitWorld = AmbitWorld.create(AREA)
var place: int = world.add_component("Place", TYPE_VECTOR2)
var velocity: int = world.add_component("Velocity", TYPE_VECTOR2)
var colour: int = world.add_component("Colour", TYPE_COLOR)
var agents: PackedInt64Array
var next: int = 0
var view: AmbitDebugView2D = AmbitDebugView2D.new()


func _ready() -> void:
	seed(1)
	var places: PackedVector2Array = []
	var velocities: PackedVector2Array = []
	for i: int in COUNT:
		places.append(AREA.size * Vector2(randf(), randf()))
		velocities.append(Vector2.from_angle(randf() * TAU) * SPEED)
	var agent: int = world.add_archetype("Agent", {point = place, components = [velocity, colour]})
	agents = world.spawn(agent, COUNT, {place: places, velocity: velocities})
	world.commit()

	var arrow: SurfaceTool = SurfaceTool.new()
	arrow.begin(Mesh.PRIMITIVE_TRIANGLES)
	for corner: Vector3 in [Vector3(3, 0, 0), Vector3(-2, 1.2, 0), Vector3(-2, -1.2, 0)]:
		arrow.add_vertex(corner)
	multimesh = MultiMesh.new()
	multimesh.use_colors = true
	multimesh.mesh = arrow.commit()
	view.world = world
	view.visible = false
	add_child(view)


func _physics_process(delta: float) -> void:
	steer(agents.slice(next, next + STEERED))
	next = (next + STEERED) % COUNT
	world.integrate(place, velocity, delta)
	world.commit()
	world.fill_multimesh(multimesh, place, {facing = velocity, color = colour})


func _unhandled_input(event: InputEvent) -> void:
	if event.is_action_pressed(&"ui_select"):
		view.visible = not view.visible


func steer(some: PackedInt64Array) -> void:
	var places: PackedVector2Array = world.read(place, some)
	var velocities: PackedVector2Array = world.read(velocity, some)
	var near: AmbitHits = world.query_nearest(places, NEIGHBOURS, {ignore = some, within = 30})
	var their_places: PackedVector2Array = world.read(place, near.entities)
	var their_velocities: PackedVector2Array = world.read(velocity, near.entities)
	var starts: PackedInt32Array = near.starts
	var counts: PackedInt32Array = near.counts
	var colours: PackedColorArray = []
	var inner: Rect2 = AREA.grow(-30)
	for i: int in some.size():
		var wish: Vector2 = 3 * velocities[i]
		wish += 12 * (places[i].clamp(inner.position, inner.end) - places[i])
		for k: int in range(starts[i], starts[i] + counts[i]):
			var offset: Vector2 = their_places[k] - places[i]
			wish += (
				their_velocities[k] + 8 * (offset - offset.normalized() * SPACING).limit_length(2)
			)
		velocities[i] = wish.normalized() * SPEED
		colours.append(Color.from_hsv(wish.angle() / TAU + 0.5, 0.6, 1))
	world.write(velocity, some, velocities)
	world.write(colour, some, colours)
