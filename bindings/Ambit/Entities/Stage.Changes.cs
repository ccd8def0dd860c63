#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    // Changing what living entities have. The changes asked of one entity apply in order.
    public unsafe partial class Stage
    {
        /// <summary>
        /// Asks the next commit to add a component or a tag. A new component gets its default, and one that an entity
        /// has keeps its value.
        /// </summary>
        public Status Add(Id componentOrTag, Batch<Entity> entities, Span<bool> skipped = default)
        {
            using Call call = Enter();
            return Change(call, new ambit_change_desc { add_count = 1, add = (uint*)&componentOrTag }, entities, skipped);
        }

        /// <summary>Asks the next commit to add a component with values, which also replace those of entities that have it.</summary>
        public Status Add<T>(Component<T> component, Batch<Entity> entities, Batch<T> values, Span<bool> skipped = default) where T : unmanaged
        {
            using Call call = Enter();
            fixed (byte* first = &values.Input(entities.Count, nameof(values)))
            {
                var column = new ambit_column { component = World.Schema.Checked(component), stride = values.Stride, values = first };
                return Change(call, new ambit_change_desc { column_count = 1, columns = &column }, entities, skipped);
            }
        }

        /// <summary>Asks the next commit to remove a component or a tag. An entity that lacks it is harmless.</summary>
        public Status Remove(Id componentOrTag, Batch<Entity> entities, Span<bool> skipped = default)
        {
            using Call call = Enter();
            return Change(call, new ambit_change_desc { remove_count = 1, remove = (uint*)&componentOrTag }, entities, skipped);
        }

        /// <summary>
        /// Asks the next commit to give entities just the components, tags and spatial field of an archetype. They keep the
        /// values and partitions that they had of those, unless columns and <paramref name="partitions"/> say otherwise.
        /// </summary>
        public Status ConvertTo(Archetype archetype, Batch<Entity> entities,
            Column first = default, Column second = default, Column third = default, Column fourth = default,
            Batch<Tag> partitions = default, Span<bool> skipped = default)
        {
            if (archetype == default) throw new ArgumentException("It is no archetype.", nameof(archetype));
            int count = entities.Count;
            ambit_column* columns = stackalloc ambit_column[4];
            using Call call = Enter();
            fixed (byte* a = &first.Input(count), b = &second.Input(count), c = &third.Input(count), d = &fourth.Input(count))
            fixed (byte* tags = &partitions.Packed(partitions.Count, nameof(partitions), ref otherScratch))
            {
                var desc = new ambit_change_desc
                {
                    archetype = archetype.Value,
                    columns = columns,
                    partitions = (uint*)tags,
                    partition_count = (uint)partitions.Count,
                };
                Append(columns, ref desc.column_count, ref first, a);
                Append(columns, ref desc.column_count, ref second, b);
                Append(columns, ref desc.column_count, ref third, c);
                Append(columns, ref desc.column_count, ref fourth, d);
                return Change(call, desc, entities, skipped);
            }
        }

        Status Change(in Call call, ambit_change_desc desc, in Batch<Entity> entities, Span<bool> skipped)
        {
            desc.struct_size = (uint)sizeof(ambit_change_desc);
            fixed (byte* handles = &Packed(entities))
            fixed (bool* flags = &Batch.Output(skipped, entities.Count, nameof(skipped)))
                return call.Check(ambit_entity_change(call.World, &desc, (ulong*)handles, (uint)entities.Count, (byte*)flags));
        }
    }
}
