// Tiers and the checkerboard, on Parallel.For. Agents steer away from their neighbours: on every tick near a
// player, and less often further off. A job reads its neighbours' latest positions without a lock, because no
// other job of its phase comes within reach of them.
using System;
using System.Diagnostics;
using System.Numerics;
using System.Threading;
using System.Threading.Tasks;
using Ambit;
using static Example;

const double Step = 1.0 / 32; // Exact in binary, so that elapsed times add up exactly.
const float Reach = 2;
const int Slowest = 16;

var options = new Options(args, "crowd: agents in tiers and checkerboard phases.");
int count = options.Number("--entities", "agents", 1000000, 20000, 16000000);
int ticks = options.Number("--ticks", "ticks to run", 64, 20, 1000000);
int threads = options.Number("--threads", "threads; the checksum is the same for any", 4, 2, 64);
string? svg = options.File("--svg", "draw the tiers");
options.Finish();

float side = MathF.Sqrt(count * 4f);
var agents = new Agent[count];
for (int i = 0; i < count; i++)
{
    agents[i].Position = new Vector2(Uniform(i, 0, 0, side), Uniform(i, 1, 0, side));
    agents[i].Velocity = new Vector2(Uniform(i, 2, -1, 1), Uniform(i, 3, -1, 1));
}

// Ambit's own workers share each commit. The checksum does not depend on their number.
using var world = new World(new Grid((0, 0, 0), (side, side, 0), cellSize: 16), new WorldOptions { Workers = threads });
var body = world.Component<Agent>();
var entities = new Entity[count];
world.Spawn(world.Archetype("Agent").WithPoint((ref Agent a) => ref a.Position).Register(), entities, agents);
world.Commit();

world.ConfigureTiers(new[] { 1, 4, Slowest }, new double[] { side / 20, side / 8, 0 }, defaultTier: 2, hysteresis: 4);
Schedule schedule = world.CreateSchedule(new Selection().Write(body), Reach);
var stages = new StagePool(world, threads);
using var nearby = new ThreadLocal<Results>(() => new Results());
var parallel = new ParallelOptions { MaxDegreeOfParallelism = threads };

var players = new Vector2[4];
double now = 0;
long work = 0, fullRate = (long)count * ticks;
var clock = Stopwatch.StartNew();
for (int tick = 1; tick <= ticks; tick++)
{
    now += Step;
    for (int p = 0; p < players.Length; p++) players[p] = new Vector2(Roam(p, 4), Roam(p, 5));
    world.SetTierViewpoints(players);

    Plan plan = schedule.Advance(Step);
    foreach (Phase phase in plan.Phases) Parallel.For(phase.FirstJob, phase.EndJob, parallel, RunJob);
    work += plan.EntityCount;
    world.Commit();
    Console.Error.Write($"\rtick {tick} of {ticks}");
}
Console.Error.WriteLine();
clock.Stop();

world.Read(body, entities, agents);
ulong checksum = 0;
foreach (Agent a in agents)
{
    Expect(now - a.Clock < Slowest * Step, "no agent to wait longer than the slowest period");
    foreach (Vector2 player in players)
        Expect(Vector2.Distance(a.Position, player) > side / 25 || a.Clock == now, "the full rate near a player");
    checksum = HashFloats(checksum, a.Position.X, a.Position.Y);
}
if (svg != null) Svg.Save(svg, world.GetSvg(Layers.Tiers));
Console.WriteLine($"{count} agents on {threads} threads, {clock.Elapsed.TotalMilliseconds / ticks:F1} ms per tick");
Console.WriteLine($"updates: {work}, against {fullRate} at the full rate ({100.0 * work / fullRate:F1}%)");
Console.WriteLine("no agent lost time or waited too long");
PrintChecksum(checksum);

float Roam(int player, int draw) => (Uniform(player, draw, 0.1f, 0.9f) * side + 6 * (float)now) % side;

void RunJob(int job)
{
    using var lease = stages.Rent(job);
    foreach (Chunk chunk in lease.Stage.Chunks(schedule, job)) RunChunk(lease.Stage, chunk, nearby.Value!);
}

void RunChunk(Stage stage, Chunk chunk, Results found)
{
    Span<Agent> own = chunk.Write(body);
    Span<Vector2> places = stackalloc Vector2[chunk.Count];
    int due = 0;
    foreach (int i in chunk.Slots) places[due++] = own[i].Position;
    // Each agent finds itself too, which pushes it nowhere.
    stage.QueryRadius(places[..due], Reach, found);

    Span<Agent> neighbours = stackalloc Agent[64];
    int list = 0;
    foreach (int i in chunk.Slots)
    {
        ReadOnlySpan<Entity> handles = found[list++];
        if (handles.Length > neighbours.Length) neighbours = new Agent[handles.Length];
        stage.Read(body, handles, neighbours[..handles.Length]);
        own[i].Steer(neighbours[..handles.Length], chunk.Elapsed[i], side);
        Expect(own[i].Clock == now, "each agent's elapsed times to add up to the clock");
    }
}

struct Agent
{
    public Vector2 Position, Velocity;
    public double Clock;

    public void Steer(ReadOnlySpan<Agent> neighbours, double elapsed, float side)
    {
        Vector2 away = Vector2.Zero;
        foreach (Agent neighbour in neighbours)
        {
            Vector2 gap = Position - neighbour.Position;
            away += gap * (1 / (gap.X * gap.X + gap.Y * gap.Y + 0.25f));
        }
        Position += away * (float)elapsed;
        Travel(ref Position.X, ref Velocity.X, (float)elapsed, side);
        Travel(ref Position.Y, ref Velocity.Y, (float)elapsed, side);
        Clock += elapsed;
    }
}
