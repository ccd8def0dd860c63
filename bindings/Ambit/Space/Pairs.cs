#nullable enable
using System;
using System.Runtime.InteropServices;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>
    /// Receives pairs of entities, as spans with an element for each pair. Like <see cref="Results"/>, it grows to
    /// fit: keep it, and use one per thread.
    /// </summary>
    public sealed unsafe class Pairs
    {
        readonly Report report;
        readonly Format? offsetFormat;
        double[] distances = Array.Empty<double>();
        byte[] offsets = Array.Empty<byte>();

        /// <summary>Makes a buffer with room for <paramref name="capacity"/> pairs.</summary>
        /// <param name="report">What to receive. Distances are between surfaces, and do not come squared.</param>
        /// <param name="offsets">The format of <see cref="Offsets"/>, if those are wanted.</param>
        /// <param name="capacity">How many it holds at first.</param>
        public Pairs(Report report = Report.Entities, Format? offsets = null, int capacity = 256)
        {
            if (report < 0 || report >= Report.SquaredDistances) throw new ArgumentOutOfRangeException(nameof(report));
            if (capacity < 0) throw new ArgumentOutOfRangeException(nameof(capacity));
            (this.report, offsetFormat, First, Second) = (report, offsets, new Side(this), new Side(this));
            Reserve(Math.Max(capacity, 1));
        }

        /// <summary>The number of pairs, or 0 if the library refused the last call.</summary>
        public long Count { get; private set; }

        /// <summary>The first entity of each pair, which passes the first filter.</summary>
        public Side First { get; }

        /// <summary>The second entity of each pair.</summary>
        public Side Second { get; }

        /// <summary>The distances between the surfaces, which are 0 where those overlap.</summary>
        public ReadOnlySpan<double> Distances => Filled<double>(Results.Held(distances, Report.Distances));

        int OffsetSize => offsetFormat is Format format ? Geometry.Vector.Size(format) : 0;

        /// <summary>The vectors from the first centres to the second. A 2D one has the axes that are not ignored.</summary>
        public ReadOnlySpan<T> Offsets<T>() where T : unmanaged => Numbers<T>.FormatOf(Geometry.Vector) == offsetFormat
            ? Filled<T>(MemoryMarshal.Cast<byte, T>(offsets))
            : throw new InvalidOperationException($"These pairs do not hold offsets as {typeof(T)}. Give its Format to their constructor.");

        internal static ambit_pairs_desc Describe(double distance, ambit_filter* first, ambit_filter* second, Realm realm, Axis ignoredAxis,
            bool withStatic) => new()
            {
                struct_size = (uint)sizeof(ambit_pairs_desc),
                flags = withStatic ? AMBIT_PAIRS_STATIC : 0,
                realm = realm.Value,
                ignored_axis = (uint)ignoredAxis,
                first = first,
                second = second,
                distance = distance,
            };

        internal void Fill(in Call call, ambit_pairs_desc* desc)
        {
            Count = 0;
            int status;
            ulong total;
            while ((status = Try(call, desc, out total)) == AMBIT_ERROR_TOO_SMALL && total <= int.MaxValue) Reserve((int)total);
            call.Check(status);
            Count = (long)total;
        }

        ReadOnlySpan<T> Filled<T>(ReadOnlySpan<T> all) => all.Slice(0, (int)Count);

        int Try(in Call call, ambit_pairs_desc* desc, out ulong total)
        {
            byte[] vectors = offsets;
            int capacity = OffsetSize == 0 ? int.MaxValue : vectors.Length / OffsetSize;
            HitColumns.Layout first = First.Columns.Take(), second = Second.Columns.Take();
            ambit_hit_column* columns = stackalloc ambit_hit_column[first.Count + second.Count];
            fixed (Entity* firstHandles = Results.Room(First.Handles, ref capacity), secondHandles = Results.Room(Second.Handles, ref capacity))
            fixed (ulong* firstIds = Results.Room(First.Ids, ref capacity), secondIds = Results.Room(Second.Ids, ref capacity))
            fixed (double* gaps = Results.Room(distances, ref capacity))
            fixed (byte* between = vectors, firstValues = first.Bytes, secondValues = second.Bytes)
            {
                first.Describe(call, firstValues, columns, ref capacity);
                second.Describe(call, secondValues, columns + first.Count, ref capacity);
                var native = new ambit_pairs
                {
                    struct_size = (uint)sizeof(ambit_pairs),
                    capacity = (uint)capacity,
                    offset_format = (uint)offsetFormat.GetValueOrDefault(),
                    first_column_count = (uint)first.Count,
                    second_column_count = (uint)second.Count,
                    first_entities = (ulong*)firstHandles,
                    second_entities = (ulong*)secondHandles,
                    first_user_ids = firstIds,
                    second_user_ids = secondIds,
                    distances = gaps,
                    offsets = between,
                    first_columns = columns,
                    second_columns = columns + first.Count,
                };
                int status = ambit_query_pairs(call.World, desc, &native);
                total = native.total;
                return status;
            }
        }

        void Reserve(int capacity)
        {
            First.Reserve(capacity);
            Second.Reserve(capacity);
            if ((report & Report.Distances) != 0) Batch.Reserve(ref distances, capacity);
            Batch.Reserve(ref offsets, checked(capacity * OffsetSize));
        }

        /// <summary>One of the two entities of every pair.</summary>
        public sealed class Side
        {
            internal readonly HitColumns Columns = new();
            internal Entity[] Handles = Array.Empty<Entity>();
            internal ulong[] Ids = Array.Empty<ulong>();
            readonly Pairs pairs;

            internal Side(Pairs pairs) => this.pairs = pairs;

            /// <summary>The handles.</summary>
            public ReadOnlySpan<Entity> Entities => pairs.Filled<Entity>(Results.Held(Handles, Report.Entities));

            /// <summary>The user ids.</summary>
            public ReadOnlySpan<ulong> UserIds => pairs.Filled<ulong>(Results.Held(Ids, Report.UserIds));

            /// <summary>From now on, also receives the latest value of a component. Returns the pairs, emptied.</summary>
            public Pairs With<T>(Component<T> component) where T : unmanaged
            {
                pairs.Count = 0;
                Columns.Add(component);
                return pairs;
            }

            /// <summary>The values of a component. They are zeros where <see cref="Missing"/> says so.</summary>
            public ReadOnlySpan<T> Values<T>(Component<T> component) where T : unmanaged => pairs.Filled(Columns.Values(component));

            /// <summary>Whether each entity lacks a component.</summary>
            public ReadOnlySpan<bool> Missing<T>(Component<T> component) where T : unmanaged => pairs.Filled(Columns.Missing(component));

            internal void Reserve(int capacity)
            {
                if ((pairs.report & Report.Entities) != 0) Batch.Reserve(ref Handles, capacity);
                if ((pairs.report & Report.UserIds) != 0) Batch.Reserve(ref Ids, capacity);
                Columns.Reserve(capacity);
            }
        }
    }

    public unsafe partial class Stage
    {
        /// <summary>Finds each pair of entities whose surfaces are within a distance once, as of the last commit and in no stated order.</summary>
        /// <param name="distance">0 for those that touch or overlap.</param>
        /// <param name="pairs">Receives them.</param>
        /// <param name="first">What the first entity of a pair passes; null for all.</param>
        /// <param name="second">What the second passes; null for the same as the first.</param>
        /// <param name="realm">Where to look.</param>
        /// <param name="ignoredAxis">The axis that distances and offsets ignore.</param>
        /// <param name="withStatic">Whether pairs of two static entities are wanted too.</param>
        public void QueryPairs(double distance, Pairs pairs, Filter? first = null, Filter? second = null, Realm realm = default,
            Axis ignoredAxis = Axis.None, bool withStatic = false)
        {
            if (pairs == null) throw new ArgumentNullException(nameof(pairs));
            using Call call = Enter();
            fixed (Id* firstIds = Filter.IdsOf(first), secondIds = Filter.IdsOf(second))
            {
                ambit_filter one = Filter.ToNative(first, firstIds), other = Filter.ToNative(second, secondIds);
                ambit_pairs_desc desc = Pairs.Describe(distance, &one, second == null ? null : &other, realm, ignoredAxis, withStatic);
                pairs.Fill(call, &desc);
            }
        }
    }
}
