#nullable enable
using System;
using System.Linq;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>Whether the entities of an archetype move.</summary>
    public enum Mobility
    {
        /// <summary>They move often. The default.</summary>
        Dynamic = (int)AMBIT_MODE_DYNAMIC,
        /// <summary>They rarely move, and are packed tightly. Moving one is correct, only slower.</summary>
        Static = (int)AMBIT_MODE_STATIC,
    }

    /// <summary>
    /// Which entities a query, selection, interest or trigger considers, as of the last commit. A new
    /// filter passes all. A filter never changes: each method returns a new one. Build it once, and use
    /// it from any thread.
    /// </summary>
    public sealed unsafe class Filter
    {
        static readonly Filter All = new();

        // AllOf, NoneOf and AnyOf.
        readonly Id[] ids = Array.Empty<Id>();
        readonly ambit_filter native = new() { struct_size = (uint)sizeof(ambit_filter) };

        /// <summary>Makes a filter that passes every entity.</summary>
        public Filter() { }

        Filter(Id[] ids, ambit_filter native) => (this.ids, this.native) = (ids, native);

        /// <summary>The ids that an entity must have.</summary>
        public ReadOnlySpan<Id> AllOf => ids.AsSpan(0, (int)native.all_of_count);

        /// <summary>The ids that an entity must not have.</summary>
        public ReadOnlySpan<Id> NoneOf => ids.AsSpan((int)native.all_of_count, (int)native.none_of_count);

        /// <summary>The ids of which an entity must have one, unless there is none.</summary>
        public ReadOnlySpan<Id> AnyOf => ids.AsSpan(ids.Length - (int)native.any_of_count);

        /// <summary>The category bits of which an archetype must have one, or 0.</summary>
        public ulong AnyCategory => native.any_category;

        /// <summary>The category bits that an archetype must not have.</summary>
        public ulong NoCategory => native.no_category;

        /// <summary>The one mobility that passes, if the other does not.</summary>
        public Mobility? Mobility => native.mode == 0 ? null : (Mobility)native.mode;

        /// <summary>The <see cref="Interest.Value"/> and the teams that <see cref="SeenBy"/> was given.</summary>
        public (uint Interest, ulong Teams)? Sight => native.sight == 0 ? null : (native.sight, native.seen_by);

        /// <summary>Passes only entities with all of these components, tags, partitions, sets and archetypes.</summary>
        public Filter With(params Id[] ids)
        {
            ambit_filter next = native;
            Id[] joined = ids.Concat(this.ids).ToArray();
            next.all_of_count += (uint)ids.Length;
            return new Filter(joined, next);
        }

        /// <summary>Passes only entities with none of these components, tags, partitions, sets and archetypes.</summary>
        public Filter Without(params Id[] ids)
        {
            ambit_filter next = native;
            Id[] joined = this.ids.SkipLast(AnyOf.Length).Concat(ids).Concat(AnyOf.ToArray()).ToArray();
            next.none_of_count += (uint)ids.Length;
            return new Filter(joined, next);
        }

        /// <summary>Passes only entities with any of these components, tags, partitions, sets and archetypes, or of those given before.</summary>
        public Filter WithAny(params Id[] ids)
        {
            ambit_filter next = native;
            Id[] joined = this.ids.Concat(ids).ToArray();
            next.any_of_count += (uint)ids.Length;
            return new Filter(joined, next);
        }

        /// <summary>Passes only archetypes with any of these category bits, or of those given before.</summary>
        public Filter WithAnyCategory(ulong categories)
        {
            ambit_filter next = native;
            next.any_category |= categories;
            return new Filter(ids, next);
        }

        /// <summary>Passes only archetypes with none of these category bits.</summary>
        public Filter WithoutCategory(ulong categories)
        {
            ambit_filter next = native;
            next.no_category |= categories;
            return new Filter(ids, next);
        }

        /// <summary>Passes only static, or only dynamic, entities.</summary>
        public Filter With(Mobility mobility)
        {
            ambit_filter next = native;
            next.mode = (uint)mobility;
            return new Filter(ids, next);
        }

        /// <summary>
        /// Passes only entities that one of these teams saw at the last resolve of an interest that has sight. This replaces
        /// what was given before. Only spatial queries and pairs in the present take such a filter.
        /// </summary>
        public Filter SeenBy(Interest interest, ulong teams)
        {
            ambit_filter next = native;
            next.sight = (interest ?? throw new ArgumentNullException(nameof(interest))).Value;
            next.seen_by = teams;
            return new Filter(ids, next);
        }

        internal static Filter From(ambit_filter* filter) => filter == null ? All
            : new(Described.Copy<Id>(filter->all_of, filter->all_of_count)
                .Concat(Described.Copy<Id>(filter->none_of, filter->none_of_count))
                .Concat(Described.Copy<Id>(filter->any_of, filter->any_of_count)).ToArray(), *filter);

        internal static Id[] IdsOf(Filter? filter) => (filter ?? All).ids;

        internal static ambit_filter ToNative(Filter? filter, Id* pinned) => Shapes.WithIds((filter ?? All).native, pinned);

        /// <summary>The bytes that <see cref="LayOut"/> fills.</summary>
        internal static int BytesFor(ReadOnlySpan<Filter?> filters)
        {
            int bytes = 0;
            foreach (Filter? filter in filters) bytes = checked(bytes + sizeof(ambit_filter) + sizeof(void*) + IdsOf(filter).Length * sizeof(Id));
            return bytes;
        }

        /// <summary>Copies filters into pinned memory, and returns the pointers to them.</summary>
        internal static ambit_filter** LayOut(ReadOnlySpan<Filter?> filters, byte* first, int bytes)
        {
            var natives = (ambit_filter*)first;
            var pointers = (ambit_filter**)(natives + filters.Length);
            var ids = (Id*)(pointers + filters.Length);
            for (int i = 0; i < filters.Length; i++)
            {
                Filter? filter = filters[i];
                IdsOf(filter).CopyTo(new Span<Id>(ids, (int)((Id*)(first + bytes) - ids)));
                natives[i] = ToNative(filter, ids);
                pointers[i] = natives + i;
                ids += IdsOf(filter).Length;
            }
            return pointers;
        }
    }
}
