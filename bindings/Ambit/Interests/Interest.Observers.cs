#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>Settings of an observer that can be taken away.</summary>
    [Flags]
    public enum ObserverSettings
    {
        /// <summary>Its own radius.</summary>
        Radius = (int)AMBIT_SETTING_RADIUS,
        /// <summary>Its own hysteresis.</summary>
        Hysteresis = (int)AMBIT_SETTING_HYSTERESIS,
        /// <summary>Its teams.</summary>
        Teams = (int)AMBIT_SETTING_TEAMS,
        /// <summary>Its viewpoints, and the memory that it had any. It is then as <see cref="InterestOptions.Viewpointless"/> says.</summary>
        Viewpoints = (int)AMBIT_SETTING_VIEWPOINTS,
        /// <summary>That it spectates another.</summary>
        Spectating = (int)AMBIT_SETTING_SPECTATING,
    }

    // Observers, their viewpoints and settings.
    public sealed unsafe partial class Interest
    {
        delegate int ObserverSetter(ambit_world* world, uint interest, ulong* observers, uint count, void* values, uint stride);

        /// <summary>Adds observers, which start with no viewpoint and no team. Adding one that is known changes nothing.</summary>
        public void AddObservers(Batch<ulong> observers)
        {
            using Call call = world.Enter();
            fixed (byte* ids = &world.Packed(observers)) call.Check(ambit_observer_add(call.World, Value, (ulong*)ids, (uint)observers.Count));
        }

        /// <summary>
        /// Forgets observers or triggers. An observer goes at once, without events. What a trigger holds leaves at the next resolve.
        /// <paramref name="known"/> is optional, and receives whether each was known.
        /// </summary>
        public void Forget(Batch<ulong> observers, Span<bool> known = default)
        {
            using Call call = world.Enter();
            fixed (byte* ids = &world.Packed(observers))
            fixed (bool* flags = &Batch.Output(known, observers.Count, nameof(known)))
                call.Check(ambit_observer_forget(call.World, Value, (ulong*)ids, (uint)observers.Count, (byte*)flags));
        }

        /// <summary>
        /// Puts one viewpoint of each observer at a point. <paramref name="viewpoint"/> says which, from 0 to 63; an
        /// observer sees the union of its viewpoints.
        /// </summary>
        public void SetViewpoints<T>(Batch<ulong> observers, Batch<T> points, int viewpoint = 0, Batch<Realm> realm = default) where T : unmanaged
        {
            int count = observers.Count;
            using Call call = world.Enter();
            fixed (byte* ids = &world.Packed(observers), first = &points.Input(count, nameof(points)), realms = &realm.Optional(count, nameof(realm)))
            {
                ambit_points native = Shapes.Points(count, points, first, realm, realms);
                call.Check(ambit_observer_set_viewpoints(call.World, Value, Stage.Unsigned(viewpoint, nameof(viewpoint)), (ulong*)ids, &native));
            }
        }

        /// <inheritdoc cref="SetViewpoints{T}(Batch{ulong}, Batch{T}, int, Batch{Realm})"/>
        public void SetViewpoints<T>(Batch<ulong> observers, T[] points, int viewpoint = 0, Batch<Realm> realm = default) where T : unmanaged =>
            SetViewpoints(observers, Batch.Of(points), viewpoint, realm);

        /// <summary>
        /// Makes one viewpoint of each observer follow a positioned entity, also across realms. If the entity dies
        /// or loses its position, the viewpoint stays where it last was.
        /// </summary>
        public Status Follow(Batch<ulong> observers, Batch<Entity> entities, int viewpoint = 0, Span<bool> skipped = default)
        {
            int count = observers.Count;
            uint which = Stage.Unsigned(viewpoint, nameof(viewpoint));
            using Call call = world.Enter();
            fixed (byte* ids = &world.Packed(observers), handles = &world.Packed(entities, count, nameof(entities)))
            fixed (bool* flags = &Batch.Output(skipped, count, nameof(skipped)))
                return call.Check(ambit_observer_follow(call.World, Value, which, (ulong*)ids, (ulong*)handles, (uint)count, (byte*)flags));
        }

        /// <summary>Removes one viewpoint of each observer. One that is left with none sees nothing by position.</summary>
        public void RemoveViewpoints(Batch<ulong> observers, int viewpoint = 0)
        {
            uint which = Stage.Unsigned(viewpoint, nameof(viewpoint));
            using Call call = world.Enter();
            fixed (byte* ids = &world.Packed(observers))
                call.Check(ambit_observer_remove_viewpoints(call.World, Value, which, (ulong*)ids, (uint)observers.Count));
        }

        /// <summary>Gives each observer a radius of its own, in place of the interest's.</summary>
        public void SetObserverRadii(Batch<ulong> observers, Batch<double> radii) => Set(observers, radii, nameof(radii),
            (world, id, ids, count, values, stride) => ambit_observer_set_radii(world, id, ids, count, (double*)values, stride));

        /// <summary>Gives each observer a hysteresis of its own, in place of the interest's.</summary>
        public void SetObserverHysteresis(Batch<ulong> observers, Batch<double> hysteresis) => Set(observers, hysteresis, nameof(hysteresis),
            (world, id, ids, count, values, stride) => ambit_observer_set_hysteresis(world, id, ids, count, (double*)values, stride));

        /// <summary>Sets each observer's team mask, for rules 4 and 10. At first it has no team, and sees only entities that have none.</summary>
        public void SetObserverTeams(Batch<ulong> observers, Batch<ulong> teams) => Set(observers, teams, nameof(teams),
            (world, id, ids, count, values, stride) => ambit_observer_set_teams(world, id, ids, count, (ulong*)values, stride));

        /// <summary>Gives each observer a realm of its own, beside those of its viewpoints (rule 7), or <see cref="Realm.None"/>.</summary>
        public void SetObserverRealms(Batch<ulong> observers, Batch<Realm> realms) => Set(observers, realms, nameof(realms),
            (world, id, ids, count, values, stride) => ambit_observer_set_realms(world, id, ids, count, (uint*)values, stride));

        /// <summary>
        /// Gives each observer a factor for its radius and for every entity's range: above 1 for a scope, and below 1 when
        /// it is blinded. It is 0 or from 1e-9 to 1e9, and 1 at first.
        /// </summary>
        public void SetFactors(Batch<ulong> observers, Batch<double> factors) => Set(observers, factors, nameof(factors),
            (world, id, ids, count, values, stride) => ambit_observer_set_factors(world, id, ids, count, (double*)values, stride));

        /// <summary>
        /// Makes each observer see just what its target sees, with events and updates of its own. It sees nothing once its
        /// target is forgotten, or if the targets make a cycle. Unsetting <see cref="ObserverSettings.Spectating"/> ends this.
        /// </summary>
        public void Spectate(Batch<ulong> observers, Batch<ulong> targets) => Set(observers, targets, nameof(targets),
            (world, id, ids, count, values, stride) => ambit_observer_spectate(world, id, ids, count, (ulong*)values, stride));

        /// <summary>Makes some settings of observers as they were at first.</summary>
        public void Unset(Batch<ulong> observers, ObserverSettings settings)
        {
            using Call call = world.Enter();
            fixed (byte* ids = &world.Packed(observers))
                call.Check(ambit_observer_unset(call.World, Value, (uint)settings, (ulong*)ids, (uint)observers.Count));
        }

        void Set<T>(in Batch<ulong> observers, in Batch<T> values, string name, ObserverSetter set) where T : unmanaged
        {
            using Call call = world.Enter();
            fixed (byte* ids = &world.Packed(observers), first = &values.Input(observers.Count, name))
                call.Check(set(call.World, Value, (ulong*)ids, (uint)observers.Count, first, values.Stride));
        }
    }
}
