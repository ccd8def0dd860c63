using System.Numerics;
using Ambit;

struct Wall
{
    public Vector2 Min, Max;
}

sealed class Vehicle
{
    public const float Hull = 1.5f;

    public Entity Entity;
    public Vector2 Place, Speed;
}

/// <summary>A fighter's user id is its position in the array, and its team is the lowest bit of that.</summary>
sealed class Fighter
{
    public const float Body = 0.5f, Arm = 0.25f;
    public const int HitBoxes = 3;

    // Its body, which stands for it, and two arms.
    public readonly Entity[] Boxes = new Entity[HitBoxes];
    public Vector2 Place, Speed;
    public int Team, Health, Burn, Rounds;
    // Null on foot.
    public Vehicle? Ride;

    public Entity Entity => Boxes[0];

    public Ball HitBox(int box) => box == 0
        ? new Ball(Entity, Place, Body, Team)
        : new Ball(Boxes[box], new(Place.X + (box == 1 ? -Body : Body), Place.Y), Arm);
}

/// <summary>A hit box or a vehicle at one tick. Only bodies have a team, and are aimed at.</summary>
readonly struct Ball
{
    public readonly Entity Entity;
    public readonly Vector2 Place;
    public readonly float Radius;
    public readonly int? Team;

    public Ball(Entity entity, Vector2 place, float radius, int? team = null) => (Entity, Place, Radius, Team) = (entity, place, radius, team);

    /// <summary>On its way to the next tick. One that is gone by then stays where it was.</summary>
    public Ball Towards(in Ball next, float fraction) =>
        next.Entity == Entity ? new Ball(Entity, Place + (next.Place - Place) * fraction, Radius, Team) : this;
}

struct Shot
{
    public Vector2 Eye, Direction;
    public int Team, Shooter;
}
