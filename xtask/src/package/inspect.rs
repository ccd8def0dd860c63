//! What every shared library must satisfy before it is packaged. For a target that cannot be run
//! here, these checks are all there is.

use anyhow::{Context, Result, ensure};
use object::read::macho::MachOFile64;
use object::{Endianness, Object, ObjectSection, ObjectSegment};

use super::compile::GLIBC;
use super::targets::System;
use crate::shell;

const MAX_LINUX_BYTES: usize = 4_600_000;

pub fn shared(bytes: &[u8], system: System) -> Result<()> {
    let file = object::File::parse(bytes)?;
    let header = shell::read("include/ambit.h")?;
    let exports = file.exports()?;
    ensure!(!exports.is_empty(), "it exports nothing");
    for export in exports {
        let name = String::from_utf8_lossy(export.name());
        let call = format!("{}(", name.trim_start_matches('_'));
        ensure!(call.starts_with("ambit_") && header.contains(&call), "it exports `{name}`");
    }

    let name = [system.loader_name().as_bytes(), b"\0"].concat();
    let is_named = bytes.windows(name.len()).any(|window| window == name);
    ensure!(is_named, "it does not call itself {}", system.loader_name());

    let size = bytes.len();
    ensure!(
        system != System::Linux || size < MAX_LINUX_BYTES,
        "it has {size} bytes, and the limit is {MAX_LINUX_BYTES}"
    );
    loads(bytes, system)
}

/// Whether the oldest and the newest systems would load it.
pub fn loads(bytes: &[u8], system: System) -> Result<()> {
    let file = object::File::parse(bytes)?;
    if system == System::Linux {
        let names = file.section_by_name(".dynstr").context("it has no dynamic names")?.data()?;
        let needed = newest_glibc(names).context("it names no version of glibc")?;
        ensure!(needed[..] <= GLIBC[..], "it needs glibc {needed:?}, which is after {GLIBC:?}");
    }
    match system {
        System::Android => loads_on_large_pages(&file),
        System::MacOs | System::Ios => has_aligned_tables(bytes),
        _ => Ok(()),
    }
}

/// Newer Android devices have pages of 16 KiB, and Unity's `.meta` vouches for this.
fn loads_on_large_pages(file: &object::File) -> Result<()> {
    let least = file.segments().map(|segment| segment.align()).min().unwrap_or(0);
    ensure!(least >= 16384, "it has a segment that is aligned to {least} bytes, not to 16 KiB");
    Ok(())
}

/// Newer macOS loaders refuse a table that is not aligned like a pointer.
fn has_aligned_tables(bytes: &[u8]) -> Result<()> {
    let file = MachOFile64::<Endianness>::parse(bytes)?;
    let mut commands = file.macho_load_commands()?;
    while let Some(command) = commands.next()? {
        if let Some(tables) = command.symtab()? {
            let starts = [tables.symoff, tables.stroff].map(|start| start.get(file.endian()));
            ensure!(
                starts.iter().all(|start| start % 8 == 0),
                "its symbols or strings are misaligned"
            );
        }
    }
    Ok(())
}

/// The greatest version among the names like `GLIBC_2.3.4` in a string table.
fn newest_glibc(names: &[u8]) -> Option<Vec<u32>> {
    let version =
        |name: &str| name.strip_prefix("GLIBC_")?.split('.').map(|n| n.parse().ok()).collect();
    String::from_utf8_lossy(names).split('\0').filter_map(version).max()
}

#[test]
fn glibc_versions_compare_as_numbers() {
    assert_eq!(newest_glibc(b"\0GLIBC_2.3.4\0read\0GLIBC_2.28\0GLIBC_2.9\0"), Some(vec![2, 28]));
}

#[test]
fn a_misaligned_string_table_is_refused() {
    use object::macho::{CPU_TYPE_ARM64, LC_SYMTAB, MH_DYLIB, MH_MAGIC_64};
    let library = |strings: u32| {
        let header = [MH_MAGIC_64, CPU_TYPE_ARM64, 0, MH_DYLIB, 1, 24, 0, 0];
        let words = [&header[..], &[LC_SYMTAB, 24, 56, 0, strings, 4], &[0; 4]].concat();
        Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes))
    };
    has_aligned_tables(&library(64)).unwrap();
    assert!(has_aligned_tables(&library(60)).is_err());
}

#[test]
fn a_library_for_small_pages_is_refused() {
    let verdict = |alignment: u64| {
        // The header of a shared object for arm64, and its one segment to load.
        let header = [0x0001_0102_464c_457f, 0, 0x1_00b7_0003, 0, 64, 0, 0x38_0040 << 32, 1];
        let words = [&header[..], &[1, 0, 0, 0, 0, 0, alignment]].concat();
        let bytes = Vec::from_iter(words.into_iter().flat_map(u64::to_le_bytes));
        loads_on_large_pages(&object::File::parse(&*bytes).unwrap()).is_ok()
    };
    assert_eq!([verdict(4096), verdict(16384)], [false, true]);
}
