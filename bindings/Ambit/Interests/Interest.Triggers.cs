#nullable enable
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    // Triggers. Each call that sets one replaces both what it follows and its sweep.
    public sealed unsafe partial class Interest
    {
        /// <summary>
        /// Adds or moves triggers. A trigger holds what a radius query would find, with no rule and no hysteresis.
        /// It is read and forgotten like an observer, and cannot share an id with one.
        /// </summary>
        /// <param name="triggers">Their ids.</param>
        /// <param name="centres">One for all, or one each. A trigger that followed an entity ceases to.</param>
        /// <param name="radius">One for all, or one each.</param>
        /// <param name="filter">Which entities they hold. With null, one that is moved keeps its own.</param>
        /// <param name="realm">One for all, or one each; realm 0 if left out.</param>
        /// <param name="ignoredAxis">The axis that they ignore.</param>
        /// <param name="sweep">
        /// The longest move that is swept, or 0 for none; give it with every call. An entity that has passed right through a
        /// trigger since the last resolve enters at this one, and leaves at the next. A longer move is a teleport.
        /// </param>
        public void SetTriggerSpheres<T>(Batch<ulong> triggers, Batch<T> centres, Lengths radius, Filter? filter = null, Batch<Realm> realm = default,
            Axis ignoredAxis = Axis.None, double sweep = 0) where T : unmanaged
        {
            int count = triggers.Count;
            fixed (byte* first = &centres.Input(count, nameof(centres)), realms = &realm.Optional(count, nameof(realm)))
                SetSpheres(triggers, Shapes.Points(count, centres, first, realm, realms), radius, filter, ignoredAxis, TriggerOptions(sweep, null, 0));
        }

        /// <inheritdoc cref="SetTriggerSpheres{T}(Batch{ulong}, Batch{T}, Lengths, Filter, Batch{Realm}, Axis, double)"/>
        public void SetTriggerSpheres<T>(Batch<ulong> triggers, T[] centres, Lengths radius, Filter? filter = null, Batch<Realm> realm = default,
            Axis ignoredAxis = Axis.None, double sweep = 0) where T : unmanaged =>
            SetTriggerSpheres(triggers, Batch.Of(centres), radius, filter, realm, ignoredAxis, sweep);

        /// <summary>
        /// As <c>SetTriggerSpheres</c>, for triggers that each follow a living entity, also across realms, and leave it out.
        /// One whose entity dies or loses its position stays, and holds nothing.
        /// </summary>
        public void SetTriggerSpheresAround(Batch<ulong> triggers, Batch<Entity> entities, Lengths radius, Filter? filter = null,
            Axis ignoredAxis = Axis.None, double sweep = 0)
        {
            ambit_points centres = Shapes.Askers(triggers.Count, radius.Format ?? Format.Float3);
            fixed (byte* followed = &entities.Input(triggers.Count, nameof(entities)))
                SetSpheres(triggers, centres, radius, filter, ignoredAxis, TriggerOptions(sweep, followed, entities.Stride));
        }

        /// <summary>
        /// Adds or moves triggers that hold what a box query would find. With <paramref name="follows"/> and no realm, each
        /// box is measured from the centre of an entity, which it follows and leaves out. The other arguments are those of
        /// <c>SetTriggerSpheres</c>.
        /// </summary>
        public void SetTriggerBoxes<T>(Batch<ulong> triggers, Batch<T> boxes, BoxLayout layout, Filter? filter = null, Batch<Realm> realm = default,
            Axis ignoredAxis = Axis.None, double sweep = 0, Batch<Entity> follows = default) where T : unmanaged
        {
            int count = triggers.Count;
            using Call call = world.Enter();
            fixed (byte* ids = &world.Packed(triggers), first = &boxes.Input(count, nameof(boxes)), realms = &realm.Optional(count, nameof(realm)))
            fixed (byte* followed = &follows.Optional(count, nameof(follows)))
            fixed (Id* filterIds = Filter.IdsOf(filter))
            {
                ambit_query_options options = TriggerOptions(sweep, followed, follows.Stride);
                ambit_boxes native = Shapes.Boxes(count, boxes, first, layout, realm, realms);
                native.ignored_axis = (uint)ignoredAxis;
                native.options = &options;
                if (filter != null) native.flags |= AMBIT_CLEAR_FILTER;
                ambit_filter passes = Filter.ToNative(filter, filterIds);
                call.Check(ambit_trigger_set_boxes(call.World, Value, (ulong*)ids, &native, &passes));
            }
        }

        /// <inheritdoc cref="SetTriggerBoxes{T}(Batch{ulong}, Batch{T}, BoxLayout, Filter, Batch{Realm}, Axis, double, Batch{Entity})"/>
        public void SetTriggerBoxes<T>(Batch<ulong> triggers, T[] boxes, BoxLayout layout, Filter? filter = null, Batch<Realm> realm = default,
            Axis ignoredAxis = Axis.None, double sweep = 0, Batch<Entity> follows = default) where T : unmanaged =>
            SetTriggerBoxes(triggers, Batch.Of(boxes), layout, filter, realm, ignoredAxis, sweep, follows);

        static ambit_query_options TriggerOptions(double sweep, byte* followed, uint stride) =>
            new() { struct_size = (uint)sizeof(ambit_query_options), sweep = sweep, askers = (ulong*)followed, asker_stride = stride };

        void SetSpheres(in Batch<ulong> triggers, in ambit_points centres, in Lengths radius, Filter? filter, Axis ignoredAxis,
            ambit_query_options options)
        {
            using Call call = world.Enter();
            fixed (byte* ids = &world.Packed(triggers), radii = &radius.Each(triggers.Count, (Format)centres.format, nameof(radius)))
            fixed (Id* filterIds = Filter.IdsOf(filter))
            {
                ambit_spheres spheres = Shapes.Spheres(centres, radius, radii);
                spheres.ignored_axis = (uint)ignoredAxis;
                spheres.options = &options;
                if (filter != null) spheres.flags |= AMBIT_CLEAR_FILTER;
                ambit_filter passes = Filter.ToNative(filter, filterIds);
                call.Check(ambit_trigger_set_spheres(call.World, Value, (ulong*)ids, &spheres, &passes));
            }
        }
    }
}
