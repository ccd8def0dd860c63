using System;
using System.Numerics;
using Ambit;

struct Wall
{
    public Vector2 Min, Max;
}

/// <summary>One of the arena's queries by brute force, in the formulas of docs/exactness.md.</summary>
sealed class Referee
{
    public const float Body = 0.5f, Range = 30;

    readonly Vector2 eye, along;
    float least = Range;

    public Referee(Vector2 eye, Vector2 direction)
    {
        double largest = Math.Max(Math.Abs(direction.X), Math.Abs(direction.Y)), x = direction.X / largest, y = direction.Y / largest;
        (this.eye, along) = (eye, new((float)(x / Math.Sqrt(x * x + y * y)), (float)(y / Math.Sqrt(x * x + y * y))));
    }

    /// <summary>The nearest so far. Ties go to the lower handle.</summary>
    public Entity Nearest { get; private set; }

    /// <summary>Counts a body whose centre is within 60 degrees of the direction.</summary>
    public void Look(Entity entity, Vector2 centre)
    {
        Vector2 to = centre - eye;
        float length = MathF.Sqrt(Dot(to, to));
        if (length * 0.5f <= Dot(to, along)) Consider(entity, Math.Max(length - Body, 0));
    }

    public void Shoot(Entity entity, Vector2 centre)
    {
        Vector2 to = centre - eye, aside = to - along * Dot(to, along);
        if (Dot(to, to) <= Body * Body) Consider(entity, 0);
        else if (Dot(aside, aside) <= Body * Body && Dot(to, along) >= 0)
            Consider(entity, Math.Max(Dot(to, along) - MathF.Sqrt(Body * Body - Dot(aside, aside)), 0));
    }

    public void Shoot(Entity entity, Wall wall)
    {
        Vector2 a = (wall.Min - eye) * (Vector2.One / along), b = (wall.Max - eye) * (Vector2.One / along);
        Vector2 near = Vector2.Min(a, b), far = Vector2.Max(a, b);
        float enter = Math.Max(Math.Max(near.X, near.Y), 0);
        if (enter <= Math.Min(far.X, far.Y)) Consider(entity, enter);
    }

    static float Dot(Vector2 a, Vector2 b) => a.X * b.X + a.Y * b.Y;

    void Consider(Entity entity, float distance)
    {
        if (distance < least || distance == least && (Nearest == Entity.None || entity.Value < Nearest.Value)) (Nearest, least) = (entity, distance);
    }
}
