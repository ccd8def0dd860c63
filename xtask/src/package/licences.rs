//! What cargo knows of a crate: its version, and the licences of the crates linked into it.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use cargo_metadata::{DependencyKind, MetadataCommand, Package, PackageId};

use super::targets::Target;
use crate::shell;

pub struct Metadata(cargo_metadata::Metadata);

impl Metadata {
    pub fn read<'a>(manifest: &str, targets: impl Iterator<Item = &'a Target>) -> Result<Self> {
        let platforms = targets.flat_map(|target| ["--filter-platform", target.triple]);
        let options = Vec::from_iter(platforms.chain(["--locked"]).map(String::from));
        Ok(Self(
            MetadataCommand::new()
                .manifest_path(shell::root().join(manifest))
                .other_options(options)
                .exec()?,
        ))
    }

    /// That of the library.
    pub fn version(&self) -> Result<String> {
        let library = self.0.packages.iter().find(|package| package.name == "ambit");
        Ok(library.context("cargo does not list ambit")?.version.to_string())
    }

    /// Adds the crates whose code `id` brings in: not macros, and not what builds or tests it.
    fn collect<'a>(&'a self, id: &PackageId, linked: &mut BTreeSet<&'a PackageId>) {
        for dependency in self.0.resolve.iter().flat_map(|resolve| &resolve[id].deps) {
            let is_normal = dependency.dep_kinds.iter().any(|it| it.kind == DependencyKind::Normal);
            let is_macro =
                self.0[&dependency.pkg].targets.iter().any(|target| target.is_proc_macro());
            if is_normal && !is_macro && linked.insert(&dependency.pkg) {
                self.collect(&dependency.pkg, linked);
            }
        }
    }

    /// The licences of every linked crate that is not ours, as one text.
    pub fn notices(&self) -> Result<String> {
        let mut linked = BTreeSet::new();
        self.collect(
            &self.0.root_package().context("the manifest has no package")?.id,
            &mut linked,
        );
        let mut notices = String::from("Ambit's native library contains these Rust crates.\n");
        for package in linked.into_iter().map(|id| &self.0[id]).filter(|it| it.source.is_some()) {
            notices += &notice(package)?;
        }
        Ok(notices)
    }
}

fn notice(
    Package { name, version, license, repository, manifest_path, .. }: &Package,
) -> Result<String> {
    let (licence, mut files) = (license.as_deref().unwrap_or_default(), BTreeSet::new());
    for entry in manifest_path.with_file_name("").read_dir()? {
        let entry = entry?;
        let file = entry.file_name().to_string_lossy().to_uppercase();
        if ["LICEN", "COPYING", "NOTICE"].iter().any(|start| file.starts_with(start)) {
            files.insert(entry.path());
        }
    }
    let mut text = format!("\n{0}\n{name} {version} ({licence})\n{0}\n", "=".repeat(80));
    match (licence, repository) {
        // That licence asks only that recipients be told where its text and the source are.
        ("MPL-2.0", Some(source)) => {
            text += &format!(
                "\nThe licence is at https://mozilla.org/MPL/2.0/, and the source, unchanged, at {source}.\n"
            )
        }
        _ => ensure!(!files.is_empty(), "the crate {name} {version} comes with no licence file"),
    }
    files.into_iter().try_fold(text, |text, file| Ok(text + "\n" + &shell::read(file)?))
}
