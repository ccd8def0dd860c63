#nullable enable
using System;

namespace Ambit
{
    /// <summary>
    /// The handle of an entity. A handle is never reissued, unless a restore or a load rewinds time. The default value is no entity.
    /// </summary>
    public readonly struct Entity : IEquatable<Entity>, IComparable<Entity>
    {
        /// <summary>Wraps a handle of the C API.</summary>
        public Entity(ulong value) => Value = value;

        /// <summary>No entity.</summary>
        public static Entity None => default;

        /// <summary>The handle as the C API knows it.</summary>
        public ulong Value { get; }

        /// <summary>A dense index, unique among living entities, for the host's own arrays.</summary>
        public int Index => (int)(uint)Value;

        /// <summary>Whether two handles are the same.</summary>
        public static bool operator ==(Entity left, Entity right) => left.Value == right.Value;

        /// <summary>Whether two handles differ.</summary>
        public static bool operator !=(Entity left, Entity right) => left.Value != right.Value;

        /// <inheritdoc/>
        public bool Equals(Entity other) => this == other;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Entity other && this == other;

        /// <inheritdoc/>
        public override int GetHashCode() => Value.GetHashCode();

        /// <summary>Orders handles as queries do when they break ties.</summary>
        public int CompareTo(Entity other) => Value.CompareTo(other.Value);

        /// <inheritdoc/>
        public override string ToString() => $"Entity 0x{Value:x}";
    }
}
