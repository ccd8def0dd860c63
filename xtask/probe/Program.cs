// Prints facts about the Ambit assembly, one a line: its native `layout` for `cargo xtask bindings
// --check`, or its public `surface` for `cargo xtask released`.

using System.Reflection;
using System.Runtime.InteropServices;
using Ambit.Native;

Type[] types = typeof(NativeMethods).Assembly.GetExportedTypes();
IEnumerable<string> facts = args switch
{
    ["layout"] => types.Where(type => type.Namespace == "Ambit.Native" && !type.IsNested).SelectMany(Layout),
    ["surface"] => types.SelectMany(Surface.Of).Append($"assembly {typeof(NativeMethods).Assembly.FullName}"),
    _ => throw new ArgumentException("Give `layout` or `surface`."),
};
foreach (string fact in facts)
    Console.WriteLine(fact);

static IEnumerable<string> Layout(Type type)
{
    foreach (FieldInfo field in type.GetFields())
    {
        yield return field.IsLiteral
            ? $"constant {field.Name} {field.GetRawConstantValue()}"
            : $"field {type.Name}.{field.Name} {Marshal.OffsetOf(type, field.Name)} {Size(field.FieldType)}";
    }
    if (type.IsValueType && type != typeof(ambit_world))
        yield return $"size {type.Name} {Size(type)}";
    foreach (MethodInfo method in type.GetMethods())
    {
        if (method.GetCustomAttribute<DllImportAttribute>() is { } import)
            yield return $"function {import.EntryPoint}";
    }
}

static int Size(Type type) => type.IsPointer || type.IsFunctionPointer ? IntPtr.Size : Marshal.SizeOf(type);
