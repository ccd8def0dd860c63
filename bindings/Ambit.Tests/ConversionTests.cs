namespace Ambit.Tests;

/// <summary>Loads and imports by a game that has changed.</summary>
static class ConversionTests
{
    record struct Vitals(int Points, int Armour);

    /// <summary>A save of two units, with a "Health" of 10 and 20, and a "Mana" of 1 and 2.</summary>
    static (byte[] Save, Entity[] Units) OldGame()
    {
        using var world = new World();
        var (health, mana) = (world.RegisterComponent<int>("Health"), world.RegisterComponent<int>("Mana"));
        var units = new Entity[2];
        world.Spawn(world.Archetype("Unit").With(health).With(mana).Register(), units, health.From(new[] { 10, 20 }), mana.From(new[] { 1, 2 }));
        world.Commit();
        return (world.Save(), units);
    }

    static T[] Values<T>(World world, Component<T> component, Entity[] entities) where T : unmanaged =>
        entities.Select(entity => world.Get(component, entity)).ToArray();

    public static void ALoadDropsAndRenames()
    {
        (byte[] save, Entity[] units) = OldGame();
        using var world = new World();
        var life = world.RegisterComponent<int>("Life");
        world.Archetype("Unit").With(life).Register();
        Refused(Status.Schema, () => world.Load(save), "has lost");
        world.Load(new MemoryStream(save), [Conversion.Rename("Health", "Life"), Conversion.Drop("Mana"), Conversion.Drop("Unheard of")]);
        InOrder([10, 20], Values(world, life, units));
        world.Check();
    }

    public static void AComponentTakesTheNameOfOneThatIsDropped()
    {
        (byte[] save, Entity[] units) = OldGame();
        using var world = new World();
        var health = world.RegisterComponent<int>("Health");
        world.Archetype("Unit").With(health).Register();
        world.Load(save, [Conversion.Drop("Health", "Old health"), Conversion.Rename("Mana", "Health")]);
        InOrder([1, 2], Values(world, health, units));
    }

    public static void AResizedComponentKeepsItsBytesOrGetsValues()
    {
        (byte[] save, Entity[] units) = OldGame();
        using var world = new World();
        var vitals = world.RegisterComponent("Vitals", new Vitals(0, 5));
        Refused(Status.Schema, () => world.Load(save, [Conversion.Rename("Health", "Vitals")]), "another size");
        void Loads(Conversion conversion, params Vitals[] expected)
        {
            world.Load(save, [conversion]);
            InOrder(expected, Values(world, vitals, units));
        }
        Loads(Conversion.KeepBytes("Health", "Vitals"), new(10, 5), new(20, 5));
        Loads(Conversion.Replace("Health", vitals, units, new Vitals[] { new(1, 2), new(3, 4) }), new(1, 2), new(3, 4));
        Loads(Conversion.Replace("Health", vitals, units, new Vitals(6, 7)), new(6, 7), new(6, 7));
        Loads(Conversion.Replace("Health", vitals, units[1], new Vitals(8, 9), keepBytes: true), new(10, 5), new(8, 9));
        Refused(Status.Schema, () => world.Load(save, [Conversion.Replace("Health", vitals, units[1], new Vitals(8, 9))]));
    }

    public static void AnImportConvertsByTheOldHandles()
    {
        (byte[] save, Entity[] units) = OldGame();
        using var world = new World();
        var health = world.RegisterComponent<double>("Health");
        world.Spawn(world.Archetype("Unit").With(health).Register(), 0.0);
        Imported imported = world.Import(new MemoryStream(save),
            conversions: [Conversion.Replace("Health", health, units, new[] { 0.5, 1.5 }), Conversion.Drop("Mana")]);
        world.Commit();
        Entity[] now = units.Select(old => imported.NewEntities[imported.OldEntities.IndexOf(old)]).ToArray();
        InOrder([0.5, 1.5], Values(world, health, now));
    }

    public static void BadConversionsAreNamed()
    {
        (byte[] save, Entity[] units) = OldGame();
        using var world = new World();
        var health = world.RegisterComponent<long>("Health");
        Throws<ArgumentException>(() => world.Load(save, [Conversion.Replace("Health", new Component<int>(health.Value), units, 1)]), "has 8");
        Throws<ArgumentException>(() => Conversion.Replace("Health", health, units, new long[3]), "values");
        Throws<ArgumentNullException>(() => Conversion.Rename("Health", null!), "newName");
        Throws<ArgumentNullException>(() => world.Load(save, [null!]), "conversions");
        Refused(Status.Argument, () => world.Load(save, [Conversion.Drop("Mana"), Conversion.Drop("Mana")]), "earlier");

        using var s = new Scene();
        s.Add(Scene.X(1));
        using var other = new World();
        Refused(Status.Schema, () => other.Load(s.World.Save(), [Conversion.Drop(s.World.NameOf(s.Position))]), "spatial");
    }
}
