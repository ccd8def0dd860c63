#nullable enable
using System;
using System.Collections.Concurrent;

namespace Ambit
{
    /// <summary>
    /// The C# side of what a world has registered: the type and size of each component, which the library does
    /// not check for us. One that came with a save has no type until it is found as one. Stages read this while the
    /// world adds to it.
    /// </summary>
    sealed class Schema
    {
        readonly ConcurrentDictionary<uint, (string Name, Type? Type, int Size)> components = new();
        readonly ConcurrentDictionary<Type, uint> ownComponents = new();
        readonly ConcurrentDictionary<uint, (string Name, uint[] Components, uint Spatial)> archetypes = new();

        public void AddComponent(uint id, string name, Type? type, int size, bool isOwn)
        {
            components[id] = (name, type, size);
            if (isOwn) ownComponents[type!] = id;
        }

        public void AddArchetype(uint id, string name, uint[] members, uint spatial) => archetypes[id] = (name, members, spatial);

        public bool Knows(uint id) => components.ContainsKey(id) || archetypes.ContainsKey(id);

        /// <summary>Checks a type against a component, which takes it if it has none.</summary>
        public void Bind(uint id, Type type, int size, bool isOwn)
        {
            var known = components[Checked(id, type, size)];
            if (known.Type == null) AddComponent(id, known.Name, type, size, isOwn);
        }

        public (Type, int) TypeOf(uint id) => components.TryGetValue(id, out var known)
            ? (known.Type ?? typeof(byte[]), known.Size)
            : throw new AmbitException(Status.Unknown, $"Component {id} was not registered with this World.");

        public string NameOf(uint component) => components[component].Name;

        public bool TryGetOwn(Type type, out uint id) => ownComponents.TryGetValue(type, out id);

        public unsafe uint Checked<T>(Component<T> component) where T : unmanaged => Checked(component.Value, typeof(T), sizeof(T));

        public uint Checked(uint id, Type type, int size)
        {
            if (!components.TryGetValue(id, out var known))
                throw new AmbitException(Status.Unknown, $"Component<{type.Name}> {id} was not registered with this World.");
            if (known.Size != size)
                throw new ArgumentException($"{type} has {size} bytes, but the component \"{known.Name}\" has {known.Size}.");
            return id;
        }

        /// <summary>The archetype's spatial component if it is of the type, or else its only one that is.</summary>
        public uint ComponentOf(Archetype archetype, Type type)
        {
            if (!archetypes.TryGetValue(archetype.Value, out var known))
                throw new AmbitException(Status.Unknown, $"{archetype} was not registered with this World.");
            uint found = 0, matches = 0;
            foreach (uint id in known.Components)
            {
                if (components[id].Type != type) continue;
                if (id == known.Spatial) return id;
                (found, matches) = (id, matches + 1);
            }
            if (matches == 1) return found;
            throw new ArgumentException(
                $"The archetype \"{known.Name}\" has {matches} components of type {type}. Name one, with component.From(values).");
        }
    }
}
