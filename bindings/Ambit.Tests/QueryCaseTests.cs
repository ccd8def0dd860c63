using static Ambit.Tests.Scene;

namespace Ambit.Tests;

/// <summary>Faults that spatial indexes are known to have.</summary>
static class QueryCaseTests
{
    static readonly Vector3 Origin = Vector3.Zero;

    public static void TheBoundaryIsAHit()
    {
        using var s = new Scene();
        InOrder(s.Add(new Vector3(3, 4, 0)), s.Near(Origin, 5));
    }

    public static void EntitiesAskWithinRangesOfTheirOwn()
    {
        using var s = new Scene();
        Entity[] units = s.Add(X(0), X(2), X(7), X(20));
        s.World.QueryNearestTo(units, 1, s.Hits, options: new() { Range = new float[] { 9, 9, 9, 9 }, LeastRange = 3 });
        Entity[][] targets = [[units[2]], [units[2]], [units[1]], []];
        for (int i = 0; i < units.Length; i++) InOrder(targets[i], s.Hits[i]);
        s.World.QueryRadiusAround(units[0], 99, s.Hits, ignore: units.AsSpan(1, 2), options: new() { IgnoreCount = 2 });
        InOrder([units[3]], s.Hits[0]);
        s.World.QueryRadiusAround(units, new double[] { 99, 1, 1, 1 }, s.Hits, options: new() { Any = true });
        Equal((1, 0), (s.Hits[0].Length, s.Hits[1].Length));
        s.World.QueryNearestTo(Array.Empty<Entity>(), 1, s.Hits);
        Equal(0, s.Hits.Total);
    }

    public static void AskersMatchAPairByPairModel()
    {
        using var s = new Scene();
        Vector3[] points = Scatter(300, 3, 40);
        Entity[] e = s.Add(points);
        Unit[] units = e.Select((entity, i) => new Unit { Entity = entity, Reach = i % 25 }).ToArray();
        float[] least = e.Select((_, i) => (float)(i % 7)).ToArray();
        IEnumerable<Entity> Between(int asker, float near, float far) =>
            from i in Enumerable.Range(0, e.Length)
            let squared = Vector3.DistanceSquared(points[i], points[asker])
            where i != asker && squared >= near * near && squared <= far * far
            orderby squared, e[i].Value
            select e[i];

        Batch<Entity> askers = Batch.Field(units, (ref Unit u) => ref u.Entity);
        Batch<float> reaches = Batch.Field(units, (ref Unit u) => ref u.Reach);
        s.World.QueryRadiusAround(askers, reaches, s.Hits);
        for (int i = 0; i < e.Length; i++) AnyOrder(Between(i, 0, units[i].Reach), s.Hits[i]);
        s.World.QueryNearestTo(askers, 3, s.Hits, range: 20, options: new() { Range = reaches, LeastRange = least });
        for (int i = 0; i < e.Length; i++) InOrder(Between(i, least[i], Math.Min(units[i].Reach, 20)).Take(3).ToArray(), s.Hits[i]);
    }

    public static void OneRangeServesAllEvenIfItIsZero()
    {
        using var s = new Scene();
        Entity[] units = s.Add(X(0), X(2), X(7));
        s.World.QueryNearest(Origin, 9, s.Hits, options: new() { Range = 2 });
        InOrder(units[..2], s.Hits[0]);
        s.World.QueryNearest(Origin, 9, s.Hits, options: new() { Range = 0 });
        InOrder(units[..1], s.Hits[0]);
        Throws<ArgumentException>(() => s.World.QueryRadius(Origin, 9, s.Hits, options: new() { Range = 2 }), "nearest");
        Throws<ArgumentException>(() => s.World.QueryRadius(Origin, 9, s.Hits, ignore: units, options: new() { IgnoreCount = 2 }), "ignore");
        Throws<ArgumentOutOfRangeException>(() => s.World.QueryRadius(Origin, 9, s.Hits, options: new() { IgnoreCount = 33 }), "32");
    }

    public static void AskersStayExactFarFromTheOrigin()
    {
        using var s = new Scene();
        Archetype star = s.World.Archetype("Star").WithPoint<Double3>().Register();
        Entity[] stars = s.Add(star, new Double3[] { (1e9 + 1, 0, 0), (1e9 + 1.001, 0, 0), (1e9 + 1.003, 0, 0) });
        s.World.QueryRadiusAround(stars[0], 0.002, s.Hits);
        InOrder([stars[1]], s.Hits[0]);
    }

    public static void ASegmentEndsWhereItIsToldAndMayHaveNoLength()
    {
        using var s = new Scene();
        Entity[] units = s.Add(X(0), X(7), X(20));
        s.World.QuerySegment([X(-5), X(20)], new[] { X(10), X(20) }, s.Hits, mode: RayMode.All, radius: 1);
        InOrder(units[..2], s.Hits[0]);
        InOrder(units[2..], s.Hits[1]);
        s.World.QuerySegment(Batch.Of(X(3)), new[] { X(5), X(30) }, s.Ranked, radius: 1);
        Equal(0, s.Ranked.CountOf(0));
        InOrder([3.0], s.Ranked.Distances(1));
    }

    public static void BothSidesOfZeroAreFound()
    {
        using var s = new Scene();
        AnyOrder(s.Add(X(-0.5f), X(0.5f)), s.Near(Origin, 0.6));
    }

    public static void APointOnACellFaceIsHitOnceFromEitherSide()
    {
        using var s = new Scene();
        Entity[] point = s.Add(new Vector3(32, 1, 1));
        InOrder(point, s.Within(new(30, 0, 0), new(32, 2, 2)));
        InOrder(point, s.Within(new(32, 0, 0), new(34, 2, 2)));
    }

    public static void AHugeRadiusExaminesOnlyOccupiedCells()
    {
        using var s = new Scene();
        AnyOrder(s.Add(X(-900), X(0), X(900)), s.Near(Origin, 1e30));
        True(s.World.GetTelemetry().CellsExamined <= 3);
    }

    public static void APointOutOfBoundsIsFoundWhereItIs()
    {
        using var s = new Scene();
        InOrder(s.Add(X(5000)), s.Near(X(5000), 1));
        Equal(0, s.Near(X(1024), 1).Length);
        Equal(1, s.World.GetTelemetry().ClampedEntities);
    }

    public static void AHugeBoxIsHitOnceAndCostsNothingWhenGone()
    {
        using var s = new Scene();
        s.Add(Scatter(500, 1, 300).Select(p => p with { Z = 0 }).ToArray());
        long CellsExamined()
        {
            s.World.ResetTelemetry();
            s.Near(X(100), 20);
            return s.World.GetTelemetry().CellsExamined;
        }
        long before = CellsExamined();
        Entity[] box = s.Add(s.Crate, [new Box(new(-250), new(250))]);
        InOrder(box, s.Near(new Vector3(249), 1));
        Equal(1, s.World.GetTelemetry().OversizedEntities);
        s.World.Despawn(box);
        s.World.Commit();
        Equal(before, CellsExamined());
    }

    public static void ASphereIsNotItsBox()
    {
        using var s = new Scene();
        Entity[] ball = s.Add(s.Sphere, [new Ball(Origin, 1)]);
        Equal(0, s.Within(new(0.8f), new(2)).Length);
        InOrder(ball, s.Within(new(0.5f), new(2)));
    }

    public static void AHeapIsFoundWholeAndTiesGoToTheLowerHandle()
    {
        using var s = new Scene();
        Entity[] heap = s.Add(Enumerable.Repeat(X(7), 10_000).ToArray());
        AnyOrder(heap, s.Near(X(7), 0));
        s.World.QueryNearest([X(7)], 3, s.Ranked);
        InOrder(heap.Order().Take(3).ToArray(), s.Ranked[0]);
    }

    public static void NearestCrossesEmptyCellsAndCountsWhatThereIs()
    {
        using var s = new Scene();
        Entity[] far = s.Add(X(20 * 32), X(21 * 32));
        s.World.QueryNearest([Origin], 8, s.Ranked);
        InOrder(far, s.Ranked[0]);
        Equal(2, s.Ranked.CountOf(0));
    }

    public static void ARayHitsTheNearestBoxAtItsFaceOrAtZeroFromInside()
    {
        using var s = new Scene();
        Box[] farToNear = Enumerable.Range(0, 100).Reverse().Select(i => new Box(new(4 + 5 * i, -1, -1), new(6 + 5 * i, 1, 1))).ToArray();
        Entity nearest = s.Add(s.Crate, farToNear)[^1];
        s.World.QueryRay([Origin, X(5)], X(1), double.PositiveInfinity, s.Ranked);
        InOrder([nearest], s.Ranked[0]);
        InOrder([4.0], s.Ranked.Distances(0));
        InOrder([0.0], s.Ranked.Distances(1));
    }

    public static void ARayWithoutADirectionIsNamed()
    {
        using var s = new Scene();
        Vector3[] directions = [.. Enumerable.Repeat(X(1), 37), Origin];
        Refused(Status.Argument, () => s.World.QueryRay(Batch.Of(Origin), directions, 10, s.Ranked), "37");
    }

    public static void DoublesStayExactFarFromTheOrigin()
    {
        using var s = new Scene();
        Archetype star = s.World.Archetype("Star").WithPoint<Double3>().Register();
        Double3[] stars = [(1e9, 0, 0), (1e9 + 0.001, 0, 0)];
        InOrder([s.Add(star, stars)[1]], s.Near(stars[1], 0.0005));
    }

    public static void ABufferThatIsTooSmallGrows()
    {
        using var s = new Scene();
        Entity[] all = s.Add(Scatter(48, 2, 5));
        var hits = new Results(capacity: 1);
        s.World.QueryRadius([Origin], 100, hits);
        AnyOrder(all, hits[0]);
        Equal(48, hits.Total);
    }
}
