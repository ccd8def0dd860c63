//! What each kind of query must offer, and the scratch memory that a worker lends it.

use super::answers::Answers;
use super::job::Job;
use super::order::Item;
use super::past::Recall;
use super::ranking::Ranking;
use super::shortlist::{Scope, Shortlist};
use super::tile::{Look, Tile};
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{Aabb, Distances, Frustum};
use crate::grid::{Forks, Grids, Member, Work};
use crate::storage::ClusterId;

/// The queries of a tile between two deliveries.
pub const GROUP: usize = 32;

/// How a kind of query fares in a tile.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// It takes all that overlaps a region, so it can share clusters as well as bins.
    Overlap,
    /// It looks only as far as it must. Alone that is a search, which only bins can beat.
    Search,
}

/// One kind of query, for one batch.
pub trait Asker: Sync {
    /// `None` if tiles are of no use to it.
    fn manner(&self) -> Option<Manner>;

    /// Answers a query by itself, and returns how far it had to look.
    fn alone(&self, job: &Job, query: usize, scratch: &mut Scratch) -> Fallible<f64>;

    /// Answers some queries of a tile, where a typical one has to look as far as `depth`.
    fn together(
        &self,
        job: &Job,
        queries: &[Item],
        _: &Tile,
        _depth: f64,
        scratch: &mut Scratch,
    ) -> Fallible {
        queries.iter().try_for_each(|query| self.alone(job, query.index(), scratch).map(drop))
    }

    /// Asks for the host's description of some queries.
    fn prefetch(&self, _: &[Item]) {}

    /// The space that a search is likely to need.
    fn region(&self, _: &Job, _query: usize, _depth: f64) -> Aabb {
        Aabb::EVERYTHING
    }
}

#[repr(align(128))]
pub struct Scratch {
    pub answers: Answers,
    pub shortlist: Shortlist,
    pub ranking: Ranking,
    pub distances: Distances,
    pub looks: [Look; GROUP],
    pub recall: Recall,
    pub forks: Forks,
    pub frustum: Frustum,
    /// The clusters whose boxes a lone query touches.
    pub found: Buffer<Member>,
    /// The clusters that a lone query touches, each with its slots and the planes that cut it.
    pub touched: Buffer<(ClusterId, u64, u64)>,
    /// What has yet to be added to the counts of a realm. Adding after each call would make threads
    /// contend for them.
    pub work: Work,
    counted_realm: u32,
}

impl Scratch {
    pub fn new(memory: Memory) -> Self {
        Self {
            answers: Answers::new(memory),
            shortlist: Shortlist::new(memory),
            ranking: Ranking::new(memory),
            distances: Distances::new(),
            looks: [Look::default(); _],
            recall: Recall::new(memory),
            forks: Forks::new(),
            frustum: Frustum::new(),
            found: memory.buffer(),
            touched: memory.buffer(),
            work: Work::default(),
            counted_realm: 0,
        }
    }

    /// Gets ready for some queries.
    #[inline(always)]
    pub fn enter(&mut self, scope: &Scope, queries: usize) {
        if scope.realm_id != self.counted_realm {
            self.flush_counts(scope.space.grids);
            self.counted_realm = scope.realm_id;
        }
        self.work.queries += queries as u64;
        self.shortlist.reset(queries);
        self.answers.clear();
    }

    pub fn flush_counts(&mut self, grids: &Grids) {
        let work = std::mem::take(&mut self.work);
        if let Some(realm) = grids.realms.find(self.counted_realm) {
            realm.counts.work.add(&work);
        }
    }
}
