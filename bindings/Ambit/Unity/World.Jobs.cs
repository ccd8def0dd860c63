#if UNITY_5_3_OR_NEWER
#nullable enable
using System;
using System.Runtime.InteropServices;
using Ambit.Jobs;
using Ambit.Native;
using Unity.Collections.LowLevel.Unsafe;
using Unity.Jobs.LowLevel.Unsafe;

namespace Ambit
{
    // A stage for each of the job system's threads. Jobs count as readers of the world, and exclusive calls as writers.
    public sealed unsafe partial class World
    {
        // The pinned pointers to those stages.
        GCHandle jobStages;
#if ENABLE_UNITY_COLLECTIONS_CHECKS
        AtomicSafetyHandle jobSafety;
#endif

        /// <summary>
        /// Makes what a job holds to ask queries. It lasts until the world is disposed, which the collector no longer does for you.
        /// The first call creates a stage for each job thread, and is exclusive. Later ones allocate nothing.
        /// </summary>
        /// <typeparam name="T">The vectors of its queries: any struct of two or three floats.</typeparam>
        /// <param name="filter">Which entities its queries consider; null for all.</param>
        /// <param name="realm">Where they ask.</param>
        /// <param name="ignoredAxis">The axis that all but frusta ignore.</param>
        public JobStage<T> ForJobs<T>(Filter? filter = null, Realm realm = default, Axis ignoredAxis = Axis.None) where T : unmanaged
        {
            Handle.ThrowIfDisposed();
            Format format = Numbers<T>.FormatOf(Geometry.Vector);
            if (Geometry.IsDouble(format)) throw new ArgumentException($"Jobs ask in floats, but {typeof(T)} holds doubles.");
            var stage = new JobStage<T> { Filter = new JobFilter(filter), Format = format, Realm = realm.Value, IgnoredAxis = (uint)ignoredAxis };
            if (!jobStages.IsAllocated) BeginJobs();
            stage.Stages = (ambit_world**)jobStages.AddrOfPinnedObject();
#if ENABLE_UNITY_COLLECTIONS_CHECKS
            stage.m_Safety = jobSafety;
#endif
            return stage;
        }

        void BeginJobs()
        {
            var stages = new IntPtr[JobsUtility.ThreadIndexCount];
            for (int i = 0; i < stages.Length; i++) stages[i] = (IntPtr)CreateStage().Pointer;
            // The collector cannot see that a job uses the world.
            Handle.Hold();
            jobStages = GCHandle.Alloc(stages, GCHandleType.Pinned);
#if ENABLE_UNITY_COLLECTIONS_CHECKS
            jobSafety = AtomicSafetyHandle.Create();
#endif
        }

#if ENABLE_UNITY_COLLECTIONS_CHECKS
        partial void CheckNoJobs()
        {
            if (jobStages.IsAllocated) AtomicSafetyHandle.CheckWriteAndThrow(jobSafety);
        }
#endif

        partial void EndJobs()
        {
            if (!jobStages.IsAllocated) return;
#if ENABLE_UNITY_COLLECTIONS_CHECKS
            AtomicSafetyHandle.CheckDeallocateAndThrow(jobSafety);
            AtomicSafetyHandle.Release(jobSafety);
#endif
            jobStages.Free();
            Handle.DangerousRelease();
        }
    }
}
#endif
