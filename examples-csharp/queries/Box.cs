using System;
using System.Numerics;

/// <summary>A building, or an agent as a point, with brute-force tests by the formulas of docs/exactness.md.</summary>
struct Box
{
    public Vector3 Min, Max;

    public Box(Vector3 min, Vector3 max) => (Min, Max) = (min, max);

    public readonly float SquaredGap(Vector3 point)
    {
        Vector3 g = Vector3.Max(Vector3.Max(Min - point, point - Max), Vector3.Zero);
        return g.X * g.X + g.Y * g.Y + g.Z * g.Z;
    }

    public readonly bool Overlaps(Box other)
    {
        Vector3 room = Vector3.Min(Max, other.Max) - Vector3.Max(Min, other.Min);
        return room.X >= 0 && room.Y >= 0 && room.Z >= 0;
    }

    /// <summary>For a view along +z that is as wide to each side as it is deep, so that the box's far end decides.</summary>
    public readonly bool IsInView(Vector3 eye, float near, float far)
    {
        float depth = MathF.Min(Max.Z - eye.Z, far);
        Vector3 gap = Vector3.Max(Min - eye, eye - Max);
        return gap.X <= depth && gap.Y <= depth && depth >= near && Min.Z - eye.Z <= far;
    }

    /// <summary>Whether the way from the origin to <c>origin + offset</c> crosses the box.</summary>
    public readonly bool Blocks(Vector3 origin, Vector3 offset)
    {
        Vector3 near = Min - origin, far = Max - origin;
        double from = 0, to = 1;
        Clip(near.X, far.X, offset.X);
        Clip(near.Y, far.Y, offset.Y);
        Clip(near.Z, far.Z, offset.Z);
        return from <= to;

        void Clip(double a, double b, double length)
        {
            from = Math.Max(from, Math.Min(a / length, b / length));
            to = Math.Min(to, Math.Max(a / length, b / length));
        }
    }
}
