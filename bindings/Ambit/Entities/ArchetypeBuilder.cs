#nullable enable
using System;
using System.Collections.Generic;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>
    /// Collects an archetype: components, tags, partitions, and at most one spatial field. A method whose
    /// <c>component</c> is left out uses the type's own, and one that sets the field also adds its component.
    /// </summary>
    public sealed unsafe class ArchetypeBuilder
    {
        readonly World world;
        readonly string name;
        readonly List<uint> components = new(), tags = new(), partitions = new(), dimensions = new();
        ambit_field_desc field;
        Mobility mobility;
        ulong categories;
        uint dimensionCount;

        internal ArchetypeBuilder(World world, string name) => (this.world, this.name) = (world, name);

        /// <summary>Adds a component.</summary>
        public ArchetypeBuilder With<T>(Component<T> component = default) where T : unmanaged
        {
            Add(component);
            return this;
        }

        /// <summary>Adds a tag that all of the archetype's entities have.</summary>
        public ArchetypeBuilder With(Tag tag)
        {
            tags.Add(tag.Value);
            return this;
        }

        /// <summary>Says whether the spatial field moves often.</summary>
        public ArchetypeBuilder With(Mobility mobility)
        {
            this.mobility = mobility;
            return this;
        }

        /// <summary>Adds a dimension of partitions. An entity is in exactly one of them, at first the first.</summary>
        public ArchetypeBuilder WithPartitions(params Tag[] partitions)
        {
            if (partitions == null || partitions.Length == 0) throw new ArgumentException("A dimension needs a partition.", nameof(partitions));
            foreach (Tag partition in partitions)
            {
                this.partitions.Add(partition.Value);
                dimensions.Add(dimensionCount);
            }
            dimensionCount++;
            return this;
        }

        /// <summary>Adds category bits of the host's choosing, for filters.</summary>
        public ArchetypeBuilder WithCategories(ulong categories)
        {
            this.categories |= categories;
            return this;
        }

        /// <summary>The spatial field is a point: a component of two or three floats or doubles.</summary>
        public ArchetypeBuilder WithPoint<T>(Component<T> component = default, Format? format = null) where T : unmanaged =>
            WithPoint((ref T whole) => ref whole, component, format);

        /// <summary>The spatial field is a point in a field of a component.</summary>
        public ArchetypeBuilder WithPoint<T, TPoint>(FieldOf<T, TPoint> point, Component<T> component = default, Format? format = null)
            where T : unmanaged where TPoint : unmanaged =>
            WithField(new ambit_field_desc { shape = AMBIT_SHAPE_POINT }, component, point, Geometry.Vector, format);

        /// <summary>The spatial field is a sphere of one radius for the archetype, around a component that is a point.</summary>
        public ArchetypeBuilder WithFixedSphere<T>(double radius, Component<T> component = default, Format? format = null) where T : unmanaged =>
            WithFixedSphere(radius, (ref T whole) => ref whole, component, format);

        /// <summary>The spatial field is a sphere of one radius for the archetype, around a field of a component.</summary>
        public ArchetypeBuilder WithFixedSphere<T, TPoint>(double radius, FieldOf<T, TPoint> centre, Component<T> component = default, Format? format = null)
            where T : unmanaged where TPoint : unmanaged =>
            WithField(new ambit_field_desc { shape = AMBIT_SHAPE_FIXED_SPHERE, radius = radius }, component, centre, Geometry.Vector, format);

        /// <summary>
        /// The spatial field is a sphere: a component that is a centre and then a radius. That is four numbers in
        /// 3D and three in 2D, and as three are also a 3D point, a 2D format must be stated.
        /// </summary>
        public ArchetypeBuilder WithSphere<T>(Component<T> component = default, Format? format = null) where T : unmanaged
        {
            Format found = Numbers<T>.FormatOf(Geometry.Sphere, format);
            if (format == null && found is Format.Float2 or Format.Double2)
                throw new ArgumentException($"{typeof(T)} has three numbers. For a 2D centre and a radius state Format.{found}; for a 3D centre use WithFixedSphere.");
            var sphere = new ambit_field_desc { shape = AMBIT_SHAPE_SPHERE, radius_offset = (uint)Geometry.Vector.Size(found) };
            return WithField(sphere, component, (ref T whole) => ref whole, Geometry.Sphere, found);
        }

        /// <summary>The spatial field is a sphere in two fields of a component, of the same precision.</summary>
        public ArchetypeBuilder WithSphere<T, TPoint, TRadius>(FieldOf<T, TPoint> centre, FieldOf<T, TRadius> radius,
            Component<T> component = default, Format? format = null) where T : unmanaged where TPoint : unmanaged where TRadius : unmanaged
        {
            Type number = Geometry.IsDouble(Numbers<TPoint>.FormatOf(Geometry.Vector, format)) ? typeof(double) : typeof(float);
            if (typeof(TRadius) != number) throw new ArgumentException($"The radius must be a {number}, like the centre.", nameof(radius));
            var sphere = new ambit_field_desc { shape = AMBIT_SHAPE_SPHERE, radius_offset = (uint)Batch.OffsetOf(radius) };
            return WithField(sphere, component, centre, Geometry.Vector, format);
        }

        /// <summary>The spatial field is an axis-aligned box: a component of two vectors.</summary>
        public ArchetypeBuilder WithBox<T>(BoxLayout layout, Component<T> component = default, Format? format = null) where T : unmanaged =>
            WithBox(layout, (ref T whole) => ref whole, component, format);

        /// <summary>The spatial field is an axis-aligned box in a field of a component.</summary>
        public ArchetypeBuilder WithBox<T, TBox>(BoxLayout layout, FieldOf<T, TBox> box, Component<T> component = default, Format? format = null)
            where T : unmanaged where TBox : unmanaged
        {
            (Format found, int second) = Numbers<TBox>.BoxOf(format, null);
            return WithField(BoxField(layout, second), component, box, Geometry.Box, found);
        }

        /// <summary>The spatial field is an axis-aligned box in two fields of a component, the second after the first.</summary>
        public ArchetypeBuilder WithBox<T, TVector>(BoxLayout layout, FieldOf<T, TVector> first, FieldOf<T, TVector> second,
            Component<T> component = default, Format? format = null) where T : unmanaged where TVector : unmanaged
        {
            int offset = Batch.OffsetOf(second) - Batch.OffsetOf(first);
            if (offset <= 0) throw new ArgumentException("The second vector must lie after the first.", nameof(second));
            return WithField(BoxField(layout, offset), component, first, Geometry.Vector, format);
        }

        /// <summary>Registers the archetype. One with a spatial field needs a grid first.</summary>
        public Archetype Register()
        {
            if (mobility != default && field.component == 0)
                throw new InvalidOperationException($"The archetype \"{name}\" is {mobility}, but has no spatial field.");
            ambit_field_desc spatial = field;
            spatial.mode = (uint)mobility;
            uint[] members = components.ToArray();
            using Call call = world.Enter();
            uint id;
            fixed (byte* text = Library.Terminated(name))
            fixed (uint* memberIds = members, tagIds = tags.ToArray(), partitionIds = partitions.ToArray(), dimensionIds = dimensions.ToArray())
            {
                var desc = new ambit_archetype_desc
                {
                    struct_size = (uint)sizeof(ambit_archetype_desc),
                    name = text,
                    components = memberIds,
                    component_count = (uint)members.Length,
                    tags = tagIds,
                    tag_count = (uint)tags.Count,
                    partitions = partitionIds,
                    dimensions = dimensionIds,
                    partition_count = (uint)partitions.Count,
                    field = spatial.component == 0 ? null : &spatial,
                    categories = categories,
                };
                call.Check(ambit_archetype_register(call.World, &desc, &id));
            }
            world.Schema.AddArchetype(id, name, members, spatial.component);
            return new Archetype(id);
        }

        static ambit_field_desc BoxField(BoxLayout layout, int second) =>
            new() { shape = AMBIT_SHAPE_BOX, layout = Shapes.Layout(layout), flags = Shapes.Flags(layout), second_offset = (uint)second };

        uint Add<T>(Component<T> component) where T : unmanaged
        {
            uint id = component.Value == 0 ? world.Component<T>().Value : world.Schema.Checked(component);
            if (!components.Contains(id)) components.Add(id);
            return id;
        }

        ArchetypeBuilder WithField<T, TField>(ambit_field_desc desc, Component<T> component, FieldOf<T, TField> pick, Geometry geometry, Format? format)
            where T : unmanaged where TField : unmanaged
        {
            if (field.component != 0) throw new InvalidOperationException($"The archetype \"{name}\" already has a spatial field.");
            desc.struct_size = (uint)sizeof(ambit_field_desc);
            desc.format = (uint)Numbers<TField>.FormatOf(geometry, format);
            desc.offset = (uint)Batch.OffsetOf(pick);
            desc.component = Add(component);
            field = desc;
            return this;
        }
    }
}
