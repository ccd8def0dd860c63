using Unity.Netcode;
using static UnityProof.Make;

namespace UnityProof;

static class NetcodeTests
{
    /// <summary>A server with the component at its defaults, one prefab, and client 1, whose player stands at the origin.</summary>
    sealed class Game : IDisposable
    {
        public readonly NetworkManager Manager;
        public readonly AmbitNetcodeVisibility Component;
        public readonly NetworkObject Prefab, Player;

        public Game(bool isHost = false, bool managesScenes = true)
        {
            GameObject.Loaded.Clear();
            Debug.Errors.Clear();
            Prefab = Load(1);
            Manager = Placed<NetworkManager>(0);
            Manager.NetworkConfig.EnableSceneManagement = managesScenes;
            Component = Manager.gameObject.AddComponent<AmbitNetcodeVisibility>();
            Component.SendMessage("Awake");
            Manager.Start(isHost);
            Player = Join(1, 0);
        }

        public static NetworkObject Load(uint hash, float x = 0, bool withObservers = true)
        {
            var thing = Placed<NetworkObject>(x);
            (thing.PrefabIdHash, thing.SpawnWithObservers) = (hash, withObservers);
            return thing;
        }

        public NetworkObject Spawn(float x, NetworkObject parent = null, NetworkObject prefab = null)
        {
            NetworkObject thing = Instantiate(prefab ?? Prefab, x);
            Manager.Spawn(thing);
            thing.transform.parent = parent?.transform;
            return thing;
        }

        public NetworkObject Join(ulong client, float? x, bool finishes = true)
        {
            NetworkObject player = x == null ? null : Instantiate(Prefab, x.Value);
            Manager.Approve(client, player);
            if (finishes) Manager.FinishJoining(client);
            return player;
        }

        /// <summary>Runs a frame, after which the client observes just these, and has been sent them.</summary>
        public void Sees(ulong client, params NetworkObject[] expected)
        {
            Frame(Component);
            AnyOrder(IdsOf(expected), IdsOf(Manager.SpawnManager.SpawnedObjects.Values.Where(it => it.IsNetworkVisibleTo(client))));
            True(expected.All(it => Manager.Sent.Contains((client, it))));
        }

        public void WasSent(ulong client, params NetworkObject[] expected) =>
            InOrder(IdsOf(expected), IdsOf(Manager.Sent.Where(it => it.Client == client).Select(it => it.Thing)));

        public void Dispose() => Component.SendMessage("OnDestroy");

        static NetworkObject Instantiate(NetworkObject prefab, float x) => Load(prefab.PrefabIdHash, x, prefab.SpawnWithObservers);

        static ulong[] IdsOf(IEnumerable<NetworkObject> things) => things.Select(it => it.NetworkObjectId).ToArray();
    }

    public static void WhatIsFarIsNeverSentAndWhatIsNearStaysWithinTheHysteresis()
    {
        using var game = new Game();
        NetworkObject thing = game.Spawn(100);
        game.Sees(1, game.Player);
        game.WasSent(1, game.Player);
        foreach (var (x, isSeen) in new[] { (96, true), (108, true), (109, false), (97, false) })
        {
            thing.transform.position = At(x);
            game.Sees(1, isSeen ? [game.Player, thing] : [game.Player]);
        }
    }

    public static void ALateJoinerIsSentNothingUntilItHasJoinedAndThenWhatIsNear()
    {
        foreach (bool managesScenes in new[] { true, false })
        {
            using var game = new Game(managesScenes: managesScenes);
            (NetworkObject far, NetworkObject score) = (game.Spawn(500), game.Spawn(9000));
            score.CheckObjectVisibility = client => client != 3;
            game.Sees(1, game.Player, score);
            NetworkObject late = game.Join(2, 510, finishes: false);
            game.Join(3, null);
            game.Sees(2, score);
            game.Manager.FinishJoining(2);
            game.Sees(2, late, far, score);
            game.WasSent(3);
        }
    }

    public static void AnOwnerSeesItsObjectAtOnceUntilItPassesOnOrTheOwnerLeaves()
    {
        using var game = new Game();
        (NetworkObject other, NetworkObject drone) = (game.Join(2, 50), game.Spawn(900));
        game.Component.Interval = 1000;
        game.Sees(1, game.Player, other);
        drone.OwnerClientId = 1;
        game.Sees(1, game.Player, other, drone);
        drone.OwnerClientId = 2;
        game.Sees(1, game.Player, other);
        game.Sees(2, game.Player, other, drone);
        game.Manager.Disconnect(2);
        game.Sees(1, game.Player);
        game.Sees(2);
    }

    public static void AChildGoesWithItsParentAndIsSentAfterIt()
    {
        using var game = new Game();
        (NetworkObject cargo, NetworkObject ship) = (game.Spawn(5), game.Spawn(500));
        cargo.transform.parent = ship.transform;
        game.Sees(1, game.Player);
        ship.transform.position = At(90);
        game.Sees(1, game.Player, ship, cargo);
        game.WasSent(1, game.Player, ship, cargo);

        (ship.transform.position, cargo.transform.parent, ship.transform.parent) = (At(500), null, cargo.transform);
        game.Sees(1, game.Player, ship, cargo);
        game.Manager.Despawn(cargo);
        game.Sees(1, game.Player);
        game.Player.transform.parent = ship.transform;
        game.Player.transform.position = At(501);
        NetworkObject passenger = game.Spawn(502, ship);
        game.Sees(1, game.Player, ship, passenger);
    }

    public static void TheGamesOwnWordHoldsForAnObjectAndItsChildren()
    {
        using var game = new Game();
        NetworkObject secret = game.Spawn(1, prefab: Game.Load(2, withObservers: false)), spy = game.Spawn(2);
        (NetworkObject note, NetworkObject knife) = (game.Spawn(1, secret), game.Spawn(2, spy));
        spy.CheckObjectVisibility = _ => false;
        game.Sees(1, game.Player);
        secret.NetworkShow(1);
        spy.CheckObjectVisibility = null;
        game.Sees(1, game.Player, secret, note, spy, knife);
        game.Player.transform.position = At(700);
        game.Sees(1, game.Player, secret);
    }

    public static void AClientThatIsTurnedAwayAsItConnectsIsIgnored()
    {
        using var game = new Game();
        game.Join(2, 5, finishes: false);
        game.Manager.Disconnect(2);
        game.Manager.FinishJoining(2);
        game.Sees(1, game.Player);
        game.WasSent(2);
    }

    public static void ASecondComponentThatComesAndGoesExposesNothing()
    {
        using var game = new Game();
        NetworkObject prefab = Game.Load(2);
        var second = Placed<NetworkManager>(0).gameObject.AddComponent<AmbitNetcodeVisibility>();
        second.SendMessage("Awake");
        second.SendMessage("OnDestroy");
        game.Spawn(500, prefab: prefab);
        NetworkObject near = game.Spawn(5, prefab: prefab);
        game.Sees(1, game.Player, near);
        game.WasSent(1, game.Player, near);
    }

    public static void AHostObservesEverything()
    {
        using var game = new Game(isHost: true);
        NetworkObject far = game.Spawn(500);
        game.Sees(0, game.Player, far);
        game.Sees(1, game.Player);
    }

    public static void ANewScenesObjectsWaitUntilTheClientHasLoadedIt()
    {
        using var game = new Game();
        game.Sees(1, game.Player);
        game.Manager.SceneManager.Raise(SceneEventType.Load);
        (NetworkObject door, NetworkObject vault) = (Game.Load(2, 5), Game.Load(3, 500));
        UnityEngine.SceneManagement.SceneManager.FinishLoading();
        game.Manager.Spawn(door);
        game.Manager.Spawn(vault);
        game.Sees(1, game.Player);
        game.Manager.SceneManager.Raise(SceneEventType.LoadComplete, 1);
        game.Sees(1, game.Player, door);
        game.WasSent(1, game.Player, door);
    }

    public static void APrefabThatWasNotConcealedIsReportedAndLeaksOnce()
    {
        using var game = new Game();
        game.Sees(1, game.Player);
        NetworkObject prefab = Game.Load(2), first = game.Spawn(500, prefab: prefab);
        game.Sees(1, game.Player);
        game.Spawn(500, prefab: prefab);
        game.Sees(1, game.Player);
        game.WasSent(1, game.Player, first);
        True(Debug.Errors.Single().Contains("ConcealLoaded"));
    }

    public static void APooledObjectAndASecondSessionStartAfreshAndThePrefabIsRestored()
    {
        var game = new Game();
        NetworkObject bullet = game.Spawn(5);
        game.Sees(1, game.Player, bullet);
        game.Manager.Despawn(bullet);
        game.Manager.Spawn(bullet);
        game.Sees(1, game.Player, bullet);
        game.Manager.Shutdown();
        Frame(game.Component);
        game.Manager.Start(false);
        game.Spawn(0);
        game.Sees(1, game.Join(1, 700));
        game.Dispose();
        True(game.Prefab.SpawnWithObservers);
    }

    public static void RandomPlayAgreesWithBruteForce()
    {
        using var game = new Game(isHost: true);
        game.Component.Hysteresis = 0;
        var random = new Random(1);
        var players = new Dictionary<ulong, NetworkObject> { [1] = game.Player };
        static NetworkObject ParentOf(NetworkObject thing) => thing.transform.parent?.GetComponent<NetworkObject>();
        static NetworkObject RootOf(NetworkObject thing) => ParentOf(thing) is { } parent ? RootOf(parent) : thing;
        for (ulong step = 2; step < 400; step++)
        {
            NetworkObject[] all = [.. game.Manager.SpawnManager.SpawnedObjects.Values];
            NetworkObject[] props = [.. all.Except(players.Values), game.Spawn(random.Next(600))];
            (NetworkObject prop, NetworkObject any) = (props[random.Next(props.Length)], props[random.Next(props.Length)]);
            ulong client = players.Keys.ElementAt(random.Next(players.Count));
            players[client].transform.position = At(random.Next(600));
            switch (random.Next(8))
            {
                case 0 when players.Count < 4: players[step] = game.Join(step, random.Next(600)); break;
                case 1 when players.Count > 1: game.Manager.Disconnect(client); players.Remove(client); break;
                case 2: prop.OwnerClientId = client; break;
                case 3 or 4: prop.transform.parent = any.transform.IsChildOf(prop.transform) ? null : any.transform; break;
                default: game.Manager.Despawn(prop); break;
            }
            all = [.. game.Manager.SpawnManager.SpawnedObjects.Values];
            foreach (var (id, player) in players)
            {
                bool IsNear(NetworkObject thing) => Vector3.Distance(RootOf(thing).transform.position, player.transform.position) <= 96;
                bool IsKinOfOwned(Transform thing) => all.Any(it => it.OwnerClientId == id && (it.transform.IsChildOf(thing) || thing.IsChildOf(it.transform)));
                game.Sees(id, all.Where(it => IsNear(it) || IsKinOfOwned(it.transform)).ToArray());
            }
        }
    }
}
