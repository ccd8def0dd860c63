#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>Which hits of a ray are wanted.</summary>
    public enum RayMode
    {
        /// <summary>The nearest. Ties go to the lower handle.</summary>
        First = (int)AMBIT_RAY_FIRST,
        /// <summary>One, whichever is found soonest: enough for line of sight.</summary>
        Any = (int)AMBIT_RAY_ANY,
        /// <summary>All, nearest first. Ties go to the lower handle.</summary>
        All = (int)AMBIT_RAY_ALL,
    }

    /// <summary>The range of depth in the clip space of a projection.</summary>
    public enum ClipDepth
    {
        /// <summary>From -1 to 1, as in OpenGL and in Unity's <c>Camera.projectionMatrix</c>.</summary>
        MinusOneToOne = (int)AMBIT_DEPTH_MINUS_ONE_TO_ONE,
        /// <summary>From 0 to 1, as in Direct3D, Vulkan, Metal and <c>System.Numerics</c>.</summary>
        ZeroToOne = (int)AMBIT_DEPTH_ZERO_TO_ONE,
    }

    // Spatial queries. Each has a twin that takes an array, because C# does not infer T through a conversion.
    public unsafe partial class Stage
    {
        /// <summary>Finds, for each centre, the shapes within the radius, as of the last commit and in no stated order.</summary>
        /// <param name="centres">Any struct of two or three floats or doubles.</param>
        /// <param name="radius">One for all, or one each.</param>
        /// <param name="results">Receives a list per query.</param>
        /// <param name="filter">Which entities to consider; null for all.</param>
        /// <param name="realm">One for all, or one each; realm 0 if left out.</param>
        /// <param name="ignore">An entity for each query to leave out, or <see cref="Entity.None"/>.</param>
        /// <param name="options">Cones, an earlier tick, a filter each and more.</param>
        public void QueryRadius<T>(Batch<T> centres, Lengths radius, Results results,
            Filter? filter = null, Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged
        {
            int count = centres.Count;
            fixed (byte* first = &centres.Start, realms = &realm.Optional(count, nameof(realm)))
            fixed (byte* radii = &radius.Each(count, centres.FormatOf(Geometry.Vector), nameof(radius)))
            {
                ambit_spheres spheres = Shapes.Spheres(Shapes.Points(count, centres, first, realm, realms), radius, radii);
                spheres.ignored_axis = (uint)options.IgnoredAxis;
                var request = new ListRequest { Kind = ListKind.Radius, Input = &spheres, Options = &spheres.options };
                using Call call = Enter();
                Query(call, request, (count, (Format)spheres.format), results, filter, ignore, options);
            }
        }

        /// <inheritdoc cref="QueryRadius{T}(Batch{T}, Lengths, Results, Filter, Batch{Realm}, Batch{Entity}, in QueryOptions)"/>
        public void QueryRadius<T>(T[] centres, Lengths radius, Results results,
            Filter? filter = null, Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            QueryRadius(Batch.Of(centres), radius, results, filter, realm, ignore, options);

        /// <summary>
        /// As <c>QueryRadius</c>, from the centre of each entity and in its realm. Each leaves itself out, and one that is dead or
        /// has no position finds nothing.
        /// </summary>
        public void QueryRadiusAround(Batch<Entity> askers, Lengths radius, Results results,
            Filter? filter = null, Batch<Entity> ignore = default, QueryOptions options = default)
        {
            Format format = options.FormatBeside(radius);
            options.Askers = askers;
            fixed (byte* radii = &radius.Each(askers.Count, format, nameof(radius)))
            {
                ambit_spheres spheres = Shapes.Spheres(Shapes.Askers(askers.Count, format), radius, radii);
                spheres.ignored_axis = (uint)options.IgnoredAxis;
                var request = new ListRequest { Kind = ListKind.Radius, Input = &spheres, Options = &spheres.options };
                using Call call = Enter();
                Query(call, request, (askers.Count, format), results, filter, ignore, options);
            }
        }

        /// <summary>
        /// Finds, for each box, the shapes that overlap it, in no stated order. A box is any struct of two
        /// vectors. The other arguments are those of <c>QueryRadius</c>.
        /// </summary>
        public void QueryBox<T>(Batch<T> boxes, BoxLayout layout, Results results,
            Filter? filter = null, Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged
        {
            fixed (byte* first = &boxes.Start, realms = &realm.Optional(boxes.Count, nameof(realm)))
            {
                ambit_boxes native = Shapes.Boxes(boxes.Count, boxes, first, layout, realm, realms);
                native.ignored_axis = (uint)options.IgnoredAxis;
                var request = new ListRequest { Kind = ListKind.Box, Input = &native, Options = &native.options };
                using Call call = Enter();
                Query(call, request, (boxes.Count, (Format)native.format), results, filter, ignore, options);
            }
        }

        /// <inheritdoc cref="QueryBox{T}(Batch{T}, BoxLayout, Results, Filter, Batch{Realm}, Batch{Entity}, in QueryOptions)"/>
        public void QueryBox<T>(T[] boxes, BoxLayout layout, Results results,
            Filter? filter = null, Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            QueryBox(Batch.Of(boxes), layout, results, filter, realm, ignore, options);

        /// <summary>
        /// Casts rays up to a length, which may be infinite. A direction may have any length but 0, and one
        /// origin can serve many directions. A ray that starts inside a shape hits it at 0.
        /// <paramref name="radius"/> is how a ray hits points, and it grows a box by that much on each
        /// side. The other arguments are those of <c>QueryRadius</c>.
        /// </summary>
        public void QueryRay<T>(Batch<T> origins, Batch<T> directions, Lengths length, Results results,
            Filter? filter = null, Batch<Realm> realm = default, Batch<Entity> ignore = default,
            RayMode mode = RayMode.First, Lengths radius = default, in QueryOptions options = default) where T : unmanaged =>
            Cast(origins, directions, length, radius, (0, mode), results, filter, realm, ignore, options);

        /// <summary>As <c>QueryRay</c>, for rays between two ends. Equal ends test for overlap.</summary>
        public void QuerySegment<T>(Batch<T> origins, Batch<T> ends, Results results,
            Filter? filter = null, Batch<Realm> realm = default, Batch<Entity> ignore = default,
            RayMode mode = RayMode.First, Lengths radius = default, in QueryOptions options = default) where T : unmanaged =>
            Cast(origins, ends, default, radius, (AMBIT_RAYS_TO_ENDS, mode), results, filter, realm, ignore, options);

        /// <inheritdoc cref="QuerySegment{T}(Batch{T}, Batch{T}, Results, Filter, Batch{Realm}, Batch{Entity}, RayMode, Lengths, in QueryOptions)"/>
        public void QuerySegment<T>(T[] origins, Batch<T> ends, Results results,
            Filter? filter = null, Batch<Realm> realm = default, Batch<Entity> ignore = default,
            RayMode mode = RayMode.First, Lengths radius = default, in QueryOptions options = default) where T : unmanaged =>
            QuerySegment(Batch.Of(origins), ends, results, filter, realm, ignore, mode, radius, options);

        void Cast<T>(Batch<T> origins, Batch<T> directions, Lengths length, Lengths radius, (uint Flags, RayMode Mode) how, Results results,
            Filter? filter, Batch<Realm> realm, Batch<Entity> ignore, in QueryOptions options) where T : unmanaged
        {
            int count = origins.IsSingle ? directions.Count : origins.Count;
            Format format = origins.FormatOf(Geometry.Vector);
            if (directions.FormatOf(Geometry.Vector) != format)
                throw new ArgumentException($"directions must have the format of origins, which is {format}.", nameof(directions));
            fixed (byte* from = &origins.Start, along = &directions.Input(count, nameof(directions)))
            fixed (byte* lengths = &length.Each(count, format, nameof(length)), radii = &radius.Each(count, format, nameof(radius)))
            fixed (byte* realms = &realm.Optional(count, nameof(realm)))
            {
                var rays = new ambit_rays
                {
                    struct_size = (uint)sizeof(ambit_rays),
                    count = (uint)count,
                    format = (uint)format,
                    flags = how.Flags,
                    origins = from,
                    origin_stride = origins.Stride,
                    directions = along,
                    direction_stride = directions.Stride,
                    length = length.One,
                    lengths = lengths,
                    length_stride = length.Stride,
                    radius = radius.One,
                    radii = radii,
                    radius_stride = radius.Stride,
                    realms = (uint*)realms,
                    realm_stride = realm.Stride,
                    ignored_axis = (uint)options.IgnoredAxis,
                };
                var request = new ListRequest { Kind = ListKind.Ray, Input = &rays, Options = &rays.options, Number = (uint)how.Mode };
                using Call call = Enter();
                Query(call, request, (count, format), results, filter, ignore, options);
            }
        }

        /// <inheritdoc cref="QueryRay{T}(Batch{T}, Batch{T}, Lengths, Results, Filter, Batch{Realm}, Batch{Entity}, RayMode, Lengths, in QueryOptions)"/>
        public void QueryRay<T>(T[] origins, Batch<T> directions, Lengths length, Results results,
            Filter? filter = null, Batch<Realm> realm = default, Batch<Entity> ignore = default,
            RayMode mode = RayMode.First, Lengths radius = default, in QueryOptions options = default) where T : unmanaged =>
            QueryRay(Batch.Of(origins), directions, length, results, filter, realm, ignore, mode, radius, options);

        /// <summary>
        /// Finds, for each run of <paramref name="planesEach"/> planes, the shapes that are not wholly outside
        /// any one of them, in no stated order. A plane is any struct of a normal and then d, and a point p is
        /// inside it if n . p + d >= 0. The other arguments are those of <c>QueryRadius</c>.
        /// </summary>
        public void QueryFrustum<T>(Batch<T> planes, int planesEach, Results results,
            Filter? filter = null, Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged
        {
            if (planesEach < 1 || planes.Count % planesEach != 0)
                throw new ArgumentException($"{planes.Count} planes do not make whole frusta of {planesEach}.", nameof(planesEach));
            if (options.IgnoredAxis != Axis.None) throw new ArgumentException("A frustum cannot ignore an axis.", nameof(options));
            int count = planes.Count / planesEach;
            Format format = ExactFormat(planes, Geometry.Plane);
            using Call call = Enter();
            fixed (byte* first = &planes.Packed(planes.Count, nameof(planes), ref otherScratch))
            fixed (byte* realms = &realm.Optional(count, nameof(realm)))
            {
                var frusta = new ambit_frusta
                {
                    struct_size = (uint)sizeof(ambit_frusta),
                    count = (uint)count,
                    format = (uint)format,
                    planes = first,
                    plane_count = (uint)planesEach,
                    realms = (uint*)realms,
                    realm_stride = realm.Stride,
                };
                var request = new ListRequest { Kind = ListKind.Frustum, Input = &frusta, Options = &frusta.options };
                Query(call, request, (count, format), results, filter, ignore, options);
            }
        }

        /// <inheritdoc cref="QueryFrustum{T}(Batch{T}, int, Results, Filter, Batch{Realm}, Batch{Entity}, in QueryOptions)"/>
        public void QueryFrustum<T>(T[] planes, int planesEach, Results results,
            Filter? filter = null, Batch<Realm> realm = default, Batch<Entity> ignore = default, in QueryOptions options = default) where T : unmanaged =>
            QueryFrustum(Batch.Of(planes), planesEach, results, filter, realm, ignore, options);

        /// <summary>
        /// Finds, for each point, the <paramref name="k"/> nearest shapes within <paramref name="range"/>, nearest
        /// first. Ties go to the lower handle. The other arguments are those of <c>QueryRadius</c>.
        /// </summary>
        public void QueryNearest<T>(Batch<T> points, int k, Results results,
            Filter? filter = null, Batch<Realm> realm = default, Batch<Entity> ignore = default,
            double range = double.PositiveInfinity, in QueryOptions options = default) where T : unmanaged
        {
            fixed (byte* first = &points.Start, realms = &realm.Optional(points.Count, nameof(realm)))
            {
                ambit_points native = Shapes.Points(points.Count, points, first, realm, realms);
                native.ignored_axis = (uint)options.IgnoredAxis;
                var request = new ListRequest { Kind = ListKind.Nearest, Input = &native, Options = &native.options, Number = Unsigned(k, nameof(k)), Range = range };
                using Call call = Enter();
                Query(call, request, (points.Count, (Format)native.format), results, filter, ignore, options);
            }
        }

        /// <inheritdoc cref="QueryNearest{T}(Batch{T}, int, Results, Filter, Batch{Realm}, Batch{Entity}, double, in QueryOptions)"/>
        public void QueryNearest<T>(T[] points, int k, Results results,
            Filter? filter = null, Batch<Realm> realm = default, Batch<Entity> ignore = default,
            double range = double.PositiveInfinity, in QueryOptions options = default) where T : unmanaged =>
            QueryNearest(Batch.Of(points), k, results, filter, realm, ignore, range, options);

        /// <summary>
        /// As <c>QueryNearest</c>, from the centre of each entity and in its realm. Each leaves itself out, and one that is dead or
        /// has no position finds nothing. With a <paramref name="k"/> of 1, this is the quick way for every unit to pick a target.
        /// </summary>
        public void QueryNearestTo(Batch<Entity> askers, int k, Results results,
            Filter? filter = null, Batch<Entity> ignore = default, double range = double.PositiveInfinity, QueryOptions options = default)
        {
            Format format = options.FormatBeside(default);
            options.Askers = askers;
            ambit_points native = Shapes.Askers(askers.Count, format);
            native.ignored_axis = (uint)options.IgnoredAxis;
            var request = new ListRequest { Kind = ListKind.Nearest, Input = &native, Options = &native.options, Number = Unsigned(k, nameof(k)), Range = range };
            using Call call = Enter();
            Query(call, request, (askers.Count, format), results, filter, ignore, options);
        }

        /// <summary>
        /// Makes the six planes of a view-projection matrix: any struct of 16 numbers with the translation in
        /// elements 12 to 14. Reversed depth and a far plane at infinity need no option.
        /// </summary>
        public void FrustumFromMatrix<TMatrix, TPlane>(TMatrix matrix, ClipDepth depth, Batch<TPlane> planes)
            where TMatrix : unmanaged where TPlane : unmanaged
        {
            Format format = ExactFormat(planes, Geometry.Plane);
            Numbers<TMatrix>.FormatOf(Geometry.Matrix, format);
            double* found = stackalloc double[24];
            using Call call = Enter();
            fixed (byte* first = &planes.Output(6, nameof(planes)))
            {
                call.Check(ambit_frustum_from_matrix(call.World, &matrix, (uint)format, (uint)depth, found));
                for (int i = 0; i < 6; i++) *(TPlane*)(first + i * planes.Stride) = ((TPlane*)found)[i];
            }
        }

        /// <inheritdoc cref="FrustumFromMatrix{TMatrix, TPlane}(TMatrix, ClipDepth, Batch{TPlane})"/>
        public void FrustumFromMatrix<TMatrix, TPlane>(TMatrix matrix, ClipDepth depth, TPlane[] planes)
            where TMatrix : unmanaged where TPlane : unmanaged =>
            FrustumFromMatrix(matrix, depth, Batch.Of(planes));

        // The planes of a frustum are packed in C, so they can have no padding.
        static Format ExactFormat<T>(in Batch<T> values, Geometry geometry) where T : unmanaged
        {
            Format format = values.FormatOf(geometry);
            if (geometry.Size(format) == sizeof(T)) return format;
            throw new ArgumentException($"{typeof(T)} holds more than {geometry.Name}. Pick the field that holds it.");
        }

        void Query(in Call call, ListRequest request, (int Count, Format Format) batch, Results results, Filter? filter,
            in Batch<Entity> ignore, in QueryOptions options)
        {
            if ((uint)options.IgnoreCount > AMBIT_MAX_IGNORED)
                throw new ArgumentOutOfRangeException(nameof(options), $"IgnoreCount must be from 0 to {AMBIT_MAX_IGNORED}.");
            fixed (Id* ids = Filter.IdsOf(filter))
            fixed (byte* ignored = &Packed(ignore, ignore.IsAbsent ? 0 : checked(batch.Count * Math.Max(options.IgnoreCount, 1)), nameof(ignore)))
            {
                ambit_filter native = Filter.ToNative(filter, ids);
                request.Filter = filter == null ? null : &native;
                request.Ignore = (ulong*)ignored;
                if (options.IsPlain) Results.Fill(results, call, batch.Count, request);
                else Query(call, request, batch.Count, batch.Format, results, options);
            }
        }

        void Query(in Call call, ListRequest request, int count, Format format, Results results, QueryOptions options)
        {
            if (options.Range.IsOne)
            {
                if (request.Kind != ListKind.Nearest) throw new ArgumentException("Range is for nearest queries only.", nameof(options));
                request.Range = Math.Min(request.Range, options.Range.One);
            }
            int bytes = Filter.BytesFor(options.Filters);
            Batch.Reserve(ref filterScratch, bytes);
            fixed (byte* filters = filterScratch, indices = &options.FilterIndices.Optional(count, nameof(options.FilterIndices)))
            fixed (byte* directions = &options.Cones.Directions(count, format), angles = &options.Cones.HalfAngle.Each(count, format, "halfAngle"))
            fixed (byte* ticks = &options.Tick.Optional(count, nameof(options.Tick)), fractions = &options.Fraction.Each(count, format, nameof(options.Fraction)))
            fixed (byte* askers = &options.Askers.Start, ranges = &options.Range.Each(count, format, nameof(options.Range)))
            fixed (byte* leastRanges = &options.LeastRange.Each(count, format, nameof(options.LeastRange)))
            {
                var native = new ambit_query_options
                {
                    struct_size = (uint)sizeof(ambit_query_options),
                    flags = options.Flags,
                    filter_count = (uint)options.Filters.Length,
                    filters = Filter.LayOut(options.Filters, filters, bytes),
                    filter_indices = (uint*)indices,
                    filter_index_stride = options.FilterIndices.Stride,
                    directions = directions,
                    direction_stride = options.Cones.Stride,
                    half_angle = options.Cones.HalfAngle.One,
                    half_angles = angles,
                    half_angle_stride = options.Cones.HalfAngle.Stride,
                    ticks = (ulong*)ticks,
                    tick_stride = options.Tick.Stride,
                    fraction = options.Fraction.One,
                    fractions = fractions,
                    fraction_stride = options.Fraction.Stride,
                    jump = options.Jump,
                    askers = (ulong*)askers,
                    asker_stride = options.Askers.Stride,
                    ranges = ranges,
                    range_stride = options.Range.Stride,
                    least_range = options.LeastRange.One,
                    least_ranges = leastRanges,
                    least_range_stride = options.LeastRange.Stride,
                    ignore_count = (uint)options.IgnoreCount,
                };
                *request.Options = &native;
                Results.Fill(results, call, count, request);
            }
        }
    }
}
