// Ambit in Unity 2021.3 or later. It needs the Burst package.
// Written against Unity's documentation, and not run in Unity.
//
// Put it on the parent of some renderers and give it a camera. Each frame it writes their bounds, turns
// off those outside the camera's frustum, and counts each one's neighbours in a Burst job. Select the
// object while playing to see the index.
#nullable disable
using System;
using Ambit;
using Ambit.Native;
using Unity.Burst;
using Unity.Collections;
using Unity.Collections.LowLevel.Unsafe;
using Unity.Jobs;
using UnityEngine;
using Grid = Ambit.Grid; // UnityEngine has one too.

public sealed unsafe class AmbitCulling : MonoBehaviour
{
    public Camera View;
    public float NeighbourRadius = 10;
    public int MostNeighbours;

    readonly Results inView = new Results(Report.UserIds);
    readonly DebugLines lines = new DebugLines();
    readonly Plane[] planes = new Plane[6];
    World world;
    Stage jobStage;
    Component<Bounds> bounds;
    Renderer[] renderers;
    Entity[] entities;
    NativeArray<Bounds> boxes;
    NativeArray<int> neighbours, status;

    void OnEnable()
    {
        // Y is up, so bounds with no height make a flat grid.
        world = new World(Grid.Of(new Vector3(-1000, 0, -1000), new Vector3(1000, 0, 1000)));
        jobStage = world.CreateStage();
        bounds = world.Component<Bounds>();
        Archetype prop = world.Archetype("Prop").WithBox(BoxLayout.CentreHalf, bounds).Register();

        renderers = GetComponentsInChildren<Renderer>();
        entities = new Entity[renderers.Length];
        for (int i = 0; i < renderers.Length; i++) entities[i] = world.Spawn(prop, renderers[i].bounds, userId: (ulong)i);
        boxes = new NativeArray<Bounds>(renderers.Length, Allocator.Persistent);
        neighbours = new NativeArray<int>(renderers.Length, Allocator.Persistent);
        status = new NativeArray<int>(1, Allocator.Persistent);
    }

    // After Update, in which the game has moved its transforms.
    void LateUpdate()
    {
        for (int i = 0; i < renderers.Length; i++) boxes[i] = renderers[i].bounds;
        world.Write(bounds, entities, new ReadOnlySpan<Bounds>(boxes.GetUnsafeReadOnlyPtr(), boxes.Length));
        world.Commit();

        // The job has a stage of its own, so this thread can go on querying. It must end before the next commit.
        JobHandle job = new CountNeighbours
        {
            Stage = jobStage.Pointer,
            Radius = NeighbourRadius,
            Boxes = boxes,
            Counts = neighbours,
            Status = status,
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
        if (status[0] < 0) throw new InvalidOperationException(jobStage.Message);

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

    // Burst cannot use managed objects, so the job calls the C API through Ambit.Native.
    [BurstCompile]
    struct CountNeighbours : IJob
    {
        [NativeDisableUnsafePtrRestriction] public ambit_world* Stage;
        public float Radius;
        [ReadOnly] public NativeArray<Bounds> Boxes;
        public NativeArray<int> Counts, Status;

        public void Execute()
        {
            // A Bounds starts with its centre.
            var spheres = new ambit_spheres
            {
                struct_size = (uint)sizeof(ambit_spheres),
                count = (uint)Boxes.Length,
                format = NativeMethods.AMBIT_FORMAT_FLOAT3,
                centres = Boxes.GetUnsafeReadOnlyPtr(),
                centre_stride = (uint)sizeof(Bounds),
                radius = Radius,
            };
            var results = new ambit_results { struct_size = (uint)sizeof(ambit_results), counts = (uint*)Counts.GetUnsafePtr() };
            Status[0] = NativeMethods.ambit_query_radius(Stage, &spheres, null, null, &results);
        }
    }
}
