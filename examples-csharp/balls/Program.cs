// Partitions and commit events. Balls bounce until they run out of energy, rest for a while, and are launched
// again. Each system walks only the partition that it has work in.
using System;
using System.Numerics;
using Ambit;
using static Example;

var options = new Options(args, "balls: bouncing balls in Active and Resting partitions.");
int count = options.Number("--entities", "balls", 400, 100, 1000000);
int ticks = options.Number("--ticks", "ticks to run", 1800, 600, 1000000);
string? svg = options.File("--svg", "draw the last frame");
options.Finish();

using var world = new World(new Grid((0, 0, 0), (Ball.Width, 32, 0)));
var body = world.Component<Ball>();
Tag active = world.RegisterTag("Active"), resting = world.RegisterTag("Resting");
Archetype archetype = world.Archetype("Ball")
    .WithFixedSphere(Ball.Radius, (ref Ball b) => ref b.Position)
    .WithPartitions(active, resting)
    .Register();
world.ConfigureEvents(EventKind.PartitionMoved);

var entities = new Entity[count];
world.Spawn(archetype, entities, Array.ConvertAll(Numbered(count), id => Ball.First((int)id)), Numbered(count));
world.Commit();

Filter onlyActive = new Filter().With(active), onlyResting = new Filter().With(resting);
Selection physics = new Selection(onlyActive).Write(body), waking = new Selection(onlyResting).Write(body);
ulong moves = 0;
for (int tick = 1; tick <= ticks; tick++)
{
    // A move waits for the commit, so the chunks stay as they are.
    foreach (Chunk chunk in world.Chunks(physics))
    {
        Span<Ball> balls = chunk.Write(body);
        for (int i = 0; i < balls.Length; i++)
            if (balls[i].Fly()) world.MoveToPartition(resting, chunk.Entities[i]);
    }
    foreach (Chunk chunk in world.Chunks(waking))
    {
        Span<Ball> balls = chunk.Write(body);
        for (int i = 0; i < balls.Length; i++)
            if (balls[i].Rest()) world.MoveToPartition(active, chunk.Entities[i]);
    }
    world.Commit();

    foreach (var moved in world.Events(EventKind.PartitionMoved))
    {
        Ball ball = world.Get(body, moved.Entity);
        if (moved.To == resting) ball.Settle((int)moved.UserId);
        else ball.Launch((int)moved.UserId, tick);
        world.Write(body, moved.Entity, ball);
        moves++;
    }
}
world.Commit();

// A partition also filters a query.
var nearby = new Results(Report.Counts);
world.QueryRadius(new Vector2(Ball.Width / 2, 0), 10, nearby, onlyResting);

var partitions = new Tag[count];
world.Describe(entities, partitions: partitions);
ulong checksum = moves;
int atRest = 0, scanned = 0;
for (int id = 0; id < count; id++)
{
    (Ball ball, bool isResting) = PlainSimulation(id);
    Expect(partitions[id] == (isResting ? resting : active), "each ball to be in the right partition");
    Expect(world.Get(body, entities[id]).Equals(ball), "each ball to equal a plain simulation");
    float gap = ball.Position.X - Ball.Width / 2;
    if (isResting) atRest++;
    if (isResting && gap * gap <= (10 + Ball.Radius) * (10 + Ball.Radius)) scanned++;
    checksum = HashFloats(checksum + ball.Rgb, ball.Position.X, ball.Position.Y);
}
Expect(nearby.Total == scanned, "the query to equal brute force");

if (svg != null) Draw(svg);
Console.WriteLine($"{count - atRest} active, {atRest} resting, after {moves} moves between partitions");
Console.WriteLine($"resting within 10 m of the middle: {nearby.Total}");
Console.WriteLine("every ball equals a plain simulation");
PrintChecksum(checksum);

// Plays one ball's whole life with a flag in place of partitions.
(Ball, bool) PlainSimulation(int id)
{
    Ball ball = Ball.First(id);
    bool isResting = false;
    for (int tick = 1; tick <= ticks; tick++)
    {
        if (!(isResting ? ball.Rest() : ball.Fly())) continue;
        isResting = !isResting;
        if (isResting) ball.Settle(id);
        else ball.Launch(id, tick);
    }
    return (ball, isResting);
}

// Resting balls lie on a shelf under the floor. Active ones trail a streak.
void Draw(string path)
{
    var picture = new Svg(820, 320);
    foreach (Chunk chunk in world.Chunks(new Selection(onlyResting).Read(body)))
        foreach (Ball b in chunk.Read(body))
            picture.Disc(10 + b.Position.X * 10, 306, Ball.Radius * 10, b.Rgb);
    foreach (Chunk chunk in world.Chunks(new Selection(onlyActive).Read(body)))
    {
        foreach (Ball b in chunk.Read(body))
        {
            float x = 10 + b.Position.X * 10, y = 290 - b.Position.Y * 10;
            picture.Streak(x, y, b.Velocity.X * -2, b.Velocity.Y * 2, b.Rgb);
            picture.Disc(x, y, Ball.Radius * 10, b.Rgb);
        }
    }
    picture.Save(path);
}

struct Ball
{
    public const float Width = 80, Radius = 0.4f;
    const float Step = 1f / 60, Gravity = 9.8f, LeastEnergy = 1;
    const uint Grey = 0x7d8590;
    static readonly uint[] Palette = { 0xff6b6b, 0xffd166, 0x06d6a0, 0x4cc9f0 };

    public Vector2 Position, Velocity;
    public float Timer;
    public uint Rgb;

    public static Ball First(int id)
    {
        var ball = new Ball { Position = new Vector2(Uniform(id, 0, 0, Width), 0) };
        ball.Launch(id, 0);
        return ball;
    }

    public void Launch(int id, int tick)
    {
        Velocity = new Vector2(Uniform(id, 2 * tick + 2, -4, 4), Uniform(id, 2 * tick + 3, 6, 23));
        Rgb = Palette[id % 4];
    }

    public void Settle(int id) => (Position.Y, Velocity, Timer, Rgb) = (0, Vector2.Zero, Uniform(id, 1, 1, 3), Grey);

    /// <summary>Returns whether the ball is spent.</summary>
    public bool Fly()
    {
        Travel(ref Position.X, ref Velocity.X, Step, Width);
        Velocity.Y -= Gravity * Step;
        Position.Y += Velocity.Y * Step;
        if (Position.Y < 0) (Position.Y, Velocity) = (0, Velocity * new Vector2(0.6f, -0.6f));
        return (Velocity.X * Velocity.X + Velocity.Y * Velocity.Y) / 2 + Gravity * Position.Y < LeastEnergy;
    }

    /// <summary>Returns whether the ball's rest is over.</summary>
    public bool Rest() => (Timer -= Step) <= 0;
}
