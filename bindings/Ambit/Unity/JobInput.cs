#if UNITY_5_3_OR_NEWER
#nullable enable
using System;
using Ambit.Native;
using Unity.Collections;
using Unity.Collections.LowLevel.Unsafe;

namespace Ambit.Jobs
{
    /// <summary>One argument of a job's query. A single value, a native array, a slice or a list converts to it.</summary>
    public unsafe ref struct JobInput<T> where T : unmanaged
    {
        internal int Count;
        internal uint Stride;
        void* first;
        T single;

        /// <summary>One value, which stands for every query.</summary>
        public static implicit operator JobInput<T>(T value) => new() { single = value, Count = 1, Stride = NativeMethods.AMBIT_STRIDE_REPEAT };

        /// <summary>The elements of an array.</summary>
        public static implicit operator JobInput<T>(NativeArray<T> values) =>
            new() { first = values.GetUnsafeReadOnlyPtr(), Count = values.Length, Stride = (uint)sizeof(T) };

        /// <summary>The elements of a slice, which may be one field of each struct in an array.</summary>
        public static implicit operator JobInput<T>(NativeSlice<T> values) =>
            new() { first = values.GetUnsafeReadOnlyPtr(), Count = values.Length, Stride = (uint)values.Stride };

#if AMBIT_COLLECTIONS
        /// <summary>The elements of a list.</summary>
        public static implicit operator JobInput<T>(NativeList<T> values) => values.AsArray();
#endif

        internal readonly bool IsSingle => Stride == NativeMethods.AMBIT_STRIDE_REPEAT;

        internal readonly bool IsAbsent => Stride == 0;

        internal readonly bool IsPacked => Count <= 1 || Stride == sizeof(T);

        /// <summary>The first value. A single one lives in this struct, on the stack.</summary>
        internal void* Start
        {
            get
            {
                fixed (T* value = &single) return IsSingle ? value : first;
            }
        }

        internal readonly bool Fits(int count) => IsSingle || Count == count;
    }

    /// <summary>A filter by value, so that it needs no disposing. A job may hold no pointer, so the descriptor is kept as words.</summary>
    unsafe struct JobFilter
    {
        const int MaxIds = 32, Words = 16;

        fixed ulong descriptor[Words];
        fixed uint ids[MaxIds];

        public JobFilter(Filter? filter)
        {
            Id[] given = Filter.IdsOf(filter);
            if (given.Length > MaxIds) throw new ArgumentException($"A job's filter can name {MaxIds} ids, not {given.Length}.", nameof(filter));
            for (int i = 0; i < given.Length; i++) ids[i] = given[i].Value;
            ambit_filter native = Filter.ToNative(filter, null);
            fixed (ulong* words = descriptor) Buffer.MemoryCopy(&native, words, Words * sizeof(ulong), sizeof(ambit_filter));
        }

        public static ambit_filter ToNative(JobFilter* filter) => Shapes.WithIds(*(ambit_filter*)filter->descriptor, (Id*)filter->ids);
    }
}
#endif
