#nullable enable
using System;
using System.Linq;
using System.Runtime.InteropServices;
using Ambit.Native;

namespace Ambit
{
    /// <summary>The values of some components beside a list, and the flags for missing ones, in one array.</summary>
    sealed unsafe class HitColumns
    {
        (uint Id, Type Type, int Size)[] components = Array.Empty<(uint, Type, int)>();
        byte[] bytes = Array.Empty<byte>();
        int capacity;

        public void Add<T>(Component<T> component) where T : unmanaged
        {
            if (components.Contains((component.Value, typeof(T), sizeof(T)))) return;
            components = components.Append((component.Value, typeof(T), sizeof(T))).ToArray();
            bytes = new byte[checked(capacity * RowBytes(components.Length))];
        }

        public void Reserve(int count)
        {
            if (count <= capacity) return;
            // A multiple of 8 keeps every column aligned.
            int room = (int)Math.Min((count * 3L / 2 + 7) & ~7, int.MaxValue);
            if (components.Length > 0) bytes = new byte[checked(room * RowBytes(components.Length))];
            capacity = room;
        }

        public ReadOnlySpan<T> Values<T>(Component<T> component) where T : unmanaged =>
            MemoryMarshal.Cast<byte, T>(bytes.AsSpan(StartOf(component), capacity * sizeof(T)));

        public ReadOnlySpan<bool> Missing<T>(Component<T> component) where T : unmanaged =>
            MemoryMarshal.Cast<byte, bool>(bytes.AsSpan(StartOf(component) + capacity * sizeof(T), capacity));

        /// <summary>The array to pin, and what to describe it by.</summary>
        public Layout Take() => new(this);

        int StartOf<T>(Component<T> component) where T : unmanaged
        {
            for (int i = 0; i < components.Length; i++)
                if (components[i].Id == component.Value && components[i].Size == sizeof(T)) return capacity * RowBytes(i);
            throw new InvalidOperationException($"These results do not hold {component}. Ask for it with With(component).");
        }

        int RowBytes(int columns)
        {
            int sum = 0;
            for (int i = 0; i < columns; i++) sum += components[i].Size + 1;
            return sum;
        }

        /// <summary>The columns as they were at one time, so that even a buffer that is wrongly shared is never overrun.</summary>
        public readonly struct Layout
        {
            readonly (uint Id, Type Type, int Size)[] components;
            readonly int capacity;

            public Layout(HitColumns all) => (components, Bytes, capacity) = (all.components, all.bytes, all.capacity);

            public byte[] Bytes { get; }

            public int Count => components.Length;

            /// <summary>Fills <see cref="Count"/> descriptors, and lowers <paramref name="most"/> to what they hold.</summary>
            public void Describe(in Call call, byte* pinned, ambit_hit_column* columns, ref int most)
            {
                int start = 0;
                foreach ((uint id, Type type, int size) in components)
                {
                    Span<byte> column = Bytes.AsSpan(start, checked(capacity * (size + 1)));
                    byte* values = pinned + start;
                    *columns++ = new ambit_hit_column { component = call.Schema.Checked(id, type, size), values = values, missing = values + capacity * size };
                    (start, most) = (start + column.Length, Math.Min(most, capacity));
                }
            }
        }
    }
}
