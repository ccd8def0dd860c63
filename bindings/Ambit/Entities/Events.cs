#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>The kinds of event that a commit can publish.</summary>
    [Flags]
    public enum EventKind
    {
        /// <summary>No kind.</summary>
        None = 0,
        /// <summary>An entity became visible. <see cref="EntityEvent.To"/> is its archetype.</summary>
        Spawned = (int)AMBIT_EVENT_SPAWNED,
        /// <summary>A visible entity was despawned. <see cref="EntityEvent.From"/> is its archetype.</summary>
        Despawned = (int)AMBIT_EVENT_DESPAWNED,
        /// <summary>An entity went from one partition to another: one event per dimension that changed.</summary>
        PartitionMoved = (int)AMBIT_EVENT_PARTITION_MOVED,
        /// <summary>An entity went from one realm to another.</summary>
        RealmMoved = (int)AMBIT_EVENT_REALM_MOVED,
        /// <summary>An entity entered the set <see cref="EntityEvent.To"/>.</summary>
        SetEntered = (int)AMBIT_EVENT_SET_ENTERED,
        /// <summary>An entity left the set <see cref="EntityEvent.From"/>, perhaps by being despawned.</summary>
        SetLeft = (int)AMBIT_EVENT_SET_LEFT,
        /// <summary>An entity went from one archetype to another. It gives no event for its partitions.</summary>
        Converted = (int)AMBIT_EVENT_CONVERTED,
        /// <summary>An entity gained the component or tag <see cref="EntityEvent.To"/>, perhaps by being converted.</summary>
        Added = (int)AMBIT_EVENT_ADDED,
        /// <summary>An entity lost the component or tag <see cref="EntityEvent.From"/>, but not by being despawned.</summary>
        Removed = (int)AMBIT_EVENT_REMOVED,
    }

    /// <summary>Something that a commit or a resolve reports about one entity.</summary>
    public readonly unsafe struct EntityEvent
    {
        internal EntityEvent(in ambit_events events, int index)
        {
            Entity = new Entity(events.entities[index]);
            UserId = events.user_ids[index];
            Reason = events.reasons == null ? Reason.None : (Reason)events.reasons[index];
            From = new Id(events.from == null ? 0 : events.from[index]);
            To = new Id(events.to == null ? 0 : events.to[index]);
        }

        /// <summary>The handle, which is dead if the entity was despawned.</summary>
        public Entity Entity { get; }

        /// <summary>The entity's user id.</summary>
        public ulong UserId { get; }

        /// <summary>For an interest, why the entity entered or left.</summary>
        public Reason Reason { get; }

        /// <summary>For a commit, what the entity left.</summary>
        public Id From { get; }

        /// <summary>For a commit, what the entity came to.</summary>
        public Id To { get; }
    }

    /// <summary>
    /// The events of the last commit, or of an interest's last resolve, for a <c>foreach</c>. They are read in
    /// the world's memory, so using them after the next commit or resolve throws, as does making that call
    /// inside the loop.
    /// </summary>
    public readonly unsafe struct Events
    {
        readonly ambit_events native;
        readonly WorldHandle? handle;
        readonly Lender? lender, timeline;
        readonly long epoch;

        internal Events(in ambit_events native, WorldHandle handle, Lender lender, Lender? timeline, long epoch) =>
            (this.native, this.handle, this.lender, this.timeline, this.epoch) = (native, handle, lender, timeline, epoch);

        /// <summary>The number of events.</summary>
        public int Count => (int)native.count;

        /// <summary>One event.</summary>
        public EntityEvent this[int index]
        {
            get
            {
                if ((uint)index >= native.count) throw new ArgumentOutOfRangeException(nameof(index), index, $"There are {Count} events.");
                using Enumerator loan = GetEnumerator();
                return new EntityEvent(native, index);
            }
        }

        /// <summary>Copies the events' arrays into those of the spans that are not empty.</summary>
        public void CopyTo(Span<Entity> entities = default, Span<ulong> userIds = default)
        {
            using Enumerator loan = GetEnumerator();
            if (!entities.IsEmpty) new ReadOnlySpan<Entity>(native.entities, Count).CopyTo(entities);
            if (!userIds.IsEmpty) new ReadOnlySpan<ulong>(native.user_ids, Count).CopyTo(userIds);
        }

        /// <summary>Begins a <c>foreach</c>.</summary>
        public Enumerator GetEnumerator() =>
            handle == null || lender == null ? default : new Enumerator(native, Loan.TakeEvents(handle, lender, timeline, epoch));

        /// <summary>The state of a <c>foreach</c>, which disposes it.</summary>
        public ref struct Enumerator
        {
            readonly ambit_events native;
            readonly Loan.Ticket ticket;
            int passed;

            internal Enumerator(ambit_events native, Loan.Ticket ticket)
            {
                this.native = native;
                this.ticket = ticket;
                passed = 0;
            }

            /// <summary>The present event.</summary>
            public readonly EntityEvent Current =>
                ticket.IsValid && passed > 0 ? new EntityEvent(native, passed - 1) : throw Loan.Ended();

            /// <summary>Goes to the next event, if there is one.</summary>
            public bool MoveNext()
            {
                if (passed == native.count) return false;
                passed++;
                return true;
            }

            /// <summary>Lets the next commit or resolve go ahead.</summary>
            public readonly void Dispose() => ticket.Return();
        }
    }

    public unsafe partial class Stage
    {
        /// <summary>The last commit's events of one kind that <see cref="World.ConfigureEvents"/> enabled. They are the net change.</summary>
        public Events Events(EventKind kind)
        {
            var events = new ambit_events { struct_size = (uint)sizeof(ambit_events) };
            long epoch = World.Lender.Epoch;
            using Call call = Enter();
            call.Check(ambit_events_get(call.World, (uint)kind, &events));
            return new Events(events, Handle, World.Lender, null, epoch);
        }
    }
}
