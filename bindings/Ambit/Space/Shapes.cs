#nullable enable
using Ambit.Native;

namespace Ambit
{
    /// <summary>Fills the shape descriptors that queries, viewpoints, triggers and tiers share.</summary>
    static unsafe class Shapes
    {
        public static ambit_points Points<T>(int count, in Batch<T> points, byte* first, in Batch<Realm> realm, byte* realms)
            where T : unmanaged => new()
            {
                struct_size = (uint)sizeof(ambit_points),
                count = (uint)count,
                format = (uint)points.FormatOf(Geometry.Vector),
                points = first,
                point_stride = points.Stride,
                realms = (uint*)realms,
                realm_stride = realm.Stride,
            };

        public static ambit_points Askers(int count, Format format) =>
            new() { struct_size = (uint)sizeof(ambit_points), count = (uint)count, format = (uint)format };

        public static ambit_spheres Spheres(in ambit_points centres, in Lengths radius, byte* radii) => Spheres(centres, radius.One, radii, radius.Stride);

        public static ambit_spheres Spheres(in ambit_points centres, double radius, void* radii, uint stride) => new()
        {
            struct_size = (uint)sizeof(ambit_spheres),
            count = centres.count,
            format = centres.format,
            centres = centres.points,
            centre_stride = centres.point_stride,
            realms = centres.realms,
            realm_stride = centres.realm_stride,
            ignored_axis = centres.ignored_axis,
            options = centres.options,
            radius = radius,
            radii = radii,
            radius_stride = stride,
        };

        public static ambit_boxes Boxes<T>(int count, in Batch<T> boxes, byte* first, BoxLayout layout, in Batch<Realm> realm, byte* realms)
            where T : unmanaged
        {
            (Format format, int second) = boxes.Box;
            return new()
            {
                struct_size = (uint)sizeof(ambit_boxes),
                count = (uint)count,
                format = (uint)format,
                layout = Layout(layout),
                flags = Flags(layout),
                boxes = first,
                box_stride = boxes.Stride,
                second_offset = (uint)second,
                realms = (uint*)realms,
                realm_stride = realm.Stride,
            };
        }

        /// <summary>Points a filter at its ids, which lie in the order of its three lists.</summary>
        public static ambit_filter WithIds(ambit_filter filter, Id* ids)
        {
            filter.all_of = (uint*)ids;
            filter.none_of = filter.all_of + filter.all_of_count;
            filter.any_of = filter.none_of + filter.none_of_count;
            return filter;
        }

        public static uint Layout(BoxLayout layout) => (uint)(layout & ~BoxLayout.AnyOrder);

        public static uint Flags(BoxLayout layout) => (layout & BoxLayout.AnyOrder) == 0 ? 0 : NativeMethods.AMBIT_BOX_ANY_ORDER;
    }
}
