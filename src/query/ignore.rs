//! The entities that queries leave out.

use arrayvec::ArrayVec;

use crate::base::error::{At, Result};
use crate::base::host::Input;
use crate::base::limits::IGNORED;
use crate::index::{Index, Place};
use crate::storage::{Entity, Records};

/// The ignored entities of a whole batch.
#[derive(Clone, Copy)]
pub struct Ignore<'a> {
    /// The host's list, with `each` entities for every query.
    pub listed: Option<Input<'a, Entity>>,
    pub each: usize,
    /// The entity that asks each query. A query never finds its own asker.
    pub askers: Option<Input<'a, Entity>>,
}

/// The places of the entities that one query ignores.
pub struct Ignored(pub ArrayVec<Place, { IGNORED + 1 }>);

/// A query can name an entity that is dead, but not one that was never issued.
pub fn check_named(records: &Records, at: At, entity: Entity) -> Result<()> {
    match entity == Entity::NONE || records.has_lived(entity) {
        true => Ok(()),
        false => Err(records.refuse(at, entity)),
    }
}

impl<'a> Ignore<'a> {
    #[inline(always)]
    pub fn one_each(listed: Option<Input<'a, Entity>>) -> Self {
        Self { listed, each: 1, askers: None }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.listed.is_none() && self.askers.is_none()
    }

    #[inline(always)]
    pub fn check_listed(&self, records: &Records) -> Result<()> {
        let Some(listed) = self.listed else { return Ok(()) };
        let mut all = listed.iter().enumerate();
        all.try_for_each(|(index, entity)| {
            check_named(records, At::element("ignore", index), entity)
        })
    }

    #[inline(always)]
    fn each_of(&self, query: usize, mut visit: impl FnMut(Entity)) {
        if let Some(listed) = self.listed {
            (0..self.each).for_each(|position| visit(listed.get(query * self.each + position)));
        }
        if let Some(askers) = self.askers {
            visit(askers.get(query));
        }
    }

    #[inline(always)]
    pub fn has(&self, query: usize, entity: Entity) -> bool {
        let mut has = false;
        self.each_of(query, |ignored| has |= ignored == entity);
        has
    }
}

impl Ignored {
    #[inline(always)]
    pub fn new() -> Self {
        Self(ArrayVec::new())
    }

    /// Looks up the entities that `query` ignores in `index`.
    #[inline(always)]
    pub fn find(&mut self, ignore: &Ignore, query: usize, index: &Index) {
        self.0.clear();
        if !ignore.is_empty() {
            self.add(ignore, query, index);
        }
    }

    #[inline(never)]
    fn add(&mut self, ignore: &Ignore, query: usize, index: &Index) {
        ignore.each_of(query, |entity| self.0.extend(index.find(entity.0)));
    }

    /// The ignored slots of the leaf that starts at `first`.
    #[inline(always)]
    pub fn slots_in(&self, first: Place) -> u64 {
        self.0.iter().fold(0, |slots, place| slots | place.bit_in(first))
    }
}
