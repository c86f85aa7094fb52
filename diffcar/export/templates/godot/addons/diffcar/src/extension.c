/* The class DiffcarModel, which does the work of diffcar.gd. It is not for a game to call.

   To build it for another platform: cc -O2 -shared -fPIC extension.c */

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "diffcar_battery.c"

#include "godot.h"
#include "vectors.h"

#include "profile.h"
#include "car.h"
#include "fields.h"

static void *library;

typedef struct { Car *car; const Variant *const *given; Variant *result; } Call;

#define GIVEN(type, kind, index) (*(type *)godot.unwrap[kind](call->given[index]))
#define NUMBER(index) GIVEN(double, FLOAT, index)
#define WHOLE(index) GIVEN(int64_t, INT, index)

static void give_bool(const Call *call, uint8_t value) { godot.wrap[BOOL](call->result, &value); }
static void give_number(const Call *call, double value) { godot.wrap[FLOAT](call->result, &value); }

static void give_text(const Call *call, const char *value) {
    Text text;
    godot.string_new_with_utf8_chars(&text, value ? value : "");
    godot.wrap[STRING](call->result, &text);
    godot.variant_get_ptr_destructor(STRING)(&text);
}

/* The caller's own array, or NULL unless it has this size. */
static void *bytes_of(const Call *call, int index, int64_t size) {
    void *array = godot.unwrap[BYTES](call->given[index]);
    bool fits = size > 0 && godot.packed_byte_array_operator_index(array, size - 1);
    return fits && !godot.packed_byte_array_operator_index(array, size) ? godot.packed_byte_array_operator_index(array, 0) : NULL;
}

static Object object_of(const Call *call, int index) {
    return godot.object_get_instance_from_id(godot.variant_get_object_instance_id(call->given[index]));
}

/* Of another DiffcarModel. */
static Car *car_of(const Call *call, int index) { return godot.object_get_instance_binding(object_of(call, index), library, NULL); }

static const char *prepare(Car *car) {
    const char *fault = (car->is_trailer ? diffcar_prepare_trailer : diffcar_prepare)(&car->dials, &car->world, &car->rig);
    if (!fault) diffcar_get_mass(&car->rig, &car->mass), diffcar_get_hitch(&car->rig, &car->hitch);
    return fault;
}

/* By its name and index. */
static void *field_of(const Call *call, char *type) {
    char name[96] = {0};
    godot.string_to_utf8_chars(&GIVEN(Text, STRING, 0), name, sizeof name - 1);
    for (const Field *field = fields; field < fields + COUNT(fields); field++)
        if (!strcmp(name, field->name) && WHOLE(1) >= 0 && WHOLE(1) < field->count)
            return *type = field->type, (char *)call->car + field->at + WHOLE(1) * field->stride;
    return NULL;
}

static void call_read(const Call *call) {
    char type;
    const void *at = field_of(call, &type);
    if (at) give_number(call, type == 'f' ? *(float *)at : type == 'i' ? *(int *)at : *(bool *)at);
}

static void call_write(const Call *call) {
    char type;
    void *at = field_of(call, &type);
    if (at && type == 'f') *(float *)at = (float)NUMBER(2);
    if (at && type == 'i') *(int *)at = (int)NUMBER(2);
    give_bool(call, at != NULL);
}

static void call_prepare(const Call *call) { give_text(call, prepare(call->car)); }

static void give_fault(const Call *call, const char *fault, int line) {
    char message[400];
    if (line) snprintf(message, sizeof message, "line %d: %s", line, fault);
    give_text(call, line ? message : fault);
}

/* The text, which ends in a zero, and its size. It takes effect with the next prepare. */
static void call_load(const Call *call) {
    int line = 0;
    const char *fault = diffcar_load_dials(bytes_of(call, 0, WHOLE(1)), &call->car->dials, &line);
    give_fault(call, fault, line);
}

static void call_attach(const Call *call) { call->car->body = object_of(call, 0), call->car->ray = object_of(call, 1); }

static void call_slot_count(const Call *call) { give_number(call, WHEELS); }

static void call_set_wheel(const Call *call) {
    if (WHOLE(0) < 0 || WHOLE(0) >= WHEELS) return;
    call->car->wheels[WHOLE(0)] = (uint64_t)WHOLE(1);
    call->car->wheel_rests[WHOLE(0)] = GIVEN(Basis, BASIS, 2);
    draw_wheels(call->car);
}

static void call_set_grip(const Call *call) {
    if (WHOLE(0) >= 0 && WHOLE(0) < WHEELS && NUMBER(1) >= 0) call->car->grips[WHOLE(0)] = (float)NUMBER(1);
}

static void call_spawn(const Call *call) {
    give_bool(call, spawn(call->car, wide(GIVEN(Vector3, VECTOR3, 0)), GIVEN(Vector3, VECTOR3, 1), (float)NUMBER(2)));
}

static void call_finish_step(const Call *call) {
    finish_step(call->car);
    write_velocities(call->car, call->car->now.body.velocity, call->car->now.body.spin_rad_per_s);
}

static void call_tick(const Call *call) {
    DiffcarInputs *inputs = &call->car->inputs;
    int64_t requests = WHOLE(7);
    inputs->throttle = (float)NUMBER(1), inputs->brake = (float)NUMBER(2);
    inputs->steer = (float)NUMBER(3), inputs->handbrake = (float)NUMBER(4);
    inputs->boost = (float)NUMBER(5), inputs->selector = (int)WHOLE(6);
    inputs->shift_up = requests & 1, inputs->shift_down = requests & 2;
    inputs->shift_mode = requests & 4, inputs->unflip = requests & 8, inputs->hop = requests & 16;
    give_bool(call, tick(call->car, NULL, NUMBER(0)));
}

/* These three are a trailer's, and take its car's model last. */

static void call_prepare_behind(const Call *call) {
    Car *trailer = call->car, *car = car_of(call, 0);
    trailer->is_trailer = true, trailer->dials = car->dials, trailer->world = car->world;
    give_text(call, prepare(trailer));
}

static void call_spawn_behind(const Call *call) { set_behind(call->car, car_of(call, 0), true); }

static void call_tick_behind(const Call *call) {
    Car *car = car_of(call, 1);
    diffcar_get_trailer_inputs(&car->rig, &car->now.state, &call->car->inputs);
    give_bool(call, tick(call->car, car, NUMBER(0)));
}

/* These three are a circuit's. */

static void call_load_driver(const Call *call) {
    int line = 0;
    if (!call->car->driver) call->car->driver = malloc(sizeof *call->car->driver);
    const char *fault = call->car->driver ? diffcar_load_driver(bytes_of(call, 0, WHOLE(1)), call->car->driver, &line) : "out of memory.";
    give_fault(call, fault, line);
}

static void call_place_track(const Call *call) {
    DiffcarDriver *driver = call->car->driver;
    if (driver) driver->origin = GIVEN(Vector3, VECTOR3, 0), driver->turn_rad = (float)NUMBER(1);
}

static void call_find_section(const Call *call) {
    if (call->car->driver) diffcar_get_section(&call->car->world, call->car->driver, (float)NUMBER(0), &call->car->section);
}

/* These three are a car's, after its finish_step, and take a circuit's model first. */

static void call_time_lap(const Call *call) {
    Car *car = call->car, *circuit = car_of(call, 0);
    if (circuit->driver) diffcar_time_lap(&car->rig, circuit->driver, &car->now.body, &car->now.timing);
}

static void call_watch(const Call *call) {
    Car *car = call->car, *circuit = car_of(call, 0);
    Vector3 size = GIVEN(Vector3, VECTOR3, 4);
    DiffcarOther other = {GIVEN(Vector3, VECTOR3, 1), GIVEN(Vector3, VECTOR3, 2), GIVEN(Vector3, VECTOR3, 3), size.z, size.x};
    if (circuit->driver) diffcar_watch(&car->rig, circuit->driver, &car->now.body, &other, &car->now.racer);
}

static void call_drive(const Call *call) {
    Car *car = call->car, *circuit = car_of(call, 0);
    DiffcarOrders orders = {(float)NUMBER(1), (float)NUMBER(2), (float)NUMBER(3)};
    if (circuit->driver) diffcar_drive(&car->rig, circuit->driver, &orders, &car->now.body, &car->hits, &car->now.state, &car->now.racer, &car->inputs);
}

static void call_set_damage(const Call *call) { diffcar_set_damage(&call->car->rig, (float)NUMBER(0), &call->car->now.state); }

static void call_saved_size(const Call *call) { give_number(call, sizeof(Snapshot)); }

/* Of all after the checksum. It differs for another layout. */
static uint32_t checksum_of(const void *saved) {
    uint32_t sum = LAYOUT_HASH;
    for (size_t i = sizeof sum; i < sizeof(Snapshot); i++) sum = 31 * sum + ((const uint8_t *)saved)[i];
    return sum;
}

/* Between a tick and the engine's step, the last whole state is the one that the tick began with. */
static void call_save(const Call *call) {
    Snapshot *saved = bytes_of(call, 0, sizeof *saved);
    if (!saved) return;
    memcpy(saved, call->car->is_stepping ? &call->car->began : &call->car->now, sizeof *saved);
    saved->checksum = checksum_of(saved);
}

static const Snapshot *given_snapshot(const Call *call) {
    const Snapshot *saved = bytes_of(call, 0, sizeof *saved);
    return saved && saved->checksum == checksum_of(saved) ? saved : NULL;
}

static void call_is_saved(const Call *call) { give_bool(call, given_snapshot(call) != NULL); }

static void call_restore(const Call *call) {
    const Snapshot *saved = given_snapshot(call);
    if (saved) call->car->now = *saved, teleport(call->car);
}

static void call_set_logging(const Call *call) {
    Car *car = call->car;
    if ((car->is_logging = GIVEN(uint8_t, BOOL, 0))) diffcar_begin_log(&car->rig, &car->now.body, &car->log);
    give_text(call, DIFFCAR_COLUMNS);
}

static void call_read_log(const Call *call) {
    DiffcarRow *row = bytes_of(call, 0, sizeof *row);
    if (row) diffcar_read_log(&call->car->rig, &call->car->now.state, &call->car->log, row);
}

static void call_begin_leg(const Call *call) {
    Car *car = call->car;
    const float *settings = bytes_of(call, 2, COUNT(car->leg->order.leg_settings) * sizeof *settings);
    const char *fault = "selftest.json is from another version. Export again.";
    if (!car->leg) car->leg = calloc(1, sizeof *car->leg);
    car->now = (Snapshot){0};
    if (settings && car->leg)
        fault = diffcar_begin_leg(car->leg, (int)WHOLE(0), (int)WHOLE(1), settings, &car->dials, &car->world, &car->now.state, &car->now.body);
    if (!fault) prepare(car), teleport(car);
    give_text(call, fault);
}

/* It takes the trailer's model, which is blank if the car has no trailer. */
static void call_pilot(const Call *call) {
    Car *car = call->car, *trailer = car_of(call, 0);
    if (car->leg && car->mass.has_trailer) diffcar_watch_trailer(car->leg, &trailer->now.body, &trailer->now.state);
    give_bool(call, car->leg && diffcar_pilot(car->leg, &car->now.body, &car->now.state, &car->inputs));
}

static void call_leg_result(const Call *call) {
    if (call->car->leg) give_number(call, diffcar_leg_result(call->car->leg, (int)WHOLE(0)));
}

typedef struct { const char *name; void (*work)(const Call *); int types[9]; } Method;

#define METHOD(name, ...) {#name, call_##name, {__VA_ARGS__}}
static const Method methods[] = {
    METHOD(read, STRING, INT),
    METHOD(write, STRING, INT, FLOAT),
    METHOD(prepare, 0),
    METHOD(load, BYTES, INT),
    METHOD(attach, OBJECT, OBJECT),
    METHOD(slot_count, 0),
    METHOD(set_wheel, INT, INT, BASIS),
    METHOD(set_grip, INT, FLOAT),
    METHOD(spawn, VECTOR3, VECTOR3, FLOAT),
    METHOD(finish_step, 0),
    METHOD(tick, FLOAT, FLOAT, FLOAT, FLOAT, FLOAT, FLOAT, INT, INT),
    METHOD(prepare_behind, OBJECT),
    METHOD(spawn_behind, OBJECT),
    METHOD(tick_behind, FLOAT, OBJECT),
    METHOD(load_driver, BYTES, INT),
    METHOD(place_track, VECTOR3, FLOAT),
    METHOD(find_section, FLOAT),
    METHOD(time_lap, OBJECT),
    METHOD(watch, OBJECT, VECTOR3, VECTOR3, VECTOR3, VECTOR3),
    METHOD(drive, OBJECT, FLOAT, FLOAT, FLOAT),
    METHOD(set_damage, FLOAT),
    METHOD(saved_size, 0),
    METHOD(save, BYTES),
    METHOD(is_saved, BYTES),
    METHOD(restore, BYTES),
    METHOD(set_logging, BOOL),
    METHOD(read_log, BYTES),
    METHOD(begin_leg, INT, INT, BYTES),
    METHOD(pilot, OBJECT),
    METHOD(leg_result, INT),
};

static void dispatch(const void *data, void *car, const Variant *const *given, int64_t count, Variant *result, CallError *error) {
    const Method *method = data;
    int32_t wanted = 0;
    while (method->types[wanted]) wanted++;
    *error = (CallError){count == wanted ? 0 : count > wanted ? TOO_MANY_ARGUMENTS : TOO_FEW_ARGUMENTS, 0, wanted};
    for (int32_t i = 0; !error->error && i < wanted; i++)
        if (godot.variant_get_type(given[i]) != method->types[i]) *error = (CallError){INVALID_ARGUMENT, i, method->types[i]};
    if (!error->error) method->work(&(Call){car, given, result});
}

/* Loading */

static Text class_name, parent_name;

static Text name_of(const char *name) {
    Text text;
    godot.string_name_new_with_latin1_chars(&text, name, false);
    return text;
}

static void forget(Text *name) { godot.variant_get_ptr_destructor(STRING_NAME)(name); }

static void *find_method(const char *class, const char *method, int64_t hash) {
    Text owner = name_of(class), name = name_of(method);
    void *found = godot.classdb_get_method_bind(&owner, &name, hash);
    forget(&owner), forget(&name);
    return found;
}

static Object create(void *data, uint8_t notify) {
    Car *car = calloc(1, sizeof *car);
    Object object = godot.classdb_construct_object2(&parent_name);
    (void)data, (void)notify;
    /* The physics server is no singleton yet when the class is registered. */
    Text server = name_of("PhysicsServer3D");
    godot.physics = godot.global_get_singleton(&server);
    forget(&server);
    diffcar_default_world(DIFFCAR_GODOT, &car->world);
    diffcar_default_inputs(&car->inputs);
    diffcar_default_hits(&car->hits);
    for (int i = 0; i < WHEELS; i++) car->grips[i] = 1;
    godot.object_set_instance(object, &class_name, car);
    godot.object_set_instance_binding(object, library, car, &(BindingHooks){0});
    return object;
}

static void destroy(void *data, void *car) {
    (void)data;
    free(((Car *)car)->leg);
    free(((Car *)car)->driver);
    free(car);
}

static void start(void *data, int level) {
    (void)data;
    if (level != SCENE_LEVEL) return;
#define FIND_METHOD(class, name, hash) godot.class##_##name = find_method(#class, #name, hash);
    METHODS(FIND_METHOD)
    for (int type = BOOL; type < TYPES; type++)
        godot.unwrap[type] = godot.variant_get_ptr_internal_getter(type), godot.wrap[type] = godot.get_variant_from_type_constructor(type);
    class_name = name_of("DiffcarModel"), parent_name = name_of("RefCounted");
    godot.classdb_register_extension_class4(library, &class_name, &parent_name, &(ClassInfo){.is_exposed = true, .create = create, .free = destroy});
    for (const Method *method = methods; method < methods + COUNT(methods); method++) {
        Text name = name_of(method->name), none = {0};
        PropertyInfo any = {.name = &none, .class_name = &none, .hint_string = &none, .usage = NIL_IS_VARIANT};
        MethodInfo info = {.name = &name, .data = method, .call = dispatch, .flags = VARARG_METHOD, .returns = true, .result = &any};
        godot.classdb_register_extension_class_method(library, &class_name, &info);
        forget(&name);
    }
}

static void stop(void *data, int level) {
    (void)data;
    if (level != SCENE_LEVEL) return;
    godot.classdb_unregister_extension_class(library, &class_name);
    forget(&class_name), forget(&parent_name);
}

#ifdef _WIN32
__declspec(dllexport)
#else
__attribute__((visibility("default")))
#endif
uint8_t diffcar_godot_start(void (*(*find)(const char *))(void), void *own, Startup *startup) {
#define FIND_FUNCTION(result, name, parameters) \
    if (!(godot.name = (result(*) parameters)find(#name))) return false;
    INTERFACE(FIND_FUNCTION)
    library = own;
    *startup = (Startup){SCENE_LEVEL, NULL, start, stop};
    return true;
}
