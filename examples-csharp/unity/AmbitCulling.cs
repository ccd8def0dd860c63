// Culling with Ambit in Unity. It needs the Burst package.
//
// Put it on the parent of some renderers and give it a camera. Each frame it writes their bounds, turns
// off those outside the camera's frustum, and counts each one's neighbours in a Burst job. Select the
// object while playing to see the index.
#nullable disable
using System;
using Ambit;
using Ambit.Jobs;
using Unity.Burst;
using Unity.Collections;
using Unity.Jobs;
using UnityEngine;
using Grid = Ambit.Grid; // UnityEngine has one too.

public sealed class AmbitCulling : MonoBehaviour
{
    public Camera View;
    public float NeighbourRadius = 10;
    public int MostNeighbours;

    readonly Results inView = new Results(Report.UserIds);
    readonly DebugLines lines = new DebugLines();
    readonly Plane[] planes = new Plane[6];
    World world;
    Component<Bounds> bounds;
    Renderer[] renderers;
    Entity[] entities;
    NativeArray<Bounds> boxes;
    NativeArray<int> neighbours;
    NativeArray<Status> status;

    void OnEnable()
    {
        // Y is up, so bounds with no height make a flat grid.
        world = new World(Grid.Of(new Vector3(-1000, 0, -1000), new Vector3(1000, 0, 1000)));
        bounds = world.Component<Bounds>();
        Archetype prop = world.Archetype("Prop").WithBox(BoxLayout.CentreHalf, bounds).Register();

        renderers = GetComponentsInChildren<Renderer>();
        entities = new Entity[renderers.Length];
        for (int i = 0; i < renderers.Length; i++) entities[i] = world.Spawn(prop, renderers[i].bounds, userId: (ulong)i);
        boxes = new NativeArray<Bounds>(renderers.Length, Allocator.Persistent);
        neighbours = new NativeArray<int>(renderers.Length, Allocator.Persistent);
        status = new NativeArray<Status>(1, Allocator.Persistent);
    }

    // After Update, in which the game has moved its transforms.
    void LateUpdate()
    {
        for (int i = 0; i < renderers.Length; i++) boxes[i] = renderers[i].bounds;
        world.Write(bounds, entities, boxes);
        world.Commit();

        // The job has a stage of its own, so this thread can go on querying. It must end before the next commit.
        JobHandle job = new CountNeighbours
        {
            Stage = world.ForJobs<Vector3>(),
            Radius = NeighbourRadius,
            Boxes = boxes,
            Counts = neighbours,
            Outcome = status,
        }.Schedule();
        JobHandle.ScheduleBatchedJobs();
        try
        {
            Cull();
        }
        finally
        {
            job.Complete();
        }
        if (status[0] != Status.Ok) throw new InvalidOperationException(Library.StatusText(status[0]));

        // Each renderer finds itself too.
        MostNeighbours = 0;
        for (int i = 0; i < neighbours.Length; i++) MostNeighbours = Math.Max(MostNeighbours, neighbours[i] - 1);
    }

    void Cull()
    {
        // Unity's planes point inward, as Ambit's do.
        GeometryUtility.CalculateFrustumPlanes(View, planes);
        world.QueryFrustum(planes, planes.Length, inView);
        foreach (Renderer each in renderers) each.forceRenderingOff = true;
        foreach (ulong index in inView.UserIds(0)) renderers[index].forceRenderingOff = false;
    }

    void OnDrawGizmosSelected()
    {
        if (world == null) return;
        world.GetDebugLines(Layers.Clusters, lines);
        for (int i = 0; i < lines.Count; i++)
        {
            uint rgb = lines.Colours[i];
            Gizmos.color = new Color32((byte)(rgb >> 16), (byte)(rgb >> 8), (byte)rgb, 255);
            Gizmos.DrawLine(ToUnity(lines.Ends[2 * i]), ToUnity(lines.Ends[2 * i + 1]));
        }
    }

    // Unity also calls this before it reloads scripts, which the native library outlives.
    void OnDisable()
    {
        world?.Dispose();
        world = null;
        if (!boxes.IsCreated) return;
        boxes.Dispose();
        neighbours.Dispose();
        status.Dispose();
        foreach (Renderer each in renderers)
        {
            if (each != null) each.forceRenderingOff = false;
        }
    }

    static Vector3 ToUnity(Double3 point) => new Vector3((float)point.X, (float)point.Y, (float)point.Z);

    [BurstCompile]
    struct CountNeighbours : IJob
    {
        public JobStage<Vector3> Stage;
        public float Radius;
        [ReadOnly] public NativeArray<Bounds> Boxes;
        public NativeArray<int> Counts;
        public NativeArray<Status> Outcome;

        public void Execute()
        {
            // A Bounds starts with its centre.
            NativeSlice<Vector3> centres = new NativeSlice<Bounds>(Boxes).SliceWithStride<Vector3>(0);
            var results = new JobResults { Counts = Counts };
            Outcome[0] = Stage.QueryRadius(centres, Radius, ref results);
        }
    }
}
