// Interest management by distance for Netcode for GameObjects. Put it on the NetworkManager's object.
#nullable disable
using System.Collections.Generic;
using Ambit;
using Unity.Netcode;
using UnityEngine;
using UnityEngine.SceneManagement;

// Netcode has no hook that runs before every spawn. So this turns off SpawnWithObservers on every prefab and scene object that is
// loaded. They then spawn unseen, and stay so for clients who join later, until an update shows them.
[AddComponentMenu("Netcode/Ambit Netcode Visibility")]
[DisallowMultipleComponent]
[RequireComponent(typeof(NetworkManager))]
public sealed class AmbitNetcodeVisibility : MonoBehaviour
{
    [Tooltip("An object is shown to a player within this distance.")]
    [Min(0)] public float Radius = 96;
    [Tooltip("It is hidden again once it is this much further away.")]
    [Min(0)] public float Hysteresis = 12;
    [Tooltip("The most seconds between two updates. A spawn, or a new owner or parent, brings one at once.")]
    [Min(0)] public float Interval = 0.1f;

    const ulong Server = NetworkManager.ServerClientId;

    sealed class Tracked
    {
        public NetworkObject Thing;
        public Entity Entity;
        // Otherwise the game turned SpawnWithObservers off, and shows the object itself.
        public bool IsManaged;
        // Netcode may have shown it to clients unasked.
        public bool IsUnsettled;
        public bool HasOverrides;
        public ulong Owner = Server, OwnerInAmbit = Server;
        public Transform ParentTransform;
        public Tracked Parent;
    }

    // Prefabs are shared, so these are too. A menu scene that is loaded again brings a second component for a moment.
    static readonly HashSet<uint> managedPrefabs = new();
    static readonly HashSet<NetworkObject> concealed = new();
    static int componentCount;

    readonly Dictionary<ulong, Tracked> tracked = new();
    // Clients who have finished joining. The host is not among them, since nothing can be hidden from it.
    readonly HashSet<ulong> clients = new();
    // Clients who are new, or who missed enters while they loaded a scene.
    readonly HashSet<ulong> unsettledClients = new();
    readonly HashSet<ulong> haveLoaded = new();
    readonly List<ulong> gone = new();
    readonly List<Entity> children = new(), parents = new();
    NetworkManager manager;
    SceneInterest scene;
    bool isLoading;
    double nextUpdate;

    /// <summary>Makes all that is loaded spawn unseen. Call it after you load a network prefab by yourself, as from Addressables.</summary>
    public static void ConcealLoaded()
    {
        concealed.RemoveWhere(thing => thing == null);
        foreach (NetworkObject thing in Resources.FindObjectsOfTypeAll<NetworkObject>())
        {
            if (!thing.SpawnWithObservers || thing.IsSpawned) continue;
            thing.SpawnWithObservers = false;
            managedPrefabs.Add(thing.PrefabIdHash);
            concealed.Add(thing);
        }
    }

    void Awake()
    {
        componentCount++;
        manager = GetComponent<NetworkManager>();
        manager.OnServerStarted += OnServerStarted;
        manager.OnServerStopped += OnServerStopped;
        manager.OnClientConnectedCallback += OnClientConnected;
        manager.OnClientDisconnectCallback += OnClientDisconnected;
        SceneManager.sceneLoaded += OnSceneLoaded;
        ConcealLoaded();
    }

    void OnDestroy()
    {
        manager.OnServerStarted -= OnServerStarted;
        manager.OnServerStopped -= OnServerStopped;
        manager.OnClientConnectedCallback -= OnClientConnected;
        manager.OnClientDisconnectCallback -= OnClientDisconnected;
        SceneManager.sceneLoaded -= OnSceneLoaded;
        if (manager.SceneManager != null) manager.SceneManager.OnSceneEvent -= OnSceneEvent;
        OnServerStopped(false);
        if (--componentCount == 0) RestoreConcealed();
    }

    // In the editor, a change to a prefab outlasts play mode.
    static void RestoreConcealed()
    {
        foreach (NetworkObject thing in concealed)
        {
            if (thing != null) thing.SpawnWithObservers = true;
        }
        concealed.Clear();
        managedPrefabs.Clear();
    }

    void OnSceneLoaded(Scene loaded, LoadSceneMode mode) => ConcealLoaded();

    void OnServerStarted()
    {
        if (manager.SceneManager != null) manager.SceneManager.OnSceneEvent += OnSceneEvent;
        ConcealLoaded();
    }

    void OnServerStopped(bool wasHost)
    {
        foreach (Tracked it in tracked.Values) Release(it);
        scene?.Dispose();
        (scene, isLoading, nextUpdate) = (null, false, 0);
        tracked.Clear();
        clients.Clear();
        unsettledClients.Clear();
    }

    void OnClientConnected(ulong client)
    {
        if (!manager.IsServer || client == Server) return;
        // An earlier listener may have turned the client away.
        if (!manager.ConnectedClients.ContainsKey(client)) return;
        clients.Add(client);
        unsettledClients.Add(client);
        nextUpdate = 0;
    }

    void OnClientDisconnected(ulong client)
    {
        clients.Remove(client);
        unsettledClients.Remove(client);
        scene?.Forget(client);
    }

    // A client cannot spawn the objects of a scene that it is still loading.
    void OnSceneEvent(SceneEvent happened)
    {
        if (happened.SceneEventType == SceneEventType.Load)
        {
            isLoading = true;
            haveLoaded.Clear();
        }
        if (happened.SceneEventType == SceneEventType.LoadComplete) haveLoaded.Add(happened.ClientId);
        if (happened.SceneEventType == SceneEventType.LoadEventCompleted) isLoading = false;
        nextUpdate = 0;
    }

    void LateUpdate()
    {
        if (!manager.IsServer || !manager.IsListening || manager.ShutdownInProgress) return;
        scene ??= new SceneInterest();
        DropDespawned();
        bool hasChanged = TrackSpawned();
        if (!hasChanged && Time.unscaledTimeAsDouble < nextUpdate) return;
        nextUpdate = Time.unscaledTimeAsDouble + Interval;

        foreach (Tracked it in tracked.Values) scene.Move(it.Entity, it.Thing.transform.position);
        scene.Commit();
        foreach (ulong client in clients) scene.Follow(client, Find(manager.ConnectedClients[client].PlayerObject)?.Entity ?? Entity.None);
        WriteParents();
        foreach (Tracked it in tracked.Values)
        {
            WriteOwner(it);
            WriteOverrides(it);
        }
        scene.Resolve(Radius, Hysteresis);
        foreach (ulong client in clients) Tell(client);
        foreach (Tracked it in tracked.Values)
        {
            if (!it.IsUnsettled) continue;
            it.IsUnsettled = false;
            foreach (ulong client in clients) Settle(it, client);
        }
    }

    void DropDespawned()
    {
        gone.Clear();
        foreach (var (id, it) in tracked)
        {
            // A pool spawns the same object again under another id.
            if (it.Thing == null || !it.Thing.IsSpawned || it.Thing.NetworkObjectId != id) gone.Add(id);
        }
        foreach (ulong id in gone)
        {
            tracked.Remove(id, out Tracked it);
            scene.Remove(it.Entity);
            Release(it);
        }
    }

    static void Release(Tracked it)
    {
        if (it.IsManaged && it.Thing != null) it.Thing.SpawnWithObservers = false;
    }

    // Returns whether anything has spawned, or has another owner or parent.
    bool TrackSpawned()
    {
        bool hasChanged = false;
        foreach (var (id, thing) in manager.SpawnManager.SpawnedObjects)
        {
            if (thing == null) continue;
            bool isNew = !tracked.TryGetValue(id, out Tracked it);
            if (isNew) tracked[id] = it = Track(thing);
            hasChanged |= isNew || it.Owner != thing.OwnerClientId || it.ParentTransform != thing.transform.parent;
            it.Owner = thing.OwnerClientId;
            it.ParentTransform = thing.transform.parent;
        }
        return hasChanged;
    }

    Tracked Track(NetworkObject thing)
    {
        bool isExposed = thing.SpawnWithObservers;
        if (isExposed)
        {
            Debug.LogError($"{thing.name} was sent to every client. Call {nameof(ConcealLoaded)} after loading its prefab, and leave SpawnWithObservers off.");
            thing.SpawnWithObservers = false;
            managedPrefabs.Add(thing.PrefabIdHash);
            ConcealLoaded();
        }
        var it = new Tracked
        {
            Thing = thing,
            Entity = scene.Add(thing.NetworkObjectId),
            IsManaged = managedPrefabs.Contains(thing.PrefabIdHash),
            IsUnsettled = isExposed,
        };
        // A host runs an object's client RPCs only if it observes it.
        if (it.IsManaged && manager.IsHost && !thing.IsNetworkVisibleTo(Server) && Allows(thing, Server)) thing.NetworkShow(Server);
        return it;
    }

    Tracked Find(NetworkObject thing) => thing != null && thing.IsSpawned ? tracked.GetValueOrDefault(thing.NetworkObjectId) : null;

    // In one batch, so that a parent and a child who swap places make no cycle on the way.
    void WriteParents()
    {
        children.Clear();
        parents.Clear();
        foreach (Tracked it in tracked.Values)
        {
            Tracked parent = null;
            for (Transform above = it.ParentTransform; above != null && parent == null; above = above.parent)
            {
                if (above.TryGetComponent(out NetworkObject thing)) parent = Find(thing);
            }
            if (parent == it.Parent) continue;
            it.Parent = parent;
            children.Add(it.Entity);
            parents.Add(parent?.Entity ?? Entity.None);
        }
        scene.Interest.SetParents(children, parents);
    }

    void WriteOwner(Tracked it)
    {
        ulong owner = clients.Contains(it.Owner) ? it.Owner : Server;
        if (owner == it.OwnerInAmbit) return;
        it.OwnerInAmbit = owner;
        if (owner == Server) scene.Interest.Unset(it.Entity, EntitySettings.Owner);
        else scene.Interest.SetOwners(it.Entity, owner);
    }

    // What the game decides is told to Ambit, so that it holds for the object's children too.
    void WriteOverrides(Tracked it)
    {
        bool hasCheck = it.Thing.CheckObjectVisibility != null;
        // Without scene management, Netcode counts a joiner whom the check admits as an observer, but sends it the object only with this on.
        if (it.IsManaged) it.Thing.SpawnWithObservers = hasCheck && !manager.NetworkConfig.EnableSceneManagement;
        bool needsOverrides = hasCheck || !it.IsManaged;
        if (!needsOverrides && !it.HasOverrides) return;
        it.HasOverrides = needsOverrides;
        it.IsUnsettled = true;
        foreach (ulong client in clients) scene.Interest.SetOverrides(it.Entity, client, OverrideOf(it, client));
    }

    static Override OverrideOf(Tracked it, ulong client)
    {
        if (!it.IsManaged) return it.Thing.IsNetworkVisibleTo(client) ? Override.None : Override.Hide;
        if (it.Thing.CheckObjectVisibility == null) return Override.None;
        return Allows(it.Thing, client) ? Override.Show : Override.Hide;
    }

    static bool Allows(NetworkObject thing, ulong client) => thing.CheckObjectVisibility?.Invoke(client) ?? true;

    void Tell(ulong client)
    {
        foreach (EntityEvent left in scene.Interest.Left(client)) Hide(tracked.GetValueOrDefault(left.UserId), client);
        foreach (EntityEvent entered in scene.Interest.Entered(client)) Show(tracked[entered.UserId], client);
        if (IsLoading(client)) unsettledClients.Add(client);
        else if (unsettledClients.Remove(client))
        {
            foreach (Tracked it in tracked.Values) Settle(it, client);
        }
    }

    bool IsLoading(ulong client) => isLoading && !haveLoaded.Contains(client);

    void Settle(Tracked it, ulong client)
    {
        if (scene.Interest.Explain(client, it.Entity).Seen) Show(it, client);
        else Hide(it, client);
    }

    void Show(Tracked it, ulong client)
    {
        if (it == null || !it.IsManaged || IsLoading(client) || it.Thing.IsNetworkVisibleTo(client)) return;
        Show(it.Parent, client);
        it.Thing.NetworkShow(client);
    }

    static void Hide(Tracked it, ulong client)
    {
        if (it != null && it.IsManaged && it.Thing.IsNetworkVisibleTo(client)) it.Thing.NetworkHide(client);
    }
}
