#nullable enable
using System;
using System.Collections.Generic;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>Further options for a batch of queries. A batch among them has one value for all, or one for each query.</summary>
    public ref struct QueryOptions
    {
        /// <summary>The axis that all but frusta ignore. A 2D vector then gives the other two.</summary>
        public Axis IgnoredAxis;

        /// <summary>
        /// Whether a ray with a radius meets the rounded edges and corners of a box, and a frustum leaves out every shape
        /// that is outside it. The other queries are always exact.
        /// </summary>
        public bool Exact;

        /// <summary>For radius and nearest queries: only shapes whose centres are in these are found.</summary>
        public Cones Cones;

        /// <summary>Filters to choose from, in place of the call's own.</summary>
        public ReadOnlySpan<Filter?> Filters;

        /// <summary>The position in <see cref="Filters"/> of each query's.</summary>
        public Batch<int> FilterIndices;

        /// <summary>Whether an entity to ignore may have been despawned.</summary>
        public bool IgnoreMayBeDead;

        /// <summary>
        /// The tick to ask as of. Entities whose spatial field was in a versioned component are found as they were then, even
        /// if they are dead now, and all others as they are now.
        /// </summary>
        public Batch<ulong> Tick;

        /// <summary>From 0 to 1, how far shapes have come from <see cref="Tick"/> towards the next.</summary>
        public Lengths Fraction;

        /// <summary>Needed with a fraction: a shape that goes further than this until the next tick has jumped, and stays where it was.</summary>
        public double Jump;

        internal readonly uint Flags => (IgnoreMayBeDead ? AMBIT_QUERY_IGNORE_MAY_BE_DEAD : 0) | (Tick.IsAbsent ? 0 : AMBIT_QUERY_PAST);

        /// <summary>Whether the shapes' own descriptor says it all.</summary>
        internal readonly bool IsPlain => Flags == 0 && !Cones.IsGiven && Filters.IsEmpty && FilterIndices.IsAbsent && Fraction.IsAbsent;
    }

    /// <summary>The directions and half-angles of a batch of queries.</summary>
    public unsafe ref struct Cones
    {
        internal Lengths HalfAngle;
        Column directions;
        Format format;

        internal readonly bool IsGiven => directions.Type != null;

        internal readonly uint Stride => directions.Stride;

        /// <summary>Cones along directions of any length but 0, in the format of the queries, with half-angles in radians up to pi.</summary>
        public static Cones Of<T>(Batch<T> directions, Lengths halfAngle) where T : unmanaged =>
            new() { HalfAngle = halfAngle, directions = Column.Of(default, directions), format = directions.FormatOf(Geometry.Vector) };

        /// <inheritdoc cref="Of{T}(Batch{T}, Lengths)"/>
        public static Cones Of<T>(T[] directions, Lengths halfAngle) where T : unmanaged => Of(Batch.Of(directions), halfAngle);

        /// <inheritdoc cref="Of{T}(Batch{T}, Lengths)"/>
        public static Cones Of<T>(Span<T> directions, Lengths halfAngle) where T : unmanaged => Of(Batch.Of(directions), halfAngle);

        /// <inheritdoc cref="Of{T}(Batch{T}, Lengths)"/>
        public static Cones Of<T>(ReadOnlySpan<T> directions, Lengths halfAngle) where T : unmanaged => Of(Batch.Of(directions), halfAngle);

        /// <inheritdoc cref="Of{T}(Batch{T}, Lengths)"/>
        public static Cones Of<T>(IReadOnlyList<T> directions, Lengths halfAngle) where T : unmanaged =>
            Of(Lists<T>.AsSpan(directions as List<T> ?? new List<T>(directions)), halfAngle);

        /// <inheritdoc cref="Of{T}(Batch{T}, Lengths)"/>
        public static Cones Of<T>(T directions, Lengths halfAngle) where T : unmanaged => Of(Batch.Of(directions), halfAngle);

        /// <summary>The first direction, for <c>fixed</c>.</summary>
        internal ref byte Directions(int count, Format queries)
        {
            if (IsGiven && format != queries) throw new ArgumentException($"The cones must have the format of the queries, which is {queries}.");
            return ref directions.Input(count);
        }
    }
}
