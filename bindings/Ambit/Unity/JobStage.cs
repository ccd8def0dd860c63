// What a query reaches must be fit for Burst: no class, no exception, no static field and no reflection.
#if UNITY_5_3_OR_NEWER
#nullable enable
using Ambit.Native;
using Unity.Collections.LowLevel.Unsafe;
using Unity.Jobs.LowLevel.Unsafe;
using UnityEngine;
using static Ambit.Native.NativeMethods;

namespace Ambit.Jobs
{
    /// <summary>
    /// A job's way into a world, from <see cref="World.ForJobs{T}"/>. Any number of jobs, parallel ones too, and the main thread
    /// can use it at once, because each thread gets a stage of its own. Complete those jobs before an exclusive call on the world.
    /// </summary>
    /// <remarks>
    /// The queries are those of <see cref="Stage"/>, but return errors. <c>ignore</c> is an entity for each query to leave out.
    /// </remarks>
    [NativeContainer]
    [NativeContainerIsReadOnly]
    public unsafe struct JobStage<T> where T : unmanaged
    {
        [NativeDisableUnsafePtrRestriction] internal ambit_world** Stages;
#if ENABLE_UNITY_COLLECTIONS_CHECKS
        // Unity finds this field by its name.
        internal AtomicSafetyHandle m_Safety;
#endif
        internal JobFilter Filter;
        internal Format Format;
        internal uint Realm, IgnoredAxis;

        /// <summary>The library's message for the last query that it refused on this thread. Burst cannot compile this member.</summary>
        public readonly string Message => Library.Text(ambit_world_message(OwnStage()));

        /// <summary>Finds, for each centre, the shapes within the radius.</summary>
        public readonly Status QueryRadius(JobInput<T> centres, JobInput<float> radius, ref JobResults results, JobInput<Entity> ignore = default)
        {
            uint realm = Realm;
            return Radius(Points(centres.Count, centres.Start, centres.Stride, &realm), radius, ref results, ignore);
        }

        /// <summary>As <see cref="QueryRadius"/>, from the centre of each entity and in its realm. Each leaves itself out.</summary>
        public readonly Status QueryRadiusAround(JobInput<Entity> askers, JobInput<float> radius, ref JobResults results, JobInput<Entity> ignore = default)
        {
            ambit_query_options options = Asking(askers.Start, askers.Stride);
            return Radius(Askers(askers.Count, &options), radius, ref results, ignore);
        }

        /// <summary>Finds, for each point, the <paramref name="k"/> nearest shapes within <paramref name="range"/>, nearest first.</summary>
        public readonly Status QueryNearest(JobInput<T> points, int k, ref JobResults results, JobInput<Entity> ignore = default,
            double range = double.PositiveInfinity)
        {
            uint realm = Realm;
            return Nearest(Points(points.Count, points.Start, points.Stride, &realm), k, range, ref results, ignore);
        }

        /// <summary>As <see cref="QueryNearest"/>, from the centre of each entity and in its realm. Each leaves itself out.</summary>
        public readonly Status QueryNearestTo(JobInput<Entity> askers, int k, ref JobResults results, JobInput<Entity> ignore = default,
            double range = double.PositiveInfinity)
        {
            ambit_query_options options = Asking(askers.Start, askers.Stride);
            return Nearest(Askers(askers.Count, &options), k, range, ref results, ignore);
        }

        /// <summary>Finds, for each box, the shapes that overlap it. A box is a struct of two <typeparamref name="T"/>, as <c>Bounds</c> is.</summary>
        public readonly Status QueryBox<TBox>(JobInput<TBox> boxes, BoxLayout layout, ref JobResults results, JobInput<Entity> ignore = default)
            where TBox : unmanaged
        {
            if (sizeof(TBox) != 2 * sizeof(T))
            {
                Debug.LogError("Ambit: a box must be two of the job stage's vectors.");
                return results.Close(Status.Argument, 0);
            }
            uint realm = Realm;
            var native = new ambit_boxes
            {
                struct_size = (uint)sizeof(ambit_boxes),
                count = (uint)boxes.Count,
                format = (uint)Format,
                layout = Shapes.Layout(layout),
                flags = Shapes.Flags(layout),
                boxes = boxes.Start,
                box_stride = boxes.Stride,
                realms = &realm,
                realm_stride = AMBIT_STRIDE_REPEAT,
                ignored_axis = IgnoredAxis,
            };
            return Query(new ListRequest { Kind = ListKind.Box, Input = &native }, boxes.Count, ref results, ignore);
        }

        /// <summary>Casts rays up to a length, which may be infinite. One origin can serve many directions.</summary>
        public readonly Status QueryRay(JobInput<T> origins, JobInput<T> directions, JobInput<float> length, ref JobResults results,
            JobInput<Entity> ignore = default, RayMode mode = RayMode.First, float radius = 0)
        {
            int count = origins.IsSingle ? directions.Count : origins.Count;
            if (!directions.Fits(count) || !length.Fits(count))
            {
                Debug.LogError("Ambit: directions and length must each be one value, or one for each ray.");
                return results.Close(Status.Argument, 0);
            }
            uint realm = Realm;
            var rays = new ambit_rays
            {
                struct_size = (uint)sizeof(ambit_rays),
                count = (uint)count,
                format = (uint)Format,
                origins = origins.Start,
                origin_stride = origins.Stride,
                directions = directions.Start,
                direction_stride = directions.Stride,
                lengths = length.Start,
                length_stride = length.Stride,
                radius = radius,
                realms = &realm,
                realm_stride = AMBIT_STRIDE_REPEAT,
                ignored_axis = IgnoredAxis,
            };
            return Query(new ListRequest { Kind = ListKind.Ray, Input = &rays, Number = (uint)mode }, count, ref results, ignore);
        }

        /// <summary>Finds, for each run of <paramref name="planesEach"/> planes, the shapes inside. The planes point inward, as Unity's do.</summary>
        public readonly Status QueryFrustum(JobInput<Plane> planes, int planesEach, ref JobResults results, JobInput<Entity> ignore = default)
        {
            if (planesEach < 1 || planes.Count % planesEach != 0 || !planes.IsPacked)
            {
                Debug.LogError("Ambit: the planes must lie side by side, and make whole frusta.");
                return results.Close(Status.Argument, 0);
            }
            uint realm = Realm;
            int count = planes.Count / planesEach;
            var frusta = new ambit_frusta
            {
                struct_size = (uint)sizeof(ambit_frusta),
                count = (uint)count,
                format = AMBIT_FORMAT_FLOAT3,
                planes = planes.Start,
                plane_count = (uint)planesEach,
                realms = &realm,
                realm_stride = AMBIT_STRIDE_REPEAT,
            };
            return Query(new ListRequest { Kind = ListKind.Frustum, Input = &frusta }, count, ref results, ignore);
        }

        readonly ambit_points Points(int count, void* first, uint stride, uint* realm)
        {
            ambit_points points = Askers(count, null);
            points.points = first;
            points.point_stride = stride;
            points.realms = realm;
            points.realm_stride = AMBIT_STRIDE_REPEAT;
            return points;
        }

        readonly ambit_points Askers(int count, ambit_query_options* options)
        {
            ambit_points points = Shapes.Askers(count, Format);
            points.ignored_axis = IgnoredAxis;
            points.options = options;
            return points;
        }

        static ambit_query_options Asking(void* askers, uint stride) =>
            new() { struct_size = (uint)sizeof(ambit_query_options), askers = (ulong*)askers, asker_stride = stride };

        readonly Status Radius(ambit_points centres, JobInput<float> radius, ref JobResults results, JobInput<Entity> ignore)
        {
            if (!radius.Fits((int)centres.count))
            {
                Debug.LogError("Ambit: radius must be one value, or one for each query.");
                return results.Close(Status.Argument, 0);
            }
            // The library is quicker when it is told that one radius serves all.
            ambit_spheres spheres = radius.IsSingle
                ? Shapes.Spheres(centres, *(float*)radius.Start, null, 0)
                : Shapes.Spheres(centres, 0, radius.Start, radius.Stride);
            return Query(new ListRequest { Kind = ListKind.Radius, Input = &spheres }, (int)centres.count, ref results, ignore);
        }

        readonly Status Nearest(ambit_points points, int k, double range, ref JobResults results, JobInput<Entity> ignore)
        {
            if (k < 0)
            {
                Debug.LogError("Ambit: k cannot be negative.");
                return results.Close(Status.Argument, 0);
            }
            var request = new ListRequest { Kind = ListKind.Nearest, Input = &points, Number = (uint)k, Range = range };
            return Query(request, (int)points.count, ref results, ignore);
        }

        readonly Status Query(ListRequest request, int count, ref JobResults results, JobInput<Entity> ignore)
        {
            if (!ignore.IsAbsent && (ignore.Count != count || !ignore.IsPacked))
            {
                Debug.LogError("Ambit: ignore must have an entity for each query, side by side.");
                return results.Close(Status.Argument, 0);
            }
            ambit_world* stage = OwnStage();
            JobFilter kept = Filter;
            ambit_filter filter = JobFilter.ToNative(&kept);
            request.Filter = &filter;
            request.Ignore = (ulong*)ignore.Start;
            return results.Fill(stage, count, request);
        }

        // The library refuses a null stage, which is what a default value has.
        readonly ambit_world* OwnStage()
        {
            if (Stages == null) return null;
#if ENABLE_UNITY_COLLECTIONS_CHECKS
            AtomicSafetyHandle.CheckReadAndThrow(m_Safety);
#endif
            return Stages[JobsUtility.ThreadIndex];
        }
    }
}
#endif
