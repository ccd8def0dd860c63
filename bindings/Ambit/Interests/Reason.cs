#nullable enable
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>The rule that decided whether an observer sees an entity. The first that applies decides.</summary>
    public enum Reason
    {
        /// <summary>The event is not an interest's.</summary>
        None = 0,
        /// <summary>Rule 2: the observer owns the entity, or a descendant that is not hidden.</summary>
        Owned = (int)AMBIT_REASON_OWNED,
        /// <summary>Rule 1: the host hid the entity or an ancestor from the observer.</summary>
        Hidden = (int)AMBIT_REASON_HIDDEN,
        /// <summary>Rule 3: the host showed the observer the entity, or a descendant that is not hidden.</summary>
        Shown = (int)AMBIT_REASON_SHOWN,
        /// <summary>Rule 4: the entity fails the filter, or has teams and shares none with the observer.</summary>
        Filtered = (int)AMBIT_REASON_FILTERED,
        /// <summary>Rule 5: the entity is seen if its parent is.</summary>
        Parent = (int)AMBIT_REASON_PARENT,
        /// <summary>Rule 6: the entity is marked global, or is unpositioned and in no realm.</summary>
        Global = (int)AMBIT_REASON_GLOBAL,
        /// <summary>Rule 7: the entity is in none of the observer's realms.</summary>
        Realm = (int)AMBIT_REASON_REALM,
        /// <summary>Rule 8: the entity is unpositioned.</summary>
        Unpositioned = (int)AMBIT_REASON_UNPOSITIONED,
        /// <summary>Rule 9: the observer has no viewpoint. Or it is a spectator whose target is gone.</summary>
        NoViewpoint = (int)AMBIT_REASON_NO_VIEWPOINT,
        /// <summary>Rule 10: distance, or for a trigger, overlap.</summary>
        Distance = (int)AMBIT_REASON_DISTANCE,
        /// <summary>The entity left because it was despawned.</summary>
        Despawned = (int)AMBIT_REASON_DESPAWNED,
        /// <summary>In an explanation only: the rules let the entity in, but it awaits the enter budget or a resolve.</summary>
        Waiting = (int)AMBIT_REASON_WAITING,
        /// <summary>Rule 4: the entity is private.</summary>
        Private = (int)AMBIT_REASON_PRIVATE,
        /// <summary>Rule 4: the entity has no parent, and is attached, or is unpositioned and has had a parent or a position.</summary>
        Detached = (int)AMBIT_REASON_DETACHED,
        /// <summary>Rule 10: the observer is one of the entity's allies, so distance plays no part.</summary>
        Ally = (int)AMBIT_REASON_ALLY,
        /// <summary>The entity left a trigger because that was forgotten, or the entity that it follows has died or has no position.</summary>
        Forgotten = (int)AMBIT_REASON_FORGOTTEN,
        /// <summary>Rule 10: one of the observer's teams sees the entity.</summary>
        Sight = (int)AMBIT_REASON_SIGHT,
    }

    /// <summary>Why an observer sees an entity or does not.</summary>
    public readonly struct Explanation
    {
        readonly ambit_explanation native;

        internal Explanation(in ambit_explanation native) => this.native = native;

        /// <summary>Whether the entity is in the observer's set as of the last resolve.</summary>
        public bool Seen => native.seen != 0;

        /// <summary>The rule that decides, by the present settings and the last commit.</summary>
        public Reason Reason => (Reason)native.reason;

        /// <summary>From the nearest viewpoint in the entity's realm to its surface; infinite if there is none.</summary>
        public double Distance => native.distance;

        /// <inheritdoc/>
        public override string ToString() => $"{(Seen ? "Seen" : "Not seen")} ({Reason}) at a distance of {Distance}";
    }

    /// <summary>The counters of an interest.</summary>
    public readonly struct InterestStats
    {
        readonly ambit_interest_stats native;

        internal InterestStats(in ambit_interest_stats native) => this.native = native;

        /// <summary>Observers and triggers.</summary>
        public int Observers => (int)native.observers;

        /// <summary>Entities with a spatial field, as of the last commit.</summary>
        public long PositionedEntities => (long)native.positioned_entities;

        /// <summary>Entities without one, as of the last commit.</summary>
        public long UnpositionedEntities => (long)native.unpositioned_entities;

        /// <summary>How often a resolve has answered for an observer that has never had a viewpoint.</summary>
        public long ViewpointlessAnswers => (long)native.viewpointless_answers;
    }
}
