// A shooter's server. Each fighter picks the nearest enemy in its cone of vision, and shoots. Both are judged as the
// shooter saw the arena, 200 ms ago, while the sliding walls count where they are now. A shot passes through the
// shooter's own hit boxes and vehicle. A hit sets the target on fire, which is a component that comes and goes.
// Clients.cs tells the players.
using System;
using System.Numerics;
using Ambit;
using static Example;

// At 64 ticks a second, 200 ms ago is 13 ticks back and a fifth of a tick on.
const int History = 16, Lag = 13, Reload = 31, BurnTime = 20, Health = 50, Magazine = 6, Squad = 15;
const int Ignored = Fighter.HitBoxes + 1;
const float Fraction = 0.2f;
const ulong Cover = ulong.MaxValue; // The user id of walls and vehicles.

var options = new Options(args, "arena: lagging shots, vehicles and a spectator.");
int count = options.Number("--entities", "fighters", 2000, 400, 100000);
int ticks = options.Number("--ticks", "ticks to run", 640, 200, 1000000);
options.Finish();

float side = 8 * MathF.Sqrt(count);
using var world = new World(new Grid((0, 0, 0), (side, side, 0)));
var place = world.RegisterComponent<Vector2>("Place", history: History);
var bounds = world.RegisterComponent<Wall>("Bounds");
var burning = world.RegisterComponent<int>("Burning");
var ammunition = world.RegisterComponent<int>("Ammunition");
Archetype[] teams = Array.ConvertAll(new[] { "Red", "Blue" },
    name => world.Archetype(name).WithFixedSphere(Fighter.Body, place).With(ammunition).Register());
Archetype arm = world.Archetype("Arm").WithFixedSphere(Fighter.Arm, place).Register();
Archetype truck = world.Archetype("Truck").WithFixedSphere(Vehicle.Hull, place).Register();
Archetype scenery = world.Archetype("Wall").WithBox(BoxLayout.MinMax, bounds).Register();

var clients = new Clients(world, Math.Min(count, Clients.MostPlayers), new Filter().Without(arm, scenery), place, ammunition);
Filter?[] enemies = { new Filter().With(teams[1]), new Filter().With(teams[0]) };
Selection alight = new Selection().Write(burning);
Results seen = new Results().With(place), struck = new(Report.Entities | Report.UserIds);

var (fighters, shots) = (new Fighter[count], new Shot[count / Reload + 1]);
var (walls, wallEntities) = (new Wall[count / 4], new Entity[count / 4]);
var vehicles = new Vehicle[(count + Squad - 1) / Squad];
var ignored = new Entity[shots.Length * Ignored];
var earlier = new Ball[History][]; // Only for the checks.
ulong hits = 0, lateHits = 0, blocked = 0, deaths = 0;
for (int i = 0; i < vehicles.Length; i++) Park(i);
for (int id = 0; id < count; id++) Enter(id, 0);
world.Spawn(scenery, wallEntities, userIds: Cover);

for (int tick = 0; tick < ticks; tick++)
{
    Move(tick);
    world.Commit((ulong)tick);
    Record(tick);
    clients.DirectCameras(tick);
    clients.SendUpdates(fighters);
    clients.CheckViews(fighters, vehicles);
    Burn(tick + 1);
    if (tick >= Lag) Fight(tick);
}

Console.WriteLine($"{hits} hits, {lateHits} of them on the dead; cover stopped {blocked}; {deaths} deaths");
Console.WriteLine($"{clients.Sent} updates, {clients.SentAmmunition} of them with ammunition");
Console.WriteLine("every target, shot and view equals that of brute force");
ulong checksum = Hash(Hash(hits, lateHits), blocked);
checksum = Hash(Hash(checksum, clients.Sent), clients.SentAmmunition);
foreach (Fighter f in fighters) checksum = HashFloats(checksum + (ulong)f.Health, f.Place.X, f.Place.Y);
PrintChecksum(checksum);

void Park(int i)
{
    Vehicle v = vehicles[i] = new Vehicle();
    v.Place = new(Uniform(count + i, 2, 0, side), Uniform(count + i, 3, 0, side));
    v.Speed = new(Uniform(count + i, 4, -12, 12), Uniform(count + i, 5, -12, 12));
    v.Entity = world.Spawn(truck, v.Place, Cover);
    clients.Show(v);
}

// The first and the third of each squad, who are of one team, ride in its vehicle.
void Enter(int id, int tick)
{
    Fighter f = fighters[id] = new Fighter { Team = id % 2, Health = Health, Rounds = Magazine };
    f.Place = new(Uniform(id, 4 * tick, 0, side), Uniform(id, 4 * tick + 1, 0, side));
    f.Speed = new(Uniform(id, 4 * tick + 2, -6, 6), Uniform(id, 4 * tick + 3, -6, 6));
    if (id % Squad is 0 or 2) f.Ride = vehicles[id / Squad];
    for (int box = 0; box < Fighter.HitBoxes; box++) f.Boxes[box] = world.Spawn(box == 0 ? teams[f.Team] : arm, f.Place, (ulong)id);
    clients.Show(f, id);
}

void Move(int tick)
{
    foreach (Vehicle v in vehicles)
    {
        Travel(ref v.Place.X, ref v.Speed.X, 1 / 64f, side);
        Travel(ref v.Place.Y, ref v.Speed.Y, 1 / 64f, side);
        world.Write(place, v.Entity, v.Place);
    }
    Span<Vector2> places = stackalloc Vector2[Fighter.HitBoxes];
    for (int id = 0; id < count; id++)
    {
        Fighter f = fighters[id];
        if (f.Ride != null)
        {
            f.Place = new(f.Ride.Place.X, f.Ride.Place.Y + (id % Squad == 0 ? -Vehicle.Hull : Vehicle.Hull));
        }
        else
        {
            Travel(ref f.Place.X, ref f.Speed.X, 1 / 64f, side);
            Travel(ref f.Place.Y, ref f.Speed.Y, 1 / 64f, side);
        }
        for (int box = 0; box < Fighter.HitBoxes; box++) places[box] = f.HitBox(box).Place;
        world.Write(place, f.Boxes, places);
        world.Write(ammunition, f.Entity, f.Rounds);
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
            Fighter f = fighters[chunk.UserIds[i]];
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
        world.Despawn(fighters[id].Boxes);
        Enter(id, tick);
        deaths++;
    }
}

// Fighters look for the other team's bodies. A shot stops at anything, and harms only an enemy.
void Fight(int tick)
{
    int n = 0, aimed = 0, then = tick - Lag;
    for (int id = tick % Reload; id < count; id += Reload)
        shots[n++] = new Shot { Eye = fighters[id].Place, Direction = fighters[id].Speed, Team = id % 2, Shooter = id };
    Span<Shot> some = shots.AsSpan(0, n);
    var lagging = new QueryOptions { Tick = (ulong)then, Fraction = Fraction, Jump = 1, PresentShapes = true };

    QueryOptions looking = lagging;
    looking.Filters = enemies;
    looking.FilterIndices = Batch.Field(some, (ref Shot s) => ref s.Team);
    looking.Cones = Cones.Of(Batch.Field(some, (ref Shot s) => ref s.Direction), Math.Acos(0.5));
    world.QueryNearest(Batch.Field(some, (ref Shot s) => ref s.Eye), 1, seen, range: Referee.Range, options: looking);
    for (int i = 0; i < n; i++)
    {
        Check(shots[i], default, seen[i], then);
        if (seen[i].IsEmpty) continue;
        shots[i].Direction = seen.Values(place, i)[0] - shots[i].Eye;
        Fighter f = fighters[shots[i].Shooter];
        f.Rounds = f.Rounds > 1 ? f.Rounds - 1 : Magazine;
        f.Boxes.CopyTo(ignored, aimed * Ignored);
        ignored[aimed * Ignored + Fighter.HitBoxes] = f.Ride?.Entity ?? Entity.None;
        shots[aimed++] = shots[i];
    }

    some = shots.AsSpan(0, aimed);
    lagging.IgnoreCount = Ignored;
    world.QueryRay(Batch.Field(some, (ref Shot s) => ref s.Eye), Batch.Field(some, (ref Shot s) => ref s.Direction), Referee.Range, struck,
        ignore: ignored.AsSpan(0, aimed * Ignored), options: lagging);
    for (int i = 0; i < aimed; i++)
    {
        Check(shots[i], ignored.AsSpan(i * Ignored, Ignored), struck[i], then);
        foreach (ulong id in struck.UserIds(i))
            if (id == Cover || fighters[id].Team == shots[i].Team) blocked++;
            else Ignite(fighters[id], struck[i][0]);
    }
}

// An arm burns half as long as a body. A hit box that the fighter no longer has is of a past life.
void Ignite(Fighter f, Entity box)
{
    hits++;
    if (Array.IndexOf(f.Boxes, box) < 0)
    {
        lateHits++;
        return;
    }
    f.Burn = box == f.Entity ? BurnTime : BurnTime / 2;
    world.Add(burning, f.Entity, f.Burn);
}

void Record(int tick)
{
    Ball[] balls = earlier[tick % History] ??= new Ball[count * Fighter.HitBoxes + vehicles.Length];
    int next = 0;
    foreach (Fighter f in fighters)
        for (int box = 0; box < Fighter.HitBoxes; box++) balls[next++] = f.HitBox(box);
    foreach (Vehicle v in vehicles) balls[next++] = new Ball(v.Entity, v.Place, Vehicle.Hull);
}

// `own` is what a ray ignores, and is empty for a look.
void Check(Shot shot, ReadOnlySpan<Entity> own, ReadOnlySpan<Entity> found, int then)
{
    var referee = new Referee(shot.Eye, shot.Direction);
    Ball[] from = earlier[then % History], to = earlier[(then + 1) % History];
    bool isRay = !own.IsEmpty;
    for (int i = 0; i < from.Length; i++)
    {
        if (Vector2.DistanceSquared(from[i].Place, shot.Eye) > 2 * Referee.Range * Referee.Range) continue;
        Ball ball = from[i].Towards(to[i], Fraction);
        if (isRay && !own.Contains(ball.Entity)) referee.Shoot(ball);
        if (!isRay && ball.Team == 1 - shot.Team) referee.Look(ball);
    }
    for (int i = 0; isRay && i < walls.Length; i++) referee.Shoot(wallEntities[i], walls[i]);
    Expect(referee.Nearest == (found.IsEmpty ? Entity.None : found[0]), "each answer to equal that of brute force");
}
