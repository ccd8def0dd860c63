#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    public sealed partial class World
    {
        /// <summary>Creates an interest with a radius of 96 and a hysteresis of 12.</summary>
        public Interest CreateInterest(InterestOptions? options = null) => new(this, (options ?? new InterestOptions()).Apply(this, null));
    }

    /// <summary>
    /// Decides what each observer, any 64-bit id that the host chooses, is told about. Settings take effect at the
    /// next resolve, without a commit. It dies with its world.
    /// </summary>
    /// <remarks>
    /// A method that takes a <c>stage</c> only reads, and other threads can call it with theirs. The rest are
    /// exclusive calls on the world. <c>skipped</c> is as on <see cref="Stage"/>.
    /// </remarks>
    public sealed unsafe partial class Interest
    {
        readonly World world;

        /// <summary>Wraps an id of the C API, such as one that was kept beside a save.</summary>
        public Interest(World world, uint value) => (this.world, Value) = (world ?? throw new ArgumentNullException(nameof(world)), value);

        /// <summary>The id as the C API knows it.</summary>
        public uint Value { get; }

        /// <summary>Whether both stand for one interest of one world.</summary>
        public override bool Equals(object? obj) => obj is Interest other && other.world == world && other.Value == Value;

        /// <inheritdoc/>
        public override int GetHashCode() => (int)Value;

        /// <summary>Replaces the options. A restriction that is left out stays, unless <see cref="InterestOptions.Clear"/> names it.</summary>
        public void Configure(InterestOptions options) => (options ?? throw new ArgumentNullException(nameof(options))).Apply(world, Value);

        /// <summary>An entity enters within the radius, and stays until it is beyond the radius plus the hysteresis.</summary>
        public void SetRadius(double radius, double hysteresis)
        {
            using Call call = world.Enter();
            call.Check(ambit_interest_set_radius(call.World, Value, radius, hysteresis));
        }

        /// <summary>Works out what each observer sees as of the last commit, and the net change since the last resolve.</summary>
        /// <exception cref="InvalidOperationException">A loop over this interest's events is running.</exception>
        public void Resolve()
        {
            using Call call = world.Enter();
            using Lender.Scope recalled = world.LenderOf(Value).Recall(nameof(Resolve));
            call.Check(ambit_interest_resolve(call.World, Value));
        }

        /// <summary>Destroys the interest before its world. Doing so twice is harmless.</summary>
        public void Destroy()
        {
            using Call call = world.Enter();
            using Lender.Scope recalled = world.LenderOf(Value).Recall(nameof(Destroy));
            call.Check(ambit_interest_destroy(call.World, Value));
            world.DropLender(Value);
        }

        /// <summary>What entered an observer's view or a trigger at the last resolve, parents before their children.</summary>
        public Events Entered(ulong observer, Stage? stage = null) => Changes(observer, stage, entered: true);

        /// <summary>
        /// What left an observer's view or a trigger at the last resolve, children before their parents. A host that
        /// reuses user ids applies these before the enters.
        /// </summary>
        public Events Left(ulong observer, Stage? stage = null) => Changes(observer, stage, entered: false);

        /// <summary>Lists the full set of each observer, or the occupants of each trigger, as of the last resolve.</summary>
        public void ListVisible(Batch<ulong> observers, Results results, Stage? stage = null) => List(ListKind.Visible, observers, results, On(stage));

        /// <summary>Lists the part of each observer's full set that the update bands made due at the last resolve.</summary>
        public void ListDue(Batch<ulong> observers, Results results, Stage? stage = null) => List(ListKind.Due, observers, results, On(stage));

        /// <summary>
        /// Lists, for each entity, the observers and triggers that saw it at the last resolve, as
        /// <see cref="Results.UserIds"/>. One call passes over all observers once, so ask in batches.
        /// </summary>
        public Status ListObservers(Batch<Entity> entities, Results results, Span<bool> skipped = default, Stage? stage = null)
        {
            stage = On(stage);
            using Call call = stage.Enter();
            fixed (byte* handles = &stage.Packed(entities))
            fixed (bool* flags = &Batch.Output(skipped, entities.Count, nameof(skipped)))
            {
                var request = new ListRequest { Kind = ListKind.Observers, Id = Value, Input = handles, Number = (uint)entities.Count, Skipped = (byte*)flags };
                return Results.Fill(results, call, entities.Count, request);
            }
        }

        /// <summary>Says why an observer sees a committed entity or does not.</summary>
        public Explanation Explain(ulong observer, Entity entity, Stage? stage = null)
        {
            var explanation = new ambit_explanation { struct_size = (uint)sizeof(ambit_explanation) };
            using Call call = On(stage).Enter();
            call.Check(ambit_interest_explain(call.World, Value, observer, entity.Value, &explanation));
            return new Explanation(explanation);
        }

        /// <summary>The counters.</summary>
        public InterestStats GetStats(Stage? stage = null)
        {
            var stats = new ambit_interest_stats { struct_size = (uint)sizeof(ambit_interest_stats) };
            using Call call = On(stage).Enter();
            call.Check(ambit_interest_get_stats(call.World, Value, &stats));
            return new InterestStats(stats);
        }

        internal static uint[] IdsOf(ReadOnlySpan<Interest?> interests, World world)
        {
            var ids = new uint[interests.Length];
            for (int i = 0; i < ids.Length; i++)
            {
                if (interests[i] is not Interest interest) continue;
                ids[i] = interest.world == world ? interest.Value
                    : throw new ArgumentException("An interest belongs to another world.", nameof(interests));
            }
            return ids;
        }

        Stage On(Stage? stage) => world.StageOrSelf(stage);

        Events Changes(ulong observer, Stage? stage, bool entered)
        {
            var events = new ambit_events { struct_size = (uint)sizeof(ambit_events) };
            long epoch = world.Timeline.Epoch;
            Lender lender = world.LenderOf(Value);
            epoch += lender.Epoch;
            using Call call = On(stage).Enter();
            call.Check(entered
                ? ambit_interest_get_entered(call.World, Value, observer, &events)
                : ambit_interest_get_left(call.World, Value, observer, &events));
            return new Events(events, world.Handle, lender, world.Timeline, epoch);
        }

        void List(ListKind kind, in Batch<ulong> observers, Results results, Stage stage)
        {
            using Call call = stage.Enter();
            fixed (byte* ids = &stage.Packed(observers))
                Results.Fill(results, call, observers.Count, new ListRequest { Kind = kind, Id = Value, Input = ids, Number = (uint)observers.Count });
        }
    }
}
