// Loads plugin/Ambit.dll in the way that the argument names, and calls the native library through it.
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

WeakReference context = Use(args[0], Path.Combine(AppContext.BaseDirectory, "plugin"));
for (int tries = 0; tries < 20 && context.IsAlive; tries++)
{
    GC.Collect();
    GC.WaitForPendingFinalizers();
}
if (context.IsAlive) throw new Exception("The assembly cannot be unloaded, as Godot does after each build.");
Console.WriteLine($"the library is found {args[0]}");

[MethodImpl(MethodImplOptions.NoInlining)]
static WeakReference Use(string how, string folder)
{
    var context = new AssemblyLoadContext("plugin", isCollectible: true);
    string path = Path.Combine(folder, "Ambit.dll");
    Assembly ambit;
    if (how == "from-the-file")
    {
        ambit = context.LoadFromAssemblyPath(path);
    }
    else
    {
        // As Godot does it.
        AppContext.SetData("APP_CONTEXT_BASE_DIRECTORY", folder);
        ambit = context.LoadFromStream(new MemoryStream(File.ReadAllBytes(path)));
    }
    var asked = new HashSet<string>();
    if (how == "with-a-resolver")
    {
        NativeLibrary.SetDllImportResolver(ambit, (name, _, _) =>
        {
            asked.Add(name);
            return NativeLibrary.Load(Path.Combine(folder, "libambit.so"));
        });
    }
    ambit.GetType("Ambit.Native.NativeMethods")!.GetMethod("ambit_abi_version")!.Invoke(null, null);
    if (how == "with-a-resolver" && !asked.SetEquals(["ambit"])) throw new Exception("The host's resolver was passed over.");
    context.Unload();
    return new WeakReference(context);
}
