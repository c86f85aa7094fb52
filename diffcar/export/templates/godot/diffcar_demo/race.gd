extends Node3D
## Rivals of several skills on the driver's circuit, with the player last on the grid.
##
## That place is the origin, so the playground moves aside. T goes there and back. With no driver's
## file, there is only the playground.

const Board := preload("race_board.gd")
const Road := preload("road.gd")
const Track := preload("track.gd")

# From the front of the grid, so that each is harder to catch than the last.
const RIVALS := [
	{name = "Ace", skill = 1.0, color = Color(0.6, 0.25, 0.8)},
	{name = "Expert", skill = 0.8, color = Color(0.15, 0.45, 0.9)},
	{name = "Amateur", skill = 0.5, color = Color(0.95, 0.75, 0.1)},
	{name = "Novice", skill = 0.2, color = Color(0.2, 0.65, 0.3)},
]
const COUNTDOWN_S := 3.0
const GRID_GAP_M := 4.0
# Of the way from the middle to an edge.
const GRID_ACROSS := 0.4
const PLAYGROUND_M := 250.0
const SWITCH := &"race_playground"

@export_file("*.json") var driver_file := ""
@export var player: Diffcar
@export var playground: Node3D

## The player's is the last, and only times the laps.
var drivers: Array[DiffcarDriver] = []
var circuit: DiffcarCircuit

var _board: Board
var _is_racing := true
var _wait_s := COUNTDOWN_S


func _ready() -> void:
	set_physics_process(false)
	set_process_input(false)
	if not (driver_file and player.is_loaded):
		return
	circuit = DiffcarCircuit.new()
	circuit.driver_file = driver_file
	add_child(circuit)
	_board = Board.new(circuit)
	add_child(_board)
	if not circuit.is_loaded:
		return
	circuit.transform = Transform3D(Basis(), Vector3.UP * Track.ROAD_HEIGHT_M) * _slot(RIVALS.size()).affine_inverse()
	var road := Road.new(circuit)
	add_child(road)
	playground.position.x = road.bounds.position.x - PLAYGROUND_M
	for rival: Dictionary in RIVALS:
		_enter(_add_car(rival.color), rival.name, rival.color).skill = rival.skill
	_enter(player, "You", player.get_node("Looks").color).drives = false
	_bind()
	set_physics_process(true)
	set_process_input(true)


func _physics_process(delta: float) -> void:
	# A player who is ready need not wait.
	_wait_s = minf(_wait_s, 0) - delta if _is_racing and player.throttle > 0 else _wait_s - delta
	for driver in drivers:
		driver.most_kmh = 0.0 if _wait_s > 0 else INF
	_board.wait_s = _wait_s
	_board.is_racing = _is_racing


# Before the player's own restart, which knows only the origin.
func _input(event: InputEvent) -> void:
	if event.is_action_pressed(SWITCH):
		_is_racing = not _is_racing
	elif not event.is_action_pressed("car_restart"):
		return
	get_viewport().set_input_as_handled()
	if not _is_racing:
		return player.spawn(playground.global_transform)
	_wait_s = COUNTDOWN_S
	for index in drivers.size():
		drivers[index].most_kmh = 0
		drivers[index].car.spawn(_slot(index))


func _slot(index: int) -> Transform3D:
	var length := player.box.size.z
	if player.get_dial("trailer.axle_count"):
		length += 1.5 * player.get_dial("trailer.hitch_to_axle_m")
	return circuit.get_place(-(index + 1) * (length + GRID_GAP_M), GRID_ACROSS * (1 - 2 * (index % 2)))


func _add_car(color: Color) -> Diffcar:
	var car: Diffcar = load("res://diffcar_demo/car.tscn").instantiate()
	# The driver suits the car as it was exported, and not as it is tuned since.
	car.reload_on_change = false
	car.two_key_pedals = false
	for looks in car.find_children("Looks"):
		looks.color = color
	car.transform = _slot(drivers.size())
	add_child(car, true)
	return car


func _enter(car: Diffcar, title: String, color: Color) -> DiffcarDriver:
	var driver := DiffcarDriver.new()
	driver.name = title
	driver.car = car
	driver.circuit = circuit
	add_child(driver)
	drivers.append(driver)
	_board.enter(driver, color)
	return driver


func _bind() -> void:
	if InputMap.has_action(SWITCH):
		return
	var key := InputEventKey.new()
	key.physical_keycode = KEY_T
	var button := InputEventJoypadButton.new()
	button.button_index = JOY_BUTTON_DPAD_DOWN
	button.device = -1
	InputMap.add_action(SWITCH)
	InputMap.action_add_event(SWITCH, key)
	InputMap.action_add_event(SWITCH, button)
