// How the imports find the native library. This is the one file here that is not generated.
#nullable enable
using System;
using System.IO;
using System.Reflection;
using System.Runtime.InteropServices;

namespace Ambit.Native
{
    public static unsafe partial class NativeMethods
    {
#if (UNITY_IOS || UNITY_WEBGL) && !UNITY_EDITOR
        // The plugin is linked into these players, so one that is missing fails their build.
        const string __DllName = "__Internal";
#elif UNITY_EDITOR_WIN || (UNITY_STANDALONE_WIN && !UNITY_EDITOR)
        const string __DllName = Loader.WindowsName;
#else
        const string __DllName = Loader.Name;
#endif

#if !UNITY_5_3_OR_NEWER
        static NativeMethods() => Loader.Assist();
#endif
    }

    static class Loader
    {
        /// <summary>The name that a host's own resolver is asked for.</summary>
        public const string Name = "ambit";

        /// <summary>On Windows, <c>ambit.dll</c> and the managed <c>Ambit.dll</c> are one name.</summary>
        public const string WindowsName = "ambit_native";

        public static string FileName =>
            RuntimeInformation.IsOSPlatform(OSPlatform.Windows) ? WindowsName + ".dll"
            : RuntimeInformation.IsOSPlatform(OSPlatform.OSX) ? $"lib{Name}.dylib"
            : $"lib{Name}.so";

#if !UNITY_5_3_OR_NEWER
        /// <summary>
        /// Finds the library where .NET does not: under its Windows name, and beside an assembly that
        /// was loaded from memory, as Godot loads it. An assembly takes only one resolver, so this
        /// waits for the first call, sets one only if it is needed, and yields to the host's.
        /// </summary>
        public static void Assist()
        {
            foreach (string name in new[] { WindowsName, Name, Path.Combine(AppContext.BaseDirectory, FileName) })
            {
                if (!NativeLibrary.TryLoad(name, typeof(Loader).Assembly, null, out IntPtr library)) continue;
                if (!NativeLibrary.TryGetExport(library, nameof(NativeMethods.ambit_abi_version), out _)) continue;
                try
                {
                    if (name != Name) NativeLibrary.SetDllImportResolver(typeof(Loader).Assembly, (_, _, _) => library);
                }
                catch (InvalidOperationException)
                {
                    // The host has a resolver.
                }
                return;
            }
        }

#if !NET
        /// <summary>.NET Standard lacks this class, but .NET Core 3 to 7, which run that build, have it.</summary>
        static class NativeLibrary
        {
            static readonly Type? Real = Type.GetType("System.Runtime.InteropServices.NativeLibrary, System.Runtime.InteropServices");

            public static bool TryLoad(string name, Assembly assembly, DllImportSearchPath? path, out IntPtr library) =>
                Try(nameof(TryLoad), new object?[] { name, assembly, path, null }, out library);

            public static bool TryGetExport(IntPtr library, string name, out IntPtr address) =>
                Try(nameof(TryGetExport), new object?[] { library, name, null }, out address);

            public static void SetDllImportResolver(Assembly assembly, Func<string, Assembly, DllImportSearchPath?, IntPtr> resolver)
            {
                MethodInfo set = Real!.GetMethod(nameof(SetDllImportResolver));
                var typed = Delegate.CreateDelegate(set.GetParameters()[1].ParameterType, resolver.Target, resolver.Method);
                set.Invoke(null, BindingFlags.DoNotWrapExceptions, null, new object[] { assembly, typed }, null);
            }

            static bool Try(string method, object?[] arguments, out IntPtr result)
            {
                Real?.InvokeMember(method, BindingFlags.Public | BindingFlags.Static | BindingFlags.InvokeMethod, null, null, arguments);
                result = arguments[^1] as IntPtr? ?? IntPtr.Zero;
                return result != IntPtr.Zero;
            }
        }
#endif
#endif
    }
}
