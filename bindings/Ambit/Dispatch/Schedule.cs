#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>
    /// A selection whose entities run as often as their tiers say, each with the true time since it last ran.
    /// Advance it, then loop over <see cref="Stage.Chunks(Schedule)"/> or run its jobs. It dies with its world.
    /// </summary>
    public sealed unsafe class Schedule
    {
        internal readonly World World;
        Phase[] phases = new Phase[16];
        Tuple<long, Selection>? known;

        /// <summary>Wraps an id of the C API, such as one that was kept beside a save.</summary>
        public Schedule(World world, uint value) => (World, Value) = (world ?? throw new ArgumentNullException(nameof(world)), value);

        internal Schedule(World world, uint value, Selection selection) : this(world, value) => known = new(world.Timeline.Epoch, selection);

        /// <summary>The id as the C API knows it.</summary>
        public uint Value { get; }

        /// <summary>Whether both stand for one schedule of one world.</summary>
        public override bool Equals(object? obj) => obj is Schedule other && other.World == World && other.Value == Value;

        /// <inheritdoc/>
        public override int GetHashCode() => (int)Value;

        internal int JobCount { get; private set; }

        /// <summary>The elapsed times of the present plan.</summary>
        internal Lender Lender => World.LenderOf(Value);

        /// <summary>What the schedule was created with.</summary>
        public (Selection Selection, double? Reach) Describe()
        {
            using Call call = World.Enter();
            return Describe(call);
        }

        /// <summary>
        /// Advances by one tick of length <paramref name="step"/>, in the host's unit of time. The entities that are
        /// due count as having run from here on.
        /// </summary>
        /// <exception cref="InvalidOperationException">A loop over this schedule's chunks is running.</exception>
        public Plan Advance(double step)
        {
            var plan = new ambit_plan { struct_size = (uint)sizeof(ambit_plan) };
            using Call call = World.Enter();
            using Lender.Scope recalled = Lender.Recall(nameof(Advance));
            call.Check(ambit_schedule_advance(call.World, Value, step, &plan));
            Batch.Reserve(ref phases, (int)plan.phase_count);
            for (int i = 0; i < plan.phase_count; i++) phases[i] = new Phase((int)plan.phase_starts[i], (int)plan.phase_starts[i + 1]);
            JobCount = (int)plan.job_count;
            return new Plan(plan, phases);
        }

        /// <summary>Destroys the schedule before its world. Doing so twice is harmless.</summary>
        public void Destroy()
        {
            using Call call = World.Enter();
            using Lender.Scope recalled = Lender.Recall(nameof(Destroy));
            call.Check(ambit_schedule_destroy(call.World, Value));
            World.DropLender(Value);
        }

        /// <summary>After a restore or a load the id may be another schedule's, with other columns.</summary>
        internal Selection SelectionNow(in Call call)
        {
            if (known?.Item1 != World.Timeline.Epoch) known = new(World.Timeline.Epoch, Describe(call).Selection);
            return known.Item2;
        }

        (Selection Selection, double? Reach) Describe(in Call call)
        {
            var desc = new ambit_schedule_desc { struct_size = (uint)sizeof(ambit_schedule_desc) };
            call.Check(ambit_schedule_describe(call.World, Value, &desc));
            return (Selection.From(desc.selection, World.Schema), (desc.flags & AMBIT_SCHEDULE_CHECKERBOARD) == 0 ? null : desc.reach);
        }
    }

    /// <summary>The work of one tick of a schedule.</summary>
    public readonly struct Plan
    {
        readonly Phase[] phases;
        readonly int phaseCount;

        internal Plan(in ambit_plan plan, Phase[] phases)
        {
            (this.phases, phaseCount) = (phases, (int)plan.phase_count);
            (JobCount, ChunkCount, EntityCount) = ((int)plan.job_count, (int)plan.chunk_count, (long)plan.entity_count);
        }

        /// <summary>The phases, to be run in order. The schedule's next advance overwrites them.</summary>
        public ReadOnlySpan<Phase> Phases => new(phases, 0, phaseCount);

        /// <summary>Jobs in all phases, numbered from 0.</summary>
        public int JobCount { get; }

        /// <summary>Chunks in all jobs.</summary>
        public int ChunkCount { get; }

        /// <summary>Entities that are due.</summary>
        public long EntityCount { get; }
    }

    /// <summary>Jobs that can run in any order or at once: <c>Parallel.For(phase.FirstJob, phase.EndJob, ...)</c>.</summary>
    public readonly struct Phase
    {
        internal Phase(int firstJob, int endJob) => (FirstJob, EndJob) = (firstJob, endJob);

        /// <summary>The number of the first job.</summary>
        public int FirstJob { get; }

        /// <summary>The number after that of the last job.</summary>
        public int EndJob { get; }
    }
}
