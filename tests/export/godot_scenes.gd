extends SceneTree
## Runs the function that is named after `--`, with the JSON after that, and prints what it gives.

var messages := []


func _initialize() -> void:
	var given := OS.get_cmdline_user_args()
	await process_frame
	print(JSON.stringify(await callv(given[0], JSON.parse_string(given[1])), "", true, true))
	quit()


func ticks(count: int) -> void:
	for _tick in count:
		await physics_frame


func solid(body: PhysicsBody3D, size: Vector3, center: Vector3) -> PhysicsBody3D:
	var collider := CollisionShape3D.new()
	collider.shape = BoxShape3D.new()
	collider.shape.size = size
	body.add_child(collider)
	body.position = center
	root.add_child(body)
	return body


func level(friction := 1.0) -> PhysicsBody3D:
	var ground := solid(StaticBody3D.new(), Vector3(1000, 2, 1000), Vector3(0, -1, 0))
	ground.physics_material_override = PhysicsMaterial.new()
	ground.physics_material_override.friction = friction
	return ground


func loose(kg: float, size: Vector3, center: Vector3) -> RigidBody3D:
	var body := RigidBody3D.new()
	body.mass = kg
	body.linear_damp_mode = RigidBody3D.DAMP_MODE_REPLACE
	return solid(body, size, center)


func car_of(name: String, at := Vector3.ZERO, car := Diffcar.new()) -> Diffcar:
	car.car_file = name if name.is_absolute_path() else "res://cars/%s-tuned.json" % name
	car.position = at
	car.load_failed.connect(messages.append)
	root.add_child(car)
	return car


func list(v: Vector3) -> Array:
	return [v.x, v.y, v.z]


## How far each car has moved on its deck, from the 12th second to the 36th.
func parked(names: Array, motion: String) -> Array:
	var decks := []
	var cars := []
	for name: String in names:
		decks.append(solid(AnimatableBody3D.new(), Vector3(24, 1, 24), Vector3(100 * decks.size(), -0.5, 0)))
		cars.append(car_of(name, decks[-1].position + Vector3(6, 0.5, 0)))
		cars[-1].handbrake = 1
	var starts := []
	var places := func() -> Array:
		return range(names.size()).map(func(i: int) -> Vector3: return decks[i].to_local(cars[i].global_position))
	for tick in 1801:
		var time := tick / 50.0
		for i in names.size():
			var place := Transform3D(Basis(), Vector3(100 * i, -0.5, 0))
			var swing := 1 - cos(TAU * time / 12)
			match motion:
				"train": place.origin.z -= time ** 2 / 2 if time < 6 else 6 * time - 18
				"ferry": place.origin += Vector3(3, 0, 5) * swing
				"lift": place.origin.y += 3 * swing
				"turntable": place.basis = Basis(Vector3.UP, 0.3 * (time ** 2 / 12 if time < 6 else time - 3))
			decks[i].transform = place
		await physics_frame
		starts = places.call() if tick == 600 else starts
	return range(names.size()).map(func(i: int) -> Array: return list(places.call()[i] - starts[i]))


## The car pulls away on a raft that slides freely.
func raft(kg: float) -> Dictionary:
	var deck := loose(kg, Vector3(10, 0.4, 60), Vector3(0, 0.2, 0))
	deck.axis_lock_linear_y = true
	deck.lock_rotation = true
	deck.gravity_scale = 0
	var car := car_of("hatch", Vector3(0, 0.4, 0))
	await ticks(50)
	car.throttle = 0.5
	await ticks(100)
	return {car = -car.linear_velocity.z * car.mass, raft = -deck.linear_velocity.z * kg}


## The car stands on a deck that hangs on a spring. It gives the spring's pull.
func weighed() -> float:
	var deck := loose(3000, Vector3(6, 0.4, 8), Vector3(0, -0.2, 0))
	deck.gravity_scale = 0
	deck.lock_rotation = true
	deck.linear_damp = 10
	car_of("hatch").handbrake = 1
	for _tick in 400:
		deck.apply_central_force(Vector3.UP * 1e5 * (-0.2 - deck.position.y))
		await physics_frame
	return 1e5 * (-0.2 - deck.position.y)


## The car stops on a light plank, and drives off it.
func plank() -> Dictionary:
	level()
	var board := loose(15, Vector3(3, 0.06, 6), Vector3(0, 0.03, -8))
	var car := car_of("hatch")
	var fastest := 0.0
	var found := {}
	for tick in 700:
		var stops := tick < 500 and car.position.z < -7
		car.throttle = 0.0 if stops else 0.25
		car.brake = float(stops)
		await physics_frame
		fastest = maxf(fastest, board.linear_velocity.length())
		if tick == 499:
			found = {parked = car.linear_velocity.length(), at = car.position.z}
	return found.merged({fastest = fastest, end = car.position.z})


## The height of the body and its pitch at each tick, over ground with this side view, in neutral.
func rolled_over(points: Array, kmh: float, count: int) -> Array:
	var faces := PackedVector3Array()
	for i in points.size() - 1:
		var from := Vector3(0, points[i][1], -points[i][0])
		var to := Vector3(0, points[i + 1][1], -points[i + 1][0])
		var half := Vector3.RIGHT * 3
		faces.append_array([from - half, to - half, to + half, from - half, to + half, from + half])
	var ground := solid(StaticBody3D.new(), Vector3.ONE, Vector3.ZERO)
	ground.get_child(0).shape = ConcavePolygonShape3D.new()
	ground.get_child(0).shape.set_faces(faces)
	var car := car_of("hatch")
	car.selector = Diffcar.Selector.NEUTRAL
	await ticks(2)
	car.spawn(Transform3D(), kmh)
	var rows := []
	for _tick in count:
		await physics_frame
		rows.append([-car.position.z, car.position.y, -rad_to_deg(car.rotation.x)])
	return rows


## The car coasts at 20 degrees into a wall on its left, or into a crate.
func struck(what: String) -> Dictionary:
	level()
	var car := car_of("hatch")
	car.selector = Diffcar.Selector.NEUTRAL
	var turned := Basis(Vector3.UP, deg_to_rad(20))
	var other := solid(StaticBody3D.new(), Vector3(2, 6, 200), Vector3(-5, 0, 0)) if what == "wall" else loose(15, Vector3.ONE, turned * Vector3(-0.9, 0.5, -9))
	await ticks(2)
	car.spawn(Transform3D(turned), 60)
	var least := INF
	for tick in 40:
		await physics_frame
		least = minf(least, car.linear_velocity.length() * 3.6)
	return {kmh = least, yaw_deg = rad_to_deg(car.rotation.y), other = other.position.z}


func stopping_distance(friction: float) -> float:
	level(friction)
	var car := car_of("hatch")
	await ticks(2)
	car.spawn(Transform3D(), 50)
	car.selector = Diffcar.Selector.NEUTRAL
	car.brake = 1
	await ticks(400)
	return -car.position.z


## Two cars drive side by side, and the file of the first has each text in turn. A null is no file.
func reloaded(path: String, steps: String) -> Array:
	var texts: Array = JSON.parse_string(FileAccess.get_file_as_string(steps))
	level()
	var cars := [car_of(path), car_of("hatch", Vector3(10, 0, 0))]
	var rows := []
	for text: Variant in texts:
		if text == null:
			DirAccess.remove_absolute(path)
		else:
			FileAccess.open(path, FileAccess.WRITE).store_string(text)
		for car: Diffcar in cars:
			car.throttle = 0.5
		# The file is looked at by the clock, too.
		OS.delay_msec(120)
		await ticks(30)
		rows.append({
			messages = messages.duplicate(), mass = cars[0].mass, error = cars[0].load_error,
			kmh = cars.map(func(car: Diffcar) -> float: return car.speed_kmh),
		})
		messages.clear()
	return rows


func weave(car: Diffcar, from: int, to: int) -> void:
	for tick in range(from, to):
		car.throttle = float(tick < 250)
		car.brake = 0.6 * float(tick >= 250)
		car.steer = 0.5 * sin(tick / 20.0)
		await physics_frame


## Where the car ends, and where it ends again from a state that was saved and restored at this moment.
func rewound(moment: String) -> Dictionary:
	level()
	var car := car_of("hatch")
	await weave(car, 0, 150)
	var box := [null]
	var at_moment := func(work: Callable) -> void:
		car.throttle = 1
		car.brake = 0
		car.steer = 0
		if moment == "before the tick":
			work.call()
		elif moment == "after the tick":
			work.call_deferred()
		else:
			await process_frame
			work.call()
		await physics_frame
	await at_moment.call(func() -> void: box[0] = car.save_state())
	await weave(car, 151, 300)
	var first := car.position
	var refused := [car.restore_state(PackedByteArray()), car.restore_state(box[0].slice(0, -100) + box[0].slice(0, 100))]
	await at_moment.call(func() -> void: car.restore_state(box[0]); box.append(car._has_ticked()))
	await weave(car, 151, 300)
	return {first = list(first), again = list(car.position), refused = refused, late = box[1]}


func recorded(path: String, from: int) -> int:
	level()
	var car := car_of("hatch")
	car.two_key_pedals = true
	car.throttle = 1
	await ticks(from)
	car.start_recording(path)
	await weave(car, 0, 750)
	car.stop_recording()
	return car.start_recording(path)


## A game's own script, at Godot's usual tick rate. The wheels are cylinders that lie on their sides.
func extended() -> Dictionary:
	Engine.physics_ticks_per_second = 60
	await process_frame
	level()
	var script := GDScript.new()
	script.source_code = "extends Diffcar\nfunc _ready(): steer = 0.3\nfunc _physics_process(_delta): throttle = 0.3"
	script.reload()
	var car: Diffcar = script.new()
	for wheel in 4:
		car.wheels.append(Node3D.new())
		car.wheels[-1].rotation.z = PI / 2
		car.add_child(car.wheels[-1])
	car.body_mesh = Node3D.new()
	car.add_child(car.body_mesh)
	car_of("hatch", Vector3.ZERO, car)
	var faults := [car.set_dial("chassis.mass_kg", -1), car.set_dial("chassis.mas", 1), car.set_dial("chassis.mass_kg", 1300)]
	await ticks(240)
	return {
		faults = faults, mass = car.mass, kmh = car.speed_kmh, rpm = car.rpm, gear = car.gear,
		torque = car.steering_torque_nm, slip = car.get_slip_angle_deg(Diffcar.Wheel.FRONT_LEFT),
		load = range(4).reduce(func(sum: float, wheel: int) -> float: return sum + car.get_load_n(wheel), 0.0),
		hubs = car.wheels.map(func(wheel: Node3D) -> float: return wheel.global_position.y),
		places = car.wheels.map(func(wheel: Node3D) -> Array: return list(wheel.position)),
		axles = car.wheels.map(func(wheel: Node3D) -> Array: return list(wheel.basis.y)),
		mesh = list(car.body_mesh.position), road = car.body_mesh.global_position.y,
	}


func unflipped() -> Array:
	level()
	var car := Diffcar.new()
	car.settle_at_start = false
	car.rotation.z = PI
	car_of("hatch", Vector3(0, 2, 0), car)
	await ticks(150)
	var before := car.basis.y.y
	car.unflip()
	await ticks(20)
	return [before, car.basis.y.y, car.linear_velocity.length()]


## The floor is taken from under a parked car.
func fallen() -> float:
	var ground := level()
	var car := car_of("hatch")
	await ticks(50)
	var start := car.position.y
	ground.free()
	await ticks(50)
	return start - car.position.y


## The demo itself. Each step is some events, and the ticks to wait after them.
func played(steps: Array, file := "") -> Array:
	var demo: Node = load("res://diffcar_demo/main.tscn").instantiate()
	root.add_child(demo)
	var car: Diffcar = demo.get_node("Car")
	if file:
		car.car_file = file
	var rows := []
	for step: Array in steps:
		for control: String in step[0]:
			var event: InputEvent
			if control.is_valid_int():
				event = InputEventJoypadMotion.new()
				event.axis = int(control)
				event.axis_value = step[0][control]
			else:
				event = InputEventKey.new()
				event.physical_keycode = OS.find_keycode_from_string(control)
				event.pressed = step[0][control]
			Input.parse_input_event(event)
		await ticks(step[1])
		var seen := root.get_camera_3d().is_position_in_frustum(car.position)
		rows.append({at = list(car.position), kmh = car.speed_kmh, gear = car.gear, seen = seen, tank = car.boost_left, drift = car.drift})
	return rows


## The demo's race: on the grid, after so many seconds, and after each of two presses of T.
func raced(seconds: int) -> Array:
	var demo: Node = load("res://diffcar_demo/main.tscn").instantiate()
	root.add_child(demo)
	var drivers: Array = demo.get_node("Race").drivers
	var rows := []
	for step: Array in [[false, 100], [false, 50 * seconds], [true, 10], [true, 100]]:
		for pressed: bool in [true, false] if step[0] else []:
			var event := InputEventKey.new()
			event.physical_keycode = KEY_T
			event.pressed = pressed
			Input.parse_input_event(event)
		await ticks(step[1])
		var each := func(field: String) -> Array: return drivers.map(func(driver: Node) -> float: return driver.get(field))
		rows.append({at = list(drivers[-1].car.position), along = each.call("distance_m"), best = each.call("best_lap_s")})
	return rows


## A driver whose circuit has had a sound file, and then gets each of these.
func misdriven(paths: Array) -> Array:
	level()
	var sound := "res://cars/hatch-tuned.tight.driver.json"
	var driver := DiffcarDriver.new()
	driver.circuit = DiffcarCircuit.new()
	driver.circuit.driver_file = sound
	root.add_child(driver.circuit)
	car_of("hatch").add_child(driver)
	var rows := []
	for path: String in paths:
		for file in [sound, path]:
			driver.circuit.driver_file = file
			await ticks(10)
		rows.append({error = driver.circuit.load_error, throttle = driver.car.throttle, handbrake = driver.car.handbrake})
	return rows


## Cars coast into the demo's wall, from several places. Each row is how far one rose, its least
## upright, the share of its speed that it has half a second after the hit, and where it ends.
func crashed(name: String, speeds_kmh: Array, angles_deg: Array) -> Array:
	var track: Node3D = load("res://diffcar_demo/track.gd").new()
	root.add_child(track)
	var car := car_of(name)
	car.selector = Diffcar.Selector.NEUTRAL
	var rows := []
	for kmh: float in speeds_kmh:
		for degrees: float in angles_deg:
			for place in 4:
				var turn := Basis(Vector3.UP, -deg_to_rad(degrees))
				car.spawn(Transform3D(turn, Vector3(14.5, 0, -20 - 0.8 * place) + turn.z * (4 + 0.17 * place)), kmh)
				var row := {rise = 0.0, upright = 1.0}
				var start := car.position.y
				var left := 25
				while left:
					await physics_frame
					left -= int(left < 25 or car._state.get_contact_count() > 0)
					row = {rise = maxf(row.rise, car.position.y - start), upright = minf(row.upright, car.basis.y.y)}
				rows.append(row.merged({kept = car.linear_velocity.length() * 3.6 / kmh, x = car.position.x}))
	return rows


## The most that the body rises as it drives at a low box which it is not to meet.
func ignored(how: String) -> float:
	level()
	var box := solid(StaticBody3D.new(), Vector3(4, 0.1, 1), Vector3(0, 0.05, -15))
	var car := car_of("hatch")
	await ticks(2)
	match how:
		"layer": box.collision_layer = 4
		"exception": car.add_collision_exception_with(box)
		"ground_mask":
			box.collision_layer = 2
			car.collision_mask = 3
			car.ground_mask = 1
	car.selector = Diffcar.Selector.NEUTRAL
	car.spawn(Transform3D(), 30)
	var start := car.position.y
	var rise := 0.0
	for _tick in 150:
		await physics_frame
		rise = maxf(rise, car.position.y - start)
	return rise


## The revs gained while time stands still, the fastest that the body then sinks, and the wheels' load.
func time_stopped() -> Array:
	level()
	var car := car_of("hatch")
	await ticks(20)
	Engine.time_scale = 0
	await process_frame
	await process_frame
	var rpm := car.rpm
	car.throttle = 1
	await ticks(60)
	car.throttle = 0
	var revved := car.rpm - rpm
	car.reload()
	Engine.time_scale = 1
	var fastest := 0.0
	for _tick in 20:
		await physics_frame
		fastest = maxf(fastest, absf(car.linear_velocity.y))
	return [revved, fastest, range(4).reduce(func(sum: float, wheel: int) -> float: return sum + car.get_load_n(wheel), 0.0)]


## Where the car is after a spawn, and then after a restore, both asked for between ticks.
func moved_between_ticks() -> Array:
	level()
	var car := car_of("hatch")
	car.spawn(Transform3D(Basis(), Vector3(5, 0, 0)))
	await ticks(5)
	await process_frame
	var saved := car.save_state()
	car.spawn(Transform3D(Basis(), Vector3(20, 1, 30)))
	await ticks(5)
	var spawned := list(car.position)
	await process_frame
	car.restore_state(saved)
	await ticks(5)
	return [spawned, list(car.position)]


## The lowest that the body gets, when it is put on a CSG floor that has no collider yet.
func on_late_ground() -> float:
	await physics_frame
	var floor := CSGBox3D.new()
	floor.size = Vector3(50, 2, 50)
	floor.position.y = -1
	floor.use_collision = true
	root.add_child(floor)
	var car := car_of("hatch")
	await ticks(4)
	var lowest := INF
	for _tick in 50:
		lowest = minf(lowest, car.position.y)
		await physics_frame
	return lowest


## It gives anything only if the ticks end.
func far_away() -> bool:
	solid(StaticBody3D.new(), Vector3(1000, 2, 1000), Vector3(5e6, -1, 5e6))
	var car := car_of("hatch", Vector3(5e6, 0, 5e6))
	car.throttle = 1
	await ticks(200)
	return car.position.is_finite()


## The km/h that the car keeps after the end of a wall, which it hits with this much of its width.
func clipped(overlap_m: float, degrees: float) -> float:
	level()
	var car := car_of("hatch")
	solid(StaticBody3D.new(), Vector3(2, 6, 40), Vector3(1 + car.box.size.x / 2 - overlap_m, 0, -20))
	car.selector = Diffcar.Selector.NEUTRAL
	await ticks(2)
	var turn := Basis(Vector3.UP, -deg_to_rad(degrees))
	car.spawn(Transform3D(turn, Vector3(0, 0, 2) + turn.z * 5), 60)
	await ticks(20)
	return -car.linear_velocity.z * 3.6


func train_of(file: String) -> Diffcar:
	var car := Diffcar.new()
	car.trailer = DiffcarTrailer.new()
	car.add_child(car.trailer)
	return car_of(file, Vector3.ZERO, car)


## How the trailer hangs on its car.
func hitch_of(car: Diffcar, trailer := car.trailer) -> Dictionary:
	var loads := func(body: DiffcarBody) -> Array: return range(body.wheel_count).map(body.get_load_n)
	var nose := trailer.global_basis.z * car.global_basis
	return {
		gap = (car.global_transform * car.hitch_point).distance_to(trailer.global_transform * trailer.hitch_point),
		deg = rad_to_deg(atan2(-nose.x, nose.z)), twist = car.global_basis.x.dot(trailer.global_basis.y),
		upright = trailer.global_basis.y.y, at = list(trailer.global_position), kmh = [car.speed_kmh, trailer.speed_kmh],
		loads = [loads.call(car), loads.call(trailer)], tows = car.is_towing(), shown = trailer.visible,
	}


## A train stands, is spawned on the move, rolls round a circle, and backs until it has folded.
func towed(file: String) -> Dictionary:
	level()
	var car := train_of(file)
	await ticks(100)
	var found := {parked = hitch_of(car)}
	car.spawn(Transform3D(Basis(Vector3.UP, 2), Vector3(50, 0, 20)), 8)
	await ticks(1)
	found.spawned = hitch_of(car)
	car.steer = 0.3
	for _tick in 2500:
		car.throttle = clampf(0.2 * (6 - car.speed_kmh), 0, 1)
		await physics_frame
	found.circling = hitch_of(car)
	var axles := car.trailer.global_transform * Vector3(0, 0, car.trailer.hitch_point.z + car.get_dial("trailer.hitch_to_axle_m"))
	var speed_at := func(point: Vector3) -> float:
		return (car.trailer.linear_velocity + car.trailer.angular_velocity.cross(point - car.trailer.global_position)).length()
	found.radii = [car.global_transform * car.hitch_point, axles].map(func(point: Vector3) -> float: return speed_at.call(point) / car.angular_velocity.y)
	car.selector = Diffcar.Selector.REVERSE
	car.steer = -1
	found.folded = []
	for _tick in 1000:
		car.throttle = clampf(0.2 * (4 + car.speed_kmh), 0, 0.4)
		await physics_frame
		found.folded.append(absf(hitch_of(car).deg))
	found.folded = found.folded.max()
	return found


## The trailer is rolled over by force, and then the car is unflipped.
func tipped(file: String) -> Array:
	level()
	var car := train_of(file)
	car.handbrake = 1
	await ticks(10)
	while car.trailer.global_basis.y.y > 0.3:
		if car.trailer.angular_velocity.z < 0.7:
			car.trailer.apply_torque(Vector3.BACK * car.trailer.mass * 25)
		await physics_frame
	await ticks(150)
	var rows := [hitch_of(car).merged({car = car.global_basis.y.y})]
	car.unflip()
	await ticks(100)
	return rows + [hitch_of(car).merged({car = car.global_basis.y.y})]


## Where the trailer ends, and where it ends again from a state that was saved in a turn.
func rewound_train(file: String, is_late: bool) -> Array:
	level()
	var car := train_of(file)
	await ticks(2)
	car.spawn(Transform3D(), 30)
	await weave(car, 0, 100)
	var box := []
	var rows := []
	for work: Callable in [func() -> void: box.append(car.save_state()), func() -> void: car.restore_state(box[0])]:
		car.throttle = 1
		car.brake = 0
		car.steer = 0
		if is_late:
			work.call_deferred()
		else:
			work.call()
		await physics_frame
		await weave(car, 101, 300)
		rows.append(hitch_of(car))
	return rows


## On the move, it gets a longer trailer, another file after another, and then drops its trailer.
func refitted(files: Array) -> Array:
	level()
	var car := train_of(files[0])
	var trailer := car.trailer
	await ticks(2)
	car.spawn(Transform3D(), 30)
	car.selector = Diffcar.Selector.NEUTRAL
	var changes := [car.set_dial.bind("trailer.hitch_to_axle_m", car.get_dial("trailer.hitch_to_axle_m") + 0.3)]
	for file: String in files.slice(1):
		changes.append(car.set.bind("car_file", file))
	var rows := []
	for change: Callable in changes + [car.set.bind("trailer", null), car.set.bind("trailer", trailer)]:
		await process_frame
		change.call()
		await ticks(300)
		rows.append(hitch_of(car, trailer))
	return rows
