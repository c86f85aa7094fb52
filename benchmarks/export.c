/* Drives a fleet on level ground with the exported C. The least of engines does the rest. */

#include <math.h>

#include "diffcar.h"

enum { MOST_CARS = 1024 };

typedef DiffcarVec3 Vec3;
typedef struct Car { DiffcarState state; DiffcarBody body; DiffcarInputs inputs; } Car;

static Car cars[MOST_CARS];
static DiffcarRig rig;
static DiffcarMass mass;
static float tick_s;
static const Vec3 zero = {0, 0, 0}, up = {0, 0, 1}, ahead = {1, 0, 0};

static Vec3 plus(Vec3 a, Vec3 b, float s) { return (Vec3){a.x + b.x * s, a.y + b.y * s, a.z + b.z * s}; }

static Vec3 cross(Vec3 a, Vec3 b) {
    return (Vec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static Vec3 turned(Vec3 v, Vec3 axis, float w) { return plus(v, cross(axis, plus(cross(axis, v), v, w)), 2); }

static void integrate(DiffcarBody *body, const DiffcarForces *forces) {
    DiffcarQuat q = body->rotation;
    Vec3 axis = {q.x, q.y, q.z}, t = turned(forces->torque, axis, -q.w);
    Vec3 gain = {t.x / mass.inertia.x, t.y / mass.inertia.y, t.z / mass.inertia.z};
    Vec3 spin = body->spin_rad_per_s = plus(body->spin_rad_per_s, turned(gain, axis, q.w), tick_s);
    float w = q.w - (spin.x * q.x + spin.y * q.y + spin.z * q.z) * tick_s / 2, scale;
    axis = plus(axis, plus(cross(spin, axis), spin, q.w), tick_s / 2);
    scale = 1 / sqrtf(w * w + axis.x * axis.x + axis.y * axis.y + axis.z * axis.z);
    body->rotation = (DiffcarQuat){axis.x * scale, axis.y * scale, axis.z * scale, w * scale};
    body->velocity = plus(body->velocity, plus(mass.gravity, forces->force, 1 / mass.mass_kg), tick_s);
    body->position = plus(body->position, body->velocity, tick_s);
}

/* Each row of the plan is a car's speed, throttle, brake, steer and handbrake. */
void start(int count, float tick_hz, const float (*plan)[5]) {
    DiffcarDials dials;
    DiffcarWorld world;
    diffcar_default_dials(&dials);
    diffcar_default_world(DIFFCAR_NATIVE, &world);
    tick_s = 1 / (world.tick_hz = tick_hz);
    diffcar_prepare(&dials, &world, &rig);
    diffcar_get_mass(&rig, &mass);
    for (Car *car = cars; car < cars + count; car++, plan++) {
        diffcar_spawn(&rig, zero, up, ahead, (*plan)[0], &car->state, &car->body);
        diffcar_default_inputs(&car->inputs);
        car->inputs.throttle = (*plan)[1];
        car->inputs.brake = (*plan)[2];
        car->inputs.steer = (*plan)[3];
        car->inputs.handbrake = (*plan)[4];
    }
}

/* Every call that a game makes in a fixed tick. It leaves how far each car has gone. */
void drive(int count, int ticks, int further, float *went_m) {
    DiffcarCasts casts;
    DiffcarHits hits;
    DiffcarForces forces;
    diffcar_default_hits(&hits);
    while (ticks--)
        for (Car *car = cars; car < cars + count; car++) {
            diffcar_get_casts(&rig, &car->body, &casts);
            do {
                for (int i = 0; i < 4; i++) {
                    DiffcarCast cast = casts.wheel[i];
                    hits.wheel[i].distance = (cast.radius - cast.origin.z) / cast.direction.z;
                    hits.wheel[i].hit = hits.wheel[i].distance < cast.length;
                    hits.wheel[i].normal = up;
                }
                if (further) diffcar_next_casts(&rig, &car->body, &car->state, &casts, &hits);
            } while (casts.further);
            diffcar_step(&rig, &car->inputs, &car->body, &hits, &car->state, &forces);
            integrate(&car->body, &forces);
            diffcar_cap_spin(&rig, &car->state, &car->body);
            diffcar_glance(&rig, zero, &car->state, &car->body);
        }
    for (int i = 0; i < count; i++) went_m[i] = hypotf(cars[i].body.position.x, cars[i].body.position.y);
}
