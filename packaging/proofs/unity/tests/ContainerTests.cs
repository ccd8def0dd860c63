using Ambit.Jobs;
using Unity.Collections;
using Unity.Jobs;
using static UnityProof.Make;

namespace UnityProof;

static class ContainerTests
{
    struct Reader : IJob
    {
        [ReadOnly] public NativeArray<Vector3> Places;

        public void Execute() { }
    }

    struct Writer : IJob
    {
        public NativeArray<Vector3> Places;

        public void Execute() { }
    }

    public static void ArraysAndListsAreBatchesToWriteReadAndAsk()
    {
        using World world = Row(out Entity[] entities);
        Component<Vector3> position = world.Component<Vector3>();
        world.Write(position, List(entities[0], entities[1]), Values(At(501), At(502)));
        world.Commit();
        NativeList<Vector3> read = List(At(0), At(0));
        world.Read(position, Values(entities[1], entities[2]), read);
        InOrder([At(502), At(20)], read.AsArray().AsReadOnlySpan());

        var results = new Results(Report.UserIds);
        world.QueryRadius(Values(At(500), At(30)), List(1f, 10f), results);
        AnyOrder([0ul, 50ul], results.UserIds(0));
        AnyOrder([2ul, 3ul, 4ul], results.UserIds(1));
        world.QueryNearest(read, 1, results, ignore: Values(entities[1], Entity.None));
        InOrder([0ul], results.UserIds(0));
        InOrder([2ul], results.UserIds(1));
        Throws<ArgumentException>(() => BatchOverloads.QueryRadius(world, read, 1, results), "using Ambit.Jobs");
    }

    public static void ABatchObeysTheJobsThatUseItsMemory()
    {
        using World world = Row(out Entity[] entities);
        Component<Vector3> position = world.Component<Vector3>();
        NativeArray<Vector3> places = Values(At(7));
        JobHandle reader = new Reader { Places = places }.Schedule();
        Equal(Status.Ok, world.Write(position, entities[0], places));
        Throws<InvalidOperationException>(() => world.Read(position, entities[1], places), "reads");
        reader.Complete();
        JobHandle writer = new Writer { Places = places }.Schedule();
        Throws<InvalidOperationException>(() => world.Write(position, entities[0], places), "writes");
        writer.Complete();
        places.Dispose();
        Throws<ObjectDisposedException>(() => world.Write(position, entities[0], places));
    }

    public static void AnAssemblyWithNoEngineReferencesStillWorks()
    {
        using var world = new World(Grid.Of(At(0), At(100)));
        Equal(2, Calls.CountHits(world, [new(0, 0, 0), new(3, 0, 0), new(50, 0, 0)], [3, 3, 3]));
    }
}
