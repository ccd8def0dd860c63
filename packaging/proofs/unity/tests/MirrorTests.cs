using Mirror;
using static UnityProof.Make;

namespace UnityProof;

static class MirrorTests
{
    public static void ACustomRangeReplacesTheRadiusAtASpawnAndAtUpdates()
    {
        var component = Placed<AmbitInterestManagement>(0);
        var player = new NetworkConnectionToClient { connectionId = 1, isReady = true };
        NetworkServer.connections[1] = player;
        NetworkIdentity Spawn(float x, int? range = null)
        {
            var identity = Placed<NetworkIdentity>(x);
            if (range != null) identity.gameObject.AddComponent<DistanceInterestManagementCustomRange>().visRange = range.Value;
            identity.netId = (uint)NetworkServer.spawned.Count + 1;
            NetworkServer.spawned[identity.netId] = identity;
            component.OnSpawned(identity);
            component.Rebuild(identity, true);
            return identity;
        }
        void Sees(params NetworkIdentity[] expected) => AnyOrder(expected.Select(it => it.netId), player.observing.Select(it => it.netId).ToArray());

        NetworkIdentity avatar = player.identity = Spawn(0);
        Frame(component);
        (NetworkIdentity tower, NetworkIdentity coin, NetworkIdentity crate, _) = (Spawn(400, 500), Spawn(30, 10), Spawn(30), Spawn(400));
        Sees(avatar, tower, crate);
        Frame(component);
        Sees(avatar, tower, crate);

        coin.GetComponent<DistanceInterestManagementCustomRange>().visRange = 30;
        tower.transform.position = At(510);
        Frame(component);
        Sees(avatar, tower, coin, crate);
        tower.transform.position = At(513);
        Frame(component);
        Sees(avatar, coin, crate);

        // Mirror gives a later connection the same id.
        player = new NetworkConnectionToClient { connectionId = 1, isReady = true, identity = tower };
        foreach (NetworkIdentity identity in NetworkServer.spawned.Values) identity.observers.Clear();
        NetworkServer.connections[1] = player;
        Frame(component);
        Sees(tower);
        component.ResetState();
    }
}
