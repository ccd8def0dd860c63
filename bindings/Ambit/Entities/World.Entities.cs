#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    // Registering and spawning.
    public sealed unsafe partial class World
    {
        internal readonly Schema Schema = new();

        /// <summary>The type's own component, which is registered with the defaults on first use, unless a save brought it.</summary>
        public Component<T> Component<T>() where T : unmanaged
        {
            Handle.ThrowIfDisposed();
            return Schema.TryGetOwn(typeof(T), out uint id) ? new Component<T>(id) : FindComponent<T>(typeof(T).ToString()) ?? RegisterComponent<T>();
        }

        /// <summary>Registers a component.</summary>
        /// <param name="name">
        /// Null for the type's own component, which <see cref="Component{T}"/> then returns. With names, one type
        /// serves any number of components.
        /// </param>
        /// <param name="defaultValue">What a spawn uses when it is given no value.</param>
        /// <param name="history">0 for a plain component; otherwise the number of ticks whose values are kept.</param>
        /// <param name="alignment">A power of two; 0 for the largest that divides the size, up to 16.</param>
        public Component<T> RegisterComponent<T>(string? name = null, T defaultValue = default, int history = 0, int alignment = 0)
            where T : unmanaged
        {
            string registered = name ?? typeof(T).ToString();
            using Call call = Enter();
            uint id;
            fixed (byte* text = Library.Terminated(registered))
            {
                var desc = new ambit_component_desc
                {
                    struct_size = (uint)sizeof(ambit_component_desc),
                    size = (uint)sizeof(T),
                    alignment = Unsigned(alignment, nameof(alignment)),
                    history = Unsigned(history, nameof(history)),
                    name = text,
                    default_value = &defaultValue,
                };
                call.Check(ambit_component_register(call.World, &desc, &id));
            }
            Schema.AddComponent(id, registered, typeof(T), sizeof(T), isOwn: name == null);
            return new Component<T>(id);
        }

        /// <summary>Registers a tag, which can also name a partition.</summary>
        public Tag RegisterTag(string name)
        {
            using Call call = Enter();
            uint id;
            fixed (byte* text = Library.Terminated(name)) call.Check(ambit_tag_register(call.World, text, &id));
            return new Tag(id);
        }

        /// <summary>Registers a set.</summary>
        public EntitySet RegisterSet(string name)
        {
            using Call call = Enter();
            uint id;
            fixed (byte* text = Library.Terminated(name)) call.Check(ambit_set_register(call.World, text, &id));
            return new EntitySet(id);
        }

        /// <summary>Begins an archetype, which <see cref="ArchetypeBuilder.Register"/> ends.</summary>
        public ArchetypeBuilder Archetype(string name)
        {
            Handle.ThrowIfDisposed();
            return new ArchetypeBuilder(this, name);
        }

        /// <summary>
        /// Spawns an entity for each element of <paramref name="entities"/>, and stores its handle there. They can be
        /// read, written, moved and given settings at once; queries and selections see them after the next commit.
        /// </summary>
        /// <param name="archetype">The archetype of them all.</param>
        /// <param name="entities">Receives the handles.</param>
        /// <param name="first">A component's values. Components without a column get their defaults.</param>
        /// <param name="second">Another component's values.</param>
        /// <param name="third">Another component's values.</param>
        /// <param name="fourth">Another component's values. <see cref="Stage.Write"/> can set any more.</param>
        /// <param name="userIds">A value of the host's choosing per entity, fixed for its life; 0 if left out.</param>
        /// <param name="realm">Their realm. Unpositioned entities are confined to it, unless it is realm 0.</param>
        /// <param name="partitions">The partitions to start in, at most one per dimension.</param>
        public void Spawn(Archetype archetype, Span<Entity> entities,
            Column first = default, Column second = default, Column third = default, Column fourth = default,
            Batch<ulong> userIds = default, Realm realm = default, Batch<Tag> partitions = default)
        {
            using Call call = Enter();
            fixed (Entity* handles = entities)
            {
                var spawn = new SpawnRequest(archetype, realm, handles, entities.Length, isReserved: false);
                Spawn(call, spawn, ref first, ref second, ref third, ref fourth, userIds, partitions);
            }
        }

        /// <summary>
        /// Spawns with the values of one component: the spatial one if it is of type <typeparamref name="T"/>, or
        /// else the archetype's only one of that type.
        /// </summary>
        public void Spawn<T>(Archetype archetype, Span<Entity> entities, Batch<T> values,
            Batch<ulong> userIds = default, Realm realm = default, Batch<Tag> partitions = default) where T : unmanaged
        {
            var component = new Component<T>(Schema.ComponentOf(archetype, typeof(T)));
            Spawn(archetype, entities, component.From(values), userIds: userIds, realm: realm, partitions: partitions);
        }

        /// <inheritdoc cref="Spawn{T}(Ambit.Archetype, Span{Entity}, Batch{T}, Batch{ulong}, Realm, Batch{Tag})"/>
        public void Spawn<T>(Archetype archetype, Span<Entity> entities, T[] values,
            Batch<ulong> userIds = default, Realm realm = default, Batch<Tag> partitions = default) where T : unmanaged =>
            Spawn(archetype, entities, Batch.Of(values), userIds, realm, partitions);

        /// <summary>Spawns one entity with the value of one component, chosen as for a batch.</summary>
        public Entity Spawn<T>(Archetype archetype, T value, ulong userId = 0, Realm realm = default, Batch<Tag> partitions = default)
            where T : unmanaged
        {
            Entity entity;
            Spawn(archetype, new Span<Entity>(&entity, 1), Batch.Of(value), userId, realm, partitions);
            return entity;
        }

        /// <summary>
        /// Fills <paramref name="entities"/> with handles for <see cref="Stage.SpawnReserved"/>. Until then they
        /// count as dead, and the next commit discards those not spawned.
        /// </summary>
        public void Reserve(Archetype archetype, Span<Entity> entities)
        {
            using Call call = Enter();
            fixed (Entity* handles = entities)
                call.Check(ambit_entity_reserve(call.World, archetype.Value, (ulong*)handles, (uint)entities.Length));
        }
    }
}
