// A stand-in for what Mirror's server gives to an interest management.
using System.Collections.Generic;
using UnityEngine;

namespace Mirror
{
    public enum Visibility { Default, ForceHidden, ForceShown }

    public sealed class DistanceInterestManagementCustomRange : MonoBehaviour { public int visRange = 100; }

    public sealed class NetworkIdentity : MonoBehaviour
    {
        public readonly Dictionary<int, NetworkConnectionToClient> observers = new();
        public uint netId;
        public Visibility visibility;
        public NetworkConnectionToClient connectionToClient;
    }

    public sealed class NetworkConnectionToClient
    {
        public readonly HashSet<NetworkIdentity> owned = new(), observing = new();
        public int connectionId;
        public bool isReady;
        public NetworkIdentity identity;
    }

    public static class NetworkTime
    {
        public static double localTime => Time.unscaledTimeAsDouble;
    }

    public static class NetworkServer
    {
        public static readonly Dictionary<int, NetworkConnectionToClient> connections = new();
        public static readonly Dictionary<uint, NetworkIdentity> spawned = new();

        public static bool active => true;
        public static bool activeHost => false;
        public static NetworkConnectionToClient localConnection => null;
    }

    public abstract class InterestManagementBase : MonoBehaviour
    {
        public abstract bool OnCheckObserver(NetworkIdentity identity, NetworkConnectionToClient connection);
        public abstract void Rebuild(NetworkIdentity identity, bool initialize);
        public virtual void OnSpawned(NetworkIdentity identity) { }
        public virtual void OnDestroyed(NetworkIdentity identity) { }
        public virtual void ResetState() { }
        public virtual void SetHostVisibility(NetworkIdentity identity, bool visible) { }

        protected void AddObserver(NetworkConnectionToClient connection, NetworkIdentity identity)
        {
            identity.observers.Add(connection.connectionId, connection);
            connection.observing.Add(identity);
        }

        protected void RemoveObserver(NetworkConnectionToClient connection, NetworkIdentity identity)
        {
            identity.observers.Remove(connection.connectionId);
            connection.observing.Remove(identity);
        }
    }
}
