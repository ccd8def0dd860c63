#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    // Finding ids and names, and reading back what was registered or created. These allocate.
    public unsafe partial class Stage
    {
        /// <summary>The component of a name, if there is one.</summary>
        /// <exception cref="ArgumentException">Its size is not that of <typeparamref name="T"/>.</exception>
        public Component<T>? FindComponent<T>(string name) where T : unmanaged
        {
            if (Find(AMBIT_KIND_COMPONENT, name) is not uint id) return null;
            World.Schema.Bind(id, typeof(T), sizeof(T), isOwn: name == typeof(T).ToString());
            return new Component<T>(id);
        }

        /// <summary>The tag or partition of a name, if there is one.</summary>
        public Tag? FindTag(string name) => Find(AMBIT_KIND_TAG, name) is uint id ? new Tag(id) : null;

        /// <summary>The archetype of a name, if there is one.</summary>
        public Archetype? FindArchetype(string name) => Find(AMBIT_KIND_ARCHETYPE, name) is uint id ? new Archetype(id) : null;

        /// <summary>The set of a name, if there is one.</summary>
        public EntitySet? FindSet(string name) => Find(AMBIT_KIND_SET, name) is uint id ? new EntitySet(id) : null;

        /// <summary>The name of a component, tag, archetype or set.</summary>
        public string NameOf(Id id)
        {
            using Call call = Enter();
            byte* name;
            call.Check(ambit_name_get(call.World, id.Value, &name));
            return Library.Text(name);
        }

        /// <summary>Lists the components.</summary>
        public Id[] ListComponents() => ListIds<Id>(AMBIT_KIND_COMPONENT);

        /// <summary>Lists the tags.</summary>
        public Tag[] ListTags() => ListIds<Tag>(AMBIT_KIND_TAG);

        /// <summary>Lists the archetypes.</summary>
        public Archetype[] ListArchetypes() => ListIds<Archetype>(AMBIT_KIND_ARCHETYPE);

        /// <summary>Lists the sets.</summary>
        public EntitySet[] ListSets() => ListIds<EntitySet>(AMBIT_KIND_SET);

        /// <summary>Lists the realms.</summary>
        public Realm[] ListRealms() => ListIds<Realm>(AMBIT_KIND_REALM);

        /// <summary>Lists the interests, in the order that a save has them in.</summary>
        public Interest[] ListInterests() => Array.ConvertAll(ListIds<uint>(AMBIT_KIND_INTEREST), id => new Interest(World, id));

        /// <summary>Lists the contact lists.</summary>
        public Contacts[] ListContacts() => Array.ConvertAll(ListIds<uint>(AMBIT_KIND_CONTACTS), id => new Contacts(World, id));

        /// <summary>Lists the schedules.</summary>
        public Schedule[] ListSchedules() => Array.ConvertAll(ListIds<uint>(AMBIT_KIND_SCHEDULE), id => new Schedule(World, id));

        /// <summary>Lists the snapshots.</summary>
        public Snapshot[] ListSnapshots() => Array.ConvertAll(ListIds<uint>(AMBIT_KIND_SNAPSHOT), id => new Snapshot(World, id));

        /// <summary>What a component was registered with.</summary>
        public ComponentInfo DescribeComponent(Id component)
        {
            using Call call = Enter();
            return new ComponentInfo(call, component.Value);
        }

        /// <summary>What an archetype was registered with.</summary>
        public ArchetypeInfo DescribeArchetype(Archetype archetype)
        {
            using Call call = Enter();
            return new ArchetypeInfo(call, archetype.Value);
        }

        /// <summary>The tiers, their viewpoints and the painted boxes.</summary>
        public TiersInfo DescribeTiers()
        {
            using Call call = Enter();
            return new TiersInfo(call);
        }

        /// <summary>The grid of a realm.</summary>
        public Grid GetGrid(Realm realm = default)
        {
            var desc = new ambit_grid_desc { struct_size = (uint)sizeof(ambit_grid_desc) };
            using Call call = Enter();
            call.Check(ambit_realm_describe(call.World, realm.Value, &desc));
            return Grid.From(desc);
        }

        /// <summary>When a realm sleeps.</summary>
        public Sleep GetSleep(Realm realm = default)
        {
            using Call call = Enter();
            uint sleep;
            call.Check(ambit_realm_get_sleep(call.World, realm.Value, &sleep));
            return (Sleep)sleep;
        }

        /// <summary>The ids of a kind, as a type that wraps one.</summary>
        private protected static T[] ListIds<T>(in Call call, uint kind) where T : unmanaged
        {
            var list = new ambit_ids { struct_size = (uint)sizeof(ambit_ids) };
            while (true)
            {
                var ids = new T[list.total];
                fixed (T* first = ids)
                {
                    list.capacity = (uint)ids.Length;
                    list.ids = (uint*)first;
                    int status = ambit_world_list_ids(call.World, kind, &list);
                    if (status != AMBIT_ERROR_TOO_SMALL) call.Check(status);
                    if (list.total == list.capacity) return ids;
                }
            }
        }

        T[] ListIds<T>(uint kind) where T : unmanaged
        {
            using Call call = Enter();
            return ListIds<T>(call, kind);
        }

        uint? Find(uint kind, string name)
        {
            using Call call = Enter();
            uint id;
            fixed (byte* text = Library.Terminated(name))
            {
                int status = ambit_name_find(call.World, kind, text, &id);
                if (status == AMBIT_ERROR_UNKNOWN) return null;
                call.Check(status);
                return id;
            }
        }
    }

    /// <summary>What a <c>describe</c> call points to lasts only until the next.</summary>
    static unsafe class Described
    {
        public static T[] Copy<T>(void* first, uint count) where T : unmanaged => new ReadOnlySpan<T>(first, (int)count).ToArray();
    }
}
