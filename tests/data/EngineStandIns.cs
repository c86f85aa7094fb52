// Only the shapes of what the example components use of each engine, so that they can be compiled.
// That keeps their calls of the export right, and says nothing of how they run.

#pragma warning disable CS0649

using System;

namespace UnityEngine {
    public struct Vector3 {
        public float x, y, z;
        public Vector3(float x, float y, float z) => throw null;
        public float magnitude => throw null;
        public static Vector3 zero, down;
        public static Vector3 operator +(Vector3 a, Vector3 b) => throw null;
        public static Vector3 operator *(Vector3 a, float b) => throw null;
    }
    public struct Quaternion {
        public float x, y, z, w;
        public Quaternion(float x, float y, float z, float w) => throw null;
        public static Quaternion identity;
    }
    public struct LayerMask { public static implicit operator int(LayerMask mask) => throw null; }
    public struct RaycastHit { public Vector3 point, normal; public float distance; public Rigidbody rigidbody; }
    public struct ContactPoint { public Vector3 normal; }
    public enum KeyCode { R, Space }
    public enum RigidbodyInterpolation { Interpolate }
    public enum QueryTriggerInteraction { Ignore }
    public class Motion { }
    public class RequireComponent : Attribute { public RequireComponent(Type a, Type b) { } }
    public class MonoBehaviour { public Transform transform; public T GetComponent<T>() => throw null; }
    public class TextAsset { public string text; public static implicit operator bool(TextAsset a) => throw null; }
    public class Transform { public Vector3 forward; public void SetLocalPositionAndRotation(Vector3 a, Quaternion b) { } }
    public class PhysicsMaterial { public float dynamicFriction, staticFriction, bounciness; }
    public class BoxCollider { public Vector3 center, size; public PhysicsMaterial material; }
    public class Collision { public int contactCount; public Rigidbody rigidbody; public Vector3 impulse; public ContactPoint GetContact(int i) => throw null; }
    public class Rigidbody {
        public float mass, linearDamping, angularDamping, sleepThreshold;
        public bool useGravity, isKinematic;
        public Vector3 centerOfMass, inertiaTensor, position, linearVelocity, angularVelocity;
        public Quaternion inertiaTensorRotation, rotation;
        public RigidbodyInterpolation interpolation;
        public Vector3 GetPointVelocity(Vector3 point) => throw null;
        public void AddForce(Vector3 force) { }
        public void AddTorque(Vector3 torque) { }
    }
    public static class Time { public static float fixedDeltaTime; }
    public static class Mathf { public static float Max(float a, float b) => throw null; }
    public static class Input {
        public static float GetAxisRaw(string name) => throw null;
        public static bool GetKey(KeyCode key) => throw null;
        public static bool GetKeyDown(KeyCode key) => throw null;
    }
    public static class Physics {
        public static bool SphereCast(Vector3 origin, float radius, Vector3 direction, out RaycastHit hit, float length, int mask, QueryTriggerInteraction triggers) => throw null;
        public static bool Raycast(Vector3 origin, Vector3 direction, out RaycastHit hit, float length, int mask, QueryTriggerInteraction triggers) => throw null;
    }
}

namespace Sandbox {
    public struct Vector3 {
        public float x, y, z;
        public Vector3(float x, float y, float z) => throw null;
        public static Vector3 Zero, Down;
        public static float Dot(Vector3 a, Vector3 b) => throw null;
        public static Vector3 operator +(Vector3 a, Vector3 b) => throw null;
        public static Vector3 operator -(Vector3 a, Vector3 b) => throw null;
        public static Vector3 operator *(Vector3 a, float b) => throw null;
    }
    public struct Rotation {
        public float x, y, z, w;
        public Rotation(float x, float y, float z, float w) => throw null;
        public static Rotation Identity;
        public Vector3 Forward => throw null;
    }
    public struct SceneTraceResult { public bool Hit; public float Distance; public Vector3 EndPosition, Normal; public PhysicsBody Body; }
    public struct PhysicsContact { public float Impulse; public Vector3 Normal, Point; }
    public struct Collision { public PhysicsContact Contact; public CollisionSource Other; }
    public struct CollisionSource { public PhysicsBody Body; }
    public enum PhysicsBodyType { Dynamic }
    public struct SceneTrace {
        public SceneTrace IgnoreDynamic() => this;
        public SceneTrace WithoutTags(params string[] tags) => this;
        public SceneTrace Ray(in Vector3 from, in Vector3 to) => this;
        public SceneTrace Sphere(float radius, in Vector3 from, in Vector3 to) => this;
        public SceneTraceResult Run() => throw null;
    }
    public class PropertyAttribute : Attribute { }
    public class Scene { public SceneTrace Trace; }
    public class GameObject { public Vector3 LocalPosition; public Rotation LocalRotation; }
    public class BoxCollider { public Vector3 Center, Scale; public float? Friction, Elasticity; }
    public class PhysicsBody {
        public bool AutoSleep;
        public PhysicsBodyType BodyType;
        public Vector3 Position;
        public Rotation Rotation;
        public Vector3 GetVelocityAtPoint(Vector3 point) => throw null;
        public void SetInertiaTensor(Vector3 inertia, Rotation rotation) { }
    }
    public class Rigidbody {
        public float MassOverride, LinearDamping, AngularDamping;
        public bool OverrideMassCenter, Gravity, CollisionUpdateEventsEnabled;
        public Vector3 MassCenterOverride, Velocity, AngularVelocity;
        public PhysicsBody PhysicsBody;
        public void ApplyForce(in Vector3 force) { }
        public void ApplyTorque(in Vector3 torque) { }
    }
    public class Component {
        public interface ICollisionListener { void OnCollisionStart(Collision hit); void OnCollisionUpdate(Collision hit); }
        public Scene Scene;
        public Vector3 WorldPosition;
        public Rotation WorldRotation;
        public T GetOrAddComponent<T>() => throw null;
        protected virtual void OnStart() { }
        protected virtual void OnUpdate() { }
        protected virtual void OnFixedUpdate() { }
    }
    public class BaseFileSystem { public string ReadAllText(string path) => throw null; }
    public class PhysicsSettings { public float FixedUpdateFrequency; }
    public static class FileSystem { public static BaseFileSystem Mounted; }
    public static class ProjectSettings { public static PhysicsSettings Physics; }
    public static class Input {
        public static Vector3 AnalogMove;
        public static bool Down(string action) => throw null;
        public static bool Pressed(string action) => throw null;
    }
}
