using System;
using System.Numerics;
using Ambit;
using static Example;

/// <summary>
/// A second interest over the same world, with rules. Players are red or blue, and a team's secrets are kept from
/// the other. Each player owns a courier, which it sees anywhere. A trigger watches the hill in the middle.
/// </summary>
sealed class Match
{
    const ulong Red = 1, Blue = 2;
    const float Radius = 40, HillRadius = 60;

    readonly Interest interest;
    readonly Vector3 hill;
    readonly int count, players;
    readonly ulong[] told; // A digest of what each player holds, and last the hill.
    long byOwnership, byDistance, hillVisits;

    public Match(World world, Entity[] entities, int players, Vector3 hill)
    {
        (this.hill, this.players, count, told) = (hill, players, entities.Length, new ulong[players + 1]);
        interest = world.CreateInterest();
        interest.SetRadius(Radius, hysteresis: 0);

        ulong[] observers = Numbered(players);
        interest.AddObservers(observers);
        interest.Follow(observers, entities.AsSpan(0, players));
        interest.SetOwners(entities.AsSpan(count - players), observers);
        interest.SetObserverTeams(observers, Array.ConvertAll(observers, TeamOf));
        interest.SetTeams(entities, Array.ConvertAll(Numbered(count), KnownTo));
        interest.SetTriggerSpheres((ulong)players, hill, HillRadius);
    }

    static ulong TeamOf(ulong player) => player % 2 == 0 ? Red : Blue;

    // Every third object is a secret of one team.
    static ulong KnownTo(ulong id) => id % 3 == 0 ? TeamOf(id) : Red | Blue;

    public void Resolve()
    {
        interest.Resolve();
        for (int p = 0; p <= players; p++)
        {
            told[p] -= Digest(interest.Left((ulong)p));
            foreach (var entered in interest.Entered((ulong)p))
            {
                told[p] += Mix(entered.UserId);
                if (p == players) hillVisits++;
                else if (entered.Reason == Reason.Owned) byOwnership++;
                else if (entered.Reason == Reason.Distance) byDistance++;
            }
        }
    }

    public void Verify(Body[] objects)
    {
        for (int p = 0; p < players; p++)
        {
            ulong seen = Mix(count); // The scoreboard.
            for (int i = 0; i < count; i++)
            {
                bool isOwned = i == count - players + p, isKnown = (KnownTo((ulong)i) & TeamOf((ulong)p)) != 0;
                if (isOwned || (isKnown && objects[i].IsWithin(Radius, objects[p].Position))) seen += Mix(i);
            }
            Expect(told[p] == seen, "teams and owners to equal brute force");
        }
        ulong occupants = 0;
        for (int i = 0; i < count; i++)
            if (objects[i].IsWithin(HillRadius, hill)) occupants += Mix(i);
        Expect(told[players] == occupants, "the trigger to equal brute force");
    }

    public override string ToString() =>
        $"with teams: {byDistance} enters by distance, {byOwnership} by ownership, {hillVisits} into the trigger";
}
