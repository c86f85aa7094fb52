extends SceneTree
## Races the exported driver on level ground, as the JSON after `--` says, and prints where each car went.

var given: Dictionary


func _initialize() -> void:
	given = JSON.parse_string(OS.get_cmdline_user_args()[0])
	await process_frame
	add_ground()
	var circuit := DiffcarCircuit.new()
	circuit.driver_file = given.driver
	circuit.transform = Transform3D(Basis(Vector3.UP, given.turn_rad), Vector3(given.origin[0], 0, given.origin[1]))
	root.add_child(circuit)
	var drivers: Array = given.cars.map(enter.bind(circuit))
	var logs: Array = drivers.map(func(_driver: Node) -> Dictionary: return {x = [], y = [], laps_s = []})
	for i in drivers.size():
		drivers[i].lapped.connect(logs[i].laps_s.append)
	for tick in roundi(given.seconds * Engine.physics_ticks_per_second):
		await physics_frame
		for i in drivers.size():
			var car: Diffcar = drivers[i].car
			var place := circuit.to_local(car.position)
			logs[i].x.append(snappedf(-place.z, 0.0001))
			logs[i].y.append(snappedf(-place.x, 0.0001))
		for upset: Dictionary in given.upsets:
			if tick == roundi(upset.at_s * Engine.physics_ticks_per_second):
				upset_car(drivers[0].car, upset)
		if drivers[0].laps == given.laps:
			break
	print(JSON.stringify(logs))
	quit()


func add_ground() -> void:
	var ground := StaticBody3D.new()
	var collider := CollisionShape3D.new()
	collider.shape = BoxShape3D.new()
	collider.shape.size = Vector3(4000, 2, 4000)
	ground.add_child(collider)
	ground.position.y = -1
	ground.physics_material_override = PhysicsMaterial.new()
	ground.physics_material_override.friction = given.friction
	root.add_child(ground)


func enter(entry: Dictionary, circuit: DiffcarCircuit) -> DiffcarDriver:
	var car := Diffcar.new()
	car.car_file = given.car
	car.transform = circuit.get_place(entry.along_m, entry.across).rotated_local(Vector3.UP, entry.turn_rad)
	var driver := DiffcarDriver.new()
	driver.circuit = circuit
	driver.skill = entry.skill
	driver.drives = entry.drives
	car.add_child(driver)
	root.add_child(car)
	return driver


func upset_car(car: Diffcar, upset: Dictionary) -> void:
	car.linear_velocity -= car.global_basis.x * upset.left_m_per_s
	car.angular_velocity += Vector3.UP * upset.yaw_rad_per_s
	if upset.topples:
		car.global_transform = car.global_transform.rotated_local(Vector3.BACK, PI).translated(Vector3.UP)
