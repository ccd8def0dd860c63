#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>What a <see cref="Results"/> receives about each entity.</summary>
    [Flags]
    public enum Report
    {
        /// <summary>Nothing: only the lengths of the lists, which is fastest.</summary>
        Counts = 0,
        /// <summary>The handles.</summary>
        Entities = 1,
        /// <summary>The user ids.</summary>
        UserIds = 2,
        /// <summary>Distances in world units. For radius, ray and nearest queries only.</summary>
        Distances = 4,
        /// <summary>Squared distances. For radius, ray and nearest queries only.</summary>
        SquaredDistances = 8,
    }

    /// <summary>
    /// Receives one list of entities per element of a batch. It grows to fit, so nothing is cut off, and
    /// allocates nothing once it is large enough: keep it and use it again. Each call that fills it
    /// overwrites what its spans show. Use one per thread.
    /// </summary>
    public sealed unsafe class Results
    {
        Entity[] entities = Array.Empty<Entity>();
        ulong[] userIds = Array.Empty<ulong>();
        double[] distances = Array.Empty<double>(), squares = Array.Empty<double>();
        int[] starts = new int[1], counts = new int[1];
        uint[] masks = Array.Empty<uint>();
        bool holdsUpdates;
        readonly HitColumns columns = new();

        /// <summary>Makes a buffer with room for <paramref name="capacity"/> entities in all its lists together.</summary>
        public Results(Report report = Report.Entities, int capacity = 256)
        {
            if (report < 0 || report >= (Report)16) throw new ArgumentOutOfRangeException(nameof(report));
            if (capacity < 0) throw new ArgumentOutOfRangeException(nameof(capacity));
            Report = report;
            Reserve(Math.Max(capacity, 1));
        }

        /// <summary>What this buffer receives.</summary>
        public Report Report { get; }

        /// <summary>The number of lists: the length of the last batch, or 0 if the library refused it.</summary>
        public int ListCount { get; private set; }

        /// <summary>The length of all lists together.</summary>
        public long Total { get; private set; }

        /// <summary>The handles in all lists, for one batched call on them all. The lists lie in any order.</summary>
        public ReadOnlySpan<Entity> AllEntities => Held(entities, Report.Entities).AsSpan(0, (int)Total);

        /// <summary>The user ids in all lists, in the order of <see cref="AllEntities"/>.</summary>
        public ReadOnlySpan<ulong> AllUserIds => Held(userIds, Report.UserIds).AsSpan(0, (int)Total);

        /// <summary>The handles in one list.</summary>
        public ReadOnlySpan<Entity> this[int list] => Slice(entities, list, Report.Entities);

        /// <summary>The length of one list.</summary>
        public int CountOf(int list) => (uint)list < (uint)ListCount
            ? counts[list]
            : throw new ArgumentOutOfRangeException(nameof(list), list, $"There are {ListCount} lists.");

        /// <summary>Where one list starts in <see cref="AllEntities"/> and <see cref="AllUserIds"/>.</summary>
        public int StartOf(int list) => CountOf(list) == 0 ? 0 : starts[list];

        /// <summary>The user ids in one list.</summary>
        public ReadOnlySpan<ulong> UserIds(int list) => Slice(userIds, list, Report.UserIds);

        /// <summary>The distances in one list.</summary>
        public ReadOnlySpan<double> Distances(int list) => Slice(distances, list, Report.Distances);

        /// <summary>The squared distances in one list.</summary>
        public ReadOnlySpan<double> SquaredDistances(int list) => Slice(squares, list, Report.SquaredDistances);

        /// <summary>For one list of <see cref="Interest.TakeUpdates"/>, the components to send, with bit <c>i</c> for <c>Components[i]</c>.</summary>
        public ReadOnlySpan<uint> Unsent(int list) => holdsUpdates
            ? masks.AsSpan(StartOf(list), counts[list])
            : throw new InvalidOperationException($"These results were not filled by {nameof(Interest.TakeUpdates)}.");

        /// <summary>
        /// From now on, also receives a component of each entity: its latest value, or for a query of the past and a
        /// versioned component, its value then. Returns this buffer, emptied.
        /// </summary>
        public Results With<T>(Component<T> component) where T : unmanaged
        {
            (ListCount, Total) = (0, 0);
            columns.Add(component);
            return this;
        }

        /// <summary>The values in all lists, in the order of <see cref="AllEntities"/>.</summary>
        public ReadOnlySpan<T> AllValues<T>(Component<T> component) where T : unmanaged => columns.Values(component).Slice(0, (int)Total);

        /// <summary>The values in one list. They are zeros where <see cref="Missing"/> says so.</summary>
        public ReadOnlySpan<T> Values<T>(Component<T> component, int list) where T : unmanaged =>
            columns.Values(component).Slice(StartOf(list), counts[list]);

        /// <summary>Whether each entity in one list is dead, or lacks a component.</summary>
        public ReadOnlySpan<bool> Missing<T>(Component<T> component, int list) where T : unmanaged =>
            columns.Missing(component).Slice(StartOf(list), counts[list]);

        /// <summary>Makes a request, and makes it again with more room if its lists did not fit.</summary>
        internal static Status Fill(Results results, in Call call, int lists, in ListRequest request)
        {
            if (results == null) throw new ArgumentNullException(nameof(results));
            (results.ListCount, results.Total) = (0, 0);
            results.holdsUpdates = request.Kind == ListKind.Updates;
            if (results.holdsUpdates) Batch.Reserve(ref results.masks, 1);
            Batch.Reserve(ref results.starts, lists);
            Batch.Reserve(ref results.counts, lists);
            int status;
            ulong total;
            while ((status = results.Try(call, lists, request, out total)) == AMBIT_ERROR_TOO_SMALL && total <= int.MaxValue)
                results.Reserve((int)total);
            Status outcome = call.Check(status);
            (results.ListCount, results.Total) = (lists, (long)total);
            return outcome;
        }

        int Try(in Call call, int lists, in ListRequest request, out ulong total)
        {
            // The capacity comes from the very arrays that are pinned, so even a buffer that is wrongly
            // shared between threads is never overrun.
            int capacity = int.MaxValue;
            HitColumns.Layout layout = columns.Take();
            ambit_hit_column* described = stackalloc ambit_hit_column[layout.Count];
            fixed (byte* values = layout.Bytes)
            fixed (Entity* handles = Room(entities, ref capacity))
            fixed (ulong* ids = Room(userIds, ref capacity))
            fixed (double* plain = Room(distances, ref capacity), squared = Room(squares, ref capacity))
            fixed (uint* unsent = holdsUpdates ? Room(masks, ref capacity) : null)
            fixed (int* firsts = starts.AsSpan(0, lists), lengths = counts.AsSpan(0, lists))
            {
                layout.Describe(call, values, described, ref capacity);
                var native = new ambit_results
                {
                    struct_size = (uint)sizeof(ambit_results),
                    capacity = (uint)capacity,
                    entities = (ulong*)handles,
                    user_ids = ids,
                    distances = plain,
                    squared_distances = squared,
                    starts = (uint*)firsts,
                    counts = (uint*)lengths,
                    column_count = (uint)layout.Count,
                    columns = described,
                };
                int status = request.Send(call.World, &native, unsent);
                total = native.total;
                return status;
            }
        }

        internal static T[] Room<T>(T[] buffer, ref int capacity)
        {
            if (buffer.Length > 0) capacity = Math.Min(capacity, buffer.Length);
            return buffer;
        }

        void Reserve(int capacity)
        {
            if ((Report & Report.Entities) != 0) Batch.Reserve(ref entities, capacity);
            if ((Report & Report.UserIds) != 0) Batch.Reserve(ref userIds, capacity);
            if ((Report & Report.Distances) != 0) Batch.Reserve(ref distances, capacity);
            if ((Report & Report.SquaredDistances) != 0) Batch.Reserve(ref squares, capacity);
            if (holdsUpdates) Batch.Reserve(ref masks, capacity);
            columns.Reserve(capacity);
        }

        ReadOnlySpan<T> Slice<T>(T[] buffer, int list, Report needed) => new(Held(buffer, needed), StartOf(list), counts[list]);

        internal static T[] Held<T>(T[] buffer, Report needed) => buffer.Length > 0 ? buffer : throw NotReported(needed);

        static InvalidOperationException NotReported(Report needed) =>
            new($"These results do not hold {needed}. Add Report.{needed} to the flags of their constructor.");
    }
}
