// C# does not infer a type argument through a conversion. So a method that learns T from a Batch<T> alone needs an
// overload for each thing that converts to a batch. Every other method takes them all as it is.
#nullable enable
using System;
using System.Collections.Generic;

namespace Ambit
{
    /// <summary>Lets a span, a list or one value pass to the methods that infer their type from a batch.</summary>
    // As instance methods, these would make a collection expression ambiguous with the overload for arrays.
    public static class BatchOverloads
    {
        /// <summary><c>SetTierViewpoints</c> for a span.</summary>
        public static void SetTierViewpoints<T>(this World world, Span<T> points, Batch<Realm> realm = default) where T : unmanaged =>
            world.SetTierViewpoints((Batch<T>)points, realm);

        /// <summary><c>SetTierViewpoints</c> for a read-only span.</summary>
        public static void SetTierViewpoints<T>(this World world, ReadOnlySpan<T> points, Batch<Realm> realm = default) where T : unmanaged =>
            world.SetTierViewpoints((Batch<T>)points, realm);

        /// <summary><c>SetTierViewpoints</c> for a list.</summary>
        public static void SetTierViewpoints<T>(this World world, List<T> points, Batch<Realm> realm = default) where T : unmanaged =>
            world.SetTierViewpoints((Batch<T>)points, realm);

        /// <summary><c>SetTierViewpoints</c> for one value.</summary>
        public static void SetTierViewpoints<T>(this World world, T points, Batch<Realm> realm = default) where T : unmanaged =>
            world.SetTierViewpoints((Batch<T>)points, realm);

        /// <summary><c>PaintTiers</c> for a span.</summary>
        public static void PaintTiers<T>(this World world, Span<T> boxes, BoxLayout layout, Batch<int> tiers,
            Batch<Realm> realm = default) where T : unmanaged =>
            world.PaintTiers((Batch<T>)boxes, layout, tiers, realm);

        /// <summary><c>PaintTiers</c> for a read-only span.</summary>
        public static void PaintTiers<T>(this World world, ReadOnlySpan<T> boxes, BoxLayout layout, Batch<int> tiers,
            Batch<Realm> realm = default) where T : unmanaged =>
            world.PaintTiers((Batch<T>)boxes, layout, tiers, realm);

        /// <summary><c>PaintTiers</c> for a list.</summary>
        public static void PaintTiers<T>(this World world, List<T> boxes, BoxLayout layout, Batch<int> tiers,
            Batch<Realm> realm = default) where T : unmanaged =>
            world.PaintTiers((Batch<T>)boxes, layout, tiers, realm);

        /// <summary><c>PaintTiers</c> for one value.</summary>
        public static void PaintTiers<T>(this World world, T boxes, BoxLayout layout, Batch<int> tiers,
            Batch<Realm> realm = default) where T : unmanaged =>
            world.PaintTiers((Batch<T>)boxes, layout, tiers, realm);

        /// <summary><c>Spawn</c> for a span.</summary>
        public static void Spawn<T>(this World world, Archetype archetype, Span<Entity> entities, Span<T> values, Batch<ulong> userIds = default,
            Realm realm = default, Batch<Tag> partitions = default) where T : unmanaged =>
            world.Spawn(archetype, entities, (Batch<T>)values, userIds, realm, partitions);

        /// <summary><c>Spawn</c> for a read-only span.</summary>
        public static void Spawn<T>(this World world, Archetype archetype, Span<Entity> entities, ReadOnlySpan<T> values,
            Batch<ulong> userIds = default, Realm realm = default, Batch<Tag> partitions = default) where T : unmanaged =>
            world.Spawn(archetype, entities, (Batch<T>)values, userIds, realm, partitions);

        /// <summary><c>Spawn</c> for a list.</summary>
        public static void Spawn<T>(this World world, Archetype archetype, Span<Entity> entities, List<T> values, Batch<ulong> userIds = default,
            Realm realm = default, Batch<Tag> partitions = default) where T : unmanaged =>
            world.Spawn(archetype, entities, (Batch<T>)values, userIds, realm, partitions);

        /// <summary><c>Spawn</c> for one value.</summary>
        public static void Spawn<T>(this World world, Archetype archetype, Span<Entity> entities, T values, Batch<ulong> userIds = default,
            Realm realm = default, Batch<Tag> partitions = default) where T : unmanaged =>
            world.Spawn(archetype, entities, (Batch<T>)values, userIds, realm, partitions);

        /// <summary><c>SetViewpoints</c> for a span.</summary>
        public static void SetViewpoints<T>(this Interest interest, Batch<ulong> observers, Span<T> points, int viewpoint = 0,
            Batch<Realm> realm = default) where T : unmanaged =>
            interest.SetViewpoints(observers, (Batch<T>)points, viewpoint, realm);

        /// <summary><c>SetViewpoints</c> for a read-only span.</summary>
        public static void SetViewpoints<T>(this Interest interest, Batch<ulong> observers, ReadOnlySpan<T> points, int viewpoint = 0,
            Batch<Realm> realm = default) where T : unmanaged =>
            interest.SetViewpoints(observers, (Batch<T>)points, viewpoint, realm);

        /// <summary><c>SetViewpoints</c> for a list.</summary>
        public static void SetViewpoints<T>(this Interest interest, Batch<ulong> observers, List<T> points, int viewpoint = 0,
            Batch<Realm> realm = default) where T : unmanaged =>
            interest.SetViewpoints(observers, (Batch<T>)points, viewpoint, realm);

        /// <summary><c>SetViewpoints</c> for one value.</summary>
        public static void SetViewpoints<T>(this Interest interest, Batch<ulong> observers, T points, int viewpoint = 0,
            Batch<Realm> realm = default) where T : unmanaged =>
            interest.SetViewpoints(observers, (Batch<T>)points, viewpoint, realm);

        /// <summary><c>SetTriggerSpheres</c> for a span.</summary>
        public static void SetTriggerSpheres<T>(this Interest interest, Batch<ulong> triggers, Span<T> centres, Lengths radius, Filter? filter = null,
            Batch<Realm> realm = default, Axis ignoredAxis = Axis.None, double sweep = 0) where T : unmanaged =>
            interest.SetTriggerSpheres(triggers, (Batch<T>)centres, radius, filter, realm, ignoredAxis, sweep);

        /// <summary><c>SetTriggerSpheres</c> for a read-only span.</summary>
        public static void SetTriggerSpheres<T>(this Interest interest, Batch<ulong> triggers, ReadOnlySpan<T> centres, Lengths radius,
            Filter? filter = null, Batch<Realm> realm = default, Axis ignoredAxis = Axis.None, double sweep = 0) where T : unmanaged =>
            interest.SetTriggerSpheres(triggers, (Batch<T>)centres, radius, filter, realm, ignoredAxis, sweep);

        /// <summary><c>SetTriggerSpheres</c> for a list.</summary>
        public static void SetTriggerSpheres<T>(this Interest interest, Batch<ulong> triggers, List<T> centres, Lengths radius, Filter? filter = null,
            Batch<Realm> realm = default, Axis ignoredAxis = Axis.None, double sweep = 0) where T : unmanaged =>
            interest.SetTriggerSpheres(triggers, (Batch<T>)centres, radius, filter, realm, ignoredAxis, sweep);

        /// <summary><c>SetTriggerSpheres</c> for one value.</summary>
        public static void SetTriggerSpheres<T>(this Interest interest, Batch<ulong> triggers, T centres, Lengths radius, Filter? filter = null,
            Batch<Realm> realm = default, Axis ignoredAxis = Axis.None, double sweep = 0) where T : unmanaged =>
            interest.SetTriggerSpheres(triggers, (Batch<T>)centres, radius, filter, realm, ignoredAxis, sweep);

        /// <summary><c>SetTriggerBoxes</c> for a span.</summary>
        public static void SetTriggerBoxes<T>(this Interest interest, Batch<ulong> triggers, Span<T> boxes, BoxLayout layout, Filter? filter = null,
            Batch<Realm> realm = default, Axis ignoredAxis = Axis.None, double sweep = 0, Batch<Entity> follows = default)
            where T : unmanaged =>
            interest.SetTriggerBoxes(triggers, (Batch<T>)boxes, layout, filter, realm, ignoredAxis, sweep, follows);

        /// <summary><c>SetTriggerBoxes</c> for a read-only span.</summary>
        public static void SetTriggerBoxes<T>(this Interest interest, Batch<ulong> triggers, ReadOnlySpan<T> boxes, BoxLayout layout,
            Filter? filter = null, Batch<Realm> realm = default, Axis ignoredAxis = Axis.None, double sweep = 0, Batch<Entity> follows = default)
            where T : unmanaged =>
            interest.SetTriggerBoxes(triggers, (Batch<T>)boxes, layout, filter, realm, ignoredAxis, sweep, follows);

        /// <summary><c>SetTriggerBoxes</c> for a list.</summary>
        public static void SetTriggerBoxes<T>(this Interest interest, Batch<ulong> triggers, List<T> boxes, BoxLayout layout, Filter? filter = null,
            Batch<Realm> realm = default, Axis ignoredAxis = Axis.None, double sweep = 0, Batch<Entity> follows = default)
            where T : unmanaged =>
            interest.SetTriggerBoxes(triggers, (Batch<T>)boxes, layout, filter, realm, ignoredAxis, sweep, follows);

        /// <summary><c>SetTriggerBoxes</c> for one value.</summary>
        public static void SetTriggerBoxes<T>(this Interest interest, Batch<ulong> triggers, T boxes, BoxLayout layout, Filter? filter = null,
            Batch<Realm> realm = default, Axis ignoredAxis = Axis.None, double sweep = 0, Batch<Entity> follows = default)
            where T : unmanaged =>
            interest.SetTriggerBoxes(triggers, (Batch<T>)boxes, layout, filter, realm, ignoredAxis, sweep, follows);

        /// <summary><c>QueryRadius</c> for a span.</summary>
        public static void QueryRadius<T>(this Stage stage, Span<T> centres, Lengths radius, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryRadius((Batch<T>)centres, radius, results, filter, realm, ignore, options);

        /// <summary><c>QueryRadius</c> for a read-only span.</summary>
        public static void QueryRadius<T>(this Stage stage, ReadOnlySpan<T> centres, Lengths radius, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryRadius((Batch<T>)centres, radius, results, filter, realm, ignore, options);

        /// <summary><c>QueryRadius</c> for a list.</summary>
        public static void QueryRadius<T>(this Stage stage, List<T> centres, Lengths radius, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryRadius((Batch<T>)centres, radius, results, filter, realm, ignore, options);

        /// <summary><c>QueryRadius</c> for one value.</summary>
        public static void QueryRadius<T>(this Stage stage, T centres, Lengths radius, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryRadius((Batch<T>)centres, radius, results, filter, realm, ignore, options);

        /// <summary><c>QueryBox</c> for a span.</summary>
        public static void QueryBox<T>(this Stage stage, Span<T> boxes, BoxLayout layout, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryBox((Batch<T>)boxes, layout, results, filter, realm, ignore, options);

        /// <summary><c>QueryBox</c> for a read-only span.</summary>
        public static void QueryBox<T>(this Stage stage, ReadOnlySpan<T> boxes, BoxLayout layout, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryBox((Batch<T>)boxes, layout, results, filter, realm, ignore, options);

        /// <summary><c>QueryBox</c> for a list.</summary>
        public static void QueryBox<T>(this Stage stage, List<T> boxes, BoxLayout layout, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryBox((Batch<T>)boxes, layout, results, filter, realm, ignore, options);

        /// <summary><c>QueryBox</c> for one value.</summary>
        public static void QueryBox<T>(this Stage stage, T boxes, BoxLayout layout, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryBox((Batch<T>)boxes, layout, results, filter, realm, ignore, options);

        /// <summary><c>QueryRay</c> for a span.</summary>
        public static void QueryRay<T>(this Stage stage, Span<T> origins, Batch<T> directions, Lengths length, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, RayMode mode = RayMode.First, Lengths radius = default,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QueryRay((Batch<T>)origins, directions, length, results, filter, realm, ignore, mode, radius, options);

        /// <summary><c>QueryRay</c> for a read-only span.</summary>
        public static void QueryRay<T>(this Stage stage, ReadOnlySpan<T> origins, Batch<T> directions, Lengths length, Results results,
            Filter? filter = null, Batch<Realm> realm = default, Batch<Entity> ignore = default, RayMode mode = RayMode.First,
            Lengths radius = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryRay((Batch<T>)origins, directions, length, results, filter, realm, ignore, mode, radius, options);

        /// <summary><c>QueryRay</c> for a list.</summary>
        public static void QueryRay<T>(this Stage stage, List<T> origins, Batch<T> directions, Lengths length, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, RayMode mode = RayMode.First, Lengths radius = default,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QueryRay((Batch<T>)origins, directions, length, results, filter, realm, ignore, mode, radius, options);

        /// <summary><c>QueryRay</c> for one value.</summary>
        public static void QueryRay<T>(this Stage stage, T origins, Batch<T> directions, Lengths length, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, RayMode mode = RayMode.First, Lengths radius = default,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QueryRay((Batch<T>)origins, directions, length, results, filter, realm, ignore, mode, radius, options);

        /// <summary><c>QuerySegment</c> for a span.</summary>
        public static void QuerySegment<T>(this Stage stage, Span<T> origins, Batch<T> ends, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, RayMode mode = RayMode.First, Lengths radius = default,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QuerySegment((Batch<T>)origins, ends, results, filter, realm, ignore, mode, radius, options);

        /// <summary><c>QuerySegment</c> for a read-only span.</summary>
        public static void QuerySegment<T>(this Stage stage, ReadOnlySpan<T> origins, Batch<T> ends, Results results,
            Filter? filter = null, Batch<Realm> realm = default, Batch<Entity> ignore = default, RayMode mode = RayMode.First,
            Lengths radius = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QuerySegment((Batch<T>)origins, ends, results, filter, realm, ignore, mode, radius, options);

        /// <summary><c>QuerySegment</c> for a list.</summary>
        public static void QuerySegment<T>(this Stage stage, List<T> origins, Batch<T> ends, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, RayMode mode = RayMode.First, Lengths radius = default,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QuerySegment((Batch<T>)origins, ends, results, filter, realm, ignore, mode, radius, options);

        /// <summary><c>QuerySegment</c> for one value.</summary>
        public static void QuerySegment<T>(this Stage stage, T origins, Batch<T> ends, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, RayMode mode = RayMode.First, Lengths radius = default,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QuerySegment((Batch<T>)origins, ends, results, filter, realm, ignore, mode, radius, options);

        /// <summary><c>QueryFrustum</c> for a span.</summary>
        public static void QueryFrustum<T>(this Stage stage, Span<T> planes, int planesEach, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryFrustum((Batch<T>)planes, planesEach, results, filter, realm, ignore, options);

        /// <summary><c>QueryFrustum</c> for a read-only span.</summary>
        public static void QueryFrustum<T>(this Stage stage, ReadOnlySpan<T> planes, int planesEach, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryFrustum((Batch<T>)planes, planesEach, results, filter, realm, ignore, options);

        /// <summary><c>QueryFrustum</c> for a list.</summary>
        public static void QueryFrustum<T>(this Stage stage, List<T> planes, int planesEach, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryFrustum((Batch<T>)planes, planesEach, results, filter, realm, ignore, options);

        /// <summary><c>QueryFrustum</c> for one value.</summary>
        public static void QueryFrustum<T>(this Stage stage, T planes, int planesEach, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryFrustum((Batch<T>)planes, planesEach, results, filter, realm, ignore, options);

        /// <summary><c>QueryNearest</c> for a span.</summary>
        public static void QueryNearest<T>(this Stage stage, Span<T> points, int k, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, double range = double.PositiveInfinity,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QueryNearest((Batch<T>)points, k, results, filter, realm, ignore, range, options);

        /// <summary><c>QueryNearest</c> for a read-only span.</summary>
        public static void QueryNearest<T>(this Stage stage, ReadOnlySpan<T> points, int k, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, double range = double.PositiveInfinity,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QueryNearest((Batch<T>)points, k, results, filter, realm, ignore, range, options);

        /// <summary><c>QueryNearest</c> for a list.</summary>
        public static void QueryNearest<T>(this Stage stage, List<T> points, int k, Results results, Filter? filter = null,
            Batch<Realm> realm = default, Batch<Entity> ignore = default, double range = double.PositiveInfinity,
            in QueryOptions options = default) where T : unmanaged =>
            stage.QueryNearest((Batch<T>)points, k, results, filter, realm, ignore, range, options);

        /// <summary><c>QueryNearest</c> for one value.</summary>
        public static void QueryNearest<T>(this Stage stage, T points, int k, Results results, Filter? filter = null, Batch<Realm> realm = default,
            Batch<Entity> ignore = default, double range = double.PositiveInfinity, in QueryOptions options = default) where T : unmanaged =>
            stage.QueryNearest((Batch<T>)points, k, results, filter, realm, ignore, range, options);
    }
}
