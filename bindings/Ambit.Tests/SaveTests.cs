namespace Ambit.Tests;

/// <summary>Snapshots, checksums, saves, exports and imports.</summary>
static class SaveTests
{
    public static void ARestoreRewindsValuesAndHandles()
    {
        using var scene = new Scene();
        World world = scene.World;
        Entity[] entities = scene.Add(Scene.Scatter(200, seed: 1));
        Snapshot snapshot = world.CreateSnapshot();
        Equal(snapshot.Value, world.ListSnapshots().Single().Value);
        Refused(Status.State, snapshot.Restore, "empty");
        snapshot.Take();
        ulong before = world.Checksum();

        (Entity, Entity[], ulong) Play()
        {
            world.Despawn(entities[0]);
            scene.Move(entities[1], Scene.X(3));
            return (scene.Add(Scene.X(1))[0], scene.Near(Vector3.Zero, 80).ToArray(), world.Checksum());
        }
        var (spawned, hits, after) = Play();
        True(after != before);
        snapshot.Restore();
        Equal(before, world.Checksum());
        var again = Play();
        Equal((spawned, after), (again.Item1, again.Item3));
        InOrder(hits, again.Item2);

        world.Write(scene.Health, entities[1], new Health(1));
        Refused(Status.State, snapshot.Take, "commit");
        snapshot.Destroy();
        snapshot.Destroy();
        Refused(Status.Unknown, snapshot.Restore);
        Equal(0, world.GetStats().Refusals);
    }

    public static void ARingOfSnapshotsAllocatesNothing()
    {
        using var scene = new Scene();
        scene.Add(Scene.Scatter(200, seed: 1));
        Snapshot snapshot = scene.World.CreateSnapshot();
        var buffer = new byte[scene.World.Save().Length];
        long Frame()
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            snapshot.Take();
            snapshot.Restore();
            scene.World.Checksum();
            scene.World.TrySave(buffer, out _);
            return GC.GetAllocatedBytesForCurrentThread() - before;
        }
        Frame();
        Equal(0, Frame());
    }

    public static void AChecksumIsNarrowedByComponentsAndByAFilter()
    {
        using var scene = new Scene();
        World world = scene.World;
        Entity entity = scene.Add(Scene.X(1))[0];
        ulong[] Sums() => [world.Checksum(), world.Checksum([scene.Health]), world.Checksum([scene.Position]), world.Checksum(new Filter().With(scene.Resting))];
        ulong[] before = Sums();
        world.Write(scene.Health, entity, new Health(7));
        world.Commit();
        InOrder([false, false, true, true], before.Zip(Sums(), (a, b) => a == b).ToArray());
    }

    public static void ARestoreOrALoadEndsEventsAndWaitsForLoops()
    {
        using var scene = new Scene();
        World world = scene.World;
        scene.Add(Scene.X(1));
        Interest interest = world.CreateInterest();
        interest.AddObservers(1);
        interest.Resolve();
        Snapshot snapshot = world.CreateSnapshot();
        snapshot.Take();
        byte[] save = world.Save();
        foreach (Action rewind in new Action[] { snapshot.Restore, () => world.Load(save) })
        {
            Events entered = interest.Entered(1);
            foreach (EntityEvent _ in entered) Throws<InvalidOperationException>(rewind, "foreach");
            foreach (EntityEvent _ in entered) Throws<InvalidOperationException>(new Interest(world, interest.Value).Resolve, "foreach");
            foreach (Chunk _ in world.Chunks(scene.Moving)) Throws<InvalidOperationException>(rewind, "foreach");
            rewind();
            Throws<InvalidOperationException>(() => Scene.All(entered), "restore");
            Equal(1, Scene.All(interest.Entered(1)).Length);
        }
    }

    public static void AScheduleWhoseIdWasIssuedAgainGivesTheNewColumns()
    {
        using var scene = new Scene();
        World world = scene.World;
        scene.Add(Scene.X(5));
        Snapshot snapshot = world.CreateSnapshot();
        snapshot.Take();
        Schedule stale = world.CreateSchedule(new Selection().Read(scene.Health));
        snapshot.Restore();
        Refused(Status.Unknown, () => stale.Advance(1));
        Equal(stale.Value, world.CreateSchedule(scene.Moving).Value);
        Equal(1, stale.Advance(1).ChunkCount);
        foreach (Chunk chunk in world.Chunks(stale)) Equal(Scene.X(5), chunk.Read(scene.Position)[0]);
    }

    public static void ASaveLoadsIntoAWorldThatHasRegisteredNothing()
    {
        using var scene = new Scene();
        Entity entity = scene.Add(Scene.X(4))[0];
        scene.World.ConfigureEvents(EventKind.Spawned);
        Equal(null, scene.World.GetStats().Tick);
        scene.World.Commit(9);
        var stream = new MemoryStream();
        scene.World.Save(stream);
        True(!scene.World.TrySave(new byte[stream.Length - 1], out int size));
        Equal(stream.Length, size);

        using var loaded = new World();
        stream.Position = 0;
        loaded.Load(stream);
        Equal(scene.World.Checksum(), loaded.Checksum());
        Equal<(ulong?, EventKind)>((9, EventKind.Spawned), (loaded.GetStats().Tick, loaded.GetStats().EventKinds));
        Equal(Scene.X(4), loaded.Get(loaded.Component<Vector3>(), entity));
        Throws<ArgumentException>(() => loaded.FindComponent<long>(typeof(Health).ToString()), "has 4");
        Entity spawned = loaded.Spawn(loaded.FindArchetype("Point")!.Value, Scene.X(6));
        Equal(scene.World.Spawn(scene.Point, Scene.X(6)), spawned);
    }

    public static void BadBytesAreRefusedByName()
    {
        using var scene = new Scene();
        scene.Add(Scene.X(4));
        byte[] save = scene.World.Save();
        Refused(Status.Save, () => scene.World.Load(new byte[100]), "not a save");
        Refused(Status.Save, () => scene.World.Import(save.AsSpan(0, 60)), "cut short");
        Refused(Status.Save, () => scene.World.Import([]));
        using var changed = new World();
        changed.RegisterComponent<long>(typeof(Health).ToString());
        Refused(Status.Schema, () => changed.Load(save), "Health");
    }

    public static void AnImportBringsValuesAndSettingsUnderNewHandles()
    {
        using Scene from = new(), to = new();
        Entity[] entities = from.Add(Scene.X(1), Scene.X(2), Scene.X(3));
        Interest source = from.World.CreateInterest(), target = to.World.CreateInterest();
        source.AddObservers(8);
        source.SetOwners(entities[0], 8);
        source.SetParents(entities[1], entities[0]);
        byte[] bytes = from.World.Export(entities.AsSpan(0, 2), [source]);
        True(from.World.TryExport(entities.AsSpan(0, 2), new byte[bytes.Length], out _, [source]));
        Throws<ArgumentException>(() => to.World.Import(bytes, interests: [source]), "another world");

        to.Add(Scene.X(9));
        Realm realm = to.World.CreateRealm(Scene.Grid);
        Imported imported = to.World.Import(new MemoryStream(bytes), realm, [target]);
        Equal(Status.NoObserver, imported.Status);
        to.World.Commit();
        AnyOrder(entities[..2], imported.OldEntities);
        AnyOrder(imported.NewEntities.ToArray(), to.Near(Vector3.Zero, 50, realm: realm));
        Entity Now(Entity old) => imported.NewEntities[imported.OldEntities.IndexOf(old)];
        Equal(Scene.X(2), to.World.Get(to.Position, Now(entities[1])));
        var rules = new EntityRules[1];
        target.GetRules(Now(entities[1]), rules);
        Equal(Now(entities[0]), rules[0].Parent);
        Equal(Status.Ok, to.World.Import(bytes, interests: [null]).Status);
    }
}
