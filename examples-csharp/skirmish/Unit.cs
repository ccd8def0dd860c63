using System;
using System.Numerics;
using Ambit;

/// <summary>A unit's user id is its position in the array, and its team is the lowest bit of that.</summary>
struct Unit
{
    public const float Body = 0.5f, Hysteresis = 1, Aura = 9;

    public static readonly Unit Pikeman = new() { Sight = 8, Range = 10 };
    public static readonly Unit Archer = new() { Sight = 6, Range = 14, LeastRange = 2 };
    public static readonly Unit Catapult = new() { Sight = 4, Range = 30, LeastRange = 12 };

    public Entity Entity;
    public Vector2 Place;
    public double Sight;
    public float Range, LeastRange;
    public int Team, Health;
    public bool HasBanner, HasFallen;
    // How many enemies it touches, and how many auras it is in.
    public int Foes, Banners;

    /// <summary>From centre to centre.</summary>
    public readonly float DistanceTo(in Unit other)
    {
        float x = other.Place.X - Place.X;
        float y = other.Place.Y - Place.Y;
        return MathF.Sqrt(x * x + y * y);
    }
}
