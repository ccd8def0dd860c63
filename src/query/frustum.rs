//! Frustum queries. A cluster is tested only against the planes that cut its box, so one that is
//! wholly inside is taken untested.

use fearless_simd::{Simd, dispatch};

use super::asker::{Asker, Manner, Scratch};
use super::job::Job;
use super::order::Item;
use super::tile::Run;
use crate::base::error::Fallible;
use crate::base::{bits, prefetch};
use crate::geometry::batch::Frusta;
use crate::grid::Search;
use crate::storage::ClusterId;

/// A cluster is asked for while the one that comes so many before it is tested.
const AHEAD: usize = 8;

impl Asker for Frusta<'_> {
    fn manner(&self) -> Option<Manner> {
        None
    }

    fn prefetch(&self, queries: &[Item]) {
        for query in queries {
            prefetch::run(self.planes.bytes.element(query.index()), 6 * size_of::<[f32; 4]>());
        }
    }

    fn alone(&self, job: &Job, query: usize, scratch: &mut Scratch) -> Fallible<f64> {
        dispatch!(job.scope.space.level, simd => {
            let realm = job.scope.realm;
            scratch.frustum.set(simd, &realm.grid.frame, self, query, realm.has_singles());
            find_clusters(simd, job, scratch)?;
            find_shapes(simd, job, query, scratch).map(|()| 0.0)
        })
    }
}

#[inline(always)]
fn find_clusters<S: Simd>(simd: S, job: &Job, scratch: &mut Scratch) -> Fallible {
    let (Scratch { shortlist, forks, frustum, found, touched, work, .. }, scope) =
        (scratch, &job.scope);
    // How many cells a frustum covers is not known beforehand.
    let shortlist = shortlist.instead_of(scope, || 4 + scope.realm.cells() / 64)?;
    let mut search = Search::new(scope.space.grids, scope.realm, shortlist, forks);
    found.clear();
    touched.clear();
    while let Some((member, bounds)) = search.next(simd, frustum, work) {
        scope.space.storage[member.id].prefetch_head();
        found.push(member)?;
        touched.push((member.id, 0, frustum.cutting(simd, bounds)))?;
    }
    for (at, (&member, (_, slots, planes))) in found.iter().zip(touched.iter_mut()).enumerate() {
        *slots = scope.slots(member);
        if at < AHEAD {
            prefetch(job, (member.id, *slots, *planes));
        }
    }
    Ok(())
}

#[inline(always)]
fn prefetch(job: &Job, (id, slots, planes): (ClusterId, u64, u64)) {
    if slots != 0 {
        let cluster = &job.scope.space.storage[id];
        cluster.prefetch_ids(job.wants_ids);
        if planes != 0 {
            cluster.prefetch_shapes();
        }
    }
}

#[inline(always)]
fn find_shapes<S: Simd>(simd: S, job: &Job, query: usize, scratch: &mut Scratch) -> Fallible {
    let Scratch { answers, frustum, touched, work, .. } = scratch;
    let (storage, ignored) = (job.scope.space.storage, job.ignored(query));
    let mut hits = 0;
    for (position, &(id, slots, planes)) in touched.iter().enumerate() {
        if let Some(&later) = touched.get(position + AHEAD) {
            prefetch(job, later);
        }
        if slots == 0 {
            continue;
        }
        let run = Run::of(storage, id, slots);
        let mut slots = run.without(slots, ignored, &[]);
        if planes != 0 {
            work.count_run(run.lanes.len());
            slots = frustum.holds(simd, run.lanes, slots, planes);
        }
        hits += bits::count(slots);
        answers.masks.push_if(slots != 0, (run.place, slots))?;
    }
    answers.close(query, hits)
}
