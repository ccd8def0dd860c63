#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>Picks a field of a struct: <c>(ref Unit unit) => ref unit.Position</c>.</summary>
    public delegate ref TField FieldOf<TItem, TField>(ref TItem item);

    /// <summary>
    /// The values of one argument of a batched call, where they lie in the host's memory. An array, a
    /// span, a list or a single value converts to it, and <see cref="Batch"/> makes one from a field of each
    /// struct in an array. A single value stands for every element of the call.
    /// </summary>
    public readonly unsafe ref partial struct Batch<T> where T : unmanaged
    {
        readonly ReadOnlySpan<byte> first;
        readonly T single;
        readonly int stride;
        readonly Source source;
        readonly Format? format;
        readonly int? secondOffset;
        readonly JobSafety safety;

        internal Batch(Source source, ReadOnlySpan<byte> first, int stride, int count, T single = default, Format? format = null, int? secondOffset = null,
            JobSafety safety = default)
        {
            this.safety = safety;
            this.source = source;
            this.first = first;
            this.stride = stride;
            this.single = single;
            this.format = format;
            this.secondOffset = secondOffset;
            Count = count;
        }

        /// <summary>The number of values.</summary>
        public int Count { get; }

        internal bool IsAbsent => source == Source.Absent;

        internal bool IsSingle => source == Source.Single;

        internal T Single => single;

        internal ReadOnlySpan<byte> First => first;

        internal uint Stride => IsSingle ? AMBIT_STRIDE_REPEAT : (uint)stride;

        /// <summary>One value.</summary>
        public static implicit operator Batch<T>(T value) => new(Source.Single, default, 0, 1, value);

        /// <summary>The elements of an array. Null is an argument that was left out.</summary>
        public static implicit operator Batch<T>(T[]? values) => values == null ? default(Batch<T>) : new Span<T>(values);

        /// <summary>The elements of a list. Null is an argument that was left out.</summary>
        public static implicit operator Batch<T>(List<T>? values) => values == null ? default(Batch<T>) : Lists<T>.AsSpan(values);

        /// <summary>The elements of a span.</summary>
        public static implicit operator Batch<T>(Span<T> values) =>
            new(Source.Writable, Batch.Head<T>(values, 0), sizeof(T), values.Length);

        /// <summary>The elements of a read-only span.</summary>
        public static implicit operator Batch<T>(ReadOnlySpan<T> values) =>
            new(Source.ReadOnly, Batch.Head(values, 0), sizeof(T), values.Length);

        /// <summary>
        /// States the format of the coordinates at the start of each value, for a type whose fields do
        /// not tell it, such as a vector that is padded to four floats.
        /// </summary>
        public Batch<T> As(Format format) => new(source, first, stride, Count, single, format, null, safety);

        /// <summary>States the format of a box, and the bytes from its first vector to its second.</summary>
        public Batch<T> As(Format format, int secondOffset) => new(source, first, stride, Count, single, format, secondOffset, safety);

        internal (Format Format, int Second) Box => Numbers<T>.BoxOf(format, secondOffset);

        internal Format FormatOf(Geometry geometry) => Numbers<T>.FormatOf(geometry, format);

        /// <summary>The first byte, for <c>fixed</c>. A single value lives in this struct, on the stack.</summary>
        internal ref byte Start
        {
            get
            {
                if (!IsSingle) return ref MemoryMarshal.GetReference(first);
                fixed (T* value = &single) return ref *(byte*)value;
            }
        }

        /// <summary>As <see cref="Start"/>, once it is sure that there is a value for each element of the call.</summary>
        internal ref byte Input(int count, string name)
        {
            if (Count != count && !IsSingle) throw Batch.WrongLength(name, Count, count);
            return ref Start;
        }

        /// <summary>As <see cref="Input"/>, but null for an argument that was left out.</summary>
        internal ref byte Optional(int count, string name) => ref IsAbsent ? ref Start : ref Input(count, name);

        internal ref byte Output(int count, string name)
        {
            if (source is Source.ReadOnly or Source.Single)
                throw new ArgumentException($"{name} receives values, so it must be an array or a writable span.", name);
            if (Count < count) throw Batch.WrongLength(name, Count, count);
            safety.CheckWrite();
            return ref Start;
        }

        /// <summary>As <see cref="Input"/>, for an argument that has no stride in C: gathers it if it must.</summary>
        internal ref byte Packed(int count, string name, ref byte[] scratch)
        {
            ref byte start = ref Input(count, name);
            if (count <= 1 || stride == sizeof(T)) return ref start;
            int bytes = checked(count * sizeof(T));
            Batch.Reserve(ref scratch, bytes);
            fixed (byte* from = &start, to = scratch)
            {
                for (long i = 0; i < count; i++) ((T*)to)[i] = *(T*)(from + i * stride);
            }
            return ref scratch[0];
        }

        /// <summary>A packed copy, with a value for each element of the call.</summary>
        internal byte[] ToBytes(int count, string name)
        {
            var bytes = new byte[checked(count * sizeof(T))];
            fixed (byte* from = &Input(count, name), to = bytes)
            {
                for (long i = 0; i < count; i++) ((T*)to)[i] = *(T*)(from + i * stride);
            }
            return bytes;
        }
    }

    /// <summary>
    /// Makes a <see cref="Batch{T}"/> where C# cannot: from a field, or for a method that has no other
    /// argument to infer the type from. Nothing is copied.
    /// </summary>
    public static unsafe class Batch
    {
        /// <summary>One value.</summary>
        public static Batch<T> Of<T>(T value) where T : unmanaged => value;

        /// <summary>The elements of an array.</summary>
        public static Batch<T> Of<T>(T[] values) where T : unmanaged => values;

        /// <summary>The elements of a span.</summary>
        public static Batch<T> Of<T>(Span<T> values) where T : unmanaged => values;

        /// <summary>The elements of a read-only span.</summary>
        public static Batch<T> Of<T>(ReadOnlySpan<T> values) where T : unmanaged => values;

        /// <summary>One field of each item, to be read or written in place.</summary>
        public static Batch<TField> Field<TItem, TField>(Span<TItem> items, FieldOf<TItem, TField> field)
            where TItem : unmanaged where TField : unmanaged =>
            new(Source.Writable, Head<TItem>(items, OffsetOf(field)), sizeof(TItem), items.Length);

        /// <summary>One field of each item, to be read in place.</summary>
        public static Batch<TField> Field<TItem, TField>(ReadOnlySpan<TItem> items, FieldOf<TItem, TField> field)
            where TItem : unmanaged where TField : unmanaged =>
            new(Source.ReadOnly, Head(items, OffsetOf(field)), sizeof(TItem), items.Length);

        internal static int OffsetOf<TItem, TField>(FieldOf<TItem, TField> field)
            where TItem : unmanaged where TField : unmanaged
        {
            if (field == null) throw new ArgumentNullException(nameof(field));
            TItem item = default;
            fixed (TField* picked = &field(ref item))
            {
                long offset = (byte*)picked - (byte*)&item;
                if (offset >= 0 && offset <= sizeof(TItem) - sizeof(TField)) return (int)offset;
            }
            throw new ArgumentException($"The function must return a field of the {typeof(TItem).Name} that it is given.", nameof(field));
        }

        // Only the first item is kept as bytes, as the length in bytes of them all may not fit an int.
        internal static ReadOnlySpan<byte> Head<T>(ReadOnlySpan<T> items, int offset) where T : unmanaged =>
            items.IsEmpty ? default : MemoryMarshal.AsBytes(items.Slice(0, 1)).Slice(offset);

        /// <summary>The start of an optional output, for <c>fixed</c>: null if it is empty.</summary>
        internal static ref T Output<T>(Span<T> values, int count, string name)
        {
            if (values.IsEmpty) return ref MemoryMarshal.GetReference(default(Span<T>));
            if (values.Length < count) throw WrongLength(name, values.Length, count);
            return ref values[0];
        }

        /// <summary>Makes room, with slack so that a size that creeps up seldom allocates. Keeps nothing.</summary>
        internal static void Reserve<T>(ref T[] buffer, int length)
        {
            if (buffer.Length < length) buffer = new T[Math.Max(length, (int)Math.Min(length * 3L / 2, 1 << 30))];
        }

        internal static ArgumentException WrongLength(string name, int length, int count) =>
            new($"{name} has {length} elements, but the batch has {count}.", name);
    }

    /// <summary>Where the values of a batch came from.</summary>
    enum Source : byte
    {
        Absent,
        Single,
        ReadOnly,
        Writable,
    }
}
