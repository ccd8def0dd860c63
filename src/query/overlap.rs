//! Radius and box queries. Those of a tile share one walk of each tree, unless they are too far apart for that to pay.

use arrayvec::ArrayVec;
use fearless_simd::{Simd, dispatch};
use glam::DVec3;

use super::answers::{Answers, Run};
use super::batch::{Answerer, Scratch, Task};
use super::nearby::Nearby;
use super::scope::TREES;
use super::tiles::MOST;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::{Appender, Buffer};
use crate::geometry::batch::Batch;
use crate::geometry::split::Spot;
use crate::geometry::{
    Aabb, Distances, Form, LANES, Measure, Near, Solid, Test, Volume, with_form,
};
use crate::index::{Child, Place, Reader};

/// With fewer queries, a tile shares nothing.
const FEWEST: usize = 4;

pub struct Overlapping<'a, B>(pub &'a B);

/// What one query has found in one tree: where its runs end, and their hits.
#[derive(Clone, Copy, Default)]
struct Tally {
    end: u32,
    hits: u32,
}

/// Tests one query's leaves in one tree.
struct Tester<'a, 'r, F, T> {
    tree: &'a Reader<'a, F>,
    test: T,
    runs: Appender<'r, Run>,
    hits: usize,
    examined: usize,
}

impl<F: Form, T: Test> Tester<'_, '_, F, T> {
    #[inline(always)]
    fn meet<S: Simd>(&mut self, simd: S, leaf: Child, slots: u64) {
        let hits = self.tree.form.scan(simd, self.tree.shapes(leaf), &mut self.test) & slots;
        self.hits += bits::count(hits);
        self.examined += leaf.len();
        self.runs
            .push_if(hits != 0, Run { first: self.tree.first_place(leaf), slots: hits as u16 });
    }

    /// Ends a query.
    #[inline(always)]
    fn tally(&mut self) -> Tally {
        Tally { end: self.runs.len() as u32, hits: std::mem::take(&mut self.hits) as u32 }
    }
}

/// Gathers the leaves near some volumes, unless that does not pay.
#[inline(always)]
fn gather<S: Simd>(
    simd: S,
    task: &Task,
    tree: &Reader<impl Form>,
    volumes: &[impl Volume],
    scratch: &mut Scratch,
) -> Fallible<bool> {
    let mut region = Solid { core: Aabb::EMPTY, radius: 0.0 };
    for Solid { core, radius } in volumes.iter().map(Volume::outline) {
        region.include(&core, radius);
    }
    task.gather(simd, tree, &region, volumes.len(), scratch)
}

/// Appends the runs of each volume in one tree.
#[inline(always)]
fn find<S: Simd, V: Volume>(
    simd: S,
    (task, tree): (&Task, &Reader<impl Form>),
    volumes: &[V],
    scratch: &mut Scratch,
    (runs, tallies): (&mut Buffer<Run>, &mut [Tally]),
) -> Fallible {
    let is_shared = volumes.len() >= FEWEST && gather(simd, task, tree, volumes, scratch)?;
    let Scratch { list, walked, nearby, work, .. } = scratch;
    let test = volumes[0].test();
    if is_shared {
        let nearby: &Nearby = nearby;
        runs.reserve(volumes.len() * nearby.leaves.len())?;
        let mut tester = Tester { tree, test, runs: runs.appender(), hits: 0, examined: 0 };
        for (volume, tally) in volumes.iter().zip(tallies) {
            tester.test = volume.test_after(&tester.test);
            let probe = Near::new(&volume.outline());
            nearby.each_near(
                simd,
                tree.form,
                &probe,
                #[inline(always)]
                |it| tester.meet(simd, it.leaf, it.slots[0].into()),
            );
            *tally = tester.tally();
        }
        work.leaves += (volumes.len() * nearby.leaves.len()) as u64;
        work.shapes += tester.examined as u64;
        return Ok(());
    }
    // All walk before any is tested, so that their leaves arrive in the cache meanwhile.
    walked.clear();
    for (volume, tally) in volumes.iter().zip(&mut *tallies) {
        let leaves =
            tree.leaves(simd, &volume.probe(), usize::MAX, list, work)?.unwrap_or_default();
        walked.reserve(leaves.len())?;
        let mut appender = walked.appender();
        for (position, &leaf) in leaves.iter().enumerate() {
            if position < 2 * LANES {
                tree.prefetch(Child(leaf), task.wants_ids);
            }
            appender.push_if(true, Child(leaf));
        }
        tally.end = appender.len() as u32;
    }
    runs.reserve(walked.len())?;
    let (mut tester, mut start) =
        (Tester { tree, test, runs: runs.appender(), hits: 0, examined: 0 }, 0);
    for (volume, tally) in volumes.iter().zip(tallies) {
        tester.test = volume.test_after(&tester.test);
        for &leaf in &walked[start..tally.end as usize] {
            tester.meet(simd, leaf, task.scope.slots(simd, &tree.tree, leaf));
        }
        start = tally.end as usize;
        *tally = tester.tally();
    }
    work.shapes += tester.examined as u64;
    Ok(())
}

/// Takes an entity out of some runs. Returns whether it was in one.
fn leave_out(ignored: Place, runs: &mut [Run]) -> bool {
    let run = runs.iter_mut().find(|run| u64::from(run.slots) & ignored.bit_in(run.first) != 0);
    run.map(|run| run.slots ^= 1 << ignored.slot()).is_some()
}

/// Adds the distances of the runs from one on.
#[inline(never)]
fn measure(
    task: &Task,
    (from, ignored): (DVec3, Option<usize>),
    first: usize,
    distances: &mut Distances,
    answers: &mut Answers,
) -> Fallible {
    let mut measure = Measure::new(from, 0.0, ignored, distances);
    dispatch!(task.level, simd => {
        for &Run { first, slots } in &answers.runs[first..] {
            let shapes = task.scope.index.forest_of(first).shapes_at(first);
            shapes.scan(simd, &mut measure);
            let slots = bits::ones(slots.into());
            answers.distances.extend(slots.map(|slot| measure.distances.get(shapes.kind(), slot)))?;
        }
        Ok(())
    })
}

impl<B: Batch<Item: Volume>> Answerer for Overlapping<'_, B> {
    fn answer(
        &self,
        task: &Task,
        queries: &[Spot],
        scratch: &mut Scratch,
        answers: &mut Answers,
    ) -> Fallible {
        let mut volumes = ArrayVec::<B::Item, MOST>::new();
        dispatch!(task.level, _ => for query in queries {
            volumes.push(self.0.checked(query.number as usize));
        });
        // The runs lie tree by tree. With one tree, or one query, that is already query by query.
        let is_in_order = (task.trees.len() == 1 || queries.len() == 1)
            && task.ignore.is_none()
            && !task.wants_distances;
        let mut unordered = scratch.runs.take();
        unordered.clear();
        let mut tallies = ArrayVec::<Tally, { TREES * MOST }>::new();
        for tree in &task.trees {
            let first = tallies.len();
            tallies.extend(queries.iter().map(|_| Tally::default()));
            let found = (
                if is_in_order { &mut answers.runs } else { &mut unordered },
                &mut tallies[first..],
            );
            with_form!(tree.key.kind, |form| {
                dispatch!(task.level, simd => find(simd, (task, &tree.reader(form)), &volumes, scratch, found))
            })?;
        }
        for (position, (query, volume)) in queries.iter().zip(&volumes).enumerate() {
            let (query, first, mut hits) = (query.number as usize, answers.runs.len(), 0);
            for at in (position..tallies.len()).step_by(queries.len()) {
                hits += tallies[at].hits as usize;
                if !is_in_order {
                    let start = at.checked_sub(1).map_or(0, |before| tallies[before].end);
                    answers
                        .runs
                        .extend_from_slice(&unordered[start as usize..tallies[at].end as usize])?;
                }
            }
            if task.ignore.is_some() {
                hits -= usize::from(leave_out(task.ignored(query), &mut answers.runs[first..]));
            }
            if task.wants_distances {
                measure(task, volume.origin(), first, &mut scratch.distances, answers)?;
            }
            answers.close(query, hits)?;
        }
        scratch.runs = unordered;
        Ok(())
    }
}
