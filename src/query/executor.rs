//! What every kind of query works with: the `Executor` trait that it implements, the inputs that
//! a call and a tile share, and the scratch memory of a worker.

use fearless_simd::{Level, Simd};

use super::Space;
use super::answers::{Answers, Run};
use super::ignore::{Ignore, Ignored};
use super::nearby::Nearby;
use super::overlap::Visit;
use super::past::PastHit;
use super::picking::Candidates;
use super::ranking::Ranking;
use super::scope::{Fogs, Scope, Trees};
use crate::base::error::Fallible;
use crate::base::host::{Input, Output, WantedIds};
use crate::base::memory::{Buffer, Memory};
use crate::base::workers::Workers;
use crate::geometry::split::NumberedPoint;
use crate::geometry::{Distances, Form, Frustum, Near, Primitive, outline, with_form};
use crate::index::{TreeReader, TreeView, Work};
use crate::realms::Realms;
use crate::storage::Filter;

/// What the queries of one call share.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub space: Space<'a>,
    pub workers: &'a Workers,
    pub filters: &'a [Filter],
    pub fogs: &'a dyn Fogs,
    /// For each query, the position of its filter in `filters`.
    pub choices: Input<'a, u32>,
    pub ignore: Ignore<'a>,
    /// Whether one hit is enough for a radius or box query.
    pub wants_any: bool,
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub fn scope(&self, filter: &'a Filter) -> Scope<'a> {
        Scope::in_fog(self.space, self.fogs, filter)
    }
}

/// What the queries of one tile share.
pub struct Task<'a> {
    pub scope: Scope<'a>,
    pub filter: &'a Filter,
    pub realm: u32,
    pub trees: Trees<'a>,
    pub level: Level,
    pub ignore: Ignore<'a>,
    pub wants_distances: bool,
    pub wants_ids: WantedIds,
    /// One of the host's output arrays, and the likely position of the tile's hits in it. It is
    /// only prefetched, since it is usually not in the cache.
    pub destination: (&'a Output<'a, u64>, usize),
}

impl Task<'_> {
    /// Fills `scratch.nearby` with the leaves near `region`. Returns false if there are too many
    /// for this number of queries.
    #[inline(always)]
    pub fn gather<S: Simd>(
        &self,
        simd: S,
        tree: &TreeView,
        region: &Primitive,
        queries: usize,
        scratch: &mut Scratch,
    ) -> Fallible<bool> {
        outline(
            simd,
            #[inline(always)]
            move || {
                with_form!(S: tree.key.kind, |form| {
                    self.gather_from(simd, &tree.reader(form), region, queries, scratch)
                })
            },
        )
    }

    #[inline(always)]
    fn gather_from<S: Simd>(
        &self,
        simd: S,
        tree: &TreeReader<impl Form>,
        region: &Primitive,
        queries: usize,
        scratch: &mut Scratch,
    ) -> Fallible<bool> {
        let Scratch { list, nearby, work, .. } = scratch;
        let probe = Near::new(region);
        let most = Nearby::most_for(queries);
        let Some(blocks) = tree.blocks(simd, &probe, most / 4, list)? else { return Ok(false) };
        nearby.gather(
            simd,
            (tree, blocks),
            &probe,
            most,
            work,
            #[inline(always)]
            |leaf| {
                tree.prefetch(leaf, self.wants_ids);
                [self.scope.slots(simd, &tree.tree, leaf) as u16, 0]
            },
        )
    }
}

/// The algorithm for one kind of query, bound to one batch.
pub trait Executor: Sync {
    /// Answers the queries of a tile.
    fn answer(
        &self,
        task: &Task,
        queries: &[NumberedPoint],
        scratch: &mut Scratch,
        answers: &mut Answers,
    ) -> Fallible;

    /// Whether hits are sorted, so that their order does not depend on which index is searched.
    fn is_ordered(&self) -> bool {
        false
    }
}

/// One worker's scratch memory. The alignment prevents false sharing.
#[repr(align(128))]
pub struct Scratch {
    /// The node list of a walk.
    pub list: Buffer<u32>,
    /// The leaves that the walks of a tile have found.
    pub walked: Buffer<Visit>,
    pub nearby: Nearby,
    /// The hits of a tile, tree by tree.
    pub runs: Buffer<Run>,
    pub ranking: Ranking,
    pub candidates: Candidates,
    pub past_hits: Buffer<PastHit>,
    pub distances: Distances,
    pub frustum: Frustum,
    pub ignored: Ignored,
    /// Statistics that have yet to be added to `counted_realm`. Adding them after each call would
    /// make threads contend for the realm's counters.
    pub work: Work,
    counted_realm: u32,
}

impl Scratch {
    pub fn new(memory: Memory) -> Self {
        Self {
            list: memory.buffer(),
            walked: memory.buffer(),
            nearby: Nearby::new(memory),
            runs: memory.buffer(),
            ranking: Ranking::new(memory),
            candidates: Candidates::new(memory),
            past_hits: memory.buffer(),
            distances: Distances::new(),
            frustum: Frustum::new(),
            ignored: Ignored::new(),
            work: Work::default(),
            counted_realm: 0,
        }
    }

    /// Charges the work from now on to `realm`.
    #[inline(always)]
    pub fn count_for(&mut self, realm: u32, realms: &Realms) {
        if realm != self.counted_realm {
            self.flush_counts(realms);
            self.counted_realm = realm;
        }
    }

    pub fn flush_counts(&mut self, realms: &Realms) {
        let work = std::mem::take(&mut self.work);
        if let Some(realm) = realms.all.find(self.counted_realm) {
            realm.counts.add(&work);
        }
    }
}
