// All five queries, in a town of static buildings and walking agents. Y is up. Some agents are in the sewers, a
// second realm with the same coordinates, which the town's queries never see. Each answer is compared with a
// scan on every tick.
using System;
using System.Numerics;
using Ambit;
using static Example;

const float Side = 320, Block = 40;
const int Blocks = 8, Buildings = Blocks * Blocks, Nearest = 16, Lag = 6;

var options = new Options(args, "queries: the five queries and telemetry, in a small town.");
int agents = options.Number("--entities", "walking agents", 2000, 400, 1000000);
int ticks = options.Number("--ticks", "ticks to run", 300, 20, 1000000);
string? svg = options.File("--svg", "draw the grid");
options.Finish();

// By user id: the buildings, then the friends, then the enemies.
int count = Buildings + agents, firstEnemy = count - agents / 8;
Box[] boxes = Array.ConvertAll(Numbered(count), id => id < Buildings ? BuildingAt((int)id) : AgentAt((int)id, 0));
var entities = new Entity[count];
ulong[] ids = Numbered(count);
var hero = new Vector3(160, 1, 100);

var grid = new Grid((0, 0, 0), (Side, 0, Side));
using var world = new World(grid);
var position = world.RegisterComponent<Vector3>("Position", history: Lag + 1);
Archetype building = world.Archetype("Building").WithBox<Box>(BoxLayout.MinMax).With(Mobility.Static).Register();
Archetype friend = world.Archetype("Friend").WithPoint(position).Register();
Archetype enemy = world.Archetype("Enemy").WithPoint(position).Register();
world.Spawn(building, entities.AsSpan(..Buildings), boxes[..Buildings], ids[..Buildings]);
SpawnAgents(friend, Buildings..firstEnemy);
SpawnAgents(enemy, firstEnemy..);
Realm sewers = world.CreateRealm(grid);
for (int id = 0; id < count; id++)
    if (InSewers(id)) world.MoveToRealm(sewers, entities[id]);
world.Commit(tick: 0);

Filter friends = new Filter().With(Mobility.Dynamic).Without(enemy);
Filter enemies = new Filter().With(enemy), walls = new Filter().With(building);
Results hits = new(Report.UserIds), blocked = new(Report.Counts);
Results ranked = new(Report.Entities | Report.UserIds | Report.Distances);
var planes = new Plane[6];
var offsets = new Vector3[Nearest];
var lengths = new float[Nearest];
var queries = new (string Label, Func<long> Run)[]
{
    ("in the blast", Blast), ("friends selected", SelectFriends), ("on camera", Cull),
    ("nearest enemies", RankEnemies), ("of them in sight", LookAtEnemies),
};

ulong checksum = 0;
for (int tick = 1; tick <= ticks; tick++)
{
    for (int id = Buildings; id < count; id++) boxes[id] = AgentAt(id, tick);
    world.Write(position, entities.AsSpan(Buildings), Positions(Buildings..));
    world.Commit((ulong)tick);
    foreach (var (label, run) in queries)
    {
        long found = run();
        checksum = Hash(checksum, (ulong)found);
        if (tick == ticks) Console.WriteLine($"{label}: {found}");
    }
    checksum = Hash(checksum, Digest(hits.UserIds(0)) + Digest(ranked.UserIds(0)));
}

// A lagging client aimed at where the nearest enemy was. The versioned position remembers.
if (ticks >= Lag && ranked.Total > 0)
{
    var then = new Vector3[1];
    world.Read(position, ranked[0][0], then, tick: (ulong)(ticks - Lag));
    Expect(then[0] == AgentAt((int)ranked.UserIds(0)[0], ticks - Lag).Min, "the history to hold the earlier position");
    Console.WriteLine($"{Lag} ticks ago the nearest enemy was at x {then[0].X:F2}, z {then[0].Z:F2}");
}

Telemetry t = world.GetTelemetry();
Console.WriteLine($"telemetry: {t.Entities} entities, {t.Clusters} clusters " +
                  $"{100 * t.Fill:F0}% full, {t.Migrations} migrations, " +
                  $"{(double)t.EntitiesExamined / t.Hits:F1} entities examined per hit");
if (svg != null) Svg.Save(svg, world.GetSvg(Layers.Clusters | Layers.Entities));
Console.WriteLine("every answer equals a scan");
PrintChecksum(checksum);

// The queries. Each returns how many things it found.

long Blast()
{
    world.QueryRadius(hero, 30, hits);
    Expect(Digest(hits.UserIds(0)) == Scan(0, count, b => b.SquaredGap(hero) <= 30 * 30), "a blast to equal a scan");
    return hits.Total;
}

long SelectFriends()
{
    var drag = new Box(new Vector3(60, 0, 60), new Vector3(140, 2, 130));
    world.QueryBox(drag, BoxLayout.MinMax, hits, friends);
    Expect(Digest(hits.UserIds(0)) == Scan(Buildings, firstEnemy, b => b.Overlaps(drag)),
        "the selection to equal a scan");
    return hits.Total;
}

long Cull()
{
    // The hero looks along +z, 90 degrees wide, from 1 m to 129 m.
    const float Depth = 129f / 128;
    var projection = new Matrix4x4(1, 0, 0, 0, 0, 1, 0, 0, 0, 0, Depth, 1, 0, 0, -Depth, 0);
    world.FrustumFromMatrix(Matrix4x4.CreateTranslation(-hero) * projection, ClipDepth.ZeroToOne, planes);
    world.QueryFrustum(planes, planesEach: 6, hits);
    Expect(Digest(hits.UserIds(0)) == Scan(0, count, b => b.IsInView(hero, 1, 129)),
        "the view to equal a scan");
    return hits.Total;
}

long RankEnemies()
{
    world.QueryNearest(hero, Nearest, ranked, enemies);
    ReadOnlySpan<double> distances = ranked.Distances(0);
    int found = 0;
    for (int id = firstEnemy; id < count; id++)
    {
        if (InSewers(id)) continue;
        double distance = MathF.Sqrt(boxes[id].SquaredGap(hero));
        int rank = ranked.UserIds(0).IndexOf((ulong)id);
        if (rank >= 0 && distances[rank] == distance) found++;
        Expect(rank >= 0 || (distances.Length == Nearest && distance >= distances[^1]),
            "no nearer enemy to be left out");
    }
    Expect(found == ranked.Total, "the nearest enemies to be at the distances given");
    return ranked.Total;
}

// One ray to each of the nearest enemies. Any building will do, and only counts are wanted.
long LookAtEnemies()
{
    int rays = ranked.CountOf(0);
    for (int i = 0; i < rays; i++)
        (offsets[i], lengths[i]) = (boxes[ranked.UserIds(0)[i]].Min - hero, (float)ranked.Distances(0)[i]);
    world.QueryRay(hero, offsets.AsSpan(0, rays), lengths.AsSpan(0, rays), blocked, walls, mode: RayMode.Any);
    for (int i = 0; i < rays; i++)
        Expect(blocked.CountOf(i) > 0 == (Scan(0, Buildings, b => b.Blocks(hero, offsets[i])) != 0),
            "each line of sight to equal a scan");
    return rays - blocked.Total;
}

// The digest of the things in town, with ids from the first up to the end, that pass a test.
ulong Scan(int first, int end, Func<Box, bool> test)
{
    ulong sum = 0;
    for (int id = first; id < end; id++)
        if (!InSewers(id) && test(boxes[id])) sum += Mix(id);
    return sum;
}

// The town.

Batch<Vector3> Positions(Range range) => Batch.Field(boxes.AsSpan(range), (ref Box b) => ref b.Min);

void SpawnAgents(Archetype kind, Range range) =>
    world.Spawn(kind, entities.AsSpan(range), Positions(range), ids[range]);

static bool InSewers(int id) => id >= Buildings && id % 10 == 0;

static Box BuildingAt(int id)
{
    float x = id % Blocks * Block + 20, z = id / Blocks * Block + 20;
    float w = Uniform(id, 0, 7, 14), d = Uniform(id, 1, 7, 14);
    return new Box(new Vector3(x - w, 0, z - d), new Vector3(x + w, Uniform(id, 2, 4, 30), z + d));
}

// Agents walk along the streets between the blocks, and wrap round at the edge of town.
static Box AgentAt(int id, int tick)
{
    float along = (Uniform(id, 0, 0, Side) + Uniform(id, 1, 0.03f, 0.2f) * tick) % Side;
    float across = MathF.Floor(Uniform(id, 2, 1, Blocks)) * Block + Uniform(id, 3, -5, 5);
    Vector3 place = id % 2 == 1 ? new(along, 1, across) : new(across, 1, along);
    return new Box(place, place);
}
