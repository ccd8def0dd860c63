//! Bytes that end where a guard page begins, so that touching the next one ends the test.

pub struct Fenced {
    region: *mut u8,
    len: usize,
}

/// A multiple of every system's page.
const PAGE: usize = 1 << 16;

impl Fenced {
    pub fn new(bytes: &[u8]) -> Self {
        assert!(bytes.len() <= PAGE);
        let this = Self { region: system::open(), len: bytes.len() };
        // SAFETY: the first page of the region is writable.
        unsafe { this.first::<u8>().copy_from(bytes.as_ptr(), bytes.len()) };
        this
    }

    pub fn first<T>(&self) -> *mut T {
        self.region.wrapping_add(PAGE - self.len).cast()
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `new` wrote them.
        unsafe { std::slice::from_raw_parts(self.first(), self.len) }
    }
}

impl Drop for Fenced {
    fn drop(&mut self) {
        // SAFETY: `open` made the region.
        unsafe { system::close(self.region) }
    }
}

#[cfg(unix)]
mod system {
    use libc::{MAP_ANON, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};

    use super::PAGE;

    /// Two pages, of which only the first can be touched.
    pub fn open() -> *mut u8 {
        // SAFETY: the mapping is new.
        unsafe {
            let anywhere = std::ptr::null_mut();
            let region = libc::mmap(anywhere, 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
            assert_eq!(libc::mprotect(region, PAGE, PROT_READ | PROT_WRITE), 0);
            region.cast()
        }
    }

    pub unsafe fn close(region: *mut u8) {
        // SAFETY: the caller is done with the region.
        unsafe { libc::munmap(region.cast(), 2 * PAGE) };
    }
}

#[cfg(windows)]
mod system {
    use windows_sys::Win32::System::Memory::*;

    use super::PAGE;

    /// Two pages, of which only the first can be touched.
    pub fn open() -> *mut u8 {
        // SAFETY: the reservation is new.
        unsafe {
            let region = VirtualAlloc(std::ptr::null(), 2 * PAGE, MEM_RESERVE, PAGE_NOACCESS);
            assert_eq!(VirtualAlloc(region, PAGE, MEM_COMMIT, PAGE_READWRITE), region);
            region.cast()
        }
    }

    pub unsafe fn close(region: *mut u8) {
        // SAFETY: the caller is done with the region.
        unsafe { VirtualFree(region.cast(), 0, MEM_RELEASE) };
    }
}
