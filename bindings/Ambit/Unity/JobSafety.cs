#nullable enable
#if ENABLE_UNITY_COLLECTIONS_CHECKS
using Unity.Collections;
using Unity.Collections.LowLevel.Unsafe;
#endif

namespace Ambit
{
    /// <summary>What Unity's job safety system knows of a batch's memory. It is empty where that system is off or absent.</summary>
    readonly struct JobSafety
    {
#if ENABLE_UNITY_COLLECTIONS_CHECKS
        readonly AtomicSafetyHandle? handle;

        JobSafety(AtomicSafetyHandle handle) => this.handle = handle;

        public static JobSafety Of<T>(NativeArray<T> array) where T : struct => new(NativeArrayUnsafeUtility.GetAtomicSafetyHandle(array));
#elif UNITY_5_3_OR_NEWER
        public static JobSafety Of<T>(Unity.Collections.NativeArray<T> array) where T : struct => default;
#endif

        /// <summary>Throws if a job may be using the memory.</summary>
        public void CheckWrite()
        {
#if ENABLE_UNITY_COLLECTIONS_CHECKS
            if (handle.HasValue) AtomicSafetyHandle.CheckWriteAndThrow(handle.Value);
#endif
        }
    }
}
