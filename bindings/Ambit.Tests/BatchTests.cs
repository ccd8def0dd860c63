using static Ambit.Tests.Scene;

namespace Ambit.Tests;

/// <summary>Lists, spans and single values, passed as they are.</summary>
static class BatchTests
{
    public static void EveryKindOfBatchPassesToASpawnAndAQuery()
    {
        using var s = new Scene();
        World world = s.World;
        List<Vector3> list = new(capacity: 9) { X(10), X(20) };
        Span<Vector3> span = [X(30), X(40)];
        ReadOnlySpan<Vector3> readOnly = [X(50), X(60)];
        var e = new Entity[10];
        world.Spawn(s.Point, e.AsSpan(0, 2), list, userIds: new List<ulong> { 7, 8 });
        world.Spawn(s.Point, e.AsSpan(2, 2), span);
        world.Spawn(s.Point, e.AsSpan(4, 2), readOnly);
        world.Spawn(s.Point, e.AsSpan(6, 2), X(70));
        world.Spawn(s.Point, e.AsSpan(8, 2), s.Health.From(new List<Health> { new(1), new(2) }), s.Position.From(X(90)));
        world.Commit();
        Equal(new Health(2), world.Get(s.Health, e[9]));

        world.QueryRadius(list, new List<float> { 1, 10 }, s.Hits, ignore: new List<Entity> { e[9], e[1] });
        InOrder([7ul], s.Hits.UserIds(0));
        AnyOrder([e[0], e[2]], s.Hits[1]);
        world.QueryNearest(span, 1, s.Hits, ignore: e.AsSpan(8));
        InOrder([e[3]], s.Hits[1]);
        world.QueryRadius(readOnly, 1, s.Hits, ignore: new[] { e[4], e[4] });
        InOrder([e[5]], s.Hits.AllEntities);
        world.QueryRadius(new Double3(70, 0, 0), new List<double> { 1 }, s.Hits, realm: default(Realm));
        AnyOrder(e[6..8], s.Hits[0]);
        world.QueryRay(X(25), new List<Vector3> { X(-1), X(1) }, 99, s.Hits, radius: 1, ignore: (ReadOnlySpan<Entity>)e.AsSpan(8));
        InOrder([e[1], e[2]], [s.Hits[0][0], s.Hits[1][0]]);
        world.QueryBox(new Box(X(0), X(25)), BoxLayout.MinMax, s.Hits, ignore: Batch.Of(e[0]));
        InOrder([e[1]], s.Hits[0]);
    }

    static readonly Vector3[] Points = [X(0)];
    static readonly Box[] Boxes = [new(X(0), X(9))];
    static readonly Plane[] Planes = [new(1, 0, 0, 0)];

    static ReadOnlySpan<T> ReadOnly<T>(T[] values) => values;

    public static void EveryKindOfBatchPassesToEachQuery()
    {
        using var s = new Scene();
        World world = s.World;
        Realm cave = world.CreateRealm(Scene.Grid);
        Entity[] e = s.Add(s.Point, [X(1), X(2)], cave);
        void Finds(Action query)
        {
            world.ListInvalid(s.Hits); // Empties the results.
            query();
            InOrder([e[1]], s.Hits[0]);
        }

        Finds(() => world.QueryRadius(Points.AsSpan(), 9, s.Hits, null, cave, e[0]));
        Finds(() => world.QueryRadius(ReadOnly(Points), 9, s.Hits, null, cave, e[0]));
        Finds(() => world.QueryRadius(Points.ToList(), 9, s.Hits, null, cave, e[0]));
        Finds(() => world.QueryRadius(Points[0], 9, s.Hits, null, cave, e[0]));

        Finds(() => world.QueryBox(Boxes.AsSpan(), BoxLayout.MinMax, s.Hits, null, cave, e[0]));
        Finds(() => world.QueryBox(ReadOnly(Boxes), BoxLayout.MinMax, s.Hits, null, cave, e[0]));
        Finds(() => world.QueryBox(Boxes.ToList(), BoxLayout.MinMax, s.Hits, null, cave, e[0]));
        Finds(() => world.QueryBox(Boxes[0], BoxLayout.MinMax, s.Hits, null, cave, e[0]));

        Finds(() => world.QueryRay(Points.AsSpan(), X(1), 9, s.Hits, null, cave, e[0], RayMode.All, 1));
        Finds(() => world.QueryRay(ReadOnly(Points), X(1), 9, s.Hits, null, cave, e[0], RayMode.All, 1));
        Finds(() => world.QueryRay(Points.ToList(), X(1), 9, s.Hits, null, cave, e[0], RayMode.All, 1));
        Finds(() => world.QueryRay(Points[0], X(1), 9, s.Hits, null, cave, e[0], RayMode.All, 1));

        Finds(() => world.QuerySegment(Points.AsSpan(), X(9), s.Hits, null, cave, e[0], RayMode.All, 1));
        Finds(() => world.QuerySegment(ReadOnly(Points), X(9), s.Hits, null, cave, e[0], RayMode.All, 1));
        Finds(() => world.QuerySegment(Points.ToList(), X(9), s.Hits, null, cave, e[0], RayMode.All, 1));
        Finds(() => world.QuerySegment(Points[0], X(9), s.Hits, null, cave, e[0], RayMode.All, 1));

        Finds(() => world.QueryFrustum(Planes.AsSpan(), 1, s.Hits, null, cave, e[0]));
        Finds(() => world.QueryFrustum(ReadOnly(Planes), 1, s.Hits, null, cave, e[0]));
        Finds(() => world.QueryFrustum(Planes.ToList(), 1, s.Hits, null, cave, e[0]));
        Finds(() => world.QueryFrustum(Planes[0], 1, s.Hits, null, cave, e[0]));

        Finds(() => world.QueryNearest(Points.AsSpan(), 9, s.Hits, null, cave, e[0], 9));
        Finds(() => world.QueryNearest(ReadOnly(Points), 9, s.Hits, null, cave, e[0], 9));
        Finds(() => world.QueryNearest(Points.ToList(), 9, s.Hits, null, cave, e[0], 9));
        Finds(() => world.QueryNearest(Points[0], 9, s.Hits, null, cave, e[0], 9));
    }

    public static void EveryKindOfBatchPlacesTriggersAndViewpoints()
    {
        using var s = new Scene();
        Realm cave = s.World.CreateRealm(Scene.Grid);
        s.Add(s.Point, [X(1), X(2)], cave);
        Interest interest = s.World.CreateInterest();
        ulong next = 1;
        Interest Add(ulong observer)
        {
            interest.AddObservers(observer);
            return interest;
        }
        void Sees(Action<ulong> place)
        {
            ulong id = next++;
            place(id);
            interest.Resolve();
            Equal(2, interest.Entered(id).Count);
        }

        Sees(id => interest.SetTriggerSpheres(id, Points.AsSpan(), 9, null, cave));
        Sees(id => interest.SetTriggerSpheres(id, ReadOnly(Points), 9, null, cave));
        Sees(id => interest.SetTriggerSpheres(id, Points.ToList(), 9, null, cave));
        Sees(id => interest.SetTriggerSpheres(id, Points[0], 9, null, cave));

        Sees(id => interest.SetTriggerBoxes(id, Boxes.AsSpan(), BoxLayout.MinMax, null, cave));
        Sees(id => interest.SetTriggerBoxes(id, ReadOnly(Boxes), BoxLayout.MinMax, null, cave));
        Sees(id => interest.SetTriggerBoxes(id, Boxes.ToList(), BoxLayout.MinMax, null, cave));
        Sees(id => interest.SetTriggerBoxes(id, Boxes[0], BoxLayout.MinMax, null, cave));

        Sees(id => Add(id).SetViewpoints(id, Points.AsSpan(), 0, cave));
        Sees(id => Add(id).SetViewpoints(id, ReadOnly(Points), 0, cave));
        Sees(id => Add(id).SetViewpoints(id, Points.ToList(), 0, cave));
        Sees(id => Add(id).SetViewpoints(id, Points[0], 0, cave));
    }

    public static void EveryKindOfBatchDecidesTiers()
    {
        using var s = new Scene();
        World world = s.World;
        Realm cave = world.CreateRealm(Scene.Grid);
        s.Add(s.Point, [X(1)], cave);
        world.ConfigureTiers([1, Period.Never], [100, 200], defaultTier: 1);
        Schedule schedule = world.CreateSchedule(s.Moving);
        int Due()
        {
            int count = 0;
            foreach (Phase phase in schedule.Advance(1).Phases) count += phase.EndJob - phase.FirstJob;
            return count;
        }
        void Runs(Action claim)
        {
            world.SetTierViewpoints(Array.Empty<Vector3>());
            world.PaintTiers(Array.Empty<Box>(), BoxLayout.MinMax, 0);
            Equal(0, Due());
            claim();
            Equal(1, Due());
        }

        Runs(() => world.SetTierViewpoints(Points.AsSpan(), cave));
        Runs(() => world.SetTierViewpoints(ReadOnly(Points), cave));
        Runs(() => world.SetTierViewpoints(Points.ToList(), cave));
        Runs(() => world.SetTierViewpoints(Points[0], cave));

        Runs(() => world.PaintTiers(Boxes.AsSpan(), BoxLayout.MinMax, 0, cave));
        Runs(() => world.PaintTiers(ReadOnly(Boxes), BoxLayout.MinMax, 0, cave));
        Runs(() => world.PaintTiers(Boxes.ToList(), BoxLayout.MinMax, 0, cave));
        Runs(() => world.PaintTiers(Boxes[0], BoxLayout.MinMax, 0, cave));
    }

    public static void ConesAndTheOtherCallsTakeThemToo()
    {
        using var s = new Scene();
        List<Entity> e = [.. s.Add(X(-5), X(5))];
        List<Vector3> ahead = [X(1)];
        void Sees(Cones cones)
        {
            s.World.QueryRadius(Vector3.Zero, 9, s.Hits, options: new() { Cones = cones });
            InOrder([e[1]], s.Hits[0]);
        }
        Sees(Cones.Of(ahead, 1));
        Sees(Cones.Of(ahead[0], 1));
        Sees(Cones.Of(ahead.ToArray(), 1));
        Sees(Cones.Of(ahead.ToArray().AsSpan(), 1));
        Sees(Cones.Of((ReadOnlySpan<Vector3>)ahead.ToArray(), 1));

        List<Health> written = [new(3), new(4)], read = [default, default];
        long Frame()
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            s.World.Write(s.Health, e, written);
            s.World.Read(s.Health, e, read);
            return GC.GetAllocatedBytesForCurrentThread() - before;
        }
        Frame();
        Equal(0, Frame());
        InOrder([.. written], read.ToArray());
        Throws<ArgumentException>(() => s.World.Write(s.Health, e, new List<Health>()), "values has 0 elements");
    }

    public static void ACollectionExpressionPassesAndANullArrayOrListIsLeftOut()
    {
        using var s = new Scene();
        Entity[] e = s.Add(X(1));
        s.World.QueryRadius([X(0)], 2, s.Hits, realm: (Realm[]?)null, ignore: (List<Entity>?)null);
        InOrder(e, s.Hits[0]);
    }
}
