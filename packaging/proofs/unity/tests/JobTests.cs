using Ambit.Jobs;
using Unity.Collections;
using Unity.Jobs;
using static UnityProof.Make;

namespace UnityProof;

static class JobTests
{
    delegate Status Query(ref JobResults results);

    struct CountAround : IJobParallelFor
    {
        public JobStage<Vector3> Stage;
        public NativeArray<int> Counts;
        public bool Strays;

        public void Execute(int index)
        {
            var results = new JobResults { Counts = Strays ? Counts : Counts.GetSubArray(index, 1) };
            Equal(Status.Ok, Stage.QueryRadius(At(0), index, ref results));
        }
    }

    static CountAround Counting(World world, int count) => new() { Stage = world.ForJobs<Vector3>(), Counts = Values(new int[count]) };

    /// <summary>The user ids of each list, as in "1 2|3".</summary>
    static string Ask(Query query)
    {
        (NativeList<ulong> ids, NativeList<int> starts, NativeList<int> counts) = (List<ulong>(), List<int>(), List<int>());
        var results = new JobResults { UserIds = ids, Starts = starts, Counts = counts };
        Equal(Status.Ok, query(ref results));
        Equal(results.Total, ids.Length);
        IEnumerable<ulong> ListOf(int i) => ids.AsArray().AsReadOnlySpan().Slice(starts[i], counts[i]).ToArray().Order();
        return string.Join("|", Enumerable.Range(0, counts.Length).Select(i => string.Join(" ", ListOf(i))));
    }

    public static void EachKindOfQueryFillsListsThatGrow()
    {
        using World world = Row(out Entity[] e);
        JobStage<Vector3> stage = world.ForJobs<Vector3>();
        Equal("1 2 3|50", Ask((ref JobResults r) => stage.QueryRadius(Values(At(20), At(500)), List(10f, 1f), ref r)));
        Equal("1 3", Ask((ref JobResults r) => stage.QueryRadius(At(20), 10, ref r, e[2])));
        Equal("1|4 6", Ask((ref JobResults r) => stage.QueryRadiusAround(List(e[0], e[5]), 10, ref r)));
        Equal("3 4|", Ask((ref JobResults r) => stage.QueryNearest(Values(At(34), At(-99)), 2, ref r, range: 50)));
        Equal("98", Ask((ref JobResults r) => stage.QueryNearestTo(e[99], 1, ref r)));
        Equal("4 5 6", Ask((ref JobResults r) => stage.QueryBox<Bounds>(new Bounds { center = At(50), extents = At(11) }, BoxLayout.CentreHalf, ref r)));
        Equal("4 5|2 3", Ask((ref JobResults r) => stage.QueryRay(At(35), Values(At(1), At(-1)), 20, ref r, mode: RayMode.All, radius: 1)));
        NativeArray<Plane> slab = Values(new Plane { normal = At(1), distance = -65 }, new Plane { normal = At(-1), distance = 85 });
        Equal("7 8", Ask((ref JobResults r) => stage.QueryFrustum(slab, 2, ref r)));
        Equal("", Ask((ref JobResults r) => stage.QueryRadius(Values<Vector3>(), 5, ref r)));
    }

    public static void TheFilterTheRealmAndTheAxisApply()
    {
        using World world = Row(out _);
        Realm cave = world.CreateRealm(Grid.Of(At(0), At(100)));
        Archetype bat = world.Archetype("Bat").WithPoint<Vector3>().Register();
        world.Spawn(bat, new Vector3(0, 3, 0), 200);
        world.Spawn(bat, new Vector3(0, 90, 0), 300, cave);
        world.Commit();
        string Near(JobStage<Vector3> stage) => Ask((ref JobResults r) => stage.QueryRadius(At(0), 5, ref r));
        Equal("0 200", Near(world.ForJobs<Vector3>()));
        Equal("200", Near(world.ForJobs<Vector3>(new Filter().With(bat))));
        Equal("0", Near(world.ForJobs<Vector3>(new Filter().With(world.Component<Vector3>()).Without(bat))));
        Equal("", Near(world.ForJobs<Vector3>(realm: cave)));
        Equal("300", Near(world.ForJobs<Vector3>(realm: cave, ignoredAxis: Axis.Y)));
        Throws<ArgumentException>(() => world.ForJobs<Double3>(), "floats");
        Throws<ArgumentException>(() => world.ForJobs<Vector3>(new Filter().With(new Id[33])), "32 ids");
    }

    public static void AnArrayThatIsTooShortGivesTheLengthNeeded()
    {
        using World world = Row(out Entity[] entities);
        foreach (int room in new[] { 0, 2, 3 })
        {
            (NativeArray<Entity> hits, NativeList<double> distances) = (Values(new Entity[room]), List(9.0));
            var results = new JobResults { Entities = hits, Distances = distances };
            Equal(room < 3 ? Status.TooSmall : Status.Ok, world.ForJobs<Vector3>().QueryNearest(At(1), 3, ref results));
            Equal(3, results.Total);
            InOrder(room < 3 ? [] : [1.0, 9.0, 19.0], distances.AsArray().AsReadOnlySpan());
            if (room == 3) InOrder(entities[..3], hits.AsReadOnlySpan());
        }
    }

    public static void BadInputIsAStatusWithACause()
    {
        using World world = Row(out Entity[] entities);
        JobStage<Vector3> stage = world.ForJobs<Vector3>();
        NativeArray<Vector3> two = Values(At(1), At(2));
        void Refused(string cause, Query query)
        {
            Debug.Errors.Clear();
            NativeList<ulong> stale = List(7ul);
            var results = new JobResults { UserIds = stale, Counts = Values(0, 0) };
            Equal(Status.Argument, query(ref results));
            Equal(0, stale.Length);
            string message = Debug.Errors.SingleOrDefault() ?? stage.Message;
            True(message.Contains(cause), $"\"{cause}\" in \"{message}\"");
        }
        Refused("radius", (ref JobResults r) => stage.QueryRadius(two, -1, ref r));
        Refused("radius must", (ref JobResults r) => stage.QueryRadius(two, Values(1f), ref r));
        Refused("ignore must", (ref JobResults r) => stage.QueryRadius(two, 1, ref r, entities[0]));
        Refused("Counts need", (ref JobResults r) => stage.QueryRadius(Values(new Vector3[3]), 1, ref r));
        Refused("k cannot", (ref JobResults r) => stage.QueryNearest(two, -1, ref r));
        Refused("directions", (ref JobResults r) => stage.QueryRay(two, Values(At(1)), 1, ref r));
        Refused("a box must", (ref JobResults r) => stage.QueryBox<Vector3>(two, BoxLayout.MinMax, ref r));
        Refused("whole frusta", (ref JobResults r) => stage.QueryFrustum(Values(new Plane[5]), 6, ref r));
        var none = new JobResults();
        Equal(Status.Argument, default(JobStage<Vector3>).QueryRadius(two, 1, ref none));
    }

    public static void ParallelJobsShareAWorldWithEachOtherAndTheMainThread()
    {
        using World world = Row(out _);
        (CountAround first, CountAround second) = (Counting(world, 5000), Counting(world, 10));
        (JobHandle one, JobHandle other) = (first.Schedule(5000, 1), second.Schedule(10, 1));
        var results = new Results();
        world.QueryRadius(At(0), 10, results);
        Equal(2, results.Total);
        one.Complete();
        other.Complete();
        InOrder(Enumerable.Range(0, 5000).Select(radius => Math.Min(radius / 10 + 1, 100)).ToArray(), first.Counts.AsReadOnlySpan());
    }

    public static void AParallelJobCannotFillMoreThanItsPartOfAnArray()
    {
        using World world = Row(out _);
        Throws<IndexOutOfRangeException>(() => (Counting(world, 4) with { Strays = true }).Schedule(4, 1).Complete());
    }

    public static void TheWorldCannotChangeOrEndUnderAJob()
    {
        World world = Row(out _);
        Interest interest = world.CreateInterest();
        CountAround job = Counting(world, 1);
        JobHandle handle = job.Schedule(1, 1);
        foreach (Action exclusive in new Action[] { () => world.Commit(), interest.Resolve, world.Trim, world.Dispose })
            Throws<InvalidOperationException>(exclusive, "reads");
        handle.Complete();
        Equal(1, job.Counts[0]);
        Equal(Status.Ok, world.Commit());
        world.Dispose();
        world.Dispose();
        Throws<ObjectDisposedException>(() => job.Schedule(1, 1));
        Throws<ObjectDisposedException>(() => job.Execute(0));
        Throws<ObjectDisposedException>(() => world.ForJobs<Vector3>());
    }

    public static void TheCollectorSparesAWorldThatOnlyAJobHolds()
    {
        CountAround job = Task.Run(() => Counting(Row(out _), 21)).Result;
        GC.Collect();
        GC.WaitForPendingFinalizers();
        job.Schedule(21, 1).Complete();
        Equal(3, job.Counts[20]);
    }

    public static void TheGatheringSampleWalksTowardsNeighbours()
    {
        var sample = Placed<AmbitGathering>(0);
        float[] starts = Enumerable.Range(0, 150).SelectMany(pair => new[] { 100f * pair, 100f * pair + 10 }).Append(-500).ToArray();
        Transform[] walkers = starts.Select(x => Placed<Camera>(x, sample.transform).transform).ToArray();
        foreach (string message in new[] { "OnEnable", "Update", "LateUpdate", "Update", "OnDisable" }) sample.SendMessage(message);
        InOrder(starts.Select((x, i) => x < 0 ? x : x + (i % 2 == 0 ? 2 : -2)).ToArray(), walkers.Select(it => it.position.x).ToArray());
        GameObject.Loaded.Clear();
    }

    public static void TheCullingSampleCullsAndCounts()
    {
        var sample = Placed<AmbitCulling>(0);
        Renderer[] renderers = new[] { 0f, 5, 9, 70 }.Select(x => Placed<Renderer>(x, sample.transform)).ToArray();
        sample.View = new Camera { Planes = Enumerable.Repeat(new Plane { normal = At(1), distance = -7 }, 6).ToArray() };
        sample.SendMessage("OnEnable");
        Frame(sample);
        InOrder([true, true, false, false], renderers.Select(it => it.forceRenderingOff).ToArray());
        Equal(2, sample.MostNeighbours);
        sample.SendMessage("OnDisable");
    }
}
