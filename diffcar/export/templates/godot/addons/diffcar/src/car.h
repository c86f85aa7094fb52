/* The tick of one car or trailer in Godot: the end of the engine's last step, the casts, and the forces. */

/* A trailer has no front wheels, but every body has the rear left one. */
enum { WHEELS = DIFFCAR_WHEELS, REAR_LEFT = 2, MOST_GROUNDS = 16 };
/* A smaller change of velocity is rounding, or a contact that has yet to touch. */
static const double LEAST_HIT_M_PER_S = 0.02;
/* A wall that moves faster than this over the car's ground is no part of it. */
static const double SAME_DECK_M_PER_S = 0.5;
/* How far a wall's normal may rise, how alike two of one face are, and how far a seam is searched. */
static const double STEEPEST_WALL = 0.5, SAME_FACE = 0.95, SEAM_M = 0.5;
/* Jolt leaves out a smaller turn. The tires would feel a spin that never happens, and a parked car creep. */
static const double LEAST_TURN_RAD = 1e-6;
static const double GROUND_REACH_M = 5;

/* All that a saved car holds. */
typedef struct {
    uint32_t checksum;
    float impulse;
    DiffcarState state;
    DiffcarBody body;
    DiffcarForces forces;
    DiffcarRacer racer;
    DiffcarTiming timing;
} Snapshot;

typedef struct { Rid collider; Object body; int64_t mode; double friction; Vec origin; } Ground;

typedef struct {
    DiffcarDials dials;
    DiffcarWorld world;
    DiffcarRig rig;
    bool is_trailer;
    DiffcarMass mass;
    DiffcarHitch hitch;
    DiffcarInputs inputs;
    DiffcarHits hits;
    float grips[WHEELS];
    Snapshot now;
    /* From a tick until the engine has stepped: what it began with, and the velocities if it hits nothing. */
    bool is_stepping;
    Snapshot began;
    Vec free_m_per_s;
    Vector3 free_rad_per_s;
    Profile profiles[WHEELS];
    Ground grounds[MOST_GROUNDS];
    int ground_count;
    bool is_logging;
    DiffcarLog log;
    DiffcarLeg *leg;
    /* Only a circuit's model has these two. */
    DiffcarDriver *driver;
    DiffcarSection section;
    Object body, ray;
    uint64_t wheels[WHEELS];
    Basis wheel_rests[WHEELS];
} Car;

static void read_body(Car *car) {
    DiffcarBody *body = &car->now.body;
    Transform place;
    BODY(get_transform, car->body, &place, NULL);
    BODY(get_linear_velocity, car->body, &body->velocity, NULL);
    BODY(get_angular_velocity, car->body, &body->spin_rad_per_s, NULL);
    body->position = place.origin, body->rotation = quaternion_of(&place.basis);
}

static void write_velocities(Car *car, Vector3 velocity, Vector3 spin) {
    BODY(set_linear_velocity, car->body, NULL, &velocity);
    BODY(set_angular_velocity, car->body, NULL, &spin);
}

static void draw_wheels(const Car *car) {
    DiffcarPoses poses;
    diffcar_get_poses(&car->rig, &car->now.state, &poses);
    for (int i = 0; i < WHEELS; i++) {
        Object wheel = car->wheels[i] && car->mass.has_wheel[i] ? godot.object_get_instance_from_id(car->wheels[i]) : NULL;
        if (!wheel) continue;
        Transform pose = {basis_of(poses.wheel[i].rotation), poses.wheel[i].position};
        for (int row = 0; row < 3; row++)
            pose.basis.rows[row] = narrow(to_local(&car->wheel_rests[i], wide(pose.basis.rows[row])));
        CALL(Node3D_set_transform, wheel, NULL, &pose);
    }
}

static void teleport(Car *car) {
    const DiffcarBody *body = &car->now.body;
    Transform place = {basis_of(body->rotation), body->position};
    BODY(set_transform, car->body, NULL, &place);
    write_velocities(car, body->velocity, body->spin_rad_per_s);
    memset(car->profiles, 0, sizeof car->profiles);
    car->is_stepping = false;
    draw_wheels(car);
}

/* Looked up once in a tick. Its body is NULL for a gap, or if it has been freed. */
static const Ground *ground_of(Car *car, Rid collider) {
    for (int i = 0; i < car->ground_count; i++)
        if (car->grounds[i].collider == collider) return &car->grounds[i];
    Ground *ground = &car->grounds[lesser(car->ground_count, MOST_GROUNDS - 1)];
    car->ground_count = lesser(car->ground_count + 1, MOST_GROUNDS);
    *ground = (Ground){.collider = collider, .friction = 1};
    if (collider) CALL(PhysicsServer3D_body_get_direct_state, godot.physics, &ground->body, &collider);
    if (!ground->body) return ground;
    int64_t parameter = PARAM_FRICTION;
    Variant friction = {{0}};
    Transform place;
    CALL(PhysicsServer3D_body_get_mode, godot.physics, &ground->mode, &collider);
    CALL(PhysicsServer3D_body_get_param, godot.physics, &friction, &collider, &parameter);
    BODY(get_transform, ground->body, &place, NULL);
    /* A rough material's friction is negative. */
    if (godot.variant_get_type(&friction) == FLOAT) ground->friction = fabs(*(double *)godot.unwrap[FLOAT](&friction));
    ground->origin = wide(place.origin);
    return ground;
}

static Vec velocity_at(const Ground *ground, Vec point) {
    Vector3 arm = narrow(minus(point, ground->origin)), velocity = {0, 0, 0};
    if (ground->body) BODY(get_velocity_at_local_position, ground->body, &velocity, &arm);
    return wide(velocity);
}

/* The tires take the ground to stand firm, so a body that is lighter than its load would shake. It
   counts for this share, and the rest of it as fixed. */
static double share_of(const Car *car, const Ground *ground) {
    double per_kg = 0;
    if (ground->mode < BODY_RIGID) return 1;
    BODY(get_inverse_mass, ground->body, &per_kg, NULL);
    return 1 / at_least(per_kg * car->mass.mass_kg, 1);
}

static Vec carried_velocity(const Car *car, const Ground *ground, Vec velocity) {
    Vector3 whole, spin;
    BODY(get_linear_velocity, ground->body, &whole, NULL);
    BODY(get_angular_velocity, ground->body, &spin, NULL);
    /* On a turntable, a tire that kept to the velocity of the moment would creep toward the axis. */
    velocity = along(velocity, cross(wide(spin), minus(velocity, wide(whole))), -0.5 / car->world.tick_hz);
    return scaled(velocity, share_of(car, ground));
}

static void sweep(Car *car, const Survey *surveys, const DiffcarCasts *casts, Rid *under) {
    for (int i = 0; i < WHEELS; i++) {
        const DiffcarCast *cast = &casts->wheel[i];
        DiffcarHit *hit = &car->hits.wheel[i];
        double distance = cast->length;
        Vec normal = {0, 0, 0};
        const Piece *piece = car->mass.has_wheel[i] ? cast_sphere(&surveys[i], wide(cast->origin), cast->radius, &distance, &normal) : NULL;
        if (!(hit->hit = piece != NULL)) continue;
        hit->distance = (float)distance, hit->normal = narrow(normal);
        if (under[i] == piece->collider) continue;
        const Ground *ground = ground_of(car, under[i] = piece->collider);
        Vec touch = along(along(wide(cast->origin), wide(cast->direction), distance), normal, -cast->radius);
        Vec velocity = velocity_at(ground, touch);
        if (inner(velocity, velocity) > 0) velocity = carried_velocity(car, ground, velocity);
        hit->friction = (float)ground->friction * car->grips[i], hit->velocity = narrow(velocity);
    }
}

static void feel_the_ground(Car *car, const Basis *frame, double dt, Rid *under) {
    const DiffcarBody *body = &car->now.body;
    DiffcarCasts casts;
    Survey surveys[WHEELS];
    bool is_level = true;
    double stretch_s = at_least(dt, car->dials.tire.envelope_s);
    diffcar_get_casts(&car->rig, body, &casts);
    for (int i = 0; i < WHEELS; i++) {
        const DiffcarCast *cast = &casts.wheel[i];
        Profile *profile = &car->profiles[i];
        if (!car->mass.has_wheel[i]) continue;
        Vec mount = wide(cast->origin), down = unit(wide(cast->direction));
        Vec velocity = along(wide(body->velocity), cross(wide(body->spin_rad_per_s), minus(mount, wide(body->position))), 1);
        Vec path = scaled(across(minus(velocity, wide(car->hits.wheel[i].velocity)), down), stretch_s);
        bool goes_on = car->hits.wheel[i].hit;
        for (int p = 0; goes_on && p < profile->count; p++) {
            const Ground *ground = ground_of(car, profile->pieces[p].collider);
            goes_on = ground->body && ground->mode == BODY_STATIC;
        }
        surveys[i] = (Survey){
            .ray = car->ray, .profile = profile, .mount = mount, .down = down,
            .ahead = length(path) > GAP_M ? unit(path) : unit(across(to_world(frame, wide(car->world.forward)), down)),
            .depth_m = cast->length + cast->radius,
            .reach_m = at_most(length(path) / 2, MOST_RAYS * car->mass.wheel_radius / 2) + cast->radius,
            .tire_m = car->mass.wheel_radius,
            .gap_m = GAP_M + length(mount) * 2 * FLT_EPSILON,
        };
        survey(&surveys[i], goes_on);
        is_level &= profile->count == 1;
    }
    /* On a plane, one cast is the mean of them all. */
    do {
        sweep(car, surveys, &casts, under);
        if (!is_level) diffcar_next_casts(&car->rig, body, &car->now.state, &casts, &car->hits);
    } while (casts.further);
}

static void push_the_ground(Car *car, const Rid *under) {
    DiffcarReactions reactions;
    bool is_known = false;
    for (int i = 0; i < WHEELS; i++) {
        const Ground *ground = ground_of(car, under[i]);
        if (ground->mode < BODY_RIGID) continue;
        if (!is_known) diffcar_get_reactions(&car->rig, &car->now.body, &car->now.state, &car->hits, &reactions);
        is_known = true;
        Vector3 force = narrow(scaled(wide(reactions.wheel[i].force), share_of(car, ground)));
        Vector3 arm = narrow(minus(wide(reactions.wheel[i].point), ground->origin));
        BODY(apply_force, ground->body, NULL, &force, &arm);
    }
}

/* The box catches on seams inside a wall. This finds the wall's true face, if the contact is one:
   the car sees another face there, and that face goes on in front of the contact. */
static bool is_seam(Car *car, Vec point, Vec normal, Vec *face) {
    Vec from = wide(car->began.body.position);
    Piece seen, before;
    if (!cast_ray(car->ray, from, scaled(minus(point, from), 1.1), &seen)) return false;
    if (fabs(inner(seen.normal, wide(car->world.up))) > STEEPEST_WALL || inner(seen.normal, normal) > SAME_FACE) return false;
    from = along(along(seen.end, unit(across(normal, seen.normal)), SEAM_M), seen.normal, SEAM_M);
    *face = seen.normal;
    return cast_ray(car->ray, from, scaled(seen.normal, -1.3 * SEAM_M), &before) && inner(before.normal, seen.normal) > SAME_FACE;
}

/* Of the contacts that no blow could move, the normal that did most to the body's velocity. */
static Vector3 wall_hit(Car *car, Vec kick, int64_t contacts) {
    Vector3 point = {0, 0, 0};
    Vec face, wall = {0, 0, 0}, deck = wide(car->hits.wheel[REAR_LEFT].velocity);
    double most = LEAST_HIT_M_PER_S;
    for (int64_t i = 0; i < contacts; i++) {
        Vector3 normal, velocity;
        Rid collider = 0;
        BODY(get_contact_local_normal, car->body, &normal, &i);
        BODY(get_contact_collider_velocity_at_position, car->body, &velocity, &i);
        BODY(get_contact_collider, car->body, &collider, &i);
        const Ground *other = ground_of(car, collider);
        double pushed = inner(kick, wide(normal));
        if (pushed > most && other->body && other->mode < BODY_RIGID && length(minus(wide(velocity), deck)) < SAME_DECK_M_PER_S) {
            most = pushed, wall = wide(normal);
            BODY(get_contact_collider_position, car->body, &point, &i);
        }
    }
    if (most > LEAST_HIT_M_PER_S && is_seam(car, wide(point), wall, &face)) {
        /* That blow is taken back, and the car only stops going into the wall. */
        double closing = at_most(inner(minus(car->free_m_per_s, deck), wall = face), 0);
        car->now.body.velocity = narrow(along(car->free_m_per_s, face, -closing));
        car->now.body.spin_rad_per_s = car->free_rad_per_s;
        car->now.impulse = (float)-closing * car->mass.mass_kg;
    }
    return narrow(wall);
}

/* Godot has no hook after its step, so this waits for whoever next needs the car. */
static void finish_step(Car *car) {
    Snapshot *now = &car->now;
    int64_t contacts = 0;
    car->ground_count = 0;
    read_body(car);
    if (!car->is_stepping) return;
    car->is_stepping = false;
    BODY(get_contact_count, car->body, &contacts, NULL);
    Vec kick = minus(wide(now->body.velocity), car->free_m_per_s);
    now->impulse = contacts && length(kick) > LEAST_HIT_M_PER_S ? (float)length(kick) * car->mass.mass_kg : 0;
    Vector3 wall = wall_hit(car, kick, contacts);
    if (length(wide(now->body.spin_rad_per_s)) <= LEAST_TURN_RAD * car->world.tick_hz) now->body.spin_rad_per_s = (Vector3){0, 0, 0};
    diffcar_precess(&car->rig, &now->body);
    diffcar_cap_spin(&car->rig, &now->state, &now->body);
    diffcar_glance(&car->rig, wall, &now->state, &now->body);
    if (car->is_logging) diffcar_advance_log(&car->rig, &now->body, &now->state, now->impulse, &car->log);
}

/* The ground under a point, which may be a little over it. */
static bool find_ground(Car *car, Vec point, Piece *found) {
    Vec up = wide(car->world.up);
    return cast_ray(car->ray, along(point, up, car->mass.height), scaled(up, -GROUND_REACH_M - car->mass.height), found);
}

/* Returns whether there is ground under the point. If not, the car hangs there. */
static bool spawn(Car *car, Vec point, Vector3 heading, float speed_m_per_s) {
    Piece found = {along(point, wide(car->world.up), -car->mass.height), wide(car->world.up), 0};
    Snapshot *now = &car->now;
    *now = (Snapshot){0};
    bool stands = find_ground(car, point, &found);
    diffcar_spawn(&car->rig, narrow(found.end), narrow(found.normal), heading, speed_m_per_s, &now->state, &now->body);
    car->ground_count = 0;
    Vec deck = velocity_at(ground_of(car, found.collider), found.end);
    now->body.velocity = narrow(along(wide(now->body.velocity), deck, 1));
    teleport(car);
    return stands;
}

/* Straight behind its car: on the ground under its wheels, or else as if the two were one piece. */
static void set_behind(Car *trailer, Car *car, bool is_spawned) {
    Snapshot *now = &trailer->now;
    DiffcarCasts casts;
    if (!car->is_stepping) read_body(car);
    const DiffcarBody *ahead = &car->now.body;
    Basis frame = basis_of(ahead->rotation);
    Vec up = to_world(&frame, wide(car->world.up)), back = minus(wide(car->hitch.point), wide(trailer->hitch.point));
    DiffcarBody in_line = *ahead;
    in_line.position = narrow(along(wide(ahead->position), to_world(&frame, back), 1));
    diffcar_get_casts(&trailer->rig, &in_line, &casts);
    Vec axle = scaled(along(wide(casts.wheel[REAR_LEFT].origin), wide(casts.wheel[REAR_LEFT + 1].origin), 1), 0.5);
    Piece found = {axle, up, 0};
    bool stands = inner(up, wide(car->world.up)) > STEEPEST_WALL && find_ground(trailer, axle, &found);
    if (is_spawned) {
        trailer->ground_count = 0;
        Vec velocity = minus(wide(ahead->velocity), velocity_at(ground_of(trailer, found.collider), found.end));
        float speed = (float)inner(velocity, to_world(&frame, wide(car->world.forward)));
        *now = (Snapshot){0};
        diffcar_spawn_trailer(&car->rig, &trailer->rig, ahead, narrow(found.end), narrow(found.normal), speed, &now->state, &now->body);
    } else {
        diffcar_unflip_trailer(&car->rig, &trailer->rig, ahead, narrow(found.end), narrow(found.normal), &now->body);
    }
    if (!stands) now->body = in_line;
    teleport(trailer);
}

static bool unflip(Car *car, Car *tower) {
    Piece below;
    if (tower) return set_behind(car, tower, false), true;
    if (!find_ground(car, wide(car->now.body.position), &below)) return false;
    diffcar_unflip(&car->rig, narrow(below.end), narrow(below.normal), &car->now.body);
    teleport(car);
    return true;
}

/* The tower is NULL but for a hitched trailer. Returns whether the body has leapt to another place. */
static bool tick(Car *car, Car *tower, double dt) {
    Snapshot *now = &car->now;
    finish_step(car);
    car->began = *now;
    Basis frame = basis_of(now->body.rotation);
    Rid under[WHEELS] = {0};
    feel_the_ground(car, &frame, dt, under);
    car->hits.impulse = now->impulse;
    diffcar_step(&car->rig, &car->inputs, &now->body, &car->hits, &now->state, &now->forces);
    push_the_ground(car, under);
    bool leaps = now->forces.unflip && unflip(car, tower);
    if (leaps) frame = basis_of(now->body.rotation);
    /* As velocities and not as forces, so that a restore in the same tick can take them back. */
    Vec inertia = wide(car->mass.inertia), torque = to_local(&frame, wide(now->forces.torque));
    Vec turning = to_world(&frame, (Vec){torque.x / inertia.x, torque.y / inertia.y, torque.z / inertia.z});
    Vec velocity = along(wide(now->body.velocity), wide(now->forces.force), dt / car->mass.mass_kg);
    car->free_rad_per_s = narrow(along(wide(now->body.spin_rad_per_s), turning, dt));
    write_velocities(car, narrow(velocity), car->free_rad_per_s);
    car->free_m_per_s = along(velocity, wide(car->mass.gravity), dt);
    car->is_stepping = true;
    draw_wheels(car);
    return leaps;
}
