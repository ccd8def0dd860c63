// A batch converts from Unity's containers too. That must not make this code need their assemblies.
using System;
using System.Collections.Generic;
using System.Numerics;
using Ambit;

public static class Calls
{
    public static long CountHits(World world, List<Vector3> places, Span<float> radii)
    {
        var entities = new Entity[places.Count];
        var results = new Results();
        world.Spawn(world.Archetype("Point").WithPoint<Vector3>().Register(), entities, places);
        world.Write(world.Component<Vector3>(), entities, places);
        world.Commit();
        Batch<Vector3> origin = Vector3.Zero;
        world.QueryRadius(origin, 5, results);
        world.QueryRadius(places, radii, results, ignore: entities);
        return results.Total;
    }
}
