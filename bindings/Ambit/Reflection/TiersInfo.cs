#nullable enable
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>The tiers as they were last set.</summary>
    public sealed unsafe class TiersInfo
    {
        internal TiersInfo(in Call call)
        {
            var desc = new ambit_tiers_desc { struct_size = (uint)sizeof(ambit_tiers_desc) };
            call.Check(ambit_tiers_describe(call.World, &desc));
            Periods = Described.Copy<int>(desc.periods, desc.count);
            Distances = Described.Copy<double>(desc.distances, desc.distances == null ? 0 : desc.count);
            (DefaultTier, Hysteresis) = ((int)desc.default_tier, desc.hysteresis);

            var points = new ambit_points { struct_size = (uint)sizeof(ambit_points) };
            call.Check(ambit_tiers_describe_viewpoints(call.World, &points));
            Viewpoints = new (Double3, Realm)[points.count];
            for (int i = 0; i < Viewpoints.Length; i++) Viewpoints[i] = (((Double3*)points.points)[i], new Realm(points.realms[i]));

            var boxes = new ambit_boxes { struct_size = (uint)sizeof(ambit_boxes) };
            uint* tiers;
            call.Check(ambit_tiers_describe_paint(call.World, &boxes, &tiers));
            var corners = (Double3*)boxes.boxes;
            Paint = new (Double3, Double3, int, Realm)[boxes.count];
            for (int i = 0; i < Paint.Length; i++) Paint[i] = (corners[2 * i], corners[2 * i + 1], (int)tiers[i], new Realm(boxes.realms[i]));
        }

        /// <summary>For each tier, the ticks from one run to the next.</summary>
        public int[] Periods { get; }

        /// <summary>For each tier, the distance from a viewpoint within which it claims cells. Empty if none does.</summary>
        public double[] Distances { get; }

        /// <summary>The index of the tier of cells that nothing claims.</summary>
        public int DefaultTier { get; }

        /// <summary>How much further away a cell keeps a viewpoint's claim.</summary>
        public double Hysteresis { get; }

        /// <summary>The viewpoints.</summary>
        public (Double3 Point, Realm Realm)[] Viewpoints { get; }

        /// <summary>The painted boxes.</summary>
        public (Double3 Min, Double3 Max, int Tier, Realm Realm)[] Paint { get; }
    }
}
