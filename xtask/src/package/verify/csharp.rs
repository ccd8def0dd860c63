//! The proofs in C#: new projects that get Ambit from the NuGet package or from the Unity package.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Site, refuses};
use crate::dotnet::Dotnet;
use crate::library::{Library, WINDOWS_PLUGIN};
use crate::package::archive::{self, Tree};
use crate::package::{bytes, dist, names, template, toolchains, unity};
use crate::shell::{self, Run};
use crate::test;

/// Has `dotnet` build or publish a project of `packaging/proofs`, which is given as `KIND/NAME`, and
/// returns the folder of the program. A project named `server` gets that example's sources.
fn build(site: &Site, dotnet: &Dotnet, project: &str, command: &[&str]) -> Result<PathBuf> {
    let (feed, kind) = (dist().display().to_string(), project.split('/').next().unwrap_or(project));
    let mut tree = Tree::default();
    tree.add("nuget.config", template("proofs/nuget.config", &[("FEED", &feed)])?);
    let proofs = format!("packaging/proofs/{kind}");
    tree.add_sources("", proofs.as_ref(), &["csproj", "props", "cs"])?;
    for folder in ["examples-csharp/server", "examples-csharp/common"] {
        tree.add_sources("server/", folder.as_ref(), &["cs"])?;
    }
    tree.write(&site.path(kind))?;
    shell::write(site.path("global.json"), shell::read("global.json")?)?;
    let output = tempfile::tempdir_in(site.folder)?.keep();
    site.isolate(dotnet.command())
        .args(command)
        .args([project, "--configuration", "Release", "--output"])
        .arg(&output)
        .env("AmbitVersion", &site.release.version)
        // The user's cache may hold an earlier package of the same version.
        .env("NUGET_PACKAGES", site.path("restored"))
        .read()?;
    Ok(output)
}

fn restored(site: &Site) -> PathBuf {
    site.path("restored/ambit").join(&site.release.version)
}

pub fn nuget(site: &Site) -> Result<()> {
    let dotnet = toolchains::dotnet()?;
    let output = build(site, &dotnet, "nuget/server", &["build"])?;
    let server = || {
        let mut server = site.isolate(dotnet.command());
        server.arg(output.join("server.dll"));
        server
    };
    site.serve(&mut server())?;
    for file in ["README.md", "lib/net8.0/Ambit.xml", "lib/netstandard2.1/Ambit.xml", "third-party"]
    {
        ensure!(restored(site).join(file).exists(), "the package has no {file}");
    }

    let target = site.release.builds[0].target;
    let name = target.system.plugin_name();
    let library = output.join(format!("runtimes/{}/native/{name}", target.runtime));
    let content = bytes(&library)?;
    std::fs::remove_file(&library)?;
    refuses(&mut server(), &[name, "looked for in", "put it beside"])?;
    if cfg!(unix) {
        library_of(site, "unsigned ambit_abi_version(void) { return 0; }", &library)?;
        refuses(&mut server(), &[name, "ABI version 0", "Replace the library"])?;
    }
    println!("a missing or a mismatched native library is explained");
    if cfg!(target_os = "linux") { loading(site, &dotnet, &content) } else { Ok(()) }
}

fn library_of(site: &Site, source: &str, library: &Path) -> Result<()> {
    shell::write(site.path("stand-in.c"), source)?;
    site.command("cc").args(["-shared", "-fPIC", "stand-in.c", "-o"]).arg(library).run()
}

/// Each of the package's assemblies finds the library wherever a host may have it.
fn loading(site: &Site, dotnet: &Dotnet, library: &[u8]) -> Result<()> {
    let output = build(site, dotnet, "nuget/loading", &["build"])?;
    let load = |how: &str| {
        ["net8.0", "netstandard2.1"].into_iter().try_for_each(|framework| {
            let assembly = bytes(restored(site).join(format!("lib/{framework}/Ambit.dll")))?;
            shell::write(output.join("plugin/Ambit.dll"), assembly)?;
            site.isolate(dotnet.command()).arg(output.join("loading.dll")).arg(how).run()
        })
    };
    let plugin = output.join("plugin");
    shell::write(plugin.join("libambit.so"), library)?;
    load("from-memory")?;
    load("with-a-resolver")?;
    // As on Windows: what has the library's name is something else, and the library has another.
    std::fs::rename(plugin.join("libambit.so"), plugin.join("libambit_native.so"))?;
    library_of(site, "int managed;", &plugin.join("libambit.so"))?;
    load("from-the-file")
}

/// This is also how Godot exports.
pub fn publish_for_windows(site: &Site) -> Result<()> {
    let command = ["publish", "-r", "win-x64", "--self-contained", "false"];
    let output = build(site, &toolchains::dotnet()?, "nuget/server", &command)?;
    let files = shell::files(output, "dll")?;
    let files = Vec::from_iter(files.iter().filter_map(|file| file.file_name()?.to_str()));
    ensure!(files == ["Ambit.dll", WINDOWS_PLUGIN, "server.dll"], "it published {files:?}");
    names::check(files)
}

pub fn unity(site: &Site) -> Result<()> {
    let (dotnet, mono) = (toolchains::dotnet()?, toolchains::mono()?);
    archive::unpack(&unity::path(site.release), &site.path("unity"))?;
    let plugins = site.path("unity/package/Plugins/Linux");
    let serve = |editor: &str| {
        let symbols = format!("-p:DefineConstants=UNITY_5_3_OR_NEWER%3BUNITY_EDITOR%3B{editor}");
        let output = build(site, &dotnet, "unity/server", &["build", &symbols])?;
        site.serve(
            site.command(&mono).arg(output.join("server.dll")).env("LD_LIBRARY_PATH", &plugins),
        )
    };
    serve("UNITY_EDITOR_LINUX")?;
    // For the Windows editor, the sources must ask for the plugin by the name that it has there.
    let renamed = format!("lib{}.so", shell::stem(WINDOWS_PLUGIN.as_ref()));
    std::fs::rename(plugins.join("libambit.so"), plugins.join(renamed))?;
    serve("UNITY_EDITOR_WIN")
}

/// The C# tests pass with an SDK that carries neither of the package's targets.
pub fn newer_sdk(_: &Site) -> Result<()> {
    test::csharp_tests(&toolchains::newer_dotnet()?, &Library::build()?)
}
