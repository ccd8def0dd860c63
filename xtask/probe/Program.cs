// Prints the layout of Ambit.Native, one fact a line, for `cargo xtask bindings --check`.

using System.Reflection;
using System.Runtime.InteropServices;
using Ambit.Native;

IEnumerable<Type> types = typeof(NativeMethods).Assembly.GetExportedTypes()
    .Where(type => type.Namespace == "Ambit.Native" && !type.IsNested);
foreach (string fact in types.SelectMany(Layout))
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
