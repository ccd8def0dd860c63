//! Reads past shapes from the history of a component that holds a spatial field.
//!
//! An `Entry` gives an entity's shape, table, realm and sets at a past tick. It also finds the
//! shape at the next tick, so that a query can interpolate between the two.

use fearless_simd::Level;

use super::copy::CopyView;
use super::{History, PastTick};
use crate::base::bits;
use crate::geometry::{Field, Kind, Lanes, OneShape, Primitive};
use crate::index::Index;
use crate::schema::SetId;
use crate::storage::{Entity, Filter, Storage, Table, TableId};

/// The world as of the last commit.
#[derive(Clone, Copy)]
pub struct Present<'a> {
    pub storage: &'a Storage,
    pub index: &'a Index,
}

/// Where to find an entity's state at the tick after an entry's.
#[derive(Clone, Copy)]
enum Next {
    /// There has been no next tick, or the entity had not changed by then.
    Same,
    Entry(u64),
    Present,
}

/// The state of an entity with a spatial field at a past tick.
pub struct Entry<'a> {
    present: Present<'a>,
    past_tick: PastTick<'a>,
    copy: CopyView<'a>,
    position: usize,
    next: Next,
}

impl<'a> Entry<'a> {
    pub fn entity(&self) -> Entity {
        self.copy.entity(self.position)
    }

    pub fn user_id(&self) -> u64 {
        self.past_tick.history.user_id(self.present.storage, self.entity())
    }

    pub fn table_id(&self) -> TableId {
        TableId(self.copy.header.table)
    }

    fn table(&self) -> &'a Table {
        &self.present.storage.tables[self.table_id()]
    }

    pub fn realm(&self) -> u32 {
        self.copy.header.realm
    }

    pub fn kind(&self) -> Kind {
        self.table().kind()
    }

    pub fn field(&self) -> &'a Field {
        &self.table().spatial.as_ref().expect("the entry has a shape").field
    }

    pub fn ticks_since(&self) -> u32 {
        self.past_tick.ticks_since()
    }

    /// The sets that the entity was in.
    pub(super) fn sets(&self) -> impl Iterator<Item = SetId> + Clone {
        let PastTick { history, position, .. } = self.past_tick;
        let storage = self.present.storage;
        let record = history.memberships.oldest(self.entity(), history.ticks[position].memberships);
        let now = storage.find_committed(self.entity()).filter(|_| record.is_none());
        let now = now
            .into_iter()
            .flat_map(|at| storage.sets_of(at.chunk(), at.bit()))
            .map(|(set, _)| set);
        record.into_iter().flat_map(|number| history.memberships.get(number).1).chain(now)
    }

    /// Whether its entity is in the same table, realm and sets now.
    pub(super) fn is_in_place(&self) -> bool {
        let storage = self.present.storage;
        storage.find_committed(self.entity()).is_some_and(|at| {
            let chunk = &storage[at.chunk()];
            let sets = storage.sets_of(at.chunk(), at.bit());
            (chunk.table(), chunk.realm) == (self.table_id(), self.realm())
                && self.sets().eq(sets.map(|(set, _)| set))
        })
    }

    pub fn passes(&self, filter: &Filter) -> bool {
        let is_in = |set| u64::from(self.sets().any(|own| own == set));
        filter.passes_table(&self.present.storage.tables, self.table_id())
            && filter.narrow_by(|| self.table(), is_in, 1) != 0
    }

    pub fn shape(&self) -> Primitive {
        self.copy.shape(self.position, self.field())
    }

    /// The shapes at this tick and at the next. The first is repeated if there is no next shape, or
    /// if the entity then had another kind of shape or was in another realm.
    pub fn shapes(&self) -> [Primitive; 2] {
        let Present { storage, index } = self.present;
        let history = self.past_tick.history;
        let goes_on = |table: TableId, realm: u32| {
            let table = &storage.tables[table];
            (table.versioned_spatial, table.kind(), realm)
                == (Some(history.component), self.kind(), self.realm())
        };
        let next = match self.next {
            Next::Same => None,
            Next::Entry(link) => {
                let copy = history.copy(link / 64);
                let table = copy.header.table().filter(|&table| goes_on(table, copy.header.realm));
                table.and_then(|table| {
                    Some(
                        copy.shape(
                            link as usize % 64,
                            &storage.tables[table].spatial.as_ref()?.field,
                        ),
                    )
                })
            }
            Next::Present => index.find(self.entity().0).and_then(|place| {
                let forest = index.forest_of(place);
                goes_on(TableId(forest.table(place)), forest.realm(place))
                    .then(|| forest.shape(place))
            }),
        };
        let own = self.shape();
        [own, next.unwrap_or(own)]
    }

    /// The shape interpolated `fraction` of the way to the next tick. A move longer than `jump` is
    /// a teleport, and is not interpolated.
    #[inline]
    pub fn shape_at<'s>(
        &self,
        room: &'s mut OneShape,
        level: Level,
        fraction: f64,
        jump: f64,
    ) -> Lanes<'s> {
        match self.next {
            Next::Entry(_) | Next::Present if fraction > 0.0 => {
                room.blend(level, self.kind(), &self.shapes(), fraction, jump)
            }
            _ => room.hold(self.kind(), &self.shape()),
        }
    }
}

impl<'a> PastTick<'a> {
    /// The entry at `link`, if it has a shape. It must be its entity's first entry after this tick.
    #[inline]
    fn entry(self, present: Present<'a>, link: u64, newer: Next) -> Option<Entry<'a>> {
        let ticks = &self.history.ticks;
        let copy = self.history.copy(link / 64);
        let goes_on =
            self.position + 1 < ticks.end() && link / 64 < ticks[self.position + 1].copies;
        let next = if goes_on { newer } else { Next::Same };
        copy.header.table().map(|_| Entry {
            present,
            past_tick: self,
            copy,
            position: link as usize % 64,
            next,
        })
    }

    /// An entity's state at this tick. Returns `None` if it has not changed since, or if the
    /// component did not hold its spatial field then.
    #[inline]
    pub fn shape_of(self, present: Present<'a>, entity: Entity) -> Option<Entry<'a>> {
        let (link, newer) = self.history.chain(present, entity, self.cut).last()?;
        self.entry(present, link, newer)
    }

    /// The result of `shape_of` for every entity that has one.
    pub fn shapes(self, present: Present<'a>) -> impl Iterator<Item = Entry<'a>> {
        let copies =
            (self.cut / 64..self.history.copies.end()).map(move |number| self.history.copy(number));
        copies.filter(|copy| copy.header.table().is_some()).flat_map(move |copy| {
            bits::ones(copy.first_after(self.cut))
                .filter_map(move |position| self.shape_of(present, copy.entity(position)))
        })
    }
}

impl History {
    /// The links of an entity's entries, from the newest back to `cut`, each with the state that
    /// replaced that entry.
    #[inline]
    fn chain(
        &self,
        present: Present,
        entity: Entity,
        cut: u64,
    ) -> impl Iterator<Item = (u64, Next)> {
        let (latest, newest) = self.latest(present.storage, entity);
        let mut newer = if latest.is_some() { Next::Present } else { Next::Same };
        self.links(newest, cut)
            .map(move |link| (link, std::mem::replace(&mut newer, Next::Entry(link))))
    }

    /// An entity's entries that have shapes, from the newest back. Each is viewed at the last tick
    /// before it was replaced.
    pub(super) fn past_entries<'a>(
        &'a self,
        present: Present<'a>,
        entity: Entity,
    ) -> impl Iterator<Item = Entry<'a>> {
        let mut position = self.ticks.end();
        let cut = self.ticks.numbers().next().map_or(u64::MAX, |oldest| self.past_tick(oldest).cut);
        self.chain(present, entity, cut).filter_map(move |(link, newer)| {
            while position == self.ticks.end() || self.past_tick(position).cut > link {
                position -= 1;
            }
            self.past_tick(position).entry(present, link, newer)
        })
    }

    /// Each entity that has an entry, once.
    pub(super) fn changed_entities(&self) -> impl Iterator<Item = Entity> {
        let first = self.copies.numbers().start * 64;
        let copies = self.copies.numbers().map(|number| self.copy(number));
        copies.flat_map(move |copy| {
            bits::ones(copy.first_after(first)).map(move |position| copy.entity(position))
        })
    }
}
