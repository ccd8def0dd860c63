//! The add-on for Godot: the GDExtension for each desktop, and the nodes.

use std::path::PathBuf;

use anyhow::Result;

use super::licences::Metadata;
use super::targets::{System, Target};
use super::toolchains::unless_missing;
use super::{compile, dist, licences};

const MANIFEST: &str = "bindings/godot/Cargo.toml";

/// Godot's feature tags for a target that the add-on is made for.
fn tags(target: &Target) -> Option<String> {
    let system = match target.system {
        System::Linux => "linux",
        System::MinGw | System::Msvc => "windows",
        System::MacOs => "macos",
        System::Ios | System::Android | System::Web => return None,
    };
    Some(format!(
        "{system}.{}",
        if target.triple.starts_with("aarch64") { "arm64" } else { "x86_64" }
    ))
}

/// Builds it for those of some targets that it can, and returns the path of the zip.
pub fn write(targets: impl Iterator<Item = &'static Target> + Clone) -> Result<PathBuf> {
    let metadata =
        Metadata::read(MANIFEST, targets.clone().filter(|target| tags(target).is_some()))?;
    let (mut libraries, mut notices) = (std::collections::BTreeMap::new(), Vec::new());
    for (target, tags) in targets.filter_map(|target| Some((target, tags(target)?))) {
        if let Some(it) =
            unless_missing(target.triple, compile::extension(target, MANIFEST))?.flatten()
        {
            libraries.insert(tags.clone(), (format!("bin/{tags}/{}", it.name), it.library));
            notices.extend(it.notices);
        }
    }
    let (version, mut tree) =
        (metadata.version()?, licences(&metadata.notices()?, notices.iter())?);
    tree.add_sources("", "bindings/godot/addon".as_ref(), &["gd", "gdextension", "md"])?;
    let lines =
        Vec::from_iter(libraries.iter().map(|(tags, (path, _))| format!("{tags} = \"{path}\"")))
            .join("\n");
    for (file, key, value) in
        [("ambit.gdextension", "@LIBRARIES@", &lines), ("README.md", "@VERSION@", &version)]
    {
        tree.add(file, String::from_utf8_lossy(&tree.0[file]).replace(key, value));
    }
    // The editor would otherwise import what it takes for assets there.
    tree.add("third-party/.gdignore", "");
    tree.0.extend(libraries.into_values());
    let archive = dist().join(format!("ambit-godot-{version}.zip"));
    tree.pack("addons/ambit", &archive).map(|()| archive)
}
