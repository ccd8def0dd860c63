using static Ambit.Tests.Scene;

namespace Ambit.Tests;

/// <summary>Every query and argument, against a scan.</summary>
static class QueryTests
{
    static readonly Vector3[] Points = Scatter(2000, 1), Centres = Scatter(40, 2);

    static int[] Scan(Func<Vector3, bool> hit) => Enumerable.Range(0, Points.Length).Where(i => hit(Points[i])).ToArray();

    static void Agrees(Results hits, Entity[] entities, int queries, Func<int, Vector3, bool> hit)
    {
        Equal(queries, hits.ListCount);
        long total = 0;
        for (int q = 0; q < queries; q++)
        {
            int[] expected = Scan(p => hit(q, p));
            AnyOrder(expected.Select(i => entities[i]), hits[q]);
            InOrder(hits[q].ToArray().Select(e => (ulong)Array.IndexOf(entities, e)).ToArray(), hits.UserIds(q));
            InOrder(hits[q].ToArray(), hits.AllEntities.Slice(hits.StartOf(q), hits.CountOf(q)));
            InOrder(hits.UserIds(q).ToArray(), hits.AllUserIds.Slice(hits.StartOf(q), hits.CountOf(q)));
            total += expected.Length;
        }
        True(total > 0);
        Equal((total, total), (hits.Total, hits.AllEntities.Length));
    }

    static Unit[] Units() => Centres.Select((c, i) => new Unit { Position = c, Reach = 10 + i, Bounds = new Box(c, new(20)) }).ToArray();

    public static void TheFirstProgramRuns()
    {
        var (min, max) = (new Vector3(-1000, 0, -1000), new Vector3(1000, 0, 1000));
        Position[] positions = [new(0, 0, 0), new(100, 0, 0)], centres = [new(90, 0, 0)];
        var (entities, hits) = (new Entity[2], new Results());

        using var world = new World(new Grid(min, max, cellSize: 48));
        var unit = world.Archetype("Unit").WithPoint<Position>().With<Health>().Register();
        world.Spawn(unit, entities, positions);
        world.Commit();
        world.QueryRadius(centres, 25f, hits);
        InOrder([entities[1]], hits[0]);
    }

    public static void RadiiComeInEveryForm()
    {
        using var s = new Scene();
        Entity[] entities = s.Add(Points);
        Unit[] units = Units();
        float[] floats = units.Select(u => u.Reach).ToArray();
        double[] doubles = floats.Select(r => (double)r).ToArray();
        Double3[] precise = Centres.Select(Double3.Of).ToArray();
        void Check<T>(Batch<T> centres, Lengths radius) where T : unmanaged
        {
            s.World.QueryRadius(centres, radius, s.Hits);
            Agrees(s.Hits, entities, Centres.Length, (q, p) => Vector3.DistanceSquared(p, Centres[q]) <= floats[q] * floats[q]);
        }
        Check(Batch.Of(Centres), floats);
        Check(Batch.Of(Centres.AsSpan()), floats.AsSpan());
        Check(Batch.Of((ReadOnlySpan<Vector3>)Centres), (ReadOnlySpan<float>)floats);
        Check(Batch.Field(units, (ref Unit u) => ref u.Position), Batch.Field(units, (ref Unit u) => ref u.Reach));
        Check<Double3>(precise, doubles);
        Check<Double3>(precise, doubles.AsSpan());
        Check<Double3>(precise, (ReadOnlySpan<double>)doubles);
        Check<Double3>(precise, Batch.Of(doubles));
        s.World.QueryRadius(Centres, Batch.Of(30f), s.Hits);
        Agrees(s.Hits, entities, Centres.Length, (q, p) => Vector3.DistanceSquared(p, Centres[q]) <= 900);
        Throws<ArgumentException>(() => s.World.QueryRadius(Centres, doubles, s.Hits), "precision");
        Throws<ArgumentException>(() => s.World.QueryRadius(Centres, floats[1..], s.Hits), "39 elements");
    }

    public static void BoxesComeInEveryLayout()
    {
        using var s = new Scene();
        Entity[] entities = s.Add(Points);
        static bool Inside(Vector3 p, Vector3 min, Vector3 max) => Vector3.Clamp(p, min, max) == p;
        var size = new Vector3(20);
        s.World.QueryBox(Batch.Field(Units(), (ref Unit u) => ref u.Bounds), BoxLayout.CentreHalf, s.Hits);
        Agrees(s.Hits, entities, Centres.Length, (q, p) => Inside(p, Centres[q] - size, Centres[q] + size));
        s.World.QueryBox(Centres.Select(c => new Box(c, size)).ToArray(), BoxLayout.MinSize, s.Hits);
        Agrees(s.Hits, entities, Centres.Length, (q, p) => Inside(p, Centres[q], Centres[q] + size));
        s.World.QueryBox([new Vector4(-90, -90, 90, 50)], BoxLayout.MinMax, s.Hits);
        Agrees(s.Hits, entities, 1, (_, p) => Inside(p, new(-90, -90, float.MinValue), new(90, 50, float.MaxValue)));
        Refused(Status.Argument, () => s.World.QueryBox([new Box()], default, s.Hits), "layout");
    }

    public static void NearestIsOrderedAndKeepsToItsRange()
    {
        using var s = new Scene();
        Entity[] entities = s.Add(Points);
        s.World.QueryNearest(Centres, 5, s.Ranked, range: 18);
        for (int q = 0; q < Centres.Length; q++)
        {
            double Distance(Vector3 p) => MathF.Sqrt(Vector3.DistanceSquared(p, Centres[q]));
            int[] expected = Scan(p => Distance(p) <= 18).OrderBy(i => Distance(Points[i])).ThenBy(i => entities[i]).Take(5).ToArray();
            InOrder(expected.Select(i => entities[i]).ToArray(), s.Ranked[q]);
            InOrder(expected.Select(i => Distance(Points[i])).ToArray(), s.Ranked.Distances(q));
            InOrder(expected.Select(i => Distance(Points[i]) * Distance(Points[i])).ToArray(), s.Ranked.SquaredDistances(q));
        }
        Throws<ArgumentOutOfRangeException>(() => s.World.QueryNearest(Batch.Of(Centres), -1, s.Ranked));
    }

    public static void RaysHaveModesLengthsAndRadii()
    {
        using var s = new Scene();
        Entity[] row = s.Add(new(30, 1, 0), new(10, 1, 0), new(20, 1, 0));
        Vector3[] origins = new Vector3[3];
        s.World.QueryRay(origins, X(2), new[] { 100f, 25f, 100f }, s.Ranked, mode: RayMode.All, radius: new[] { 1f, 1f, 0.5f });
        InOrder([row[1], row[2], row[0]], s.Ranked[0]);
        InOrder([10.0, 20.0], s.Ranked.Distances(1));
        Equal(0, s.Ranked.CountOf(2));
        s.World.QueryRay(Batch.Of(Vector3.Zero), new[] { X(-1), X(1) }, 100, s.Ranked, mode: RayMode.Any, radius: 1);
        Equal((0, 1), (s.Ranked.CountOf(0), s.Ranked.CountOf(1)));
        s.World.QueryRay(origins, X(1), 100, s.Ranked, ignore: row[1], radius: 1);
        InOrder([row[2]], s.Ranked[2]);
        Throws<ArgumentException>(() => s.World.QueryRay(origins, Batch.Of(X(1)).As(Format.Float2), 1, s.Ranked), "format");
    }

    public static void FrustaComeFromPlanesOrAMatrix()
    {
        using var s = new Scene();
        Entity[] entities = s.Add(Points);
        Plane[] slabs = [new(1, 0, 0, 10), new(-1, 0, 0, 10), new(0, 2, 0, 0), new(0, 0, 1, -50)];
        s.World.QueryFrustum(slabs, 2, s.Hits);
        Agrees(s.Hits, entities, 2, (q, p) => slabs.Skip(2 * q).Take(2).All(plane => Plane.DotCoordinate(plane, p) >= 0));

        var camera = Matrix4x4.CreateTranslation(-20, 0, 0) * Matrix4x4.CreateOrthographic(41, 61, 10.5f, 70.5f);
        var units = new Unit[6];
        s.World.FrustumFromMatrix(camera, ClipDepth.ZeroToOne, Batch.Field(units, (ref Unit u) => ref u.Plane));
        s.World.QueryFrustum(Batch.Field(units, (ref Unit u) => ref u.Plane), 6, s.Hits);
        Agrees(s.Hits, entities, 1, (_, p) => Math.Abs(p.X - 20) < 20.5 && Math.Abs(p.Y) < 30.5 && p.Z is < -10.5f and > -70.5f);

        var planes = new Plane[6];
        s.World.FrustumFromMatrix(camera, ClipDepth.MinusOneToOne, planes);
        s.World.QueryFrustum(planes, 6, s.Hits);
        Agrees(s.Hits, entities, 1, (_, p) => Math.Abs(p.X - 20) < 20.5 && Math.Abs(p.Y) < 30.5 && p.Z is < 49.5f and > -70.5f);
        Throws<ArgumentException>(() => s.World.QueryFrustum(planes, 4, s.Hits), "whole frusta");
        Throws<ArgumentException>(() => s.World.FrustumFromMatrix(camera, ClipDepth.ZeroToOne, new Plane[5]), "5 elements");
        Throws<ArgumentException>(() => s.World.FrustumFromMatrix(Matrix3x2.Identity, ClipDepth.ZeroToOne, planes), "a matrix");
    }

    public static void FiltersCombine()
    {
        using var s = new Scene();
        Entity[] points = s.Add(X(1), X(2), X(3));
        Entity crate = s.Add(s.Crate, [new Box(X(1), X(2))])[0], ball = s.Add(s.Sphere, [new Ball(X(1), 1)])[0];
        s.World.MoveToPartition(s.Resting, points[0]);
        s.World.AddToSet(s.Burning, new[] { points[0], points[1], ball });
        s.World.Commit();
        var all = new Filter();
        void Passes(Filter filter, params Entity[] expected) => AnyOrder(expected, s.Near(X(0), 10, filter));
        Passes(all.With(s.Burning), points[0], points[1], ball);
        Passes(all.Without(s.Resting).With(s.Burning).Without(s.Sphere).With(s.Health), points[1]);
        Passes(all.WithAnyCategory(2).WithAnyCategory(4), crate, ball);
        Passes(all.WithoutCategory(1).WithoutCategory(4), crate);
        Passes(all.With(Mobility.Static), crate);
        Passes(all, [.. points, crate, ball]);
    }

    public static void EachQueryHasItsRealmAndItsEntityToIgnore()
    {
        using var s = new Scene();
        Realm cave = s.World.CreateRealm(Scene.Grid);
        Entity[] outside = s.Add(X(1), X(2)), inside = s.Add(s.Point, [X(1), X(2)], cave);
        Unit[] units = [new() { Entity = outside[0] }, new() { Entity = inside[1] }, new() { Entity = Entity.None }];
        s.World.QueryRadius(new Vector3[3], 5, s.Hits, realm: new[] { default, cave, cave }, ignore: Batch.Field(units, (ref Unit u) => ref u.Entity));
        InOrder([outside[1]], s.Hits[0]);
        InOrder([inside[0]], s.Hits[1]);
        AnyOrder(inside, s.Hits[2]);
    }

    public static void ResultsHoldOnlyWhatWasAskedFor()
    {
        using var s = new Scene();
        s.Add(Points);
        var counts = new Results(Report.Counts, capacity: 0);
        s.World.QueryRadius([X(0)], 1000, counts);
        Equal((Report.Counts, Points.Length), (counts.Report, counts.CountOf(0)));
        Throws<InvalidOperationException>(() => _ = counts[0].Length, "Report.Entities");
        Throws<ArgumentOutOfRangeException>(() => counts.CountOf(1));
        Refused(Status.Argument, () => s.World.QueryRadius([X(float.NaN)], 1, counts), "ambit_query_radius");
        Equal(0, counts.ListCount);
        Refused(Status.Argument, () => s.World.QueryBox([new Box()], BoxLayout.MinMax, s.Ranked), "distances");
        s.World.QueryRadius(Array.Empty<Vector3>(), 1, s.Hits);
        Equal((0, 0), (s.Hits.ListCount, s.Hits.Total));
        Throws<ArgumentNullException>(() => s.World.QueryRadius([X(0)], 1, null!));
    }
}
