#nullable enable
using Ambit.Native;

namespace Ambit
{
    /// <summary>What a world holds and where its time went. Times are sums since <see cref="World.ResetTelemetry"/>.</summary>
    public readonly unsafe struct WorldStats
    {
        readonly ambit_world_stats native;

        internal WorldStats(in ambit_world_stats native) => this.native = native;

        /// <summary>Threads that share the work, at least 1.</summary>
        public int Workers => (int)native.workers;

        /// <summary>The vector instructions in use, such as "AVX2" or "NEON".</summary>
        public string InstructionSet => Library.Text(native.instruction_set);

        /// <summary>Entities with a spatial field, as of the last commit.</summary>
        public long PositionedEntities => (long)native.positioned_entities;

        /// <summary>Entities without one, as of the last commit.</summary>
        public long UnpositionedEntities => (long)native.unpositioned_entities;

        /// <summary>Cells that tiers and checkerboards keep track of, in all realms.</summary>
        public long OccupiedCells => (long)native.occupied_cells;

        /// <summary>Native bytes held, without scratch memory.</summary>
        public long Bytes => (long)native.bytes;

        /// <summary>Native bytes held for reuse between calls, most of which <see cref="World.Trim"/> gives back.</summary>
        public long ScratchBytes => (long)native.scratch_bytes;

        /// <summary>Native allocations made since the world was created.</summary>
        public long Allocations => (long)native.allocations;

        /// <summary>How often memory has been refused. A replay gives the same results as long as this does not rise.</summary>
        public long Refusals => (long)native.refusals;

        /// <summary>The last tick that a commit was marked with.</summary>
        public ulong? Tick => native.has_tick == 0 ? null : native.tick;

        /// <summary>The kinds of event that commits publish.</summary>
        public EventKind EventKinds => (EventKind)native.event_kinds;

        /// <summary>Nanoseconds in commits.</summary>
        public long CommitNanoseconds => (long)native.commit_nanoseconds;

        /// <summary>Nanoseconds in queries, over all stages.</summary>
        public long QueryNanoseconds => (long)native.query_nanoseconds;

        /// <summary>Nanoseconds in resolving interests.</summary>
        public long InterestNanoseconds => (long)native.interest_nanoseconds;

        /// <summary>Nanoseconds in advancing schedules.</summary>
        public long DispatchNanoseconds => (long)native.dispatch_nanoseconds;
    }

    /// <summary>How one realm's index is doing. From <see cref="Migrations"/> on, figures are sums since the last reset.</summary>
    public readonly struct Telemetry
    {
        readonly ambit_telemetry native;

        internal Telemetry(in ambit_telemetry native) => this.native = native;

        /// <summary>Entities in the most crowded cell.</summary>
        public int MostCrowdedCell => (int)native.most_crowded_cell;

        /// <summary>Positioned entities.</summary>
        public long Entities => (long)native.entities;

        /// <summary>Cells that hold an entity.</summary>
        public long OccupiedCells => (long)native.occupied_cells;

        /// <summary>The leaves of the index, each with up to 16 neighbouring shapes.</summary>
        public long Clusters => (long)native.clusters;

        /// <summary>The mean share of a cluster's 16 slots that is in use, from 0 to 1.</summary>
        public double Fill => native.fill;

        /// <summary>Entities whose centre is outside the bounds, along an axis that is not flat.</summary>
        public long ClampedEntities => (long)native.clamped_entities;

        /// <summary>Entities too wide for a cell, which are filed on a coarser level of the grid.</summary>
        public long OversizedEntities => (long)native.oversized_entities;

        /// <summary>Native bytes in the realm's positioned entities, its cells and its part of the index.</summary>
        public long Bytes => (long)native.bytes;

        /// <summary>Times that an entity was filed anew in the index.</summary>
        public long Migrations => (long)native.migrations;

        /// <summary>Times that a block of up to 16 clusters was sorted anew.</summary>
        public long Repairs => (long)native.repairs;

        /// <summary>Queries answered.</summary>
        public long Queries => (long)native.queries;

        /// <summary>Results that they gave.</summary>
        public long Hits => (long)native.hits;

        /// <summary>Blocks of clusters that they looked into.</summary>
        public long CellsExamined => (long)native.cells_examined;

        /// <summary>Clusters whose box they tested.</summary>
        public long ClustersExamined => (long)native.clusters_examined;

        /// <summary>Entities whose shape they tested.</summary>
        public long EntitiesExamined => (long)native.entities_examined;
    }

    /// <summary>What a realm's telemetry suggests.</summary>
    public readonly struct Advice
    {
        internal Advice(double cellSize, string text) => (CellSize, Text) = (cellSize, text);

        /// <summary>The suggested cell size, which is the present one if that is good.</summary>
        public double CellSize { get; }

        /// <summary>A few sentences to act on.</summary>
        public string Text { get; }

        /// <summary>The same as <see cref="Text"/>.</summary>
        public override string ToString() => Text;
    }
}
