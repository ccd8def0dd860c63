#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using Ambit.Native;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>
    /// Tells a load or an import what has become of a component since the bytes were written. It names the component as the bytes
    /// do, and is harmless if they lack it. The history of one that is resized or given values starts anew.
    /// </summary>
    public sealed unsafe class Conversion
    {
        readonly byte[] name;
        readonly byte[]? newName;
        readonly uint how;
        readonly (uint Component, Type Type, int Size, byte[] Entities, byte[] Values)? given;

        Conversion(string name, string? newName, uint how, (uint, Type, int, byte[], byte[])? given = null)
        {
            this.name = Library.Terminated(name);
            this.newName = newName == null ? null : Library.Terminated(newName);
            this.how = how;
            this.given = given;
        }

        /// <summary>
        /// Leaves a component's values out. It stays registered, under <paramref name="newName"/> if that is given, so
        /// that a filter or a schedule that names it still loads. A spatial component cannot be dropped.
        /// </summary>
        public static Conversion Drop(string name, string? newName = null) => new(name, newName, AMBIT_CONVERT_DROP);

        /// <summary>Gives a component's values to one of another name and the same size.</summary>
        public static Conversion Rename(string name, string newName) => new(name, newName ?? throw new ArgumentNullException(nameof(newName)), 0);

        /// <summary>Keeps the leading bytes of each value of a resized component, and takes the rest from its default.</summary>
        public static Conversion KeepBytes(string name, string? newName = null) => new(name, newName, AMBIT_CONVERT_KEEP_BYTES);

        /// <summary>Gives entities new values of a component, which are copied now.</summary>
        /// <param name="name">Its name in the bytes.</param>
        /// <param name="component">What it has become, in the world that loads.</param>
        /// <param name="entities">The handles that they have in the bytes.</param>
        /// <param name="values">One for all, or one each.</param>
        /// <param name="keepBytes">
        /// Whether other entities keep their leading bytes. Otherwise, if the size has changed, all that have the component are needed.
        /// </param>
        public static Conversion Replace<T>(string name, Component<T> component, Batch<Entity> entities, Batch<T> values, bool keepBytes = false)
            where T : unmanaged
        {
            byte[] handles = entities.ToBytes(entities.Count, nameof(entities));
            byte[] copies = values.ToBytes(entities.Count, nameof(values));
            return new(name, null, keepBytes ? AMBIT_CONVERT_KEEP_BYTES : 0, (component.Value, typeof(T), sizeof(T), handles, copies));
        }

        internal ambit_conversion ToNative(Schema schema, PinnedConversions pins)
        {
            var native = new ambit_conversion { name = pins.Pin(name), new_name = pins.Pin(newName), how = how };
            if (given is not var (component, type, size, entities, values)) return native;
            native.new_name = pins.Pin(Library.Terminated(schema.NameOf(schema.Checked(component, type, size))));
            native.count = (uint)(entities.Length / sizeof(Entity));
            native.entities = (ulong*)pins.Pin(entities);
            native.values = pins.Pin(values);
            return native;
        }
    }

    /// <summary>Conversions as C takes them, which stay in place until this is disposed.</summary>
    sealed unsafe class PinnedConversions : IDisposable
    {
        readonly List<GCHandle> pins = new();

        public PinnedConversions(ReadOnlySpan<Conversion> conversions, Schema schema)
        {
            if (conversions.IsEmpty) return;
            try
            {
                First = (ambit_conversion*)Pin(new byte[conversions.Length * sizeof(ambit_conversion)]);
                for (int i = 0; i < conversions.Length; i++)
                    First[i] = (conversions[i] ?? throw new ArgumentNullException(nameof(conversions))).ToNative(schema, this);
            }
            catch
            {
                Dispose();
                throw;
            }
        }

        public ambit_conversion* First { get; }

        public byte* Pin(byte[]? array)
        {
            if (array == null) return null;
            GCHandle pin = GCHandle.Alloc(array, GCHandleType.Pinned);
            pins.Add(pin);
            return (byte*)pin.AddrOfPinnedObject();
        }

        public void Dispose()
        {
            foreach (GCHandle pin in pins) pin.Free();
        }
    }
}
