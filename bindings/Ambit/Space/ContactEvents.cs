#nullable enable
using System;
using Ambit.Native;

namespace Ambit
{
    /// <summary>A pair of entities that began or ended.</summary>
    public readonly unsafe struct ContactEvent
    {
        internal ContactEvent(in ambit_contact_events events, int index)
        {
            First = new Entity(events.first_entities[index]);
            Second = new Entity(events.second_entities[index]);
            FirstUserId = events.first_user_ids[index];
            SecondUserId = events.second_user_ids[index];
        }

        /// <summary>The entity that passed the first filter. Of two that passed either way round, it has the lower handle.</summary>
        public Entity First { get; }

        /// <summary>The other entity.</summary>
        public Entity Second { get; }

        /// <summary>The user id of the first entity, even if that is dead.</summary>
        public ulong FirstUserId { get; }

        /// <summary>The user id of the second entity, even if that is dead.</summary>
        public ulong SecondUserId { get; }
    }

    /// <summary>
    /// The pairs that began or ended at a contact list's last resolve, for a <c>foreach</c>. They are read in the world's
    /// memory, so using them after the next resolve throws, as does making that call inside the loop.
    /// </summary>
    public readonly unsafe struct ContactEvents
    {
        readonly ambit_contact_events native;
        readonly World? world;
        readonly Lender? lender;
        readonly long epoch;

        internal ContactEvents(in ambit_contact_events native, World world, Lender lender, long epoch) =>
            (this.native, this.world, this.lender, this.epoch) = (native, world, lender, epoch);

        /// <summary>The number of pairs.</summary>
        public int Count => (int)native.count;

        /// <summary>One pair. A <c>foreach</c> is the quicker way to read them all.</summary>
        public ContactEvent this[int index]
        {
            get
            {
                if ((uint)index >= native.count) throw new ArgumentOutOfRangeException(nameof(index), index, $"There are {Count} events.");
                using Enumerator loan = GetEnumerator();
                return new ContactEvent(native, index);
            }
        }

        /// <summary>Copies the pairs' arrays into those of the spans that are not empty.</summary>
        public void CopyTo(Span<Entity> first = default, Span<Entity> second = default,
            Span<ulong> firstUserIds = default, Span<ulong> secondUserIds = default)
        {
            using Enumerator loan = GetEnumerator();
            if (!first.IsEmpty) new ReadOnlySpan<Entity>(native.first_entities, Count).CopyTo(first);
            if (!second.IsEmpty) new ReadOnlySpan<Entity>(native.second_entities, Count).CopyTo(second);
            if (!firstUserIds.IsEmpty) new ReadOnlySpan<ulong>(native.first_user_ids, Count).CopyTo(firstUserIds);
            if (!secondUserIds.IsEmpty) new ReadOnlySpan<ulong>(native.second_user_ids, Count).CopyTo(secondUserIds);
        }

        /// <summary>Begins a <c>foreach</c>.</summary>
        public Enumerator GetEnumerator() =>
            world == null || lender == null ? default : new Enumerator(native, Loan.TakeEvents(world.Handle, lender, world.Timeline, epoch));

        /// <summary>The state of a <c>foreach</c>, which disposes it.</summary>
        public ref struct Enumerator
        {
            readonly ambit_contact_events native;
            readonly Loan.Ticket ticket;
            int passed;

            internal Enumerator(ambit_contact_events native, Loan.Ticket ticket)
            {
                this.native = native;
                this.ticket = ticket;
                passed = 0;
            }

            /// <summary>The present pair.</summary>
            public readonly ContactEvent Current =>
                ticket.IsValid && passed > 0 ? new ContactEvent(native, passed - 1) : throw Loan.Ended();

            /// <summary>Goes to the next pair, if there is one.</summary>
            public bool MoveNext()
            {
                if (passed == native.count) return false;
                passed++;
                return true;
            }

            /// <summary>Lets the next resolve go ahead.</summary>
            public readonly void Dispose() => ticket.Return();
        }
    }
}
