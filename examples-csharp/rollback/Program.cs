// Rollback netcode. Two peers steer a flock each. Each hears of the other's input up to 8 ticks late, guesses until
// then, and rolls back when it guessed wrong. A third joins from a save. At the end one peer is tampered with, and
// checksums trace the difference to its component.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;
using Ambit;
using static Example;

var options = new Options(args, "rollback: peers with late inputs stay in step.");
int count = options.Number("--entities", "birds at the start", 2000, 200, 100000);
int ticks = Math.Max(options.Number("--ticks", "ticks to run", 300, 40, 100000), Peer.MostDelay + 1);
options.Finish();

var peers = new List<Peer> { Peer.Start(0, count, ticks), Peer.Start(1, count, ticks) };
for (int now = 0; now < ticks; now++)
{
    if (now == (ticks + Peer.MostDelay) / 2) peers.Add(peers[0].Admit(2, now));
    foreach (Peer peer in peers)
    {
        peer.Listen(now, played: now);
        peer.Simulate(now);
    }
}
foreach (Peer peer in peers)
{
    peer.Listen(ticks + Peer.MostDelay, played: ticks);
    Console.WriteLine($"peer {peers.IndexOf(peer)} rolled back {peer.Rollbacks} times");
}
World honest = peers[0].World, tampered = peers[1].World;
ulong agreed = honest.Checksum();
Expect(peers.All(peer => peer.World.Checksum() == agreed), "all peers to agree");

Component<Vector2> drift = tampered.FindComponent<Vector2>("Drift")!.Value;
foreach (Chunk chunk in tampered.Chunks(new Selection().Write(drift)))
{
    chunk.Write(drift)[0].X += 1;
    break;
}
tampered.Commit();
string culprit = honest.ListComponents().Select(honest.NameOf).First(name => Of(honest, name) != Of(tampered, name));
Expect(culprit == "Drift", "the desync to be traced");
Console.WriteLine($"all three agree, and a planted desync is traced to {culprit}");
PrintChecksum(agreed);
peers.ForEach(peer => peer.World.Dispose());

static ulong Of(World world, string component) => world.Checksum(new Id[] { world.FindComponent<Vector2>(component)!.Value });
