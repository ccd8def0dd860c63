#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace Ambit
{
    /// <summary>All that converts to a <see cref="Batch{T}"/>, and also a list. Nothing is copied.</summary>
    // Batch<T> itself cannot take lists, since a literal null would then be ambiguous in programs that pass one.
    public readonly ref struct AnyBatch<T> where T : unmanaged
    {
        AnyBatch(Batch<T> batch) => Batch = batch;

        internal Batch<T> Batch { get; }

        /// <summary>A batch.</summary>
        public static implicit operator AnyBatch<T>(Batch<T> values) => new(values);

        /// <summary>One value.</summary>
        public static implicit operator AnyBatch<T>(T value) => new(value);

        /// <summary>The elements of an array.</summary>
        public static implicit operator AnyBatch<T>(T[]? values) => new(values);

        /// <summary>The elements of a span.</summary>
        public static implicit operator AnyBatch<T>(Span<T> values) => new(values);

        /// <summary>The elements of a read-only span.</summary>
        public static implicit operator AnyBatch<T>(ReadOnlySpan<T> values) => new(values);

        /// <summary>The elements of a list.</summary>
        public static implicit operator AnyBatch<T>(List<T>? values) => values == null ? default : new(Lists<T>.AsSpan(values));
    }

    static class Lists<T>
    {
#if NET
        public static Span<T> AsSpan(List<T> list) => CollectionsMarshal.AsSpan(list);
#else
        // .NET Standard has no call for this. The field has one name in .NET, Mono and IL2CPP.
        static readonly System.Reflection.FieldInfo Items =
            typeof(List<T>).GetField("_items", System.Reflection.BindingFlags.Instance | System.Reflection.BindingFlags.NonPublic);

        public static Span<T> AsSpan(List<T> list) => ((T[])Items.GetValue(list)).AsSpan(0, list.Count);
#endif
    }
}
