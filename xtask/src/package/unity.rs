//! The Unity package: the C# sources, a plugin for each platform, and the samples. Unity ignores a
//! file in a package that has no `.meta` beside it, so every file and folder gets one.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::archive::Tree;
use super::compile::Built;
use super::targets::{LINUX_X64, System};
use super::{Release, dist, names, template};

const NAME: &str = "com.ambit.core";

/// Where Unity uses a plugin, in the words of its importer.
struct Platform {
    system: System,
    folder: &'static str,
    player: &'static str,
    /// The editor's OS, if the editor runs there.
    editor: Option<&'static str>,
    cpu: &'static str,
}

const fn desktop(system: System, folder: &'static str, player: &'static str) -> Platform {
    Platform { system, folder, player, editor: Some(folder), cpu: "x86_64" }
}

const fn device(system: System, folder: &'static str, player: &'static str) -> Platform {
    Platform { system, folder, player, editor: None, cpu: "ARM64" }
}

const PLATFORMS: [Platform; 7] = [
    desktop(System::Linux, "Linux", "Standalone: Linux64"),
    desktop(System::MinGw, "Windows", "Standalone: Win64"),
    desktop(System::Msvc, "Windows", "Standalone: Win64"),
    desktop(System::MacOs, "OSX", "Standalone: OSXUniversal"),
    device(System::Android, "Android", "Android: Android"),
    device(System::Ios, "iOS", "iPhone: iOS"),
    Platform { cpu: "AnyCPU", ..device(System::Web, "WebGL", "WebGL: WebGL") },
];

pub fn path(release: &Release) -> PathBuf {
    dist().join(format!("{NAME}-{}.tgz", release.version))
}

pub fn write(release: &Release) -> Result<()> {
    let mut tree = release.licences(&release.builds)?;
    let values = [("NAME", NAME), ("VERSION", &*release.version)];
    for file in ["package.json", "README.md", "Runtime/Ambit.asmdef"] {
        tree.add(file, template(&format!("unity/{file}"), &values)?);
    }
    tree.add_sources("Runtime/", "bindings/Ambit".as_ref(), &["cs"])?;
    tree.add_sources("Runtime/Native/", "bindings/Ambit.Native".as_ref(), &["cs"])?;
    for (sample, folder) in [
        ("Samples~/Ambit/", "examples-csharp/unity"),
        ("Samples~/Jobs/", "examples-csharp/jobs"),
        ("Samples~/Mirror/", "examples-csharp/mirror"),
        ("Samples~/Netcode/", "examples-csharp/netcode"),
    ] {
        tree.add_sources(sample, folder.as_ref(), &["cs", "asmdef", "md"])?;
    }
    for platform in &PLATFORMS {
        add_plugin(&mut tree, platform, &release.builds);
    }
    names::check_unity(tree.0.keys().map(String::as_str))?;
    add_metas(&mut tree);
    tree.pack("package", &path(release))
}

fn add_plugin(tree: &mut Tree, platform: &Platform, builds: &[Built]) {
    let system = platform.system;
    // Unity's Linux editor and players are for x86-64.
    let builds = builds.iter().filter(|built| built.target.system == system);
    let builds = builds.filter(|built| system != System::Linux || built.target == &LINUX_X64);
    let is_static = matches!(system, System::Ios | System::Web);
    let libraries: Vec<_> = builds
        .filter_map(|built| if is_static { Some(&built.archive) } else { built.shared.as_ref() })
        .collect();
    let (library, cpu) = match libraries[..] {
        [] => return,
        [only] if system == System::MacOs && only[4..8] == MACH_ARM64 => (only.clone(), "ARM64"),
        [only] => (only.clone(), platform.cpu),
        _ => (super::universal::join(&libraries), "AnyCPU"),
    };
    let name = if is_static { system.static_name() } else { system.plugin_name() };
    let path = format!("Plugins/{}/{name}", platform.folder);
    tree.add(format!("{path}.meta"), meta(&path, &importer(platform, cpu)));
    tree.add(path, library);
}

/// The settings that confine a plugin to its platform.
fn importer(platform: &Platform, cpu: &str) -> String {
    let entry = |name: &str, enabled: bool, settings: &str| {
        let enabled = u8::from(enabled);
        format!("  - first:\n      {name}\n    second:\n")
            + &format!("      enabled: {enabled}\n      settings:{settings}\n")
    };
    let cpu = format!("\n        CPU: {cpu}");
    let os = platform.editor.unwrap_or("AnyOS");
    let editor = format!("{cpu}\n        DefaultValueInitialized: true\n        OS: {os}");
    let (constraints, player) = match platform.system {
        // The Emscripten of an earlier Unity cannot link the library.
        System::Web => ("  defineConstraints:\n  - UNITY_6000_5_OR_NEWER\n", cpu),
        System::Android => ("", cpu + "\n        Is16KbAligned: true"),
        _ => ("", cpu),
    };
    [
        format!("PluginImporter:\n  serializedVersion: 2\n{constraints}  platformData:\n"),
        entry("Any: ", false, " {}"),
        entry("Editor: Editor", platform.editor.is_some(), &editor),
        entry(platform.player, true, &player),
    ]
    .concat()
}

/// The CPU type in the header of a Mach-O file for arm64.
const MACH_ARM64: [u8; 4] = object::macho::CPU_TYPE_ARM64.to_le_bytes();

fn add_metas(tree: &mut Tree) {
    let files = tree.0.keys().filter(|path| !path.ends_with(".meta"));
    let folders = files.clone().flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..at]));
    // Unity does not import a folder whose name ends with a tilde, and warns if it has a `.meta`.
    let folders: BTreeSet<_> = folders.filter(|folder| !folder.ends_with('~')).collect();
    let metas: Vec<_> = (files.map(|file| (file.as_str(), "")))
        .chain(folders.into_iter().map(|folder| (folder, "folderAsset: yes\n")))
        .map(|(path, settings)| (format!("{path}.meta"), meta(path, settings)))
        .collect();
    for (path, content) in metas {
        tree.0.entry(path).or_insert(content.into());
    }
}

/// Projects refer to an asset by its GUID, so that depends on nothing but the path: it is the
/// 128-bit FNV-1a hash of it. With no settings, Unity uses the defaults for the kind of file.
fn meta(path: &str, settings: &str) -> String {
    let step = |hash: u128, byte| (hash ^ u128::from(byte)).wrapping_mul((1 << 88) + 0x13b);
    let guid = format!("{NAME}/{path}").bytes().fold(0x6c62272e07bb014262b821756295c58d, step);
    format!("fileFormatVersion: 2\nguid: {guid:032x}\n{settings}")
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn every_file_and_imported_folder_gets_a_meta_and_a_plugin_keeps_its_own() {
        let mut tree = Tree::default();
        for path in ["Plugins/a.so", "Plugins/a.so.meta", "Samples~/S/b.cs"] {
            tree.add(path, "as given");
        }
        add_metas(&mut tree);
        let metas: Vec<_> = tree.0.keys().filter_map(|path| path.strip_suffix(".meta")).collect();
        assert_eq!(metas, ["Plugins", "Plugins/a.so", "Samples~/S", "Samples~/S/b.cs"]);
        assert_eq!(tree.0["Plugins/a.so.meta"], b"as given");
    }

    #[test]
    fn only_android_is_marked_as_aligned_and_only_the_web_needs_a_newer_unity() {
        for platform in &PLATFORMS {
            let settings = importer(platform, platform.cpu);
            let is_aligned = settings.ends_with("CPU: ARM64\n        Is16KbAligned: true\n");
            assert_eq!(is_aligned, platform.system == System::Android);
            assert_eq!(settings.contains("UNITY_6000_5_OR_NEWER"), platform.system == System::Web);
        }
    }

    #[test]
    fn the_manual_asks_for_the_unity_that_the_package_does() {
        let manifest = crate::shell::read("packaging/unity/package.json").unwrap();
        let line = manifest.lines().find(|line| line.contains(r#""unity":"#)).unwrap();
        let version = line.split('"').nth(3).unwrap();
        let page = crate::shell::read("docs/install-unity.md").unwrap();
        assert!(page.contains(&format!("Unity {version} or later")), "{version}");
    }
}
