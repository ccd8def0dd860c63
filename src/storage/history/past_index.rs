//! The broad phase for queries of the past: it finds candidates by where entities are now.
//!
//! A **step** is a commit in which any entity with a versioned spatial field has moved. At every
//! kept tick, an entity was within its **padding**, times the steps since then, of its current
//! shape. The spatial index raises an entity's padding as it moves, and `lower_paddings` lowers it
//! again.
//!
//! That bound fails when an entity jumps, is despawned, or changes its table, realm or sets. The
//! entity then leaves a **proxy** of its old shape in a second index. If a query could interpolate
//! across that change, it also leaves a **swept** proxy, whose padding is the distance that it
//! moved in that one tick.
//!
//! All of this only chooses which entities to look up in history, so it is not saved. If memory for
//! it is refused, queries scan every entry until it has been rebuilt.

use fearless_simd::Level;

use super::{Entry, Histories, History, Present};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::ring::Ring;
use crate::base::workers::Workers;
use crate::geometry::Primitive;
use crate::index::{
    Child, Index, Item, Mobility, Moves, Pool, Tags, TreeKey, TreeView, round_padding,
};
use crate::storage::{ChunkId, ChunkState, Entity, Storage, TableId};

/// The proxy index uses its static trees for ordinary proxies, and its dynamic trees for swept
/// proxies.
const ORDINARY: Mobility = Mobility::Static;
const SWEPT: Mobility = Mobility::Dynamic;

/// The work budget of `lower_paddings`. Each tick earns one credit per this many entities. Visiting
/// a chunk or an entity costs 1, and reading a history entry costs `ENTRY_COST`.
const ENTITIES_PER_CREDIT: usize = 128;
const ENTRY_COST: isize = 4;

/// Converts to `f32` without ever rounding down.
#[inline(always)]
fn at_least(length: f64) -> f32 {
    (length as f32).next_up()
}

/// An item of the proxy index. Its handle has the proxy's number in the low half, and the tick
/// after which it was added in the high half. Its user id is the real entity's handle.
pub struct PastProxy {
    pub entity: Entity,
    pub table: TableId,
    tick: u32,
    is_swept: bool,
}

impl PastProxy {
    #[inline(always)]
    pub fn at(tree: &TreeView, leaf: Child, slot: usize) -> Self {
        let [id, entity] = [0, 1].map(|column| tree.forest.ids(column)[leaf.number()].0[slot]);
        let table = TableId(tree.forest.details(leaf).tables[slot]);
        Self {
            entity: Entity(entity),
            table,
            tick: (id >> 32) as u32,
            is_swept: Self::is_swept_tree(tree.key),
        }
    }

    #[inline(always)]
    pub fn is_swept_tree(key: TreeKey) -> bool {
        key.mobility == SWEPT
    }
}

pub struct PastIndex {
    /// A wrapping count of steps.
    steps: u32,
    /// The value of `steps` at each kept tick.
    steps_at_ticks: Ring<u32>,
    /// Whether the commit under way is a step.
    is_stepping: bool,
    /// The next chunk that `lower_paddings` will visit, and its remaining credit.
    padding_scan: (usize, isize),
    proxies: Index,
    numbers: Pool,
    /// The handles of the proxies, oldest first.
    queue: Ring<u64>,
    /// The position in `queue` of the first proxy that was added since the last tick.
    first_open: u64,
    /// Proxies that have not been inserted into the index yet.
    waiting: Buffer<Item>,
    /// A wrapping count of ticks.
    ticks: u32,
    /// False from when memory is refused until the next successful rebuild.
    is_complete: bool,
}

mirror!(PastIndex { steps, steps_at_ticks, is_stepping, padding_scan, proxies, numbers, queue, first_open, waiting as scratch, ticks, is_complete });

impl PastIndex {
    pub(super) fn new(memory: Memory) -> Self {
        Self {
            steps: 0,
            steps_at_ticks: Ring::new(memory, 0),
            is_stepping: false,
            padding_scan: (0, 0),
            proxies: Index::new(memory),
            numbers: Pool::new(memory),
            queue: Ring::new(memory, 0),
            first_open: 0,
            waiting: memory.scratch().buffer(),
            ticks: 0,
            is_complete: true,
        }
    }

    pub fn proxies(&self) -> &Index {
        &self.proxies
    }

    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The number of steps since the tick that is `lag` ticks before the last.
    pub fn steps_within(&self, lag: u32) -> f32 {
        let position = self.steps_at_ticks.numbers().nth_back(lag as usize);
        position.map_or(f32::MAX, |position| {
            self.steps.wrapping_sub(self.steps_at_ticks[position]) as f32
        })
    }

    /// Whether a proxy is relevant to a query of the tick that is `lag` ticks before the last.
    #[inline(always)]
    pub fn concerns(&self, proxy: &PastProxy, lag: u32) -> bool {
        let age = self.ticks.wrapping_sub(proxy.tick);
        if proxy.is_swept { age == lag } else { age <= lag }
    }

    /// Called before the shapes of a leaf move. It adds a proxy for each tracked entity that jumps.
    #[inline(always)]
    pub fn note_moves(&mut self, moves: &Moves) {
        self.is_stepping |= moves.padded != 0;
        for slot in bits::ones(moves.padded & moves.jumped) {
            self.add_proxy(&moves.forest.item(moves.first.at(slot)));
        }
    }

    /// Adds a proxy for an entity's current index item, before a change that its padding cannot
    /// cover.
    pub fn add_proxy(&mut self, item: &Item) {
        self.is_complete &= self.add(item, ORDINARY, self.ticks).is_ok();
    }

    fn add(&mut self, item: &Item, mobility: Mobility, tick: u32) -> Fallible {
        self.numbers.grow_to(self.numbers.in_use() + 1, |_| Ok(()))?;
        self.queue.reserve(1)?;
        self.waiting.reserve(1)?;
        let id = (u64::from(tick) << 32) | u64::from(self.numbers.take());
        self.queue.push_reserved(id);
        let key = TreeKey::new(item.key.realm, item.key.kind, mobility);
        self.waiting.push_reserved(Item { key, entity: id, user_id: item.entity, ..*item });
        Ok(())
    }

    fn file_waiting(&mut self, level: Level) {
        self.is_complete &= self.proxies.insert_all(&self.waiting, level).is_ok();
        self.waiting.clear();
    }

    /// Drops the proxies that were added at least `age` ticks ago.
    fn expire(&mut self, age: u32) {
        let mut first = self.queue.numbers().start;
        while first < self.queue.end()
            && self.ticks.wrapping_sub((self.queue[first] >> 32) as u32) >= age
        {
            let number = self.queue[first] as u32;
            self.proxies.remove(number as usize);
            self.numbers.give(number);
            first += 1;
        }
        self.queue.drop_before(first);
    }

    /// Frees unused memory.
    pub(super) fn pack(&mut self) {
        self.proxies.pack();
    }

    /// The least padding that covers an entry, for an entity whose current shape is `now`.
    fn padding_for(&self, entry: &Entry, now: &Primitive) -> f64 {
        let [from, to] = entry.shapes();
        from.step_to(now).max(to.step_to(now))
            / f64::from(self.steps_within(entry.ticks_since()).max(1.0))
    }
}

impl Entry<'_> {
    /// The index item for this entry, with the given shape and padding.
    fn item(&self, shape: Primitive, padding: f32) -> Item {
        let key = TreeKey::new(self.realm(), self.kind(), ORDINARY);
        let tags = Tags {
            table: self.table_id().0,
            sets: self.sets().fold(0, |all, set| all | set.bit()),
        };
        Item { key, shape, entity: self.entity().0, user_id: 0, tags, padding }
    }
}

impl Histories {
    /// Whether the past index is being maintained, which starts at the first tick.
    pub fn indexes_past(&self) -> bool {
        self.last_tick.is_some()
    }

    /// Updates the past index after `finish`. The caller must settle the world's index afterwards.
    pub fn update_past_index(
        &mut self,
        storage: &Storage,
        index: &mut Index,
        level: Level,
        is_tick: bool,
    ) {
        if self.is_empty() {
            return;
        }
        self.past_index.steps = self
            .past_index
            .steps
            .wrapping_add(std::mem::take(&mut self.past_index.is_stepping).into());
        self.past_index.file_waiting(level);
        if is_tick {
            self.past_index.is_complete &=
                self.add_swept_proxies(Present { storage, index }).is_ok();
            self.past_index.file_waiting(level);
            self.close_past_index_tick();
            self.lower_paddings(storage, index);
            if !self.past_index.is_complete {
                self.past_index.is_complete = self.rebuild(storage, index).is_ok();
                self.past_index.file_waiting(level);
            }
        }
        self.past_index.proxies.settle(level, &Workers::Alone, &mut |_, _| ());
    }

    /// Ends a tick.
    fn close_past_index_tick(&mut self) {
        let length = self.greatest_length();
        let past_index = &mut self.past_index;
        past_index.ticks = past_index.ticks.wrapping_add(1);
        past_index.expire(length);
        past_index.first_open = past_index.queue.end();
        let counts = &mut past_index.steps_at_ticks;
        past_index.is_complete &= counts.push(past_index.steps).is_ok();
        counts.drop_before(counts.end() - counts.len().min(length as usize) as u64);
    }

    /// Lowers paddings to what the kept entries need, for a few chunks each tick in rotation.
    fn lower_paddings(&mut self, storage: &Storage, index: &mut Index) {
        let (mut next, mut credit) = self.past_index.padding_scan;
        credit = credit.min(0) + 1 + (storage.positioned / ENTITIES_PER_CREDIT) as isize;
        while credit > 0 && storage.chunks.span() > 0 {
            let id = ChunkId(if next < storage.chunks.span() { next as u32 } else { 0 });
            next = id.index() + 1;
            credit -= 1;
            let versioned_spatial = (storage[id].state() == ChunkState::Live)
                .then(|| storage.table_of(id).versioned_spatial)
                .flatten();
            let Some(history) = versioned_spatial.and_then(|component| self.of(component)) else {
                continue;
            };
            for &entity in storage[id].entities() {
                credit -= 1;
                let Some(place) = index
                    .find(entity.0)
                    .filter(|&place| index.forest_of(place).padding(place) > 0.0)
                else {
                    continue;
                };
                let now = index.forest_of(place).shape(place);
                let old = index.forest_of(place).padding(place);
                let paddings = history
                    .past_entries(Present { storage, index }, entity)
                    .map(|entry| self.past_index.padding_for(&entry, &now));
                let needed = paddings.inspect(|_| credit -= ENTRY_COST).fold(0.0, f64::max);
                // A padding that was only a little lower would soon be raised again.
                if needed < 0.5 * f64::from(old) {
                    index.set_padding(
                        entity.index(),
                        if needed > 0.0 { round_padding(at_least(needed)) } else { 0.0 },
                    );
                }
            }
        }
        self.past_index.padding_scan = (next, credit);
    }

    fn greatest_length(&self) -> u32 {
        self.iter().map(|history| history.length as u32).max().unwrap_or(0)
    }

    /// Adds a swept proxy for each proxy of the tick that has just ended, unless that proxy's
    /// padding already covers the entity's next shape.
    fn add_swept_proxies(&mut self, present: Present) -> Fallible {
        let Self { histories, past_index, .. } = self;
        for position in past_index.first_open..past_index.queue.end() {
            let Some(proxy) = past_index.proxies.item(past_index.queue[position] as u32 as usize)
            else {
                continue;
            };
            let versioned_spatial =
                present.storage.tables[TableId(proxy.tags.table)].versioned_spatial;
            let history =
                histories.iter().find(|history| Some(history.component) == versioned_spatial);
            let past_tick = history.and_then(History::tick_before_last);
            let Some(entry) = past_tick.and_then(|it| it.shape_of(present, Entity(proxy.user_id)))
            else {
                continue;
            };
            let [from, to] = entry.shapes();
            if from != to && proxy.shape.step_to(&to) > proxy.padding.into() {
                past_index.add(
                    &entry.item(from, at_least(from.step_to(&to))),
                    SWEPT,
                    past_index.ticks,
                )?;
            }
        }
        Ok(())
    }

    /// Rebuilds the paddings and proxies from the history entries. The caller must then insert the
    /// waiting proxies, and settle both indices.
    fn rebuild(&mut self, storage: &Storage, index: &mut Index) -> Fallible {
        let Self { histories, past_index, .. } = self;
        past_index.expire(0);
        past_index.waiting.clear();
        // Each tick counts as one step, and so does what has happened since the last.
        let counts = &mut past_index.steps_at_ticks;
        counts.drop_before(counts.end());
        past_index.steps =
            histories.iter().map(|history| history.ticks.len() as u32).max().unwrap_or(0);
        (0..past_index.steps).try_for_each(|steps| counts.push(steps))?;
        past_index.steps -= u32::from(
            past_index.steps > 0 && histories.iter().all(|it| it.first_open() == it.copies.end()),
        );

        let mut proxies = past_index.waiting.memory().buffer();
        for history in histories.iter() {
            for entity in history.changed_entities() {
                let padding = past_index.rebuild(
                    history,
                    Present { storage, index },
                    entity,
                    &mut proxies,
                )?;
                if index
                    .find(entity.0)
                    .is_some_and(|place| index.forest_of(place).padding(place) < padding)
                {
                    index.set_padding(entity.index(), padding);
                }
            }
        }
        proxies.sort_unstable_by_key(|&(lag, mobility, item)| {
            (std::cmp::Reverse(lag), mobility == SWEPT, item.entity)
        });
        past_index.first_open =
            past_index.queue.end() + proxies.iter().filter(|&&(lag, ..)| lag > 0).count() as u64;
        proxies.iter().try_for_each(|(lag, mobility, item)| {
            past_index.add(item, *mobility, past_index.ticks.wrapping_sub(*lag))
        })
    }

    /// Builds the past index after a load.
    pub fn load_past_index(
        &mut self,
        storage: &Storage,
        index: &mut Index,
        level: Level,
    ) -> Fallible {
        self.rebuild(storage, index)?;
        self.past_index.proxies.insert_all(&self.past_index.waiting, level)?;
        self.past_index.waiting.release();
        self.past_index.proxies.settle(level, &Workers::Alone, &mut |_, _| ());
        self.past_index.proxies.release_scratch();
        index.refit(level);
        Ok(())
    }
}

impl PastIndex {
    /// Returns the padding that covers an entity's entries. Each entry that no padding can cover
    /// adds proxies to `proxies`, along with the number of ticks since that entry.
    fn rebuild(
        &self,
        history: &History,
        present: Present,
        entity: Entity,
        proxies: &mut Buffer<(u32, Mobility, Item)>,
    ) -> Fallible<f32> {
        let mut padding: f64 = 0.0;
        for entry in history.past_entries(present, entity) {
            if let Some(place) = present.index.find(entity.0).filter(|_| entry.is_in_place()) {
                let forest = present.index.forest_of(place);
                let needed = self.padding_for(&entry, &forest.shape(place));
                if !forest.is_jump(place, needed) {
                    padding = padding.max(needed);
                    continue;
                }
            }
            let [from, to] = entry.shapes();
            let lag = entry.ticks_since();
            proxies.push((lag, ORDINARY, entry.item(from, 0.0)))?;
            proxies
                .push_if(from != to, (lag, SWEPT, entry.item(from, at_least(from.step_to(&to)))))?;
        }
        Ok(if padding > 0.0 { round_padding(at_least(padding)) } else { 0.0 })
    }
}
