// These have a namespace of their own, or every assembly that calls a method of such a name would have to reference Unity's.
#if UNITY_5_3_OR_NEWER
#nullable enable
using System;
using Unity.Collections;

namespace Ambit.Jobs
{
    /// <summary>As <see cref="BatchOverloads"/>, for Unity's containers.</summary>
    public static class NativeOverloads
    {
        /// <summary><c>SetTierViewpoints</c> for a <c>NativeArray</c>.</summary>
        public static void SetTierViewpoints<T>(this World world, NativeArray<T> points, Batch<Realm> realm = default) where T : unmanaged =>
            world.SetTierViewpoints((Batch<T>)points, realm);

        /// <summary><c>PaintTiers</c> for a <c>NativeArray</c>.</summary>
        public static void PaintTiers<T>(this World world, NativeArray<T> boxes, BoxLayout layout, Batch<int> tiers,
            Batch<Realm> realm = default) where T : unmanaged =>
            world.PaintTiers((Batch<T>)boxes, layout, tiers, realm);

        /// <summary><c>Spawn</c> for a <c>NativeArray</c>.</summary>
        public static void Spawn<T>(this World world, Archetype archetype, Span<Entity> entities, NativeArray<T> values, Batch<ulong> userIds = default,
            Realm realm = default, Batch<Tag> partitions = default) where T : unmanaged =>
            world.Spawn(archetype, entities, (Batch<T>)values, userIds, realm, partitions);

        /// <summary><c>SetViewpoints</c> for a <c>NativeArray</c>.</summary>
        public static void SetViewpoints<T>(this Interest interest, Batch<ulong> observers, NativeArray<T> points, int viewpoint = 0,
            Batch<Realm> realm = default) where T : unmanaged =>
            interest.SetViewpoints(observers, (Batch<T>)points, viewpoint, realm);

        /// <summary><c>SetTriggerSpheres</c> for a <c>NativeArray</c>.</summary>
        public static void SetTriggerSpheres<T>(this Interest interest, Batch<ulong> triggers, NativeArray<T> centres, Lengths radius, Filter? filter = null,
            Batch<Realm> realm = default, Axis ignoredAxis = Axis.None, double sweep = 0) where T : unmanaged =>
            interest.SetTriggerSpheres(triggers, (Batch<T>)centres, radius, filter, realm, ignoredAxis, sweep);

        /// <summary><c>SetTriggerBoxes</c> for a <c>NativeArray</c>.</summary>
        public static void SetTriggerBoxes<T>(this Interest interest, Batch<ulong> triggers, NativeArray<T> boxes, BoxLayout layout, Filter? filter = null,
            Batch<Realm> realm = default, Axis ignoredAxis = Axis.None, double sweep = 0, Batch<Entity> follows = default)
            where T : unmanaged =>
            interest.SetTriggerBoxes(triggers, (Batch<T>)boxes, layout, filter, realm, ignoredAxis, sweep, follows);

        /// <summary><c>QueryRadius</c> for a <c>NativeArray</c>.</summary>
        public static void QueryRadius<T>(this Stage stage, NativeArray<T> centres, Lengths radius, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryRadius((Batch<T>)centres, radius, results, filter, realm, ignore, options);

        /// <summary><c>QueryBox</c> for a <c>NativeArray</c>.</summary>
        public static void QueryBox<T>(this Stage stage, NativeArray<T> boxes, BoxLayout layout, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryBox((Batch<T>)boxes, layout, results, filter, realm, ignore, options);

        /// <summary><c>QueryRay</c> for a <c>NativeArray</c>.</summary>
        public static void QueryRay<T>(this Stage stage, NativeArray<T> origins, Batch<T> directions, Lengths length, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, RayMode mode = RayMode.First, Lengths radius = default,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QueryRay((Batch<T>)origins, directions, length, results, filter, realm, ignore, mode, radius, options);

        /// <summary><c>QuerySegment</c> for a <c>NativeArray</c>.</summary>
        public static void QuerySegment<T>(this Stage stage, NativeArray<T> origins, Batch<T> ends, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, RayMode mode = RayMode.First, Lengths radius = default,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QuerySegment((Batch<T>)origins, ends, results, filter, realm, ignore, mode, radius, options);

        /// <summary><c>QueryFrustum</c> for a <c>NativeArray</c>.</summary>
        public static void QueryFrustum<T>(this Stage stage, NativeArray<T> planes, int planesEach, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryFrustum((Batch<T>)planes, planesEach, results, filter, realm, ignore, options);

        /// <summary><c>QueryNearest</c> for a <c>NativeArray</c>.</summary>
        public static void QueryNearest<T>(this Stage stage, NativeArray<T> points, int k, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, double range = double.PositiveInfinity,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QueryNearest((Batch<T>)points, k, results, filter, realm, ignore, range, options);

#if AMBIT_COLLECTIONS
        /// <summary><c>SetTierViewpoints</c> for a <c>NativeList</c>.</summary>
        public static void SetTierViewpoints<T>(this World world, NativeList<T> points, Batch<Realm> realm = default) where T : unmanaged =>
            world.SetTierViewpoints((Batch<T>)points, realm);

        /// <summary><c>PaintTiers</c> for a <c>NativeList</c>.</summary>
        public static void PaintTiers<T>(this World world, NativeList<T> boxes, BoxLayout layout, Batch<int> tiers,
            Batch<Realm> realm = default) where T : unmanaged =>
            world.PaintTiers((Batch<T>)boxes, layout, tiers, realm);

        /// <summary><c>Spawn</c> for a <c>NativeList</c>.</summary>
        public static void Spawn<T>(this World world, Archetype archetype, Span<Entity> entities, NativeList<T> values, Batch<ulong> userIds = default,
            Realm realm = default, Batch<Tag> partitions = default) where T : unmanaged =>
            world.Spawn(archetype, entities, (Batch<T>)values, userIds, realm, partitions);

        /// <summary><c>SetViewpoints</c> for a <c>NativeList</c>.</summary>
        public static void SetViewpoints<T>(this Interest interest, Batch<ulong> observers, NativeList<T> points, int viewpoint = 0,
            Batch<Realm> realm = default) where T : unmanaged =>
            interest.SetViewpoints(observers, (Batch<T>)points, viewpoint, realm);

        /// <summary><c>SetTriggerSpheres</c> for a <c>NativeList</c>.</summary>
        public static void SetTriggerSpheres<T>(this Interest interest, Batch<ulong> triggers, NativeList<T> centres, Lengths radius, Filter? filter = null,
            Batch<Realm> realm = default, Axis ignoredAxis = Axis.None, double sweep = 0) where T : unmanaged =>
            interest.SetTriggerSpheres(triggers, (Batch<T>)centres, radius, filter, realm, ignoredAxis, sweep);

        /// <summary><c>SetTriggerBoxes</c> for a <c>NativeList</c>.</summary>
        public static void SetTriggerBoxes<T>(this Interest interest, Batch<ulong> triggers, NativeList<T> boxes, BoxLayout layout, Filter? filter = null,
            Batch<Realm> realm = default, Axis ignoredAxis = Axis.None, double sweep = 0, Batch<Entity> follows = default)
            where T : unmanaged =>
            interest.SetTriggerBoxes(triggers, (Batch<T>)boxes, layout, filter, realm, ignoredAxis, sweep, follows);

        /// <summary><c>QueryRadius</c> for a <c>NativeList</c>.</summary>
        public static void QueryRadius<T>(this Stage stage, NativeList<T> centres, Lengths radius, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryRadius((Batch<T>)centres, radius, results, filter, realm, ignore, options);

        /// <summary><c>QueryBox</c> for a <c>NativeList</c>.</summary>
        public static void QueryBox<T>(this Stage stage, NativeList<T> boxes, BoxLayout layout, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryBox((Batch<T>)boxes, layout, results, filter, realm, ignore, options);

        /// <summary><c>QueryRay</c> for a <c>NativeList</c>.</summary>
        public static void QueryRay<T>(this Stage stage, NativeList<T> origins, Batch<T> directions, Lengths length, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, RayMode mode = RayMode.First, Lengths radius = default,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QueryRay((Batch<T>)origins, directions, length, results, filter, realm, ignore, mode, radius, options);

        /// <summary><c>QuerySegment</c> for a <c>NativeList</c>.</summary>
        public static void QuerySegment<T>(this Stage stage, NativeList<T> origins, Batch<T> ends, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, RayMode mode = RayMode.First, Lengths radius = default,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QuerySegment((Batch<T>)origins, ends, results, filter, realm, ignore, mode, radius, options);

        /// <summary><c>QueryFrustum</c> for a <c>NativeList</c>.</summary>
        public static void QueryFrustum<T>(this Stage stage, NativeList<T> planes, int planesEach, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryFrustum((Batch<T>)planes, planesEach, results, filter, realm, ignore, options);

        /// <summary><c>QueryNearest</c> for a <c>NativeList</c>.</summary>
        public static void QueryNearest<T>(this Stage stage, NativeList<T> points, int k, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, double range = double.PositiveInfinity,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QueryNearest((Batch<T>)points, k, results, filter, realm, ignore, range, options);
#endif
    }
}
#endif
