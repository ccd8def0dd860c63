//! Serialisation of the numbers, lists and sections that make up a save. `docs/format.md` describes
//! the format.

use glam::{DVec3, Vec3A};

use super::error::{Error, Result};
use super::host::Output;
use super::memory::{Buffer, Memory};
use super::sorting::SmallSort;

// Components and handles are copied as they lie in memory.
const _: () = assert!(cfg!(target_endian = "little"));

/// A value that is saved in a fixed number of bytes. Reading it cannot fail, so the caller
/// validates it.
pub trait Wire: Sized {
    const SIZE: usize;

    fn put(self, out: &mut Writer);

    /// `bytes` must have the length `SIZE`.
    fn get(bytes: &[u8]) -> Self;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Wire for $type {
            const SIZE: usize = size_of::<Self>();

            #[inline(always)]
            fn put(self, out: &mut Writer) {
                out.bytes(&self.to_le_bytes());
            }

            #[inline(always)]
            fn get(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.try_into().expect("the size is right"))
            }
        }
    )*};
}
numbers!(u8, u16, u32, u64, i32, f32, f64);

macro_rules! tuples {
    ($(($($name:ident $position:tt),*))*) => {$(
        impl<$($name: Wire),*> Wire for ($($name,)*) {
            const SIZE: usize = 0 $(+ $name::SIZE)*;

            #[inline(always)]
            fn put(self, out: &mut Writer) {
                $(self.$position.put(out);)*
            }

            #[inline(always)]
            fn get(mut bytes: &[u8]) -> Self {
                ($($name::get(bytes.split_off(..$name::SIZE).expect("the size is right")),)*)
            }
        }
    )*};
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));

impl<T: Wire, const N: usize> Wire for [T; N] {
    const SIZE: usize = N * T::SIZE;

    #[inline(always)]
    fn put(self, out: &mut Writer) {
        self.into_iter().for_each(|value| value.put(out));
    }

    #[inline(always)]
    fn get(bytes: &[u8]) -> Self {
        std::array::from_fn(|at| T::get(&bytes[at * T::SIZE..][..T::SIZE]))
    }
}

/// Implements `Wire` for a type by converting to another and back.
macro_rules! wire {
    ($type:ty as $form:ty, $to:expr, $from:expr) => {
        impl $crate::base::wire::Wire for $type {
            const SIZE: usize = <$form as $crate::base::wire::Wire>::SIZE;

            #[inline(always)]
            fn put(self, out: &mut $crate::base::wire::Writer) {
                let to: fn(Self) -> $form = $to;
                $crate::base::wire::Wire::put(to(self), out);
            }

            #[inline(always)]
            fn get(bytes: &[u8]) -> Self {
                let from: fn($form) -> Self = $from;
                from(<$form as $crate::base::wire::Wire>::get(bytes))
            }
        }
    };
}
pub(crate) use wire;

wire!(bool as u8, u8::from, |byte| byte != 0);
wire!(DVec3 as [f64; 3], Into::into, Into::into);
wire!(Vec3A as [f32; 3], Into::into, Into::into);
wire!(Option<f64> as (bool, f64), |it| (it.is_some(), it.unwrap_or(0.0)), |(is, it)| is.then_some(it));
wire!(Option<u32> as (bool, u32), |it| (it.is_some(), it.unwrap_or(0)), |(is, it)| is.then_some(it));
wire!(Option<u64> as (bool, u64), |it| (it.is_some(), it.unwrap_or(0)), |(is, it)| is.then_some(it));

/// Writes a save to the host's buffer. It goes on counting bytes once the buffer is full, so that
/// the caller can report the size that is needed.
pub struct Writer<'a> {
    out: Output<'a, u8>,
    len: u64,
    /// A scratch allocator, for sorting.
    pub memory: Memory,
}

impl<'a> Writer<'a> {
    pub fn new(out: Output<'a, u8>, memory: Memory) -> Self {
        Self { out, len: 0, memory: memory.scratch() }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// The bytes written so far, if all of them fitted.
    #[allow(unsafe_code)]
    pub fn written(&mut self) -> Option<&[u8]> {
        // SAFETY: only `bytes` raises `len`, and it writes all that fits, leaving no gap. `start`
        // returns `None` if `len` is past the end.
        unsafe { self.out.start(self.len.try_into().ok()?) }
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.out.copy(super::host::index(self.len), bytes);
        self.len += bytes.len() as u64;
    }

    #[inline(never)]
    pub fn put(&mut self, value: impl Wire) {
        value.put(self);
    }

    /// Replaces a value that was written before.
    #[inline(never)]
    pub fn patch(&mut self, position: u64, value: impl Wire) {
        let out = self.out.skip(super::host::index(position));
        Writer { out, len: 0, memory: self.memory }.put(value);
    }

    /// Writes the number of items, and then calls `each` to write each item.
    #[inline(always)]
    pub fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T),
    ) {
        let start = self.len;
        self.put(0u32);
        let count = items.into_iter().map(|item| each(self, item)).count();
        self.patch(start, count as u32);
    }

    pub fn try_each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        let mut outcome = Ok(());
        self.each(items, |out, item| outcome = outcome.and_then(|()| each(out, item)));
        outcome
    }

    #[inline(always)]
    pub fn list(&mut self, items: impl IntoIterator<Item = impl Wire>) {
        self.each(items, |out, item| item.put(out));
    }

    /// Writes a list sorted by `key`, so that the bytes do not depend on the order in memory.
    pub fn sorted<T: Wire + Copy, K: Ord>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        key: impl Fn(&T) -> K,
    ) -> Result<()> {
        let mut all = self.memory.buffer();
        all.extend(items)?;
        all.sort_small_by_key(key);
        self.list(all.iter().copied());
        Ok(())
    }

    /// Writes a section: its length in bytes, and then the output of `write`.
    pub fn section<R>(&mut self, write: impl FnOnce(&mut Self) -> R) -> R {
        let start = self.len;
        self.put(0u64);
        let result = write(self);
        self.patch(start, self.len - start - 8);
        result
    }
}

/// Fails with a "damaged save" error unless `holds` is true. This catches saves with a correct
/// checksum that no world could have written.
#[inline]
pub fn sound(holds: bool, problem: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Damaged(problem)) }
}

#[derive(Clone)]
pub struct Reader<'a> {
    rest: &'a [u8],
    /// The format version of the save.
    pub format: u32,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], format: u32) -> Self {
        Self { rest: bytes, format }
    }

    /// Whether all remaining bytes are zero, as they are for empty lists.
    pub fn is_blank(&self) -> bool {
        self.rest.iter().all(|&byte| byte == 0)
    }

    #[inline(always)]
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or(Error::Damaged("it claims more than its bytes hold"))
    }

    #[inline(always)]
    pub fn get<T: Wire>(&mut self) -> Result<T> {
        self.bytes(T::SIZE).map(T::get)
    }

    /// Reads a byte, and returns the element of `choices` at that index.
    pub fn choice<T: Copy>(&mut self, choices: &[T]) -> Result<T> {
        let choice = choices.get(usize::from(self.get::<u8>()?));
        choice.copied().ok_or(Error::Damaged("an enumeration has an unknown value"))
    }

    /// Reads a count, and checks that enough bytes remain for items of at least `least` bytes each.
    #[inline(never)]
    pub fn count(&mut self, least: usize) -> Result<usize> {
        let count = self.get::<u32>()? as usize;
        self.clone().bytes(count.saturating_mul(least)).map(|_| count)
    }

    #[inline]
    pub fn list<T: Wire>(
        &mut self,
    ) -> Result<impl DoubleEndedIterator<Item = T> + ExactSizeIterator + Clone + use<'a, T>> {
        let count = self.count(T::SIZE)?;
        Ok(self.bytes(count * T::SIZE)?.chunks_exact(T::SIZE).map(T::get))
    }

    /// Reads a list, passes each item through `check`, and appends the results to `buffer`.
    #[inline]
    pub fn extend<T: Wire, U>(
        &mut self,
        buffer: &mut Buffer<U>,
        mut check: impl FnMut(T) -> Result<U>,
    ) -> Result<()> {
        let mut list = self.list()?;
        buffer.reserve(list.len())?;
        list.try_for_each(|item| check(item).map(|item| buffer.push_reserved(item)))
    }

    pub fn section(&mut self) -> Result<Self> {
        let len = self.get::<u64>()?;
        self.bytes(super::host::index(len)).map(|bytes| Self::new(bytes, self.format))
    }

    /// Passes the next section to `read`, and fails if any bytes are left over.
    pub fn within_section(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mut section = self.section()?;
        read(&mut section).and_then(|()| section.finish())
    }

    pub fn finish(self) -> Result<()> {
        sound(self.rest.is_empty(), "a section is longer than its contents")
    }
}
