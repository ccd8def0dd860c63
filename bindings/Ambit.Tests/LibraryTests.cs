using System.Reflection;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

namespace Ambit.Tests;

/// <summary>Finding the native library, and the reach of these tests.</summary>
static class LibraryTests
{
    const BindingFlags Unwrapped = BindingFlags.DoNotWrapExceptions;

    public static void TheLibrarySaysWhatItIs()
    {
        Equal((int)Native.NativeMethods.AMBIT_ABI_VERSION, Library.AbiVersion);
        Equal(3, Library.Version.Split('.').Length);
        Equal("out of memory", Library.StatusText(Status.Memory));
    }

    public static void AMissingOrForeignLibrarySaysWhatWasLookedForAndWhatToDo()
    {
        foreach (DllImportResolver resolver in new DllImportResolver[]
        {
            (_, _, _) => throw new DllNotFoundException(),
            (_, _, _) => throw new BadImageFormatException(),
            (_, _, _) => NativeLibrary.Load("clrjit", typeof(object).Assembly, null),
        })
        {
            // A second copy of the assembly, which has yet to bind to the library.
            Assembly fresh = new AssemblyLoadContext("fresh").LoadFromAssemblyPath(typeof(World).Assembly.Location);
            NativeLibrary.SetDllImportResolver(fresh, resolver);
            void Create() => fresh.GetType("Ambit.World")!.GetConstructors().Single(c => c.GetParameters().Length == 1).Invoke(Unwrapped, null, [null], null);
            Throws<DllNotFoundException>(Create, AppContext.BaseDirectory);
            Throws<DllNotFoundException>(Create, "library path");
        }
    }

    public static void AnOlderOrANewerLibraryIsRefused()
    {
        MethodInfo accept = typeof(Library).GetMethod("Accept", BindingFlags.Static | BindingFlags.NonPublic)!;
        const uint own = Native.NativeMethods.AMBIT_ABI_VERSION;
        foreach (uint other in new[] { own - 1, own + 1 })
        {
            void Accept() => accept.Invoke(null, Unwrapped, null, [other], null);
            Throws<NotSupportedException>(Accept, $"Found ABI version {other}");
            Throws<NotSupportedException>(Accept, "rebuild");
        }
    }

    public static void TheseTestsCallEveryPublicMember()
    {
        Module tests = typeof(LibraryTests).Module, layer = typeof(World).Module;
        using var file = new PEReader(File.OpenRead(tests.FullyQualifiedName));
        var called = new HashSet<int>();
        foreach (MemberReferenceHandle reference in file.GetMetadataReader().MemberReferences)
        {
            Type[] any = [typeof(int), typeof(int)];
            MemberInfo member = tests.ResolveMember(MetadataTokens.GetToken(reference), any, any)!;
            if (member.Module == layer) called.Add(member.MetadataToken);
        }
        // Overrides are called through their base, and options are read by the layer itself.
        static bool IsIndirect(MethodBase method) => method.IsVirtual || method.DeclaringType!.Name.EndsWith("Options") && method.Name.StartsWith("get_");
        string[] missed = layer.Assembly.GetExportedTypes()
            .Where(type => type.Namespace == "Ambit" && !type.IsSubclassOf(typeof(Delegate)))
            .SelectMany(type => type.GetMembers(BindingFlags.Public | BindingFlags.Instance | BindingFlags.Static | BindingFlags.DeclaredOnly))
            .OfType<MethodBase>()
            .Where(method => !IsIndirect(method) && !called.Contains(method.MetadataToken))
            .Select(method => $"{method.DeclaringType!.Name}: {method}")
            .ToArray();
        InOrder<string>([], missed);
    }
}
