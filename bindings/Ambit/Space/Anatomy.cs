#nullable enable
using System;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Ambit
{
    /// <summary>Finds out whether a struct is all floats or all doubles, and where its vectors are.</summary>
    static class Anatomy
    {
        /// <summary>The bytes in each number of a struct of <paramref name="size"/> bytes, or 0 if it holds anything else.</summary>
        public static int NumberSize(Type type, int size)
        {
            if (KnownCount(type.FullName) is > 0 and int count && size / count is sizeof(float) or sizeof(double)) return size / count;
            if (Count(type, typeof(float)) * sizeof(float) == size) return sizeof(float);
            return Count(type, typeof(double)) * sizeof(double) == size ? sizeof(double) : 0;
        }

        /// <summary>
        /// The numbers in a well-known type. Ahead-of-time compilation strips a type's fields, but keeps its name.
        /// Their precision follows from the size, since Godot is built with either.
        /// </summary>
        static int KnownCount(string? name) => name switch
        {
            "System.Single" or "System.Double" => 1,
            "System.Numerics.Vector2" or "UnityEngine.Vector2" or "Godot.Vector2" or "Ambit.Double2"
                or "Unity.Mathematics.float2" or "Unity.Mathematics.double2" => 2,
            "System.Numerics.Vector3" or "UnityEngine.Vector3" or "Godot.Vector3" or "Ambit.Double3"
                or "Unity.Mathematics.float3" or "Unity.Mathematics.double3" => 3,
            "System.Numerics.Vector4" or "UnityEngine.Vector4" or "Godot.Vector4"
                or "Unity.Mathematics.float4" or "Unity.Mathematics.double4"
                or "System.Numerics.Plane" or "UnityEngine.Plane" or "Godot.Plane"
                or "UnityEngine.BoundingSphere" or "UnityEngine.Rect" or "Godot.Rect2" => 4,
            "UnityEngine.Bounds" or "Godot.Aabb" => 6,
            "System.Numerics.Matrix4x4" or "UnityEngine.Matrix4x4" or "Godot.Projection"
                or "Unity.Mathematics.float4x4" or "Unity.Mathematics.double4x4" => 16,
            _ => 0,
        };

        /// <summary>The offset of the second vector in a struct that starts with one, or 0 if its fields do not tell.</summary>
        public static int SecondVector(Type type, int size)
        {
            FieldInfo[] fields = FieldsOf(type);
            if (fields.Length == 0 || fields[0].FieldType.IsPrimitive) return 0;
            Type first = fields[0].FieldType;
            if (fields.Length == 2 && fields[1].FieldType == first && size > 0) return size / 2;
            if (Count(first, typeof(float)) + Count(first, typeof(double)) > 4) return SecondVector(first, 0);
            FieldInfo? second = Array.Find(fields, field => field != fields[0] && field.FieldType == first);
            return second == null || type.IsGenericType || type.IsAutoLayout ? 0 : (int)Marshal.OffsetOf(type, second.Name);
        }

#if NET
        [System.Diagnostics.CodeAnalysis.UnconditionalSuppressMessage(
            "Trimming", "IL2070", Justification = "Stripped fields give an error that says to register the type.")]
#endif
        static FieldInfo[] FieldsOf(Type type) => type.GetFields(BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic);

        static int Count(Type type, Type number)
        {
            if (type.IsPrimitive || !type.IsValueType) return type == number ? 1 : 0;
            int count = 0;
            foreach (FieldInfo field in FieldsOf(type))
                count += Count(field.FieldType, number) * (field.GetCustomAttribute<FixedBufferAttribute>()?.Length ?? 1);
            return count;
        }
    }
}
