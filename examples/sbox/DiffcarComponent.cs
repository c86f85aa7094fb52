// For s&box, beside an exported Diffcar.cs. It has been compiled against stand-ins, and never run.
// Put it on an object with a scale of 1 that stands over the ground. Its origin is the center of mass.
// Tag walls "wall", so that the wheels do not feel them. Set the project's fixed update above 60 Hz,
// with one substep: at the default 50, s&box splits each tick in two, and the car drives differently.

using System;
using System.Collections.Generic;
using Sandbox;
using Car = Diffcar.Vehicle;

public sealed class DiffcarComponent : Component, Component.ICollisionListener {
    // A path to what `diffcar export CAR --to json` wrote; without it, the built-in car.
    [Property] public string Json { get; set; }
    // Children: front left, front right, rear left, rear right.
    [Property] public List<GameObject> Wheels { get; set; } = new();

    readonly Diffcar.Rig rig = new();
    readonly Diffcar.Mass mass = new();
    readonly Diffcar.State state = new();
    readonly Diffcar.Body body = new();
    readonly Diffcar.Inputs inputs = new();
    readonly Diffcar.Casts casts = new();
    readonly Diffcar.Hits hits = new();
    readonly Diffcar.Forces forces = new();
    readonly Diffcar.Poses poses = new();
    Rigidbody rigid;
    Diffcar.Vec3 wall;

    SceneTrace Ground => Scene.Trace.IgnoreDynamic().WithoutTags("wall");
    SceneTraceResult Below => Ground.Ray(WorldPosition, WorldPosition + Vector3.Down * 400).Run();

    protected override void OnStart() {
        var dials = string.IsNullOrEmpty(Json) ? new Diffcar.Dials() : Diffcar.Dials.FromJson(FileSystem.Mounted.ReadAllText(Json));
        Car.Prepare(dials, new Diffcar.World(Diffcar.Engine.Sbox) { tick_hz = ProjectSettings.Physics.FixedUpdateFrequency }, rig);
        Car.GetMass(rig, mass);
        var box = GetOrAddComponent<BoxCollider>();
        (box.Center, box.Scale) = (V(mass.box_center), V(mass.box_size));
        (box.Friction, box.Elasticity) = (mass.friction, mass.restitution);
        rigid = GetOrAddComponent<Rigidbody>();
        (rigid.MassOverride, rigid.OverrideMassCenter, rigid.MassCenterOverride) = (mass.mass_kg, true, Vector3.Zero);
        rigid.LinearDamping = rigid.AngularDamping = 0;
        rigid.Gravity = rigid.PhysicsBody.AutoSleep = false;
        rigid.CollisionUpdateEventsEnabled = true;
        rigid.PhysicsBody.SetInertiaTensor(V(mass.inertia), Rotation.Identity);
        var floor = Below;
        if (!floor.Hit) throw new InvalidOperationException("There is no ground under the car.");
        Car.Spawn(rig, D(floor.EndPosition), D(floor.Normal), D(WorldRotation.Forward), 0, state, body);
        Write(teleport: true);
    }

    protected override void OnUpdate() {
        inputs.throttle = MathF.Max(Input.AnalogMove.x, 0);
        inputs.brake = MathF.Max(-Input.AnalogMove.x, 0);
        inputs.steer = Input.AnalogMove.y;
        inputs.handbrake = Input.Down("Jump") ? 1 : 0;
        inputs.unflip |= Input.Pressed("Reload");  // kept until a fixed tick has seen it
        Car.GetPoses(rig, state, poses);
        for (int i = 0; i < Wheels.Count; i++)
            (Wheels[i].LocalPosition, Wheels[i].LocalRotation) = (V(poses.wheel[i].position), Q(poses.wheel[i].rotation));
    }

    protected override void OnFixedUpdate() {
        var turn = rigid.PhysicsBody.Rotation;
        (body.position, body.rotation) = (D(rigid.PhysicsBody.Position), new Diffcar.Quat(turn.x, turn.y, turn.z, turn.w));
        (body.velocity, body.spin_rad_per_s) = (D(rigid.Velocity), D(rigid.AngularVelocity));
        // These two finish the last tick, whose collisions have been reported by now.
        Car.CapSpin(rig, state, body);
        Car.Glance(rig, wall, state, body);

        Car.GetCasts(rig, body, casts);
        do {
            for (int i = 0; i < 4; i++) {
                var cast = casts.wheel[i];
                var found = Ground.Sphere(cast.radius, V(cast.origin), V(cast.origin) + V(cast.direction) * cast.length).Run();
                (hits.wheel[i].hit, hits.wheel[i].distance, hits.wheel[i].normal) = (found.Hit, found.Distance, D(found.Normal));
                hits.wheel[i].velocity = found.Body == null ? default : D(found.Body.GetVelocityAtPoint(found.EndPosition - found.Normal * cast.radius));
            }
            Car.NextCasts(rig, body, state, casts, hits);
        } while (casts.further > 0);

        Car.Step(rig, inputs, body, hits, state, forces);
        if (forces.unflip && Below is { Hit: true } floor) Car.Unflip(rig, D(floor.EndPosition), D(floor.Normal), body);
        Write(teleport: forces.unflip);
        rigid.ApplyForce(V(forces.force) + V(mass.gravity) * mass.mass_kg);
        rigid.ApplyTorque(V(forces.torque));
        (inputs.unflip, hits.impulse, wall) = (false, 0, default);
    }

    public void OnCollisionStart(Collision hit) => OnCollisionUpdate(hit);

    public void OnCollisionUpdate(Collision hit) {
        if (hit.Contact.Impulse < hits.impulse) return;
        bool towardCar = Vector3.Dot(hit.Contact.Normal, WorldPosition - hit.Contact.Point) > 0;
        hits.impulse = hit.Contact.Impulse;
        wall = hit.Other.Body.BodyType != PhysicsBodyType.Dynamic ? D(hit.Contact.Normal * (towardCar ? 1 : -1)) : default;
    }

    void Write(bool teleport) {
        if (teleport) (WorldPosition, WorldRotation) = (V(body.position), Q(body.rotation));
        (rigid.Velocity, rigid.AngularVelocity) = (V(body.velocity), V(body.spin_rad_per_s));
    }

    static Diffcar.Vec3 D(Vector3 v) => new(v.x, v.y, v.z);
    static Vector3 V(Diffcar.Vec3 v) => new(v.x, v.y, v.z);
    static Rotation Q(Diffcar.Quat q) => new(q.x, q.y, q.z, q.w);
}
