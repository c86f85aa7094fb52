class_name DiffcarDriver
extends Node
## Races a [Diffcar] around a [DiffcarCircuit], and times its laps.
##
## It finds the line from anywhere, slows for slippery ground, follows or passes other cars, and
## recovers from a push, a spin or a roll. The car must have the dials that the driver was tuned for.

## The car has crossed the line, after a whole lap.
signal lapped(time_s: float)

const _NO_LIMIT_KMH := 3600.0
const _SIGHT_M := 200.0
const _PEDALS: Array[String] = ["throttle", "brake", "steer", "handbrake", "boost", "selector"]

## By default, its parent.
@export var car: Diffcar
@export var circuit: DiffcarCircuit
## From 0, a novice, to 1, which is the best lap that it has.
@export_range(0, 1) var skill := 1.0
## Turn it off for a player's car: it then leaves the controls alone, and only times the laps.
@export var drives := true
## Whether it keeps clear of the bodies in [constant DiffcarBody.TRAFFIC] that its car can hit.
@export var minds_traffic := true

## Drives this far to the left of the line, as far as the edges allow.
var aside_m := 0.0
## A speed limit. At 0 it stops and waits, as on a grid.
var most_kmh := INF

## How many are complete. A spawn of the car clears this, and the times.
var laps: int:
	get: return int(_timing("laps"))
## Of this lap so far. It is 0 until the start line, and after a leap.
var lap_s: float:
	get: return _timing("lap_s")
## Whether this lap has been over 1.5 m past an edge. It then counts, but never as the best.
var is_cut: bool:
	get: return _timing("is_cut") != 0
var last_lap_s: float:
	get: return _timing("last_s")
var best_lap_s: float:
	get: return _timing("best_s")
## From the start line, over all its laps: the leader has the most.
var distance_m: float:
	get: return laps * circuit.length_m + _timing("along_m") if circuit else 0.0
## How far the car's center of mass is past an edge, or 0.
var off_track_m: float:
	get: return _timing("off_m")


# Not _ready and _physics_process, which a script that extends this one would replace.
func _notification(what: int) -> void:
	if what == NOTIFICATION_READY:
		car = car if car else get_parent() as Diffcar
		set_physics_process(true)
	elif what == NOTIFICATION_PHYSICS_PROCESS and is_instance_valid(car) and is_instance_valid(circuit):
		if car.is_inside_tree() and circuit.is_inside_tree() and car._is_placed and car._attach() and car._tick_s > 0:
			_tick(car._model, circuit._placed())


func _tick(model: DiffcarModel, track: DiffcarModel) -> void:
	var before := laps
	model.finish_step()
	if circuit.is_loaded:
		model.time_lap(track)
	if drives and not car.freeze:
		_drive(model, track)
	if laps > before:
		lapped.emit(last_lap_s)


func _drive(model: DiffcarModel, track: DiffcarModel) -> void:
	for other: DiffcarBody in get_tree().get_nodes_in_group(DiffcarBody.TRAFFIC) if minds_traffic else []:
		if _can_hit(other):
			var box := other.box
			model.watch(track, other.global_transform * box.get_center(), other.global_basis.z, other.linear_velocity, box.size)
	model.drive(track, skill, aside_m, minf(most_kmh, _NO_LIMIT_KMH) / 3.6)
	for pedal in _PEDALS:
		car.set(pedal, model.read("inputs." + pedal, 0))
	if car._read("inputs.shift_mode"):
		car.toggle_manual()
	if car._read("inputs.unflip"):
		car.unflip()


func _can_hit(other: DiffcarBody) -> bool:
	if other == car or other == car.trailer or not (other.is_loaded and other.is_visible_in_tree()):
		return false
	return other.collision_layer & car.collision_mask and other.global_position.distance_to(car.global_position) < _SIGHT_M


func _timing(field: String) -> float:
	return car._read("timing." + field) if is_instance_valid(car) else 0.0
