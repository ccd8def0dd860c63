#nullable enable
using System;
using System.Numerics;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>Three doubles. It also serves as a position.</summary>
    public readonly unsafe struct Double3
    {
        /// <summary>Makes a vector.</summary>
        public Double3(double x, double y, double z) => (X, Y, Z) = (x, y, z);

        /// <summary>The first coordinate.</summary>
        public double X { get; }

        /// <summary>The second coordinate.</summary>
        public double Y { get; }

        /// <summary>The third coordinate.</summary>
        public double Z { get; }

        /// <summary>Converts a tuple.</summary>
        public static implicit operator Double3((double X, double Y, double Z) vector) => new(vector.X, vector.Y, vector.Z);

        /// <summary>Converts a vector of <c>System.Numerics</c>.</summary>
        public static implicit operator Double3(Vector3 vector) => new(vector.X, vector.Y, vector.Z);

        /// <summary>Converts any struct of two or three floats or doubles.</summary>
        public static Double3 Of<T>(T vector) where T : unmanaged
        {
            float* floats = (float*)&vector;
            double* doubles = (double*)&vector;
            return Numbers<T>.FormatOf(Geometry.Vector) switch
            {
                Format.Float2 => new Double3(floats[0], floats[1], 0),
                Format.Float3 => new Double3(floats[0], floats[1], floats[2]),
                Format.Double2 => new Double3(doubles[0], doubles[1], 0),
                _ => new Double3(doubles[0], doubles[1], doubles[2]),
            };
        }

        /// <inheritdoc/>
        public override string ToString() => FormattableString.Invariant($"({X}, {Y}, {Z})");
    }

    /// <summary>Where the 2D vectors of a world lie. Its first grid decides.</summary>
    public enum WorldPlane
    {
        /// <summary>The plane of that grid's two longest sides, or x and y on a tie.</summary>
        LongestSides = 0,
        /// <summary>A 2D vector gives y and z.</summary>
        YZ = (int)AMBIT_PLANE_YZ,
        /// <summary>A 2D vector gives x and z.</summary>
        XZ = (int)AMBIT_PLANE_XZ,
        /// <summary>A 2D vector gives x and y.</summary>
        XY = (int)AMBIT_PLANE_XY,
    }

    /// <summary>
    /// The grid of a realm, in world units. Only tiers and checkerboards use its cells. What lies outside the
    /// bounds is in the nearest edge cell. Bounds no thicker than a cell make that axis flat.
    /// </summary>
    public readonly unsafe struct Grid
    {
        /// <summary>Describes a grid. With a cell size of 0, Ambit chooses one.</summary>
        public Grid(Double3 min, Double3 max, double cellSize = 0, WorldPlane plane = WorldPlane.LongestSides) =>
            (Min, Max, CellSize, Plane) = (min, max, cellSize, plane);

        /// <summary>The least corner of the bounds.</summary>
        public Double3 Min { get; }

        /// <summary>The greatest corner of the bounds.</summary>
        public Double3 Max { get; }

        /// <summary>The side of a cell, or 0 if Ambit chooses it.</summary>
        public double CellSize { get; }

        /// <summary>The world's plane. A grid after the first cannot name another.</summary>
        public WorldPlane Plane { get; }

        /// <summary>Describes a grid whose corners are any struct of two or three floats or doubles. Two give x and y.</summary>
        public static Grid Of<T>(T min, T max, double cellSize = 0, WorldPlane plane = WorldPlane.LongestSides) where T : unmanaged =>
            new(Double3.Of(min), Double3.Of(max), cellSize, plane);

        internal static Grid From(ambit_grid_desc desc) => new(*(Double3*)desc.min, *(Double3*)desc.max, desc.cell_size, (WorldPlane)desc.flags);

        internal ambit_grid_desc ToNative()
        {
            var desc = new ambit_grid_desc { struct_size = (uint)sizeof(ambit_grid_desc), flags = (uint)Plane, cell_size = CellSize };
            *(Double3*)desc.min = Min;
            *(Double3*)desc.max = Max;
            return desc;
        }
    }
}
