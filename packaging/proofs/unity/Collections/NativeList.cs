using System;
using System.Runtime.InteropServices;
using Unity.Collections.LowLevel.Unsafe;

namespace Unity.Collections
{
    [NativeContainer]
    public unsafe struct NativeList<T> : IDisposable where T : unmanaged
    {
        struct Data
        {
            public T* First;
            public int Length, Capacity;
        }

        [NativeDisableUnsafePtrRestriction] readonly Data* data;
        internal AtomicSafetyHandle m_Safety;

        public NativeList(int capacity, Allocator allocator)
        {
            data = (Data*)Marshal.AllocHGlobal(sizeof(Data));
            *data = new Data { First = (T*)Marshal.AllocHGlobal(capacity * sizeof(T)), Capacity = capacity };
            m_Safety = AtomicSafetyHandle.Create();
        }

        public readonly bool IsCreated => data != null;

        public int Length => Readable->Length;

        public int Capacity => Readable->Capacity;

        Data* Readable
        {
            get
            {
                AtomicSafetyHandle.CheckReadAndThrow(m_Safety);
                return data;
            }
        }

        public T this[int index] => AsArray()[index];

        public static implicit operator NativeArray<T>(NativeList<T> list) => list.AsArray();

        public NativeArray<T> AsArray()
        {
            var array = NativeArrayUnsafeUtility.ConvertExistingDataToNativeArray<T>(Readable->First, Length, Allocator.None);
            NativeArrayUnsafeUtility.SetAtomicSafetyHandle(ref array, m_Safety);
            return array;
        }

        public void Add(in T value)
        {
            ResizeUninitialized(Length + 1);
            data->First[Length - 1] = value;
        }

        public void Clear() => ResizeUninitialized(0);

        public void ResizeUninitialized(int length)
        {
            AtomicSafetyHandle.CheckWriteAndThrow(m_Safety);
            data->Length = length;
            if (length <= data->Capacity) return;
            data->Capacity = length;
            data->First = (T*)Marshal.ReAllocHGlobal((IntPtr)data->First, (IntPtr)(length * sizeof(T)));
        }

        public void Dispose()
        {
            AtomicSafetyHandle.CheckDeallocateAndThrow(m_Safety);
            AtomicSafetyHandle.Release(m_Safety);
            Marshal.FreeHGlobal((IntPtr)data->First);
            Marshal.FreeHGlobal((IntPtr)data);
        }
    }
}
