#nullable enable
using System;
using System.IO;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>The handles of an import, side by side.</summary>
    public sealed class Imported
    {
        readonly Entity[] old, now;
        readonly int count;

        internal Imported(Entity[] old, Entity[] now, int count, Status status) => (this.old, this.now, this.count, Status) = (old, now, count, status);

        /// <summary>The handle that each entity had when it was written.</summary>
        public ReadOnlySpan<Entity> OldEntities => old.AsSpan(0, count);

        /// <summary>The handle that it has now.</summary>
        public ReadOnlySpan<Entity> NewEntities => now.AsSpan(0, count);

        /// <summary><see cref="Status.Ok"/> or <see cref="Status.NoObserver"/>.</summary>
        public Status Status { get; }
    }

    // Saves, exports and imports.
    public sealed unsafe partial class World
    {
        /// <summary>All that a snapshot holds, and what is registered, as bytes. Nothing may await a commit.</summary>
        public byte[] Save()
        {
            byte[] bytes = Array.Empty<byte>();
            while (!TrySave(bytes, out int size)) bytes = new byte[size];
            return bytes;
        }

        /// <summary>Writes a save to a stream.</summary>
        public void Save(Stream stream) => (stream ?? throw new ArgumentNullException(nameof(stream))).Write(Save());

        /// <summary>Writes a save if it fits. Either way <paramref name="size"/> receives its length.</summary>
        public bool TrySave(Span<byte> bytes, out int size)
        {
            using Call call = Enter();
            fixed (byte* first = bytes)
            {
                ambit_bytes buffer = Buffer(first, bytes.Length);
                return Fits(call, ambit_world_save(call.World, &buffer), &buffer, out size);
            }
        }

        /// <summary>
        /// Replaces the world's state by a save, as a restore would. Handles survive, and so do the ids of realms, interests,
        /// contact lists and schedules. The rest is matched by name, and registered if the world lacks it.
        /// </summary>
        /// <param name="bytes">A save. Any bytes at all are safe to pass.</param>
        /// <param name="conversions">The components that have been dropped, renamed or resized since it was written.</param>
        /// <exception cref="InvalidOperationException">A loop over chunks or events is running.</exception>
        public void Load(ReadOnlySpan<byte> bytes, ReadOnlySpan<Conversion> conversions = default)
        {
            using var converted = new PinnedConversions(conversions, Schema);
            using Call call = Enter();
            using Lender.Scope chunks = Lender.Recall(nameof(Load)), events = Timeline.Recall(nameof(Load));
            fixed (byte* first = bytes)
            {
                var desc = new ambit_load_desc
                {
                    struct_size = (uint)sizeof(ambit_load_desc),
                    bytes = first,
                    size = (ulong)bytes.Length,
                    conversions = converted.First,
                    conversion_count = (uint)conversions.Length,
                };
                call.Check(ambit_world_load(call.World, &desc));
            }
            LearnSchema(call);
        }

        /// <summary>Loads the rest of a stream.</summary>
        public void Load(Stream stream, ReadOnlySpan<Conversion> conversions = default) => Load(Rest(stream), conversions);

        /// <summary>Committed entities in the format of a save, with their components, user ids, partitions and sets.</summary>
        /// <param name="entities">Each goes once.</param>
        /// <param name="interests">Those whose settings of the entities go too. A link to a parent goes only if the parent does.</param>
        /// <param name="descendants">Whether the entities' descendants in those interests go too.</param>
        /// <param name="observers">Observers of those interests that go too, with their settings and what they see.</param>
        /// <param name="skipped">As on <see cref="Stage"/>.</param>
        public byte[] Export(Batch<Entity> entities, ReadOnlySpan<Interest> interests = default, bool descendants = false,
            ReadOnlySpan<ulong> observers = default, Span<bool> skipped = default)
        {
            byte[] bytes = Array.Empty<byte>();
            while (!TryExport(entities, bytes, out int size, interests, descendants, observers, skipped)) bytes = new byte[size];
            return bytes;
        }

        /// <summary>Writes an export if it fits. Either way <paramref name="size"/> receives its length.</summary>
        public bool TryExport(Batch<Entity> entities, Span<byte> bytes, out int size, ReadOnlySpan<Interest> interests = default,
            bool descendants = false, ReadOnlySpan<ulong> observers = default, Span<bool> skipped = default)
        {
            using Call call = Enter();
            fixed (byte* first = bytes, handles = &Packed(entities))
            fixed (uint* ids = Interest.IdsOf(interests!, this))
            fixed (ulong* observerIds = observers)
            fixed (bool* flags = &Batch.Output(skipped, entities.Count, nameof(skipped)))
            {
                var desc = new ambit_export_desc
                {
                    struct_size = (uint)sizeof(ambit_export_desc),
                    flags = descendants ? AMBIT_EXPORT_DESCENDANTS : 0,
                    interest_count = (uint)interests.Length,
                    interests = ids,
                    observer_count = (uint)observers.Length,
                    observers = observerIds,
                };
                ambit_bytes buffer = Buffer(first, bytes.Length);
                return Fits(call, ambit_entity_export(call.World, &desc, (ulong*)handles, (uint)entities.Count, &buffer, (byte*)flags), &buffer, out size);
            }
        }

        /// <summary>Spawns the entities of an export or a save, with new handles. Handles within components are the host's to rewrite.</summary>
        /// <param name="bytes">An export or a save. Any bytes at all are safe to pass.</param>
        /// <param name="realm">Where the entities go, if they were all in one realm. Those of several keep the ids of their realms.</param>
        /// <param name="interests">For each interest that the bytes have settings of, in their order, the one that takes them, or null.
        /// With none, they match in the order of their creation.</param>
        /// <param name="merge">Whether an entity that already has one of the user ids keeps its handle, and becomes like the imported one.</param>
        /// <param name="filter">The entities among which user ids are looked up, for a merge and for observers.</param>
        /// <param name="realms">In place of <paramref name="realm"/>: every realm of the bytes, with the one that it goes to.</param>
        /// <param name="dropUnmatched">Whether settings that no interest takes are left out. Otherwise they are an error.</param>
        /// <param name="conversions">As in a load.</param>
        public Imported Import(ReadOnlySpan<byte> bytes, Realm realm = default, ReadOnlySpan<Interest?> interests = default, bool merge = false,
            Filter? filter = null, ReadOnlySpan<(Realm From, Realm To)> realms = default, bool dropUnmatched = false,
            ReadOnlySpan<Conversion> conversions = default)
        {
            uint[] from = new uint[realms.Length], to = new uint[realms.Length];
            for (int i = 0; i < realms.Length; i++) (from[i], to[i]) = (realms[i].From.Value, realms[i].To.Value);
            // The bytes hold a handle and a user id of each entity.
            int most = bytes.Length / (2 * sizeof(ulong));
            Entity[] old = new Entity[most], now = new Entity[most];
            using var converted = new PinnedConversions(conversions, Schema);
            using Call call = Enter();
            fixed (byte* first = bytes)
            fixed (uint* ids = Interest.IdsOf(interests, this), fromRealms = from, toRealms = to)
            fixed (Entity* oldHandles = old, newHandles = now)
            fixed (Id* filterIds = Filter.IdsOf(filter))
            {
                ambit_filter among = Filter.ToNative(filter, filterIds);
                var desc = new ambit_import_desc
                {
                    struct_size = (uint)sizeof(ambit_import_desc),
                    flags = (merge ? AMBIT_IMPORT_MERGE : 0) | (dropUnmatched ? AMBIT_IMPORT_DROP_UNMATCHED : 0),
                    realm_count = (uint)realms.Length,
                    from_realms = fromRealms,
                    to_realms = toRealms,
                    filter = &among,
                    realm = realm.Value,
                    interest_count = (uint)interests.Length,
                    interests = ids,
                    bytes = first,
                    size = (ulong)bytes.Length,
                    conversions = converted.First,
                    conversion_count = (uint)conversions.Length,
                };
                var imported = new ambit_imported
                {
                    struct_size = (uint)sizeof(ambit_imported),
                    capacity = (uint)most,
                    old_entities = (ulong*)oldHandles,
                    new_entities = (ulong*)newHandles,
                };
                Status status = call.Check(ambit_entity_import(call.World, &desc, &imported));
                LearnSchema(call);
                return new Imported(old, now, (int)imported.total, status);
            }
        }

        /// <summary>Imports the rest of a stream.</summary>
        public Imported Import(Stream stream, Realm realm = default, ReadOnlySpan<Interest?> interests = default, bool merge = false,
            Filter? filter = null, ReadOnlySpan<(Realm From, Realm To)> realms = default, bool dropUnmatched = false,
            ReadOnlySpan<Conversion> conversions = default) =>
            Import(Rest(stream), realm, interests, merge, filter, realms, dropUnmatched, conversions);

        static ambit_bytes Buffer(byte* first, int length) => new() { struct_size = (uint)sizeof(ambit_bytes), bytes = first, capacity = (ulong)length };

        static bool Fits(in Call call, int status, ambit_bytes* buffer, out int size)
        {
            if (status != AMBIT_ERROR_TOO_SMALL) call.Check(status);
            size = buffer->total <= int.MaxValue ? (int)buffer->total
                : throw new AmbitException(Status.Limit, $"The save has {buffer->total} bytes, which no span can hold. Use Ambit.Native.");
            return status != AMBIT_ERROR_TOO_SMALL;
        }

        static ReadOnlySpan<byte> Rest(Stream stream)
        {
            var rest = new MemoryStream();
            (stream ?? throw new ArgumentNullException(nameof(stream))).CopyTo(rest);
            return rest.GetBuffer().AsSpan(0, (int)rest.Length);
        }

        /// <summary>Takes note of what a save has registered.</summary>
        void LearnSchema(in Call call)
        {
            foreach (uint id in ListIds<uint>(call, AMBIT_KIND_COMPONENT))
            {
                if (Schema.Knows(id)) continue;
                var component = new ComponentInfo(call, id);
                Schema.AddComponent(id, component.Name, null, component.Size, isOwn: false);
            }
            foreach (uint id in ListIds<uint>(call, AMBIT_KIND_ARCHETYPE))
            {
                if (Schema.Knows(id)) continue;
                var archetype = new ArchetypeInfo(call, id);
                Schema.AddArchetype(id, archetype.Name, Array.ConvertAll(archetype.Components, c => c.Value), archetype.Field?.Component.Value ?? 0);
            }
        }
    }
}
