//! What lets a query find where entities with a history were, by looking at where they are.
//!
//! An entity's **pace** is at least how far it has gone in any recent tick, so it was within that times the ticks since.
//! Where that trail breaks, because it jumps, dies, or changes its table, realm or sets, it leaves a **ghost** in an index
//! of its own. One that may be asked about half way through a break also leaves a **leap**: a ghost whose pace is the
//! length of that one step.
//!
//! All this only says which entities to look up in history. So it is in no save, and while memory is refused to it,
//! queries look at every entry instead.

use fearless_simd::Level;

use super::reading::Entry;
use super::{Histories, History};
use crate::base::editions::Tracked;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::ring::Ring;
use crate::base::workers::Workers;
use crate::geometry::Solid;
use crate::index::{Child, Half, Index, Item, Pool, Step, Tags, TreeKey, TreeView};
use crate::storage::{Entity, Storage, TableId};

/// The halves of the ghosts' index.
const GHOSTS: Half = Half::Static;
const LEAPS: Half = Half::Dynamic;

/// Each tick looks at one pace in so many, to lower those of entities that have stopped.
const PATROL: usize = 64;

/// How far an entity has gone. An **epoch** has at least as many ticks as any history.
#[derive(Clone, Copy, Default, PartialEq)]
struct Pace {
    /// `Trails::ticks` when this was last brought up to date.
    tick: u32,
    /// Since that tick.
    travel: f32,
    /// The most in one tick of that tick's epoch, and of the epoch before.
    recent: f32,
    earlier: f32,
}

impl Pace {
    #[inline(always)]
    fn at(self, tick: u32, epoch: u32) -> Self {
        let start = |tick: u32| tick & !(epoch - 1);
        let travel = if tick == self.tick { self.travel } else { 0.0 };
        match start(tick).wrapping_sub(start(self.tick)) {
            0 => Self { tick, travel, ..self },
            since => Self {
                tick,
                travel,
                recent: 0.0,
                earlier: if since == epoch { self.recent } else { 0.0 },
            },
        }
    }

    #[inline(always)]
    fn most(self) -> f32 {
        self.recent.max(self.earlier)
    }
}

/// Rounds a length up to a few digits, so that a steady pace seldom changes.
#[inline(always)]
fn round_up(length: f32) -> f32 {
    if length == 0.0 {
        0.0
    } else {
        f32::from_bits((length.to_bits() | 0xf_ffff).min(f32::MAX.to_bits()))
    }
}

#[inline(always)]
fn at_least(length: f64) -> f32 {
    (length as f32).next_up()
}

/// An item of the ghosts' index. Its id is a number and the tick after which it was left; its user id is the entity.
pub struct Ghost {
    pub entity: Entity,
    pub table: TableId,
    tick: u32,
    is_leap: bool,
}

impl Ghost {
    #[inline(always)]
    pub fn at(tree: &TreeView, leaf: Child, slot: usize) -> Self {
        let [id, entity] = [0, 1].map(|column| tree.forest.ids(column)[leaf.number()].0[slot]);
        let table = TableId(tree.forest.details(leaf).tables[slot]);
        Self {
            entity: Entity(entity),
            table,
            tick: (id >> 32) as u32,
            is_leap: Self::are_leaps(tree.key),
        }
    }

    #[inline(always)]
    pub fn are_leaps(key: TreeKey) -> bool {
        key.half == LEAPS
    }
}

pub struct Trails {
    /// By the index of an entity.
    paces: Tracked<Pace>,
    patrol: usize,
    ghosts: Index,
    numbers: Pool,
    /// The ids of the ghosts, oldest first, and the first that was left since the last tick.
    queue: Ring<u64>,
    first_open: u64,
    /// Those that have yet to be put in the index.
    waiting: Buffer<Item>,
    /// It counts them, and may wrap.
    ticks: u32,
    epoch: u32,
    /// Whether anything has moved since the last tick.
    is_open: bool,
    is_whole: bool,
}

mirror!(Trails { paces, patrol, ghosts, numbers, queue, first_open, waiting as scratch, ticks, epoch, is_open, is_whole });

impl Trails {
    pub(super) fn new(memory: Memory) -> Self {
        Self {
            paces: Tracked::new(memory),
            patrol: 0,
            ghosts: Index::new(memory),
            numbers: Pool::new(memory),
            queue: Ring::new(memory, 0),
            first_open: 0,
            waiting: memory.scratch().buffer(),
            ticks: 0,
            epoch: 1,
            is_open: false,
            is_whole: true,
        }
    }

    pub fn ghosts(&self) -> &Index {
        &self.ghosts
    }

    pub fn are_whole(&self) -> bool {
        self.is_whole
    }

    /// How many times its pace an entity may have gone, since so many ticks before the last.
    pub fn steps_within(&self, lag: u32) -> f32 {
        (lag + u32::from(self.is_open)) as f32
    }

    /// Whether a ghost can matter to a query of so many ticks before the last.
    #[inline(always)]
    pub fn concerns(&self, ghost: &Ghost, lag: u32) -> bool {
        let age = self.ticks.wrapping_sub(ghost.tick);
        if ghost.is_leap { age == lag } else { age <= lag }
    }

    /// Follows an update of the index.
    #[inline(always)]
    pub fn note_step(&mut self, index: &mut Index, entity: Entity, step: &Step) {
        self.is_open = true;
        if let Some(shape) = step.jumped_from {
            let item = index.item(entity.index()).expect("it has just moved");
            return self.leave_ghost(&Item { shape, ..item });
        } else if self.paces.cover(entity.index() + 1, Pace::default).is_err() {
            return self.is_whole = false;
        }
        let old = self.paces[entity.index()];
        let mut new = old.at(self.ticks, self.epoch);
        new.travel = at_least(f64::from(new.travel) + step.length);
        new.recent = new.recent.max(round_up(new.travel));
        self.set_pace(index, entity.index(), new);
    }

    #[inline(always)]
    fn set_pace(&mut self, index: &mut Index, number: usize, pace: Pace) {
        if std::mem::replace(&mut self.paces[number], pace).most() != pace.most() {
            index.set_pace(number, pace.most());
        }
    }

    /// An entity has been taken out of the index.
    pub fn forget(&mut self, entity: Entity) {
        if self.paces.get(entity.index()).is_some_and(|pace| *pace != Pace::default()) {
            self.paces[entity.index()] = Pace::default();
        }
    }

    /// The trail of an entity breaks here.
    pub fn leave_ghost(&mut self, item: &Item) {
        self.is_open = true;
        self.is_whole &= self.add(item, GHOSTS, self.ticks).is_ok();
    }

    fn add(&mut self, item: &Item, half: Half, tick: u32) -> Fallible {
        self.numbers.grow_to(self.numbers.in_use() + 1, |_| Ok(()))?;
        self.queue.reserve(1)?;
        self.waiting.reserve(1)?;
        let id = u64::from(tick) << 32 | u64::from(self.numbers.take());
        self.queue.push_reserved(id);
        let key = TreeKey::new(item.key.realm, item.key.kind, half);
        self.waiting.push_reserved(Item { key, entity: id, user_id: item.entity, ..*item });
        Ok(())
    }

    fn file_waiting(&mut self, level: Level) {
        self.is_whole &= self.ghosts.insert_all(&self.waiting, level).is_ok();
        self.waiting.clear();
    }

    /// Drops the ghosts that were left so many ticks ago, or earlier.
    fn expire(&mut self, age: u32) {
        let mut first = self.queue.numbers().start;
        while first < self.queue.end()
            && self.ticks.wrapping_sub((self.queue[first] >> 32) as u32) >= age
        {
            let number = self.queue[first] as u32;
            self.ghosts.remove(number as usize);
            self.numbers.give(number);
            first += 1;
        }
        self.queue.drop_before(first);
    }

    fn patrol(&mut self, index: &mut Index) {
        for _ in 0..self.paces.len().div_ceil(PATROL) {
            self.patrol = if self.patrol + 1 < self.paces.len() { self.patrol + 1 } else { 0 };
            let old = self.paces[self.patrol];
            if old.most() > 0.0 && old.at(self.ticks, self.epoch).most() < old.most() {
                self.set_pace(index, self.patrol, old.at(self.ticks, self.epoch));
            }
        }
    }

    /// Gives back the memory that it holds nothing in.
    pub(super) fn pack(&mut self) {
        self.ghosts.pack();
        let end = self.paces.iter().rposition(|pace| pace.most() > 0.0);
        self.paces.truncate(end.map_or(0, |last| last + 1));
    }
}

impl Entry<'_> {
    /// As the index had it, with some pace.
    fn item(&self, shape: Solid, pace: f32) -> Item {
        let key = TreeKey::new(self.realm(), self.kind(), GHOSTS);
        let tags =
            Tags { table: self.table().0, sets: self.sets().fold(0, |all, set| all | set.bit()) };
        Item { key, shape, entity: self.entity().0, user_id: 0, tags, pace }
    }

    /// Whether its entity is in the same table, realm and sets now.
    fn is_in_place(&self, storage: &Storage) -> bool {
        storage.find_committed(self.entity()).is_some_and(|at| {
            let cluster = &storage[at.cluster()];
            let is_member = |set| storage.marks[set].get(at.cluster()) & at.bit() != 0;
            (cluster.table(), cluster.realm) == (self.table(), self.realm())
                && self.sets().all(is_member)
                && self.sets().count() == storage.sets_of(at).count()
        })
    }
}

impl Histories {
    /// Whether entities with a versioned spatial field leave trails.
    pub fn has_trails(&self) -> bool {
        self.last_tick.is_some()
    }

    /// Follows `finish`. The index of the present must then be settled.
    pub fn finish_trails(
        &mut self,
        storage: &Storage,
        index: &mut Index,
        level: Level,
        is_tick: bool,
    ) {
        if self.is_empty() {
            return;
        }
        self.trails.file_waiting(level);
        if is_tick {
            self.trails.is_whole &= self.add_leaps(storage).is_ok();
            self.trails.file_waiting(level);
            let (length, epoch) = (self.greatest_length(), self.epoch());
            let trails = &mut self.trails;
            trails.ticks = trails.ticks.wrapping_add(1);
            trails.is_open = false;
            trails.expire(length);
            trails.first_open = trails.queue.end();
            trails.patrol(index);
            if !trails.is_whole || trails.epoch != epoch {
                self.trails.is_whole = self.retrace(storage, index).is_ok();
                self.trails.file_waiting(level);
            }
        }
        self.trails.ghosts.settle(level, &Workers::Alone, &mut |_, _| ());
    }

    fn greatest_length(&self) -> u32 {
        self.iter().map(|history| history.length as u32).max().unwrap_or(0)
    }

    fn epoch(&self) -> u32 {
        self.greatest_length().max(16).next_power_of_two()
    }

    /// Gives a leap to each ghost of the tick that has just ended, unless its pace covers where its entity went.
    fn add_leaps(&mut self, storage: &Storage) -> Fallible {
        let Self { histories, trails, .. } = self;
        for position in trails.first_open..trails.queue.end() {
            let Some(ghost) = trails.ghosts.item(trails.queue[position] as u32 as usize) else {
                continue;
            };
            let tracing = storage.tables[TableId(ghost.tags.table)].tracing;
            let history = histories.iter().find(|history| Some(history.component) == tracing);
            let moment = history.and_then(History::tick_before_last);
            let Some(entry) = moment.and_then(|it| it.shape_of(storage, Entity(ghost.user_id)))
            else {
                continue;
            };
            let [from, to] = entry.solids();
            if from != to && ghost.shape.step_to(&to) > ghost.pace.into() {
                trails.add(&entry.item(from, at_least(from.step_to(&to))), LEAPS, trails.ticks)?;
            }
        }
        Ok(())
    }

    /// Makes the trails anew from the entries. The ghosts must then be filed, and both indices settled.
    fn retrace(&mut self, storage: &Storage, index: &mut Index) -> Fallible {
        self.trails.epoch = self.epoch();
        let Self { histories, trails, .. } = self;
        trails.expire(0);
        (0..trails.paces.len()).for_each(|number| trails.set_pace(index, number, Pace::default()));
        for lag in
            (0..=histories.iter().map(|history| history.ticks.len()).max().unwrap_or(0)).rev()
        {
            trails.first_open = trails.queue.end();
            for entry in histories.iter().flat_map(|history| history.shapes_replaced(lag)) {
                trails.retrace_entry(storage, index, &entry, lag as u32)?;
            }
        }
        Ok(())
    }

    /// Gives a world that has been loaded its trails.
    pub fn load_trails(&mut self, storage: &Storage, index: &mut Index, level: Level) -> Fallible {
        self.retrace(storage, index)?;
        self.trails.ghosts.insert_all(&self.trails.waiting, level)?;
        self.trails.waiting.release();
        self.trails.ghosts.settle(level, &Workers::Alone, &mut |_, _| ());
        self.trails.ghosts.release_scratch();
        index.refit(level);
        Ok(())
    }
}

impl Trails {
    /// Covers an entry that was replaced so many ticks before the last.
    fn retrace_entry(
        &mut self,
        storage: &Storage,
        index: &mut Index,
        entry: &Entry,
        lag: u32,
    ) -> Fallible {
        let (number, [from, to]) = (entry.entity().index(), entry.solids());
        self.is_open |= lag == 0;
        if let Some(place) = index.find(entry.entity().0).filter(|_| entry.is_in_place(storage)) {
            let forest = index.forest_of(place);
            let now = forest.shape(place);
            let length = from.step_to(&now).max(to.step_to(&now)) / f64::from(lag.max(1));
            if length == 0.0 {
                return Ok(());
            } else if !forest.is_jump(place, length) {
                self.paces.cover(number + 1, Pace::default)?;
                let mut pace = self.paces[number].at(self.ticks, self.epoch);
                pace.recent = pace.recent.max(round_up(at_least(length)));
                pace.travel = if lag == 0 { at_least(length) } else { pace.travel };
                self.set_pace(index, number, pace);
                return Ok(());
            }
        }
        let tick = self.ticks.wrapping_sub(lag);
        self.add(&entry.item(from, 0.0), GHOSTS, tick)?;
        if from != to {
            self.add(&entry.item(from, at_least(from.step_to(&to))), LEAPS, tick)
        } else {
            Ok(())
        }
    }
}
