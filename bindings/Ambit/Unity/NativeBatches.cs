// Unity's containers as batches. The package's assembly definition sets AMBIT_COLLECTIONS where com.unity.collections is installed.
#if UNITY_5_3_OR_NEWER
#nullable enable
using Unity.Collections;

namespace Ambit
{
    public readonly unsafe ref partial struct Batch<T>
    {
        /// <summary>The elements of a native array. Jobs may be reading it, unless the call writes to it.</summary>
        public static implicit operator Batch<T>(NativeArray<T> values) =>
            new(Source.Writable, Batch.Head(values.AsReadOnlySpan(), 0), sizeof(T), values.Length, safety: JobSafety.Of(values));

#if AMBIT_COLLECTIONS
        /// <summary>The elements of a native list. A call that writes to it leaves its length as it is.</summary>
        public static implicit operator Batch<T>(NativeList<T> values) => values.AsArray();
#endif
    }

    public readonly ref partial struct Lengths
    {
        /// <summary>A float each.</summary>
        public static implicit operator Lengths(NativeArray<float> values) => (Batch<float>)values;

        /// <summary>A double each.</summary>
        public static implicit operator Lengths(NativeArray<double> values) => (Batch<double>)values;

#if AMBIT_COLLECTIONS
        /// <summary>A float each.</summary>
        public static implicit operator Lengths(NativeList<float> values) => (Batch<float>)values;

        /// <summary>A double each.</summary>
        public static implicit operator Lengths(NativeList<double> values) => (Batch<double>)values;
#endif
    }
}
#endif
