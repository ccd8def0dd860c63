#nullable enable
using System;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>The numbers in a vector. Ambit tells it from the fields of a type, unless it is stated.</summary>
    public enum Format
    {
        /// <summary>Three floats: x, y, z.</summary>
        Float3 = (int)AMBIT_FORMAT_FLOAT3,
        /// <summary>Two floats: x and y, in the plane z = 0.</summary>
        Float2 = (int)AMBIT_FORMAT_FLOAT2,
        /// <summary>Three doubles: x, y, z.</summary>
        Double3 = (int)AMBIT_FORMAT_DOUBLE3,
        /// <summary>Two doubles: x and y, in the plane z = 0.</summary>
        Double2 = (int)AMBIT_FORMAT_DOUBLE2,
    }

    /// <summary>What the two vectors of a box mean.</summary>
    [Flags]
    public enum BoxLayout
    {
        /// <summary>The least corner, then the greatest.</summary>
        MinMax = (int)AMBIT_LAYOUT_MIN_MAX,
        /// <summary>The centre, then the half-extents, like Unity's <c>Bounds</c>.</summary>
        CentreHalf = (int)AMBIT_LAYOUT_CENTRE_HALF,
        /// <summary>The least corner, then the size, like Godot's <c>Aabb</c>.</summary>
        MinSize = (int)AMBIT_LAYOUT_MIN_SIZE,
        /// <summary>Beside one of the others: sizes may be negative and corners swapped, as from a drag selection.</summary>
        AnyOrder = 1 << 16,
    }

    /// <summary>What a value is meant to be, and so how many numbers it holds in 2D and in 3D.</summary>
    sealed class Geometry
    {
        public static readonly Geometry Vector = new("a vector", 2, 3);
        public static readonly Geometry Sphere = new("a centre and a radius", 3, 4);
        public static readonly Geometry Box = new("a box", 4, 6);
        public static readonly Geometry Plane = new("a plane", 4, 4);
        public static readonly Geometry Matrix = new("a matrix", 16, 16);

        public readonly string Name;
        public readonly int Flat, Solid;

        Geometry(string name, int flat, int solid) => (Name, Flat, Solid) = (name, flat, solid);

        public static bool IsDouble(Format format) => format is Format.Double2 or Format.Double3;

        public static int NumberSize(Format format) => IsDouble(format) ? sizeof(double) : sizeof(float);

        public int Size(Format format) => NumberSize(format) * (format is Format.Float2 or Format.Double2 ? Flat : Solid);
    }

    /// <summary>
    /// The floats or doubles that a struct is made of, by its name, its fields or the host's word. Its size
    /// would not do: 16 bytes are two doubles or four floats, and 12 may be three integers.
    /// </summary>
    static unsafe class Numbers<T> where T : unmanaged
    {
        /// <summary>The bytes in each number, or 0 if it has other fields or padding.</summary>
        static int numberSize = Anatomy.NumberSize(typeof(T), sizeof(T));

        static int Floats => numberSize == sizeof(float) ? sizeof(T) / sizeof(float) : 0;
        static int Doubles => numberSize == sizeof(double) ? sizeof(T) / sizeof(double) : 0;

        public static void Register(int size) => numberSize = sizeof(T) % size == 0 ? size
            : throw new ArgumentException($"{typeof(T)} has {sizeof(T)} bytes, which is no whole number of {size}-byte numbers.");

        public static Format FormatOf(Geometry geometry, Format? stated = null)
        {
            if (stated is Format format) return Fits(geometry, format) ? format : throw Misfit(geometry, format);
            if (Floats == geometry.Solid) return Format.Float3;
            if (Doubles == geometry.Solid) return Format.Double3;
            if (Floats == geometry.Flat) return Format.Float2;
            if (Doubles == geometry.Flat) return Format.Double2;
            throw Unknown(geometry);
        }

        /// <summary>The format of a box, and the bytes from its first vector to its second.</summary>
        public static (Format Format, int Second) BoxOf(Format? stated, int? second)
        {
            int told = second ?? Box.Second;
            bool isTwoOfFour = Floats + Doubles == 8 && told == sizeof(T) / 2;
            Format format = FormatOf(Geometry.Box, stated ?? (!isTwoOfFour ? null : Floats > 0 ? Format.Float3 : Format.Double3));
            int vector = Geometry.Vector.Size(format);
            if (told < 0 || told > sizeof(T) - vector || second < vector)
                throw new ArgumentException($"{typeof(T)} has no second {format} vector at byte {told}.");
            if (told == 0 && 3 * sizeof(T) == 8 * vector)
            {
                throw new ArgumentException($"{typeof(T)} has the size of two padded vectors, and its fields do not say where the second starts. "
                    + "State that: with As(format, secondOffset) for a batch, or by picking both vectors in WithBox.");
            }
            return (format, Math.Max(told, vector));
        }

        static class Box
        {
            public static readonly int Second = Anatomy.SecondVector(typeof(T), sizeof(T));
        }

        static bool Fits(Geometry geometry, Format format) =>
            geometry.Size(format) <= sizeof(T) && (Geometry.IsDouble(format) ? Floats : Doubles) == 0;

        static ArgumentException Misfit(Geometry geometry, Format format) =>
            new($"{typeof(T)}, which holds {Contents}, cannot be {geometry.Name} in the format {format}.");

        static ArgumentException Unknown(Geometry geometry) => new(
            $"{typeof(T)} holds {Contents}, but {geometry.Name} is "
            + (geometry.Flat == geometry.Solid ? $"{geometry.Solid}" : $"{geometry.Flat} or {geometry.Solid}")
            + " floats or doubles. Pick the field that holds it, or state its Format."
            + Hint);

        static string Hint =>
            typeof(T).Namespace == "Unity.Collections" ? " To pass a native container, add `using Ambit.Jobs;`."
            : numberSize == 0 ? " If reflection is stripped, call Library.RegisterFloats or RegisterDoubles." : "";

        static string Contents =>
            Floats > 0 ? $"{Floats} floats" : Doubles > 0 ? $"{Doubles} doubles" : $"{sizeof(T)} bytes of other fields or padding";
    }
}
