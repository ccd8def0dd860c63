#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    // Reading and writing by handle, and the requests that a commit applies.
    public unsafe partial class Stage
    {
        /// <summary>Writes one component of each entity. If an entity appears twice, the later value stands.</summary>
        public Status Write<T>(Component<T> component, Batch<Entity> entities, Batch<T> values, Span<bool> skipped = default)
            where T : unmanaged
        {
            int count = entities.Count;
            using Call call = Enter();
            uint id = World.Schema.Checked(component);
            fixed (byte* handles = &Packed(entities), first = &values.Input(count, nameof(values)))
            fixed (bool* flags = &Batch.Output(skipped, count, nameof(skipped)))
                return call.Check(ambit_component_write(call.World, id, (ulong*)handles, (uint)count, first, values.Stride, (byte*)flags));
        }

        /// <summary>Reads the latest written value of one component of each entity, or its value as of a tick.</summary>
        /// <param name="component">What to read.</param>
        /// <param name="entities">Whom to read it of.</param>
        /// <param name="values">Receives the values.</param>
        /// <param name="skipped">Optional. Receives whether each entity is dead, or did not exist at the tick.</param>
        /// <param name="tick">For a versioned component: read it as it was at the latest tick that is not after this.</param>
        public Status Read<T>(Component<T> component, Batch<Entity> entities, Batch<T> values, Span<bool> skipped = default, ulong? tick = null)
            where T : unmanaged
        {
            int count = entities.Count;
            using Call call = Enter();
            uint id = World.Schema.Checked(component);
            fixed (byte* handles = &Packed(entities), first = &values.Output(count, nameof(values)))
            fixed (bool* flags = &Batch.Output(skipped, count, nameof(skipped)))
            {
                return call.Check(tick is ulong then
                    ? ambit_history_read(call.World, id, then, (ulong*)handles, (uint)count, first, values.Stride, (byte*)flags)
                    : ambit_component_read(call.World, id, (ulong*)handles, (uint)count, first, values.Stride, (byte*)flags));
            }
        }

        /// <summary>Reads one component of one entity.</summary>
        public T Get<T>(Component<T> component, Entity entity) where T : unmanaged
        {
            T value;
            Read(component, entity, new Span<T>(&value, 1));
            return value;
        }

        /// <summary>Reads a versioned component of one entity as of a tick.</summary>
        public T Get<T>(Component<T> component, Entity entity, ulong tick) where T : unmanaged
        {
            T value;
            Read(component, entity, new Span<T>(&value, 1), tick: tick);
            return value;
        }

        /// <summary>Writes one component of one entity.</summary>
        public void Set<T>(Component<T> component, Entity entity, T value) where T : unmanaged => Write(component, entity, value);

        /// <summary>Lists the living entities whose versioned component appeared or changed at a tick after <paramref name="tick"/>.</summary>
        public void ListChanged<T>(Component<T> component, ulong tick, Results results) where T : unmanaged
        {
            using Call call = Enter();
            Results.Fill(results, call, 1, new ListRequest { Kind = ListKind.Changed, Id = component.Value, Tick = tick });
        }

        /// <summary>Lists the entities whose shape, written in place, was invalid at the last commit.</summary>
        public void ListInvalid(Results results)
        {
            using Call call = Enter();
            Results.Fill(results, call, 1, new ListRequest { Kind = ListKind.Invalid });
        }

        /// <summary>Whether an entity has been spawned, and no commit has despawned it.</summary>
        public bool IsAlive(Entity entity)
        {
            bool dead;
            return Describe(entity, skipped: new Span<bool>(&dead, 1)) == Status.Ok;
        }

        /// <summary>
        /// Fills those of the spans that are not empty, as of the last commit or of the spawn. An entity has the
        /// default tag as its partition if its archetype has none in <paramref name="dimension"/>.
        /// </summary>
        public Status Describe(Batch<Entity> entities, Span<ulong> userIds = default, Span<Archetype> archetypes = default,
            Span<Realm> realms = default, Span<Tag> partitions = default, int dimension = 0, Span<bool> skipped = default)
        {
            int count = entities.Count;
            using Call call = Enter();
            fixed (byte* handles = &Packed(entities))
            fixed (ulong* ids = &Batch.Output(userIds, count, nameof(userIds)))
            fixed (Archetype* kinds = &Batch.Output(archetypes, count, nameof(archetypes)))
            fixed (Realm* places = &Batch.Output(realms, count, nameof(realms)))
            fixed (Tag* tags = &Batch.Output(partitions, count, nameof(partitions)))
            fixed (bool* flags = &Batch.Output(skipped, count, nameof(skipped)))
            {
                var descriptions = new ambit_descriptions
                {
                    struct_size = (uint)sizeof(ambit_descriptions),
                    dimension = Unsigned(dimension, nameof(dimension)),
                    user_ids = ids,
                    archetypes = (uint*)kinds,
                    realms = (uint*)places,
                    partitions = (uint*)tags,
                };
                return call.Check(ambit_entity_describe(call.World, (ulong*)handles, (uint)count, &descriptions, (byte*)flags));
            }
        }

        /// <summary>Stores whether each entity passes a filter: the test for membership of a set or a partition.</summary>
        public Status Test(Filter filter, Batch<Entity> entities, Span<bool> matches, Span<bool> skipped = default)
        {
            int count = entities.Count;
            if (matches.Length < count) throw Batch.WrongLength(nameof(matches), matches.Length, count);
            using Call call = Enter();
            fixed (Id* ids = Filter.IdsOf(filter))
            fixed (byte* handles = &Packed(entities))
            fixed (bool* passes = matches, flags = &Batch.Output(skipped, count, nameof(skipped)))
            {
                ambit_filter native = Filter.ToNative(filter, ids);
                return call.Check(ambit_entity_test(call.World, &native, (ulong*)handles, (uint)count, (byte*)passes, (byte*)flags));
            }
        }

        /// <summary>
        /// Spawns into handles from <see cref="World.Reserve"/>, as a parallel job can. The other arguments are
        /// those of <c>World.Spawn</c>.
        /// </summary>
        public void SpawnReserved(Archetype archetype, Batch<Entity> entities,
            Column first = default, Column second = default, Column third = default, Column fourth = default,
            Batch<ulong> userIds = default, Realm realm = default, Batch<Tag> partitions = default)
        {
            using Call call = Enter();
            fixed (byte* handles = &Packed(entities))
            {
                var spawn = new SpawnRequest(archetype, realm, (Entity*)handles, entities.Count, isReserved: true);
                Spawn(call, spawn, ref first, ref second, ref third, ref fourth, userIds, partitions);
            }
        }

        /// <summary>Asks the next commit to despawn entities, which beats all else asked of them. The dead are harmless.</summary>
        public Status Despawn(Batch<Entity> entities, Span<bool> skipped = default) =>
            Request(0, entities, skipped, (world, _, handles, count, flags) => ambit_entity_despawn(world, handles, count, flags));

        /// <summary>Asks the next commit to move entities to a partition that their archetypes declare.</summary>
        public Status MoveToPartition(Tag partition, Batch<Entity> entities, Span<bool> skipped = default) =>
            Request(partition.Value, entities, skipped, (world, id, handles, count, flags) => ambit_partition_move(world, id, handles, count, flags));

        /// <summary>
        /// Asks the next commit to move entities to a realm. This confines an unpositioned entity to it, and
        /// <see cref="Realm.None"/> releases one.
        /// </summary>
        public Status MoveToRealm(Realm realm, Batch<Entity> entities, Span<bool> skipped = default) =>
            Request(realm.Value, entities, skipped, (world, id, handles, count, flags) => ambit_realm_move(world, id, handles, count, flags));

        /// <summary>Asks the next commit to add entities to a set. Members are harmless.</summary>
        public Status AddToSet(EntitySet set, Batch<Entity> entities, Span<bool> skipped = default) =>
            Request(set.Value, entities, skipped, (world, id, handles, count, flags) => ambit_set_add(world, id, handles, count, flags));

        /// <summary>Asks the next commit to remove entities from a set. Non-members and the dead are harmless.</summary>
        public Status RemoveFromSet(EntitySet set, Batch<Entity> entities, Span<bool> skipped = default) =>
            Request(set.Value, entities, skipped, (world, id, handles, count, flags) => ambit_set_remove(world, id, handles, count, flags));

        /// <summary>Asks the next commit to empty a set. Entities added after this call stay.</summary>
        public void ClearSet(EntitySet set)
        {
            using Call call = Enter();
            call.Check(ambit_set_clear(call.World, set.Value));
        }

        // Given as lambdas, because C# 9 caches those and allocates a delegate for each use of a method group.
        delegate int Requester(ambit_world* world, uint id, ulong* entities, uint count, byte* skipped);

        Status Request(uint id, in Batch<Entity> entities, Span<bool> skipped, Requester request)
        {
            using Call call = Enter();
            fixed (byte* handles = &Packed(entities))
            fixed (bool* flags = &Batch.Output(skipped, entities.Count, nameof(skipped)))
                return call.Check(request(call.World, id, (ulong*)handles, (uint)entities.Count, (byte*)flags));
        }

        private protected void Spawn(in Call call, in SpawnRequest spawn,
            ref Column first, ref Column second, ref Column third, ref Column fourth, in Batch<ulong> userIds, in Batch<Tag> partitions)
        {
            int count = spawn.Count;
            ambit_column* columns = stackalloc ambit_column[4];
            fixed (byte* a = &first.Input(count), b = &second.Input(count), c = &third.Input(count), d = &fourth.Input(count))
            fixed (byte* ids = &userIds.Optional(count, nameof(userIds)))
            fixed (byte* tags = &partitions.Packed(partitions.Count, nameof(partitions), ref otherScratch))
            {
                var desc = new ambit_spawn_desc
                {
                    struct_size = (uint)sizeof(ambit_spawn_desc),
                    archetype = spawn.Archetype.Value,
                    realm = spawn.Realm.Value,
                    columns = columns,
                    user_ids = (ulong*)ids,
                    user_id_stride = userIds.Stride,
                    partitions = (uint*)tags,
                    partition_count = (uint)partitions.Count,
                };
                Append(columns, ref desc.column_count, ref first, a);
                Append(columns, ref desc.column_count, ref second, b);
                Append(columns, ref desc.column_count, ref third, c);
                Append(columns, ref desc.column_count, ref fourth, d);
                call.Check(spawn.IsReserved
                    ? ambit_entity_spawn_reserved(call.World, &desc, (ulong*)spawn.Entities, (uint)count)
                    : ambit_entity_spawn(call.World, &desc, (ulong*)spawn.Entities, (uint)count));
            }
        }

        void Append(ambit_column* columns, ref uint count, ref Column column, byte* values)
        {
            if (column.Type == null) return;
            uint id = World.Schema.Checked(column.Component, column.Type, column.Size);
            columns[count++] = new ambit_column { component = id, stride = column.Stride, values = values };
        }

        private protected readonly struct SpawnRequest
        {
            public readonly Archetype Archetype;
            public readonly Realm Realm;
            public readonly Entity* Entities;
            public readonly int Count;
            public readonly bool IsReserved;

            public SpawnRequest(Archetype archetype, Realm realm, Entity* entities, int count, bool isReserved)
            {
                (Archetype, Realm, Count, IsReserved) = (archetype, realm, count, isReserved);
                Entities = entities;
            }
        }
    }
}
