using System;
using Ambit;
using static Example;

/// <summary>
/// What the clients are told. Player p is observer p, and owns and follows fighter p. The last observer is a spectator,
/// who watches each player in turn.
/// </summary>
sealed class Clients
{
    public const int MostPlayers = 32;
    public const double View = 25, VehicleView = 45;
    const int Turn = 20, Scope = 3;
    // Of the second component of updates.
    const uint AmmunitionBit = 2;

    readonly Interest interest;
    readonly int players;
    readonly ulong[] observers;
    readonly double[] factors;
    // What each client knows: a digest of the handles that it holds, and its own body and rounds.
    readonly (ulong Held, Entity Body, int Rounds)[] known;
    readonly Results updates = new();
    int watched;

    public Clients(World world, int players, Filter filter, Id place, Id ammunition)
    {
        this.players = players;
        observers = Numbered(players + 1);
        factors = new double[players];
        known = new (ulong, Entity, int)[players + 1];
        var sending = new UpdateOptions { Components = new[] { place, ammunition }, OwnerOnly = new[] { ammunition } };
        interest = world.CreateInterest(new InterestOptions { Filter = filter, Updates = sending });
        interest.SetRadius(View, 0);
        interest.AddObservers(observers);
    }

    public ulong Sent { get; private set; }

    public ulong SentAmmunition { get; private set; }

    /// <summary>A vehicle is seen from further away than a fighter.</summary>
    public void Show(Vehicle vehicle) => interest.SetRanges(vehicle.Entity, VehicleView);

    /// <summary>A passenger is a child of its vehicle, so the two are seen together.</summary>
    public void Show(Fighter fighter, int id)
    {
        if (fighter.Ride != null) interest.SetParents(fighter.Entity, fighter.Ride.Entity);
        if (id >= players) return;
        interest.SetOwners(fighter.Entity, observers[id]);
        interest.Follow(observers[id], fighter.Entity);
    }

    /// <summary>Each player looks through a scope now and then, and the spectator goes on to the next player.</summary>
    public void DirectCameras(int tick)
    {
        for (int p = 0; p < players; p++) factors[p] = (tick + 7 * p) % 64 < 16 ? Scope : 1;
        interest.SetFactors(observers.AsSpan(0, players), factors);
        watched = tick / Turn % players;
        interest.Spectate(observers[players], observers[watched]);
    }

    /// <summary>A real server would write packets here, as examples-c/replication.c does.</summary>
    public void SendUpdates(Fighter[] fighters)
    {
        interest.Resolve();
        interest.TakeUpdates(observers, updates);
        Sent += (ulong)updates.Total;
        for (int p = 0; p <= players; p++)
        {
            foreach (EntityEvent e in interest.Left(observers[p])) known[p].Held -= Mix(e.Entity.Value);
            foreach (EntityEvent e in interest.Entered(observers[p])) known[p].Held += Mix(e.Entity.Value);
            for (int i = 0; i < updates.CountOf(p); i++)
            {
                if ((updates.Unsent(p)[i] & AmmunitionBit) == 0) continue;
                Expect(p < players && updates[p][i] == fighters[p].Entity, "ammunition to go only to its owner");
                known[p].Body = updates[p][i];
                known[p].Rounds = fighters[p].Rounds;
                SentAmmunition++;
            }
        }
    }

    public void CheckViews(Fighter[] fighters, Vehicle[] vehicles)
    {
        for (int p = 0; p < players; p++)
        {
            Fighter f = fighters[p];
            Expect(known[p].Held == Referee.View(f.Place, factors[p], fighters, vehicles), "each player's view to equal that of brute force");
            Expect(known[p].Body == f.Entity && known[p].Rounds == f.Rounds, "each player to know its ammunition");
        }
        Expect(known[players].Held == known[watched].Held, "the spectator to see what its player sees");
    }
}
