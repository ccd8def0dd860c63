// The engines' types as ahead-of-time compilation leaves them: a name and a size, and no field.
using System.Runtime.InteropServices;

namespace UnityEngine
{
    [StructLayout(LayoutKind.Sequential, Size = 12)] struct Vector3;
    [StructLayout(LayoutKind.Sequential, Size = 24)] struct Bounds;
}

namespace Godot
{
    // As in a build with doubles.
    [StructLayout(LayoutKind.Sequential, Size = 16)] struct Vector2;
}

namespace Ambit.Tests.Stripped
{
    [StructLayout(LayoutKind.Sequential, Size = 12)] struct Floats;
    [StructLayout(LayoutKind.Sequential, Size = 16)] struct Doubles;
}
