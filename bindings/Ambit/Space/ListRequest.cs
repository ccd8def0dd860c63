#nullable enable
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>The C functions that fill an <c>ambit_results</c>.</summary>
    enum ListKind
    {
        Radius, Box, Ray, Frustum, Nearest, Selection, Invalid, Changed, Visible, Due, Observers, AllObservers, Updates,
    }

    /// <summary>
    /// A call to one of them, with its arguments pinned, which <see cref="Results"/> can repeat after
    /// growing. A closure would allocate on each call.
    /// </summary>
    unsafe struct ListRequest
    {
        public ListKind Kind;
        public void* Input;
        public uint Id, Number;
        public ulong Tick;
        public double Range;
        public ambit_filter* Filter;
        /// <summary>Where a query's shapes point to its options.</summary>
        public ambit_query_options** Options;
        public ulong* Ignore;
        public byte* Skipped;
        public ambit_budget* Budget;

        public readonly int Send(ambit_world* world, ambit_results* results, uint* masks) => Kind switch
        {
            ListKind.Radius => ambit_query_radius(world, (ambit_spheres*)Input, Filter, Ignore, results),
            ListKind.Box => ambit_query_box(world, (ambit_boxes*)Input, Filter, Ignore, results),
            ListKind.Ray => ambit_query_ray(world, (ambit_rays*)Input, Number, Filter, Ignore, results),
            ListKind.Frustum => ambit_query_frustum(world, (ambit_frusta*)Input, Filter, Ignore, results),
            ListKind.Nearest => ambit_query_nearest(world, (ambit_points*)Input, Number, Range, Filter, Ignore, results),
            ListKind.Selection => ambit_selection_list(world, (ambit_selection*)Input, results),
            ListKind.Invalid => ambit_entity_list_invalid(world, results),
            ListKind.Changed => ambit_history_list_changed(world, Id, Tick, results),
            ListKind.Visible => ambit_interest_list_visible(world, Id, (ulong*)Input, Number, results),
            ListKind.Due => ambit_interest_list_due(world, Id, (ulong*)Input, Number, results),
            ListKind.AllObservers => ambit_observer_list(world, Id, results),
            ListKind.Updates => ambit_interest_take_updates(world, Id, (ulong*)Input, Number, Budget, results, masks),
            _ => ambit_interest_list_observers(world, Id, (ulong*)Input, Number, results, Skipped),
        };
    }
}
