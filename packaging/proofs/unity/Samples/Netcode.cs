// A stand-in for the server side of Netcode for GameObjects. It records what each client was sent.
using System;
using System.Collections.Generic;
using System.Linq;
using UnityEngine;

namespace Unity.Netcode
{
    public enum SceneEventType { Load, LoadComplete, LoadEventCompleted }

    public sealed class SceneEvent
    {
        public SceneEventType SceneEventType;
        public ulong ClientId;
    }

    public sealed class NetworkSceneManager
    {
        public delegate void SceneEventDelegate(SceneEvent happened);

        public event SceneEventDelegate OnSceneEvent;

        public void Raise(SceneEventType type, ulong client = 0) => OnSceneEvent?.Invoke(new SceneEvent { SceneEventType = type, ClientId = client });
    }

    public sealed class NetworkConfig { public bool EnableSceneManagement = true; }
    public sealed class NetworkClient { public NetworkObject PlayerObject; }
    public sealed class NetworkSpawnManager { public readonly Dictionary<ulong, NetworkObject> SpawnedObjects = new(); }

    public sealed class NetworkObject : MonoBehaviour
    {
        public delegate bool VisibilityDelegate(ulong clientId);

        public bool SpawnWithObservers = true;
        public VisibilityDelegate CheckObjectVisibility;
        internal readonly HashSet<ulong> Observers = new();
        internal NetworkManager Manager;

        public uint PrefabIdHash { get; set; }
        public ulong NetworkObjectId { get; internal set; }
        public ulong OwnerClientId { get; set; }
        public bool IsSpawned { get; internal set; }

        public bool IsNetworkVisibleTo(ulong client) => IsSpawned && Observers.Contains(client);

        public void NetworkShow(ulong client)
        {
            if (!IsSpawned || Observers.Contains(client)) throw new InvalidOperationException("It is not spawned, or is already visible.");
            if (!Admits(client)) return;
            Observers.Add(client);
            Manager.Sent.Add((client, this));
        }

        public void NetworkHide(ulong client)
        {
            if (client == NetworkManager.ServerClientId) throw new InvalidOperationException("Nothing can be hidden from the server.");
            if (!IsSpawned || !Observers.Remove(client)) throw new InvalidOperationException("It is not spawned, or is already hidden.");
        }

        internal bool Admits(ulong client) => CheckObjectVisibility?.Invoke(client) ?? true;
    }

    public sealed class NetworkManager : MonoBehaviour
    {
        public const ulong ServerClientId = 0;

        public readonly List<(ulong Client, NetworkObject Thing)> Sent = new();
        public NetworkConfig NetworkConfig = new();
        readonly Dictionary<ulong, NetworkClient> clients = new();
        ulong lastId;

        public event Action OnServerStarted;
        public event Action<bool> OnServerStopped;
        public event Action<ulong> OnClientConnectedCallback, OnClientDisconnectCallback;

        public bool IsServer => IsListening;
        public bool IsListening { get; private set; }
        public bool IsHost { get; private set; }
        public bool ShutdownInProgress => false;
        public NetworkSpawnManager SpawnManager { get; private set; }
        public NetworkSceneManager SceneManager { get; private set; }
        public IReadOnlyDictionary<ulong, NetworkClient> ConnectedClients => IsServer ? clients : throw new InvalidOperationException("Not a server.");

        public void Start(bool isHost)
        {
            (IsListening, IsHost, SpawnManager, SceneManager) = (true, isHost, new(), new());
            if (isHost) clients[ServerClientId] = new NetworkClient();
            OnServerStarted?.Invoke();
            if (isHost) FinishJoining(ServerClientId);
        }

        public void Shutdown()
        {
            foreach (NetworkObject thing in SpawnManager.SpawnedObjects.Values.ToArray()) Despawn(thing);
            clients.Clear();
            (IsListening, SpawnManager, SceneManager, lastId) = (false, null, null, 0);
            OnServerStopped?.Invoke(IsHost);
        }

        /// <summary>Spawns the client's player, and sends it the objects that it starts with.</summary>
        public void Approve(ulong client, NetworkObject player)
        {
            clients[client] = new NetworkClient { PlayerObject = player };
            if (player != null) Spawn(player, client);
            foreach (NetworkObject thing in SpawnManager.SpawnedObjects.Values)
            {
                bool observes = thing.CheckObjectVisibility?.Invoke(client) ?? thing.SpawnWithObservers;
                if (!observes || !thing.Observers.Add(client)) continue;
                if (NetworkConfig.EnableSceneManagement || thing.SpawnWithObservers) Sent.Add((client, thing));
            }
        }

        public void FinishJoining(ulong client) => OnClientConnectedCallback?.Invoke(client);

        public void Disconnect(ulong client)
        {
            if (clients[client].PlayerObject != null) Despawn(clients[client].PlayerObject);
            foreach (NetworkObject thing in SpawnManager.SpawnedObjects.Values)
            {
                thing.Observers.Remove(client);
                if (thing.OwnerClientId == client) thing.OwnerClientId = ServerClientId;
            }
            clients.Remove(client);
            OnClientDisconnectCallback?.Invoke(client);
        }

        public void Spawn(NetworkObject thing, ulong owner = ServerClientId)
        {
            (thing.Manager, thing.NetworkObjectId, thing.OwnerClientId, thing.IsSpawned) = (this, ++lastId, owner, true);
            SpawnManager.SpawnedObjects.Add(lastId, thing);
            if (!thing.SpawnWithObservers) return;
            foreach (ulong client in clients.Keys) thing.NetworkShow(client);
        }

        public void Despawn(NetworkObject thing)
        {
            foreach (NetworkObject child in SpawnManager.SpawnedObjects.Values.Where(it => it.transform.parent == thing.transform)) child.transform.parent = null;
            SpawnManager.SpawnedObjects.Remove(thing.NetworkObjectId);
            thing.IsSpawned = false;
            thing.Observers.Clear();
        }
    }
}
