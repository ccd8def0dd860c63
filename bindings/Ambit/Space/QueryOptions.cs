#nullable enable
using System;
using System.Collections.Generic;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>Further options for a batch of queries. A batch among them has one value for all, or one for each query.</summary>
    public ref struct QueryOptions
    {
        /// <summary>The axis that all but frusta ignore. A 2D vector gives the other two, which by default are those of the world's plane.</summary>
        public Axis IgnoredAxis;

        /// <summary>For radius and nearest queries: only shapes whose centres are in these are found.</summary>
        public Cones Cones;

        /// <summary>Filters to choose from, in place of the call's own.</summary>
        public ReadOnlySpan<Filter?> Filters;

        /// <summary>The position in <see cref="Filters"/> of each query's.</summary>
        public Batch<int> FilterIndices;

        /// <summary>
        /// The tick to ask as of. Entities whose spatial field has a history of it are found as they were then, even if they
        /// are dead now. Any other is found as it is now, and is an error if it has moved since.
        /// </summary>
        public Batch<ulong> Tick;

        /// <summary>Whether an entity that has moved since <see cref="Tick"/>, and has no history of it, is found where it is now.</summary>
        public bool PresentShapes;

        /// <summary>From 0 to 1, how far shapes have come from <see cref="Tick"/> towards the next.</summary>
        public Lengths Fraction;

        /// <summary>Needed with a fraction: a shape that goes further than this until the next tick has jumped, and stays where it was.</summary>
        public double Jump;

        /// <summary>For nearest queries: a range each. The call's own range still holds.</summary>
        public Lengths Range;

        /// <summary>For nearest queries: shapes that are nearer than this are passed over.</summary>
        public Lengths LeastRange;

        /// <summary>Whether each radius or box query stops at one hit, whichever is found soonest.</summary>
        public bool Any;

        /// <summary>How many entities the call's <c>ignore</c> has for one query after another; 0 for one.</summary>
        public int IgnoreCount;

        /// <summary>The entities that ask, in place of points.</summary>
        internal Batch<Entity> Askers;

        internal readonly uint Flags =>
            (PresentShapes ? AMBIT_QUERY_PRESENT_SHAPES : 0) | (Tick.IsAbsent ? 0 : AMBIT_QUERY_PAST) | (Any ? AMBIT_QUERY_ANY : 0);

        /// <summary>Whether the shapes' own descriptor says it all.</summary>
        internal readonly bool IsPlain => Flags == 0 && !Cones.IsGiven && Filters.IsEmpty && FilterIndices.IsAbsent && Fraction.IsAbsent
            && Range.IsAbsent && !Range.IsOne && LeastRange.IsAbsent && IgnoreCount == 0 && Askers.IsAbsent;

        /// <summary>The format of queries that have no vectors of their own.</summary>
        internal readonly Format FormatBeside(in Lengths radius) =>
            Cones.Format ?? radius.Format ?? Range.Format ?? LeastRange.Format ?? Fraction.Format ?? Format.Float3;
    }

    /// <summary>The directions and half-angles of a batch of queries.</summary>
    public unsafe ref struct Cones
    {
        internal Lengths HalfAngle;
        Column directions;
        Format format;

        internal readonly bool IsGiven => directions.Type != null;

        internal readonly Format? Format => IsGiven ? format : null;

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
