//! What observers have been told. Their clients know it too, so a restore leaves it alone; see `rollback`.

use std::ops::Range;

use super::events::Events;
use super::observers::{ObserverParams, Viewpoint};
use super::updates::{Pair, Stamps};
use super::view::{View, Visibility};
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::mirror::mirror;
use crate::base::sparse::{BitSet, Sparse};
use crate::storage::Entity;

/// What the views that have a number know under it. That changes for all of them in one resolve.
#[derive(Clone, Copy)]
pub struct KnownEntity {
    pub entity: Entity,
    pub user_id: u64,
    /// How many views have it.
    pub viewers: u32,
    /// Its ancestors at the last resolve.
    pub depth: u8,
}

/// What one observer has been told.
pub struct Viewer {
    pub view: View,
    /// If updates are on, the pairs that the view lists, in no order.
    pub pairs: Buffer<Pair>,
    /// The clock of the stamps when its updates were last taken.
    pub updated_at: u64,
    /// By `Direction`, its part of the events.
    pub events: [Range<usize>; 2],
    /// How it looked at the last resolve, and its part of `Clients::viewpoints`. With `None`, it is judged afresh.
    pub last_sample: Option<(ObserverParams, Range<usize>)>,
    /// The observer whose view it was given at the last resolve: its leader, or itself.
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

/// An entity that a client knows of, though it is in no view.
#[derive(Clone, Copy)]
pub struct RememberedEntity {
    /// `NONE` for one that this world never had.
    pub entity: Entity,
    pub user_id: u64,
    pub depth: u8,
    pub is_gone: bool,
}

pub struct Clients {
    /// By the id of an observer. A resolve gives each observer one.
    pub viewers: DenseMap<u64, Viewer>,
    /// What an observer saw before it was imported, or before a restore took it away. Its first resolve starts from that.
    pub remembered_views: DenseMap<u64, Buffer<RememberedEntity>>,
    pub known: Sparse<KnownEntity>,
    /// The numbers whose known entities have died, or have been undone by a restore. They leave at the next resolve.
    pub gone: BitSet,
    /// The sum of the sizes of the views.
    pub pairs: usize,
    /// As of the last resolve.
    pub viewpoints: Buffer<Viewpoint>,
    pub events: [Events; 2],
    pub stamps: Stamps,
    /// By the number of an entity, its values of the components that `Updates::copied` lists.
    pub copies: Buffer<u8>,
    pub resolves: u64,
}

mirror!(Clients { viewers, remembered_views, known, gone, pairs, viewpoints, events as each, stamps, copies, resolves });

/// How an observer saw each living entity at the last resolve.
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

    /// For a number that is in a view.
    #[inline(always)]
    pub fn known(&self, number: u32) -> &KnownEntity {
        self.known.get(number).expect("it is in a view")
    }

    /// Makes room for views to have so many more numbers, which are below `end`.
    pub fn reserve(&mut self, more: usize, end: usize) -> Fallible {
        self.known.reserve(more, end)?;
        self.gone.cover(self.known.end())
    }

    /// A view no longer has a number. Returns what it knew under that.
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

    /// The components of the updates have been replaced.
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

    /// Keeps the view of an observer that a restore has taken away, in case the host adds it again.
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

    /// Replaces a list of viewers, by their positions, with those whose views have a number. It is quickest if they are
    /// all among those that were listed.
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
