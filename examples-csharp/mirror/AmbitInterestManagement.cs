// Interest management by distance for Mirror. Put it on the NetworkManager's object, in place of Mirror's own.
#nullable disable
using System.Collections.Generic;
using Ambit;
using Mirror;
using UnityEngine;
using Grid = Ambit.Grid; // UnityEngine has one too.

// Mirror's sets of observers are the truth, and Ambit's events say where to look at them. When Mirror asks between two
// updates, as for a spawn, the answer is a plain distance, and the next update settles that object or connection whole.
[AddComponentMenu("Network/Interest Management/Ambit Interest Management")]
public sealed class AmbitInterestManagement : InterestManagementBase
{
    [Tooltip("An object is shown to a player within this distance.")]
    [Min(0)] public float Radius = 96;
    [Tooltip("It is hidden again once it is this much further away.")]
    [Min(0)] public float Hysteresis = 12;
    [Tooltip("Seconds between two updates.")]
    [Min(0)] public float Interval = 0.1f;

    sealed class Tracked
    {
        public NetworkIdentity Identity;
        public Entity Entity;
        public Visibility Visibility;
        public NetworkConnectionToClient Owner;
    }

    readonly Dictionary<uint, Tracked> tracked = new();
    readonly Dictionary<ulong, (NetworkConnectionToClient Connection, Entity Avatar)> players = new();
    readonly HashSet<NetworkIdentity> unsettledObjects = new();
    readonly HashSet<NetworkConnectionToClient> unsettledConnections = new();
    readonly HashSet<ulong> seen = new();
    readonly List<ulong> gone = new();
    readonly List<NetworkIdentity> identities = new();
    readonly List<Entity> entities = new();
    readonly List<Vector3> places = new();
    readonly Results results = new(Report.UserIds);
    World world;
    Component<Vector3> position;
    Archetype thing;
    Interest interest;
    double nextUpdate;

    public override bool OnCheckObserver(NetworkIdentity identity, NetworkConnectionToClient connection)
    {
        if (world != null) unsettledConnections.Add(connection);
        return IsWanted(identity, connection, IsNear(identity, connection));
    }

    public override void Rebuild(NetworkIdentity identity, bool initialize)
    {
        if (!IsSpawned(identity)) return;
        unsettledObjects.Add(identity);
        foreach (NetworkConnectionToClient connection in NetworkServer.connections.Values) Apply(identity, connection, IsNear(identity, connection));
        if (initialize) HideFromHost(identity);
    }

    public override void OnSpawned(NetworkIdentity identity)
    {
        if (world == null || !IsSpawned(identity) || tracked.ContainsKey(identity.netId)) return;
        tracked[identity.netId] = new Tracked { Identity = identity, Entity = world.Spawn(thing, Vector3.zero, userId: identity.netId) };
        unsettledObjects.Add(identity);
    }

    public override void OnDestroyed(NetworkIdentity identity)
    {
        unsettledObjects.Remove(identity);
        if (tracked.Remove(identity.netId, out Tracked it)) world.Despawn(it.Entity);
    }

    public override void ResetState()
    {
        world?.Dispose();
        (world, nextUpdate) = (null, 0);
        tracked.Clear();
        players.Clear();
        unsettledObjects.Clear();
        unsettledConnections.Clear();
    }

    // The native library outlives a domain reload.
    void OnDisable() => ResetState();

    void LateUpdate()
    {
        if (!NetworkServer.active || NetworkTime.localTime < nextUpdate) return;
        nextUpdate = NetworkTime.localTime + Interval;
        if (world == null) CreateWorld();
        WriteObjects();
        FollowPlayers();
        interest.SetRadius(Radius, Hysteresis);
        interest.Resolve();
        foreach (var (observer, (connection, _)) in players)
        {
            // Mirror empties the set of a connection that stops being ready, and without a player it asks nothing afterwards.
            if (unsettledConnections.Contains(connection) || !connection.owned.IsSubsetOf(connection.observing)) Settle(observer, connection);
            foreach (EntityEvent left in interest.Left(observer)) Apply(left.UserId, connection, false);
            foreach (EntityEvent entered in interest.Entered(observer)) Apply(entered.UserId, connection, true);
        }
        unsettledConnections.Clear();
        SettleObjects();
    }

    void CreateWorld()
    {
        // Answers are right beyond the bounds too.
        world = new World(new Grid((-1e6, -1e6, -1e6), (1e6, 1e6, 1e6)));
        position = world.Component<Vector3>();
        thing = world.Archetype("Object").WithPoint(position).Register();
        interest = world.CreateInterest(new InterestOptions { Viewpointless = Viewpointless.None });
        foreach (NetworkIdentity identity in NetworkServer.spawned.Values) OnSpawned(identity);
    }

    void WriteObjects()
    {
        entities.Clear();
        places.Clear();
        foreach (Tracked it in tracked.Values)
        {
            NetworkIdentity identity = it.Identity;
            if (it.Visibility != identity.visibility || it.Owner != identity.connectionToClient) unsettledObjects.Add(identity);
            (it.Visibility, it.Owner) = (identity.visibility, identity.connectionToClient);
            Vector3 place = identity.transform.position;
            if (!float.IsFinite(place.x + place.y + place.z)) continue; // Ambit would refuse the whole batch.
            entities.Add(it.Entity);
            places.Add(place);
        }
        world.Write(position, entities, places);
        world.Commit();
    }

    void FollowPlayers()
    {
        gone.Clear();
        foreach (var (observer, (connection, _)) in players)
            if (!connection.isReady || NetworkServer.connections.GetValueOrDefault(connection.connectionId) != connection) gone.Add(observer);
        interest.Forget(gone);
        foreach (ulong observer in gone) players.Remove(observer);

        foreach (NetworkConnectionToClient connection in NetworkServer.connections.Values)
        {
            if (!connection.isReady) continue;
            ulong observer = ObserverOf(connection);
            Entity avatar = connection.identity != null && tracked.TryGetValue(connection.identity.netId, out Tracked it) ? it.Entity : Entity.None;
            if (players.TryGetValue(observer, out var player) && player.Avatar == avatar) continue;
            players[observer] = (connection, avatar);
            unsettledConnections.Add(connection);
            interest.AddObservers(observer);
            if (avatar == Entity.None) interest.RemoveViewpoints(observer);
            else interest.Follow(observer, avatar);
        }
    }

    void Settle(ulong observer, NetworkConnectionToClient connection)
    {
        interest.ListVisible(observer, results);
        Remember(results.UserIds(0));
        foreach (var (netId, it) in tracked)
        {
            Apply(it.Identity, connection, seen.Contains(netId));
            if (connection == NetworkServer.localConnection) HideFromHost(it.Identity);
        }
    }

    void SettleObjects()
    {
        identities.Clear();
        entities.Clear();
        foreach (NetworkIdentity identity in unsettledObjects)
        {
            if (!tracked.TryGetValue(identity.netId, out Tracked it)) continue;
            identities.Add(identity);
            entities.Add(it.Entity);
        }
        unsettledObjects.Clear();
        interest.ListObservers(entities, results);
        for (int i = 0; i < identities.Count; i++)
        {
            Remember(results.UserIds(i));
            foreach (var (observer, (connection, _)) in players) Apply(identities[i], connection, seen.Contains(observer));
            if (NetworkServer.activeHost) HideFromHost(identities[i]);
        }
    }

    void Remember(System.ReadOnlySpan<ulong> ids)
    {
        seen.Clear();
        foreach (ulong id in ids) seen.Add(id);
    }

    void Apply(ulong netId, NetworkConnectionToClient connection, bool isNear)
    {
        if (tracked.TryGetValue((uint)netId, out Tracked it)) Apply(it.Identity, connection, isNear);
    }

    void Apply(NetworkIdentity identity, NetworkConnectionToClient connection, bool isNear)
    {
        bool isWanted = IsWanted(identity, connection, isNear);
        if (!connection.isReady || isWanted == identity.observers.ContainsKey(connection.connectionId)) return;
        if (isWanted) AddObserver(connection, identity);
        else RemoveObserver(connection, identity);
    }

    // A host has every object, so those that it does not observe are only hidden.
    void HideFromHost(NetworkIdentity identity)
    {
        if (identity.visibility != Visibility.ForceShown && NetworkServer.localConnection?.observing.Contains(identity) != true) SetHostVisibility(identity, false);
    }

    static bool IsWanted(NetworkIdentity identity, NetworkConnectionToClient connection, bool isNear) => identity.connectionToClient == connection || identity.visibility switch
    {
        // These wait for a player, as in Mirror: until then a client cannot find its scene objects.
        Visibility.ForceShown => connection.identity != null || connection.observing.Contains(identity),
        Visibility.ForceHidden => false,
        _ => isNear,
    };

    // Mirror goes on with the spawn of an object that has destroyed itself in OnStartServer.
    static bool IsSpawned(NetworkIdentity identity) => NetworkServer.spawned.ContainsKey(identity.netId);

    bool IsNear(NetworkIdentity identity, NetworkConnectionToClient connection) => connection.identity != null &&
        Vector3.Distance(identity.transform.position, connection.identity.transform.position) <= Radius + (connection.observing.Contains(identity) ? Hysteresis : 0);

    static ulong ObserverOf(NetworkConnectionToClient connection) => (uint)connection.connectionId;
}
