#nullable enable
using System;
using System.Linq;
using Ambit.Native;

namespace Ambit
{
    /// <summary>
    /// How <see cref="Interest.TakeUpdates"/> chooses. An entity waits for an observer while one of the components is
    /// unsent, and at each turn gains <c>weight * OwnerFactor / min(1 + (distance / Falloff)^2, 256)</c>.
    /// </summary>
    public sealed unsafe class UpdateOptions
    {
        /// <summary>
        /// Up to 32 components. One becomes unsent when a commit finds its value changed, or adds or removes
        /// it. With none, every entity always waits.
        /// </summary>
        public Id[]? Components { get; set; }

        /// <summary>Those of <see cref="Components"/> that are sent only to an entity's owner, as ammunition is.</summary>
        public Id[]? OwnerOnly { get; set; }

        /// <summary>The bytes that an update of an entity takes, by its archetype.</summary>
        public (Archetype Archetype, int Bytes)[]? Costs { get; set; }

        /// <summary>The cost of an entity of any other archetype; 0 for the size of its unsent components.</summary>
        public int DefaultCost { get; set; }

        /// <summary>The distance that halves a gain; 0 for a third of each observer's radius.</summary>
        public double Falloff { get; set; }

        /// <summary>Multiplies the gain of what the observer owns.</summary>
        public double OwnerFactor { get; set; } = 4;

        internal static UpdateOptions From(in ambit_updates_desc desc)
        {
            var costs = new (Archetype, int)[desc.cost_count];
            for (int i = 0; i < costs.Length; i++) costs[i] = (new Archetype(desc.archetypes[i]), (int)desc.costs[i]);
            Id[] components = Described.Copy<Id>(desc.components, desc.component_count);
            uint ownerOnly = desc.owner_only;
            return new UpdateOptions
            {
                Components = components,
                OwnerOnly = components.Where((_, i) => (ownerOnly & (1u << i)) != 0).ToArray(),
                Costs = costs,
                DefaultCost = (int)desc.default_cost,
                Falloff = desc.falloff,
                OwnerFactor = desc.owner_factor,
            };
        }

        /// <summary>The descriptor without its pointers, and the three arrays one after another.</summary>
        internal (ambit_updates_desc Desc, uint[] Lists) ToNative()
        {
            Id[] components = Components ?? Array.Empty<Id>();
            (Archetype Archetype, int Bytes)[] costs = Costs ?? Array.Empty<(Archetype, int)>();
            var lists = new uint[components.Length + 2 * costs.Length];
            int next = 0;
            foreach (Id component in components) lists[next++] = component.Value;
            foreach (var cost in costs) lists[next++] = cost.Archetype.Value;
            foreach (var cost in costs) lists[next++] = Stage.Unsigned(cost.Bytes, nameof(Costs));
            var desc = new ambit_updates_desc
            {
                struct_size = (uint)sizeof(ambit_updates_desc),
                component_count = (uint)components.Length,
                cost_count = (uint)costs.Length,
                default_cost = Stage.Unsigned(DefaultCost, nameof(DefaultCost)),
                falloff = Falloff,
                owner_factor = OwnerFactor,
                owner_only = OwnerOnlyMask(components),
            };
            return (desc, lists);
        }

        uint OwnerOnlyMask(Id[] components)
        {
            uint mask = 0;
            foreach (Id component in OwnerOnly ?? Array.Empty<Id>())
            {
                int position = Array.IndexOf(components, component);
                if (position < 0) throw new ArgumentException($"OwnerOnly has {component}, which is not among the Components.", nameof(OwnerOnly));
                mask |= 1u << position;
            }
            return mask;
        }
    }
}
