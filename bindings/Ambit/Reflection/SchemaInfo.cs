#nullable enable
using System;
using System.Linq;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>What a component was registered with.</summary>
    public sealed unsafe class ComponentInfo
    {
        internal ComponentInfo(in Call call, uint id)
        {
            var desc = new ambit_component_desc { struct_size = (uint)sizeof(ambit_component_desc) };
            call.Check(ambit_component_describe(call.World, id, &desc));
            (Name, Size, Alignment, History) = (Library.Text(desc.name), (int)desc.size, (int)desc.alignment, (int)desc.history);
            DefaultValue = Described.Copy<byte>(desc.default_value, desc.size);
        }

        /// <summary>Its name.</summary>
        public string Name { get; }

        /// <summary>Bytes in a value.</summary>
        public int Size { get; }

        /// <summary>The alignment of a value.</summary>
        public int Alignment { get; }

        /// <summary>The number of ticks whose values are kept, or 0.</summary>
        public int History { get; }

        /// <summary>What a spawn uses when it is given no value.</summary>
        public byte[] DefaultValue { get; }
    }

    /// <summary>What an archetype was registered with.</summary>
    public sealed unsafe class ArchetypeInfo
    {
        internal ArchetypeInfo(in Call call, uint id)
        {
            var desc = new ambit_archetype_desc { struct_size = (uint)sizeof(ambit_archetype_desc) };
            call.Check(ambit_archetype_describe(call.World, id, &desc));
            (Name, Categories) = (Library.Text(desc.name), desc.categories);
            Components = Described.Copy<Id>(desc.components, desc.component_count);
            Tags = Described.Copy<Tag>(desc.tags, desc.tag_count);
            Tag[] partitions = Described.Copy<Tag>(desc.partitions, desc.partition_count);
            uint[] dimensions = Described.Copy<uint>(desc.dimensions, desc.partition_count);
            Partitions = dimensions.Distinct().OrderBy(d => d).Select(d => partitions.Where((_, i) => dimensions[i] == d).ToArray()).ToArray();
            Field = desc.field == null ? null : new SpatialField(*desc.field);
        }

        /// <summary>Its name.</summary>
        public string Name { get; }

        /// <summary>Its components.</summary>
        public Id[] Components { get; }

        /// <summary>The tags that all its entities have.</summary>
        public Tag[] Tags { get; }

        /// <summary>The partitions of each dimension.</summary>
        public Tag[][] Partitions { get; }

        /// <summary>Its category bits.</summary>
        public ulong Categories { get; }

        /// <summary>Its spatial field, if it has one.</summary>
        public SpatialField? Field { get; }
    }

    /// <summary>The shape of a spatial field.</summary>
    public enum FieldShape
    {
        /// <summary>A point.</summary>
        Point = (int)AMBIT_SHAPE_POINT,
        /// <summary>A sphere with a radius in the component.</summary>
        Sphere = (int)AMBIT_SHAPE_SPHERE,
        /// <summary>A sphere of one radius for the archetype.</summary>
        FixedSphere = (int)AMBIT_SHAPE_FIXED_SPHERE,
        /// <summary>An axis-aligned box.</summary>
        Box = (int)AMBIT_SHAPE_BOX,
    }

    /// <summary>Where an archetype's entities keep their shape.</summary>
    public sealed class SpatialField
    {
        readonly ambit_field_desc native;

        internal SpatialField(in ambit_field_desc native) => this.native = native;

        /// <summary>The component that holds it.</summary>
        public Id Component => new(native.component);

        /// <summary>Its offset in the component, in bytes.</summary>
        public int Offset => (int)native.offset;

        /// <summary>The shape.</summary>
        public FieldShape Shape => (FieldShape)native.shape;

        /// <summary>The numbers in a vector.</summary>
        public Format Format => (Format)native.format;

        /// <summary>Whether it moves often.</summary>
        public Mobility Mobility => (Mobility)native.mode;

        /// <summary>For a box, what its two vectors mean.</summary>
        public BoxLayout Layout => (BoxLayout)native.layout | ((native.flags & AMBIT_BOX_ANY_ORDER) == 0 ? 0 : BoxLayout.AnyOrder);

        /// <summary>For a box, the bytes from its first vector to its second.</summary>
        public int SecondOffset => Shape == FieldShape.Box ? Math.Max((int)native.second_offset, Geometry.Vector.Size(Format)) : 0;

        /// <summary>For a sphere, the offset of its radius in the component.</summary>
        public int RadiusOffset => (int)native.radius_offset;

        /// <summary>For a fixed sphere, its radius.</summary>
        public double Radius => native.radius;
    }
}
