// Interest management by distance for Mirror. Put it on the NetworkManager's object, in place of Mirror's own.
#nullable disable
using System.Collections.Generic;
using Ambit;
using Mirror;
using UnityEngine;

// Mirror's sets of observers are the truth, and Ambit's events say where to look at them. When Mirror asks between two
// updates, as for a spawn, the answer is a plain distance, and the next update settles that object or connection whole.
[AddComponentMenu("Network/Interest Management/Ambit Interest Management")]
public sealed class AmbitInterestManagement : InterestManagementBase
{
    [Tooltip("An object is shown to a player within this distance, unless it has a DistanceInterestManagementCustomRange.")]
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
        public DistanceInterestManagementCustomRange CustomRange;
        public float? Range;
    }

    readonly Dictionary<uint, Tracked> tracked = new();
    readonly Dictionary<ulong, NetworkConnectionToClient> players = new();
    readonly HashSet<NetworkIdentity> unsettledObjects = new();
    readonly HashSet<NetworkConnectionToClient> unsettledConnections = new();
    readonly HashSet<ulong> seen = new();
    readonly List<ulong> gone = new();
    readonly List<NetworkIdentity> identities = new();
    readonly List<Entity> entities = new();
    readonly Results results = new(Report.UserIds);
    SceneInterest scene;
    double nextUpdate;

    public override bool OnCheckObserver(NetworkIdentity identity, NetworkConnectionToClient connection)
    {
        if (scene != null) unsettledConnections.Add(connection);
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
        if (scene == null || !IsSpawned(identity) || tracked.ContainsKey(identity.netId)) return;
        identity.TryGetComponent(out DistanceInterestManagementCustomRange custom);
        tracked[identity.netId] = new Tracked { Identity = identity, Entity = scene.Add(identity.netId), CustomRange = custom };
        unsettledObjects.Add(identity);
    }

    public override void OnDestroyed(NetworkIdentity identity)
    {
        unsettledObjects.Remove(identity);
        if (tracked.Remove(identity.netId, out Tracked it)) scene.Remove(it.Entity);
    }

    public override void ResetState()
    {
        scene?.Dispose();
        (scene, nextUpdate) = (null, 0);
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
        if (scene == null) CreateScene();
        WriteObjects();
        FollowPlayers();
        scene.Resolve(Radius, Hysteresis);
        foreach (var (observer, connection) in players)
        {
            // Mirror empties the set of a connection that stops being ready, and without a player it asks nothing afterwards.
            if (unsettledConnections.Contains(connection) || !connection.owned.IsSubsetOf(connection.observing)) Settle(observer, connection);
            foreach (EntityEvent left in scene.Interest.Left(observer)) Apply(left.UserId, connection, false);
            foreach (EntityEvent entered in scene.Interest.Entered(observer)) Apply(entered.UserId, connection, true);
        }
        unsettledConnections.Clear();
        SettleObjects();
    }

    void CreateScene()
    {
        scene = new SceneInterest();
        foreach (NetworkIdentity identity in NetworkServer.spawned.Values) OnSpawned(identity);
    }

    void WriteObjects()
    {
        foreach (Tracked it in tracked.Values)
        {
            NetworkIdentity identity = it.Identity;
            if (it.Visibility != identity.visibility || it.Owner != identity.connectionToClient) unsettledObjects.Add(identity);
            (it.Visibility, it.Owner) = (identity.visibility, identity.connectionToClient);
            scene.Move(it.Entity, identity.transform.position);
            WriteRange(it);
        }
        scene.Commit();
    }

    void WriteRange(Tracked it)
    {
        float? range = RangeOf(it.CustomRange);
        if (range == it.Range) return;
        it.Range = range;
        if (range == null) scene.Interest.Unset(it.Entity, EntitySettings.Range);
        else scene.Interest.SetRanges(it.Entity, range.Value);
    }

    void FollowPlayers()
    {
        gone.Clear();
        foreach (var (observer, connection) in players)
            if (!connection.isReady || NetworkServer.connections.GetValueOrDefault(connection.connectionId) != connection) gone.Add(observer);
        foreach (ulong observer in gone)
        {
            scene.Forget(observer);
            players.Remove(observer);
        }

        foreach (NetworkConnectionToClient connection in NetworkServer.connections.Values)
        {
            if (!connection.isReady) continue;
            ulong observer = ObserverOf(connection);
            Entity avatar = connection.identity != null && tracked.TryGetValue(connection.identity.netId, out Tracked it) ? it.Entity : Entity.None;
            players[observer] = connection;
            if (scene.Follow(observer, avatar)) unsettledConnections.Add(connection);
        }
    }

    void Settle(ulong observer, NetworkConnectionToClient connection)
    {
        scene.Interest.ListVisible(observer, results);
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
        scene.Interest.ListObservers(entities, results);
        for (int i = 0; i < identities.Count; i++)
        {
            Remember(results.UserIds(i));
            foreach (var (observer, connection) in players) Apply(identities[i], connection, seen.Contains(observer));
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

    bool IsNear(NetworkIdentity identity, NetworkConnectionToClient connection)
    {
        if (connection.identity == null) return false;
        identity.TryGetComponent(out DistanceInterestManagementCustomRange custom);
        float reach = (RangeOf(custom) ?? Radius) + (connection.observing.Contains(identity) ? Hysteresis : 0);
        return Vector3.Distance(identity.transform.position, connection.identity.transform.position) <= reach;
    }

    static float? RangeOf(DistanceInterestManagementCustomRange custom) => custom == null ? null : System.Math.Max(custom.visRange, 0);

    static ulong ObserverOf(NetworkConnectionToClient connection) => (uint)connection.connectionId;
}
