using System;
using System.Linq;
using System.Numerics;
using Ambit;
using static Example;

/// <summary>One machine in the match.</summary>
sealed class Peer
{
    public const int MostDelay = 8;
    const int Players = 2, Ring = MostDelay + 1;
    static readonly Vector2[] Headings = { new(0.5f, 0), new(0, 0.5f), new(-0.5f, 0), new(0, -0.5f) };

    readonly int me, count, ticks;
    readonly Component<Vector2> position, drift;
    readonly Archetype bird;
    readonly Selection birds;
    readonly Results near = new();
    // The world before tick t is at t % Ring.
    readonly Snapshot[] before;
    // Of each player, the inputs of so many ticks are known.
    readonly int[] heard = new int[Players];

    // It finds its ids by name, so a world that came from a save serves as well.
    Peer(World world, int me, int count, int ticks)
    {
        (World, this.me, this.count, this.ticks) = (world, me, count, ticks);
        (position, drift) = (world.FindComponent<Vector2>("Position")!.Value, world.FindComponent<Vector2>("Drift")!.Value);
        bird = world.FindArchetype("Bird")!.Value;
        birds = new Selection().Write(position).Write(drift);
        before = Enumerable.Range(0, Ring).Select(_ => world.CreateSnapshot()).ToArray();
    }

    public World World { get; }

    public int Rollbacks { get; private set; }

    public static Peer Start(int me, int count, int ticks)
    {
        var world = new World(new Grid((0, 0, 0), (Side(count), Side(count), 0)));
        world.Archetype("Bird").WithPoint(world.RegisterComponent<Vector2>("Position")).With(world.RegisterComponent<Vector2>("Drift")).Register();
        var peer = new Peer(world, me, count, ticks);
        for (int id = 0; id < count; id++) peer.Hatch(id);
        world.Commit();
        return peer;
    }

    /// <summary>Gives a newcomer the oldest state in the ring, which no late input can change any more.</summary>
    public Peer Admit(int newcomer, int now)
    {
        int settled = now - MostDelay;
        before[now % Ring].Take();
        before[settled % Ring].Restore();
        byte[] save = World.Save();
        before[now % Ring].Restore();

        var world = new World();
        world.Load(save);
        var peer = new Peer(world, newcomer, count, ticks);
        Array.Fill(peer.heard, settled);
        for (int t = settled; t < now; t++) peer.Simulate(t);
        return peer;
    }

    /// <summary>Takes the inputs that have arrived, and plays again from the first wrong guess.</summary>
    public void Listen(int now, int played)
    {
        int wrong = played;
        for (int player = 0; player < Players; player++)
        {
            int guessed = Guess(player, heard[player]);
            for (int t = heard[player]; t < ticks && Arrival(player, t) <= now; t++)
            {
                if (Input(player, t) != guessed) wrong = Math.Min(wrong, t);
                heard[player]++;
            }
        }
        if (wrong == played) return;
        before[wrong % Ring].Restore();
        for (int t = wrong; t < played; t++) Simulate(t);
        Rollbacks++;
    }

    public void Simulate(int tick)
    {
        before[tick % Ring].Take();
        float side = Side(count);
        foreach (Chunk chunk in World.Chunks(birds))
        {
            Span<Vector2> places = chunk.Write(position), drifts = chunk.Write(drift);
            for (int i = 0; i < chunk.Count; i++)
            {
                drifts[i] = Push(places[i]);
                Vector2 place = places[i] = places[i] + drifts[i] + Headings[Guess((int)(chunk.UserIds[i] % Players), tick)];
                if (place.X < 0 || place.X > side || place.Y < 0 || place.Y > side) World.Despawn(chunk.Entities[i]);
            }
        }
        Hatch(count + tick);
        World.Commit((ulong)tick);
    }

    static float Side(int count) => 5 * MathF.Sqrt(count) + 50;

    // A player holds one of four directions for five ticks.
    static int Input(int player, int tick) => (int)(Hash((ulong)player, (ulong)(tick / 5)) % 4);

    int Arrival(int player, int tick) => me == player ? tick : tick + 1 + (int)(Hash((ulong)(me * Players + player), (ulong)tick) % MostDelay);

    // The input if it is known, or else the last one that is.
    int Guess(int player, int tick) => heard[player] == 0 ? 0 : Input(player, Math.Min(tick, heard[player] - 1));

    void Hatch(int id) => World.Spawn(bird, new Vector2(Uniform(id, 0, 0, Side(count)), Uniform(id, 1, 0, Side(count))), (ulong)id);

    // Sums floats in the order of the hits, so any difference in that order would show.
    Vector2 Push(Vector2 place)
    {
        World.QueryRadius(place, 6, near);
        Vector2 sum = default;
        foreach (Entity other in near[0]) sum += (place - World.Get(position, other)) / 32;
        return sum;
    }
}
