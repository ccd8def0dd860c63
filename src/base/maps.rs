//! Hash maps whose allocations can fail, and which expose no order that depends on a hash.

use std::hash::Hash;
use std::ops::Deref;

use foldhash::fast::FixedState;

use super::error::{Fallible, OutOfMemory};
use super::memory::{Buffer, Memory};
use super::mirror::Mirror;

/// A hash map with a seed for each world, because keys come from hosts and saves and could be
/// chosen to collide. To keep results deterministic, it cannot be iterated, and the moment at which
/// it grows must not depend on the hashes.
pub struct Map<K, V> {
    table: hashbrown::HashMap<K, V, FixedState, Memory>,
    /// The table's capacity when it is empty.
    room: usize,
    /// Whether a key has ever been removed. From then on the table is kept half empty, because a
    /// fuller table would grow at an unpredictable time just to clear its tombstones.
    has_removed: bool,
}

impl<K: Hash + Eq, V: Copy> Map<K, V> {
    pub fn new(memory: Memory) -> Self {
        let table =
            hashbrown::HashMap::with_hasher_in(FixedState::with_seed(memory.seed()), memory);
        Self { table, room: 0, has_removed: false }
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn bytes(&self) -> usize {
        self.table.allocation_size()
    }

    #[inline(never)]
    pub fn get(&self, key: K) -> Option<V> {
        self.table.get(&key).copied()
    }

    #[inline(never)]
    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        self.table.get_mut(&key)
    }

    pub fn reserve(&mut self, more: usize) -> Fallible {
        let doubled = self.len().saturating_add(more).saturating_mul(2);
        if self.has_removed && doubled > self.room && self.make_room(doubled - self.len()).is_ok() {
            return Ok(());
        }
        self.make_room(more)
    }

    #[inline(never)]
    fn make_room(&mut self, more: usize) -> Fallible {
        self.table.try_reserve(more).map_err(|_| OutOfMemory)?;
        self.room = self.room.max(self.table.capacity());
        Ok(())
    }

    /// Cannot fail for a key that is present, or for which there is reserved room.
    #[inline(never)]
    pub fn insert(&mut self, key: K, value: V) -> Fallible {
        if let Some(present) = self.table.get_mut(&key) {
            *present = value;
        } else {
            self.reserve(1)?;
            self.table.insert(key, value);
        }
        Ok(())
    }

    #[inline(never)]
    pub fn remove(&mut self, key: K) -> Option<V> {
        self.has_removed = true;
        self.table.remove(&key)
    }

    pub fn clear(&mut self) {
        self.table.clear();
    }
}

/// A map that can be iterated. Its entries are in an array, whose order depends only on the
/// sequence of insertions and removals.
pub struct DenseMap<K, V> {
    positions: Map<K, u32>,
    entries: Buffer<(K, V)>,
}

impl<K: Hash + Eq + Copy, V> DenseMap<K, V> {
    pub fn new(memory: Memory) -> Self {
        Self { positions: Map::new(memory), entries: memory.buffer() }
    }

    pub fn memory(&self) -> Memory {
        self.entries.memory()
    }

    #[inline(always)]
    pub fn position(&self, key: K) -> Option<usize> {
        self.positions.get(key).map(|position| position as usize)
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        Some(&self.entries[self.position(key)?].1)
    }

    #[inline]
    pub fn get_mut(&mut self, key: K) -> Option<&mut V> {
        let position = self.position(key)?;
        Some(self.at_mut(position))
    }

    #[inline(always)]
    pub fn get_at(&self, position: usize) -> Option<&V> {
        self.entries.get(position).map(|(_, value)| value)
    }

    #[inline(always)]
    pub fn get_key_at(&self, position: usize) -> Option<K> {
        self.entries.get(position).map(|&(key, _)| key)
    }

    /// The caller must not change the keys.
    pub fn entries_mut(&mut self) -> &mut [(K, V)] {
        &mut self.entries
    }

    #[inline]
    pub fn at_mut(&mut self, position: usize) -> &mut V {
        &mut self.entries[position].1
    }

    pub fn reserve(&mut self, more: usize) -> Fallible {
        self.positions.reserve(more)?;
        self.entries.reserve(more)
    }

    /// The position of a key, which is added if it is new.
    #[inline(always)]
    pub fn position_or_add(&mut self, key: K, value: impl FnOnce() -> V) -> Fallible<usize> {
        if let Some(position) = self.position(key) {
            return Ok(position);
        }
        self.entries.reserve(1)?;
        self.positions.insert(key, self.entries.len() as u32)?;
        self.entries.push_reserved((key, value()));
        Ok(self.entries.len() - 1)
    }

    #[inline]
    pub fn get_or_add(&mut self, key: K, value: impl FnOnce() -> V) -> Fallible<&mut V> {
        let position = self.position_or_add(key, value)?;
        Ok(self.at_mut(position))
    }

    /// Removes a key; the last entry takes its position.
    pub fn remove(&mut self, key: K) -> Option<V> {
        let position = self.positions.remove(key)?;
        let (_, value) = self.entries.swap_remove(position as usize);
        if let Some(&(moved, _)) = self.entries.get(position as usize) {
            *self.positions.get_mut(moved).expect("every entry has a position") = position;
        }
        Some(value)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(K, &mut V) -> bool) {
        for position in (0..self.entries.len()).rev() {
            let (key, value) = &mut self.entries[position];
            let key = *key;
            if !keep(key, value) {
                self.remove(key);
            }
        }
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (K, &mut V)> {
        self.entries.iter_mut().map(|(key, value)| (*key, value))
    }

    /// Takes time in proportion to the number of entries, however large the map once was.
    pub fn clear(&mut self) {
        if self.entries.len() * 256 < self.positions.bytes() {
            for &(key, _) in self.entries.iter() {
                self.positions.remove(key);
            }
        } else {
            self.positions.clear();
        }
        self.entries.clear();
    }
}

impl<K, V> Deref for DenseMap<K, V> {
    type Target = [(K, V)];

    #[inline(always)]
    fn deref(&self) -> &[(K, V)] {
        &self.entries
    }
}

impl<K: Hash + Eq + Copy, V: Copy> Mirror for Map<K, V> {
    fn blank(&self) -> Self {
        Self::new(*self.table.allocator())
    }

    /// Uses `clone_from` only between tables of equal size, because otherwise it allocates and
    /// cannot report failure. A table that is too large is kept and refilled, so copying back and
    /// forth does not allocate.
    #[inline(never)]
    fn copy_from(&mut self, source: &Self) -> Fallible {
        if source.len() == 0 || self.bytes() > source.bytes() {
            self.table.clear();
            self.make_room(source.len())?;
            source.table.iter().for_each(|(&key, &value)| _ = self.insert(key, value));
            return Ok(());
        }
        if self.bytes() < source.bytes() {
            self.table.clear();
        }
        while self.bytes() < source.bytes() {
            self.make_room(source.len().max(self.room + 1))?;
        }
        self.table.clone_from(&source.table);
        self.has_removed = source.has_removed;
        Ok(())
    }

    #[inline(never)]
    fn shrink(&mut self) {
        let mut smaller = self.blank();
        let is_sparse = self.bytes() > 8 * self.len() * (size_of::<(K, V)>() + 1);
        if is_sparse && smaller.reserve(self.len()).is_ok() {
            self.table.iter().for_each(|(&key, &value)| _ = smaller.insert(key, value));
            *self = smaller;
        }
    }
}

impl<K: Hash + Eq + Copy, V: Mirror> Mirror for DenseMap<K, V> {
    fn blank(&self) -> Self {
        Self::new(self.memory())
    }

    #[inline]
    fn copy_from(&mut self, source: &Self) -> Fallible {
        self.positions.copy_from(&source.positions)?;
        self.entries.copy_each(
            &source.entries,
            |(key, value)| (*key, value.blank()),
            |own, (key, value)| {
                own.0 = *key;
                own.1.copy_from(value)
            },
        )
    }

    fn shrink(&mut self) {
        self.positions.shrink();
        self.entries.iter_mut().for_each(|(_, value)| value.shrink());
        self.entries.shrink_to(0);
    }
}

#[test]
fn a_map_is_copied_over_one_of_any_size() {
    for (own, theirs, removed) in
        [(0, 500, 0), (500, 20, 0), (3, 900, 890), (100, 100, 50), (9, 4, 4)]
    {
        let [mut copy, mut source] = [own, theirs].map(|count| {
            let mut map = DenseMap::new(Memory::for_tests());
            (0..count).for_each(|key| _ = map.position_or_add(key, || key + count));
            map
        });
        (0..removed).for_each(|key| _ = source.remove(key));
        copy.copy_from(&source).unwrap();
        source.shrink();
        assert_eq!(*copy, *source);
        assert!((0..1000).all(|key| copy.get(key) == source.get(key)));
    }
}
