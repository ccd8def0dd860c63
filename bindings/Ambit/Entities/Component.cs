#nullable enable
using System;
using System.Runtime.InteropServices;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>A component whose values are seen as <typeparamref name="T"/>.</summary>
    public readonly unsafe struct Component<T> where T : unmanaged
    {
        /// <summary>
        /// Wraps an id of the C API, or sees a component as another type: <c>new Component&lt;Vector3&gt;(position.Value)</c>.
        /// Every use checks that the type has the registered size.
        /// </summary>
        public Component(uint value) => Value = value;

        /// <summary>The id as the C API knows it.</summary>
        public uint Value { get; }

        /// <summary>Forgets the kind of the id.</summary>
        public static implicit operator Id(Component<T> component) => new(component.Value);

        /// <summary>Pairs the component with its first values, for a spawn: one for all, or one each.</summary>
        public Column From(Batch<T> values) => Column.Of(this, values);

        /// <inheritdoc/>
        public override string ToString() => $"Component<{typeof(T).Name}> {Value}";
    }

    /// <summary>A component and its values for a batch of spawns, from <see cref="Component{T}.From"/>.</summary>
    public unsafe ref struct Column
    {
        const int InlineBytes = 256;

        internal uint Component;
        internal Type? Type;
        internal int Size;
        internal uint Stride;
        ReadOnlySpan<byte> first;
        int count;
        // A single value outlives the batch that brought it, so it is copied.
        fixed byte inline[InlineBytes];

        internal static Column Of<T>(Component<T> component, Batch<T> values) where T : unmanaged
        {
            var column = new Column
            {
                Component = component.Value,
                Type = typeof(T),
                Size = sizeof(T),
                Stride = values.Stride,
                first = values.First,
                count = values.Count,
            };
            if (!values.IsSingle) return column;
            if (sizeof(T) <= InlineBytes) *(T*)column.inline = values.Single;
            else column.first = MemoryMarshal.AsBytes(new ReadOnlySpan<T>(new[] { values.Single }));
            return column;
        }

        /// <summary>The first byte, for <c>fixed</c>.</summary>
        internal ref byte Input(int batch)
        {
            if (Stride == AMBIT_STRIDE_REPEAT)
            {
                if (first.IsEmpty) fixed (byte* value = inline) return ref *value;
            }
            else if (Type != null && count != batch)
            {
                throw Batch.WrongLength($"The column of {Type.Name}", count, batch);
            }
            return ref MemoryMarshal.GetReference(first);
        }
    }
}
