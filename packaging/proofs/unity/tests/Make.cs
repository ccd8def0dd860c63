using Unity.Collections;

namespace UnityProof;

/// <summary>Things on the x axis.</summary>
static class Make
{
    public static Vector3 At(float x) => new(x, 0, 0);

    public static NativeArray<T> Values<T>(params T[] values) where T : struct => new(values, Allocator.Persistent);

    public static NativeList<T> List<T>(params T[] values) where T : unmanaged
    {
        var list = new NativeList<T>(1, Allocator.Persistent);
        foreach (T value in values) list.Add(value);
        return list;
    }

    public static T Placed<T>(float x, Transform parent = null) where T : Component, new()
    {
        T component = new GameObject().AddComponent<T>();
        component.transform.position = At(x);
        component.transform.parent = parent;
        return component;
    }

    /// <summary>A world of 100 points, at 0, 10, 20 and so on, with their indices as user ids.</summary>
    public static World Row(out Entity[] entities)
    {
        var world = new World(Grid.Of(At(0), new Vector3(1000, 0, 1000)));
        Archetype point = world.Archetype("Point").WithPoint<Vector3>().Register();
        entities = Enumerable.Range(0, 100).Select(i => world.Spawn(point, At(10 * i), (ulong)i)).ToArray();
        world.Commit();
        return world;
    }

    public static void Frame(Component component)
    {
        Time.unscaledTimeAsDouble++;
        component.SendMessage("LateUpdate");
    }
}
