//! A tile: the shapes that some neighbouring queries may hit, in bins or still in their clusters.
//! Either way a query is shown runs of up to 64 shapes.

use fearless_simd::{Simd, dispatch};

use super::nearby::Nearby;
use super::shortlist::Scope;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::limits::SLOTS;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{Bins, Kind, Lanes, Lattice, RoughBox, RoughProbe, Source, Window};
use crate::grid::Work;
use crate::storage::{ClusterId, Location, Storage};

/// The most clusters that a tile can leave out of its bins.
pub const CLUSTERS: usize = 8 * SLOTS;

/// Where a run is.
#[derive(Clone, Copy)]
pub enum Place {
    Cluster(ClusterId),
    /// Which of a tile's bins, and the position there.
    Bins(u8, u32),
}

/// Some shapes that pass the filter.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub lanes: Lanes<'a>,
    pub slots: u64,
    pub place: Place,
}

impl<'a> Run<'a> {
    #[inline(always)]
    pub fn of(storage: &'a Storage, id: ClusterId, slots: u64) -> Self {
        Self { lanes: storage[id].lanes(), slots, place: Place::Cluster(id) }
    }

    #[inline(always)]
    pub fn location(&self, slot: usize, bins: &[Bins]) -> Location {
        match self.place {
            Place::Cluster(id) => id.slot(slot),
            Place::Bins(which, first) => {
                Location(bins[usize::from(which)].name(first as usize + slot))
            }
        }
    }

    /// Some slots, without that of one entity.
    #[inline(always)]
    pub fn without(&self, slots: u64, ignored: Option<Location>, bins: &[Bins]) -> u64 {
        let Some(ignored) = ignored else { return slots };
        slots
            & !match self.place {
                Place::Cluster(id) => u64::from(id == ignored.cluster()) << ignored.slot(),
                Place::Bins(..) => bits::ones(slots)
                    .find(|&slot| self.location(slot, bins) == ignored)
                    .map_or(0, |slot| 1 << slot),
            }
    }
}

/// Where in a tile the shapes are that one query may hit.
#[derive(Clone, Copy, Default)]
pub struct Look {
    windows: [Window; Kind::POSITIONED.len()],
    /// A bit for each cluster.
    near: [u64; CLUSTERS / SLOTS],
}

/// The clusters of one kind in a tile.
#[derive(Clone, Copy)]
pub struct Contents {
    pub kind: Kind,
    pub clusters: usize,
    pub entities: usize,
    /// About how many of those are in the region, and a box around them.
    pub inside: f32,
    pub bounds: RoughBox,
}

pub struct Tile {
    /// It has every shape that overlaps this.
    pub region: RoughBox,
    /// The kind of all those shapes, if they are alike.
    pub kind: Option<Kind>,
    /// The clusters that have shapes outside the bins.
    pub nearby: Nearby,
    /// One for each kind of shape. The first `binned` are in use.
    bins: Buffer<Bins>,
    binned: usize,
    /// Empty, and kept only for its capacity.
    sources: Buffer<Source<'static>>,
}

impl Tile {
    pub fn new(memory: Memory) -> Self {
        Self {
            region: RoughBox::EMPTY,
            kind: None,
            nearby: Nearby::new(memory),
            bins: memory.buffer(),
            binned: 0,
            sources: memory.buffer(),
        }
    }

    /// Starts again, with no bins, for the clusters that were just gathered for a region.
    pub fn reset(&mut self, storage: &Storage, region: RoughBox) {
        let mut kinds = self.nearby.clusters().iter().map(|&(id, _)| storage[id].kind());
        self.kind = kinds.next().filter(|&first| kinds.all(|kind| kind == first));
        (self.region, self.binned) = (region, 0);
    }

    #[inline(always)]
    pub fn bins(&self) -> &[Bins] {
        &self.bins[..self.binned]
    }

    pub fn flatten_bins(&mut self, axis: usize) {
        self.bins[..self.binned].iter_mut().for_each(|bins| bins.flatten(axis));
    }

    /// The size of the largest bins.
    pub fn pitch(&self) -> f64 {
        self.bins().iter().map(|bins| bins.pitch).fold(0.0, f64::max)
    }

    /// Counts the clusters by kind.
    pub fn contents(&self, storage: &Storage) -> impl Iterator<Item = Contents> + use<> {
        let empty = |kind| Contents {
            kind,
            clusters: 0,
            entities: 0,
            inside: 0.0,
            bounds: RoughBox::EMPTY,
        };
        let mut kinds = Kind::POSITIONED.map(empty);
        for (clusters, boxes) in self.nearby.pages() {
            for (lane, &(id, slots)) in clusters.iter().enumerate() {
                let (contents, bounds) = (&mut kinds[storage[id].kind() as usize], boxes.get(lane));
                contents.clusters += 1;
                contents.entities += storage[id].len();
                contents.inside += bounds.share_in(&self.region) * bits::count(slots) as f32;
                contents.bounds = contents.bounds.union(&bounds.intersection(&self.region));
            }
        }
        kinds.into_iter().filter(|contents| contents.clusters > 0)
    }

    /// Moves all shapes but wide ones to bins, with their handles or user ids. Returns how many share
    /// the bin of a typical one.
    pub fn bin(
        &mut self,
        scope: &Scope,
        lattices: &[Lattice],
        wants_ids: [bool; 2],
    ) -> Fallible<usize> {
        let (memory, mut sources, mut crowding) = (self.bins.memory(), self.sources.lend(), 0);
        self.bins.cover(lattices.len(), || Bins::new(memory))?;
        sources.extend(self.nearby.clusters().iter().map(|&(id, slots)| {
            let cluster = &scope.space.storage[id];
            Source { lanes: cluster.lanes(), slots, ids: cluster.ids(), first_name: id.slot(0).0 }
        }))?;
        let frame = &scope.realm.grid.frame;
        for (bins, lattice) in self.bins.iter_mut().zip(lattices) {
            crowding = crowding.max(dispatch!(scope.space.level, simd => bins.fill(simd, lattice, frame, &self.region, &mut sources, wants_ids))?);
        }
        self.nearby.narrow(|at, _| sources[at].slots);
        (self.binned, self.sources) = (lattices.len(), sources.lend());
        Ok(crowding)
    }

    /// Finds where the shapes that overlap a region are. Of the clusters, it takes only those that pass
    /// a probe. Doing this for several queries before any `each_run` lets their waits overlap.
    #[inline(always)]
    pub fn look<S: Simd, P: RoughProbe>(
        &self,
        simd: S,
        region: &RoughBox,
        probe: impl FnOnce() -> P,
        look: &mut Look,
    ) {
        for (bins, window) in self.bins().iter().zip(&mut look.windows) {
            *window = bins.window(region);
        }
        if !self.nearby.clusters().is_empty() {
            let probe = probe();
            for ((_, boxes), near) in self.nearby.pages().zip(&mut look.near) {
                *near = boxes.scan(simd, &probe);
            }
        }
    }

    /// Shows the runs that a look has found.
    #[inline(always)]
    pub fn each_run(
        &self,
        storage: &Storage,
        look: &Look,
        work: &mut Work,
        mut visit: impl FnMut(Run) -> Fallible,
    ) -> Fallible {
        let mut entities = 0;
        for (which, (bins, window)) in (0..).zip(self.bins().iter().zip(&look.windows)) {
            bins.each_run(
                window,
                #[inline(always)]
                |lanes, first| {
                    entities += lanes.len();
                    visit(Run { lanes, slots: u64::MAX, place: Place::Bins(which, first as u32) })
                },
            )?;
        }
        let all = &*storage.clusters;
        for (clusters, &near) in self.nearby.clusters().chunks(SLOTS).zip(&look.near) {
            for (id, slots) in bits::ones(near).map(|lane| clusters[lane]) {
                let lanes = all[id.index()].lanes();
                entities += lanes.len();
                visit(Run { lanes, slots, place: Place::Cluster(id) })?;
            }
        }
        work.clusters += self.nearby.clusters().len() as u64;
        work.entities += entities as u64;
        Ok(())
    }
}
