#nullable enable
using System;
using Ambit.Native;

namespace Ambit
{
    /// <summary>
    /// What one <c>foreach</c> holds: the world alive, its memory in place, and buffers for chunks. Enumerators
    /// are structs, which can be copied and kept, so they hold a ticket that goes void when the loan ends.
    /// Ended loans are kept per thread, and used again.
    /// </summary>
    sealed class Loan
    {
        [ThreadStatic] static Loan? spare;

        public ambit_chunk[] Chunks = Array.Empty<ambit_chunk>();
        public IntPtr[] Columns = Array.Empty<IntPtr>();

        Loan? next;
        WorldHandle? handle;
        Lender? first, second;
        long serial;

        public static Ticket Take(WorldHandle handle, Lender first, Lender? second)
        {
            Loan loan = spare ?? new Loan();
            handle.Hold();
            (spare, loan.next, loan.handle) = (loan.next, null, handle);
            try
            {
                first.Borrow();
                loan.first = first;
                second?.Borrow();
                loan.second = second;
                return new Ticket(loan);
            }
            catch
            {
                loan.End();
                throw;
            }
        }

        /// <summary>Borrows events that were asked for when the epochs of their lenders added up to <paramref name="epoch"/>.</summary>
        public static Ticket TakeEvents(WorldHandle handle, Lender lender, Lender? timeline, long epoch)
        {
            Ticket ticket = Take(handle, lender, timeline);
            if (lender.Epoch + (timeline?.Epoch ?? 0) == epoch) return ticket;
            ticket.Return();
            throw new InvalidOperationException("These events ended at a later commit or resolve, or at a restore or a load. Ask for them again.");
        }

        public static InvalidOperationException Ended() => new("Chunks and events can be used only inside their foreach.");

        void End()
        {
            serial++;
            first?.Return();
            second?.Return();
            handle!.DangerousRelease();
            (handle, first, second) = (null, null, null);
            (next, spare) = (spare, this);
        }

        public readonly struct Ticket
        {
            readonly Loan? loan;
            readonly long serial;

            public Ticket(Loan loan) => (this.loan, serial) = (loan, loan.serial);

            public bool IsValid => loan != null && loan.serial == serial;

            public Loan Loan => IsValid ? loan! : throw Ended();

            public void Return()
            {
                if (IsValid) loan!.End();
            }
        }
    }
}
