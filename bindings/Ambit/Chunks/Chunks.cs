#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>
    /// The chunks of a selection or a schedule, for a <c>foreach</c>. They are fetched in one native call when the
    /// loop begins. Loops may nest and may make any request, but a commit inside one throws.
    /// </summary>
    public readonly unsafe ref struct Chunks
    {
        readonly Stage stage;
        readonly Selection? selection;
        readonly Schedule? schedule;
        readonly uint firstJob, jobCount;

        internal Chunks(Stage stage, Selection? selection, Schedule? schedule = null, uint firstJob = 0, uint jobCount = 0)
        {
            this.stage = stage;
            this.selection = selection;
            this.schedule = schedule;
            this.firstJob = firstJob;
            this.jobCount = jobCount;
        }

        /// <summary>Begins a <c>foreach</c>.</summary>
        public Enumerator GetEnumerator()
        {
            if (stage == null) return default;
            Loan.Ticket ticket = Loan.Take(stage.Handle, stage.World.Lender, schedule?.Lender);
            try
            {
                using Call call = stage.Enter();
                Selection selection = this.selection ?? schedule!.SelectionNow(call);
                int status, total;
                while ((status = Fetch(call, selection, ticket.Loan, out total)) == AMBIT_ERROR_TOO_SMALL) Batch.Reserve(ref ticket.Loan.Chunks, total);
                call.Check(status);
                return new Enumerator(ticket, selection, total);
            }
            catch
            {
                ticket.Return();
                throw;
            }
        }

        int Fetch(in Call call, Selection selection, Loan loan, out int total)
        {
            Batch.Reserve(ref loan.Columns, checked(loan.Chunks.Length * selection.Columns.Length));
            fixed (ambit_chunk* buffer = loan.Chunks)
            fixed (IntPtr* pointers = loan.Columns)
            fixed (ambit_access* columns = selection.Columns)
            fixed (Id* ids = Filter.IdsOf(selection.Filter))
            {
                var chunks = new ambit_chunks
                {
                    struct_size = (uint)sizeof(ambit_chunks),
                    capacity = (uint)loan.Chunks.Length,
                    chunks = buffer,
                    columns = (void**)pointers,
                };
                ambit_filter filter = Filter.ToNative(selection.Filter, ids);
                ambit_selection native = selection.ToNative(columns, &filter);
                int status = schedule == null
                    ? ambit_selection_get_chunks(call.World, &native, &chunks)
                    : ambit_schedule_get_chunks(call.World, schedule.Value, firstJob, jobCount, &chunks);
                total = (int)chunks.total;
                return status;
            }
        }

        /// <summary>The state of a <c>foreach</c>, which disposes it.</summary>
        public ref struct Enumerator
        {
            readonly Loan.Ticket ticket;
            readonly Selection selection;
            readonly int total;
            int passed;

            internal Enumerator(Loan.Ticket ticket, Selection selection, int total)
            {
                this.ticket = ticket;
                this.selection = selection;
                this.total = total;
                passed = 0;
            }

            /// <summary>The present chunk.</summary>
            public readonly Chunk Current => new(passed > 0 ? ticket : default, selection, passed - 1);

            /// <summary>Goes to the next chunk, if there is one.</summary>
            public bool MoveNext()
            {
                if (passed == total) return false;
                passed++;
                return true;
            }

            /// <summary>Lets the next commit go ahead.</summary>
            public readonly void Dispose() => ticket.Return();
        }
    }

    public unsafe partial class Stage
    {
        /// <summary>The chunks of a selection, as of the last commit.</summary>
        public Chunks Chunks(Selection selection) => new(this, Selection.Checked(selection, World.Schema));

        /// <summary>All chunks that are due in a schedule's present plan, phase after phase.</summary>
        public Chunks Chunks(Schedule schedule) => Chunks(schedule, 0, schedule?.JobCount ?? 0);

        /// <summary>The chunks of one job of a schedule's present plan. A commit ends the plan.</summary>
        public Chunks Chunks(Schedule schedule, int job) => Chunks(schedule, job, job + 1);

        /// <summary>The chunks of the jobs from <paramref name="firstJob"/> up to, and without, <paramref name="endJob"/>.</summary>
        public Chunks Chunks(Schedule schedule, int firstJob, int endJob)
        {
            if (schedule == null) throw new ArgumentNullException(nameof(schedule));
            if (schedule.World != World) throw new ArgumentException("The schedule belongs to another world.", nameof(schedule));
            if (endJob < firstJob) throw new ArgumentOutOfRangeException(nameof(endJob), endJob, "It cannot be before firstJob.");
            return new Chunks(this, null, schedule, Unsigned(firstJob, nameof(firstJob)), (uint)(endJob - firstJob));
        }

        /// <summary>Lists or counts the entities of a selection, such as the members of a set, as one list.</summary>
        public void List(Selection selection, Results results)
        {
            using Call call = Enter();
            fixed (ambit_access* columns = Selection.Checked(selection, World.Schema).Columns)
            fixed (Id* ids = Filter.IdsOf(selection.Filter))
            {
                ambit_filter filter = Filter.ToNative(selection.Filter, ids);
                ambit_selection native = selection.ToNative(columns, &filter);
                Results.Fill(results, call, 1, new ListRequest { Kind = ListKind.Selection, Input = &native });
            }
        }
    }
}
