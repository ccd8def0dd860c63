using System;
using System.Numerics;
using Ambit;

/// <summary>One of the arena's queries, or a player's view, by brute force, in the formulas of docs/exactness.md.</summary>
sealed class Referee
{
    public const float Range = 30;

    readonly Vector2 eye, direction, along;
    float least = Range;

    public Referee(Vector2 eye, Vector2 direction)
    {
        double largest = Math.Max(Math.Abs(direction.X), Math.Abs(direction.Y)), x = direction.X / largest, y = direction.Y / largest;
        (this.eye, this.direction) = (eye, direction);
        along = new((float)(x / Math.Sqrt(x * x + y * y)), (float)(y / Math.Sqrt(x * x + y * y)));
    }

    /// <summary>The nearest so far. Ties go to the lower handle.</summary>
    public Entity Nearest { get; private set; }

    double Square => (double)direction.X * direction.X + (double)direction.Y * direction.Y;

    /// <summary>The digest of the handles that a player sees. A passenger is seen just when its vehicle is.</summary>
    public static ulong View(Vector2 eye, double factor, Fighter[] fighters, Vehicle[] vehicles)
    {
        bool IsWithin(Vector2 centre, float radius, double range) => MathF.Sqrt(Dot(centre - eye, centre - eye)) - radius <= (float)(range * factor);
        bool Sees(Vehicle vehicle) => IsWithin(vehicle.Place, Vehicle.Hull, Clients.VehicleView);

        ulong sum = 0;
        foreach (Vehicle v in vehicles)
            if (Sees(v)) sum += Example.Mix(v.Entity.Value);
        foreach (Fighter f in fighters)
            if (f.Ride != null ? Sees(f.Ride) : IsWithin(f.Place, Fighter.Body, Clients.View)) sum += Example.Mix(f.Entity.Value);
        return sum;
    }

    /// <summary>Counts a body whose centre is within 60 degrees of the direction.</summary>
    public void Look(in Ball body)
    {
        Vector2 to = body.Place - eye;
        float length = MathF.Sqrt(Dot(to, to));
        if (length * 0.5f <= Dot(to, along)) Consider(body.Entity, Math.Max(length - body.Radius, 0));
    }

    public void Shoot(in Ball ball)
    {
        double x = (double)ball.Place.X - eye.X, y = (double)ball.Place.Y - eye.Y;
        double ahead = x * direction.X + y * direction.Y;
        double aside = x * direction.Y - y * direction.X;
        double inside = ball.Radius * ball.Radius * Square - aside * aside;
        if (x * x + y * y <= ball.Radius * ball.Radius) Consider(ball.Entity, 0);
        else if (inside >= 0 && ahead >= 0) Consider(ball.Entity, (float)Math.Max((ahead - Math.Sqrt(inside)) / Math.Sqrt(Square), 0));
    }

    public void Shoot(Entity entity, Wall wall)
    {
        double length = Math.Sqrt(Square);
        double x0 = ((double)wall.Min.X - eye.X) * length / direction.X;
        double x1 = ((double)wall.Max.X - eye.X) * length / direction.X;
        double y0 = ((double)wall.Min.Y - eye.Y) * length / direction.Y;
        double y1 = ((double)wall.Max.Y - eye.Y) * length / direction.Y;
        double enter = Math.Max(Math.Max(Math.Min(x0, x1), Math.Min(y0, y1)), 0);
        if (enter <= Math.Min(Math.Max(x0, x1), Math.Max(y0, y1))) Consider(entity, (float)enter);
    }

    static float Dot(Vector2 a, Vector2 b) => a.X * b.X + a.Y * b.Y;

    void Consider(Entity entity, float distance)
    {
        if (distance < least || distance == least && (Nearest == Entity.None || entity.Value < Nearest.Value)) (Nearest, least) = (entity, distance);
    }
}
