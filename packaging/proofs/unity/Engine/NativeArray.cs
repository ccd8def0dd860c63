using System;
using System.Runtime.InteropServices;
using Unity.Collections.LowLevel.Unsafe;

namespace Unity.Collections
{
    public enum Allocator { None, Temp, TempJob, Persistent }

    public sealed class ReadOnlyAttribute : Attribute { }
    public sealed class NativeDisableParallelForRestrictionAttribute : Attribute { }

    [NativeContainer]
    public unsafe struct NativeArray<T> : IDisposable where T : struct
    {
        internal static readonly int Size = MemoryMarshal.AsBytes(new T[1].AsSpan()).Length;

        [NativeDisableUnsafePtrRestriction] internal void* Buffer;
        internal int m_MinIndex, m_MaxIndex;
        internal AtomicSafetyHandle m_Safety;

        public NativeArray(int length, Allocator allocator)
        {
            Buffer = length == 0 ? null : (void*)Marshal.AllocHGlobal(length * Size);
            (Length, m_MinIndex, m_MaxIndex, m_Safety) = (length, 0, length - 1, AtomicSafetyHandle.Create());
            AsSpan().Clear();
        }

        public NativeArray(T[] values, Allocator allocator) : this(values.Length, allocator) => values.CopyTo(AsSpan());

        public int Length { readonly get; internal set; }

        public readonly bool IsCreated => Buffer != null;

        public T this[int index]
        {
            get => AsReadOnlySpan()[Allowed(index)];
            set => AsSpan()[Allowed(index)] = value;
        }

        public static implicit operator Span<T>(in NativeArray<T> array) => array.AsSpan();

        public static implicit operator ReadOnlySpan<T>(in NativeArray<T> array) => array.AsReadOnlySpan();

        public readonly Span<T> AsSpan() => new(this.GetUnsafePtr(), Length);

        public readonly ReadOnlySpan<T> AsReadOnlySpan() => new(this.GetUnsafeReadOnlyPtr(), Length);

        public NativeArray<T> GetSubArray(int start, int length) => start < 0 || start + length > Length
            ? throw new ArgumentOutOfRangeException(nameof(length))
            : new() { Buffer = (byte*)Buffer + start * Size, Length = length, m_MaxIndex = length - 1, m_Safety = m_Safety };

        public void Dispose()
        {
            AtomicSafetyHandle.CheckDeallocateAndThrow(m_Safety);
            AtomicSafetyHandle.Release(m_Safety);
            Marshal.FreeHGlobal((IntPtr)Buffer);
        }

        int Allowed(int index) => index >= m_MinIndex && index <= m_MaxIndex ? index : throw new IndexOutOfRangeException("It is outside the job's range.");
    }

    public unsafe struct NativeSlice<T> where T : struct
    {
        internal NativeArray<byte> Bytes;

        public NativeSlice(NativeArray<T> array) =>
            (Bytes, Length, Stride) = (new NativeArray<byte> { Buffer = array.Buffer, m_Safety = array.m_Safety }, array.Length, NativeArray<T>.Size);

        public int Length { get; private set; }

        public int Stride { get; private set; }

        public static implicit operator NativeSlice<T>(NativeArray<T> array) => new(array);

        public NativeSlice<TField> SliceWithStride<TField>(int offset) where TField : struct =>
            new() { Bytes = new() { Buffer = (byte*)Bytes.Buffer + offset, m_Safety = Bytes.m_Safety }, Length = Length, Stride = Stride };
    }
}
