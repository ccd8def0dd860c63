#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    public sealed unsafe partial class World
    {
        /// <summary>Creates a contact list, which holds no pair until it is resolved. The arguments are those of <see cref="Stage.QueryPairs"/>.</summary>
        public Contacts CreateContacts(double distance, Filter? first = null, Filter? second = null, Realm realm = default,
            Axis ignoredAxis = Axis.None, bool withStatic = false)
        {
            using Call call = Enter();
            fixed (Id* firstIds = Filter.IdsOf(first), secondIds = Filter.IdsOf(second))
            {
                ambit_filter one = Filter.ToNative(first, firstIds), other = Filter.ToNative(second, secondIds);
                ambit_pairs_desc desc = Pairs.Describe(distance, &one, second == null ? null : &other, realm, ignoredAxis, withStatic);
                uint id;
                call.Check(ambit_contacts_create(call.World, &desc, &id));
                return new Contacts(this, id);
            }
        }
    }

    /// <summary>
    /// A query for pairs that the world keeps, to tell which began and which ended. It rolls back with its world, and dies with it.
    /// </summary>
    /// <remarks>
    /// A method that takes a <c>stage</c> only reads, and other threads can call it with theirs. The rest are exclusive calls
    /// on the world.
    /// </remarks>
    public sealed unsafe class Contacts
    {
        readonly World world;

        /// <summary>Wraps an id of the C API, such as one that was kept beside a save.</summary>
        public Contacts(World world, uint value) => (this.world, Value) = (world ?? throw new ArgumentNullException(nameof(world)), value);

        /// <summary>The id as the C API knows it.</summary>
        public uint Value { get; }

        /// <summary>Whether both stand for one contact list of one world.</summary>
        public override bool Equals(object? obj) => obj is Contacts other && other.world == world && other.Value == Value;

        /// <inheritdoc/>
        public override int GetHashCode() => (int)Value;

        /// <summary>
        /// Finds the pairs as of the last commit, and the net change since the last resolve. A pair ends when its entities
        /// part, or one is despawned, leaves the realm or ceases to pass its filter.
        /// </summary>
        /// <exception cref="InvalidOperationException">A loop over this list's events is running.</exception>
        public void Resolve()
        {
            using Call call = world.Enter();
            using Lender.Scope recalled = world.LenderOf(Value).Recall(nameof(Resolve));
            call.Check(ambit_contacts_resolve(call.World, Value));
        }

        /// <summary>Destroys the list before its world. Doing so twice is harmless.</summary>
        public void Destroy()
        {
            using Call call = world.Enter();
            using Lender.Scope recalled = world.LenderOf(Value).Recall(nameof(Destroy));
            call.Check(ambit_contacts_destroy(call.World, Value));
            world.DropLender(Value);
        }

        /// <summary>The pairs that began at the last resolve, in no stated order.</summary>
        public ContactEvents Began(Stage? stage = null) => Changes(stage, began: true);

        /// <summary>The pairs that ended at the last resolve, each the same way round as it began.</summary>
        public ContactEvents Ended(Stage? stage = null) => Changes(stage, began: false);

        /// <summary>What the list was created with.</summary>
        public ContactsInfo Describe(Stage? stage = null)
        {
            var desc = new ambit_pairs_desc { struct_size = (uint)sizeof(ambit_pairs_desc) };
            using Call call = world.StageOrSelf(stage).Enter();
            call.Check(ambit_contacts_describe(call.World, Value, &desc));
            return new ContactsInfo(desc);
        }

        ContactEvents Changes(Stage? stage, bool began)
        {
            var events = new ambit_contact_events { struct_size = (uint)sizeof(ambit_contact_events) };
            long epoch = world.Timeline.Epoch;
            Lender lender = world.LenderOf(Value);
            epoch += lender.Epoch;
            using Call call = world.StageOrSelf(stage).Enter();
            call.Check(began ? ambit_contacts_get_began(call.World, Value, &events) : ambit_contacts_get_ended(call.World, Value, &events));
            return new ContactEvents(events, world, lender, epoch);
        }
    }
}
