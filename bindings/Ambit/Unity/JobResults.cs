#if UNITY_5_3_OR_NEWER
#nullable enable
using Ambit.Native;
using Unity.Collections;
using Unity.Collections.LowLevel.Unsafe;
using static Ambit.Native.NativeMethods;

namespace Ambit.Jobs
{
    /// <summary>
    /// Names the containers that receive one list of entities per query. Each is optional. A native list is given just the length
    /// that it needs. If a native array is too short for the hits, the query returns <see cref="Status.TooSmall"/>.
    /// </summary>
    public unsafe ref struct JobResults
    {
        /// <summary>The handles in all lists. The lists lie in any order.</summary>
        public JobOutput<Entity> Entities;

        /// <summary>The user ids, in the same order.</summary>
        public JobOutput<ulong> UserIds;

        /// <summary>The distances, in the same order. For radius, ray and nearest queries only.</summary>
        public JobOutput<double> Distances;

        /// <summary>For each query, where its list starts.</summary>
        public JobOutput<int> Starts;

        /// <summary>For each query, the length of its list.</summary>
        public JobOutput<int> Counts;

        /// <summary>The length of all lists together, also if they did not fit.</summary>
        public long Total { get; private set; }

        /// <summary>Makes a request, and makes it again if its lists did not fit and the containers can grow.</summary>
        internal Status Fill(ambit_world* stage, int lists, in ListRequest request)
        {
            Total = 0;
            int room = lists;
            var native = new ambit_results
            {
                struct_size = (uint)sizeof(ambit_results),
                starts = (uint*)Starts.Open(lists, ref room),
                counts = (uint*)Counts.Open(lists, ref room),
            };
            if (room < lists)
            {
                UnityEngine.Debug.LogError("Ambit: Starts and Counts need an element for each query.");
                return Close(Status.Argument, lists);
            }
            Open(&native, 0);
            int status = request.Send(stage, &native, null);
            if (status == AMBIT_ERROR_TOO_SMALL && native.total <= int.MaxValue)
            {
                Open(&native, (int)native.total);
                if (native.capacity >= native.total) status = request.Send(stage, &native, null);
            }
            Total = (long)native.total;
            return Close((Status)status, lists);
        }

        /// <summary>Trims the native lists to what a query found, which is nothing if it failed.</summary>
        internal Status Close(Status status, int lists)
        {
            bool failed = status < Status.Ok;
            if (failed && status != Status.TooSmall) Total = 0;
            int hits = failed ? 0 : (int)Total;
            Entities.Close(hits);
            UserIds.Close(hits);
            Distances.Close(hits);
            Starts.Close(failed ? 0 : lists);
            Counts.Close(failed ? 0 : lists);
            return status;
        }

        void Open(ambit_results* native, int hits)
        {
            int room = int.MaxValue;
            native->entities = (ulong*)Entities.Open(hits, ref room);
            native->user_ids = UserIds.Open(hits, ref room);
            native->distances = Distances.Open(hits, ref room);
            native->capacity = (uint)room;
        }
    }

    /// <summary>One container of a <see cref="JobResults"/>. A native array or list converts to it.</summary>
    public unsafe ref struct JobOutput<T> where T : unmanaged
    {
        bool isGiven;
        NativeArray<T> array;
#if AMBIT_COLLECTIONS
        NativeList<T> list;

        /// <summary>A list, which grows to fit. What it held is lost, so it cannot also be an input of the query.</summary>
        public static implicit operator JobOutput<T>(NativeList<T> values) => new() { isGiven = true, list = values };
#endif

        /// <summary>An array, which is filled from its start. Any of its elements may be overwritten.</summary>
        public static implicit operator JobOutput<T>(NativeArray<T> values) => new() { isGiven = true, array = values };

        /// <summary>Grows if it can, lowers <paramref name="room"/> to its length, and returns its start or null.</summary>
        internal T* Open(int wanted, ref int room)
        {
            if (!isGiven) return null;
#if AMBIT_COLLECTIONS
            if (list.IsCreated)
            {
                list.ResizeUninitialized(wanted > list.Capacity ? wanted : list.Capacity);
                array = list.AsArray();
            }
#endif
            var first = (T*)array.GetUnsafePtr();
            if (array.Length < room) room = array.Length;
            // An empty array may have no address, and null would ask the library only to count.
            if (array.Length == 0) return (T*)sizeof(double);
#if ENABLE_UNITY_COLLECTIONS_CHECKS
            // Only the indexer checks that a parallel job keeps to its own part of an array.
            array[0] = default;
            array[array.Length - 1] = default;
#endif
            return first;
        }

        internal void Close(int length)
        {
#if AMBIT_COLLECTIONS
            if (list.IsCreated) list.ResizeUninitialized(length);
#endif
        }
    }
}
#endif
