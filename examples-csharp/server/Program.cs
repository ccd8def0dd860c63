// A game server's tick: write what moved, commit, query, and resolve who is told about what.
// The host keeps its own array of objects, and an object's index there is its user id.
using System;
using System.Diagnostics;
using System.Numerics;
using Ambit;
using static Example;

const float Step = 1f / 30, AreaRadius = 25, ViewRadius = 96, Hysteresis = 12;

var options = new Options(args, "server: moving objects, area queries and interest.");
int count = options.Number("--entities", "moving objects", 10000, 2000, 16000000);
int players = options.Number("--players", "players, each riding an object", 200, 20, 65535);
int ticks = options.Number("--ticks", "ticks to run", 300, 150, 1000000);
options.Finish();
if (players > count) Fail(2, $"--players ({players}) exceeds --entities");

float side = MathF.Sqrt(count * 40f);
var objects = new Body[count];
for (int i = 0; i < count; i++)
{
    objects[i].Position = new Vector3(Uniform(i, 0, 0, side), Uniform(i, 1, 0, 10), Uniform(i, 2, 0, side));
    objects[i].Velocity = new Vector3(Uniform(i, 3, -5, 5), 0, Uniform(i, 4, -5, 5));
}

using var world = new World(new Grid((0, 0, 0), (side, 0, side)));
var position = world.RegisterComponent<Vector3>("Position");
var entities = new Entity[count];
world.Spawn(world.Archetype("Unit").WithPoint(position).Register(), entities, Positions(count), Numbered(count));

// The scoreboard has no spatial field, so everybody is told about it.
var score = world.RegisterComponent<int>("Score");
world.Spawn(world.Archetype("Scoreboard").With(score).Register(), value: 0, userId: (ulong)count);

// Player p is observer p and rides object p. The last observer is a recorder: it is given no viewpoint,
// so it is told about everything.
ulong[] observers = Numbered(players + 1);
Interest interest = world.CreateInterest();
interest.SetRadius(ViewRadius, Hysteresis);
interest.AddObservers(observers);
interest.Follow(observers.AsSpan(0, players), entities.AsSpan(0, players));
var match = new Match(world, entities, players, new Vector3(side / 2, 0, side / 2));

Results hits = new(Report.UserIds), before = new(Report.UserIds);
var told = new ulong[players + 1]; // A digest of what each client holds.
Stopwatch writing = new(), committing = new(), querying = new(), resolving = new();
ulong checksum = 0;
long hitCount = 0, enters = 0, leaves = 0;

for (int tick = 1; tick <= ticks; tick++)
{
    if (tick == ticks) interest.ListVisible(observers, before);
    foreach (ref Body o in objects.AsSpan())
    {
        Travel(ref o.Position.X, ref o.Velocity.X, Step, side);
        Travel(ref o.Position.Z, ref o.Velocity.Z, Step, side);
    }

    writing.Start();
    world.Write(position, entities, Positions(count));
    Switch(writing, committing);
    world.Commit();
    Switch(committing, querying);
    world.QueryRadius(Positions(players), AreaRadius, hits);
    Switch(querying, resolving);
    interest.Resolve();
    resolving.Stop();

    for (int p = 0; p <= players; p++)
    {
        Events left = interest.Left(observers[p]), entered = interest.Entered(observers[p]);
        // Here a real server sends despawns and spawns, as examples-c/replication.c does.
        told[p] += Digest(entered) - Digest(left);
        enters += entered.Count;
        leaves += left.Count;
        checksum = Hash(checksum, told[p] + (p < players ? Digest(hits.UserIds(p)) : 0));
    }
    hitCount += hits.Total;
    match.Resolve();
}
Verify();
match.Verify(objects);

Console.WriteLine($"{count} objects, {players} players and a recorder, {ticks} ticks");
Console.WriteLine($"instruction set: {world.GetStats().InstructionSet}");
Console.WriteLine($"ms per tick: write {Mean(writing):F3}, commit {Mean(committing):F3}, " +
                  $"queries {Mean(querying):F3}, interest {Mean(resolving):F3}");
Console.WriteLine($"area hits: {hitCount}, enters: {enters}, leaves: {leaves}");
Console.WriteLine(match);
Console.WriteLine("the last tick equals brute force");
PrintChecksum(checksum);

// A field of the host's own structs, passed by stride with no copy.
Batch<Vector3> Positions(int length) => Batch.Field(objects.AsSpan(0, length), (ref Body o) => ref o.Position);

double Mean(Stopwatch phase) => phase.Elapsed.TotalMilliseconds / ticks;

static void Switch(Stopwatch from, Stopwatch to)
{
    from.Stop();
    to.Start();
}

// Scans every object for every observer. Hysteresis needs what was seen the tick before.
void Verify()
{
    var visible = new Results(Report.UserIds);
    interest.ListVisible(observers, visible);
    for (int p = 0; p <= players; p++)
    {
        bool isPlayer = p < players;
        Vector3 eye = isPlayer ? objects[p].Position : default;
        ulong inArea = 0, inView = Mix(count); // The scoreboard.
        for (int i = 0; i < count; i++)
        {
            if (objects[i].IsWithin(AreaRadius, eye)) inArea += Mix(i);
            if (!isPlayer || objects[i].IsWithin(ViewRadius, eye)) inView += Mix(i);
        }
        foreach (ulong i in before.UserIds(p))
        {
            if (!isPlayer || i == (ulong)count || objects[i].IsWithin(ViewRadius, eye)) continue;
            if (objects[i].IsWithin(ViewRadius + Hysteresis, eye)) inView += Mix(i);
        }
        Expect(!isPlayer || Digest(hits.UserIds(p)) == inArea, "area hits to equal brute force");
        Expect(Digest(visible.UserIds(p)) == inView, "visible sets to equal brute force");
        Expect(told[p] == inView, "enters and leaves to add up to the visible set");
    }
}

struct Body
{
    public Vector3 Position, Velocity;

    public readonly bool IsWithin(float radius, Vector3 of)
    {
        Vector3 gap = Position - of;
        return gap.X * gap.X + gap.Y * gap.Y + gap.Z * gap.Z <= radius * radius;
    }
}
