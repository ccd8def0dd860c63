using System;
using Ambit;
using static Example;

/// <summary>What brute force says of the units, in the formulas of docs/exactness.md.</summary>
sealed class Referee
{
    readonly Unit[] units;
    // For each unit, the mask of the teams that see it.
    readonly int[] fog;

    public Referee(Unit[] units)
    {
        this.units = units;
        fog = new int[units.Length];
    }

    /// <summary>Turns the masks of a tick ago into those of now.</summary>
    public void JudgeFog()
    {
        for (int id = 0; id < units.Length; id++)
        {
            int before = fog[id];
            fog[id] = 0;
            if (units[id].Health <= 0) continue;
            foreach (ref Unit u in units.AsSpan())
            {
                int team = 1 << u.Team;
                if (u.Health <= 0 || (fog[id] & team) != 0) continue;
                double sight = u.Sight + ((before & team) != 0 ? Unit.Hysteresis : 0);
                if (ToSurface(u, units[id]) <= (float)sight) fog[id] |= team;
            }
        }
    }

    /// <summary>Checks a unit's target, and what events have told it.</summary>
    public void JudgeUnit(int id, Entity target)
    {
        Unit me = units[id];
        Entity nearest = Entity.None;
        float least = me.Range;
        int foes = 0, banners = 0;
        for (int other = 0; me.Health > 0 && other < units.Length; other++)
        {
            ref Unit u = ref units[other];
            if (other == id || u.Health <= 0) continue;
            if (u.Team == me.Team)
            {
                if (u.HasBanner && ToSurface(u, me) <= Unit.Aura) banners++;
                continue;
            }
            if (me.DistanceTo(u) <= 2 * Unit.Body) foes++;
            float distance = ToSurface(me, u);
            if (!Sees(me.Team, other) || distance < me.LeastRange || distance > least) continue;
            if (distance == least && nearest != Entity.None && nearest.Value < u.Entity.Value) continue;
            nearest = u.Entity;
            least = distance;
        }
        Expect(target == nearest, "each target to equal that of brute force");
        Expect(me.Foes == foes, "contact events to add up to those of brute force");
        Expect(me.Banners == banners, "aura events to add up to those of brute force");
    }

    /// <summary>Checks the user ids that a team's commander sees.</summary>
    public void JudgeView(int team, ReadOnlySpan<ulong> seen)
    {
        ulong sum = 0;
        for (int id = 0; id < units.Length; id++)
            if (Sees(team, id)) sum += Mix(id);
        Expect(Digest(seen) == sum, "each commander's view to equal that of brute force");
    }

    static float ToSurface(in Unit from, in Unit to) => Math.Max(from.DistanceTo(to) - Unit.Body, 0);

    bool Sees(int team, int id) => (fog[id] & (1 << team)) != 0;
}
