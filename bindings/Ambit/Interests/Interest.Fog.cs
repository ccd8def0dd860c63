#nullable enable
using System;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    // Fog of war. These need InterestOptions.Sight.
    public sealed unsafe partial class Interest
    {
        /// <summary>
        /// Gives each entity a sight radius and the mask of the teams that it sees for, or takes its sight away with a mask of 0.
        /// Those teams see what is within the radius of its centre, with the interest's hysteresis, unless that fails the interest's
        /// filter, is private, or has teams that they are not among. Observers see what their teams do (rule 10).
        /// </summary>
        public Status SetSight(Batch<Entity> entities, Batch<double> radii, Batch<ulong> teams, Span<bool> skipped = default)
        {
            int count = entities.Count;
            using Call call = world.Enter();
            fixed (byte* handles = &world.Packed(entities), lengths = &radii.Input(count, nameof(radii)), masks = &teams.Input(count, nameof(teams)))
            fixed (bool* flags = &Batch.Output(skipped, count, nameof(skipped)))
            {
                return call.Check(ambit_interest_set_sight(call.World, Value, (ulong*)handles, (uint)count,
                    (double*)lengths, radii.Stride, (ulong*)masks, teams.Stride, (byte*)flags));
            }
        }

        /// <summary>
        /// Reads the mask of the teams that saw each entity at the last resolve. It is 0 for one that is skipped, or was
        /// spawned since.
        /// </summary>
        public Status ReadFog(Batch<Entity> entities, Span<ulong> teams, Span<bool> skipped = default, Stage? stage = null)
        {
            int count = entities.Count;
            if (teams.Length < count) throw Batch.WrongLength(nameof(teams), teams.Length, count);
            stage = On(stage);
            using Call call = stage.Enter();
            fixed (byte* handles = &stage.Packed(entities))
            fixed (ulong* masks = teams)
            fixed (bool* flags = &Batch.Output(skipped, count, nameof(skipped)))
                return call.Check(ambit_interest_read_fog(call.World, Value, (ulong*)handles, (uint)count, masks, (byte*)flags));
        }
    }
}
