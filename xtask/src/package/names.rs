//! Windows and macOS take names that differ only in case for one. No package may have two such
//! names, also among the files that end up in one folder when it is used.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

fn all_differ<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let mut seen = BTreeMap::new();
    for name in names {
        if let Some(other) = seen.insert(name.to_lowercase(), name).filter(|&other| other != name) {
            bail!("`{other}` and `{name}` differ only in case");
        }
    }
    Ok(())
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The files of any package, and their folders.
pub fn check<'a>(paths: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let with_folders =
        |path: &'a str| path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]);
    all_differ(paths.into_iter().flat_map(with_folders))
}

/// Publishing puts the assembly and the native library in one folder.
pub fn check_nuget<'a>(paths: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let paths = BTreeSet::from_iter(paths);
    let published =
        paths.iter().filter(|path| path.starts_with("lib/") || path.starts_with("runtimes/"));
    all_differ(published.map(|path| file_name(path)))?;
    check(paths)
}

/// Unity refuses a plugin that is named like an assembly definition, whatever their extensions.
pub fn check_unity<'a>(paths: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let is_code = |path: &&str| path.starts_with("Plugins/") || path.ends_with(".asmdef");
    let files = paths.into_iter().filter(|path| !path.ends_with(".meta")).filter(is_code);
    all_differ(files.filter_map(|path| Some(file_name(path).rsplit_once('.')?.0)))
}

#[test]
fn names_that_windows_takes_for_one_are_refused() {
    assert!(check(["a/B/c", "a/b/d"]).is_err());
    assert!(check(["a/B", "a/c/b"]).is_ok());
    for (library, is_fine) in [("ambit.dll", false), (crate::library::WINDOWS_PLUGIN, true)] {
        let native = format!("runtimes/win-x64/native/{library}");
        assert_eq!(check_nuget(["lib/net8.0/Ambit.dll", &native]).is_ok(), is_fine);
        let plugin = format!("Plugins/Windows/{library}");
        assert_eq!(check_unity(["Runtime/Ambit.asmdef", &plugin]).is_ok(), is_fine);
    }
}
