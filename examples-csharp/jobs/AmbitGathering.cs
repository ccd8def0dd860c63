// Queries in a parallel Burst job. It needs the Burst and Collections packages.
//
// Put it on the parent of some objects. Each frame, every one of them walks towards its nearest neighbour.
#nullable disable
using System;
using Ambit;
using Ambit.Jobs;
using Unity.Burst;
using Unity.Collections;
using Unity.Jobs;
using UnityEngine;
using Grid = Ambit.Grid; // UnityEngine has one too.

public sealed class AmbitGathering : MonoBehaviour
{
    [Min(0)] public float Sight = 50;
    [Min(0)] public float Speed = 2;

    // One batch of many queries is quicker than as many batches of one.
    const int QueriesPerBatch = 256;

    World world;
    Component<Vector3> position;
    Transform[] walkers;
    NativeArray<Entity> entities;
    NativeArray<Vector3> places, nextPlaces;
    JobHandle job;

    void OnEnable()
    {
        world = new World(Grid.Of(new Vector3(-1000, 0, -1000), new Vector3(1000, 0, 1000)));
        position = world.Component<Vector3>();
        Archetype walker = world.Archetype("Walker").WithPoint(position).Register();

        walkers = new Transform[transform.childCount];
        entities = new NativeArray<Entity>(walkers.Length, Allocator.Persistent);
        places = new NativeArray<Vector3>(walkers.Length, Allocator.Persistent);
        nextPlaces = new NativeArray<Vector3>(walkers.Length, Allocator.Persistent);
        for (int i = 0; i < walkers.Length; i++)
        {
            walkers[i] = transform.GetChild(i);
            nextPlaces[i] = walkers[i].position;
            entities[i] = world.Spawn(walker, walkers[i].position, userId: (ulong)i);
        }
    }

    void Update()
    {
        for (int i = 0; i < walkers.Length; i++) places[i] = walkers[i].position;
        world.Write(position, entities, places);
        world.Commit();
        job = new Walk
        {
            Stage = world.ForJobs<Vector3>(),
            Sight = Sight,
            Step = Speed * Time.deltaTime,
            Entities = entities,
            Places = places,
            NextPlaces = nextPlaces,
        }.Schedule((walkers.Length + QueriesPerBatch - 1) / QueriesPerBatch, 1);
        JobHandle.ScheduleBatchedJobs();
    }

    void LateUpdate()
    {
        job.Complete();
        for (int i = 0; i < walkers.Length; i++) walkers[i].position = nextPlaces[i];
    }

    // Jobs must end before the world does.
    void OnDisable()
    {
        job.Complete();
        world.Dispose();
        entities.Dispose();
        places.Dispose();
        nextPlaces.Dispose();
    }

    [BurstCompile]
    struct Walk : IJobParallelFor
    {
        public JobStage<Vector3> Stage;
        public float Sight, Step;
        [ReadOnly] public NativeArray<Entity> Entities;
        [ReadOnly] public NativeArray<Vector3> Places;
        // Each batch writes a run of its own.
        [NativeDisableParallelForRestriction] public NativeArray<Vector3> NextPlaces;

        public void Execute(int batch)
        {
            int first = batch * QueriesPerBatch;
            int count = Math.Min(QueriesPerBatch, Entities.Length - first);
            var nearest = new NativeList<ulong>(count, Allocator.Temp);
            var starts = new NativeArray<int>(count, Allocator.Temp);
            var counts = new NativeArray<int>(count, Allocator.Temp);
            var results = new JobResults { UserIds = nearest, Starts = starts, Counts = counts };

            Status status = Stage.QueryNearestTo(Entities.GetSubArray(first, count), 1, ref results, range: Sight);
            if (status != Status.Ok) Debug.LogError("Ambit refused the walkers' queries.");
            for (int i = 0; i < count; i++)
            {
                Vector3 place = Places[first + i];
                bool hasNeighbour = status == Status.Ok && counts[i] > 0;
                NextPlaces[first + i] = hasNeighbour ? Vector3.MoveTowards(place, Places[(int)nearest[starts[i]]], Step) : place;
            }
        }
    }
}
