using Ambit.Native;
using static Ambit.Tests.Scene;

namespace Ambit.Tests;

/// <summary>Memory, telemetry and the raw pointer.</summary>
static class WorldTests
{
    public static void ASteadyFrameAllocatesNothing()
    {
        using var s = new Scene(new WorldOptions { Workers = 2, ParallelFor = (count, task) => { for (int i = 0; i < count; i++) task(i); } });
        World world = s.World;
        world.ConfigureEvents(EventKind.Spawned);
        Vector3[][] layouts = [Scatter(5000, 1), Scatter(5000, 2)];
        Entity[] e = s.Add(layouts[0]);
        Unit[] units = e[..20].Select((entity, i) => new Unit { Entity = entity, Player = (ulong)i, Reach = 9 }).ToArray();
        (Interest interest, Schedule schedule, var pool) = (world.CreateInterest(), world.CreateSchedule(s.Moving, 5), new StagePool(world, 1));
        (var burning, var lines, var planes, var flags) = (new Filter().With(s.Burning), new DebugLines(), new Plane[6], new bool[20]);
        (Interest fog, Contacts contacts, var masks) = (world.CreateInterest(new() { Sight = true }), world.CreateContacts(2), new ulong[20]);
        long seen = 0;

        void Frame(int tick)
        {
            Batch<Entity> few = Batch.Field(units, (ref Unit u) => ref u.Entity);
            Batch<ulong> players = Batch.Field(units, (ref Unit u) => ref u.Player);
            Batch<Vector3> places = Batch.Field(units, (ref Unit u) => ref u.Position);
            world.Write(world.Component<Vector3>(), e, layouts[tick % 2]);
            world.Read(s.Position, few, places, flags);
            world.Despawn(world.Spawn(s.Point, X(0)));
            world.MoveToPartition(tick % 2 == 0 ? s.Active : s.Resting, few);
            world.AddToSet(s.Burning, few);
            world.Test(burning, few, flags);
            foreach (Chunk chunk in world.Chunks(s.Moving)) seen += chunk.Write(s.Position).Length;
            world.Commit();
            foreach (EntityEvent _ in world.Events(EventKind.Spawned)) seen++;

            world.QueryRadius(layouts[0], 9, s.Hits);
            world.QueryRadius(places, Batch.Field(units, (ref Unit u) => ref u.Reach), s.Hits, burning, ignore: few);
            world.QueryBox(Batch.Of(new Box(X(0), new(30))), BoxLayout.MinSize, s.Hits);
            world.QueryRay(places, X(1), 50, s.Ranked, radius: 2);
            world.QueryNearest(places, 4, s.Ranked);
            world.FrustumFromMatrix(Matrix4x4.CreateOrthographic(50, 50, 1, 50), ClipDepth.ZeroToOne, planes);
            world.QueryFrustum(planes, 6, s.Hits);
            seen += s.Hits[0].Length;

            interest.AddObservers(players);
            interest.SetViewpoints(players, places);
            interest.SetObserverRadii(players, 30);
            interest.SetOwners(few, players);
            interest.Resolve();
            interest.ListDue(players, s.Hits);
            foreach (EntityEvent entered in interest.Entered(0)) seen += entered.Entity.Index;

            interest.SetFactors(players, 1.5);
            interest.Spectate(1, 2);
            interest.SetTriggerSpheresAround(100, e[0], 9, sweep: 20);
            fog.SetSight(few, 20, 1);
            fog.Resolve();
            fog.ReadFog(few, masks);
            world.QueryNearestTo(few, 1, s.Hits, options: new() { Range = Batch.Field(units, (ref Unit u) => ref u.Reach) });
            contacts.Resolve();
            foreach (ContactEvent began in contacts.Began()) seen += began.First.Index;

            world.SetTierViewpoints(places);
            foreach (Phase phase in schedule.Advance(1).Phases)
            {
                using StagePool.Lease lease = pool.Rent(phase.FirstJob);
                foreach (Chunk chunk in lease.Stage.Chunks(schedule, phase.FirstJob, phase.EndJob))
                    foreach (int slot in chunk.Slots) seen += slot;
            }
            world.GetDebugLines(Layers.Cells, lines);
            seen += world.GetStats().Bytes + world.GetTelemetry().Hits;
        }

        for (int tick = 0; tick < 10; tick++) Frame(tick);
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int tick = 10; tick < 30; tick++) Frame(tick);
        long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
        Equal(0, allocated);
        True(seen > 0);
    }

    public static void ABudgetRefusesAndLeavesTheWorldUsable()
    {
        using var s = new Scene(new WorldOptions { MemoryBudget = 1 << 20 });
        Vector3[] many = Scatter(100_000, 1);
        Refused(Status.Memory, () => s.World.Spawn(s.Point, new Entity[many.Length], many));
        s.World.SetMemoryBudget(0);
        s.Add(many);
        WorldStats before = s.World.GetStats();
        Equal(many.Length, before.PositionedEntities);
        s.World.Trim();
        True(s.World.GetStats().ScratchBytes < before.ScratchBytes);
    }

    public static void TelemetryCountsWhatHappened()
    {
        using var s = new Scene();
        Entity[] e = s.Add(new(5), new(6), new(7), new(8));
        s.Add(s.Score, [new Health()]);
        s.Move(e[3], new(500));
        s.World.QueryRadius(Enumerable.Repeat(new Vector3(5), 100).ToArray(), 2, s.Hits);
        s.World.CreateInterest().Resolve();
        s.World.CreateSchedule(s.Moving).Advance(1);

        Telemetry t = s.World.GetTelemetry();
        Equal((4, 2, 1, 3, 4.0 / 16), (t.Entities, t.OccupiedCells, t.Clusters, t.MostCrowdedCell, t.Fill));
        Equal((0, 1, 100, 200), (t.Migrations, t.Repairs, t.Queries, t.Hits));
        True(t.Bytes > 0 && t.ClustersExamined > 0 && t.EntitiesExamined >= t.Hits);
        WorldStats w = s.World.GetStats();
        Equal((1, 4, 1), (w.Workers, w.PositionedEntities, w.UnpositionedEntities));
        True(w.Allocations > 0 && w.InstructionSet.Length > 0);
        True(w.CommitNanoseconds + w.QueryNanoseconds + w.InterestNanoseconds + w.DispatchNanoseconds > 0);
        s.World.ResetTelemetry();
        Equal((0, 0), (s.World.GetTelemetry().Queries, s.World.GetStats().CommitNanoseconds));
    }

    public static void CellsGoByTheTiers()
    {
        using var s = new Scene();
        Realm sparse = s.World.CreateRealm(new Grid(Scene.Grid.Min, Scene.Grid.Max, 2));
        s.Add(s.Point, Scatter(5000, 1), sparse);
        s.World.ConfigureTiers([1, 4], [100, 0], defaultTier: 1);
        Advice advice = s.World.Advise(sparse);
        True(advice.CellSize == 50 && advice.Text.Contains("too small"));
        Equal(50, s.World.Advise(s.World.CreateRealm(new Grid(Scene.Grid.Min, Scene.Grid.Max))).CellSize);
    }

    public static void PicturesGrowToFit()
    {
        using var s = new Scene();
        var lines = new DebugLines();
        s.Add(new Vector3(5));
        s.World.GetDebugLines(Layers.Cells, lines);
        Equal((12, 24, 12), (lines.Count, lines.Ends.Length, lines.Colours.Length));
        True(lines.Ends.ToArray().All(end => end is { X: 0 or 32, Y: 0 or 32, Z: 0 or 32 }));
        s.Add(Scatter(300, 1));
        s.World.GetDebugLines(Layers.Cells, lines);
        Equal(12 * s.World.GetTelemetry().OccupiedCells, lines.Count);
        string svg = s.World.GetSvg(Layers.Cells | Layers.Entities);
        True(svg.Length > 2048 && svg.Contains("<svg") && svg.TrimEnd().EndsWith("</svg>"));
        Refused(Status.Unknown, () => s.World.GetSvg(Layers.Cells, new Realm(999)));
    }

    public static unsafe void TheRawPointerServesTheNativeLayer()
    {
        using var s = new Scene();
        s.Add(Scatter(48, 1, 5));
        Stage stage = s.World.CreateStage();
        Vector3 centre = default;
        var spheres = new ambit_spheres { struct_size = (uint)sizeof(ambit_spheres), count = 1, centres = &centre, radius = 50 };
        ulong* found = stackalloc ulong[48];
        found[47] = 12345;
        var results = new ambit_results { struct_size = (uint)sizeof(ambit_results), capacity = 47, entities = found };
        var status = (Status)NativeMethods.ambit_query_radius(stage.Pointer, &spheres, null, null, &results);
        Equal((Status.TooSmall, 48ul, 12345ul), (status, results.total, found[47]));
        True(stage.Message.Contains("48"));

        (Interest interest, Schedule schedule) = (s.World.CreateInterest(), s.World.CreateSchedule(s.Moving));
        Equal(0, NativeMethods.ambit_interest_destroy(s.World.Pointer, interest.Value));
        Equal(0, NativeMethods.ambit_schedule_destroy(s.World.Pointer, schedule.Value));
        Refused(Status.Unknown, interest.Resolve);
        Refused(Status.Unknown, () => schedule.Advance(1));
    }
}
