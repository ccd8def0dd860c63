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

    public static void ANullAndACollectionExpressionStillPass()
    {
        using var s = new Scene();
        Entity[] e = s.Add(X(1));
        s.World.QueryRadius([X(0)], 2, s.Hits, realm: null, ignore: null);
        InOrder(e, s.Hits[0]);
    }
}
