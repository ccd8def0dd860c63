// Overlapping sets. A warm wave crosses a grid of particles along x, and a cool wave along y. Each is a set that
// is refilled every frame, and each effect walks only its members. A particle's look is versioned, so Ambit can
// say which ones need to be drawn again.
using System;
using System.Numerics;
using Ambit;
using static Example;
using static Particle;

var options = new Options(args, "waves: two overlapping sets cross a grid of particles.");
int side = options.Number("--side", "particles along each side", 56, 32, 2000);
int ticks = options.Number("--ticks", "frames to run", 244, 40, 1000000);
string? svg = options.File("--svg", "draw the last frame");
options.Finish();

using var world = new World(new Grid((0, 0, 0), (side, side, 0)));
var look = world.RegisterComponent<Particle>(history: 2);
EntitySet warm = world.RegisterSet("Warm"), cool = world.RegisterSet("Cool");
Archetype dot = world.Archetype("Particle").WithPoint((ref Particle p) => ref p.Place, look).Register();
world.ConfigureEvents(EventKind.SetLeft);

int count = side * side;
Particle[] particles = Array.ConvertAll(Numbered(count), id => Expected((int)id, 0));
var entities = new Entity[count];
world.Spawn(dot, entities, particles, Numbered(count));
world.Commit(tick: 0);

Selection Members(params Id[] sets) => new Selection(new Filter().With(sets)).Write(look);
Selection inWarm = Members(warm), inCool = Members(cool), inBoth = Members(warm, cool);
var covered = new Results();
var bands = new Band[2];

for (int tick = 1; tick <= ticks; tick++)
{
    // Each set is made to hold what its wave covers. The commit reports only the net change.
    Vector2 crests = Crests(tick);
    bands[0] = new Band { Min = new(crests.X - HalfWidth, 0), Max = new(crests.X + HalfWidth, side) };
    bands[1] = new Band { Min = new(0, crests.Y - HalfWidth), Max = new(side, crests.Y + HalfWidth) };
    world.QueryBox(bands, BoxLayout.MinMax, covered);
    world.ClearSet(warm);
    world.AddToSet(warm, covered[0]);
    world.ClearSet(cool);
    world.AddToSet(cool, covered[1]);
    world.Commit();

    foreach (var left in world.Events(EventKind.SetLeft))
        world.Write(look, left.Entity, Calm(world.Get(look, left.Entity).Place));

    // Sets narrow a chunk to some of its slots.
    foreach (Chunk chunk in world.Chunks(inWarm))
        foreach (int i in chunk.Slots) chunk.Write(look)[i].Rise(crests.X);
    foreach (Chunk chunk in world.Chunks(inCool))
        foreach (int i in chunk.Slots) chunk.Write(look)[i].Grow(crests.Y);
    foreach (Chunk chunk in world.Chunks(inBoth))
        foreach (int i in chunk.Slots) chunk.Write(look)[i].Rgb = Purple;
    world.Commit((ulong)tick);
}
var changed = new Results(Report.UserIds);
world.ListChanged(look, (ulong)ticks - 1, changed);
world.Read(look, entities, particles);

ulong checksum = 0, different = 0;
int purple = 0;
for (int id = 0; id < count; id++)
{
    Particle p = particles[id];
    Expect(p.Equals(Expected(id, ticks)), "each particle to look as its place says");
    if (!p.Equals(Expected(id, ticks - 1))) different += Mix(id);
    if (p.Rgb == Purple) purple++;
    checksum = HashFloats(checksum + p.Rgb, p.Lift, p.Size);
}
Expect(Digest(changed.UserIds(0)) == different, "the history to list exactly what changed");

if (svg != null) Draw(svg);
Console.WriteLine($"{count} particles: {covered[0].Length} warm, {covered[1].Length} cool, {purple} in both");
Console.WriteLine($"changed in the last frame: {changed.Total}");
Console.WriteLine("every particle looks as its place says");
PrintChecksum(checksum);

// Where the middles of the waves are. They move more than a particle each frame, and wrap.
Vector2 Crests(int tick) => new(tick * 5 % (4 * side) / 4f, tick * 6 % (4 * side) / 4f);

// What a particle should look like, worked out with no sets. There are no waves at tick 0.
Particle Expected(int id, int tick)
{
    Particle p = Calm(new Vector2(id % side, id / side));
    Vector2 crests = Crests(tick), gap = Vector2.Abs(p.Place - crests);
    bool isWarm = tick > 0 && gap.X <= HalfWidth, isCool = tick > 0 && gap.Y <= HalfWidth;
    if (isWarm) p.Rise(crests.X);
    if (isCool) p.Grow(crests.Y);
    if (isWarm && isCool) p.Rgb = Purple;
    return p;
}

void Draw(string path)
{
    var picture = new Svg(820, 440);
    float scale = 560f / side;
    foreach (Particle p in particles)
    {
        float x = p.Place.X + p.Place.Y * 0.4f, y = p.Place.Y * 0.65f - p.Lift;
        picture.Disc(20 + x * scale, 60 + y * scale, p.Size * scale * 0.2f, p.Rgb);
    }
    picture.Save(path);
}

struct Band
{
    public Vector2 Min, Max;
}

struct Particle
{
    public const float HalfWidth = 5;
    public const uint Grey = 0x4a525e, Orange = 0xff9f43, Blue = 0x3fa7ff, Purple = 0xb56bff;

    public Vector2 Place;
    public float Lift, Size;
    public uint Rgb;

    public static Particle Calm(Vector2 place) => new() { Place = place, Size = 1, Rgb = Grey };

    public void Rise(float crest) => (Lift, Rgb) = (4 * Swell(Place.X - crest), Orange);

    public void Grow(float crest) => (Size, Rgb) = (1 + Swell(Place.Y - crest), Blue);

    static float Swell(float offset) => 1 - offset * offset / (HalfWidth * HalfWidth);
}
