#nullable enable
using System;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    // Reading back an interest's settings. These allocate.
    public sealed unsafe partial class Interest
    {
        /// <summary>A copy of the options.</summary>
        public InterestOptions GetOptions(Stage? stage = null)
        {
            var desc = new ambit_interest_desc { struct_size = (uint)sizeof(ambit_interest_desc) };
            using Call call = On(stage).Enter();
            call.Check(ambit_interest_describe(call.World, Value, &desc));
            return InterestOptions.From(desc);
        }

        /// <summary>The radius and the hysteresis.</summary>
        public (double Radius, double Hysteresis) GetRadius(Stage? stage = null)
        {
            using Call call = On(stage).Enter();
            double radius, hysteresis;
            call.Check(ambit_interest_get_radius(call.World, Value, &radius, &hysteresis));
            return (radius, hysteresis);
        }

        /// <summary>The ids of all observers and triggers.</summary>
        public ulong[] GetObservers(Stage? stage = null)
        {
            var results = new Results(Report.UserIds);
            using Call call = On(stage).Enter();
            Results.Fill(results, call, 1, new ListRequest { Kind = ListKind.AllObservers, Id = Value });
            return results.AllUserIds.ToArray();
        }

        /// <summary>All that is set for an observer or a trigger.</summary>
        public ObserverInfo DescribeObserver(ulong observer, Stage? stage = null)
        {
            var settings = new ambit_observer_settings { struct_size = (uint)sizeof(ambit_observer_settings) };
            using Call call = On(stage).Enter();
            call.Check(ambit_observer_describe(call.World, Value, observer, &settings));
            return new ObserverInfo(settings);
        }

        /// <summary>Reads each entity's settings. Overrides are kept with the observers.</summary>
        public Status GetRules(Batch<Entity> entities, Span<EntityRules> rules, Span<bool> skipped = default, Stage? stage = null)
        {
            int count = entities.Count;
            if (rules.Length < count) throw Batch.WrongLength(nameof(rules), rules.Length, count);
            stage = On(stage);
            using Call call = stage.Enter();
            fixed (byte* handles = &stage.Packed(entities), global = new byte[count], isPrivate = new byte[count], attached = new byte[count])
            fixed (bool* flags = &Batch.Output(skipped, count, nameof(skipped)))
            fixed (uint* settings = new uint[count])
            fixed (ulong* owners = new ulong[count], teams = new ulong[count], parents = new ulong[count], allies = new ulong[count])
            fixed (ulong* sightTeams = new ulong[count])
            fixed (double* ranges = new double[count], weights = new double[count], sightRadii = new double[count])
            {
                var native = new ambit_entity_settings
                {
                    struct_size = (uint)sizeof(ambit_entity_settings),
                    settings = settings,
                    owners = owners,
                    teams = teams,
                    parents = parents,
                    is_global = global,
                    ranges = ranges,
                    is_private = isPrivate,
                    is_attached = attached,
                    allies = allies,
                    weights = weights,
                    sight_radii = sightRadii,
                    sight_teams = sightTeams,
                };
                Status status = call.Check(ambit_interest_get_settings(call.World, Value, (ulong*)handles, (uint)count, &native, (byte*)flags));
                for (int i = 0; i < count; i++) rules[i] = new EntityRules(native, i);
                return status;
            }
        }
    }

    /// <summary>The settings that an interest keeps for one entity.</summary>
    public readonly unsafe struct EntityRules
    {
        internal EntityRules(in ambit_entity_settings all, int i)
        {
            Owner = (all.settings[i] & AMBIT_SETTING_OWNER) == 0 ? null : all.owners[i];
            Range = (all.settings[i] & AMBIT_SETTING_RANGE) == 0 ? null : all.ranges[i];
            (Teams, Parent, IsGlobal) = (all.teams[i], new Entity(all.parents[i]), all.is_global[i] != 0);
            (IsPrivate, IsAttached, Allies, Weight) = (all.is_private[i] != 0, all.is_attached[i] != 0, all.allies[i], all.weights[i]);
            Sight = all.sight_teams[i] == 0 ? null : (all.sight_radii[i], all.sight_teams[i]);
        }

        /// <summary>The observer that owns it.</summary>
        public ulong? Owner { get; }

        /// <summary>Its own range.</summary>
        public double? Range { get; }

        /// <summary>Its team mask.</summary>
        public ulong Teams { get; }

        /// <summary>Its parent, or <see cref="Entity.None"/>.</summary>
        public Entity Parent { get; }

        /// <summary>Whether it is marked global.</summary>
        public bool IsGlobal { get; }

        /// <summary>Whether it is private.</summary>
        public bool IsPrivate { get; }

        /// <summary>Whether it is attached.</summary>
        public bool IsAttached { get; }

        /// <summary>Its mask of allies.</summary>
        public ulong Allies { get; }

        /// <summary>Its weight, for updates and the enter budget.</summary>
        public double Weight { get; }

        /// <summary>Its sight radius, and the mask of the teams that it sees for.</summary>
        public (double Radius, ulong Teams)? Sight { get; }
    }

    /// <summary>All that is set for an observer or a trigger.</summary>
    public sealed unsafe class ObserverInfo
    {
        internal ObserverInfo(ambit_observer_settings native)
        {
            (Teams, Realm) = (native.teams, new Realm(native.realm));
            HasTeams = native.has_teams != 0;
            HadViewpoint = native.had_viewpoint != 0;
            IgnoredAxis = (Axis)native.ignored_axis;
            Radius = (native.settings & AMBIT_SETTING_RADIUS) == 0 ? null : native.radius;
            Hysteresis = (native.settings & AMBIT_SETTING_HYSTERESIS) == 0 ? null : native.hysteresis;
            Factor = native.factor;
            Target = (native.settings & AMBIT_SETTING_SPECTATING) == 0 ? null : native.target;
            Follows = new Entity(native.follows);
            Sweep = native.sweep;
            Viewpoints = new (int, Double3, Realm, Entity)[native.viewpoint_count];
            for (int i = 0; i < Viewpoints.Length; i++)
            {
                ambit_viewpoint* each = native.viewpoints + i;
                Viewpoints[i] = ((int)each->viewpoint, *(Double3*)each->point, new Realm(each->realm), new Entity(each->follows));
            }
            Overrides = new (Entity, Override)[native.override_count];
            for (int i = 0; i < Overrides.Length; i++) Overrides[i] = (new Entity(native.overridden[i]), (Override)native.modes[i]);
            if (native.trigger == AMBIT_TRIGGER_SPHERE) Sphere = (*(Double3*)native.min, native.radius);
            if (native.trigger == AMBIT_TRIGGER_BOX) Box = (*(Double3*)native.min, *(Double3*)native.max);
            if (native.trigger != AMBIT_TRIGGER_NONE) Filter = Filter.From(native.filter);
        }

        /// <summary>Its team mask, or 0 if it has none.</summary>
        public ulong Teams { get; }

        /// <summary>Whether it has been given a team mask.</summary>
        public bool HasTeams { get; }

        /// <summary>Whether it has ever had a viewpoint.</summary>
        public bool HadViewpoint { get; }

        /// <summary>Its own realm, or <see cref="Realm.None"/>.</summary>
        public Realm Realm { get; }

        /// <summary>An observer's own radius.</summary>
        public double? Radius { get; }

        /// <summary>An observer's own hysteresis.</summary>
        public double? Hysteresis { get; }

        /// <summary>An observer's factor for its radius and for every entity's range.</summary>
        public double Factor { get; }

        /// <summary>The observer that it spectates. That is its own id once the target has been forgotten.</summary>
        public ulong? Target { get; }

        /// <summary>Its viewpoints as of the last commit, each with the entity that it follows or <see cref="Entity.None"/>.</summary>
        public (int Number, Double3 Point, Realm Realm, Entity Follows)[] Viewpoints { get; }

        /// <summary>The living entities that it is shown or has hidden.</summary>
        public (Entity Entity, Override Mode)[] Overrides { get; }

        /// <summary>The volume of a trigger that is a sphere.</summary>
        public (Double3 Centre, double Radius)? Sphere { get; }

        /// <summary>The volume of a trigger that is a box.</summary>
        public (Double3 Min, Double3 Max)? Box { get; }

        /// <summary>The entity that a trigger follows, or <see cref="Entity.None"/>. Its volume is measured from that one's centre.</summary>
        public Entity Follows { get; }

        /// <summary>The longest move that a trigger sweeps, or 0.</summary>
        public double Sweep { get; }

        /// <summary>The axis that a trigger that is a sphere ignores.</summary>
        public Axis IgnoredAxis { get; }

        /// <summary>The filter of a trigger.</summary>
        public Filter? Filter { get; }
    }
}
