// A shooter's server. Each fighter picks the nearest enemy in its cone of vision, and shoots. Both are judged as the
// shooter saw the arena, 200 ms ago, while the sliding walls count where they are now. A hit sets the target on fire,
// which is a component that comes and goes.
using System;
using System.Numerics;
using Ambit;
using static Example;

// At 64 ticks a second, 200 ms ago is 13 ticks back and a fifth of a tick on.
const int History = 16, Lag = 13, Reload = 31, BurnTime = 20, Health = 50;
const float Fraction = 0.2f;
const ulong WallId = ulong.MaxValue;

var options = new Options(args, "arena: lagging shots, vision cones and fires.");
int count = options.Number("--entities", "fighters", 4000, 400, 100000);
int ticks = options.Number("--ticks", "ticks to run", 640, 200, 1000000);
options.Finish();

float side = 8 * MathF.Sqrt(count);
using var world = new World(new Grid((0, 0, 0), (side, side, 0)));
var place = world.RegisterComponent<Vector2>("Place", history: History);
var bounds = world.RegisterComponent<Wall>("Bounds");
var burning = world.RegisterComponent<int>("Burning");
Archetype[] teams = Array.ConvertAll(new[] { "Red", "Blue" }, name => world.Archetype(name).WithFixedSphere(Referee.Body, place).Register());
Archetype scenery = world.Archetype("Wall").WithBox(BoxLayout.MinMax, bounds).Register();

// A filter for each team: its enemies, and for a shot, also the walls.
Filter?[] enemies = { new Filter().WithAny(teams[1]), new Filter().WithAny(teams[0]) };
Filter?[] obstacles = Array.ConvertAll(enemies, filter => filter?.WithAny(scenery));
Selection alight = new Selection().Write(burning);
Results seen = new Results().With(place), struck = new(Report.Entities | Report.UserIds);

// A fighter's user id is its position here, and its team is the lowest bit of that.
var (fighters, shots) = (new Fighter[count], new Shot[count / Reload + 1]);
var (walls, wallEntities) = (new Wall[count / 4], new Entity[count / 4]);
var earlier = new Fighter[History][]; // Only for the checks.
ulong hits = 0, lateHits = 0, blocked = 0, deaths = 0;
for (int id = 0; id < count; id++) Enter(id, 0);
world.Spawn(scenery, wallEntities, userIds: WallId);

for (int tick = 0; tick < ticks; tick++)
{
    Move(tick);
    world.Commit((ulong)tick);
    earlier[tick % History] = (Fighter[])fighters.Clone();
    Burn(tick + 1);
    if (tick >= Lag) Fight(tick);
}

Console.WriteLine($"{hits} hits, {lateHits} of them on the dead; walls stopped {blocked}; {deaths} deaths");
Console.WriteLine("every target and shot equals that of brute force");
ulong checksum = Hash(Hash(hits, lateHits), blocked);
foreach (Fighter f in fighters) checksum = HashFloats(checksum + (ulong)f.Health, f.Place.X, f.Place.Y);
PrintChecksum(checksum);

void Enter(int id, int tick)
{
    ref Fighter f = ref fighters[id];
    f = new Fighter { Health = Health };
    f.Place = new(Uniform(id, 4 * tick, 0, side), Uniform(id, 4 * tick + 1, 0, side));
    f.Speed = new(Uniform(id, 4 * tick + 2, -6, 6), Uniform(id, 4 * tick + 3, -6, 6));
    f.Entity = world.Spawn(teams[id % 2], f.Place, (ulong)id);
}

void Move(int tick)
{
    foreach (ref Fighter f in fighters.AsSpan())
    {
        Travel(ref f.Place.X, ref f.Speed.X, 1 / 64f, side);
        Travel(ref f.Place.Y, ref f.Speed.Y, 1 / 64f, side);
        world.Write(place, f.Entity, f.Place);
    }
    for (int i = 0; i < walls.Length; i++)
    {
        var min = new Vector2(Uniform(count + i, 0, 0, side) + tick % 64 / 8f, Uniform(count + i, 1, 0, side));
        walls[i] = new Wall { Min = min, Max = min + new Vector2(4, 1) };
    }
    world.Write(bounds, wallEntities, walls);
}

// Only those who burn have the component, so only they are visited.
void Burn(int tick)
{
    int expected = Array.FindAll(fighters, f => f.Burn > 0).Length;
    foreach (Chunk chunk in world.Chunks(alight))
    {
        foreach (int i in chunk.Slots)
        {
            ref Fighter f = ref fighters[chunk.UserIds[i]];
            ref int left = ref chunk.Write(burning)[i];
            Expect(left == f.Burn--, "a fire to last as long as was asked");
            if (--left == 0) world.Remove(burning, f.Entity);
            f.Health--;
            expected--;
        }
    }
    Expect(expected == 0, "all who were set on fire to burn");
    for (int id = 0; id < count; id++)
    {
        if (fighters[id].Health > 0) continue;
        world.Despawn(fighters[id].Entity);
        Enter(id, tick);
        deaths++;
    }
}

void Fight(int tick)
{
    int n = 0, aimed = 0, then = tick - Lag;
    for (int id = tick % Reload; id < count; id += Reload) shots[n++] = new Shot { Eye = fighters[id].Place, Direction = fighters[id].Speed, Team = id % 2 };
    Span<Shot> some = shots.AsSpan(0, n);
    QueryOptions looking = Lagging(some, enemies, then);
    looking.Cones = Cones.Of(Batch.Field(some, (ref Shot s) => ref s.Direction), Math.Acos(0.5));
    world.QueryNearest(Batch.Field(some, (ref Shot s) => ref s.Eye), 1, seen, range: Referee.Range, options: looking);
    for (int i = 0; i < n; i++)
    {
        Check(shots[i], seen[i], then, isRay: false);
        foreach (Vector2 target in seen.Values(place, i)) shots[aimed++] = new Shot { Eye = shots[i].Eye, Direction = target - shots[i].Eye, Team = shots[i].Team };
    }

    some = shots.AsSpan(0, aimed);
    world.QueryRay(Batch.Field(some, (ref Shot s) => ref s.Eye), Batch.Field(some, (ref Shot s) => ref s.Direction), Referee.Range, struck,
        options: Lagging(some, obstacles, then));
    for (int i = 0; i < aimed; i++)
    {
        Check(shots[i], struck[i], then, isRay: true);
        foreach (ulong id in struck.UserIds(i))
            if (id == WallId) blocked++;
            else Ignite(struck[i][0], id);
    }
}

static QueryOptions Lagging(Span<Shot> shots, Filter?[] filters, int then) => new()
{
    Tick = (ulong)then,
    Fraction = Fraction,
    Jump = 1,
    PresentShapes = true,
    Filters = filters,
    FilterIndices = Batch.Field(shots, (ref Shot s) => ref s.Team),
};

void Ignite(Entity entity, ulong id)
{
    if (world.Add(burning, entity, BurnTime, skipped: stackalloc bool[1]) == Status.Skipped) lateHits++;
    if (fighters[id].Entity == entity) fighters[id].Burn = BurnTime;
    hits++;
}

void Check(Shot shot, ReadOnlySpan<Entity> found, int then, bool isRay)
{
    var (referee, from, to) = (new Referee(shot.Eye, shot.Direction), earlier[then % History], earlier[(then + 1) % History]);
    for (int id = 1 - shot.Team; id < count; id += 2)
    {
        Vector2 at = from[id].Place;
        if (to[id].Entity == from[id].Entity) at += (to[id].Place - at) * Fraction;
        if (isRay) referee.Shoot(from[id].Entity, at);
        else referee.Look(from[id].Entity, at);
    }
    for (int i = 0; isRay && i < walls.Length; i++) referee.Shoot(wallEntities[i], walls[i]);
    Expect(referee.Nearest == (found.IsEmpty ? Entity.None : found[0]), "each answer to equal that of brute force");
}

struct Fighter
{
    public Entity Entity;
    public Vector2 Place, Speed;
    public int Health, Burn;
}

struct Shot
{
    public Vector2 Eye, Direction;
    public int Team;
}
