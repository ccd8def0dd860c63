#nullable enable
using System;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>
    /// How a call ended. Methods return <see cref="Ok"/> or a warning, and throw errors in an
    /// <see cref="AmbitException"/>.
    /// </summary>
    public enum Status
    {
        /// <summary>Success.</summary>
        Ok = AMBIT_OK,
        /// <summary>Warning: the batch was carried out, except for the entities flagged as skipped.</summary>
        Skipped = AMBIT_WARNING_SKIPPED,
        /// <summary>Warning: the commit completed, but a shape written in place is invalid.</summary>
        InvalidShape = AMBIT_WARNING_INVALID_SHAPE,
        /// <summary>Warning: the import was carried out, without the owners and overrides of observers that an interest lacks.</summary>
        NoObserver = AMBIT_WARNING_NO_OBSERVER,
        /// <summary>Warning: the commit completed, but dropped a request that could never be applied.</summary>
        Dropped = AMBIT_WARNING_DROPPED,
        /// <summary>A NaN, a negative radius or another bad argument.</summary>
        Argument = AMBIT_ERROR_ARGUMENT,
        /// <summary>An entity is dead or never existed.</summary>
        Entity = AMBIT_ERROR_ENTITY,
        /// <summary>An id or an observer is unknown to this world.</summary>
        Unknown = AMBIT_ERROR_UNKNOWN,
        /// <summary>An output buffer is too small. Only calls through <c>Ambit.Native</c> end so.</summary>
        TooSmall = AMBIT_ERROR_TOO_SMALL,
        /// <summary>The system refused memory or a thread, or the world's budget would be exceeded.</summary>
        Memory = AMBIT_ERROR_MEMORY,
        /// <summary>The call would pass one of the <c>AMBIT_MAX_</c> limits.</summary>
        Limit = AMBIT_ERROR_LIMIT,
        /// <summary>The call collided with a call on another thread, and did nothing.</summary>
        Busy = AMBIT_ERROR_BUSY,
        /// <summary>The call does not fit the state of the world: no grid, a duplicate name.</summary>
        State = AMBIT_ERROR_STATE,
        /// <summary>The tick asked for is outside the history that is kept.</summary>
        History = AMBIT_ERROR_HISTORY,
        /// <summary>A fault in Ambit was caught. The world can only be disposed.</summary>
        Internal = AMBIT_ERROR_INTERNAL,
        /// <summary>The bytes are not a save, or are cut short or damaged.</summary>
        Save = AMBIT_ERROR_SAVE,
        /// <summary>The save is from a newer version of Ambit.</summary>
        Version = AMBIT_ERROR_VERSION,
        /// <summary>A component or an archetype has changed so that it cannot hold what the save has.</summary>
        Schema = AMBIT_ERROR_SCHEMA,
    }

    /// <summary>A call that the library refused, with its message. The world is as it was.</summary>
    public sealed class AmbitException : Exception
    {
        internal AmbitException(Status status, string message) : base(message) => Status = status;

        /// <summary>The kind of error.</summary>
        public Status Status { get; }
    }
}
