// Ambit in Godot 4 with .NET. It needs the Ambit package from NuGet.
//
// Make it the parent of some meshes, which may come and go. Each frame it writes their bounds, hides those
// outside the camera's frustum, counts each one's neighbours on a worker thread, and draws the index.
#nullable disable
using System;
using System.Collections.Generic;
using Ambit;
using Godot;

public partial class AmbitCulling : Node3D
{
    readonly Results inView = new(Report.UserIds), neighbours = new(Report.Counts);
    readonly Dictionary<MeshInstance3D, Entity> meshes = new();
    readonly List<Entity> entities = new();
    readonly List<Aabb> boxes = new();
    readonly List<Vector3> centres = new();
    readonly DebugLines lines = new();
    readonly Plane[] planes = new Plane[6];
    readonly ImmediateMesh debugMesh = new();
    readonly StandardMaterial3D debugMaterial = new()
    {
        ShadingMode = BaseMaterial3D.ShadingModeEnum.Unshaded,
        VertexColorUseAsAlbedo = true,
    };
    World world;
    Stage taskStage;
    Callable countNeighbours;
    Component<Aabb> bounds;
    Archetype prop;

    /// <summary>The camera to cull with; the viewport's if there is none.</summary>
    [Export] public Camera3D View { get; set; }
    [Export] public float NeighbourRadius { get; set; } = 10;
    [Export] public bool DrawIndex { get; set; } = true;

    public int MostNeighbours { get; private set; }

    public override void _Ready()
    {
        // Y is up, so bounds with no height make a flat grid. Godot's types pass as they are, in floats or doubles.
        world = new World(Grid.Of(new Vector3(-1000, 0, -1000), new Vector3(1000, 0, 1000)));
        taskStage = world.CreateStage();
        countNeighbours = Callable.From(() => taskStage.QueryRadius(centres, NeighbourRadius, neighbours));
        bounds = world.Component<Aabb>();
        prop = world.Archetype("Prop").WithBox(BoxLayout.MinSize, bounds).Register();

        // At the top level, because the lines are in world space.
        AddChild(new MeshInstance3D { Mesh = debugMesh, TopLevel = true }, @internal: InternalMode.Back);
        foreach (Node child in GetChildren()) Adopt(child);
        ChildEnteredTree += Adopt;
        ChildExitingTree += Release;
    }

    public override void _Process(double delta)
    {
        entities.Clear();
        boxes.Clear();
        centres.Clear();
        foreach (var (mesh, entity) in meshes)
        {
            entities.Add(entity);
            boxes.Add(mesh.GlobalTransform * mesh.GetAabb());
            centres.Add(boxes[^1].GetCenter());
        }
        world.Write(bounds, entities, boxes);
        world.Commit();

        // The task has a stage of its own, so this thread can go on querying. It must end before the next commit.
        long task = WorkerThreadPool.AddTask(countNeighbours);
        try
        {
            Cull();
        }
        finally
        {
            WorkerThreadPool.WaitForTaskCompletion(task);
        }

        // Each mesh finds itself too.
        MostNeighbours = 0;
        for (int i = 0; i < neighbours.ListCount; i++) MostNeighbours = Math.Max(MostNeighbours, neighbours.CountOf(i) - 1);

        debugMesh.ClearSurfaces();
        if (DrawIndex) Draw();
    }

    protected override void Dispose(bool disposing)
    {
        if (disposing) world?.Dispose();
        base.Dispose(disposing);
    }

    void Adopt(Node child)
    {
        if (child is MeshInstance3D mesh && mesh.Mesh != debugMesh) meshes[mesh] = world.Spawn(prop, new Aabb(), userId: mesh.GetInstanceId());
    }

    void Release(Node child)
    {
        if (child is not MeshInstance3D mesh || !meshes.Remove(mesh, out Entity entity)) return;
        world.Despawn(entity);
        mesh.Visible = true;
    }

    void Cull()
    {
        Camera3D camera = IsInstanceValid(View) && View.IsInsideTree() ? View : GetViewport().GetCamera3D();
        foreach (MeshInstance3D mesh in meshes.Keys) mesh.Visible = camera == null;
        if (camera == null) return;
        // Godot's planes point outward and hold n . p = d, so the normal is negated and d is kept.
        var frustum = camera.GetFrustum();
        for (int i = 0; i < planes.Length; i++) planes[i] = new Plane(-frustum[i].Normal, frustum[i].D);
        world.QueryFrustum(planes, planes.Length, inView);
        foreach (ulong id in inView.UserIds(0)) ((MeshInstance3D)InstanceFromId(id)).Visible = true;
    }

    void Draw()
    {
        world.GetDebugLines(Layers.Clusters, lines);
        // Godot refuses a surface without vertices.
        if (lines.Count == 0) return;
        debugMesh.SurfaceBegin(Mesh.PrimitiveType.Lines, debugMaterial);
        for (int i = 0; i < lines.Ends.Length; i++)
        {
            Double3 end = lines.Ends[i];
            debugMesh.SurfaceSetColor(new Color((lines.Colours[i / 2] << 8) | 0xFF));
            debugMesh.SurfaceAddVertex(new Vector3((float)end.X, (float)end.Y, (float)end.Z));
        }
        debugMesh.SurfaceEnd();
    }
}
