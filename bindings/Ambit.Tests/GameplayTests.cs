using static Ambit.Tests.Scene;

namespace Ambit.Tests;

/// <summary>Pairs, values with the hits, the options of queries, and changes.</summary>
static class GameplayTests
{
    record struct Padded(Vector4 Centre, Vector4 Half);
    record struct Spaced(Vector3 Centre, float Mass, Vector3 Half, float Drag);
    record struct Trailing(Vector3 Centre, Vector3 Half, float Mass, float Drag);
    record struct Plain(float X, float Y, float Z, float Pad, float Width, float Height, float Depth, float End);

    struct Apart
    {
        public Vector3 Centre;
        public long Owner;
        public Vector3 Half;
    }

    public static void PairsEqualAScan()
    {
        using var s = new Scene();
        Vector3[] points = Scatter(600, 5, 40);
        Entity[] all = s.Add(points);
        s.World.Write(s.Health, all, Enumerable.Range(0, all.Length).Select(i => new Health(i)).ToArray());
        Pairs pairs = new Pairs(Report.Entities | Report.UserIds | Report.Distances, Format.Float2, capacity: 1).Second.With(s.Health);
        s.World.QueryPairs(5, pairs, ignoredAxis: Axis.Y);
        Vector2 Between(ulong a, ulong b) => new(points[b].X - points[a].X, points[b].Z - points[a].Z);
        var found = new List<(ulong, ulong)>();
        for (int i = 0; i < pairs.Count; i++)
        {
            (ulong a, ulong b) = (pairs.First.UserIds[i], pairs.Second.UserIds[i]);
            Equal((all[a], all[b]), (pairs.First.Entities[i], pairs.Second.Entities[i]));
            Equal((Between(a, b), (double)Between(a, b).Length()), (pairs.Offsets<Vector2>()[i], pairs.Distances[i]));
            Equal((new Health((int)b), false), (pairs.Second.Values(s.Health)[i], pairs.Second.Missing(s.Health)[i]));
            found.Add((Math.Min(a, b), Math.Max(a, b)));
        }
        IEnumerable<ulong> ids = Enumerable.Range(0, all.Length).Select(i => (ulong)i);
        AnyOrder(from a in ids from b in ids where a < b && Between(a, b).LengthSquared() <= 25 select (a, b), found.ToArray());
        Throws<InvalidOperationException>(() => pairs.Offsets<Vector3>(), "Format");
        Throws<InvalidOperationException>(() => pairs.First.Values(s.Health), "With(");
    }

    public static void PairsTakeTwoFiltersAndLeaveOutStaticOnes()
    {
        using var s = new Scene();
        s.Add(s.Crate, [new Box(X(0), new(2)), new Box(X(1), new(3))]);
        Entity point = s.Add(X(3))[0];
        var pairs = new Pairs();
        s.World.QueryPairs(0, pairs, new Filter().With(s.Point), new Filter());
        InOrder([point], pairs.First.Entities);
        var counted = new Pairs(Report.Counts);
        s.World.QueryPairs(0, counted, withStatic: true);
        Equal(2, counted.Count);
        Refused(Status.Argument, () => s.World.QueryPairs(-1, counted), "distance");
    }

    public static void ValuesComeWithTheHitsAndAllocateNothing()
    {
        using var s = new Scene();
        Entity[] points = s.Add(Enumerable.Range(1, 40).Select(i => X(i)).ToArray());
        s.Add(s.Sphere, [new Ball(X(0), 0)]);
        s.World.Write(s.Health, points, new Health(7));
        Results hits = new Results(Report.Counts, capacity: 1).With(s.Health).With(s.Position);
        (Filter?[] filters, Vector3[] origin) = ([null], [X(0)]);
        void Ask() => s.World.QueryNearest(origin, 30, hits, options: new() { Filters = filters, FilterIndices = 0, Cones = Cones.Of(Batch.Of(X(1)), 1) });
        Ask();
        long before = GC.GetAllocatedBytesForCurrentThread();
        Ask();
        Equal(before, GC.GetAllocatedBytesForCurrentThread());
        InOrder(Enumerable.Range(0, 30).Select(i => X(i)).ToArray(), hits.AllValues(s.Position));
        InOrder([new Health(0), new Health(7)], hits.Values(s.Health, 0)[..2]);
        InOrder([true, false], hits.Missing(s.Health, 0)[..2]);
        Throws<ArgumentException>(() => s.World.ListInvalid(new Results().With(new Component<long>(s.Health.Value))), "bytes");
    }

    public static void EachQueryHasItsOwnConeAndFilter()
    {
        using var s = new Scene();
        Entity[] points = s.Add(X(5), X(-5));
        Entity ball = s.Add(s.Sphere, [new Ball(X(3), 1)])[0];
        Filter any = new Filter().WithAny(s.Sphere).Without(s.Burning).WithAny(s.Crate).With(s.Sphere);
        InOrder([s.Sphere, s.Crate], any.AnyOf);
        InOrder([s.Burning], any.NoneOf);
        s.World.QueryRadius(new Vector3[3], 9, s.Hits, options: new()
        {
            Cones = Cones.Of([X(1), X(-1), X(1)], new[] { 0.1f, 0.1f, MathF.PI }),
            Filters = new[] { new Filter().With(s.Point), any },
            FilterIndices = new[] { 0, 0, 1 },
        });
        InOrder([points[0], points[1], ball], [.. s.Hits[0], .. s.Hits[1], .. s.Hits[2]]);
        Throws<ArgumentException>(() => s.World.QueryRadius([X(0)], 9, s.Hits, options: new() { Cones = Cones.Of([Vector2.One], 1) }), "format");
        Refused(Status.Argument, () => s.World.QueryRadius([X(0)], 9, s.Hits, options: new() { Cones = Cones.Of([X(1)], 45) }), "radians");
    }

    public static void QueriesAndTriggersCanIgnoreAnAxis()
    {
        using var s = new Scene();
        Entity[] unit = s.Add(new Vector3(31, 70, 41));
        var (circle, square) = (new[] { new Vector2(30, 40) }, new[] { new Vector4(30, 40, 2, 2) });
        s.World.QueryRadius(circle, 4, s.Hits, options: new() { IgnoredAxis = Axis.Y });
        InOrder(unit, s.Hits[0]);
        s.World.QueryNearest(circle, 1, s.Hits, range: 4, options: new() { IgnoredAxis = Axis.Y });
        InOrder(unit, s.Hits[0]);
        s.World.QueryBox(square, BoxLayout.MinSize, s.Hits, options: new() { IgnoredAxis = Axis.Y });
        InOrder(unit, s.Hits[0]);
        s.World.QueryRay(circle, Vector2.One, 9, s.Hits, radius: 0.1, options: new() { IgnoredAxis = Axis.Y });
        InOrder(unit, s.Hits[0]);
        Interest zones = s.World.CreateInterest();
        zones.SetTriggerSpheres(1, circle, 4, ignoredAxis: Axis.Y);
        zones.SetTriggerBoxes(2, square, BoxLayout.MinSize, ignoredAxis: Axis.Y);
        zones.Resolve();
        Equal((1, 1, Axis.Y), (zones.Entered(1).Count, zones.Entered(2).Count, zones.DescribeObserver(1).IgnoredAxis));
    }

    public static void SweepsAndFrustaAreExact()
    {
        using var s = new Scene();
        s.Add(s.Crate, [new Box(new(0.8f), new(2))]);
        Plane[] corner = [new(-1, 1, 0, -1), new(0, -1, 0, 1)];
        s.World.QueryRay([Vector3.Zero], new Vector3(-1), 9, s.Hits, radius: 1);
        Equal(0, s.Hits.Total);
        s.World.QueryFrustum(corner, 2, s.Hits);
        Equal(0, s.Hits.Total);
    }

    public static void APaddedBoxIsDescribedOrRefused()
    {
        static void Check<T>(Batch<T> box, T value, Func<ArchetypeBuilder, ArchetypeBuilder>? field, int second) where T : unmanaged
        {
            using var s = new Scene();
            Entity[] points = s.Add(new Vector3(23, 1, 1), new Vector3(20, 1.5f, 0));
            s.World.QueryBox(box, BoxLayout.CentreHalf, s.Hits);
            InOrder([points[0]], s.Hits[0]);
            if (field == null) return;
            Archetype archetype = field(s.World.Archetype("Padded")).Register();
            Entity entity = s.Add(archetype, [value])[0];
            AnyOrder([points[0], entity], s.Near(new Vector3(23, 1, 1), 0));
            InOrder([points[1]], s.Near(new Vector3(20, 1.5f, 0), 0));
            Equal(second, s.World.DescribeArchetype(archetype).Field!.SecondOffset);
        }
        var (centre, half, layout) = (X(20), new Vector3(3, 1, 1), BoxLayout.CentreHalf);
        var (padded, spaced, trailing) = (new Padded(new(centre, 9), new(half, 9)), new Spaced(centre, 9, half, 9), new Trailing(centre, half, 9, 9));
        var (plain, apart) = (new Plain(20, 0, 0, 9, 3, 1, 1, 9), new Apart { Centre = centre, Owner = 1, Half = half });
        Check(Batch.Of(padded), padded, a => a.WithBox<Padded>(layout), 16);
        Check(Batch.Of(spaced), spaced, a => a.WithBox<Spaced>(layout, format: Format.Float3), 16);
        Check(Batch.Of(trailing).As(Format.Float3), trailing, a => a.WithBox<Trailing>(layout, format: Format.Float3), 12);
        Check(Batch.Of(apart).As(Format.Float3), apart, a => a.WithBox(layout, (ref Apart it) => ref it.Centre, (ref Apart it) => ref it.Half), 24);
        Check(Batch.Of(plain).As(Format.Float3, 16), plain, null, 16);
        Throws<ArgumentException>(() => Check(Batch.Of(plain).As(Format.Float3), plain, null, 0), "padded");
        Throws<ArgumentException>(() => Check(Batch.Of(plain).As(Format.Float3, 24), plain, null, 0), "byte 24");
    }

    public static void ABoxMayComeInAnyOrder()
    {
        using var s = new Scene();
        var (dragged, layout) = (new[] { new Vector4(9, 9, -5, -5) }, BoxLayout.MinSize | BoxLayout.AnyOrder);
        Archetype sprite = s.World.Archetype("Sprite").WithBox<Vector4>(layout).Register();
        Entity[] mirrored = s.Add(sprite, dragged);
        Refused(Status.Argument, () => s.World.QueryBox(dragged, BoxLayout.MinSize, s.Hits), "negative size");
        s.World.QueryBox(dragged, layout, s.Hits);
        InOrder(mirrored, s.Hits[0]);
        Equal(layout, s.World.DescribeArchetype(sprite).Field!.Layout);
    }

    public static void AShotIsJudgedInThePast()
    {
        using var s = new Scene();
        Component<Vector3> place = s.World.RegisterComponent<Vector3>("Place", history: 4);
        Entity[] targets = s.Add(s.World.Archetype("Target").WithFixedSphere(1, place).Register(), [X(0), X(100)]);
        s.World.Commit(1);
        s.World.Despawn(targets[0]);
        s.World.Write(place, targets[1], X(110));
        s.World.Commit(2);
        Results hits = new Results().With(place);
        s.World.QueryRay([new Vector3(0, -9, 0), new Vector3(105, -9, 0)], Vector3.UnitY, 20, hits, ignore: new[] { Entity.None, targets[0] },
            options: new() { Tick = 1, Fraction = 0.5, Jump = 20 });
        InOrder(targets, [.. hits[0], .. hits[1]]);
        InOrder([X(105)], hits.Values(place, 1));
        Refused(Status.History, () => s.World.QueryRadius([X(0)], 1, hits, options: new() { Tick = 3 }), "Place");
        Refused(Status.Argument, () => s.World.QueryRadius([X(0)], 1, hits, options: new() { Fraction = 0.5 }), "fraction");
    }

    public static void ComponentsComeAndGo()
    {
        using var s = new Scene();
        Entity entity = s.Add(X(1))[0];
        var (mana, blessed) = (s.World.RegisterComponent("Mana", 5), s.World.RegisterTag("Blessed"));
        s.World.ConfigureEvents(EventKind.Added | EventKind.Removed | EventKind.Converted);
        s.World.Add(mana, entity);
        s.World.Add(blessed, entity);
        s.World.Remove(s.Health, entity);
        s.World.Commit();
        InOrder<Id>([mana, blessed], All(s.World.Events(EventKind.Added)).Select(e => e.To).ToArray());
        Equal<Id>(s.Health, s.World.Events(EventKind.Removed)[0].From);
        Equal(5, s.World.Get(mana, entity));

        s.World.ConvertTo(s.Sphere, entity, s.World.Component<Ball>().From(new Ball(X(50), 2)));
        s.World.Add(mana, entity, 9);
        s.World.MoveToPartition(s.Resting, entity);
        Equal(Status.Dropped, s.World.Commit());
        Equal<Id>(s.Sphere, s.World.Events(EventKind.Converted)[0].To);
        Equal(9, s.World.Get(mana, entity));
        InOrder([entity], s.Near(X(52), 0));

        s.World.ConvertTo(s.Point, entity, partitions: s.Resting);
        s.World.Commit();
        InOrder([entity], s.Near(X(0), 0, new Filter().With(s.Resting)));
        Refused(Status.Unknown, () => s.World.Add(s.Burning, entity), "component or tag");
    }

    public static void ARealmGetsANewGridInPlace()
    {
        using var s = new Scene();
        Entity[] all = s.Add(Scatter(300, 3));
        s.World.Regrid(new Grid((-50, -50, 0), (50, 50, 0), 4));
        s.World.Commit();
        Equal(4, s.World.GetGrid().CellSize);
        AnyOrder(all, s.Near(X(0), 999));
    }
}
