#nullable enable
using System;
using System.Threading;

namespace Ambit
{
    /// <summary>
    /// Guards memory that the library owns and the host is looking at. Loops borrow it, and the call that
    /// would free it first recalls it, which fails while it is on loan.
    /// </summary>
    sealed class Lender
    {
        const int Recalled = int.MinValue / 2;

        int borrowers;

        /// <summary>Changes as each recall ends, so that a view can tell that it is stale.</summary>
        public long Epoch { get; private set; }

        public void Borrow()
        {
            if (Interlocked.Increment(ref borrowers) > 0) return;
            Return();
            throw new AmbitException(Status.Busy, "Another thread is committing, resolving, advancing or restoring. Wait for it to finish.");
        }

        public void Return() => Interlocked.Decrement(ref borrowers);

        public Scope Recall(string call)
        {
            if (Interlocked.CompareExchange(ref borrowers, Recalled, 0) != 0)
                throw new InvalidOperationException($"{call} would free memory that a foreach is still using. Call it after the loop.");
            return new Scope(this);
        }

        public readonly ref struct Scope
        {
            readonly Lender lender;

            public Scope(Lender lender) => this.lender = lender;

            public void Dispose()
            {
                lender.Epoch++;
                Interlocked.Add(ref lender.borrowers, -Recalled);
            }
        }
    }
}
