#nullable enable
using System;
using System.Threading;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>
    /// One thread's way into a world. It has the calls that any number of stages can make at once: queries,
    /// reads, writes, chunks, and requests for the next commit. A <see cref="Ambit.World"/> is the stage of
    /// the thread that runs it. A stage serves one thread at a time, and dies with its world.
    /// </summary>
    /// <remarks>
    /// A method that takes <c>skipped</c> throws on a dead entity if that span is empty. Otherwise it carries
    /// out the rest of the batch, flags the dead in the span and returns <see cref="Status.Skipped"/>.
    /// </remarks>
    public unsafe partial class Stage
    {
        internal readonly WorldHandle Handle;
        readonly ambit_world* pointer;
        byte[] entityScratch = Array.Empty<byte>(), otherScratch = Array.Empty<byte>(), filterScratch = Array.Empty<byte>();
        int inCall;

        private protected Stage(WorldHandle handle)
        {
            Handle = handle;
            pointer = (ambit_world*)handle.DangerousGetHandle();
            World = (World)this;
        }

        internal Stage(World world, ambit_world* pointer)
        {
            Handle = world.Handle;
            this.pointer = pointer;
            World = world;
        }

        /// <summary>The world that this is a stage of.</summary>
        public World World { get; }

        /// <summary>The message of the last warning or error on this stage.</summary>
        public string Message
        {
            get
            {
                using Call call = Enter();
                return Library.Text(ambit_world_message(call.World));
            }
        }

        /// <summary>
        /// The pointer that the functions of <c>Ambit.Native</c> take, for native code and unsafe jobs. Nothing
        /// guards it: keep the world reachable and undisposed while it is in use, and commit through
        /// <see cref="World.Commit()"/> only.
        /// </summary>
        public ambit_world* Pointer
        {
            get
            {
                Handle.ThrowIfDisposed();
                return pointer;
            }
        }

        /// <summary>
        /// Says which job this stage is running. A commit applies requests by rising job number, so the outcome
        /// does not depend on which thread ran what. Number the jobs between two commits without repeats.
        /// </summary>
        public void SetJob(long job)
        {
            if (job < 0) throw new ArgumentOutOfRangeException(nameof(job), job, "It cannot be negative.");
            using Call call = Enter();
            call.Check(ambit_stage_set_job(call.World, (ulong)job));
        }

        internal static uint Unsigned(int value, string name) =>
            value >= 0 ? (uint)value : throw new ArgumentOutOfRangeException(name, value, "It cannot be negative.");

        /// <summary>Claims this stage, its scratch memory and its message, and keeps the world alive meanwhile.</summary>
        internal Call Enter()
        {
            Handle.Hold();
            if (Interlocked.Exchange(ref inCall, 1) == 0) return new Call(this, pointer);
            Handle.DangerousRelease();
            throw new AmbitException(Status.Busy, "Another call is running on this world or stage. Give each thread a stage of its own.");
        }

        internal void Leave()
        {
            Volatile.Write(ref inCall, 0);
            Handle.DangerousRelease();
        }

        /// <summary>Handles as a packed array, for <c>fixed</c>, within a call.</summary>
        internal ref byte Packed(in Batch<Entity> entities, int count, string name) => ref entities.Packed(count, name, ref entityScratch);

        internal ref byte Packed(in Batch<Entity> entities) => ref Packed(entities, entities.Count, nameof(entities));

        /// <summary>Observers as a packed array, for <c>fixed</c>, within a call.</summary>
        internal ref byte Packed(in Batch<ulong> observers) => ref observers.Packed(observers.Count, nameof(observers), ref otherScratch);
    }

    /// <summary>The scope of one call into the library.</summary>
    readonly unsafe ref struct Call
    {
        public readonly ambit_world* World;
        readonly Stage stage;

        public Schema Schema => stage.World.Schema;

        public Call(Stage stage, ambit_world* world)
        {
            this.stage = stage;
            World = world;
        }

        /// <summary>Throws an error, and returns success or a warning.</summary>
        public Status Check(int status)
        {
            // Only calls on the world itself reach the workers.
            if (stage == stage.World) stage.Handle.Hook?.ThrowFault();
            return status >= 0 ? (Status)status : throw new AmbitException((Status)status, Library.Text(ambit_world_message(World)));
        }

        public void Dispose() => stage.Leave();
    }
}
