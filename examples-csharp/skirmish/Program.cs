// Two armies meet under fog of war. Each unit asks for the nearest enemy that is in its range and that its team sees.
// Pikemen charge, and fight what they touch. Archers and catapults shoot further than they see, so they need others to
// see for them. Near a banner, their shots do double harm.
using System;
using System.Numerics;
using Ambit;
using static Example;

const int FullHealth = 60, Reload = 8, Shot = 4, UnitsPerBanner = 101;
const float Speed = 0.25f;

var options = new Options(args, "skirmish: two armies fight under fog of war.");
int count = options.Number("--entities", "units", 2000, 400, 100000);
int ticks = options.Number("--ticks", "ticks to run", 200, 150, 1000000);
string? svg = options.File("--svg", "draw what red sees at the end");
options.Finish();

float side = 4 * MathF.Sqrt(count);
using var world = new World(new Grid((0, 0, 0), (side, side, 0)));
var place = world.RegisterComponent<Vector2>("Place");
var health = world.RegisterComponent<int>("Health");
Archetype[] armies = Array.ConvertAll(new[] { "Red", "Blue" },
    name => world.Archetype(name).WithFixedSphere(Unit.Body, place).With(health).Register());
Filter[] members = Array.ConvertAll(armies, army => new Filter().With(army));

// A commander is an observer with no viewpoint, and sees what its team does.
ulong[] commanders = { 0, 1 }, teams = { 1, 2 };
Interest fog = world.CreateInterest(new InterestOptions { Sight = true });
fog.SetRadius(0, Unit.Hysteresis);
fog.AddObservers(commanders);
fog.SetObserverTeams(commanders, teams);
Filter?[] enemies = { members[1].SeenBy(fog, teams[0]), members[0].SeenBy(fog, teams[1]) };
Contacts melee = world.CreateContacts(0, members[0], members[1]);

var units = new Unit[count];
var skipped = new bool[count];
var referee = new Referee(units);
Results targets = new(Report.Entities | Report.UserIds), views = new(Report.UserIds);
ulong shots = 0, clashes = 0;
var fallen = new int[2];

for (int id = 0; id < count; id++) Enlist(id);
for (int tick = 1; tick <= ticks; tick++)
{
    world.Write(place, Entities(), Batch.Field(units.AsSpan(), (ref Unit u) => ref u.Place), skipped);
    world.Write(health, Entities(), Batch.Field(units.AsSpan(), (ref Unit u) => ref u.Health), skipped);
    world.Commit();
    fog.Resolve();
    melee.Resolve();
    HearEvents();
    PickTargets();
    Check();
    if (tick < ticks) Fight(tick);
}
if (svg != null) Draw(svg);
LoadInNextVersion();

Console.WriteLine($"{shots} shots and {clashes} clashes; red lost {fallen[0]} and blue {fallen[1]}");
Console.WriteLine("every view, target, contact and aura equals that of brute force");
ulong checksum = Hash(Hash(shots, clashes), Digest(views.UserIds(0)));
foreach (Unit u in units) checksum = HashFloats(checksum + (ulong)u.Health, u.Place.X, u.Place.Y);
PrintChecksum(checksum);

Batch<Entity> Entities() => Batch.Field(units.AsSpan(), (ref Unit u) => ref u.Entity);

// The ids of the banners' triggers come after those of the commanders.
static ulong AuraOf(int bearer) => 2 + (ulong)bearer;

void Enlist(int id)
{
    ref Unit u = ref units[id];
    u = (id / 2 % 8) switch { < 5 => Unit.Pikeman, < 7 => Unit.Archer, _ => Unit.Catapult };
    u.Team = id % 2;
    u.Health = FullHealth;
    u.HasBanner = id % UnitsPerBanner == 0;
    float depth = Uniform(id, 0, 0, 0.4f * side);
    u.Place = new(u.Team == 0 ? depth : side - depth, Uniform(id, 1, 0, side));
    u.Entity = world.Spawn(armies[u.Team], u.Place, (ulong)id);
    fog.SetSight(u.Entity, u.Sight, teams[u.Team]);
    if (u.HasBanner) fog.SetTriggerSpheresAround(AuraOf(id), u.Entity, Unit.Aura, members[u.Team]);
}

// A death ends a unit's contacts and empties its aura, so it needs no code here.
void HearEvents()
{
    foreach (ContactEvent pair in melee.Ended())
    {
        units[pair.FirstUserId].Foes--;
        units[pair.SecondUserId].Foes--;
    }
    foreach (ContactEvent pair in melee.Began())
    {
        units[pair.FirstUserId].Foes++;
        units[pair.SecondUserId].Foes++;
        clashes++;
    }
    for (int id = 0; id < count; id += UnitsPerBanner)
    {
        foreach (EntityEvent e in fog.Left(AuraOf(id))) units[e.UserId].Banners--;
        foreach (EntityEvent e in fog.Entered(AuraOf(id))) units[e.UserId].Banners++;
    }
}

// One call for both armies. The dead ask too, and find nothing.
void PickTargets() => world.QueryNearestTo(Entities(), 1, targets, options: new QueryOptions
{
    Range = Batch.Field(units.AsSpan(), (ref Unit u) => ref u.Range),
    LeastRange = Batch.Field(units.AsSpan(), (ref Unit u) => ref u.LeastRange),
    Filters = enemies,
    FilterIndices = Batch.Field(units.AsSpan(), (ref Unit u) => ref u.Team),
});

void Check()
{
    referee.JudgeFog();
    fog.ListVisible(commanders, views);
    for (int team = 0; team < 2; team++) referee.JudgeView(team, views.UserIds(team));
    for (int id = 0; id < count; id++) referee.JudgeUnit(id, targets[id].IsEmpty ? Entity.None : targets[id][0]);
}

void Act(ref Unit u, ReadOnlySpan<ulong> found, bool isLoaded)
{
    if (u.Foes > 0)
    {
        u.Health -= u.Foes;
    }
    else if (found.IsEmpty)
    {
        u.Place.X += u.Team == 0 ? Speed : -Speed;
    }
    else if (u.LeastRange == 0)
    {
        ref Unit target = ref units[found[0]];
        u.Place += (target.Place - u.Place) * (Speed / Math.Max(u.DistanceTo(target), Unit.Body));
    }
    else if (isLoaded)
    {
        units[found[0]].Health -= u.Banners > 0 ? 2 * Shot : Shot;
        shots++;
    }
}

void Fight(int tick)
{
    for (int id = 0; id < count; id++)
        if (!units[id].HasFallen) Act(ref units[id], targets.UserIds(id), (tick + id / 16) % Reload == 0);
    foreach (ref Unit u in units.AsSpan())
    {
        if (u.HasFallen || u.Health > 0) continue;
        world.Despawn(u.Entity);
        u.HasFallen = true;
        fallen[u.Team]++;
    }
}

// What the red commander sees: the lit ground, who aims at whom, and the units.
void Draw(string path)
{
    float scale = 900 / side;
    var picture = new Svg(900, 900);
    foreach (Unit u in units)
        if (u.Team == 0 && !u.HasFallen) picture.Disc(u.Place.X * scale, u.Place.Y * scale, (float)u.Sight * scale, 0x2c3440);
    for (int id = 0; id < count; id += 2)
    {
        if (targets[id].IsEmpty || units[id].LeastRange == 0) continue;
        Vector2 from = units[id].Place, way = units[targets.UserIds(id)[0]].Place - from;
        picture.Streak(from.X * scale, from.Y * scale, way.X * scale, way.Y * scale, 0xd8c8a0);
    }
    foreach (ulong id in views.UserIds(0))
    {
        Unit u = units[id];
        uint rgb = u.Team == 1 ? 0x50a0ffu : u.HasBanner || u.Banners > 0 ? 0xffc040u : 0xf05848u;
        picture.Disc(u.Place.X * scale, u.Place.Y * scale, (u.HasBanner ? 1 : Unit.Body) * scale, rgb);
    }
    picture.Save(path);
}

// The game's next version loads the battle. There, Health is called Vitals, and also has armour.
void LoadInNextVersion()
{
    using var next = new World();
    var vitals = next.RegisterComponent("Vitals", new Vitals { Health = 0, Armour = 3 });
    next.Load(world.Save(), new[] { Conversion.KeepBytes("Health", newName: "Vitals") });
    foreach (Unit u in units)
    {
        if (u.HasFallen) continue;
        Vitals loaded = next.Get(vitals, u.Entity);
        Expect(loaded.Health == u.Health && loaded.Armour == 3, "units to keep health and gain armour");
    }
}

struct Vitals
{
    public int Health, Armour;
}
