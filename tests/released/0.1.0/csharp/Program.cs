// Uses only the released C# API. The argument is the path of the native library, which this host
// loads with a resolver of its own, by the released name.
using System.Numerics;
using System.Runtime.InteropServices;
using Ambit;
using Ambit.Native;

int passed = 0, failed = 0;
void Expect(bool holds, string what)
{
    if (holds) passed++;
    else Console.WriteLine($"failure {++failed}: {what}");
}

var asked = new HashSet<string>();
NativeLibrary.SetDllImportResolver(typeof(World).Assembly, (name, _, _) =>
{
    asked.Add(name);
    return name == "ambit" ? NativeLibrary.Load(args[0]) : IntPtr.Zero;
});

using var world = new World(new Grid((0, 0, 0), (999, 0, 999), cellSize: 50), new WorldOptions { Workers = 2 });
Expect(asked.SetEquals(["ambit"]), "the host's resolver finds the library");

var position = world.RegisterComponent<Vector3>("Position", history: 2);
Tag awake = world.RegisterTag("Awake"), asleep = world.RegisterTag("Asleep");
Archetype unit = world.Archetype("Unit").WithFixedSphere(1, position).WithPartitions(awake, asleep).Register();
Vector3[] places = [new(0, 0, 0), new(10, 0, 0), new(500, 0, 0)];
var units = new Entity[3];
world.Spawn(unit, units, places);
world.Commit(1);

var hits = new Results(Report.Entities | Report.Distances);
world.QueryRadius(Batch.Of(places[0]), 25, hits);
Expect(hits[0].ToArray().Order().SequenceEqual(units[..2]), "a radius query");
world.QueryNearest(Batch.Of(new Vector3(490, 0, 0)), 1, hits);
Expect(hits[0][0] == units[2] && hits.Distances(0)[0] == 9, "a nearest query");

Interest interest = world.CreateInterest();
interest.SetRadius(20, 0);
interest.AddObservers(7ul);
interest.Follow(7ul, units[0]);
interest.Resolve();
var seen = new Results();
interest.ListVisible(7ul, seen);
Expect(seen[0].Length == 2, "an interest");

world.MoveToPartition(asleep, units[0]);
world.Commit(2);
var moving = new Selection(new Filter().With(awake)).Write(position);
foreach (Chunk chunk in world.Chunks(moving))
    foreach (int slot in chunk.Slots) chunk.Write(position)[slot].X += 100;
world.Commit(3);
world.Read(position, units, places);
Expect(places.Select(place => place.X).SequenceEqual([0f, 110, 600]), "chunks of a partition");

interest.Resolve();
var left = new List<Entity>();
foreach (EntityEvent leaving in interest.Left(7)) left.Add(leaving.Entity);
Expect(left.SequenceEqual([units[1]]), "an interest's events");

world.Despawn(units[2]);
world.Commit();
Status refusal = Status.Ok;
try
{
    world.Read(position, units, places);
}
catch (AmbitException error)
{
    refusal = error.Status;
}
Expect(refusal == Status.Entity, "a dead handle is an exception");

unsafe
{
    var stats = new ambit_world_stats { struct_size = (uint)sizeof(ambit_world_stats) };
    int status = NativeMethods.ambit_world_get_stats(world.Pointer, &stats);
    Expect(status == 0 && stats.positioned_entities == 2 && stats.workers == 2, "the C API itself");
}

Console.WriteLine($"{passed} passed, {failed} failed");
return failed;
