// Uses only the C# API of this release, and mostly what it added. The argument is the path of the native library.
using System.Numerics;
using System.Runtime.InteropServices;
using Ambit;

int passed = 0, failed = 0;
void Expect(bool holds, string what)
{
    if (holds) passed++;
    else Console.WriteLine($"failure {++failed}: {what}");
}

NativeLibrary.SetDllImportResolver(typeof(World).Assembly, (_, _, _) => NativeLibrary.Load(args[0]));

using var world = new World(new Grid((0, 0, 0), (999, 0, 999), cellSize: 50));
var position = world.RegisterComponent<Vector3>("Position", history: 4);
var poison = world.RegisterComponent<float>("Poison");
Archetype unit = world.Archetype("Unit").WithFixedSphere(1, position).Register();
Vector3[] places = [new(0, 0, 0), new(10, 0, 0), new(500, 0, 0)];
var units = new Entity[3];
world.Spawn(unit, units, places);
world.Commit(1);
world.Set(position, units[2], new Vector3(500, 0, 40));
world.Add(poison, units[1], 3f);
world.Commit(2);

var hits = new Results().With(poison);
world.QueryRadius(new Vector3(5, 99, 0), 25, hits, options: new() { Cones = Cones.Of(Vector3.UnitX, 0.5), IgnoredAxis = Axis.Y });
Expect(hits[0] is [var ahead] && ahead == units[1] && hits.Values(poison, 0)[0] == 3, "a level cone, with values");
var shot = new Results();
world.QueryRay(new Vector3(490, 0, 0), Vector3.UnitX, 50, shot, options: new() { Tick = 1 });
Expect(shot[0] is [var target] && target == units[2], "a ray into the past");
var pairs = new Pairs(offsets: Format.Float3);
world.QueryPairs(distance: 9, pairs);
Expect(pairs.Count == 1 && pairs.Offsets<Vector3>()[0].Length() == 10, "pairs");

const ulong player = 7;
Interest interest = world.CreateInterest(new InterestOptions { Updates = new UpdateOptions { Components = [position], DefaultCost = 8 } });
interest.AddObservers(player);
interest.Follow(player, units[0]);
interest.SetAllies(units[2], 1ul);
interest.SetPrivate(units[1], true);
interest.Resolve();
var updates = new Results();
interest.TakeUpdates(player, updates, bytes: 1200);
Expect(updates[0].SequenceEqual([units[0], units[2]]) && updates.Unsent(0)[0] == 1, "updates, allies and privacy");

Snapshot snapshot = world.CreateSnapshot();
snapshot.Take();
ulong checksum = world.Checksum();
world.Remove(poison, units[1]);
world.Commit(3);
Expect(world.Checksum() != checksum, "a checksum");
snapshot.Restore();
Expect(world.Checksum() == checksum, "a snapshot");

using var file = new MemoryStream();
world.Save(file);
file.Position = 0;
using var loaded = new World();
loaded.Load(file);
Expect(loaded.Checksum() == checksum && loaded.FindArchetype("Unit") == unit, "a save");
Expect(loaded.ListInterests().Single().GetObservers().SequenceEqual([player]), "reflection");
Imported twins = loaded.Import(world.Export(units));
Expect(twins.OldEntities.ToArray().Order().SequenceEqual(units.Order()) && !units.Contains(twins.NewEntities[0]), "an export");

Console.WriteLine($"{passed} passed, {failed} failed");
return failed;
