//! `Mirror`, the fallible deep copy that snapshots use. It copies over an existing value and reuses
//! that value's memory.
//!
//! The `mirror!` macro must name every field of a struct, so a new field cannot be left out of
//! snapshots by accident.

use super::error::Fallible;
use super::memory::{Boxed, Buffer};

pub trait Mirror: Sized {
    /// An empty value to copy into. Creating it allocates nothing.
    fn blank(&self) -> Self;

    /// Makes `self` equal to `source`. After a failure, `self` may only be dropped or copied into
    /// again.
    fn copy_from(&mut self, source: &Self) -> Fallible;

    /// Frees spare capacity.
    fn shrink(&mut self);

    fn copy_all(all: &mut Buffer<Self>, sources: &[Self]) -> Fallible {
        all.copy_each(sources, Self::blank, Self::copy_from)
    }
}

/// Ambit's containers do not implement `Clone`, so a type that does needs no allocation to copy.
impl<T: Clone> Mirror for T {
    #[inline(always)]
    fn blank(&self) -> Self {
        self.clone()
    }

    #[inline(always)]
    fn copy_from(&mut self, source: &Self) -> Fallible {
        self.clone_from(source);
        Ok(())
    }

    #[inline(always)]
    fn shrink(&mut self) {}

    #[inline]
    fn copy_all(all: &mut Buffer<Self>, sources: &[Self]) -> Fallible {
        all.clear();
        all.extend_from_slice(sources)
    }
}

pub fn copy_boxed<T: Mirror>(own: &mut Option<Boxed<T>>, source: &Option<Boxed<T>>) -> Fallible {
    let Some(source) = source else {
        *own = None;
        return Ok(());
    };
    let boxed = own.take().map_or_else(|| Boxed::allocator(source).boxed(T::blank(source)), Ok)?;
    T::copy_from(own.insert(boxed), source)
}

/// Implements `Mirror` field by field. A field may be followed by:
///
/// - `as each`: an array whose elements are mirrored.
/// - `as boxed`: an optional box.
/// - `as scratch`: holds nothing between calls, so it is not copied, and `shrink` frees it.
/// - `as spares`: an array of scratch values.
/// - `as manual`: neither copied nor shrunk. The owner does both.
/// - `as lent`: a buffer that the host may point into, so `shrink` frees it only if it is empty.
/// - `as when(function)`: copied only if the function returns true for the source.
/// - `as room(function)`: a buffer that keeps capacity for as many elements as the function
///   returns.
macro_rules! mirror {
    ($type:ty { $($field:ident $(as $way:ident $(($room:expr))?)?),* $(,)? }) => {
        const _: () = {
            use $crate::base::mirror::{Mirror, mirror};
            impl Mirror for $type {
                #[inline(never)]
                fn blank(&self) -> Self {
                    Self { $($field: mirror!(@blank self $field $($way)?)),* }
                }

                fn copy_from(&mut self, source: &Self) -> $crate::base::error::Fallible {
                    $(mirror!(@copy self source $field $($way $($room)?)?);)*
                    Ok(())
                }

                #[inline(never)]
                fn shrink(&mut self) {
                    $(mirror!(@shrink self $field $($way $($room)?)?);)*
                }
            }
        };
    };
    (@blank $it:tt $field:ident each) => { $it.$field.each_ref().map(Mirror::blank) };
    (@blank $it:tt $field:ident spares) => { $it.$field.each_ref().map(Mirror::blank) };
    (@blank $it:tt $field:ident boxed) => { None };
    (@blank $it:tt $field:ident manual) => { $it.$field.blank() };
    (@blank $it:tt $field:ident $($way:ident)?) => { Mirror::blank(&$it.$field) };

    (@copy $it:tt $source:tt $field:ident each) => {
        std::iter::zip(&mut $it.$field, &$source.$field).try_for_each(|(to, from)| to.copy_from(from))?
    };
    (@copy $it:tt $source:tt $field:ident boxed) => { $crate::base::mirror::copy_boxed(&mut $it.$field, &$source.$field)? };
    (@copy $it:tt $source:tt $field:ident scratch) => {};
    (@copy $it:tt $source:tt $field:ident manual) => {};
    (@copy $it:tt $source:tt $field:ident spares) => {};
    (@copy $it:tt $source:tt $field:ident when $holds:expr) => {
        if $holds($source) { $it.$field.copy_from(&$source.$field)? }
    };
    (@copy $it:tt $source:tt $field:ident room $room:expr) => {{
        $it.$field.copy_from(&$source.$field)?;
        $it.$field.reserve_total($room($source))?
    }};
    (@copy $it:tt $source:tt $field:ident $(lent)?) => { Mirror::copy_from(&mut $it.$field, &$source.$field)? };

    (@shrink $it:tt $field:ident each) => { $it.$field.iter_mut().for_each(Mirror::shrink) };
    (@shrink $it:tt $field:ident boxed) => { $it.$field.iter_mut().for_each(|boxed| Mirror::shrink(&mut **boxed)) };
    (@shrink $it:tt $field:ident scratch) => { $it.$field = Mirror::blank(&$it.$field) };
    (@shrink $it:tt $field:ident manual) => {};
    (@shrink $it:tt $field:ident when $holds:expr) => { Mirror::shrink(&mut $it.$field) };
    (@shrink $it:tt $field:ident spares) => { $it.$field = $it.$field.each_ref().map(Mirror::blank) };
    (@shrink $it:tt $field:ident lent) => { if $it.$field.is_empty() { $it.$field.release() } };
    (@shrink $it:tt $field:ident room $room:expr) => {{
        let room = $room(&*$it);
        $it.$field.shrink_to(room)
    }};
    (@shrink $it:tt $field:ident) => { Mirror::shrink(&mut $it.$field) };
}
pub(crate) use mirror;
