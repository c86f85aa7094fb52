class_name DiffcarBody
extends RigidBody3D
## A body on wheels: what a [Diffcar] and a [DiffcarTrailer] share. Use one of those.
##
## It sets its own mass, inertia, damping, gravity scale and collision box. Its nose is toward -z, and
## its origin is its center of mass. A wheel's number is its place in [member wheels].

## The car's file has been read, at the start or after a change.
signal loaded

## A [DiffcarDriver] keeps clear of each body in this group, which they all join.
const TRAFFIC := &"diffcar_traffic"
# After the game's own scripts, so that their inputs act in the same tick.
const _PRIORITY := 1000
const _CONTACTS := 8
const _FASTEST_HZ := 1000.0
const _MOST_GRIP := 5.0

## Children that it moves: the left and then the right wheel of each axle. A car lists its first front
## axle, its first rear axle, and then any further front and rear ones. Each keeps its own rotation and
## scale.
@export var wheels: Array[Node3D] = []:
	set(nodes):
		wheels = nodes
		if is_node_ready():
			_mount_wheels()
## A child whose origin it keeps on the road, under the middle of [member box].
@export var body_mesh: Node3D:
	set(node):
		body_mesh = node
		_place_mesh()
## The wheels drive on what the body collides with, less any layers that are cleared here.
@export_flags_3d_physics var ground_mask := 0xFFFFFFFF

## False until a file has been read without a fault.
var is_loaded := false
## How many wheels its file gives it.
var wheel_count: int:
	get: return _slots.size()
var wheel_radius_m: float:
	get: return _read("mass.wheel_radius")
## The brake that the wheels get: for the brake lights.
var wheel_brake: float:
	get: return _read("forces.brake")
## Along the nose.
var speed_kmh: float:
	get: return -3.6 * linear_velocity.dot(global_basis.z)
## From 0 to 1. Set it to 0 to repair it.
var damage: float:
	get: return _read("forces.damage")
	set(value): _model.set_damage(value)
## The box of the body, in its own space.
var box: AABB:
	get: return AABB(_vector("mass.box_center") - _vector("mass.box_size") / 2, _vector("mass.box_size"))
## Of its center of mass above level ground, at rest.
var height_m: float:
	get: return _read("mass.height")
## Where a car and its trailer are joined, in its own space.
var hitch_point: Vector3:
	get: return _vector("hitch.point")

var _model := DiffcarModel.new()
var _ray := RayCast3D.new()
var _hull := CollisionShape3D.new()
var _state: PhysicsDirectBodyState3D
# Each wheel's place in the model's arrays.
var _slots := []
var _rests := {}
var _tick_s := 0.0
var _ticked_frame := -1
var _is_placed := false
var _exceptions: Array[PhysicsBody3D] = []
var _gravity_scale := NAN


func _init() -> void:
	_ray.enabled = false
	_ray.top_level = true
	_ray.hit_back_faces = false
	_ray.physics_interpolation_mode = Node.PHYSICS_INTERPOLATION_MODE_OFF
	add_child(_ray, false, INTERNAL_MODE_BACK)
	add_child(_hull, false, INTERNAL_MODE_BACK)
	process_physics_priority = _PRIORITY
	add_to_group(TRAFFIC)


# Not _ready and _physics_process, which a script that extends this one would replace.
func _notification(what: int) -> void:
	if what == NOTIFICATION_PHYSICS_PROCESS:
		_tick(get_physics_process_delta_time())
	elif what == NOTIFICATION_POST_ENTER_TREE:
		_ray.global_basis = Basis()
		_mount_wheels()
	elif what == NOTIFICATION_READY:
		set_physics_process(true)
	elif what == NOTIFICATION_EXIT_TREE:
		_state = null
	elif what == NOTIFICATION_PREDELETE:
		# Godot would complain at each tick of an exception for a body that is gone.
		for body in get_collision_exceptions():
			if body is DiffcarBody:
				body.remove_collision_exception_with(self)


## The weight on a wheel. It is 0 in the air.
func get_load_n(wheel: int) -> float:
	return _read_tire("load_n", wheel)


## Positive while the wheel spins, and -1 while it is locked.
func get_slip_ratio(wheel: int) -> float:
	return _read_tire("slip_ratio", wheel)


## Positive while the wheel slides to the left.
func get_slip_angle_deg(wheel: int) -> float:
	return _read_tire("slip_angle_deg", wheel)


## The power that a tire rubs away: for smoke, marks and squeal.
func get_slip_power_w(wheel: int) -> float:
	return _read_tire("slip_work_j", wheel) / _tick_s if _tick_s else 0.0


## Multiplies one tire's grip, as for a puncture.
func set_grip(wheel: int, share: float) -> void:
	_model.set_grip(_slots[wheel] if wheel < wheel_count else wheel, clampf(share, 0, _MOST_GRIP))


## A dial that is one number, by its path, such as "tire.grip_scale.rear". It is null if there is none.
func get_dial(path: String) -> Variant:
	return _model.read("dials." + path, 0)


func _tick(_delta: float) -> void:
	pass


func _attach() -> bool:
	if is_loaded and is_inside_tree() and not _state:
		_state = PhysicsServer3D.body_get_direct_state(get_rid())
		if _state:
			_model.attach(_state, _ray)
			# GodotPhysics' kind stops a fast car dead before it has touched the wall.
			continuous_cd = not _is_on_godot_physics()
	return _state != null


func _is_on_godot_physics() -> bool:
	return _state.get_class().begins_with("GodotPhysics")


# Returns whether time passes.
func _set_tick(delta: float) -> bool:
	# While time stands still Jolt stores up gravity, and then gives it all at once.
	if delta == 0 and _tick_s:
		_gravity_scale = gravity_scale
		gravity_scale = 0
	elif delta and not is_nan(_gravity_scale):
		gravity_scale = _gravity_scale
		_gravity_scale = NAN
	_tick_s = delta
	if delta and not is_equal_approx(1 / delta, _read("world.tick_hz")) and _change_tick():
		push_error("%s: a tick of %.3f s is too long. Raise the physics ticks per second to 20 times the time scale." % [name, delta])
	return delta > 0


func _change_tick() -> String:
	return _prepare_rig()


func _prepare_rig() -> String:
	var tick_hz := 1 / _tick_s if _tick_s else float(Engine.physics_ticks_per_second)
	# Slow motion can make a tick shorter than the model's shortest.
	_model.write("world.tick_hz", 0, minf(tick_hz, _FASTEST_HZ))
	return _model.prepare()


func _aim_ray() -> void:
	_ray.collision_mask = collision_mask & ground_mask
	var exceptions := get_collision_exceptions()
	if exceptions != _exceptions:
		_exceptions = exceptions
		_ray.clear_exceptions()
		for body: PhysicsBody3D in exceptions + [self]:
			if body:
				_ray.add_exception(body)


# With physics on a thread of its own, the body is out of reach between ticks.
func _is_physics_busy() -> bool:
	return not Engine.is_in_physics_frame() and ProjectSettings.get_setting("physics/3d/run_on_separate_thread")


func _has_ticked() -> bool:
	return Engine.is_in_physics_frame() and _ticked_frame == Engine.get_physics_frames()


func _saved() -> PackedByteArray:
	if not _is_physics_busy() and _attach() and not _has_ticked():
		_model.finish_step()
	var saved := PackedByteArray()
	saved.resize(int(_model.saved_size()))
	_model.save(saved)
	return saved


func _leap() -> void:
	_is_placed = true
	_show_body()
	if _has_ticked():
		_tick(_tick_s)


func _show_body() -> void:
	global_transform = _state.transform
	linear_velocity = _state.linear_velocity
	angular_velocity = _state.angular_velocity
	force_update_transform()
	reset_physics_interpolation()


func _set_up_body() -> void:
	mass = _read("mass.mass_kg")
	center_of_mass_mode = CENTER_OF_MASS_MODE_CUSTOM
	center_of_mass = Vector3.ZERO
	inertia = _vector("mass.inertia")
	var usual: float = ProjectSettings.get_setting("physics/3d/default_gravity")
	set("gravity_scale" if is_nan(_gravity_scale) else "_gravity_scale", _read("world.gravity_m_per_s2") / usual if usual else 1.0)
	linear_damp_mode = DAMP_MODE_REPLACE
	angular_damp_mode = DAMP_MODE_REPLACE
	linear_damp = 0
	angular_damp = 0
	can_sleep = false
	max_contacts_reported = maxi(max_contacts_reported, _CONTACTS)
	physics_material_override = PhysicsMaterial.new()
	physics_material_override.friction = _read("mass.friction")
	physics_material_override.bounce = _read("mass.restitution")
	if not get_children().any(func(child: Node) -> bool: return child is CollisionShape3D):
		_hull.shape = _hull.shape if _hull.shape else BoxShape3D.new()
		_hull.shape.size = box.size
		_hull.position = box.get_center()
	_slots = range(int(_model.slot_count())).filter(func(slot: int) -> bool: return _read("mass.has_wheel", slot) > 0)
	_place_mesh()
	_mount_wheels()


func _place_mesh() -> void:
	if body_mesh and is_loaded:
		body_mesh.position = Vector3(0, -height_m, box.get_center().z)


func _mount_wheels() -> void:
	for index in wheel_count:
		var wheel: Node3D = wheels[index] if index < wheels.size() else null
		if wheel and wheel.get_parent() != self:
			push_error("%s: the wheel %s is not its child. Move it there." % [name, wheel.name])
			wheel = null
		var id := wheel.get_instance_id() if wheel else 0
		_model.set_wheel(_slots[index], id, _rests.get_or_add(id, wheel.basis if wheel else Basis()))


func _read(field: String, index := 0) -> float:
	return _model.read(field, index)


func _read_tire(field: String, wheel: int) -> float:
	return _read("forces.wheel." + field, _slots[wheel]) if wheel < wheel_count else 0.0


func _vector(field: String) -> Vector3:
	return Vector3(_read(field + ".x"), _read(field + ".y"), _read(field + ".z"))
