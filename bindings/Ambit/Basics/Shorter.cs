// The signatures that compiled programs call, of methods that have since gained an optional parameter. They have no
// defaults, so that new code takes the longer ones.
#nullable enable
#pragma warning disable CS1591
using System.ComponentModel;
using static System.ComponentModel.EditorBrowsableState;

namespace Ambit
{
    public partial class Stage
    {
        [EditorBrowsable(Never)]
        public void QueryRadius<T>(Batch<T> centres, Lengths radius, Results results, Filter? filter, Batch<Realm> realm, Batch<Entity> ignore)
            where T : unmanaged => QueryRadius(centres, radius, results, filter, realm, ignore, default);

        [EditorBrowsable(Never)]
        public void QueryRadius<T>(T[] centres, Lengths radius, Results results, Filter? filter, Batch<Realm> realm, Batch<Entity> ignore)
            where T : unmanaged => QueryRadius(centres, radius, results, filter, realm, ignore, default);

        [EditorBrowsable(Never)]
        public void QueryBox<T>(Batch<T> boxes, BoxLayout layout, Results results, Filter? filter, Batch<Realm> realm, Batch<Entity> ignore)
            where T : unmanaged => QueryBox(boxes, layout, results, filter, realm, ignore, default);

        [EditorBrowsable(Never)]
        public void QueryBox<T>(T[] boxes, BoxLayout layout, Results results, Filter? filter, Batch<Realm> realm, Batch<Entity> ignore)
            where T : unmanaged => QueryBox(boxes, layout, results, filter, realm, ignore, default);

        [EditorBrowsable(Never)]
        public void QueryRay<T>(Batch<T> origins, Batch<T> directions, Lengths length, Results results, Filter? filter, Batch<Realm> realm, Batch<Entity> ignore, RayMode mode, Lengths radius)
            where T : unmanaged => QueryRay(origins, directions, length, results, filter, realm, ignore, mode, radius, default);

        [EditorBrowsable(Never)]
        public void QueryRay<T>(T[] origins, Batch<T> directions, Lengths length, Results results, Filter? filter, Batch<Realm> realm, Batch<Entity> ignore, RayMode mode, Lengths radius)
            where T : unmanaged => QueryRay(origins, directions, length, results, filter, realm, ignore, mode, radius, default);

        [EditorBrowsable(Never)]
        public void QueryFrustum<T>(Batch<T> planes, int planesEach, Results results, Filter? filter, Batch<Realm> realm, Batch<Entity> ignore)
            where T : unmanaged => QueryFrustum(planes, planesEach, results, filter, realm, ignore, default);

        [EditorBrowsable(Never)]
        public void QueryFrustum<T>(T[] planes, int planesEach, Results results, Filter? filter, Batch<Realm> realm, Batch<Entity> ignore)
            where T : unmanaged => QueryFrustum(planes, planesEach, results, filter, realm, ignore, default);

        [EditorBrowsable(Never)]
        public void QueryNearest<T>(Batch<T> points, int k, Results results, Filter? filter, Batch<Realm> realm, Batch<Entity> ignore, double range)
            where T : unmanaged => QueryNearest(points, k, results, filter, realm, ignore, range, default);

        [EditorBrowsable(Never)]
        public void QueryNearest<T>(T[] points, int k, Results results, Filter? filter, Batch<Realm> realm, Batch<Entity> ignore, double range)
            where T : unmanaged => QueryNearest(points, k, results, filter, realm, ignore, range, default);
    }

    public sealed partial class Interest
    {
        [EditorBrowsable(Never)]
        public void SetTriggerSpheres<T>(Batch<ulong> triggers, Batch<T> centres, Lengths radius, Filter? filter, Batch<Realm> realm)
            where T : unmanaged => SetTriggerSpheres(triggers, centres, radius, filter, realm, Axis.None);

        [EditorBrowsable(Never)]
        public void SetTriggerSpheres<T>(Batch<ulong> triggers, T[] centres, Lengths radius, Filter? filter, Batch<Realm> realm)
            where T : unmanaged => SetTriggerSpheres(triggers, centres, radius, filter, realm, Axis.None);

        [EditorBrowsable(Never)]
        public void SetTriggerBoxes<T>(Batch<ulong> triggers, Batch<T> boxes, BoxLayout layout, Filter? filter, Batch<Realm> realm)
            where T : unmanaged => SetTriggerBoxes(triggers, boxes, layout, filter, realm, Axis.None);

        [EditorBrowsable(Never)]
        public void SetTriggerBoxes<T>(Batch<ulong> triggers, T[] boxes, BoxLayout layout, Filter? filter, Batch<Realm> realm)
            where T : unmanaged => SetTriggerBoxes(triggers, boxes, layout, filter, realm, Axis.None);
    }
}
