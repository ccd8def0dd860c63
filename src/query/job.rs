//! What the queries of a batch that are in one realm share.

use glam::DVec3;

use super::shortlist::Scope;
use super::tile::Run;
use crate::base::host::{Input, WantedIds};
use crate::geometry::rounding;
use crate::grid::Member;
use crate::storage::{Entity, Location};

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub scope: Scope<'a>,
    pub ignore: Option<Input<'a, Entity>>,
    pub wants_distances: bool,
    pub wants_ids: WantedIds,
    /// Whether a `float` field might round the batch's numbers.
    pub rounded: bool,
}

impl<'a> Job<'a> {
    /// A cluster, unless none of it passes the filter.
    #[inline(always)]
    pub fn run(&self, member: Member) -> Option<Run<'a>> {
        let slots = self.scope.slots(member);
        (slots != 0).then(|| Run::of(self.scope.space.storage, member.id, slots))
    }

    /// The entity that a query leaves out.
    #[inline(always)]
    pub fn ignored(&self, query: usize) -> Option<Location> {
        self.scope.space.storage.records.find(self.ignore?.get(query))
    }

    /// How far rounding may move a point of the batch.
    #[inline(always)]
    pub fn slop(&self, point: DVec3) -> f64 {
        if self.rounded { rounding(point) } else { 0.0 }
    }
}
