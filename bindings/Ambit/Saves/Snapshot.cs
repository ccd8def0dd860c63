#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>A copy of a world's state, for rollback. It counts towards the world's budget, and dies with it.</summary>
    public sealed unsafe class Snapshot
    {
        readonly World world;

        internal Snapshot(World world, uint value) => (this.world, Value) = (world, value);

        /// <summary>The id as the C API knows it.</summary>
        public uint Value { get; }

        /// <summary>Whether both stand for one snapshot of one world.</summary>
        public override bool Equals(object? obj) => obj is Snapshot other && other.world == world && other.Value == Value;

        /// <inheritdoc/>
        public override int GetHashCode() => (int)Value;

        /// <summary>
        /// Copies the world's state over the old contents, except for what is the same already. Nothing may await a
        /// commit. If memory runs out, the snapshot is left empty.
        /// </summary>
        public void Take()
        {
            using Call call = world.Enter();
            call.Check(ambit_snapshot_take(call.World, Value));
        }

        /// <summary>
        /// Puts the world back as it was, and drops what awaits a commit. The same calls then give the same results,
        /// bit for bit, and issue the same handles and ids.
        /// </summary>
        /// <exception cref="InvalidOperationException">A loop over chunks or events is running.</exception>
        public void Restore()
        {
            using Call call = world.Enter();
            using Lender.Scope chunks = world.Lender.Recall(nameof(Restore)), events = world.Timeline.Recall(nameof(Restore));
            call.Check(ambit_snapshot_restore(call.World, Value));
        }

        /// <summary>Destroys the snapshot before its world. Doing so twice is harmless.</summary>
        public void Destroy()
        {
            using Call call = world.Enter();
            call.Check(ambit_snapshot_destroy(call.World, Value));
        }
    }

    // Snapshots and checksums.
    public sealed unsafe partial class World
    {
        /// <summary>Creates an empty snapshot.</summary>
        public Snapshot CreateSnapshot()
        {
            using Call call = Enter();
            uint id;
            call.Check(ambit_snapshot_create(call.World, &id));
            return new Snapshot(this, id);
        }

        /// <summary>
        /// A hash of the committed entities that pass a filter: their handles, user ids, archetypes, partitions, sets,
        /// realms and component bytes. It is the same on every platform, for every grid and order of registration.
        /// </summary>
        public ulong Checksum(Filter? filter = null) => Checksum(0, default, filter);

        /// <summary>A checksum in which only the values of some components count.</summary>
        public ulong Checksum(ReadOnlySpan<Id> components, Filter? filter = null) => Checksum(AMBIT_CHECKSUM_COMPONENTS, components, filter);

        ulong Checksum(uint flags, ReadOnlySpan<Id> components, Filter? filter)
        {
            using Call call = Enter();
            fixed (Id* chosen = components, ids = Filter.IdsOf(filter))
            {
                ambit_filter passes = Filter.ToNative(filter, ids);
                var desc = new ambit_checksum_desc
                {
                    struct_size = (uint)sizeof(ambit_checksum_desc),
                    flags = flags,
                    component_count = (uint)components.Length,
                    components = (uint*)chosen,
                    filter = &passes,
                };
                ulong checksum;
                call.Check(ambit_world_checksum(call.World, &desc, &checksum));
                return checksum;
            }
        }
    }
}
