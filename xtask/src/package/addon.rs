//! The add-on for Godot: the GDExtension for each platform, and the nodes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::licences::Metadata;
use super::targets::{System, Target};
use super::toolchains::unless_missing;
use super::{compile, dist, licences, universal};

const MANIFEST: &str = "bindings/godot/Cargo.toml";

/// The extension's libraries, by Godot's feature tags for them.
type Libraries = BTreeMap<String, Library>;

struct Library {
    name: String,
    bytes: Vec<u8>,
}

/// Godot's feature tags for a target that the add-on is made for.
fn tags(target: &Target) -> Option<String> {
    let system = match target.system {
        System::Linux => "linux",
        System::MinGw | System::Msvc => "windows",
        System::MacOs => "macos",
        System::Ios => "ios",
        System::Android => "android",
        // A web extension must be built with the Emscripten and the thread setting of each game's own template.
        System::Web => return None,
    };
    let cpu = if target.triple.starts_with("aarch64") { "arm64" } else { "x86_64" };
    Some(format!("{system}.{cpu}"))
}

/// Builds it for those of some targets that it can, and returns the path of the zip.
pub fn write(targets: impl Iterator<Item = &'static Target> + Clone) -> Result<PathBuf> {
    let metadata =
        Metadata::read(MANIFEST, targets.clone().filter(|target| tags(target).is_some()))?;
    let (mut libraries, mut notices) = (Libraries::new(), Vec::new());
    for (target, tags) in targets.filter_map(|target| Some((target, tags(target)?))) {
        let built = unless_missing(target.triple, compile::extension(target, MANIFEST))?;
        if let Some(built) = built.flatten() {
            libraries.insert(tags, Library { name: built.name, bytes: built.library });
            notices.extend(built.notices);
        }
    }
    join_macos(&mut libraries);

    let version = metadata.version()?;
    let mut tree = licences(&metadata.notices()?, notices.iter())?;
    let sources = ["gd", "gdextension", "md", "svg"];
    tree.add_sources("", "bindings/godot/addon".as_ref(), &sources)?;
    let mut entries = Vec::new();
    for (tags, Library { name, bytes }) in libraries {
        let path = format!("bin/{tags}/{name}");
        entries.push(format!("{tags} = \"{path}\""));
        tree.add(path, bytes);
    }
    for (file, key, value) in [
        ("ambit.gdextension", "@LIBRARIES@", &entries.join("\n")),
        ("README.md", "@VERSION@", &version),
    ] {
        tree.add(file, String::from_utf8_lossy(&tree.0[file]).replace(key, value));
    }
    // The editor would otherwise import what it takes for assets there.
    tree.add("third-party/.gdignore", "");
    let archive = dist().join(format!("ambit-godot-{version}.zip"));
    tree.pack("addons/ambit", &archive).map(|()| archive)
}

/// Godot exports the libraries of both CPUs into one folder, where two of the same name would overwrite each other.
fn join_macos(libraries: &mut Libraries) {
    let cpus = ["macos.x86_64", "macos.arm64"];
    let [Some(intel), Some(arm)] = cpus.map(|tags| libraries.get(tags)) else { return };
    let both =
        Library { name: arm.name.clone(), bytes: universal::join(&[&intel.bytes, &arm.bytes]) };
    libraries.retain(|tags, _| !cpus.contains(&tags.as_str()));
    libraries.insert("macos".into(), both);
}

#[test]
fn the_two_macos_libraries_become_one_that_holds_both() {
    use object::macho::{CPU_TYPE_ARM64, CPU_TYPE_X86_64, MH_MAGIC_64};
    use object::read::macho::{FatArch, MachOFatFile32};

    let slice = |cpu| [MH_MAGIC_64, cpu, 0].map(u32::to_le_bytes).concat();
    let library = |cpu| Library { name: "libambit_godot.dylib".into(), bytes: slice(cpu) };
    let mut libraries = Libraries::from([("macos.arm64".into(), library(CPU_TYPE_ARM64))]);
    join_macos(&mut libraries);
    assert_eq!(Vec::from_iter(libraries.keys()), ["macos.arm64"]);

    libraries.insert("macos.x86_64".into(), library(CPU_TYPE_X86_64));
    join_macos(&mut libraries);
    assert_eq!(Vec::from_iter(libraries.keys()), ["macos"]);
    let bytes = &libraries["macos"].bytes[..];
    let slices = MachOFatFile32::parse(bytes).unwrap().arches().iter();
    let slices =
        Vec::from_iter(slices.map(|arch| (arch.cputype(), arch.data(bytes).unwrap().to_vec())));
    assert_eq!(slices, [CPU_TYPE_X86_64, CPU_TYPE_ARM64].map(|cpu| (cpu, slice(cpu))));
}
