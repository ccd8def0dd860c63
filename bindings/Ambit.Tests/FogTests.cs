using static Ambit.Tests.Scene;

namespace Ambit.Tests;

/// <summary>Sight, the masks of teams, and queries that keep out of the fog.</summary>
static class FogTests
{
    const ulong Player = 7, Red = 0b01, Blue = 1ul << 63;

    static Interest CreateFog(Scene s, double hysteresis = 0)
    {
        Interest fog = s.World.CreateInterest(new InterestOptions { Sight = true });
        fog.SetRadius(96, hysteresis);
        fog.AddObservers(Player);
        fog.SetObserverTeams(Player, Red);
        return fog;
    }

    static ulong[] Masks(Interest fog, Entity[] entities, Stage? stage = null)
    {
        var masks = new ulong[entities.Length];
        Equal(Status.Ok, fog.ReadFog(entities, masks, stage: stage));
        return masks;
    }

    public static void MasksAndViewsMatchAPairByPairModel()
    {
        using var s = new Scene();
        Stage stage = s.World.CreateStage();
        Interest fog = CreateFog(s, hysteresis: 5);
        Entity[] e = s.Add(new Vector3[300]);
        Scout[] scouts = e[..40].Select((entity, i) => new Scout { Entity = entity, Radius = 10 + i, Teams = i % 2 == 0 ? Red : Blue }).ToArray();
        fog.SetSight(Batch.Field(scouts, (ref Scout it) => ref it.Entity), Batch.Field(scouts, (ref Scout it) => ref it.Radius),
            Batch.Field(scouts, (ref Scout it) => ref it.Teams));
        var expected = new ulong[e.Length];
        for (int tick = 1; tick <= 10; tick++)
        {
            Vector3[] points = Scatter(e.Length, tick);
            s.World.Write(s.Position, e, points);
            s.World.Commit();
            fog.Resolve();
            for (int i = 0; i < e.Length; i++)
            {
                ulong before = expected[i];
                expected[i] = 0;
                for (int j = 0; j < scouts.Length; j++)
                {
                    double reach = scouts[j].Radius + ((before & scouts[j].Teams) == 0 ? 0 : 5);
                    if (Vector3.DistanceSquared(points[i], points[j]) <= reach * reach) expected[i] |= scouts[j].Teams;
                }
            }
            InOrder(expected, Masks(fog, e, stage));
            Entity[] seen = e.Where((_, i) => (expected[i] & Red) != 0).ToArray();
            fog.ListVisible(Player, s.Hits);
            AnyOrder(seen, s.Hits[0]);
            AnyOrder(seen, s.Near(Vector3.Zero, 999, new Filter().SeenBy(fog, Red)));
        }
    }

    public static void SightIsExplainedReadBackAndTakenAway()
    {
        using var s = new Scene();
        Interest fog = CreateFog(s);
        Entity[] e = s.Add(X(0), X(30), X(31));
        fog.SetSight(e[0], 30, Red);
        fog.Resolve();
        InOrder([Reason.Sight, Reason.Sight], All(fog.Entered(Player)).Select(it => it.Reason).ToArray());
        var rules = new EntityRules[2];
        fog.GetRules(e[..2], rules);
        InOrder<(double, ulong)?>([(30, Red), null], rules.Select(it => it.Sight).ToArray());
        fog.Configure(fog.GetOptions());
        True(fog.GetOptions().Sight);
        fog.SetSight(e[0], 30, 0);
        fog.Resolve();
        AnyOrder(e[..2], All(fog.Left(Player)).Select(it => it.Entity).ToArray());
    }

    public static void NobodyAimsIntoTheFog()
    {
        using var s = new Scene();
        Interest fog = CreateFog(s);
        Entity[] e = s.Add(X(0), X(10), X(50), X(52), X(11));
        fog.SetSight(new[] { e[0], e[2] }, new[] { 5.0, 2 }, new[] { Red, Red | Blue });
        fog.Resolve();
        Filter seen = new Filter().SeenBy(fog, Red).With(s.Point);
        Equal((fog.Value, Red), seen.Sight);
        Equal(null, new Filter().Sight);
        s.World.QueryNearestTo(e[0], 1, s.Hits, seen);
        InOrder([e[2]], s.Hits[0]);
        s.World.QueryRadius([X(0), X(0)], 99, s.Hits, options: new() { Filters = new[] { seen, seen.SeenBy(fog, Blue) }, FilterIndices = new[] { 0, 1 } });
        AnyOrder([e[0], e[2], e[3]], s.Hits[0]);
        AnyOrder([e[2], e[3]], s.Hits[1]);
        var pairs = new Pairs();
        s.World.QueryPairs(3, pairs, seen);
        AnyOrder([e[2], e[3]], [.. pairs.First.Entities, .. pairs.Second.Entities]);
        Refused(Status.Argument, () => s.World.CreateContacts(3, seen), "sight");
        Refused(Status.Argument, () => fog.SetTriggerSpheres(9, X(0), 1, seen), "sight");
        Refused(Status.Argument, () => s.World.Chunks(new Selection(seen)).GetEnumerator(), "sight");
        s.World.Commit(tick: 1);
        Refused(Status.Argument, () => s.World.QueryRadius(X(0), 1, s.Hits, seen, options: new() { Tick = 1 }), "sight");
    }

    public static void FogRollsBackWithTheWorld()
    {
        using var s = new Scene();
        Interest fog = CreateFog(s);
        Entity[] e = s.Add(X(0), X(10));
        fog.SetSight(e[0], 20, Red);
        fog.Resolve();
        Snapshot snapshot = s.World.CreateSnapshot();
        snapshot.Take();
        s.Move(e[1], X(99));
        fog.Resolve();
        InOrder([Red, 0ul], Masks(fog, e));
        snapshot.Restore();
        InOrder([Red, Red], Masks(fog, e));
    }

    public static void BadInputIsNamed()
    {
        using var s = new Scene();
        Interest fog = CreateFog(s), plain = s.World.CreateInterest();
        Entity[] e = s.Add(X(0), X(1));
        True(!plain.GetOptions().Sight);
        Refused(Status.State, () => plain.SetSight(e, 1, Red), "no sight");
        Refused(Status.State, () => plain.Configure(new InterestOptions { Sight = true }), "created");
        Refused(Status.State, () => s.Near(X(0), 1, new Filter().SeenBy(plain, Red)), "no sight");
        Refused(Status.Argument, () => fog.SetSight(e, double.NaN, Red), "radii");
        Throws<ArgumentException>(() => fog.SetSight(e, 1, new ulong[3]), "teams");
        Throws<ArgumentException>(() => fog.ReadFog(e, new ulong[1]), "teams");
        Throws<ArgumentNullException>(() => new Filter().SeenBy(null!, Red));

        s.World.Despawn(e[1]);
        s.World.Commit();
        var skipped = new bool[2];
        Equal(Status.Skipped, fog.SetSight(e, 1, Red, skipped));
        fog.Resolve();
        ulong[] masks = [9, 9];
        Equal(Status.Skipped, fog.ReadFog(e, masks, skipped));
        InOrder([Red, 0ul], masks);
        InOrder([false, true], skipped);
    }

    struct Scout
    {
        public double Radius;
        public Entity Entity;
        public ulong Teams;
    }
}
