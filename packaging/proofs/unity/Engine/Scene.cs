// Objects, components and the little geometry that the samples use.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;

namespace UnityEngine
{
    public struct Vector3
    {
        public float x, y, z;

        public Vector3(float x, float y, float z) => (this.x, this.y, this.z) = (x, y, z);

        public static Vector3 zero => default;

        public static float Distance(Vector3 a, Vector3 b) => new System.Numerics.Vector3(a.x - b.x, a.y - b.y, a.z - b.z).Length();

        public static Vector3 MoveTowards(Vector3 from, Vector3 to, float step)
        {
            float part = Math.Min(1, step / Distance(from, to));
            return new(from.x + (to.x - from.x) * part, from.y + (to.y - from.y) * part, from.z + (to.z - from.z) * part);
        }
    }

    public struct Bounds { public Vector3 center, extents; }
    public struct Plane { public Vector3 normal; public float distance; }
    public struct Color32 { public Color32(byte r, byte g, byte b, byte a) { } }
    public sealed class Grid { }
    public sealed class AddComponentMenu : Attribute { public AddComponentMenu(string path) { } }
    public sealed class DisallowMultipleComponent : Attribute { }
    public sealed class RequireComponent : Attribute { public RequireComponent(Type type) { } }
    public sealed class TooltipAttribute : Attribute { public TooltipAttribute(string text) { } }
    public sealed class MinAttribute : Attribute { public MinAttribute(float least) { } }

    public class Object
    {
        public string name => GetType().Name;
    }

    public sealed class GameObject : Object
    {
        /// <summary>Every component that is loaded, in a scene or in a prefab.</summary>
        public static readonly List<Component> Loaded = new();

        public GameObject() => transform = AddComponent<Transform>();

        public Transform transform { get; }

        public T AddComponent<T>() where T : Component, new()
        {
            var added = new T { gameObject = this };
            Loaded.Add(added);
            return added;
        }
    }

    public class Component : Object
    {
        public GameObject gameObject { get; internal set; }

        public Transform transform => gameObject.transform;

        public T GetComponent<T>() => GameObject.Loaded.Where(it => it.gameObject == gameObject).OfType<T>().FirstOrDefault();

        public bool TryGetComponent<T>(out T found) => (found = GetComponent<T>()) != null;

        public T[] GetComponentsInChildren<T>() => GameObject.Loaded.Where(it => it.transform.IsChildOf(transform)).OfType<T>().ToArray();

        /// <summary>Calls a method such as <c>LateUpdate</c>, as the engine would.</summary>
        public void SendMessage(string method) =>
            GetType().GetMethod(method, BindingFlags.Instance | BindingFlags.NonPublic).Invoke(this, BindingFlags.DoNotWrapExceptions, null, null, null);
    }

    public sealed class Transform : Component
    {
        public Vector3 position { get; set; }

        public Transform parent { get; set; }

        public int childCount => GameObject.Loaded.OfType<Transform>().Count(it => it.parent == this);

        public Transform GetChild(int index) => GameObject.Loaded.OfType<Transform>().Where(it => it.parent == this).ElementAt(index);

        public bool IsChildOf(Transform other) => this == other || parent?.IsChildOf(other) == true;
    }

    public class MonoBehaviour : Component { }

    public sealed class Camera : Component
    {
        public Plane[] Planes;
    }

    public sealed class Renderer : Component
    {
        public bool forceRenderingOff { get; set; }

        public Bounds bounds => new() { center = transform.position, extents = new(1, 1, 1) };
    }

    public static class GeometryUtility
    {
        public static void CalculateFrustumPlanes(Camera camera, Plane[] planes) => camera.Planes.CopyTo(planes, 0);
    }

    public static class Gizmos
    {
        public static Color32 color { get; set; }

        public static void DrawLine(Vector3 from, Vector3 to) { }
    }

    public static class Resources
    {
        public static T[] FindObjectsOfTypeAll<T>() where T : Object => GameObject.Loaded.OfType<T>().ToArray();
    }

    public static class Time
    {
        public static double unscaledTimeAsDouble { get; set; }

        public static float deltaTime => 1;
    }

    public static class Debug
    {
        public static readonly List<string> Errors = new();

        public static void LogError(object message) => Errors.Add((string)message);
    }
}

namespace UnityEngine.SceneManagement
{
    public struct Scene { }
    public enum LoadSceneMode { Single, Additive }

    public static class SceneManager
    {
        public static event Action<Scene, LoadSceneMode> sceneLoaded;

        public static void FinishLoading() => sceneLoaded?.Invoke(default, LoadSceneMode.Additive);
    }
}
