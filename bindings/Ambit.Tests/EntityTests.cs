using static Ambit.Tests.Scene;

namespace Ambit.Tests;

/// <summary>Spawning, reading, writing, requests, events and history.</summary>
static class EntityTests
{
    unsafe struct Large { public fixed int Values[100]; }

    public static void OneBadValueRefusesTheSpawnAndIsNamed()
    {
        using var s = new Scene();
        Vector3[] points = Scatter(1000, 1);
        points[617].Y = float.NaN;
        Refused(Status.Argument, () => s.Add(points), "617");
        s.World.Commit();
        Equal(0, s.World.GetStats().PositionedEntities);
    }

    public static void AStaleHandleNeverReachesItsSuccessor()
    {
        using var s = new Scene();
        Entity a = s.Add(X(1))[0];
        s.World.Despawn(new[] { a, a });
        s.World.Commit();
        Entity b = s.World.Spawn(s.Point, X(2));
        s.World.Despawn(a);
        s.World.Commit();
        True(a != b && s.World.IsAlive(b) && !s.World.IsAlive(a) && !s.World.IsAlive(Entity.None));
        Refused(Status.Entity, () => s.World.Get(s.Position, a));
    }

    public static void RequestsThatCancelPublishNothing()
    {
        using var s = new Scene();
        Entity[] stays = s.Add(X(1));
        s.World.ConfigureEvents(EventKind.Spawned | EventKind.Despawned | EventKind.PartitionMoved);
        s.World.Despawn(s.World.Spawn(s.Point, X(2)));
        s.World.MoveToPartition(s.Resting, stays);
        s.World.MoveToPartition(s.Active, stays);
        s.World.Commit();
        InOrder(stays, s.Near(X(0), 9, new Filter().With(s.Active)));
        foreach (EventKind kind in new[] { EventKind.Spawned, EventKind.Despawned, EventKind.PartitionMoved }) Equal(0, s.World.Events(kind).Count);
    }

    public static void TheLaterOfTwoWritesStands()
    {
        using var s = new Scene();
        Entity e = s.Add(X(1))[0];
        s.World.Write(s.Position, new[] { e, e }, new[] { X(2), X(3) });
        Equal(X(3), s.World.Get(s.Position, e));
    }

    public static void OneCommitCrossesACellChangesPartitionAndJoinsASet()
    {
        using var s = new Scene();
        Entity e = s.Add(X(1))[0];
        s.World.Set(s.Health, e, new Health(7));
        s.World.MoveToPartition(s.Resting, e);
        s.World.AddToSet(s.Burning, e);
        s.Move(e, X(500));
        InOrder([e], s.Near(X(500), 1, new Filter().With(s.Resting, s.Burning)));
        Equal(7, s.World.Get(s.Health, e).Points);
    }

    public static void AnEntityEscapesARealmThatIsDestroyed()
    {
        using var s = new Scene();
        Realm cave = s.World.CreateRealm(Scene.Grid);
        Entity[] inside = s.Add(s.Point, [X(1), X(2)], cave);
        s.World.MoveToRealm(default, inside[0]);
        s.World.DestroyRealm(cave);
        s.World.Commit();
        InOrder([inside[0]], s.Near(X(0), 9));
        True(!s.World.IsAlive(inside[1]));
        Refused(Status.Unknown, () => s.Near(X(0), 9, realm: cave));
    }

    public static void AStaticEntityThatMovesIsNotLeftStale()
    {
        using var s = new Scene();
        Entity[] crate = s.Add(s.Crate, [new Box(X(0), X(1))]);
        s.World.Write(s.World.Component<Box>(), crate, new Box(X(300), X(301)));
        s.World.Commit();
        InOrder(crate, s.Near(X(300), 1));
        Equal(0, s.Near(X(0), 9).Length);
    }

    public static void ALongWalkLeavesNothingBehind()
    {
        using var s = new Scene();
        Entity walker = s.Add(X(0))[0];
        s.World.CreateSchedule(new Selection(), reach: 1);
        long Walk(int from, int to)
        {
            for (int i = from; i < to; i++) s.Move(walker, new Vector3(i % 64, i / 64 % 64, i / 4096) * 32 - new Vector3(1008));
            return s.World.GetStats().Bytes;
        }
        long early = Walk(0, 10_000);
        True(Walk(10_000, 100_000) <= early);
        Equal(1, s.World.GetStats().OccupiedCells);
    }

    public static void FieldsOfTheHostsStructsAreReadAndWrittenInPlace()
    {
        using var s = new Scene();
        var entities = new Entity[50];
        s.World.Spawn(s.Point, entities, Batch.Field(new Unit[50], (ref Unit u) => ref u.Position));
        Vector3[] moved = Scatter(50, 3);
        Unit[] units = entities.Select((e, i) => new Unit { Entity = e, Position = moved[i], Reach = 5 }).ToArray();
        s.World.Write(s.Position, Batch.Field(units, (ref Unit u) => ref u.Entity), Batch.Field(units, (ref Unit u) => ref u.Position));
        Array.Reverse(entities);
        s.World.Read(s.Position, entities, Batch.Field(units, (ref Unit u) => ref u.Position));
        InOrder(moved.Reverse().ToArray(), units.Select(u => u.Position).ToArray());
        True(units.All(u => u.Reach == 5 && u.Flags == 0));
    }

    public static unsafe void ASpawnTakesColumnsAndDefaults()
    {
        using var s = new Scene();
        var velocity = s.World.RegisterComponent("Velocity", defaultValue: X(9), alignment: 4);
        var mass = s.World.RegisterComponent<float>("Mass");
        var large = s.World.Component<Large>();
        Tag red = s.World.RegisterTag("Red"), alive = s.World.RegisterTag("Alive"), dead = s.World.RegisterTag("Dead");
        Archetype body = s.World.Archetype("Body").With(velocity).WithPoint(s.Position).With(s.Health).With(mass).With(large)
            .With(red).WithPartitions(s.Active, s.Resting).WithPartitions(alive, dead).Register();
        var value = new Large();
        value.Values[99] = 4;
        var bodies = new Entity[2];
        s.World.Spawn(body, bodies, s.Position.From(new[] { X(1), X(2) }), s.Health.From(new Health(3)), mass.From(2.5f), large.From(value),
            userIds: 77, partitions: new[] { dead, s.Resting });
        Entity plain = s.World.Spawn(body, X(50), userId: 78);
        s.World.Commit();
        value = s.World.Get(large, bodies[1]);
        Equal((X(9), 3, 2.5f, 4), (s.World.Get(velocity, bodies[1]), s.World.Get(s.Health, bodies[1]).Points, s.World.Get(mass, bodies[1]), value.Values[99]));
        InOrder([bodies[1]], s.Near(X(2), 0, new Filter().With(red, dead, s.Resting)));
        Equal(X(50), s.World.Get(s.Position, plain));

        var (ids, kinds, realms, tags) = (new ulong[2], new Archetype[2], new Realm[2], new Tag[2]);
        s.World.Describe(new[] { bodies[0], plain }, ids, kinds, realms, tags, dimension: 1);
        InOrder([77ul, 78ul], ids);
        InOrder([dead, alive], tags);
        Equal((body, default(Realm)), (kinds[1], realms[1]));
        s.World.Describe(s.World.Spawn(s.Score, new Health()), realms: realms);
        Equal(Realm.None, realms[0]);
    }

    public static void ATypeThatDoesNotFitIsAnErrorAndNotAMisread()
    {
        using var s = new Scene();
        Entity[] e = s.Add(new Vector3(1, 2, 3));
        Equal(new Position(1, 2, 3), s.World.Get(new Component<Position>(s.Position.Value), e[0]));
        var small = new Component<Vector2>(s.Position.Value);
        Throws<ArgumentException>(() => s.World.Get(small, e[0]), "8 bytes");
        Throws<ArgumentException>(() => s.World.Write(small, e, Vector2.One), "8 bytes");
        Throws<ArgumentException>(() => s.World.Spawn(s.Point, e, small.From(Vector2.One)), "8 bytes");
        Throws<ArgumentException>(() => s.World.Chunks(new Selection().Read(small)), "8 bytes");
        Throws<ArgumentException>(() => s.World.CreateSchedule(new Selection().Read(small)), "8 bytes");
        Throws<ArgumentException>(() => s.World.Archetype("A").WithPoint(small), "8 bytes");
        Throws<ArgumentException>(() => s.World.Spawn(s.Point, Vector2.One), "0 components");
        Refused(Status.Unknown, () => s.World.Get(default(Component<Health>), e[0]));
        Refused(Status.Unknown, () => s.World.Spawn(default(Archetype), X(0)));
    }

    public static void ShortSpansAreRefusedBeforeTheyAreOverrun()
    {
        using var s = new Scene();
        Entity[] three = s.Add(new Vector3[3]);
        foreach (Action call in new Action[]
        {
            () => s.World.Write(s.Position, three, new Vector3[2]),
            () => s.World.Read(s.Position, three, new Vector3[2]),
            () => s.World.Spawn(s.Point, three, new Vector3[2]),
            () => s.World.Spawn(s.Point, three, userIds: new ulong[2]),
            () => s.World.Despawn(three, new bool[2]),
            () => s.World.Describe(three, new ulong[2]),
            () => s.World.Test(new Filter(), three, new bool[2]),
            () => s.World.QueryRadius(new Vector3[3], 1, s.Hits, ignore: three[..2]),
            () => s.World.QueryRadius(new Vector3[3], 1, s.Hits, realm: new Realm[2]),
            () => s.World.CreateInterest().SetViewpoints(new ulong[3], new Vector3[2]),
        })
        {
            Throws<ArgumentException>(call, "2 elements");
        }
        Throws<ArgumentException>(() => s.World.Read(s.Position, three, (ReadOnlySpan<Vector3>)new Vector3[3]), "writable");
        Throws<ArgumentException>(() => s.World.RegisterTag("a\0b"), "NUL");
        Refused(Status.State, () => { s.World.RegisterSet("Größe"); s.World.RegisterSet("Größe"); }, "Größe");
    }

    public static void SkippingTheDeadIsAWarning()
    {
        using var s = new Scene();
        Entity[] e = s.Add(X(1), X(2));
        s.World.Despawn(e[0]);
        s.World.Commit();
        Refused(Status.Entity, () => s.World.Write(s.Position, e, X(5)), "ambit_component_write");
        Equal(X(2), s.World.Get(s.Position, e[1]));
        var skipped = new bool[2];
        Equal(Status.Skipped, s.World.Write(s.Position, e, X(5), skipped));
        InOrder([true, false], skipped);
        True(s.World.Message.Contains("ambit_component_write"));
        Equal(Status.Skipped, s.World.AddToSet(s.Burning, e, skipped));
        Equal(X(5), s.World.Get(s.Position, e[1]));
    }

    public static void SetsAreTestedListedAndEmptied()
    {
        using var s = new Scene();
        Entity[] e = s.Add(X(1), X(2), X(3));
        var burning = new Filter().With(s.Burning);
        s.World.AddToSet(s.Burning, e);
        s.World.RemoveFromSet(s.Burning, e[1]);
        s.World.Commit();
        var matches = new bool[3];
        s.World.Test(burning, e, matches);
        InOrder([true, false, true], matches);
        s.World.ClearSet(s.Burning);
        s.World.AddToSet(s.Burning, e[1]);
        s.World.Commit();
        s.World.List(new Selection(burning), s.Hits);
        InOrder([e[1]], s.Hits[0]);
    }

    public static void ACommitPublishesEachKindOfEvent()
    {
        using var s = new Scene();
        Realm cave = s.World.CreateRealm(Scene.Grid);
        s.World.ConfigureEvents(Enum.GetValues<EventKind>().Aggregate((a, b) => a | b));
        Entity e = s.World.Spawn(s.Point, X(1), userId: 42);
        void Published(EventKind kind, Id from, Id to)
        {
            EntityEvent only = All(s.World.Events(kind)).Single();
            Equal((e, 42ul, from, to, Reason.None), (only.Entity, only.UserId, only.From, only.To, only.Reason));
        }
        s.World.Commit();
        Published(EventKind.Spawned, default, s.Point);
        s.World.MoveToPartition(s.Resting, e);
        s.World.MoveToRealm(cave, e);
        s.World.AddToSet(s.Burning, e);
        s.World.Commit();
        Published(EventKind.PartitionMoved, s.Active, s.Resting);
        Published(EventKind.RealmMoved, default, (Id)cave);
        Published(EventKind.SetEntered, default, s.Burning);
        s.World.Despawn(e);
        s.World.Commit();
        Published(EventKind.Despawned, s.Point, default);
        Published(EventKind.SetLeft, s.Burning, default);

        Events gone = s.World.Events(EventKind.Despawned);
        var (entities, ids) = (new Entity[1], new ulong[1]);
        gone.CopyTo(entities, ids);
        Equal((e, e, 42ul), (gone[0].Entity, entities[0], ids[0]));
        Throws<ArgumentOutOfRangeException>(() => _ = gone[1]);
    }

    public static void AVersionedComponentRemembersItsTicks()
    {
        using var world = new World();
        var health = world.RegisterComponent<Health>(history: 3);
        var e = new Entity[2];
        world.Spawn(world.Archetype("Unit").With<Health>().Register(), e);
        for (int tick = 1; tick <= 6; tick++)
        {
            world.Write(health, e[0], new Health(10 * tick));
            world.Commit((ulong)tick);
        }
        var then = new Health[2];
        world.Read(health, e, then, tick: 5);
        InOrder([new Health(50), new Health(0)], then);
        Equal(new Health(40), world.Get(health, e[0], 4));
        var changed = new Results();
        world.ListChanged(health, 5, changed);
        InOrder([e[0]], changed[0]);
        Refused(Status.History, () => world.Read(health, e, then, tick: 1), "4");
    }

    public static void HandlesAndIdsAreValues()
    {
        static void IsValue<T>(Func<uint, T> make, Func<T, uint> value, Func<T, T, bool> same, Func<T, T, bool> differ) where T : IEquatable<T>
        {
            (T a, T again, T b) = (make(5), make(5), make(6));
            True(same(a, again) && !same(a, b) && differ(a, b) && !differ(a, again) && value(b) == 6);
            True(a.Equals(again) && !a.Equals(b) && a.Equals((object)again) && !a.Equals((object)b) && a.GetHashCode() == again.GetHashCode());
            True(a.ToString()!.Contains('5'));
        }
        IsValue(n => new Entity(n), e => (uint)e.Value, (a, b) => a == b, (a, b) => a != b);
        IsValue(n => new Id(n), id => id.Value, (a, b) => a == b, (a, b) => a != b);
        IsValue(n => new Tag(n), id => id.Value, (a, b) => a == b, (a, b) => a != b);
        IsValue(n => new Archetype(n), id => id.Value, (a, b) => a == b, (a, b) => a != b);
        IsValue(n => new EntitySet(n), id => id.Value, (a, b) => a == b, (a, b) => a != b);
        IsValue(n => new Realm(n), id => id.Value, (a, b) => a == b, (a, b) => a != b);
        Equal(9, new Entity((3ul << 32) | 9).Index);
        Equal("Component<Health> 5", new Component<Health>(5).ToString());
    }
}
