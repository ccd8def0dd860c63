//! What calls return: lists of entities, pairs and events.

use std::ops::Range;

use ambit::*;
use godot::meta::PackedElement;
use godot::prelude::*;

use crate::host::{Host, Outcome, packed, start};

/// One list of entities for each query or observer of a batch.
///
/// The lists lie in the same packed arrays, in any order. List `i` has `counts[i]` elements from `starts[i]` on.
/// Slicing by those is quicker than the methods that end in `_of`.
#[derive(GodotClass, Default)]
#[class(no_init)]
pub struct AmbitHits {
    /// The entities of all lists, to pass to `AmbitWorld.read` in one call.
    #[var(no_set)]
    pub entities: PackedInt64Array,
    /// Their user ids.
    #[var(no_set)]
    pub user_ids: PackedInt64Array,
    /// Their distances: for rays, for nearest queries, and for radius queries with the option `distances`.
    #[var(no_set)]
    distances: PackedFloat64Array,
    /// For `AmbitInterest.take_updates`, the components to send, with bit `i` for the interest's `i`th.
    #[var(no_set)]
    unsent: PackedInt32Array,
    /// Where each list starts.
    #[var(no_set)]
    starts: PackedInt32Array,
    /// The length of each list.
    #[var(no_set)]
    counts: PackedInt32Array,
    /// The same, to be read without a call into Godot.
    places: Vec<Range<usize>>,
}

/// What lists have beside entities and user ids.
#[derive(Clone, Copy, PartialEq)]
pub enum Beside {
    Nothing,
    Distances,
    Unsent,
}

#[godot_api]
impl AmbitHits {
    /// The number of lists, which is 0 if the call failed.
    #[func]
    fn size(&self) -> i64 {
        self.counts.len() as i64
    }

    /// The entities of one list.
    #[func]
    fn entities_of(&self, list: i64) -> PackedInt64Array {
        self.part(&self.entities, list)
    }

    /// The user ids of one list.
    #[func]
    fn user_ids_of(&self, list: i64) -> PackedInt64Array {
        self.part(&self.user_ids, list)
    }

    /// The distances of one list.
    #[func]
    fn distances_of(&self, list: i64) -> PackedFloat64Array {
        self.part(&self.distances, list)
    }

    /// The masks of unsent components of one list.
    #[func]
    fn unsent_of(&self, list: i64) -> PackedInt32Array {
        self.part(&self.unsent, list)
    }
}

impl AmbitHits {
    /// Makes a call until its lists fit. It is given the results, and the masks beside them.
    pub fn of(
        host: &mut Host,
        (lists, beside): (u32, Beside),
        mut ask: impl FnMut(&mut Host, &mut ambit_results, *mut u32) -> i32,
    ) -> Outcome<Self> {
        let (mut starts, mut counts) = (packed(lists as usize)?, packed(lists as usize)?);
        let mut room = host.room.min(256 * lists as usize).max(1);
        loop {
            let length = |wanted| if beside == wanted { room } else { 0 };
            let (mut entities, mut user_ids) = (packed(room)?, packed(room)?);
            let (mut distances, mut unsent) =
                (packed(length(Beside::Distances))?, packed(length(Beside::Unsent))?);
            let mut results = desc!(ambit_results {
                capacity: room as u32,
                entities: start(&mut entities),
                user_ids: start(&mut user_ids),
                starts: start(&mut starts),
                counts: start(&mut counts),
            });
            if beside == Beside::Distances {
                results.distances = start(&mut distances);
            }
            let status = ask(host, &mut results, start(&mut unsent));
            let total = results.total as usize;
            host.room = host.room.max(total + total / 8);
            if host.fits(status)? {
                entities.resize(total);
                user_ids.resize(total);
                distances.resize(total.min(distances.len()));
                unsent.resize(total.min(unsent.len()));
                let place =
                    |(&start, &count): (&i32, &i32)| start as usize..(start + count) as usize;
                let places = starts.as_slice().iter().zip(counts.as_slice()).map(place).collect();
                return Ok(Self { entities, user_ids, distances, unsent, starts, counts, places });
            }
            room = within_reach(total)?;
        }
    }

    fn part<T: PackedElement + Copy>(&self, all: &PackedArray<T>, list: i64) -> PackedArray<T> {
        match usize::try_from(list).ok().and_then(|list| self.places.get(list)) {
            Some(place) if place.is_empty() => {}
            Some(place) if !all.is_empty() => return all.subarray(place.clone()),
            Some(_) => godot_error!("Ambit: these hits were made without those values"),
            None => godot_error!("Ambit: list is {list}, but there are {} lists", self.size()),
        }
        PackedArray::new()
    }
}

/// Godot does not survive running out of memory, so absurd totals are refused first.
pub fn within_reach(total: usize) -> Outcome<usize> {
    const MOST: usize = 1 << 26;
    if total <= MOST {
        Ok(total)
    } else {
        Err(format!("there would be {total} results, past the limit of {MOST}"))
    }
}

/// Pairs of entities that are close, with an element for each in every array. Those of `AmbitContacts` have no
/// distances or offsets.
#[derive(GodotClass, Default)]
#[class(no_init)]
pub struct AmbitPairs {
    /// The first entities.
    #[var(no_set)]
    pub first: PackedInt64Array,
    /// The second entities.
    #[var(no_set)]
    pub second: PackedInt64Array,
    /// The user ids of the first entities.
    #[var(no_set)]
    pub first_user_ids: PackedInt64Array,
    /// The user ids of the second entities.
    #[var(no_set)]
    pub second_user_ids: PackedInt64Array,
    /// The distances between their surfaces.
    #[var(no_set)]
    pub distances: PackedFloat64Array,
    /// From the centre of the first to that of the second. In 2D, z is 0.
    #[var(no_set)]
    pub offsets: PackedVector3Array,
}

#[godot_api]
impl AmbitPairs {
    /// The number of pairs.
    #[func]
    fn size(&self) -> i64 {
        self.first.len() as i64
    }
}

/// What a commit changed, or what entered or left a view, with an element for each in every array.
#[derive(GodotClass, Default)]
#[class(no_init)]
pub struct AmbitEvents {
    /// The entities, which are dead if they were despawned.
    #[var(no_set)]
    entities: PackedInt64Array,
    /// Their user ids.
    #[var(no_set)]
    user_ids: PackedInt64Array,
    /// For an interest, a `REASON_` constant of `AmbitInterest` each.
    #[var(no_set)]
    reasons: PackedByteArray,
    /// For a commit, the id that each entity left, or 0.
    #[var(no_set)]
    from: PackedInt32Array,
    /// For a commit, the id that each entity came to, or 0.
    #[var(no_set)]
    to: PackedInt32Array,
}

#[godot_api]
impl AmbitEvents {
    /// The number of events.
    #[func]
    fn size(&self) -> i64 {
        self.entities.len() as i64
    }
}

impl AmbitEvents {
    pub fn of(get: impl FnOnce(&mut ambit_events) -> Outcome) -> Outcome<Self> {
        let mut it = desc!(ambit_events {});
        get(&mut it)?;
        // SAFETY: an array of events that is not null has so many.
        Ok(unsafe {
            Self {
                entities: copy(it.entities.cast(), it.count),
                user_ids: copy(it.user_ids.cast(), it.count),
                reasons: copy(it.reasons, it.count),
                from: copy(it.from.cast(), it.count),
                to: copy(it.to.cast(), it.count),
            }
        })
    }
}

/// Copies one of the world's own arrays, which must be null or have `count` elements.
pub unsafe fn copy<T: PackedElement + Copy>(first: *const T, count: u32) -> PackedArray<T> {
    if first.is_null() || count == 0 {
        return PackedArray::new();
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(first, count as usize) }.into()
}
