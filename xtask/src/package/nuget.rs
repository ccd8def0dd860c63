//! The NuGet package: the assembly of `bindings/Ambit`, and a shared library for each runtime.

use anyhow::Result;

use super::{Release, archive, dist, names, template, toolchains};
use crate::shell::{self, Run};

pub fn write(release: &Release) -> Result<()> {
    let dotnet = toolchains::dotnet()?;
    let mut tree =
        release.licences(release.builds.iter().filter(|built| built.shared.is_some()))?;
    tree.add("README.md", template("nuget/README.md", &[])?);
    // Backwards, so that of two builds for one runtime, this machine's own is kept.
    for built in release.builds.iter().rev() {
        if let Some(shared) = &built.shared {
            let (runtime, name) = (built.target.runtime, built.target.system.plugin_name());
            tree.add(format!("runtimes/{runtime}/native/{name}"), shared.clone());
        }
    }
    let content = tempfile::tempdir()?;
    tree.write(content.path())?;

    // `dotnet pack` keeps a package that is newer than its inputs, even if it has other files.
    let package = dist().join(format!("Ambit.{}.nupkg", release.version));
    if package.exists() {
        std::fs::remove_file(&package)?;
    }
    dotnet
        .command()
        .args(["pack", "bindings/Ambit/Ambit.csproj", "--configuration", "Release"])
        .args(["--verbosity", "quiet", &format!("-p:Version={}", release.version), "--output"])
        .arg(dist())
        .env("CustomAfterMicrosoftCommonProps", shell::root().join("packaging/nuget/Package.props"))
        .env("AmbitPackageContent", content.path())
        .read()?;
    names::check_nuget(zip::ZipArchive::new(std::fs::File::open(&package)?)?.file_names())?;
    archive::announce(&package)
}
