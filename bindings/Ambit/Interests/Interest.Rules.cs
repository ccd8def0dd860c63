#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>The host's word on one pair of an entity and an observer.</summary>
    public enum Override
    {
        /// <summary>The pair is left to the other rules.</summary>
        None = (int)AMBIT_OVERRIDE_NONE,
        /// <summary>The observer sees the entity and its ancestors, anywhere (rule 3).</summary>
        Show = (int)AMBIT_OVERRIDE_SHOW,
        /// <summary>The observer sees neither the entity nor its descendants, even if it owns them (rule 1).</summary>
        Hide = (int)AMBIT_OVERRIDE_HIDE,
    }

    /// <summary>Settings of an entity that can be taken away.</summary>
    [Flags]
    public enum EntitySettings
    {
        /// <summary>Its own range.</summary>
        Range = (int)AMBIT_SETTING_RANGE,
        /// <summary>Its owner.</summary>
        Owner = (int)AMBIT_SETTING_OWNER,
    }

    // The settings that an interest keeps per entity.
    public sealed unsafe partial class Interest
    {
        /// <summary>Gives each entity its one owner, an observer that then sees it unless it is hidden (rule 2).</summary>
        public Status SetOwners(Batch<Entity> entities, Batch<ulong> observers, Span<bool> skipped = default) =>
            Set(entities, observers, nameof(observers), skipped, 0,
                a => ambit_interest_set_owners(a.World, a.Interest, a.Entities, a.Count, (ulong*)a.Values, a.Stride, a.Skipped));

        /// <summary>Shows each entity to its observer, hides it, or ends either. This replaces the pair's last override.</summary>
        public Status SetOverrides(Batch<Entity> entities, Batch<ulong> observers, Override mode, Span<bool> skipped = default) =>
            Set(entities, observers, nameof(observers), skipped, (uint)mode,
                a => ambit_interest_set_overrides(a.World, a.Interest, a.Option, a.Entities, a.Count, (ulong*)a.Values, a.Stride, a.Skipped));

        /// <summary>Sets each entity's team mask, so that only observers of those teams see it (rule 4). All ones means no team.</summary>
        public Status SetTeams(Batch<Entity> entities, Batch<ulong> teams, Span<bool> skipped = default) =>
            Set(entities, teams, nameof(teams), skipped, 0,
                a => ambit_interest_set_teams(a.World, a.Interest, a.Entities, a.Count, (ulong*)a.Values, a.Stride, a.Skipped));

        /// <summary>Says whether each entity is seen only by its owner and by those it is shown to (rule 4).</summary>
        public Status SetPrivate(Batch<Entity> entities, Batch<bool> isPrivate, Span<bool> skipped = default) =>
            Set(entities, isPrivate, nameof(isPrivate), skipped, 0,
                a => ambit_interest_set_private(a.World, a.Interest, a.Entities, a.Count, a.Values, a.Stride, a.Skipped));

        /// <summary>Says whether each entity is unseen while it has no parent (rule 4).</summary>
        public Status SetAttached(Batch<Entity> entities, Batch<bool> attached, Span<bool> skipped = default) =>
            Set(entities, attached, nameof(attached), skipped, 0,
                a => ambit_interest_set_attached(a.World, a.Interest, a.Entities, a.Count, a.Values, a.Stride, a.Skipped));

        /// <summary>Gives each entity a living parent, or <see cref="Entity.None"/> (rule 5). A cycle refuses the whole batch.</summary>
        public Status SetParents(Batch<Entity> entities, Batch<Entity> parents, Span<bool> skipped = default) =>
            Set(entities, parents, nameof(parents), skipped, 0,
                a => ambit_interest_set_parents(a.World, a.Interest, a.Entities, a.Count, (ulong*)a.Values, a.Stride, a.Skipped));

        /// <summary>Says whether each entity is seen in every realm at any distance (rule 6).</summary>
        public Status SetGlobal(Batch<Entity> entities, Batch<bool> global, Span<bool> skipped = default) =>
            Set(entities, global, nameof(global), skipped, 0,
                a => ambit_interest_set_global(a.World, a.Interest, a.Entities, a.Count, a.Values, a.Stride, a.Skipped));

        /// <summary>Gives each entity a range of its own, which replaces every observer's radius for it (rule 10).</summary>
        public Status SetRanges(Batch<Entity> entities, Batch<double> ranges, Span<bool> skipped = default) =>
            Set(entities, ranges, nameof(ranges), skipped, 0,
                a => ambit_interest_set_ranges(a.World, a.Interest, a.Entities, a.Count, (double*)a.Values, a.Stride, a.Skipped));

        /// <summary>Sets each entity's mask of allies. An observer whose team mask shares a bit with it sees the entity at any distance (rule 10).</summary>
        public Status SetAllies(Batch<Entity> entities, Batch<ulong> allies, Span<bool> skipped = default) =>
            Set(entities, allies, nameof(allies), skipped, 0,
                a => ambit_interest_set_allies(a.World, a.Interest, a.Entities, a.Count, (ulong*)a.Values, a.Stride, a.Skipped));

        /// <summary>
        /// Sets each entity's weight: from 1e-9 to 1e9, and 1 at first. It multiplies the priority of the entity's updates, and
        /// divides its distance for the enter budget.
        /// </summary>
        public Status SetWeights(Batch<Entity> entities, Batch<double> weights, Span<bool> skipped = default) =>
            Set(entities, weights, nameof(weights), skipped, 0,
                a => ambit_interest_set_weights(a.World, a.Interest, a.Entities, a.Count, (double*)a.Values, a.Stride, a.Skipped));

        /// <summary>Takes away each entity's own range, its owner or both.</summary>
        public Status Unset(Batch<Entity> entities, EntitySettings settings, Span<bool> skipped = default) =>
            Set(entities, Batch.Of(settings), nameof(settings), skipped, (uint)settings,
                a => ambit_interest_unset(a.World, a.Interest, a.Option, a.Entities, a.Count, a.Skipped));

        Status Set<T>(in Batch<Entity> entities, in Batch<T> values, string name, Span<bool> skipped, uint option, Func<Arguments, int> set)
            where T : unmanaged
        {
            using Call call = world.Enter();
            fixed (byte* handles = &world.Packed(entities), first = &values.Input(entities.Count, name))
            fixed (bool* flags = &Batch.Output(skipped, entities.Count, nameof(skipped)))
            {
                return call.Check(set(new Arguments
                {
                    World = call.World,
                    Interest = Value,
                    Option = option,
                    Entities = (ulong*)handles,
                    Count = (uint)entities.Count,
                    Values = first,
                    Stride = values.Stride,
                    Skipped = (byte*)flags,
                }));
            }
        }

        struct Arguments
        {
            public ambit_world* World;
            public ulong* Entities;
            public byte* Values, Skipped;
            public uint Interest, Option, Count, Stride;
        }
    }
}
