using System.Numerics;
using static Ambit.Tests.Expect;

namespace Ambit.Tests;

/// <summary>The safe defaults, and the options that depart from them.</summary>
public static class DefaultsTests
{
    const ulong Player = 7;
    static readonly Grid Level = new((0, 0, 0), (1000, 0, 1000), cellSize: 48);

    static Entity Spawn(World world, string name, Vector3 place, int history = 0)
    {
        var position = world.RegisterComponent<Vector3>(name, history: history);
        Entity entity = world.Spawn(world.Archetype(name).WithPoint(position).Register(), place);
        world.Commit();
        return entity;
    }

    static int Seen(Interest interest)
    {
        var seen = new Results();
        interest.Resolve();
        interest.ListVisible(Player, seen);
        return seen.CountOf(0);
    }

    public static void ARestoreRewindsOnlyAnInterestThatAsks()
    {
        foreach (bool rewinds in new[] { false, true })
        {
            using var world = new World(Level);
            Interest interest = world.CreateInterest(new InterestOptions { Rewinds = rewinds });
            interest.AddObservers(Player);
            Snapshot snapshot = world.CreateSnapshot();
            snapshot.Take();
            Spawn(world, "Unit", Vector3.Zero);
            Equal(1, Seen(interest));
            snapshot.Restore();
            Equal(0, Seen(interest));
            Equal(rewinds ? 0 : 1, interest.Left(Player).Count);
        }
    }

    public static void RestrictionsStayUntilTheyAreCleared()
    {
        using var world = new World(Level);
        Spawn(world, "Unit", Vector3.Zero);
        Interest interest = world.CreateInterest(new InterestOptions { Filter = new Filter().With(world.RegisterSet("Shown")) });
        interest.AddObservers(Player);
        interest.Configure(new InterestOptions { EnterBudget = 5 });
        Equal(0, Seen(interest));
        interest.Configure(new InterestOptions { Clear = Restrictions.Filter });
        Equal(1, Seen(interest));
    }

    public static void ATriggerKeepsItsFilterUntilItIsGivenAnEmptyOne()
    {
        using var world = new World(Level);
        Spawn(world, "Unit", Vector3.Zero);
        Interest interest = world.CreateInterest();
        interest.SetTriggerSpheres(Player, Vector3.Zero, 5, new Filter().With(world.RegisterSet("Shown")));
        interest.SetTriggerSpheres(Player, Vector3.One, 5);
        Equal(0, Seen(interest));
        interest.SetTriggerSpheres(Player, Vector3.One, 5, new Filter());
        Equal(1, Seen(interest));
        interest.Forget(Player);
        interest.Resolve();
        Equal(Reason.Forgotten, interest.Left(Player)[0].Reason);
    }

    public static void A2DVectorLiesInTheWorldsPlane()
    {
        foreach (WorldPlane plane in new[] { WorldPlane.LongestSides, WorldPlane.XY })
        {
            var grid = new Grid(Level.Min, Level.Max, Level.CellSize, plane);
            Equal(plane, grid.Plane);
            using var world = new World(grid);
            Spawn(world, "Unit", new Vector3(30, 0, 40));
            var hits = new Results();
            world.QueryRadius(new Vector2(30, 40), 1, hits);
            Equal(plane == WorldPlane.XY ? 0 : 1, hits.CountOf(0));
        }
    }

    public static void TheMovedAreFoundInThePastOnlyOnRequest()
    {
        using var world = new World(Level);
        Spawn(world, "Runner", new Vector3(500), history: 4);
        Entity door = Spawn(world, "Door", Vector3.Zero);
        world.Commit(tick: 1);
        world.Set(world.FindComponent<Vector3>("Door")!.Value, door, Vector3.UnitX);
        world.Commit(tick: 2);
        var hits = new Results();
        Throws<AmbitException>(() => world.QueryRadius(Vector3.Zero, 5, hits, options: new() { Tick = 1 }), "Door");
        world.QueryRadius(Vector3.Zero, 5, hits, options: new() { Tick = 1, PresentShapes = true });
        Equal(door, hits[0][0]);
    }

    public static void AnImportDropsSettingsAndMixesRealmsOnlyOnRequest()
    {
        using World source = new(Level), target = new(Level);
        Entity[] units = [Spawn(source, "Guard", Vector3.Zero), Spawn(source, "Thief", Vector3.Zero)];
        Realm dungeon = source.CreateRealm(Level);
        source.MoveToRealm(dungeon, units[1]);
        source.CreateInterest().SetPrivate(units[1], true);
        source.Commit();
        byte[] bytes = source.Export(units);
        Throws<AmbitException>(() => target.Import(bytes), "interest");
        Throws<AmbitException>(() => target.Import(bytes, dropUnmatched: true), "realm");
        Equal(2, target.Import(bytes, realms: [(default, default), (dungeon, default)], dropUnmatched: true).NewEntities.Length);
    }
}
