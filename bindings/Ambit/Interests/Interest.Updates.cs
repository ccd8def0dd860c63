#nullable enable
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    // Choosing what fits in each observer's packet. These need InterestOptions.Updates.
    public sealed unsafe partial class Interest
    {
        /// <summary>
        /// Gives each observer a turn, and lists what to send it now, by falling priority. Those entities then count as
        /// sent. <see cref="Results.Unsent"/> says which of their components to send.
        /// </summary>
        /// <param name="observers">Each at most once.</param>
        /// <param name="results">Receives a list for each observer.</param>
        /// <param name="count">The most entities, for all or for each. Left out, there is no limit.</param>
        /// <param name="bytes">The most bytes, for all or for each. An observer's first entity always fits.</param>
        public void TakeUpdates(Batch<ulong> observers, Results results, Batch<int> count = default, Batch<int> bytes = default)
        {
            int length = observers.Count;
            using Call call = world.Enter();
            fixed (byte* ids = &world.Packed(observers), counts = &count.Optional(length, nameof(count)), sizes = &bytes.Optional(length, nameof(bytes)))
            {
                var budget = new ambit_budget
                {
                    struct_size = (uint)sizeof(ambit_budget),
                    flags = (counts == null ? 0 : AMBIT_BUDGET_COUNT) | (sizes == null ? 0 : AMBIT_BUDGET_SIZE),
                    counts = Unsigned(count, counts, nameof(count)),
                    count_stride = count.Stride,
                    sizes = Unsigned(bytes, sizes, nameof(bytes)),
                    size_stride = bytes.Stride,
                };
                var request = new ListRequest { Kind = ListKind.Updates, Id = Value, Input = ids, Number = (uint)length, Budget = &budget };
                Results.Fill(results, call, length, request);
            }
        }

        /// <summary>
        /// Hands entities back, each for an observer, as when a packet is lost: all their components are unsent again.
        /// One that is dead, or that the observer does not see, is harmless.
        /// </summary>
        public void ReturnUpdates(Batch<Entity> entities, Batch<ulong> observers) =>
            Set(entities, observers, nameof(observers), default, 0,
                a => ambit_interest_return_updates(a.World, a.Interest, a.Entities, a.Count, (ulong*)a.Values, a.Stride));

        static uint* Unsigned(in Batch<int> values, byte* first, string name)
        {
            for (long i = 0; i < values.Count; i++) Stage.Unsigned(*(int*)(first + i * values.Stride), name);
            return (uint*)first;
        }
    }
}
