//! The frame around a save or an export: a header, sections, and a checksum. See `docs/format.md`.

use xxhash_rust::xxh3::xxh3_64;

use crate::base::error::{Error, Result};
use crate::base::wire::{Reader, Wire, Writer, sound};

/// A transfer in text mode changes the first byte or one of the last four, so it is detected.
const MAGIC: [u8; 8] = *b"\x89AMB\r\n\x1a\n";
const FORMAT: u32 = 2;

/// The magic bytes, format version, kind of contents and total length. A checksum follows.
type Header = ([u8; 8], u32, u32, u64);
const HEADER: usize = Header::SIZE + 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    World,
    Export,
}

/// Writes a whole file. Returns its length, even if it does not fit in the buffer.
pub fn write(
    mut out: Writer,
    contents: Contents,
    sections: impl FnOnce(&mut Writer) -> Result<()>,
) -> Result<u64> {
    out.put([0u8; HEADER]);
    sections(&mut out)?;
    out.patch(0, (MAGIC, FORMAT, contents as u32, out.len() + 8));
    let check = out.written().map_or(0, |bytes| xxh3_64(&bytes[..Header::SIZE]));
    out.patch(Header::SIZE as u64, check);
    let check = out.written().map_or(0, xxh3_64);
    out.put(check);
    Ok(out.len())
}

/// Validates the header and the checksums, and returns a reader for the sections.
pub fn open(bytes: &[u8]) -> Result<(Contents, Reader<'_>)> {
    let size = bytes.len();
    if bytes.iter().zip(MAGIC).any(|(&byte, magic)| byte != magic) {
        return Err(Error::NotASave);
    }
    let header = bytes.get(..HEADER).ok_or(Error::CutShort { size, whole: HEADER as u64 + 8 })?;
    let (_, format, contents, whole) =
        Header::get(checked(header, "its header's checksum is wrong")?);
    if format > FORMAT {
        return Err(Error::Newer(format));
    } else if whole != size as u64 {
        return Err(if whole > size as u64 {
            Error::CutShort { size, whole }
        } else {
            Error::Overlong { size, whole }
        });
    }
    let contents =
        [Contents::World, Contents::Export].get(contents as usize).filter(|_| format > 0);
    let sections = checked(bytes, "its checksum is wrong")?.get(HEADER..);
    let sections = sections.map(|sections| Reader::new(sections, format));
    contents.copied().zip(sections).ok_or(Error::Damaged("its header is invalid"))
}

/// Verifies the checksum in the last eight bytes, and returns the bytes before it.
fn checked<'a>(bytes: &'a [u8], problem: &'static str) -> Result<&'a [u8]> {
    let (body, check) = bytes.split_at(bytes.len() - 8);
    sound(xxh3_64(body) == u64::get(check), problem).map(|()| body)
}
