//! What each observer's client has been told: its view, its last events and its unsent updates.
//!
//! A restore cannot make a client forget, so this state stays with the world unless the interest
//! rewinds; see `rollback`. Every entity number in a view has a `KnownEntity`, which counts the
//! views that contain it.

use std::ops::Range;

use super::events::Events;
use super::observers::Viewpoint;
use super::params::ObserverParams;
use super::updates::{Pair, Stamps};
use super::view::{View, Visibility};
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::mirror::mirror;
use crate::base::sparse::{BitSet, Sparse};
use crate::storage::Entity;

/// The entity that clients know by some number. When a number is reused, the old entity leaves all
/// views in the same resolve, so one record serves them all.
#[derive(Clone, Copy)]
pub struct KnownEntity {
    pub entity: Entity,
    pub user_id: u64,
    /// How many views contain the entity.
    pub viewers: u32,
    /// How many ancestors the entity had at the last resolve.
    pub depth: u8,
}

/// What one observer has been told. Triggers have no viewer.
pub struct Viewer {
    pub view: View,
    /// If updates are on, the pairs that the view marks as listed, in no order.
    pub pairs: Buffer<Pair>,
    /// `Stamps::clock` when this observer's updates were last taken.
    pub updated_at: u64,
    /// This observer's ranges of `Clients::events`, indexed by `Direction`.
    pub events: [Range<usize>; 2],
    /// The observer's parameters at the last resolve, and its range of `Clients::viewpoints`.
    /// `None` forces a full evaluation.
    pub last_sample: Option<(ObserverParams, Range<usize>)>,
    /// The observer whose rules decided this view at the last resolve: a spectator's leader, or
    /// else the observer itself.
    pub view_of: Option<u64>,
}

mirror!(Viewer { view, pairs, updated_at, events, last_sample, view_of });

impl Viewer {
    pub fn new(memory: Memory) -> Self {
        Self {
            view: View::new(memory),
            pairs: memory.buffer(),
            updated_at: 0,
            events: Default::default(),
            last_sample: None,
            view_of: None,
        }
    }
}

/// An entity that a client knows about, recorded outside any view.
#[derive(Clone, Copy)]
pub struct RememberedEntity {
    /// `NONE` if this world never had the entity.
    pub entity: Entity,
    pub user_id: u64,
    pub depth: u8,
    pub is_gone: bool,
}

pub struct Clients {
    /// Keyed by observer id. A resolve creates the viewers that are missing.
    pub viewers: DenseMap<u64, Viewer>,
    /// What an observer saw before it was imported, or before a restore removed it. Its first
    /// resolve starts from this list instead of an empty view.
    pub remembered_views: DenseMap<u64, Buffer<RememberedEntity>>,
    pub known: Sparse<KnownEntity>,
    /// The numbers of known entities that have died, or that a restore has removed. They leave all
    /// views at the next resolve.
    pub gone: BitSet,
    /// The sum of the sizes of the views.
    pub pairs: usize,
    /// All observers' viewpoints as of the last resolve.
    pub viewpoints: Buffer<Viewpoint>,
    pub events: [Events; 2],
    pub stamps: Stamps,
    /// Indexed by entity number, the copies of the components in `Updates::copied`.
    pub copies: Buffer<u8>,
    pub resolves: u64,
}

mirror!(Clients { viewers, remembered_views, known, gone, pairs, viewpoints, events as each, stamps, copies, resolves });

/// An observer's view at the last resolve, without the entities that have gone since.
#[derive(Clone, Copy)]
pub struct PreviousView<'a> {
    pub view: Option<&'a View>,
    pub gone: Option<&'a BitSet>,
}

impl PreviousView<'_> {
    #[inline(always)]
    pub fn is_gone(&self, number: u32) -> bool {
        self.gone.is_some_and(|gone| gone.contains(number))
    }

    #[inline(always)]
    pub fn visibility(&self, number: u32) -> Visibility {
        match self.view {
            Some(view) if !self.is_gone(number) => view.visibility(number),
            _ => Visibility::Unseen,
        }
    }
}

impl Clients {
    pub fn new(memory: Memory) -> Self {
        Self {
            viewers: DenseMap::new(memory),
            remembered_views: DenseMap::new(memory),
            known: Sparse::new(memory),
            gone: BitSet::new(memory),
            pairs: 0,
            viewpoints: memory.buffer(),
            events: Events::both(memory),
            stamps: Stamps::new(memory),
            copies: memory.buffer(),
            resolves: 0,
        }
    }

    pub fn before(&self, id: u64) -> PreviousView<'_> {
        PreviousView {
            view: self.viewers.get(id).map(|viewer| &viewer.view),
            gone: Some(&self.gone),
        }
    }

    /// Panics unless the number is in some view.
    #[inline(always)]
    pub fn known(&self, number: u32) -> &KnownEntity {
        self.known.get(number).expect("it is in a view")
    }

    /// Makes room for `more` known entities, whose numbers are below `end`.
    pub fn reserve(&mut self, more: usize, end: usize) -> Fallible {
        self.known.reserve(more, end)?;
        self.gone.cover(self.known.end())
    }

    /// Records that one view has lost an entity, and returns the entity's record. The last release
    /// removes the record.
    #[inline(always)]
    pub fn release(known: &mut Sparse<KnownEntity>, gone: &mut BitSet, number: u32) -> KnownEntity {
        let own = known.get_mut(number).expect("it was in a view");
        own.viewers -= 1;
        let own = *own;
        if own.viewers == 0 {
            known.remove(number);
            gone.set(number, false);
        }
        own
    }

    /// Drops the stamps and copies, because the updates now have other components.
    pub fn reset_changes(&mut self) {
        self.stamps.reset();
        self.copies.release();
    }

    pub fn note_death(&mut self, number: u32) {
        if self.known.get(number).is_some() {
            self.gone.set(number, true);
        }
    }

    /// Drops all that an observer has been told.
    pub fn forget(&mut self, id: u64) {
        self.remembered_views.remove(id);
        self.drop_viewer(id);
    }

    fn drop_viewer(&mut self, id: u64) {
        let Some(Viewer { view, .. }) = self.viewers.remove(id) else { return };
        self.pairs -= view.len();
        for number in view.numbers() {
            Self::release(&mut self.known, &mut self.gone, number);
        }
    }

    /// Turns an observer's view into a remembered view. A restore has removed the observer, but the
    /// host may add it again.
    pub fn set_aside(&mut self, id: u64) -> Fallible {
        let view = &self.viewers.get(id).expect("it has a viewer").view;
        if view.len() > 0 {
            let mut remembered_view = self.viewers.memory().buffer();
            remembered_view.extend(view.numbers().map(|number| self.remembered(number)))?;
            self.remembered_views.get_or_add(id, || remembered_view)?;
        }
        self.drop_viewer(id);
        Ok(())
    }

    pub fn remembered(&self, number: u32) -> RememberedEntity {
        let &KnownEntity { entity, user_id, depth, .. } = self.known(number);
        RememberedEntity { entity, user_id, depth, is_gone: self.gone.contains(number) }
    }

    /// Sets `listed` to the positions of the viewers that see an entity. On entry it holds a guess.
    /// If the guess misses a viewer, all viewers are searched.
    pub fn find_viewers(&self, number: u32, listed: &mut Buffer<u32>) -> Fallible {
        let count = self.known.get(number).map_or(0, |known| known.viewers as usize);
        let sees = |position: &u32| {
            self.viewers.get_at(*position as usize).is_some_and(|it| it.view.contains(number))
        };
        listed.sort_unstable();
        listed.dedup();
        listed.retain(sees);
        if listed.len() < count {
            listed.clear();
            listed.extend((0..self.viewers.len() as u32).filter(sees).take(count))?;
        }
        Ok(())
    }
}
