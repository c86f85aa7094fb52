// For Unity 6, beside an exported Diffcar.cs. It has been compiled against stand-ins, and never run.
// Put it on an object with a scale of 1 that stands over the ground. Its origin is the center of mass.
// The keys need the old Input Manager: set Active Input Handling to Both.

using Diffcar;
using UnityEngine;

[RequireComponent(typeof(Rigidbody), typeof(BoxCollider))]
public class DiffcarBehaviour : MonoBehaviour {
    public TextAsset car;  // from `diffcar export CAR --to json`; without it, the built-in car
    public LayerMask ground;  // without walls, and without cars
    public Transform[] wheels = { };  // children: front left, front right, rear left, rear right

    const QueryTriggerInteraction Solid = QueryTriggerInteraction.Ignore;
    readonly Rig rig = new Rig();
    readonly Mass mass = new Mass();
    readonly State state = new State();
    readonly Body body = new Body();
    readonly Inputs inputs = new Inputs();
    readonly Casts casts = new Casts();
    readonly Hits hits = new Hits();
    readonly Forces forces = new Forces();
    readonly Poses poses = new Poses();
    Rigidbody rigid;
    Vec3 wall;

    void Start() {
        var dials = car ? Dials.FromJson(car.text) : new Dials();
        Vehicle.Prepare(dials, new World(Engine.Unity) { tick_hz = 1 / Time.fixedDeltaTime }, rig);
        Vehicle.GetMass(rig, mass);
        var box = GetComponent<BoxCollider>();
        (box.center, box.size) = (V(mass.box_center), V(mass.box_size));
        box.material = new PhysicsMaterial { dynamicFriction = mass.friction, staticFriction = mass.friction, bounciness = mass.restitution };
        rigid = GetComponent<Rigidbody>();
        rigid.mass = mass.mass_kg;
        rigid.centerOfMass = Vector3.zero;
        (rigid.inertiaTensor, rigid.inertiaTensorRotation) = (V(mass.inertia), Quaternion.identity);
        rigid.linearDamping = rigid.angularDamping = rigid.sleepThreshold = 0;
        rigid.useGravity = false;
        rigid.interpolation = RigidbodyInterpolation.Interpolate;
        if (!Below(out var floor)) throw new System.InvalidOperationException("There is no ground under the car.");
        Vehicle.Spawn(rig, D(floor.point), D(floor.normal), D(transform.forward), 0, state, body);
        Write(teleport: true);
    }

    void Update() {
        inputs.throttle = Mathf.Max(Input.GetAxisRaw("Vertical"), 0);
        inputs.brake = Mathf.Max(-Input.GetAxisRaw("Vertical"), 0);
        inputs.steer = -Input.GetAxisRaw("Horizontal");
        inputs.handbrake = Input.GetKey(KeyCode.Space) ? 1 : 0;
        inputs.unflip |= Input.GetKeyDown(KeyCode.R);  // kept until a fixed tick has seen it
        Vehicle.GetPoses(rig, state, poses);
        for (int i = 0; i < wheels.Length; i++)
            wheels[i].SetLocalPositionAndRotation(V(poses.wheel[i].position), Q(poses.wheel[i].rotation));
    }

    void FixedUpdate() {
        var turn = rigid.rotation;
        (body.position, body.rotation) = (D(rigid.position), new Quat(turn.x, turn.y, turn.z, turn.w));
        (body.velocity, body.spin_rad_per_s) = (D(rigid.linearVelocity), D(rigid.angularVelocity));
        // These two finish the last tick, whose collisions have been reported by now.
        Vehicle.CapSpin(rig, state, body);
        Vehicle.Glance(rig, wall, state, body);

        Vehicle.GetCasts(rig, body, casts);
        do {
            for (int i = 0; i < 4; i++) {
                var cast = casts.wheel[i];
                hits.wheel[i].hit = Physics.SphereCast(V(cast.origin), cast.radius, V(cast.direction), out var found, cast.length, ground, Solid);
                (hits.wheel[i].distance, hits.wheel[i].normal) = (found.distance, D(found.normal));
                hits.wheel[i].velocity = found.rigidbody == null ? default : D(found.rigidbody.GetPointVelocity(found.point));
            }
            Vehicle.NextCasts(rig, body, state, casts, hits);
        } while (casts.further > 0);

        Vehicle.Step(rig, inputs, body, hits, state, forces);
        if (forces.unflip && Below(out var floor)) Vehicle.Unflip(rig, D(floor.point), D(floor.normal), body);
        Write(teleport: forces.unflip);
        rigid.AddForce(V(forces.force) + V(mass.gravity) * mass.mass_kg);
        rigid.AddTorque(V(forces.torque));
        (inputs.unflip, hits.impulse, wall) = (false, 0, default);
    }

    void OnCollisionEnter(Collision hit) => OnCollisionStay(hit);

    void OnCollisionStay(Collision hit) {
        if (hit.contactCount == 0 || hit.impulse.magnitude <= hits.impulse) return;
        (hits.impulse, wall) = (hit.impulse.magnitude, hit.rigidbody == null || hit.rigidbody.isKinematic ? D(hit.GetContact(0).normal) : default);
    }

    bool Below(out RaycastHit found) => Physics.Raycast(rigid.position, Vector3.down, out found, 10, ground, Solid);

    void Write(bool teleport) {
        if (teleport) (rigid.position, rigid.rotation) = (V(body.position), Q(body.rotation));
        (rigid.linearVelocity, rigid.angularVelocity) = (V(body.velocity), V(body.spin_rad_per_s));
    }

    static Vec3 D(Vector3 v) => new Vec3(v.x, v.y, v.z);
    static Vector3 V(Vec3 v) => new Vector3(v.x, v.y, v.z);
    static Quaternion Q(Quat q) => new Quaternion(q.x, q.y, q.z, q.w);
}
