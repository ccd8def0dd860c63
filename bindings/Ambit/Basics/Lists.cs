#nullable enable
using System;
using System.Collections.Generic;

namespace Ambit
{
    /// <summary>The elements of a list, without a copy.</summary>
    static class Lists<T>
    {
#if NET
        public static Span<T> AsSpan(List<T> list) => System.Runtime.InteropServices.CollectionsMarshal.AsSpan(list);
#else
        // .NET Standard has no call for this. The field has one name in .NET, Mono and IL2CPP.
        static readonly System.Reflection.FieldInfo Items =
            typeof(List<T>).GetField("_items", System.Reflection.BindingFlags.Instance | System.Reflection.BindingFlags.NonPublic);

        public static Span<T> AsSpan(List<T> list) => ((T[])Items.GetValue(list)).AsSpan(0, list.Count);
#endif
    }
}
