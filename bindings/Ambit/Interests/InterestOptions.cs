#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>An axis that distance can ignore.</summary>
    public enum Axis
    {
        /// <summary>Distance takes all axes into account.</summary>
        None = (int)AMBIT_AXIS_NONE,
        /// <summary>The first axis.</summary>
        X = (int)AMBIT_AXIS_X,
        /// <summary>The second axis.</summary>
        Y = (int)AMBIT_AXIS_Y,
        /// <summary>The third axis.</summary>
        Z = (int)AMBIT_AXIS_Z,
    }

    /// <summary>What an observer sees that has never had a viewpoint.</summary>
    public enum Viewpointless
    {
        /// <summary>Everything, or all of its realm if it has one.</summary>
        All = (int)AMBIT_VIEWPOINTLESS_ALL,
        /// <summary>Nothing by position.</summary>
        None = (int)AMBIT_VIEWPOINTLESS_NONE,
    }

    /// <summary>The options that restrict a view, and that stay when they are left out.</summary>
    [Flags]
    public enum Restrictions
    {
        /// <summary>None of them.</summary>
        None = 0,
        /// <summary><see cref="InterestOptions.Filter"/>.</summary>
        Filter = (int)AMBIT_CLEAR_FILTER,
        /// <summary><see cref="InterestOptions.Viewpointless"/>.</summary>
        Viewpointless = (int)AMBIT_CLEAR_VIEWPOINTLESS,
        /// <summary><see cref="InterestOptions.EnterBudget"/>.</summary>
        EnterBudget = (int)AMBIT_CLEAR_ENTER_BUDGET,
        /// <summary><see cref="UpdateOptions.OwnerOnly"/>.</summary>
        OwnerOnly = (int)AMBIT_CLEAR_OWNER_ONLY,
    }

    /// <summary>The options of an interest, which it copies. Radius and hysteresis have a setter of their own.</summary>
    public sealed unsafe class InterestOptions
    {
        /// <summary>Entities that fail it are not seen (rule 4).</summary>
        public Filter? Filter { get; set; }

        /// <summary>The axis that distance ignores. Triggers have their own.</summary>
        public Axis IgnoredAxis { get; set; }

        /// <summary>What an observer sees that has never had a viewpoint.</summary>
        public Viewpointless Viewpointless { get; set; }

        /// <summary>
        /// The most entities that enter per observer and resolve by rules 9 and 10; 0 for no cap. Allies go first, and then
        /// the rest by distance over weight.
        /// </summary>
        public int EnterBudget { get; set; }

        /// <summary>
        /// Update bands, by rising distance. An entity is in the first band that it is within, or else in the last,
        /// and is due at least once in that band's period of resolves.
        /// </summary>
        public (double Distance, int Period)[]? Bands { get; set; }

        /// <summary>Turns on <see cref="Interest.TakeUpdates"/>, for 12 bytes per pair of an observer and an entity that it sees.</summary>
        public UpdateOptions? Updates { get; set; }

        /// <summary>
        /// The interest is part of the simulation, so a restore also rewinds what its observers have seen. Otherwise they
        /// stand for clients, which remember what they were told. It can be set only when the interest is created.
        /// </summary>
        public bool Rewinds { get; set; }

        /// <summary>
        /// The interest has fog of war; see <see cref="Interest.SetSight"/>. Its observers need no viewpoint, and lacking one
        /// shows them nothing more. It can be set only when the interest is created.
        /// </summary>
        public bool Sight { get; set; }

        /// <summary>The restrictions that <see cref="Interest.Configure"/> lifts, unless they are given anew.</summary>
        public Restrictions Clear { get; set; }

        internal static InterestOptions From(in ambit_interest_desc desc)
        {
            var bands = new (double, int)[desc.band_count];
            for (int i = 0; i < bands.Length; i++) bands[i] = (desc.band_distances[i], (int)desc.band_periods[i]);
            return new InterestOptions
            {
                Filter = Filter.From(desc.filter),
                IgnoredAxis = (Axis)desc.ignored_axis,
                Viewpointless = (Viewpointless)desc.viewpointless,
                EnterBudget = (int)desc.enter_budget,
                Bands = bands,
                Rewinds = (desc.flags & AMBIT_INTEREST_REWINDS) != 0,
                Sight = (desc.flags & AMBIT_INTEREST_SIGHT) != 0,
                Updates = desc.updates == null ? null : UpdateOptions.From(*desc.updates),
            };
        }

        /// <summary>Configures the interest <paramref name="id"/>, or creates one if that is null, and returns its id.</summary>
        internal uint Apply(World world, uint? id)
        {
            Filter? filter = Filter;
            (double Distance, int Period)[] bands = Bands ?? Array.Empty<(double, int)>();
            if (bands.Length > AMBIT_MAX_BANDS)
                throw new AmbitException(Status.Limit, $"There are {bands.Length} Bands, and the limit is {AMBIT_MAX_BANDS}.");
            double* distances = stackalloc double[(int)AMBIT_MAX_BANDS];
            uint* periods = stackalloc uint[(int)AMBIT_MAX_BANDS];
            for (int i = 0; i < bands.Length; i++)
            {
                distances[i] = bands[i].Distance;
                periods[i] = Stage.Unsigned(bands[i].Period, nameof(Bands));
            }
            (ambit_updates_desc updates, uint[]? lists) = Updates?.ToNative() ?? default;
            using Call call = world.Enter();
            fixed (Id* ids = Filter.IdsOf(filter))
            fixed (uint* first = lists)
            {
                updates.components = first;
                updates.archetypes = updates.components + updates.component_count;
                updates.costs = updates.archetypes + updates.cost_count;
                ambit_filter native = Filter.ToNative(filter, ids);
                var desc = new ambit_interest_desc
                {
                    struct_size = (uint)sizeof(ambit_interest_desc),
                    flags = (uint)Clear | (Rewinds ? AMBIT_INTEREST_REWINDS : 0) | (Sight ? AMBIT_INTEREST_SIGHT : 0),
                    filter = &native,
                    ignored_axis = (uint)IgnoredAxis,
                    viewpointless = (uint)Viewpointless,
                    enter_budget = Stage.Unsigned(EnterBudget, nameof(EnterBudget)),
                    band_count = (uint)bands.Length,
                    band_distances = distances,
                    band_periods = periods,
                    updates = lists == null ? null : &updates,
                };
                uint interest = id ?? 0;
                call.Check(id.HasValue ? ambit_interest_configure(call.World, interest, &desc) : ambit_interest_create(call.World, &desc, &interest));
                return interest;
            }
        }
    }
}
