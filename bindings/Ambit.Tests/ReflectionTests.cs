namespace Ambit.Tests;

/// <summary>Reading back what was set, from a world that got it in a save.</summary>
static class ReflectionTests
{
    static World Loaded(Scene scene)
    {
        var loaded = new World();
        loaded.Load(scene.World.Save());
        return loaded;
    }

    public static void TheSchemaIsFoundByName()
    {
        using var scene = new Scene();
        Component<short> ammo = scene.World.RegisterComponent<short>("Ammo", 258, history: 3);
        scene.World.Archetype("Mine").WithFixedSphere(2.5, scene.Position).With(ammo).With(scene.World.RegisterTag("Armed")).Register();
        using World world = Loaded(scene);
        AnyOrder(["Point", "Crate", "Sphere", "Score", "Mine"], world.ListArchetypes().Select(id => world.NameOf(id)).ToArray());
        AnyOrder(["Active", "Resting", "Armed"], world.ListTags().Select(id => world.NameOf(id)).ToArray());
        Equal(world.FindSet("Burning"), world.ListSets().Single());
        Equal(5, world.ListComponents().Length);
        True(world.FindTag("Burning") == null && world.FindSet("y") == null && world.FindArchetype("x") == null && world.FindComponent<int>("x") == null);

        ComponentInfo component = world.DescribeComponent(world.FindComponent<short>("Ammo")!.Value);
        Equal(("Ammo", 2, 2, 3), (component.Name, component.Size, component.Alignment, component.History));
        InOrder<byte>([2, 1], component.DefaultValue);

        ArchetypeInfo Describe(string name) => world.DescribeArchetype(world.FindArchetype(name)!.Value);
        ArchetypeInfo point = Describe("Point");
        Equal(("Point", 1ul, 2), (point.Name, point.Categories, point.Components.Length));
        InOrder([world.FindTag("Active")!.Value, world.FindTag("Resting")!.Value], point.Partitions.Single());
        Equal(((Id)world.Component<Vector3>(), 0, Format.Float3, Mobility.Dynamic), (point.Field!.Component, point.Field.Offset, point.Field.Format, point.Field.Mobility));
        Equal((FieldShape.Box, BoxLayout.MinMax, Mobility.Static), (Describe("Crate").Field!.Shape, Describe("Crate").Field!.Layout, Describe("Crate").Field!.Mobility));
        Equal((12, 2.5), (Describe("Sphere").Field!.RadiusOffset, Describe("Mine").Field!.Radius));
        Equal(world.FindTag("Armed"), Describe("Mine").Tags.Single());
        True(Describe("Score").Field == null);
    }

    public static void RealmsTiersAndSchedulesAreReadBack()
    {
        using var scene = new Scene();
        scene.Add(Scene.X(1));
        Realm realm = scene.World.CreateRealm(new Grid((0, 0, 0), (100, 200, 300), 10));
        scene.World.SetSleep(realm, Sleep.Unwatched);
        scene.World.ConfigureTiers([1, 4], [30, 60], defaultTier: 1, hysteresis: 2);
        scene.World.SetTierViewpoints([new Vector3(1, 2, 3)], realm);
        scene.World.PaintTiers([new Box(new(1, 1, 1), new(5, 6, 7))], BoxLayout.MinMax, 1, realm);
        uint id = scene.World.CreateSchedule(scene.Moving.In(default), reach: 3).Value;
        using World world = Loaded(scene);

        InOrder([default, realm], world.ListRealms());
        Equal((new Double3(100, 200, 300), 10.0, Sleep.Unwatched), (world.GetGrid(realm).Max, world.GetGrid(realm).CellSize, world.GetSleep(realm)));
        TiersInfo tiers = world.DescribeTiers();
        InOrder([1, 4], tiers.Periods);
        InOrder([30.0, 60], tiers.Distances);
        Equal((1, 2.0), (tiers.DefaultTier, tiers.Hysteresis));
        Equal((new Double3(1, 2, 3), realm), tiers.Viewpoints.Single());
        Equal((new Double3(1, 1, 1), new Double3(5, 6, 7), 1, realm), tiers.Paint.Single());

        Equal(id, world.ListSchedules().Single().Value);
        var schedule = new Schedule(world, id);
        (Selection selection, double? reach) = schedule.Describe();
        Equal((3, default(Realm)), (reach, selection.Realm));
        InOrder([(world.Component<Vector3>(), true), ((Id)world.Component<Health>(), false)], selection.ListComponents());
        InOrder<Id>([world.FindTag("Active")!.Value], selection.Filter!.AllOf);
        long due = 0;
        for (int tick = 0; tick < 4; tick++)
        {
            schedule.Advance(1);
            foreach (Chunk chunk in world.Chunks(schedule)) due += chunk.Read(world.Component<Vector3>()).Length;
        }
        Equal(1, due);
    }

    public static void EveryInterestSettingIsReadBack()
    {
        using var scene = new Scene();
        Entity[] entities = scene.Add(Scene.X(1), Scene.X(2));
        Filter filter = new Filter().Without(scene.Burning).WithAnyCategory(3).WithoutCategory(4).With(Mobility.Dynamic);
        Interest made = scene.World.CreateInterest(new() { Filter = filter, IgnoredAxis = Axis.Y, EnterBudget = 5, Bands = [(10, 1), (20, 4)] });
        made.SetRadius(40, 4);
        made.AddObservers(1);
        made.Follow(1, entities[1], viewpoint: 3);
        made.SetObserverRadii(1, 15);
        made.SetObserverTeams(1, 6);
        made.SetOverrides(entities[0], 1, Override.Hide);
        made.SetTriggerSpheres(2, [Scene.X(7)], 8, filter);
        made.SetTriggerBoxes(3, [new Box(Vector3.Zero, Vector3.One)], BoxLayout.MinMax);
        made.SetOwners(entities[0], 1);
        made.SetRanges(entities[0], 70);
        made.SetTeams(entities[0], 2);
        made.SetGlobal(entities[1], true);
        using World world = Loaded(scene);

        Interest interest = world.ListInterests().Single();
        Equal(1, new[] { interest, new Interest(world, made.Value) }.Distinct().Count());
        True(!interest.Equals(made) && !interest.Equals(new Interest(world, made.Value + 1)));
        InterestOptions options = interest.GetOptions();
        Equal((Axis.Y, 5, (40.0, 4.0)), (options.IgnoredAxis, options.EnterBudget, interest.GetRadius()));
        InOrder([(10.0, 1), (20.0, 4)], options.Bands);
        InOrder<Id>([world.FindSet("Burning")!.Value], options.Filter!.NoneOf);
        Equal((3ul, 4ul, Mobility.Dynamic), (options.Filter.AnyCategory, options.Filter.NoCategory, options.Filter.Mobility));

        AnyOrder<ulong>([1, 2, 3], interest.GetObservers());
        ObserverInfo observer = interest.DescribeObserver(1);
        True((observer.Teams, observer.Realm, observer.Radius, observer.Hysteresis, observer.Filter) == (6, Realm.None, 15, null, null));
        Equal((3, new Double3(2, 0, 0), default, entities[1]), observer.Viewpoints.Single());
        Equal((entities[0], Override.Hide), observer.Overrides.Single());
        Equal((new Double3(7, 0, 0), 8), interest.DescribeObserver(2).Sphere);
        Equal(3ul, interest.DescribeObserver(2).Filter!.AnyCategory);
        Equal((default, new Double3(1, 1, 1)), interest.DescribeObserver(3).Box);

        var rules = new EntityRules[2];
        interest.GetRules(entities, rules);
        InOrder<(ulong?, double?, ulong, bool)>([(1, 70, 2, false), (null, null, ulong.MaxValue, true)], rules.Select(r => (r.Owner, r.Range, r.Teams, r.IsGlobal)).ToArray());
    }
}
