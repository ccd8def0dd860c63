#if UNITY_5_3_OR_NEWER
#nullable enable
using System;
using System.Collections.Generic;
using UnityEngine;

namespace Ambit
{
    /// <summary>
    /// A world of points with one interest: what a component for a network library needs. Each update, <see cref="Move"/> the
    /// objects, <see cref="Commit"/>, <see cref="Follow"/> the players and <see cref="Resolve"/>.
    /// </summary>
    public sealed class SceneInterest : IDisposable
    {
        // Answers are right beyond the bounds too.
        readonly World world = new(new Grid((-1e6, -1e6, -1e6), (1e6, 1e6, 1e6)));
        readonly Component<Vector3> position;
        readonly Archetype thing;
        readonly Dictionary<ulong, Entity> avatars = new();
        readonly List<Entity> moved = new();
        readonly List<Vector3> places = new();

        /// <summary>Creates the world and the interest.</summary>
        public SceneInterest()
        {
            position = world.Component<Vector3>();
            thing = world.Archetype("Object").WithPoint(position).Register();
            Interest = world.CreateInterest(new InterestOptions { Viewpointless = Viewpointless.None });
        }

        /// <summary>The interest, for its rules and events. An observer with no avatar sees nothing by distance.</summary>
        public Interest Interest { get; }

        /// <summary>Adds an object, with the network library's id as its user id.</summary>
        public Entity Add(ulong id) => world.Spawn(thing, Vector3.zero, userId: id);

        /// <summary>Removes an object at the next commit.</summary>
        public void Remove(Entity entity) => world.Despawn(entity);

        /// <summary>Moves an object at the next commit. One whose place is not finite stays where it was.</summary>
        public void Move(Entity entity, Vector3 place)
        {
            if (!float.IsFinite(place.x + place.y + place.z)) return;
            moved.Add(entity);
            places.Add(place);
        }

        /// <summary>Applies what was added, removed and moved.</summary>
        public void Commit()
        {
            world.Write(position, moved, places);
            moved.Clear();
            places.Clear();
            world.Commit();
        }

        /// <summary>Adds an observer if it is new, and has it look from an object or from <see cref="Entity.None"/>. Returns whether that is a change.</summary>
        public bool Follow(ulong observer, Entity avatar)
        {
            if (avatars.TryGetValue(observer, out Entity followed) && followed == avatar) return false;
            avatars[observer] = avatar;
            Interest.AddObservers(observer);
            if (avatar == Entity.None) Interest.RemoveViewpoints(observer);
            else Interest.Follow(observer, avatar);
            return true;
        }

        /// <summary>Forgets an observer, without events.</summary>
        public void Forget(ulong observer)
        {
            if (avatars.Remove(observer)) Interest.Forget(observer);
        }

        /// <summary>Works out what each observer sees.</summary>
        public void Resolve(double radius, double hysteresis)
        {
            Interest.SetRadius(radius, hysteresis);
            Interest.Resolve();
        }

        /// <summary>Destroys the world.</summary>
        public void Dispose() => world.Dispose();
    }
}
#endif
