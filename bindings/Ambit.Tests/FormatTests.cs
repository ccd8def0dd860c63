using System.Runtime.CompilerServices;
using static Ambit.Tests.Scene;

namespace Ambit.Tests;

/// <summary>How the host's types are seen as geometry.</summary>
static class FormatTests
{
    record struct Cell(int X, int Y, int Z);
    record struct Wrapped(Position Value);
    record struct Mixed(float X, float Y, double Z);
    unsafe struct Buffer { public fixed float Xyz[3]; }
    [System.Runtime.InteropServices.StructLayout(System.Runtime.InteropServices.LayoutKind.Sequential, Size = 12)]
    record struct Padded(float X, float Y);

    public static unsafe void AnyStructOfTwoOrThreeNumbersIsAPosition()
    {
        using var s = new Scene();
        Entity[] point = s.Add(new Vector3(3, 4, 0));
        var buffer = new Buffer();
        (buffer.Xyz[0], buffer.Xyz[1]) = (3, 4);
        InOrder(point, s.Near(buffer, 0));
        InOrder(point, s.Near(new Vector2(3, 4), 0));
        InOrder(point, s.Near(new Double2(3, 4), 0));
        InOrder(point, s.Near(new Double3(3, 4, 0), 0));
        InOrder(point, s.Near(new Wrapped(new Position(3, 4, 0)), 0));
    }

    public static void TheEnginesTypesNeedNoReflection()
    {
        using var s = new Scene();
        Entity[] point = s.Add(new Vector3(3, 4, 0));
        InOrder(point, s.Near(Unsafe.BitCast<Vector3, UnityEngine.Vector3>(new(3, 4, 0)), 0));
        InOrder(point, s.Near(Unsafe.BitCast<Double2, Godot.Vector2>(new(3, 4)), 0));
        Throws<ArgumentException>(() => s.Near(new UnityEngine.Bounds(), 1), "6 floats");
    }

    public static void AHostRegistersItsOwnStrippedTypes()
    {
        using var s = new Scene();
        Entity[] point = s.Add(new Vector3(3, 4, 0));
        var floats = Unsafe.BitCast<Vector3, Stripped.Floats>(new(3, 4, 0));
        Throws<ArgumentException>(() => s.Near(floats, 0), nameof(Library.RegisterFloats));
        Throws<ArgumentException>(Library.RegisterDoubles<Stripped.Floats>, "12 bytes");
        Library.RegisterFloats<Stripped.Floats>();
        Library.RegisterDoubles<Stripped.Doubles>();
        InOrder(point, s.Near(floats, 0));
        InOrder(point, s.Near(Unsafe.BitCast<Double2, Stripped.Doubles>(new(3, 4)), 0));
    }

    public static void SizeAloneIsNeverTakenForAFormat()
    {
        using var s = new Scene();
        Throws<ArgumentException>(() => s.Near(Vector4.Zero, 1), "4 floats");
        Throws<ArgumentException>(() => s.Near(new Box(), 1), "6 floats");
        Throws<ArgumentException>(() => s.Near(1.0, 1), "1 doubles");
        Throws<ArgumentException>(() => s.Near(new Cell(), 1), "12 bytes");
        Throws<ArgumentException>(() => s.Near(new Mixed(), 1), "16 bytes");
        Throws<ArgumentException>(() => s.Near(new Padded(), 1), "12 bytes");
        Throws<ArgumentException>(() => s.World.Archetype("A").WithSphere<Vector3>(), "WithFixedSphere");
    }

    public static void AStatedFormatMustFitTheType()
    {
        using var s = new Scene();
        Entity[] point = s.Add(new Vector3(3, 4, 5));
        Vector4[] padded = [new(0, 0, 0, 9), new(3, 4, 5, 9)];
        s.World.QueryRadius(Batch.Of(padded).As(Format.Float3), 0, s.Hits);
        InOrder(point, s.Hits[1]);
        Throws<ArgumentException>(() => s.World.QueryRadius(Batch.Of(padded).As(Format.Double2), 0, s.Hits), "Double2");
        Throws<ArgumentException>(() => s.World.QueryRadius(Batch.Of(Vector2.One).As(Format.Float3), 0, s.Hits), "Float3");
    }

    public static void EveryShapeOfFieldLiesWhereItIsSaidTo()
    {
        var unit = new Unit { Flags = 1, Player = 1, Position = X(10), Reach = 3, Bounds = new Box(X(10), new(4)) };
        static void Reaches<T>(double distance, T value, Func<ArchetypeBuilder, ArchetypeBuilder> field) where T : unmanaged
        {
            using var s = new Scene();
            s.Add(field(s.World.Archetype("Shape")).Register(), [value]);
            s.World.QueryNearest([Vector3.Zero], 1, s.Ranked);
            InOrder([distance], s.Ranked.Distances(0));
        }
        Reaches(10, unit, a => a.WithPoint((ref Unit u) => ref u.Position));
        Reaches(8, unit, a => a.WithFixedSphere(2, (ref Unit u) => ref u.Position));
        Reaches(7, unit, a => a.WithSphere((ref Unit u) => ref u.Position, (ref Unit u) => ref u.Reach));
        Reaches(6, unit, a => a.WithBox(BoxLayout.CentreHalf, (ref Unit u) => ref u.Bounds));
        Reaches(4, new Double2(3, 4), a => a.WithFixedSphere<Double2>(1));
        Reaches(3, new Vector3(3, 4, 2), a => a.WithSphere<Vector3>(format: Format.Float2));
        Reaches(5, new Vector4(3, 4, 0, 2), a => a.WithPoint<Vector4>(format: Format.Float3));
        Reaches(5, new Vector4(3, 4, 1, 1), a => a.WithBox<Vector4>(BoxLayout.MinSize));
    }

    public static void ABadArchetypeIsNamed()
    {
        using var s = new Scene();
        ArchetypeBuilder New() => s.World.Archetype("Odd");
        Throws<InvalidOperationException>(() => New().WithPoint<Vector3>().WithPoint<Position>(), "already");
        Throws<InvalidOperationException>(() => New().With(Mobility.Static).Register(), "no spatial field");
        Throws<ArgumentException>(() => New().WithSphere((ref Unit u) => ref u.Position, (ref Unit u) => ref u.Player), "radius");
        Throws<ArgumentException>(() => New().WithPartitions(), "partition");
        Refused(Status.State, () => s.World.Archetype("Point").Register(), "Point");
        using var gridless = new World();
        Refused(Status.State, () => gridless.Archetype("Early").WithPoint<Vector3>().Register(), "Early");
    }

    public static void AFieldMustBeInItsItem()
    {
        var elsewhere = new Vector3[1];
        Throws<ArgumentException>(() => Batch.Field(new Unit[2], (ref Unit _) => ref elsewhere[0]), "field of the Unit");
        Equal(0, Batch.Field(ReadOnlySpan<Unit>.Empty, (ref Unit u) => ref u.Position).Count);
    }

    public static void AGridTakesAnyVector()
    {
        Grid flat = Ambit.Grid.Of(new Vector2(1, 2), new Vector2(3, 4), 5);
        Equal((1, 2, 0, 4, 5), (flat.Min.X, flat.Min.Y, flat.Min.Z, flat.Max.Y, flat.CellSize));
        Equal("(1, 2, 0)", Double3.Of(new Double2(1, 2)).ToString());
        Equal("(1, 2, 3)", Double3.Of(new Double3(1, 2, 3)).ToString());
        Refused(Status.Argument, () => new World(new Grid(flat.Min, flat.Max, -1)), "cell_size");
        using var world = new World();
        world.ConfigureGrid(flat);
        Refused(Status.State, () => world.ConfigureGrid(flat));
    }
}
