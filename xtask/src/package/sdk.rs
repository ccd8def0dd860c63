//! The C and C++ SDK of one target. No file in it names the folder that it is unpacked in.

use std::path::PathBuf;

use anyhow::Result;

use super::compile::Built;
use super::targets::{System, Target};
use super::{Release, dist, template};

/// The archive's one top folder.
pub fn name(release: &Release, target: &Target) -> String {
    format!("ambit-{}-{}", release.version, target.triple)
}

pub fn path(release: &Release, target: &Target) -> PathBuf {
    let extension = if target.system.is_windows() { "zip" } else { "tar.gz" };
    dist().join(format!("{}.{extension}", name(release, target)))
}

pub fn write(release: &Release, built: &Built) -> Result<()> {
    let system = built.target.system;
    let mut tree = release.licences([built])?;
    let mut place = |folder: &str, name: Option<&str>, content: Option<&Vec<u8>>| {
        let Some((name, content)) = name.zip(content) else { return String::new() };
        let path = format!("{folder}/{name}");
        tree.add(&path, content.clone());
        path
    };
    let shared_folder = if system.is_windows() { "bin" } else { "lib" };
    let shared = place(shared_folder, Some(system.shared_name()), built.shared.as_ref());
    let import = place("lib", system.import_name(), built.import.as_ref());
    let archive = place("lib", Some(system.static_name()), Some(&built.archive));

    let libraries = built.system_libraries.join(" ");
    let (public, private) = pkg_config(system, !shared.is_empty(), &built.system_libraries);
    let values = [
        ("VERSION", &*release.version),
        ("TARGET", built.target.triple),
        ("POINTER_BYTES", if built.target.triple.starts_with("wasm32") { "4" } else { "8" }),
        ("SHARED", &shared),
        ("IMPORT", &import),
        ("STATIC", &archive),
        ("LOADER_NAME", system.loader_name()),
        ("SYSTEM_LIBRARIES", &libraries),
        ("PUBLIC_LIBRARIES", &public),
        ("PRIVATE_LIBRARIES", &private),
    ];
    for (folder, file) in [
        ("", "README.md"),
        ("lib/cmake/ambit/", "ambit-config.cmake"),
        ("lib/cmake/ambit/", "ambit-config-version.cmake"),
        ("lib/pkgconfig/", "ambit.pc"),
    ] {
        tree.add(format!("{folder}{file}"), template(&format!("sdk/{file}"), &values)?);
    }
    tree.add_sources("include/", "include".as_ref(), &["h", "hpp"])?;
    tree.pack(&name(release, built.target), &path(release, built.target))
}

/// What `Libs` and `Libs.private` link. For MSVC, `-lambit` means `ambit.lib`, the static library.
fn pkg_config(system: System, has_shared: bool, system_libraries: &[String]) -> (String, String) {
    let as_option =
        |name: &String| name.strip_suffix(".lib").map_or(name.clone(), |stem| format!("-l{stem}"));
    let libraries = Vec::from_iter(system_libraries.iter().map(as_option)).join(" ");
    match (has_shared, system) {
        (false, _) => (format!("-lambit {libraries}"), String::new()),
        (true, System::Msvc) => ("-lambit.dll".into(), libraries),
        (true, _) => ("-lambit".into(), libraries),
    }
}

#[test]
fn pkg_config_never_picks_the_static_library_without_its_system_libraries() {
    let libs = |has_shared| pkg_config(System::Msvc, has_shared, &["ntdll.lib".into()]).0;
    assert_eq!(libs(false), "-lambit -lntdll");
    assert_eq!(Some(&*format!("{}.lib", &libs(true)[2..])), System::Msvc.import_name());
}
