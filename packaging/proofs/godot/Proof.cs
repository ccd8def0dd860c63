// Runs the Godot sample, and the manual's multiplayer code with a server and two clients on 127.0.0.1.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using Ambit;
using Godot;

public partial class Proof : Node
{
    int passed, failed;

    public override async void _Ready()
    {
        try
        {
            await Culling();
            await Replication();
        }
        catch (Exception thrown)
        {
            Expect(false, thrown.ToString());
        }
        GD.Print($"{passed} passed, {failed} failed");
        GetTree().Quit();
    }

    void Expect(bool holds, string claim)
    {
        if (!holds) GD.Print($"FAILED: {claim}");
        _ = holds ? passed++ : failed++;
    }

    async Task Frames(int count)
    {
        for (int i = 0; i < count; i++) await ToSignal(GetTree(), SceneTree.SignalName.ProcessFrame);
    }

    async Task Culling()
    {
        var (culling, camera, random) = (new AmbitCulling(), new Camera3D(), new Random(1));
        var meshes = new List<MeshInstance3D>();
        void Add(int count)
        {
            for (int i = 0; i < count; i++)
            {
                meshes.Add(new() { Mesh = new BoxMesh { Size = Vector3.One / 1000 }, Position = new(random.Next(-50, 50) + 0.3f, 0, random.Next(-50, 50) + 0.2f) });
                culling.AddChild(meshes[^1]);
            }
        }
        Add(100);
        AddChild(culling);
        await Frames(2);
        Expect(meshes.All(mesh => mesh.Visible), "without a camera, all are shown");
        AddChild(camera);
        for (int step = 0; step < 4; step++)
        {
            culling.View = step % 2 == 0 ? null : camera;
            camera.RotateY(1);
            meshes[0].Free();
            meshes[1].QueueFree();
            meshes.RemoveRange(0, 2);
            Add(20);
            if (step == 2)
            {
                RemoveChild(culling);
                AddChild(culling);
            }
            await Frames(3);
            Expect(meshes.Any(mesh => mesh.Visible) && meshes.All(mesh => mesh.Visible == camera.IsPositionInFrustum(mesh.Position)), "just those in view are shown");
            int most = meshes.Max(a => meshes.Count(b => a != b && a.Position.DistanceTo(b.Position) <= 10.001f));
            Expect(culling.MostNeighbours == most, $"{culling.MostNeighbours} neighbours are {most}");
        }
        culling.Free();
    }

    // One peer's branch of the tree. A thing has two synchronizers of the server's, and one of its owner's.
    MultiplayerSpawner Join(string name, ENetMultiplayerPeer peer)
    {
        var (branch, spawner) = (new Node { Name = name }, new MultiplayerSpawner { Name = "Spawner", SpawnPath = ".." });
        AddChild(branch);
        GetTree().SetMultiplayer(new SceneMultiplayer(), branch.GetPath());
        branch.Multiplayer.MultiplayerPeer = peer;
        spawner.SpawnFunction = Callable.From((Vector2I about) =>
        {
            var thing = new Node3D { Name = $"{about.X}" };
            foreach (var (property, authority) in new[] { ("position", 1), ("visible", 1), ("scale", about.Y) })
            {
                var synchronizer = new MultiplayerSynchronizer { Name = property, ReplicationConfig = new() };
                synchronizer.ReplicationConfig.AddProperty($".:{property}");
                synchronizer.SetMultiplayerAuthority(authority);
                thing.AddChild(synchronizer);
            }
            thing.RpcConfig(GodotObject.MethodName.SetMeta, new Godot.Collections.Dictionary { ["rpc_mode"] = (int)MultiplayerApi.RpcMode.AnyPeer });
            Visibility.Hide(thing);
            return thing;
        });
        branch.AddChild(spawner);
        return spawner;
    }

    async Task Replication()
    {
        ENetMultiplayerPeer[] peers = [new(), new(), new()];
        peers[0].SetBindIP("127.0.0.1");
        peers[0].CreateServer(0);
        foreach (ENetMultiplayerPeer client in peers[1..]) client.CreateClient("127.0.0.1", peers[0].Host.GetLocalPort());
        MultiplayerSpawner[] spawners = peers.Select((peer, i) => Join($"Peer{i}", peer)).ToArray();
        while (spawners[0].Multiplayer.GetPeers().Length < 2) await Frames(1);
        int[] ids = peers[1..].Select(peer => peer.GetUniqueId()).ToArray();

        using var world = new World(Grid.Of(Vector3.Zero, new Vector3(999, 0, 0), 100));
        Archetype kind = world.Archetype("Thing").WithPoint<Vector3>().Register();
        Interest interest = world.CreateInterest();
        interest.SetRadius(100, 0);
        // Things 0 and 1 are the clients' avatars.
        Node3D[] things = Enumerable.Range(0, 12).Select(i => (Node3D)spawners[0].Spawn(new Vector2I(i, i < 2 ? ids[i] : 1))).ToArray();
        Entity[] entities = things.Select(thing => world.Spawn(kind, Vector3.Zero, thing.GetInstanceId())).ToArray();
        interest.AddObservers(ids.Select(id => (ulong)id).ToList());
        interest.Follow(ids.Select(id => (ulong)id).ToList(), entities[..2]);
        foreach (int second in new[] { 900, 50, 500, 60 })
        {
            List<Vector3> places = things.Select((thing, i) => thing.Position = new Vector3(i == 1 ? second : 80 * i, 0, 0)).ToList();
            world.Write(world.Component<Vector3>(), entities, places);
            world.Commit();
            interest.Resolve();
            foreach (int id in ids) Visibility.Apply(interest, id);
            for (int client = 0; client < 2; client++)
            {
                IEnumerable<int> near = Enumerable.Range(0, 12).Where(i => places[i].DistanceTo(places[client]) <= 100);
                bool HoldsWhatIsNear() => spawners[1 + client].GetParent().GetChildren().OfType<Node3D>().Select(it => int.Parse(it.Name)).Order().SequenceEqual(near);
                for (int frame = 0; frame < 500 && !HoldsWhatIsNear(); frame++) await Frames(1);
                Expect(HoldsWhatIsNear(), $"client {client} holds just what is near, with the second at {second}");
            }

            // Godot logs an error if an RPC or a synchronizer reaches a peer that lacks the node.
            await Frames(20);
            Node3D?[] avatars = spawners.Select(spawner => spawner.GetParent().GetNodeOrNull<Node3D>("0")).ToArray();
            avatars[1]!.Rpc(GodotObject.MethodName.SetMeta, "knock", second);
            avatars[1]!.Scale = Vector3.One * second;
            await Frames(20);
            bool WasCalled(int peer) => avatars[peer]?.GetMeta("knock", 0).AsInt32() == second;
            Expect(WasCalled(0) && WasCalled(2) == (second <= 100), $"a client's RPC reaches the server and who sees the node, with the second at {second}");
            Expect(avatars[0]!.Scale.X == second && avatars[2]?.Scale.X != second, "a client's synchronizer sends to the server alone");
        }
        foreach (MultiplayerSpawner spawner in spawners.Reverse()) spawner.GetParent().Free();
    }
}
