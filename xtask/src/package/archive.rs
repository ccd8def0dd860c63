//! The files of a package, held in memory, and the archives that they are written as. An archive
//! records no clock and no owner, so the same files give the same bytes.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Cursor, Write};
use std::path::Path;

use anyhow::{Context, Result};
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;

use crate::shell;

/// 1 January 2000. Some tools take a time of 0 for a missing file.
const MODIFIED: u64 = 946_684_800;

/// Contents by path, with `/` between folders.
#[derive(Default)]
pub struct Tree(pub BTreeMap<String, Vec<u8>>);

impl Tree {
    pub fn add(&mut self, path: impl Into<String>, content: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), content.into());
    }

    /// Adds the text files that have one of the extensions, from a folder of the checkout and those
    /// below it, but for .NET's build output. `prefix` is empty or ends with `/`.
    pub fn add_sources(&mut self, prefix: &str, folder: &Path, extensions: &[&str]) -> Result<()> {
        let folder = shell::root().join(folder);
        for entry in
            folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))?
        {
            let entry = entry?;
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            if path.is_dir() && name != "bin" && name != "obj" {
                self.add_sources(&format!("{prefix}{name}/"), &path, extensions)?;
            } else if extensions.iter().any(|wanted| path.extension() == Some(wanted.as_ref())) {
                self.add(format!("{prefix}{name}"), shell::read(path)?);
            }
        }
        Ok(())
    }

    /// Writes the files into a folder.
    pub fn write(&self, folder: &Path) -> Result<()> {
        self.0.iter().try_for_each(|(path, content)| shell::write(folder.join(path), content))
    }

    /// Writes a zip if the path ends so, and otherwise a gzipped tar, with the one folder `top`.
    pub fn pack(&self, top: &str, archive: &Path) -> Result<()> {
        super::names::check(self.0.keys().map(String::as_str))?;
        let files = self.0.iter().map(|(path, content)| (format!("{top}/{path}"), content));
        let packed = if is_zip(archive) {
            let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
            for (path, content) in files {
                zip.start_file(&path, SimpleFileOptions::default().unix_permissions(mode(&path)))?;
                zip.write_all(content)?;
            }
            zip.finish()?.into_inner()
        } else {
            let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Default::default()));
            for (path, content) in files {
                let mut header = tar::Header::new_ustar();
                header.set_size(content.len() as u64);
                header.set_mode(mode(&path));
                header.set_uid(0);
                header.set_gid(0);
                header.set_mtime(MODIFIED);
                tar.append_data(&mut header, path, &content[..])?;
            }
            tar.into_inner()?.finish()?
        };
        shell::write(archive, packed)?;
        announce(archive)
    }
}

/// Tells of a finished package.
pub fn announce(archive: &Path) -> Result<()> {
    let megabytes = archive.metadata()?.len() as f64 / 1e6;
    println!("{} ({megabytes:.1} MB)", archive.display());
    Ok(())
}

pub fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    let file = File::open(archive).with_context(|| format!("cannot open {}", archive.display()))?;
    if is_zip(archive) {
        Ok(zip::ZipArchive::new(file)?.extract(folder)?)
    } else {
        Ok(tar::Archive::new(GzDecoder::new(file)).unpack(folder)?)
    }
}

fn is_zip(archive: &Path) -> bool {
    archive.extension().is_some_and(|extension| extension == "zip")
}

fn mode(path: &str) -> u32 {
    if [".so", ".dylib", ".dll"].iter().any(|end| path.ends_with(end)) { 0o755 } else { 0o644 }
}
