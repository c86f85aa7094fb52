class_name DiffcarCircuit
extends Node3D
## A track, with the racing line that was tuned on it for one car. Each [DiffcarDriver] needs one.
##
## Move it, or turn it about y, to place the track. The track's x axis is its -z. It draws nothing:
## lay a road from [method get_edges].

const _CarFile := preload("car_file.gd")

## The .driver.json that [code]diffcar export[/code] writes beside the car's file.
@export_file("*.json") var driver_file := "":
	set(path):
		driver_file = path
		if is_inside_tree():
			reload()

var is_loaded := false
## What is wrong with the file, or "".
var load_error := ""
## Of the center line.
var length_m := 0.0
## The driver's flying lap at full skill, and the car's fastest lap, both in diffcar.
var lap_s := 0.0
var optimum_s := 0.0

var _model := DiffcarModel.new()


func _notification(what: int) -> void:
	if what == NOTIFICATION_ENTER_TREE and not is_loaded:
		reload()


## Reads the file now. If it is faulty the result is false, and its drivers park their cars.
func reload() -> bool:
	var content: Variant = _CarFile.read(driver_file)
	var text: PackedByteArray = [0] if content is String else content
	var fault: String = _model.load_driver(text, text.size())
	if content is String:
		fault = "it cannot be read. Choose the .driver.json that `diffcar export CAR --track TRACK` wrote."
	is_loaded = not fault
	load_error = "%s: %s" % [driver_file if driver_file else name, fault] if fault else ""
	if fault:
		push_warning(load_error)
		return false
	var file: Dictionary = JSON.parse_string(text.get_string_from_utf8())
	length_m = file.length_m
	lap_s = file.lap_s
	optimum_s = file.optimum_s
	return true


## The left and the right edge, this far past the start line or before it, in global space.
func get_edges(along_m: float) -> PackedVector3Array:
	_placed().find_section(along_m)
	return [_vector("left"), _vector("right")]


## A place on the track that faces along it, for [method Diffcar.spawn]. [param across] is from -1,
## on the right edge, to 1.
func get_place(along_m: float, across := 0.0) -> Transform3D:
	if not is_loaded:
		return global_transform
	var edges := get_edges(along_m)
	return Transform3D(Basis.looking_at(_vector("heading")), edges[1].lerp(edges[0], (across + 1) / 2))


func _placed() -> DiffcarModel:
	_model.place_track(global_position, global_rotation.y)
	return _model


func _vector(field: String) -> Vector3:
	var read := func(axis: String) -> float: return _model.read("section.%s.%s" % [field, axis], 0)
	return Vector3(read.call("x"), read.call("y"), read.call("z"))
