// The job safety system: who may read, write and free a container, inside a job and outside one.
using System;
using System.Collections.Generic;

namespace Unity.Collections.LowLevel.Unsafe
{
    public sealed class NativeContainerAttribute : Attribute { }
    public sealed class NativeContainerIsReadOnlyAttribute : Attribute { }
    public sealed class NativeDisableUnsafePtrRestrictionAttribute : Attribute { }

    public struct AtomicSafetyHandle
    {
        internal enum Access { Owner, JobReads, JobWrites }

        internal sealed class Node
        {
            public bool IsReleased;
            public int Readers, Writers;
        }

        static readonly List<Node> Nodes = new() { new Node { IsReleased = true } };
        int index;
        internal Access Granted;

        internal Node Live
        {
            get
            {
                lock (Nodes) return Nodes[index].IsReleased ? throw new ObjectDisposedException("container") : Nodes[index];
            }
        }

        public static AtomicSafetyHandle Create()
        {
            lock (Nodes)
            {
                Nodes.Add(new Node());
                return new AtomicSafetyHandle { index = Nodes.Count - 1 };
            }
        }

        public static void Release(AtomicSafetyHandle handle) => handle.Live.IsReleased = true;

        public static void CheckDeallocateAndThrow(AtomicSafetyHandle handle) => CheckWriteAndThrow(handle);

        public static void CheckReadAndThrow(AtomicSafetyHandle handle)
        {
            if (handle.Live.Writers > 0 && handle.Granted == Access.Owner) throw new InvalidOperationException("A scheduled job writes to it.");
        }

        public static void CheckWriteAndThrow(AtomicSafetyHandle handle)
        {
            CheckReadAndThrow(handle);
            if (handle.Granted == Access.JobReads) throw new InvalidOperationException("The job declared it as read-only.");
            if (handle.Live.Readers > 0 && handle.Granted == Access.Owner) throw new InvalidOperationException("A scheduled job reads from it.");
        }
    }

    public static unsafe class NativeArrayUnsafeUtility
    {
        public static AtomicSafetyHandle GetAtomicSafetyHandle<T>(NativeArray<T> array) where T : struct => array.m_Safety;

        public static void SetAtomicSafetyHandle<T>(ref NativeArray<T> array, AtomicSafetyHandle safety) where T : struct => array.m_Safety = safety;

        public static NativeArray<T> ConvertExistingDataToNativeArray<T>(void* first, int length, Allocator allocator) where T : struct =>
            new() { Buffer = first, Length = length, m_MaxIndex = length - 1 };

        public static void* GetUnsafePtr<T>(this NativeArray<T> array) where T : struct
        {
            AtomicSafetyHandle.CheckWriteAndThrow(array.m_Safety);
            return array.Buffer;
        }

        public static void* GetUnsafeReadOnlyPtr<T>(this NativeArray<T> array) where T : struct
        {
            AtomicSafetyHandle.CheckReadAndThrow(array.m_Safety);
            return array.Buffer;
        }
    }

    public static unsafe class NativeSliceUnsafeUtility
    {
        public static void* GetUnsafeReadOnlyPtr<T>(this NativeSlice<T> slice) where T : struct => slice.Bytes.GetUnsafeReadOnlyPtr();
    }
}
