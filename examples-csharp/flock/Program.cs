// Close pairs. Birds fly over the x-z plane at many heights, and steer by their neighbours on that plane. One call
// gives each pair once, with its offset and both birds' headings. Halfway through, the meadow grows and its realm
// gets a new grid.
using System;
using System.Diagnostics;
using System.Numerics;
using Ambit;
using static Example;

const float Sight = 3, Speed = 0.25f;

var options = new Options(args, "flock: birds steer by the pairs that they are in.");
int count = options.Number("--entities", "birds", 50000, 2000, 1000000);
int ticks = options.Number("--ticks", "frames to run", 400, 40, 1000000);
string? svg = options.File("--svg", "draw the last frame");
options.Finish();

float side = 2 * MathF.Sqrt(count);
var (places, headings, birds) = (new Vector3[count], new Vector2[count], new Entity[count]);
for (int i = 0; i < count; i++)
{
    places[i] = new(Uniform(i, 0, 0, side), Uniform(i, 1, 0, 30), Uniform(i, 2, 0, side));
    headings[i] = new(Uniform(i, 3, -Speed, Speed), Uniform(i, 4, -Speed, Speed));
}

using var world = new World(new Grid((0, 0, 0), (side, 0, side)));
var place = world.RegisterComponent<Vector3>("Place");
var heading = world.RegisterComponent<Vector2>("Heading");
world.Spawn(world.Archetype("Bird").WithPoint(place).With(heading).Register(), birds, places, Numbered(count));
Pairs pairs = new Pairs(Report.UserIds, offsets: Format.Float2).First.With(heading).Second.With(heading);

var clock = Stopwatch.StartNew();
for (int tick = 1; tick <= ticks; tick++)
{
    if (tick == ticks / 2)
    {
        side *= 1.25f;
        world.Regrid(new Grid((0, 0, 0), (side, 0, side)));
    }
    for (int i = 0; i < count; i++) Fly(ref places[i], ref headings[i]);
    world.Write(place, birds, places);
    world.Write(heading, birds, headings);
    world.Commit();
    world.QueryPairs(Sight, pairs, ignoredAxis: Axis.Y);
    if (tick < ticks) Steer();
}
Console.WriteLine($"{count} birds in {pairs.Count} pairs; a frame takes {clock.Elapsed.TotalMilliseconds / ticks:F2} ms");
CheckPairs();
Console.WriteLine("the pairs equal those of brute force");
if (svg != null) Draw(svg);
ulong checksum = (ulong)pairs.Count;
foreach (Vector3 p in places) checksum = HashFloats(checksum, p.X, p.Z);
PrintChecksum(checksum);

// Each bird turns away from one that is close, towards one that is far, and the way both fly.
void Steer()
{
    ReadOnlySpan<Vector2> offsets = pairs.Offsets<Vector2>(), firsts = pairs.First.Values(heading), seconds = pairs.Second.Values(heading);
    ReadOnlySpan<ulong> first = pairs.First.UserIds, second = pairs.Second.UserIds;
    for (int i = 0; i < offsets.Length; i++)
    {
        Vector2 to = offsets[i];
        float pull = 0.0005f - 0.008f / (to.X * to.X + to.Y * to.Y + 0.1f);
        Vector2 turn = to * pull + (seconds[i] - firsts[i]) * 0.02f;
        headings[first[i]] += turn;
        headings[second[i]] -= turn;
    }
}

void Fly(ref Vector3 at, ref Vector2 along)
{
    along *= Speed / MathF.Sqrt(along.X * along.X + along.Y * along.Y + 1e-9f);
    Travel(ref at.X, ref along.X, 1, side);
    Travel(ref at.Z, ref along.Y, 1, side);
}

void CheckPairs()
{
    ulong sum = 0;
    for (int i = 0; i < pairs.Count; i++) sum += Mix(pairs.First.UserIds[i]) * Mix(pairs.Second.UserIds[i]);
    for (int a = 0; a < count; a++)
    {
        for (int b = 0; b < a; b++)
        {
            float x = places[a].X - places[b].X, z = places[a].Z - places[b].Z, square = x * x + z * z;
            if (square < 2 * Sight * Sight && MathF.Sqrt(square) <= Sight) sum -= Mix(a) * Mix(b);
        }
    }
    Expect(sum == 0, "the pairs to equal those of brute force");
}

void Draw(string path)
{
    var picture = new Svg(900, 900);
    for (int i = 0; i < count; i++)
    {
        uint red = (uint)(160 + 380 * headings[i].X), blue = (uint)(160 + 380 * headings[i].Y);
        picture.Streak(places[i].X * 900 / side, places[i].Z * 900 / side, headings[i].X * 16, headings[i].Y * 16, red << 16 | 0xb000 | blue);
    }
    picture.Save(path);
}
