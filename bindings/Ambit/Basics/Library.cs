#nullable enable
using System;
using System.Runtime.InteropServices;
using System.Text;
using static Ambit.Native.NativeMethods;

namespace Ambit
{
    /// <summary>The native library. Any thread may use these members.</summary>
    public static unsafe class Library
    {
        const string Remedy =
            "The NuGet and Unity packages carry the library for each supported platform. Otherwise put it beside "
            + "the program or on the library path; in a checkout, `cargo build --release` builds it.";

        /// <summary>The ABI version of the library, which equals that of this package.</summary>
        /// <exception cref="DllNotFoundException">The library is missing or cannot be loaded.</exception>
        /// <exception cref="NotSupportedException">The library has another ABI version than this package.</exception>
        public static int AbiVersion => Load();

        /// <summary>The release of the library, such as "1.2.3".</summary>
        public static string Version
        {
            get
            {
                Load();
                return Text(ambit_version_text());
            }
        }

        /// <summary>The fixed text of a status.</summary>
        public static string StatusText(Status status)
        {
            Load();
            return Text(ambit_status_text((int)status));
        }

        /// <summary>
        /// Says that <typeparamref name="T"/> is made of floats alone, so that its fields need not be looked at.
        /// Call it for a vector type of your own before its first use, if ahead-of-time compilation strips reflection.
        /// </summary>
        /// <exception cref="ArgumentException">Its size is not a multiple of a float's.</exception>
        public static void RegisterFloats<T>() where T : unmanaged => Numbers<T>.Register(sizeof(float));

        /// <summary>As <see cref="RegisterFloats{T}"/>, for a type that is made of doubles alone.</summary>
        /// <exception cref="ArgumentException">Its size is not a multiple of a double's.</exception>
        public static void RegisterDoubles<T>() where T : unmanaged => Numbers<T>.Register(sizeof(double));

        // Not a static constructor, which would bury the message in a TypeInitializationException.
        internal static int Load()
        {
            try
            {
                return Accept(ambit_abi_version());
            }
            catch (Exception cause) when (cause is DllNotFoundException or BadImageFormatException or EntryPointNotFoundException)
            {
                throw new DllNotFoundException($"Could not load {Wanted()}. {Remedy}", cause);
            }
        }

        static int Accept(uint found)
        {
            if (found != AMBIT_ABI_VERSION)
            {
                throw new NotSupportedException(
                    $"Found ABI version {found} in {Wanted()}, but this package needs version {AMBIT_ABI_VERSION}. "
                    + "Replace the library with the one released with this package, "
                    + $"or rebuild the program with the package released with that library. {Remedy}");
            }
            return (int)found;
        }

        internal static string Text(void* terminated) => Marshal.PtrToStringUTF8((IntPtr)terminated) ?? "";

        internal static byte[] Terminated(string name)
        {
            if (name == null) throw new ArgumentNullException(nameof(name));
            if (name.IndexOf('\0') >= 0) throw new ArgumentException("A name cannot hold a NUL character.", nameof(name));
            return Encoding.UTF8.GetBytes(name + '\0');
        }

        static string Wanted() =>
            $"Ambit's native library ({Native.Loader.FileName} for {RuntimeInformation.ProcessArchitecture}, looked for in "
            + $"{AppContext.BaseDirectory}, among the packages' native files and on the library path)";
    }
}
