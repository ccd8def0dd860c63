#nullable enable
using System;
using System.Collections.Generic;

namespace Ambit
{
    /// <summary>
    /// Radii, lengths, angles or fractions: one number for the whole batch, or one each in the precision of
    /// the batch's coordinates. A number, an array, a span, a list or a <see cref="Batch{T}"/> converts to it.
    /// </summary>
    public readonly ref partial struct Lengths
    {
        readonly Batch<byte> each;
        readonly bool isDouble;

        Lengths(double one, bool isOne, Batch<byte> each, bool isDouble)
        {
            One = one;
            IsOne = isOne;
            this.each = each;
            this.isDouble = isDouble;
        }

        internal double One { get; }

        /// <summary>Whether one number was given for all, even if that is 0.</summary>
        internal bool IsOne { get; }

        internal bool IsAbsent => One == 0 && each.IsAbsent;

        internal uint Stride => each.Stride;

        /// <summary>A format of their precision, if there is one each.</summary>
        internal Format? Format => each.IsAbsent ? null : isDouble ? Ambit.Format.Double3 : Ambit.Format.Float3;

        /// <summary>One number for all.</summary>
        public static implicit operator Lengths(double value) => new(value, true, default, true);

        /// <summary>A float each.</summary>
        public static implicit operator Lengths(Batch<float> values) => new(values.Single, values.IsSingle, Erase(values), false);

        /// <summary>A float each.</summary>
        public static implicit operator Lengths(float[] values) => Batch.Of(values);

        /// <summary>A float each.</summary>
        public static implicit operator Lengths(Span<float> values) => Batch.Of(values);

        /// <summary>A float each.</summary>
        public static implicit operator Lengths(ReadOnlySpan<float> values) => Batch.Of(values);

        /// <summary>A float each.</summary>
        public static implicit operator Lengths(List<float> values) => (Batch<float>)values;

        /// <summary>A double each.</summary>
        public static implicit operator Lengths(List<double> values) => (Batch<double>)values;

        /// <summary>A double each.</summary>
        public static implicit operator Lengths(Batch<double> values) => new(values.Single, values.IsSingle, Erase(values), true);

        /// <summary>A double each.</summary>
        public static implicit operator Lengths(double[] values) => Batch.Of(values);

        /// <summary>A double each.</summary>
        public static implicit operator Lengths(Span<double> values) => Batch.Of(values);

        /// <summary>A double each.</summary>
        public static implicit operator Lengths(ReadOnlySpan<double> values) => Batch.Of(values);

        /// <summary>The first number, for <c>fixed</c>, or null if <see cref="One"/> stands for all.</summary>
        internal ref byte Each(int count, Format format, string name)
        {
            if (!each.IsAbsent && isDouble != Geometry.IsDouble(format))
                throw new ArgumentException($"{name} must have the precision of the coordinates, which are {format}.", name);
            return ref each.Optional(count, name);
        }

        static Batch<byte> Erase<T>(Batch<T> values) where T : unmanaged => values.IsSingle || values.IsAbsent
            ? default
            : new Batch<byte>(Source.ReadOnly, values.First, (int)values.Stride, values.Count);
    }
}
