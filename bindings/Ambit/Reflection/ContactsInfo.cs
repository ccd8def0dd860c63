#nullable enable
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>What a contact list was created with.</summary>
    public sealed unsafe class ContactsInfo
    {
        internal ContactsInfo(in ambit_pairs_desc desc)
        {
            Distance = desc.distance;
            First = Filter.From(desc.first);
            Second = desc.second == null ? null : Filter.From(desc.second);
            Realm = new Realm(desc.realm);
            IgnoredAxis = (Axis)desc.ignored_axis;
            WithStatic = (desc.flags & AMBIT_PAIRS_STATIC) != 0;
        }

        /// <summary>The most that the surfaces of a pair are apart.</summary>
        public double Distance { get; }

        /// <summary>What the first entity of a pair passes.</summary>
        public Filter First { get; }

        /// <summary>What the second passes; null for the same as the first.</summary>
        public Filter? Second { get; }

        /// <summary>Where it looks.</summary>
        public Realm Realm { get; }

        /// <summary>The axis that distances ignore.</summary>
        public Axis IgnoredAxis { get; }

        /// <summary>Whether it holds pairs of two static entities too.</summary>
        public bool WithStatic { get; }
    }
}
