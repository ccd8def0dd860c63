using static Ambit.Tests.Scene;

namespace Ambit.Tests;

/// <summary>Updates to a budget, the rules for items and stealth, and hand-overs.</summary>
static class ReplicationTests
{
    const ulong Player = 7, Other = 8;

    static Interest Watch(World world, InterestOptions? options = null)
    {
        Interest interest = world.CreateInterest(options);
        interest.AddObservers(new[] { Player, Other });
        interest.SetViewpoints(new[] { Player, Other }, Batch.Of(Vector3.Zero));
        return interest;
    }

    public static void UpdatesGoByPriorityWithinABudgetAndCanBeHandedBack()
    {
        using var world = new World(Scene.Grid);
        var (place, health) = (world.RegisterComponent<Vector3>("Place", history: 1), world.RegisterComponent<int>("Health", history: 1));
        Archetype unit = world.Archetype("Unit").WithPoint(place).With(health).Register();
        var options = new UpdateOptions { Components = [place, health], Costs = [(unit, 10)], DefaultCost = 3, Falloff = 20, OwnerFactor = 2 };
        Interest interest = Watch(world, new InterestOptions { Updates = options });
        var e = new Entity[3];
        world.Spawn(unit, e, new[] { X(10), X(20), X(30) });
        world.Commit();
        interest.SetWeights(e[2], 100);
        interest.Resolve();

        var sent = new Results(capacity: 0);
        interest.TakeUpdates(new[] { Player, Other }, sent, count: new[] { 2, 3 }, bytes: new[] { 99, 19 });
        InOrder([e[2], e[0]], sent[0]);
        InOrder([e[2]], sent[1]);
        InOrder([3u, 3u], sent.Unsent(0));
        world.Write(health, e[0], 5);
        world.Write(place, e[2], X(30));
        world.Commit();
        interest.TakeUpdates(Player, sent);
        InOrder([e[1], e[0]], sent[0]);
        InOrder([3u, 2u], sent.Unsent(0));
        interest.ReturnUpdates(e[0], Player);
        interest.TakeUpdates(Player, sent, count: 0);
        Equal(0, sent.Total);
        interest.TakeUpdates(Player, sent, bytes: 0);
        Equal((e[0], 3u), (sent[0].ToArray().Single(), sent.Unsent(0)[0]));

        UpdateOptions read = interest.GetOptions().Updates!;
        InOrder(options.Components, read.Components);
        InOrder(options.Costs, read.Costs);
        Equal((3, 20.0, 2.0), (read.DefaultCost, read.Falloff, read.OwnerFactor));
        Throws<ArgumentOutOfRangeException>(() => interest.TakeUpdates(new[] { Player, Other }, sent, bytes: new[] { 1, -1 }), "bytes");
        interest.ListVisible(Player, sent);
        Throws<InvalidOperationException>(() => sent.Unsent(0), "TakeUpdates");
        interest.Configure(new InterestOptions());
        Equal(null, interest.GetOptions().Updates);
        Refused(Status.State, () => interest.TakeUpdates(Player, sent), "keeps no updates");
    }

    public static void AComponentCanBeForTheOwnerOnlyAndNeedsNoHistory()
    {
        using var s = new Scene();
        var options = new UpdateOptions { Components = [s.Position, s.Health], OwnerOnly = [s.Health] };
        Interest interest = Watch(s.World, new InterestOptions { Updates = options });
        Entity unit = s.Add(X(1))[0];
        interest.SetOwners(unit, Player);
        interest.Resolve();
        interest.TakeUpdates(new[] { Player, Other }, s.Hits);
        Equal((0b11u, 0b01u), (s.Hits.Unsent(0)[0], s.Hits.Unsent(1)[0]));
        s.World.Write(s.Health, unit, new Health(5));
        s.World.Commit();
        interest.TakeUpdates(new[] { Player, Other }, s.Hits);
        InOrder([0b10u], s.Hits.Unsent(0));
        Equal(0, s.Hits.CountOf(1));
        InOrder(options.OwnerOnly, interest.GetOptions().Updates!.OwnerOnly);
        var plain = new UpdateOptions { Components = [s.Health, s.Position] };
        interest.Configure(new InterestOptions { Updates = plain });
        InOrder(options.OwnerOnly, interest.GetOptions().Updates!.OwnerOnly);
        interest.Configure(new InterestOptions { Updates = plain, Clear = Restrictions.OwnerOnly });
        Equal(0, interest.GetOptions().Updates!.OwnerOnly!.Length);
        options.Components = [s.Position];
        Throws<ArgumentException>(() => interest.Configure(new InterestOptions { Updates = options }), "not among");
    }

    public static void ItemsStayUnseenAndAlliesSeeFromAfar()
    {
        using var s = new Scene();
        Interest interest = Watch(s.World);
        Entity[] e = s.Add(X(1), X(900)), items = s.Add(s.Score, new Health[2]);
        interest.SetParents(items, e[0]);
        interest.SetPrivate(items[0], true);
        interest.SetOwners(items[0], Player);
        interest.SetAttached(items[1], true);
        interest.SetAllies(e[1], 0b10);
        interest.SetWeights(e[1], 0.5);
        interest.SetObserverTeams(new[] { Player, Other }, new ulong[] { 0b01, 0b10 });
        interest.Resolve();
        interest.ListVisible(new[] { Player, Other }, s.Hits);
        AnyOrder([e[0], items[0], items[1]], s.Hits[0]);
        AnyOrder([e[0], e[1], items[1]], s.Hits[1]);
        s.World.Despawn(e[0]);
        s.World.Commit();
        interest.Resolve();
        Entity[] asked = [items[0], items[1], e[1]];
        InOrder([Reason.Private, Reason.Detached, Reason.Ally], asked.Select(it => interest.Explain(Other, it).Reason).ToArray());
        var rules = new EntityRules[3];
        interest.GetRules(asked, rules);
        InOrder<(bool, bool, ulong, double)>([(true, false, 0, 1), (false, true, 0, 1), (false, false, 2, 0.5)], rules.Select(it => (it.IsPrivate, it.IsAttached, it.Allies, it.Weight)).ToArray());
    }

    public static void APlayerIsHandedOverWithoutALeaveOrAnEnter()
    {
        using Scene from = new(), to = new();
        Entity[] e = from.Add(X(500), X(1), X(2), X(3))[1..], ghosts = to.Add(X(500), X(9), X(2))[1..];
        Interest source = Watch(from.World), target = to.World.CreateInterest();
        source.Follow(Player, e[0]);
        source.SetParents(e[2], e[0]);
        source.Resolve();
        byte[] bytes = from.World.Export(e[0], [source], descendants: true, observers: [Player]);
        Imported imported = to.World.Import(bytes, interests: [target], merge: true, filter: new Filter().With(to.Point));
        to.World.Commit();
        target.Resolve();
        Equal(ghosts[0], imported.NewEntities[imported.OldEntities.IndexOf(e[0])]);
        Equal(X(1), to.World.Get(to.Position, ghosts[0]));
        Equal((0, 0), (target.Entered(Player).Count, target.Left(Player).Count));
        target.ListVisible(Player, to.Hits);
        AnyOrder([1ul, 2ul, 3ul], to.Hits.UserIds(0));
    }
}
