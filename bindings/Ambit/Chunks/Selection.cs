#nullable enable
using System;
using System.Linq;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>
    /// Names entities, and the components that their chunks give. A selection never changes: each method returns
    /// a new one. Build it once, and use it from any thread.
    /// </summary>
    public sealed unsafe class Selection
    {
        internal readonly ambit_access[] Columns = Array.Empty<ambit_access>();
        readonly (Type Type, int Size)[] types = Array.Empty<(Type, int)>();

        /// <summary>Selects the entities that pass a filter, or all, in every realm.</summary>
        public Selection(Filter? filter = null) => Filter = filter;

        Selection(Filter? filter, Realm? realm, ambit_access[] columns, (Type, int)[] types) =>
            (Filter, Realm, Columns, this.types) = (filter, realm, columns, types);

        /// <summary>The filter that the entities pass.</summary>
        public Filter? Filter { get; }

        /// <summary>The one realm that is selected, if not all are.</summary>
        public Realm? Realm { get; }

        /// <summary>Lists the components that the chunks give.</summary>
        public (Id Component, bool IsWritten)[] ListComponents() =>
            Array.ConvertAll(Columns, column => (new Id(column.component), column.access == AMBIT_ACCESS_WRITE));

        /// <summary>Selects only entities with a component, which <see cref="Chunk.Read"/> then gives.</summary>
        public Selection Read<T>(Component<T> component) where T : unmanaged => With(component, AMBIT_ACCESS_READ);

        /// <summary>
        /// Selects only entities with a component, which <see cref="Chunk.Write"/> then gives. The next commit looks
        /// at every selected entity's value.
        /// </summary>
        public Selection Write<T>(Component<T> component) where T : unmanaged => With(component, AMBIT_ACCESS_WRITE);

        /// <summary>Selects only entities in one realm, or with <see cref="Ambit.Realm.None"/> those in none.</summary>
        public Selection In(Realm realm) => new(Filter, realm, Columns, types);

        internal static Selection Checked(Selection selection, Schema schema)
        {
            if (selection == null) throw new ArgumentNullException(nameof(selection));
            for (int i = 0; i < selection.Columns.Length; i++)
                schema.Checked(selection.Columns[i].component, selection.types[i].Type, selection.types[i].Size);
            return selection;
        }

        internal static Selection From(ambit_selection* native, Schema schema)
        {
            ambit_access[] columns = Described.Copy<ambit_access>(native->columns, native->column_count);
            Realm? realm = (native->flags & AMBIT_SELECT_IN_REALM) == 0 ? null : new Realm(native->realm);
            return new Selection(Filter.From(native->filter), realm, columns, Array.ConvertAll(columns, column => schema.TypeOf(column.component)));
        }

        internal ambit_selection ToNative(ambit_access* columns, ambit_filter* filter) => new()
        {
            struct_size = (uint)sizeof(ambit_selection),
            flags = Realm.HasValue ? AMBIT_SELECT_IN_REALM : 0,
            realm = Realm.GetValueOrDefault().Value,
            columns = columns,
            column_count = (uint)Columns.Length,
            filter = filter,
        };

        internal int IndexOf<T>(Component<T> component, bool writes) where T : unmanaged
        {
            ambit_access[] columns = Columns;
            for (int i = 0; i < columns.Length; i++)
            {
                if (columns[i].component == component.Value && types[i].Size == sizeof(T) && (!writes || columns[i].access == AMBIT_ACCESS_WRITE))
                    return i;
            }
            throw Missing(component.ToString(), sizeof(T), writes ? nameof(Write) : nameof(Read));
        }

        static ArgumentException Missing(string component, int size, string access) =>
            new($"The selection does not {access} {component} as {size} bytes. Build it with {access}(component).");

        Selection With<T>(Component<T> component, uint access) where T : unmanaged => new(
            Filter,
            Realm,
            Columns.Append(new ambit_access { component = component.Value, access = access }).ToArray(),
            types.Append((typeof(T), sizeof(T))).ToArray());
    }
}
