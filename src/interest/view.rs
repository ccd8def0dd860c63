//! The set of entities that one observer sees, by entity number.
//!
//! It is a hash table with linear probing whose keys are kept sorted. A look-up usually compares
//! one short run of slots, and the order of iteration depends only on the contents, not on the
//! capacity or on earlier contents. A key's **home** is the slot where its probe starts.

use crate::base::error::Fallible;
use crate::base::limits::ENTITY_INDICES;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::prefetch;

/// How an observer sees an entity.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Visibility {
    Unseen,
    /// Seen only because of a relative. The entity's positioned children stay unseen.
    Partial,
    Full,
}

/// A slot has a key in its high 30 bits, and these flags below. `LISTED` marks a pair that updates
/// visit; see `updates::pairs`.
const PARTIAL: u32 = 1;
const LISTED: u32 = 2;
const FLAGS: u32 = PARTIAL | LISTED;
const EMPTY: u32 = u32::MAX;

/// Fibonacci hashing: a key is the number times about 2^30 over the golden ratio. `INVERSE` undoes
/// the multiplication, so a slot need not store the number.
const FACTOR: u32 = 663_608_949;
const INVERSE: u32 = 368_476_637;

/// The slots that a look-up compares at once.
const STEP: usize = 8;

#[inline(always)]
const fn key_of(number: u32) -> u32 {
    number.wrapping_mul(FACTOR) << 2
}

#[inline(always)]
const fn number_of(slot: u32) -> u32 {
    (slot & !FLAGS).wrapping_mul(INVERSE) >> 2
}

const _: () =
    assert!(number_of(key_of(12345)) == 12345 && number_of(EMPTY) as usize >= ENTITY_INDICES);

#[inline(always)]
fn home_of(slot: u32, homes: usize) -> usize {
    ((u64::from(slot & !FLAGS) * homes as u64) >> 32) as usize
}

#[inline(always)]
fn visibility_of(slot: u32) -> Visibility {
    if slot & PARTIAL != 0 { Visibility::Partial } else { Visibility::Full }
}

pub struct View {
    /// A key lies at its home or after it. The last `STEP` slots are always empty.
    slots: Buffer<u32>,
    /// How many of the slots are homes.
    homes: usize,
    len: usize,
}

mirror!(View { slots, homes, len });

impl View {
    pub fn new(memory: Memory) -> Self {
        Self { slots: memory.buffer(), homes: 0, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn home(&self, key: u32) -> usize {
        home_of(key, self.homes)
    }

    /// Where a key is, or would go.
    #[inline(always)]
    fn seek(&self, key: u32) -> usize {
        let mut position = self.home(key);
        loop {
            let Some(slots) = self.slots[position..].first_chunk::<STEP>() else { return position };
            let lower = slots.iter().filter(|&&slot| slot < key).count();
            position += lower;
            if lower < STEP {
                return position;
            }
        }
    }

    #[inline(always)]
    fn find(&self, number: u32) -> Option<usize> {
        let key = key_of(number);
        let position = self.seek(key);
        self.slots.get(position).is_some_and(|slot| slot & !FLAGS == key).then_some(position)
    }

    #[inline(always)]
    pub fn prefetch(&self, number: u32) {
        let home = self.slots.as_ptr().wrapping_add(self.home(key_of(number)));
        prefetch::line(home);
        prefetch::line(home.wrapping_add(STEP - 1));
    }

    pub fn prefetch_all(&self) {
        prefetch::run(self.slots.as_ptr(), size_of_val(&*self.slots));
    }

    #[inline(always)]
    pub fn contains(&self, number: u32) -> bool {
        self.find(number).is_some()
    }

    #[inline(always)]
    pub fn visibility(&self, number: u32) -> Visibility {
        let key = key_of(number);
        let slot = self.slots.get(self.seek(key)).copied().unwrap_or(EMPTY);
        std::hint::select_unpredictable(
            slot & !FLAGS == key,
            visibility_of(slot),
            Visibility::Unseen,
        )
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, Visibility)> + Clone {
        let used = self.slots[..self.end()].iter().filter(|&&slot| slot != EMPTY);
        used.map(|&slot| (number_of(slot), visibility_of(slot)))
    }

    pub fn numbers(&self) -> impl Iterator<Item = u32> + Clone {
        self.iter().map(|(number, _)| number)
    }

    /// Appends `entry` for each entity that `is_wanted`, without branching. Both closures are also
    /// called with the number 0 for empty slots.
    #[inline(always)]
    pub fn list<T: Copy>(
        &self,
        list: &mut Buffer<T>,
        is_wanted: impl Fn(u32) -> bool,
        entry: impl Fn(u32, Visibility) -> T,
    ) -> Fallible {
        list.reserve(self.len + 1)?;
        let mut list = list.appender();
        for &slot in &self.slots[..self.end()] {
            let number = std::hint::select_unpredictable(slot != EMPTY, number_of(slot), 0);
            list.push_if((slot != EMPTY) & is_wanted(number), entry(number, visibility_of(slot)));
        }
        Ok(())
    }

    /// No slot from this one on is a home, or has a key.
    fn end(&self) -> usize {
        self.homes + self.slots[self.homes..].iter().take_while(|&&slot| slot != EMPTY).count()
    }

    /// Makes room for `more` entities.
    #[inline]
    pub fn reserve(&mut self, more: usize) -> Fallible {
        if more == 0 {
            return Ok(());
        } else if 4 * (self.len + more) > 3 * self.homes {
            return self.rebuild(more);
        }
        self.slots.cover(self.end() + more + STEP, || EMPTY)
    }

    /// Shrinks a very sparse table, so that iterating it takes time in proportion to its length.
    #[inline]
    pub fn tighten(&mut self) {
        if self.homes > 16 * self.len + 256 {
            // If there is no memory, the table still works as it is.
            let _ = self.rebuild(0);
        }
    }

    /// Gives back the memory that it does not need.
    pub fn trim(&mut self) {
        if self.len == 0 {
            *self = Self::new(self.slots.memory());
        } else if self.rebuild(0).is_ok() {
            self.slots.shrink_to(0);
        }
    }

    /// Rehashes in place, to about twice as many homes as keys, counting `more` new ones.
    #[cold]
    fn rebuild(&mut self, more: usize) -> Fallible {
        let homes = 2 * (self.len + more) + 16;
        let used = self.slots.iter().filter(|&&slot| slot != EMPTY);
        let end = used.fold(0, |end, &slot| home_of(slot, homes).max(end) + 1);
        let total = end.max(homes) + more.max(16) + STEP;
        self.slots.cover(total, || EMPTY)?;
        self.homes = homes;

        // Pack the keys at the far end first, so that each then only moves down.
        let mut first = self.slots.len();
        for position in (0..self.slots.len()).rev() {
            let slot = std::mem::replace(&mut self.slots[position], EMPTY);
            if slot != EMPTY {
                first -= 1;
                self.slots[first] = slot;
            }
        }
        let mut next = 0;
        for from in first..self.slots.len() {
            let slot = std::mem::replace(&mut self.slots[from], EMPTY);
            let position = home_of(slot, homes).max(next);
            self.slots[position] = slot;
            next = position + 1;
        }
        self.slots.truncate(total);
        Ok(())
    }

    /// Adds a number that is not in the view, as listed. Room must have been reserved.
    #[inline(always)]
    pub fn insert(&mut self, number: u32, visibility: Visibility) {
        let mut position = self.seek(key_of(number));
        let mut slot = key_of(number) | LISTED | u32::from(visibility == Visibility::Partial);
        while slot != EMPTY {
            slot = std::mem::replace(&mut self.slots[position], slot);
            position += 1;
        }
        self.len += 1;
    }

    /// Removes a number that is in the view, and returns whether it was listed.
    #[inline(always)]
    pub fn remove(&mut self, number: u32) -> bool {
        let mut hole = self.find(number).expect("it is in the view");
        let was_listed = self.slots[hole] & LISTED != 0;
        while self.slots[hole + 1] != EMPTY && self.home(self.slots[hole + 1]) <= hole {
            self.slots[hole] = self.slots[hole + 1];
            hole += 1;
        }
        self.slots[hole] = EMPTY;
        self.len -= 1;
        was_listed
    }

    pub fn set_visibility(&mut self, number: u32, visibility: Visibility) {
        self.set_flag(number, PARTIAL, visibility == Visibility::Partial);
    }

    /// Whether a number is in the view but not listed.
    #[inline]
    pub fn has_unlisted(&self, number: u32) -> bool {
        self.find(number).is_some_and(|position| self.slots[position] & LISTED == 0)
    }

    #[inline]
    pub fn set_listed(&mut self, number: u32, is_listed: bool) {
        self.set_flag(number, LISTED, is_listed);
    }

    /// Marks every entity as listed, and visits those that were not.
    pub fn list_all(&mut self, mut visit: impl FnMut(u32)) {
        for slot in self.slots.iter_mut().filter(|slot| **slot & LISTED == 0) {
            *slot |= LISTED;
            visit(number_of(*slot));
        }
    }

    #[inline(always)]
    fn set_flag(&mut self, number: u32, flag: u32, is_set: bool) {
        let position = self.find(number).expect("it is in the view");
        self.slots[position] = (self.slots[position] & !flag) | if is_set { flag } else { 0 };
    }
}

#[test]
fn a_view_is_a_set_whose_order_does_not_depend_on_its_past() {
    let mut view = View::new(Memory::for_tests());
    let mut plain = std::collections::BTreeSet::new();
    // The keys of these multiples lie close together, at the end of the table.
    for stride in [1, 17711, 46368] {
        for number in (0..3000).map(|step| step * 7 % 1000 * stride) {
            if plain.insert(number) {
                view.reserve(1).unwrap();
                view.insert(number, Visibility::Full);
            } else if number % 3 != 0 {
                plain.remove(&number);
                view.remove(number);
            }
            assert_eq!(view.contains(number), plain.contains(&number));
        }
        let mut expected = Vec::from_iter(plain.iter().copied());
        expected.sort_by_key(|&number| key_of(number));
        assert_eq!(Vec::from_iter(view.numbers()), expected);
    }
}
