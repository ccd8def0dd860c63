using static Ambit.Tests.Scene;

namespace Ambit.Tests;

/// <summary>Observers, rules and triggers.</summary>
static class InterestTests
{
    const ulong Player = 7, Other = 8;

    static Interest Watch(Scene s, InterestOptions? options = null)
    {
        Interest interest = s.World.CreateInterest(options);
        interest.AddObservers(Player);
        interest.SetViewpoints(Player, Batch.Of(Vector3.Zero));
        return interest;
    }

    /// <summary>Resolves, and gives a "-" for each leave and a "+" for each enter, or else ".".</summary>
    static string Resolve(Interest interest)
    {
        interest.Resolve();
        return (new string('-', interest.Left(Player).Count) + new string('+', interest.Entered(Player).Count)).PadRight(1, '.');
    }

    static void Sees(Scene s, Interest interest, params Entity[] expected)
    {
        interest.Resolve();
        interest.ListVisible(Player, s.Hits);
        AnyOrder(expected, s.Hits[0]);
    }

    static string Walk(Scene s, Interest interest, Entity entity, params float[] distances) => string.Concat(distances.Select(distance =>
    {
        s.Move(entity, X(distance));
        return Resolve(interest);
    }));

    public static void HysteresisStopsFlicker()
    {
        using var s = new Scene();
        Interest interest = Watch(s);
        Entity e = s.Add(X(500))[0];
        Equal("+.-", Walk(s, interest, e, 96, 108, 108.01f));
        interest.SetRadius(100, 10);
        Equal(".+..-.", Walk(s, interest, e, 105, 99, 105, 99, 111, 105));
    }

    public static void ASuccessorInTheBandInheritsNothing()
    {
        using var s = new Scene();
        Interest interest = Watch(s);
        Entity e = s.Add(X(0))[0];
        Equal("+.", Walk(s, interest, e, 90, 100));
        s.World.Despawn(e);
        s.World.Commit();
        s.Add(X(100));
        Equal("-", Resolve(interest));
        Equal((e, Reason.Despawned), (interest.Left(Player)[0].Entity, interest.Left(Player)[0].Reason));
    }

    public static void EventsAreTheNetChange()
    {
        using var s = new Scene();
        Interest interest = Watch(s);
        Entity e = s.Add(X(0))[0];
        Equal("+..", Walk(s, interest, e, 90, 100, -100));
        s.World.MoveToPartition(s.Resting, e);
        s.Move(e, X(900));
        Equal(".", Walk(s, interest, e, 90));
        s.World.Despawn(e);
        Equal("-", Walk(s, interest, e, 900));
    }

    public static void AnAvatarSurvivesATeleport()
    {
        using var s = new Scene();
        Interest interest = Watch(s);
        Entity avatar = s.Add(X(0))[0];
        interest.Follow(Player, avatar);
        Equal("+..", Walk(s, interest, avatar, -900, 900, -900));
    }

    public static void EachRuleDecidesAndIsExplained()
    {
        using var s = new Scene();
        Interest interest = Watch(s);
        Entity[] e = s.Add(X(10), X(5000));
        (Entity near, Entity far) = (e[0], e[1]);
        void Decides(Reason reason, Entity entity, params Entity[] seen)
        {
            Sees(s, interest, seen);
            Explanation why = interest.Explain(Player, entity);
            Equal((reason, seen.Contains(entity), entity == near ? 10 : 5000), (why.Reason, why.Seen, why.Distance));
        }
        Decides(Reason.Distance, far, near);
        interest.SetOverrides(far, Player, Override.Show);
        Decides(Reason.Shown, far, near, far);
        interest.SetOverrides(e, Player, Override.Hide);
        Decides(Reason.Hidden, near);
        interest.SetOwners(far, Player);
        Decides(Reason.Hidden, far);
        interest.SetOverrides(e, Player, Override.None);
        Decides(Reason.Owned, far, near, far);
        interest.Unset(far, EntitySettings.Owner);
        interest.SetParents(near, far);
        Decides(Reason.Parent, near);
        Refused(Status.Argument, () => interest.SetParents(far, near), "cycle");
        interest.SetGlobal(far, true);
        Decides(Reason.Global, far, near, far);
        interest.SetParents(near, Entity.None);
        interest.SetGlobal(far, false);
        interest.SetRanges(e, new[] { 0.0, 6000 });
        interest.SetObserverHysteresis(Player, 0);
        Decides(Reason.Distance, far, far);
        interest.Unset(e, EntitySettings.Range);
        interest.SetTeams(near, 0b01);
        interest.SetObserverTeams(Player, 0b10);
        Decides(Reason.Filtered, near);
    }

    public static void ObserversHaveRadiiViewpointsAndRealms()
    {
        using var s = new Scene();
        Interest interest = Watch(s);
        Realm cave = s.World.CreateRealm(Scene.Grid);
        Entity[] e = s.Add(X(50), X(200)), inside = s.Add(s.Point, [X(0), X(700)], cave);
        interest.SetObserverRadii(Player, 300);
        Sees(s, interest, e);
        interest.Unset(Player, ObserverSettings.Radius | ObserverSettings.Hysteresis);
        interest.SetViewpoints(Player, [X(0)], viewpoint: 1, realm: cave);
        Sees(s, interest, e[0], inside[0]);
        interest.RemoveViewpoints(Player);
        Sees(s, interest, inside[0]);
        interest.RemoveViewpoints(Player, 1);
        interest.SetObserverRealms(Player, cave);
        Sees(s, interest);
        Equal((true, false), (interest.DescribeObserver(Player).HadViewpoint, interest.DescribeObserver(Player).HasTeams));
        interest.Unset(Player, ObserverSettings.Viewpoints);
        Sees(s, interest, inside);
        s.Add(s.Score, [new Health()]);
        InterestStats stats = interest.GetStats();
        Equal((1, 4, 1, 1), (stats.Observers, stats.PositionedEntities, stats.UnpositionedEntities, stats.ViewpointlessAnswers));

        var known = new bool[2];
        interest.Forget(new[] { Other, Player }, known);
        InOrder([false, true], known);
        Refused(Status.Unknown, () => interest.Entered(Player));
        interest.Destroy();
        interest.Destroy();
        Refused(Status.Unknown, interest.Resolve);
    }

    public static void AFactorScalesTheRadiusAndEveryRange()
    {
        using var s = new Scene();
        Interest interest = Watch(s);
        interest.SetRadius(100, 0);
        Entity[] e = s.Add(X(40), X(200), X(600), X(601));
        interest.SetRanges(e[2..], 300);
        interest.SetFactors(Player, 2);
        Sees(s, interest, e[..3]);
        interest.SetFactors(Player, 0.25);
        Sees(s, interest);
        Equal(0.25, interest.DescribeObserver(Player).Factor);
        Refused(Status.Argument, () => interest.SetFactors(Player, -1), "factors");
    }

    public static void ASpectatorSeesWhatItsTargetDoesUntilThatEnds()
    {
        using var s = new Scene();
        Interest interest = Watch(s);
        Entity[] e = s.Add(X(0), X(500));
        interest.AddObservers(Other);
        interest.SetViewpoints(Other, X(500));
        Sees(s, interest, e[0]);
        interest.Spectate(Player, Other);
        Equal("-+", Resolve(interest));
        Sees(s, interest, e[1]);
        Equal(Other, interest.DescribeObserver(Player).Target);
        interest.Forget(Other);
        Sees(s, interest);
        interest.Unset(Player, ObserverSettings.Spectating);
        Sees(s, interest, e[0]);
        Equal(null, interest.DescribeObserver(Player).Target);
        Refused(Status.Unknown, () => interest.Spectate(Player, Other));
    }

    public static void TheEnterBudgetAdmitsAlliesAndThenGoesByWeight()
    {
        using var s = new Scene();
        Interest interest = Watch(s, new InterestOptions { EnterBudget = 1 });
        Entity[] e = s.Add(X(900), X(60), X(1));
        interest.SetObserverTeams(Player, 1);
        interest.SetAllies(e[0], 1);
        interest.SetWeights(e[1], 1000);
        for (int count = 1; count <= e.Length; count++) Sees(s, interest, e[..count]);
    }

    public static void EveryOptionReachesTheLibrary()
    {
        using var s = new Scene();
        Entity[] e = s.Add(new(1, 900, 0), new(60, -900, 0));
        s.Add(s.Sphere, [new Ball(X(0), 1)]);
        var options = new InterestOptions
        {
            Filter = new Filter().With(s.Point),
            IgnoredAxis = Axis.Y,
            Viewpointless = Viewpointless.None,
            EnterBudget = 1,
            Bands = [(10, 1), (96, 4)],
        };
        Interest interest = Watch(s, options);
        interest.AddObservers(Other);
        Sees(s, interest, e[0]);
        Sees(s, interest, e);
        var due = new List<Entity>();
        for (int i = 0; i < 4; i++)
        {
            interest.Resolve();
            interest.ListDue(new[] { Player, Other }, s.Hits);
            due.AddRange(s.Hits[0]);
            Equal(0, s.Hits.CountOf(1));
        }
        AnyOrder([e[0], e[0], e[0], e[0], e[1]], due.ToArray());
        interest.Configure(new InterestOptions { Filter = options.Filter });
        Sees(s, interest);
        Refused(Status.Limit, () => interest.Configure(new InterestOptions { Bands = new (double, int)[9] }), "8");
    }

    public static void TriggersReportByGeometryAlone()
    {
        using var s = new Scene();
        Interest interest = s.World.CreateInterest();
        Entity[] e = s.Add(X(0), X(100));
        s.Add(s.Sphere, [new Ball(X(0), 1)]);
        var points = new Filter().With(s.Point);
        interest.SetTriggerSpheres(Player, [X(2)], 2, points);
        interest.SetTriggerBoxes(Other, [new Box(X(0), X(100))], BoxLayout.MinSize, points);
        Sees(s, interest, e[0]);
        Equal(Status.Ok, interest.ListObservers(e, s.Hits));
        AnyOrder([Player, Other], s.Hits.UserIds(0));
        InOrder([Other], s.Hits.UserIds(1));
        interest.SetTriggerSpheres(Player, Batch.Of(X(102)), 2);
        interest.SetTriggerBoxes(Other, Batch.Of(new Box(X(7), X(8))), BoxLayout.MinMax);
        Equal("-+", Resolve(interest));
        Equal(2, interest.Left(Other).Count);
    }

    public static void ReplayedEventsMatchAPairByPairModel()
    {
        using var s = new Scene();
        Stage stage = s.World.CreateStage();
        Interest interest = s.World.CreateInterest();
        Entity[] e = s.Add(new Vector3[400]);
        Unit[] players = Scatter(6, 0).Select((p, i) => new Unit { Position = p, Player = 100 + (ulong)i }).ToArray();
        interest.AddObservers(Batch.Field(players, (ref Unit u) => ref u.Player));
        interest.SetViewpoints(Batch.Field(players, (ref Unit u) => ref u.Player), Batch.Field(players, (ref Unit u) => ref u.Position));
        var mirrors = players.Select(_ => new HashSet<ulong>()).ToArray();
        for (int tick = 1; tick <= 20; tick++)
        {
            Vector3[] points = Scatter(e.Length, tick);
            s.World.Write(s.Position, e, points);
            s.World.Commit();
            interest.Resolve();
            foreach ((Unit player, HashSet<ulong> mirror) in players.Zip(mirrors))
            {
                ulong[] expected = Enumerable.Range(0, e.Length).Select(i => (ulong)i)
                    .Where(i => Vector3.DistanceSquared(points[i], player.Position) <= (mirror.Contains(i) ? 108 * 108 : 96 * 96)).ToArray();
                foreach (EntityEvent left in interest.Left(player.Player, stage)) True(mirror.Remove(left.UserId));
                foreach (EntityEvent entered in interest.Entered(player.Player, stage)) True(mirror.Add(entered.UserId));
                interest.ListVisible(player.Player, s.Hits, stage);
                AnyOrder(expected, mirror.ToArray());
                AnyOrder(expected, s.Hits.UserIds(0));
            }
        }
    }
}
