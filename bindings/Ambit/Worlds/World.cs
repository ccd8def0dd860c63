#nullable enable
using System;
using System.Collections.Concurrent;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>A ceiling on the vector instructions that a world uses. It changes speed, never results.</summary>
    public enum Simd
    {
        /// <summary>The widest that the processor has.</summary>
        Best = (int)AMBIT_SIMD_BEST,
        /// <summary>What every processor of the platform has.</summary>
        Baseline = (int)AMBIT_SIMD_BASELINE,
        /// <summary>At most SSE4.2.</summary>
        Sse42 = (int)AMBIT_SIMD_SSE4_2,
        /// <summary>At most AVX2.</summary>
        Avx2 = (int)AMBIT_SIMD_AVX2,
        /// <summary>At most AVX-512.</summary>
        Avx512 = (int)AMBIT_SIMD_AVX512,
    }

    /// <summary>How to create a world. The defaults are one thread and no memory budget.</summary>
    public sealed class WorldOptions
    {
        /// <summary>
        /// Threads that share commits, query batches and interest, the calling one included. With 0 or 1 Ambit
        /// starts no thread. Results are the same for every count.
        /// </summary>
        public int Workers { get; set; }

        /// <summary>Runs the workers' tasks in place of Ambit's own threads. <see cref="Workers"/> must be at least 2.</summary>
        public ParallelFor? ParallelFor { get; set; }

        /// <summary>The most native bytes that the world may hold; 0 for no budget.</summary>
        public ulong MemoryBudget { get; set; }

        /// <summary>A ceiling on the vector instructions.</summary>
        public Simd Simd { get; set; }
    }

    /// <summary>
    /// A store of entities that knows where they are. It owns all that it creates. The members that it adds to
    /// <see cref="Stage"/> are exclusive: one that collides with a call on any stage throws with
    /// <see cref="Status.Busy"/>.
    /// </summary>
    public sealed unsafe partial class World : Stage, IDisposable
    {
        /// <summary>Chunks and commit events.</summary>
        internal readonly Lender Lender = new();
        /// <summary>All that a restore or a load replaces.</summary>
        internal readonly Lender Timeline = new();
        // By id, since several objects can stand for one interest, contact list or schedule.
        readonly ConcurrentDictionary<uint, Lender> lenders = new();

        /// <summary>Creates a world that has no grid yet, and so holds only unpositioned entities.</summary>
        public World(WorldOptions? options = null) : base(WorldHandle.Create(options ?? new WorldOptions())) { }

        /// <summary>Creates a world and gives realm 0 its grid.</summary>
        public World(Grid grid, WorldOptions? options = null) : this(options)
        {
            try
            {
                ConfigureGrid(grid);
            }
            catch
            {
                Dispose();
                throw;
            }
        }

        /// <summary>
        /// Destroys the world and joins its threads. Every later use throws. If a call or a loop over chunks is
        /// running, the memory lasts until that ends. Disposing twice is harmless.
        /// </summary>
        public void Dispose()
        {
            EndJobs();
            Handle.Dispose();
        }

        /// <summary>
        /// Applies the recorded spawns, despawns, moves and set changes, brings the index up to date with what
        /// was written, and publishes events.
        /// </summary>
        /// <returns>
        /// <see cref="Status.InvalidShape"/> if a shape written in place is invalid: see
        /// <see cref="Stage.Message"/> and <see cref="Stage.ListInvalid"/>. <see cref="Status.Dropped"/> if a request
        /// could never be applied.
        /// </returns>
        /// <exception cref="InvalidOperationException">A loop over chunks or commit events is running.</exception>
        public Status Commit() => Commit(null);

        /// <summary>
        /// Commits, and has versioned components record their values under <paramref name="tick"/>, which must
        /// be greater than the last one.
        /// </summary>
        public Status Commit(ulong tick)
        {
            var desc = new ambit_commit_desc { struct_size = (uint)sizeof(ambit_commit_desc), flags = AMBIT_COMMIT_TICK, tick = tick };
            return Commit(&desc);
        }

        /// <summary>Chooses which kinds of event later commits publish. At first none is.</summary>
        public void ConfigureEvents(EventKind kinds)
        {
            using Call call = Enter();
            call.Check(ambit_events_configure(call.World, (uint)kinds));
        }

        /// <summary>Creates a stage for another thread. Queries made on it do not use the workers.</summary>
        public Stage CreateStage()
        {
            using Call call = Enter();
            ambit_world* stage;
            call.Check(ambit_stage_create(call.World, &stage));
            return new Stage(this, stage);
        }

        /// <summary>Gives realm 0 its grid, once.</summary>
        public void ConfigureGrid(Grid grid)
        {
            ambit_grid_desc desc = grid.ToNative();
            using Call call = Enter();
            call.Check(ambit_grid_configure(call.World, &desc));
        }

        /// <summary>Creates an isolated space, usable at once.</summary>
        public Realm CreateRealm(Grid grid)
        {
            ambit_grid_desc desc = grid.ToNative();
            using Call call = Enter();
            uint realm;
            call.Check(ambit_realm_create(call.World, &desc, &realm));
            return new Realm(realm);
        }

        /// <summary>
        /// Gives a realm new bounds and a new cell size. All that is in it or names it stays. 
        /// </summary>
        public void Regrid(Grid grid, Realm realm = default)
        {
            ambit_grid_desc desc = grid.ToNative();
            using Call call = Enter();
            call.Check(ambit_realm_regrid(call.World, realm.Value, &desc));
        }

        /// <summary>Asks the next commit to destroy a realm, and to despawn what is in it after that commit's moves.</summary>
        public void DestroyRealm(Realm realm)
        {
            using Call call = Enter();
            call.Check(ambit_realm_destroy(call.World, realm.Value));
        }

        /// <summary>Sets the most native bytes that the world may hold; 0 for no budget.</summary>
        public void SetMemoryBudget(ulong bytes)
        {
            using Call call = Enter();
            call.Check(ambit_world_set_budget(call.World, bytes));
        }

        /// <summary>Gives back native scratch memory and that of despawned entities, as is worth doing after a level has come or gone.</summary>
        public void Trim()
        {
            using Call call = Enter();
            call.Check(ambit_world_trim(call.World));
        }

        /// <summary>
        /// Checks every invariant of the world, at a cost in proportion to its size. A broken one throws with
        /// <see cref="Status.Internal"/>.
        /// </summary>
        public void Check()
        {
            using Call call = Enter();
            call.Check(ambit_world_check(call.World));
        }

        /// <summary>Begins an exclusive call. A shared one goes through <see cref="Stage.Enter"/>, which jobs do not hold up.</summary>
        internal new Call Enter()
        {
            CheckNoJobs();
            return base.Enter();
        }

        // These two have bodies in Unity alone.
        partial void CheckNoJobs();

        partial void EndJobs();

        /// <summary>The stage that a reading call was given, or else the world's own.</summary>
        internal Stage StageOrSelf(Stage? stage) => stage == null ? this
            : stage.World == this ? stage
            : throw new ArgumentException("The stage belongs to another world.", nameof(stage));

        /// <summary>The lender of an interest's or a contact list's events, or of a schedule's plan.</summary>
        internal Lender LenderOf(uint id) => lenders.GetOrAdd(id, _ => new Lender());

        internal void DropLender(uint id) => lenders.TryRemove(id, out _);

        Status Commit(ambit_commit_desc* desc)
        {
            using Call call = Enter();
            using Lender.Scope recalled = Lender.Recall(nameof(Commit));
            return call.Check(ambit_world_commit(call.World, desc));
        }
    }
}
