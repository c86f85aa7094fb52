extends Node3D
## Lays a circuit's road on a lawn: edge lines, kerbs, a start line and trees. It stays at the origin.

const Shapes := preload("shapes.gd")
const Track := preload("track.gd")

const BARK := Color(0.34, 0.24, 0.12)
const LEAVES := Color(0.19, 0.27, 0.12)
const STEP_M := 2.0
# The racing line takes a car's middle to the edge, so its outer wheels run on this.
const VERGE_M := 1.5
const LINE_M := 0.2
const PAINT_M := 0.01
const KERB_RADIUS_M := 90.0
const LAWN_M := 300.0
const CLEARING_M := 14.0

## Around the road.
var bounds: AABB

var _edges: Array[PackedVector3Array] = []


func _init(circuit: DiffcarCircuit) -> void:
	var steps := 2 * ceili(circuit.length_m / STEP_M / 2)
	for i in steps:
		_edges.append(circuit.get_edges(circuit.length_m * i / steps))
		bounds = (bounds if i else AABB(_edges[0][0], Vector3.ZERO)).expand(_edges[i][0]).expand(_edges[i][1])
	var lawn := Vector3(bounds.size.x + 2 * LAWN_M, 2, bounds.size.z + 2 * LAWN_M)
	var middle := bounds.get_center() + Vector3.DOWN * (1 + Track.ROAD_HEIGHT_M)
	var grass := Shapes.solid(self, StaticBody3D.new(), Shapes.box(lawn), Track.GRASS, Transform3D(Basis(), middle))
	grass.physics_material_override = PhysicsMaterial.new()
	grass.physics_material_override.friction = Track.GRASS_FRICTION
	_pave()
	_mark_start(circuit.get_place(0), _edges[0][0].distance_to(_edges[0][1]))
	_plant()


# From one section to the next, between two places: each is an edge, and how far left of it.
func _strip(i: int, from: Vector2, to: Vector2, up := 0.0) -> Array:
	var at := func(section: int, place: Vector2) -> Vector3:
		var edges := _edges[section % _edges.size()]
		return edges[int(place.x)] + edges[1].direction_to(edges[0]) * place.y + Vector3.UP * up
	return [at.call(i, from), at.call(i + 1, from), at.call(i + 1, to), at.call(i, to)]


func _pave() -> void:
	var road := []
	var paint := [[], []]
	for i in _edges.size():
		var next := _edges[(i + 1) % _edges.size()]
		var turns := (_edges[i][0] - _edges[i][1]).angle_to(next[0] - next[1]) > STEP_M / KERB_RADIUS_M
		road.append(_strip(i, Vector2(0, VERGE_M), Vector2(1, -VERGE_M)))
		var wide := VERGE_M if turns else LINE_M
		paint[i % 2 * int(turns)].append_array([
			_strip(i, Vector2(0, wide), Vector2(0, 0), PAINT_M),
			_strip(i, Vector2(1, 0), Vector2(1, -wide), PAINT_M),
		])
	Shapes.solid(self, StaticBody3D.new(), Shapes.faces(road), Track.ASPHALT)
	for i in paint.size():
		if paint[i]:
			_paint(Shapes.faces(paint[i]), [Track.WHITE, Track.RED][i])


func _paint(mesh: Mesh, color: Color, place := Transform3D()) -> void:
	Shapes.draw(self, mesh, color, place).cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF


func _mark_start(line: Transform3D, width: float) -> void:
	var squares := roundi(width)
	var tile := Shapes.box(Vector3(width / squares, 2 * PAINT_M, 1))
	for i in 2 * squares:
		if (i / 2 + i) % 2:
			_paint(tile, Track.WHITE, line * Shapes.at((i / 2 + 0.5) * tile.size.x - width / 2, 0, i % 2 - 0.5))
	var span := width + 4 * VERGE_M
	for side: float in [-1, 1]:
		Shapes.draw(self, Shapes.box(Vector3(0.5, 7, 0.5)), Track.CONCRETE, line * Shapes.at(side * span / 2, 3.5, 0))
	Shapes.draw(self, Shapes.box(Vector3(span + 0.5, 1.2, 0.7)), Track.RED, line * Shapes.at(0, 7, 0))


func _plant() -> void:
	var dice := RandomNumberGenerator.new()
	dice.seed = 1
	for i in range(0, _edges.size(), 3):
		var side := dice.randi() % 2
		var edge := _edges[i][side]
		var foot := edge + _edges[i][1 - side].direction_to(edge) * CLEARING_M * dice.randf_range(1.1, 3)
		if _edges.all(func(edges: PackedVector3Array) -> bool: return minf(foot.distance_to(edges[0]), foot.distance_to(edges[1])) > CLEARING_M):
			var height := dice.randf_range(6, 11)
			Shapes.draw(self, Shapes.cylinder(0.25, 0.25, 2, 5), BARK, Transform3D(Basis(), foot + Vector3.UP))
			Shapes.draw(self, Shapes.cylinder(height / 4, 0, height, 7), LEAVES, Transform3D(Basis(), foot + Vector3.UP * (1.5 + height / 2)))
