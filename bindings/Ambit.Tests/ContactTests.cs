using static Ambit.Tests.Scene;

namespace Ambit.Tests;

/// <summary>Contact lists.</summary>
static class ContactTests
{
    static (ulong, ulong)[] UserIds(ContactEvents events)
    {
        var all = new List<(ulong, ulong)>();
        foreach (ContactEvent pair in events) all.Add((pair.FirstUserId, pair.SecondUserId));
        return [.. all];
    }

    public static void ReplayedEventsMatchAPairByPairModel()
    {
        using var s = new Scene();
        Stage stage = s.World.CreateStage();
        Contacts contacts = s.World.CreateContacts(10);
        Entity[] e = s.Add(new Vector3[200]);
        var mirror = new HashSet<(Entity, Entity)>();
        for (int tick = 1; tick <= 10; tick++)
        {
            Vector3[] points = Scatter(e.Length, tick, 20);
            s.World.Write(s.Position, e, points);
            s.World.Commit();
            contacts.Resolve();
            foreach (ContactEvent pair in contacts.Ended(stage)) True(mirror.Remove((pair.First, pair.Second)));
            foreach (ContactEvent pair in contacts.Began(stage)) True(mirror.Add((e[pair.FirstUserId], e[pair.SecondUserId])));
            IEnumerable<(Entity, Entity)> expected =
                from i in Enumerable.Range(0, e.Length)
                from j in Enumerable.Range(0, e.Length)
                where e[i].Value < e[j].Value && Vector3.DistanceSquared(points[i], points[j]) <= 100
                select (e[i], e[j]);
            AnyOrder(expected, mirror.ToArray());
        }
    }

    public static void ADespawnOrAFilterEndsAPair()
    {
        using var s = new Scene();
        Entity[] units = s.Add(X(500), X(0), X(100));
        Entity[] balls = s.Add(s.Sphere, [new Ball(X(1), 1), new Ball(X(900), 1), new Ball(X(800), 1), new Ball(X(101), 1)]);
        Contacts contacts = s.World.CreateContacts(0, new Filter().With(s.Sphere), new Filter().With(s.Active));
        Equal(0, contacts.Began().Count);
        contacts.Resolve();
        AnyOrder([(0ul, 1ul), (3ul, 2ul)], UserIds(contacts.Began()));

        s.World.Despawn(balls[0]);
        s.World.Commit();
        contacts.Resolve();
        ContactEvent ended = contacts.Ended()[0];
        Equal((1, balls[0], units[1]), (contacts.Ended().Count, ended.First, ended.Second));
        Throws<ArgumentOutOfRangeException>(() => _ = contacts.Ended()[1]);

        s.World.MoveToPartition(s.Resting, units[2]);
        s.World.Commit();
        contacts.Resolve();
        Entity[] first = new Entity[1], second = new Entity[1];
        ulong[] firstIds = new ulong[1], secondIds = new ulong[1];
        contacts.Ended().CopyTo(first, second, firstIds, secondIds);
        Equal((balls[3], units[2], 3ul, 2ul), (first[0], second[0], firstIds[0], secondIds[0]));
        Equal(0, UserIds(default).Length);
    }

    public static void AListIsFoundAndDescribedAfterALoad()
    {
        using var s = new Scene();
        Realm cave = s.World.CreateRealm(Scene.Grid);
        s.Add(s.Crate, [new Box(X(0), X(1)), new Box(new(2, 50, 0), new(3, 50, 0))], cave);
        Contacts crates = s.World.CreateContacts(2.5, new Filter().With(s.Crate), new Filter().WithAnyCategory(2), cave, Axis.Y, withStatic: true);
        Contacts plain = s.World.CreateContacts(1);
        using var loaded = new World();
        loaded.Load(s.World.Save());
        Contacts same = new(loaded, crates.Value);
        InOrder([same, new Contacts(loaded, plain.Value)], loaded.ListContacts());
        True(!same.Equals(crates));
        ContactsInfo info = same.Describe();
        Equal((2.5, cave, Axis.Y, true), (info.Distance, info.Realm, info.IgnoredAxis, info.WithStatic));
        Equal(("Crate", 2ul), (loaded.NameOf(info.First.AllOf[0]), info.Second!.AnyCategory));
        Equal((null, false), (plain.Describe().Second, plain.Describe().WithStatic));
        same.Resolve();
        InOrder([(0ul, 1ul)], UserIds(same.Began()));
        Throws<ArgumentException>(() => same.Began(s.World), "another world");

        crates.Destroy();
        crates.Destroy();
        Refused(Status.Unknown, crates.Resolve);
        Refused(Status.Argument, () => s.World.CreateContacts(-1), "distance");
    }

    public static void EventsAreGuardedAndRollBack()
    {
        using var s = new Scene();
        Entity[] e = s.Add(X(0), X(1));
        Contacts contacts = s.World.CreateContacts(1);
        Snapshot snapshot = s.World.CreateSnapshot();
        snapshot.Take();
        byte[] save = s.World.Save();
        foreach (Action end in new Action[] { snapshot.Restore, () => s.World.Load(save), new Contacts(s.World, contacts.Value).Resolve, contacts.Destroy })
        {
            snapshot.Restore();
            contacts.Resolve();
            ContactEvents began = contacts.Began();
            InOrder([(0ul, 1ul)], UserIds(began));
            foreach (ContactEvent _ in began) Throws<InvalidOperationException>(end, "after the loop");
            end();
            Throws<InvalidOperationException>(() => UserIds(began), "Ask for them again");
            Throws<InvalidOperationException>(() => began.CopyTo(e), "Ask for them again");
        }
    }

    public static void EventsOutlastACommitAndATrim()
    {
        using var s = new Scene();
        Entity[] e = s.Add(new Vector3[60]);
        Contacts contacts = s.World.CreateContacts(0);
        contacts.Resolve();
        (ulong, ulong)[] expected = UserIds(contacts.Began());
        var seen = new List<(ulong, ulong)>();
        foreach (ContactEvent pair in contacts.Began())
        {
            s.World.Despawn(e);
            s.World.Commit();
            s.World.Trim();
            seen.Add((pair.FirstUserId, pair.SecondUserId));
        }
        Equal(60 * 59 / 2, seen.Count);
        InOrder(expected, seen.ToArray());
    }
}
