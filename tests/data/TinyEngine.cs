// The least of physics engines, for the stand-ins to stand on: a box and its trailer, among planes that may slide.
// The box meets a plane with no friction and no turn, so that a hit has a closed form.

using System;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;

namespace Tiny {
    public enum Kind { Static, Keyframed, Dynamic, Car }

    public class Plane {
        public Kind kind;
        public Vector3 point, normal, velocity, moment;
        public float mass, friction;
        public object twin;
    }

    // With the traps that a new body has in an engine.
    public class Box {
        public Vector3 position, velocity, spin, center, inertia = Vector3.One, size = Vector3.One;
        public Quaternion rotation = Quaternion.Identity;
        public float mass = 1, restitution, damping = 0.05f, fastest_spin = float.PositiveInfinity;
        /// What it would rub on a default collider with.
        public float friction;
        public bool falls = true, sleeps = true, frozen, absent;

        public Vector3 ToWorld(Vector3 v) => Vector3.Transform(v, rotation);
        public Vector3 ToBody(Vector3 v) => Vector3.Transform(v, Quaternion.Conjugate(rotation));
        public Vector3 Momentum => ToWorld(ToBody(spin) * inertia);
        public Vector3 SpinOf(Vector3 momentum) => ToWorld(ToBody(momentum) / inertia);

        public void Move(float dt, bool gyroscopic, List<(Plane, Vector3, float)> hits) {
            if (falls) velocity += World.gravity * dt;
            spin *= MathF.Min(1 / (1 + damping * dt), fastest_spin / spin.Length());
            position += velocity * dt;
            var momentum = Momentum;
            rotation = Quaternion.Normalize(new Quaternion(spin * dt / 2, 1) * rotation);
            if (gyroscopic) spin = SpinOf(momentum);
            foreach (var plane in World.planes) {
                var way = ToBody(plane.normal);
                var corner = position + ToWorld(center - size / 2 * new Vector3(MathF.Sign(way.X), MathF.Sign(way.Y), MathF.Sign(way.Z)));
                float depth = Vector3.Dot(plane.point - corner, plane.normal), closing = Vector3.Dot(plane.velocity - velocity, plane.normal);
                if (depth <= 0 || plane.kind == Kind.Car) continue;
                float give = plane.kind == Kind.Dynamic ? 1 / plane.mass : 0;
                float impulse = (1 + restitution) * MathF.Max(closing, 0) / (1 / mass + give);
                position += plane.normal * depth;
                velocity += plane.normal * impulse / mass;
                plane.velocity -= plane.normal * impulse * give;
                hits.Add((plane, corner + plane.normal * depth, impulse));
            }
        }
    }

    /// Keeps a point of the car within a length of a point of the trailer. With no length, it is a ball.
    public class Rope {
        public Vector3 on_car, on_trailer;
        public float length;

        public void Pull(Box car, Box trailer, float dt) {
            Vector3 a = car.ToWorld(on_car), b = trailer.ToWorld(on_trailer), gap = trailer.position + b - car.position - a;
            if (length > 0 && gap.Length() < length / 2) return;
            foreach (var way in length > 0 ? new[] { Vector3.Normalize(gap) } : new[] { Vector3.UnitX, Vector3.UnitY, Vector3.UnitZ }) {
                float Rate(Box box, Vector3 arm) => Vector3.Dot(box.velocity + Vector3.Cross(box.spin, arm), way);
                Vector3 Turn(Box box, Vector3 arm) => box.SpinOf(Vector3.Cross(arm, way));
                float Give(Box box, Vector3 arm) => 1 / box.mass + Vector3.Dot(Vector3.Cross(Turn(box, arm), arm), way);
                float over = Vector3.Dot(gap, way) - length;
                float pull = (Rate(trailer, b) - Rate(car, a) + over / dt * (length > 0 && over < 0 ? 1 : 0.2f)) / (Give(car, a) + Give(trailer, b));
                if (length > 0 && pull < 0) return;
                (car.velocity, car.spin) = (car.velocity + way * pull / car.mass, car.spin + Turn(car, a) * pull);
                (trailer.velocity, trailer.spin) = (trailer.velocity - way * pull / trailer.mass, trailer.spin - Turn(trailer, b) * pull);
            }
        }
    }

    public static class World {
        public static readonly List<Plane> planes = new();
        public static readonly List<Rope> ropes = new();
        public static Box box, trailer;
        public static Vector3 gravity;
        public static float tick_s;
        public static int sweeps;
        public static string car;
        public static readonly List<string> warnings = new();
        public static readonly HashSet<string> held = new(), pressed = new();

        public static void Reset() {
            planes.Clear();
            ropes.Clear();
            held.Clear();
            (box, trailer) = (new(), new() { absent = true });
        }

        public static void Push(Plane plane, Vector3 point, Vector3 impulse) {
            if (plane.kind != Kind.Dynamic) throw new InvalidOperationException("This cannot be pushed.");
            // It slides on its own face, without friction.
            plane.velocity += (impulse - plane.normal * Vector3.Dot(impulse, plane.normal)) / plane.mass;
            plane.moment += Vector3.Cross(point - box.position, impulse);
        }

        /// The distance is 0 where the sphere starts inside. A ray does not see what it starts in.
        public static IEnumerable<(Plane plane, float distance)> Sweep(Vector3 origin, Vector3 direction, float radius, float length) {
            sweeps++;
            foreach (var plane in planes) {
                float gap = Vector3.Dot(origin - plane.point, plane.normal) - radius, closing = -Vector3.Dot(direction, plane.normal);
                if (gap <= 0 && radius > 0) yield return (plane, 0);
                else if (gap > 0 && gap <= closing * length) yield return (plane, gap / closing);
            }
        }

        /// It reports the car's hits alone.
        public static void Step(int substeps, bool gyroscopic, Action<Plane, Vector3, float> collided) {
            if (box.frozen) return;
            if (box.sleeps && box.velocity.Length() < gravity.Length() * tick_s / 2) box.velocity = default;
            var hits = new List<(Plane, Vector3, float)>();
            for (int i = 0; i < substeps; i++) {
                float dt = tick_s / substeps;
                for (int pass = 0; pass < 30 && !trailer.absent; pass++) ropes.ForEach(rope => rope.Pull(box, trailer, dt));
                planes.ForEach(plane => plane.point += plane.velocity * dt);
                box.Move(dt, gyroscopic, hits);
                if (!trailer.absent) trailer.Move(dt, gyroscopic, new());
            }
            foreach (var (plane, point, impulse) in hits) collided(plane, point, impulse);
        }
    }

    public interface IEngine {
        Diffcar.VehicleController Begin();
        /// Gives the car a second object as its trailer.
        void Hitch();
        void Frame();
        void Tick();
        /// As when the car's object is turned off and on again.
        void Reenable();
        Vector3 Wheel(int index);
    }

    /// Takes a command on each line, and answers each with a line of JSON.
    public static class Shell {
        public static void Run(IEngine engine) {
            Diffcar.VehicleController car = null;
            var saved = new Diffcar.Snapshot();
            for (string line; (line = Console.ReadLine()) != null;) {
                var words = new Queue<string>(line.Split(' '));
                var rows = new List<string>();
                float Number() => float.Parse(words.Dequeue());
                Vector3 Vector() => new(Number(), Number(), Number());
                void Place() => (World.box.position, World.box.rotation) = (Vector(), new Quaternion(Vector(), Number()));
                switch (words.Dequeue()) {
                    case "reset": World.Reset(); World.gravity = Vector(); break;
                    case "rate": World.tick_s = 1 / Number(); break;
                    case "plane":
                        World.planes.Add(new Plane { kind = Enum.Parse<Kind>(words.Dequeue()), point = Vector(), normal = Vector(), velocity = Vector(), mass = Number(), friction = Number() });
                        break;
                    case "file": World.car = words.Count > 0 ? string.Join(" ", words) : null; break;
                    case "place": Place(); break;
                    case "move": (World.box.velocity, World.box.spin) = (Vector(), Vector()); break;
                    case "begin":
                        car = engine.Begin();
                        car.FrictionOf = collider => World.planes.First(plane => plane.twin == collider).friction;
                        break;
                    case "hitch": engine.Hitch(); break;
                    case "spawn": car.Spawn(new(Number(), Number(), Number()), new(Number(), Number(), Number()), Number()); break;
                    case "driver":
                        try { car.Driver = Diffcar.Driver.FromJson(string.Join(" ", words)); }
                        catch (FormatException fault) { World.warnings.Add(fault.Message); }
                        break;
                    case "hold": World.held.Clear(); World.held.UnionWith(words); break;
                    case "press": World.pressed.UnionWith(words); engine.Frame(); World.pressed.Clear(); break;
                    case "freeze": World.box.frozen = Number() > 0; break;
                    case "reenable": engine.Reenable(); break;
                    case "save": car.Save(saved); break;
                    case "restore": car.Restore(saved); break;
                    case "ticks":
                        for (float left = Number(); left > 0; left--) {
                            World.sweeps = 0;
                            World.planes.ForEach(plane => plane.moment = default);
                            engine.Frame();
                            engine.Tick();
                            rows.Add(Row(engine, car));
                        }
                        break;
                    default: throw new ArgumentException(line);
                }
                var said = World.warnings.Select(text => '"' + text.Replace('"', '\'') + '"');
                Console.WriteLine($"[[{string.Join(",", rows)}], [{string.Join(",", said)}]]");
                World.warnings.Clear();
            }
        }

        static string Row(IEngine engine, Diffcar.VehicleController car) {
            string Json(Vector3 v) => $"[{v.X},{v.Y},{v.Z}]";
            var first = World.planes.FirstOrDefault() ?? new Plane();
            string Turn(Quaternion turn) => $"[{turn.X},{turn.Y},{turn.Z},{turn.W}]";
            float Loads(Diffcar.VehicleController body) => body?.Forces.wheel.Sum(tire => tire.load_n) ?? 0;
            var seen = new Dictionary<string, object> {
                ["position"] = Json(World.box.position), ["velocity"] = Json(World.box.velocity), ["spin"] = Json(World.box.spin),
                ["rotation"] = Turn(World.box.rotation), ["momentum"] = Json(World.box.Momentum),
                ["ground_velocity"] = Json(first.velocity), ["ground_moment"] = Json(first.moment), ["wheel"] = Json(engine.Wheel(0)),
                ["mass"] = World.box.mass, ["sweeps"] = World.sweeps, ["gear"] = car.Forces.gear, ["rpm"] = car.Forces.rpm,
                ["damage"] = car.Forces.damage, ["speed"] = car.Speed_m_per_s, ["revs"] = car.Revs, ["slip_w"] = car.Slip_w,
                ["impact"] = car.Impact_m_per_s, ["friction"] = World.box.friction, ["boost_left"] = car.Forces.boost_left,
                ["loads"] = Loads(car), ["trailer_loads"] = Loads(car.Trailer), ["wheels"] = car.WheelPoses().Length, ["tows"] = World.trailer.absent ? 0 : 1,
                ["trailer_position"] = Json(World.trailer.position), ["trailer_rotation"] = Turn(World.trailer.rotation),
            };
            return "{" + string.Join(",", seen.Select(item => $"\"{item.Key}\":{item.Value}")) + "}";
        }
    }
}
