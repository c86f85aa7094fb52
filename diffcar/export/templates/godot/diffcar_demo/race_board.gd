extends Control
## The standings with their lap times, a map of the circuit, and the countdown.

const MARGIN := 20.0
const FONT_SIZE := 16
const ROW := 22.0
# Where each column begins.
const COLUMNS: Array[float] = [12, 32, 116, 156, 226, 296]
const WIDTH := 366.0
const MAP := 150.0
const MAP_POINTS := 200
const GO_S := 1.0

var wait_s := 0.0
var is_racing := true

var _circuit: DiffcarCircuit
var _colors := {}
var _line := PackedVector2Array()
var _bounds: Rect2


func _init(circuit: DiffcarCircuit) -> void:
	_circuit = circuit
	mouse_filter = MOUSE_FILTER_IGNORE


func enter(driver: DiffcarDriver, color: Color) -> void:
	_colors[driver] = color


func _process(_delta: float) -> void:
	queue_redraw()


func _draw() -> void:
	var screen := get_viewport_rect().size
	var corner := Vector2(screen.x - WIDTH - MARGIN, MARGIN)
	if _circuit.load_error:
		return _write(_circuit.load_error + " There are no rivals.", Vector2(MARGIN, screen.y / 4), Color.GOLD)
	if not is_racing:
		return _write("T: back to the race", Vector2(screen.x - MAP - MARGIN, MARGIN + ROW))
	var order := _colors.keys()
	order.sort_custom(func(a: DiffcarDriver, b: DiffcarDriver) -> bool: return a.distance_m > b.distance_m)
	draw_rect(Rect2(corner, Vector2(WIDTH, ROW * (order.size() + 2.5))), Color(0.06, 0.09, 0.15, 0.75))
	_write_row(["", "", "Lap", "Now", "Last", "Best"], corner, Color.GRAY)
	for i in order.size():
		var driver: DiffcarDriver = order[i]
		var times := [driver.lap_s, driver.last_lap_s, driver.best_lap_s].map(_clock)
		_write_row([i + 1, driver.name, driver.laps + 1] + times, corner + Vector2.DOWN * ROW * (i + 1), _colors[driver].lightened(0.45))
	_write("Fastest possible: %s    T: playground" % _clock(_circuit.optimum_s), corner + Vector2(COLUMNS[0], ROW * (order.size() + 2)), Color.GRAY)
	_draw_map(Vector2(screen.x - MARGIN - MAP / 2, corner.y + ROW * (order.size() + 3.5) + MAP / 2))
	if wait_s > -GO_S:
		_write(str(ceili(wait_s)) if wait_s > 0 else "Go!", Vector2(screen.x / 2 - 1.5 * ROW, screen.y / 4), Color.WHITE, 4 * FONT_SIZE)


func _draw_map(middle: Vector2) -> void:
	for i in 0 if _line else MAP_POINTS + 1:
		_line.append(_from_above(_circuit.get_place(_circuit.length_m * i / MAP_POINTS).origin))
		_bounds = _bounds.expand(_line[i]) if i else Rect2(_line[i], Vector2.ZERO)
	var zoom := MAP / maxf(_bounds.size.x, _bounds.size.y)
	var onto := Transform2D(0, Vector2.ONE * zoom, 0, middle - _bounds.get_center() * zoom)
	draw_polyline(onto * _line, Color(0, 0, 0, 0.6), 7, true)
	draw_polyline(onto * _line, Color.WHITE, 2, true)
	for driver: DiffcarDriver in _colors:
		var dot := onto * _from_above(driver.car.global_position)
		draw_circle(dot, 6, Color.BLACK if driver.drives else Color.WHITE)
		draw_circle(dot, 4.5, _colors[driver])


func _write_row(cells: Array, corner: Vector2, color: Color) -> void:
	for i in cells.size():
		_write(str(cells[i]), corner + Vector2(COLUMNS[i], ROW), color)


func _write(text: String, at: Vector2, color := Color.WHITE, height := FONT_SIZE) -> void:
	draw_string_outline(ThemeDB.fallback_font, at, text, HORIZONTAL_ALIGNMENT_LEFT, -1, height, height / 4, Color(0, 0, 0, 0.7))
	draw_string(ThemeDB.fallback_font, at, text, HORIZONTAL_ALIGNMENT_LEFT, -1, height, color)


static func _from_above(point: Vector3) -> Vector2:
	return Vector2(point.x, point.z)


static func _clock(seconds: float) -> String:
	var hundredths := roundi(100 * seconds)
	return "%d:%05.2f" % [hundredths / 6000, hundredths % 6000 / 100.0] if hundredths else "-"
