//! Radius and box queries. The queries of a tile share one walk of each tree, unless they are too
//! far apart for that to pay.

use arrayvec::ArrayVec;
use fearless_simd::{Simd, dispatch};
use glam::DVec3;

use super::answers::{Answers, Run};
use super::executor::{Executor, Scratch, Task};
use super::nearby::NearbyLeaf;
use super::scope::TREES;
use super::tiles::MOST;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::base::memory::Buffer;
use crate::geometry::batch::Batch;
use crate::geometry::split::NumberedPoint;
use crate::geometry::{
    Aabb, Distances, Form, LANES, Measure, Near, Primitive, Test, Volume, with_form,
};
use crate::index::{Child, Place, TreeReader, TreeView, Work};

/// The fewest queries for which a tile shares one walk.
const FEWEST: usize = 4;

pub struct Overlapping<'a, B>(pub &'a B);

/// The output for one tree: the tile's runs, and a tally for each query.
type Found<'a> = (&'a mut Buffer<Run>, &'a mut [Tally]);

/// One query's result in one tree: where its runs end, and how many hits they hold.
#[derive(Clone, Copy, Default)]
struct Tally {
    end: u32,
    hits: u32,
}

/// A leaf that a query of the tile is to be tested against.
#[derive(Clone, Copy)]
pub struct Visit {
    /// The position of the query in the tile.
    query: u32,
    leaf: Child,
}

/// Tests each visit's leaf, and appends a run if it has hits. `visits` are sorted by query, and
/// each comes with the slots that pass the filter. One loop serves the whole tile, because the end
/// of a loop for each query would be mispredicted.
#[inline(always)]
fn test_all<S: Simd>(
    simd: S,
    task: &Task,
    tree: &TreeReader<impl Form>,
    tests: &mut [impl Test],
    visits: impl ExactSizeIterator<Item = (Visit, u64)>,
    (runs, tallies): Found,
    work: &mut Work,
) -> Fallible {
    runs.reserve(visits.len())?;
    let mut runs = runs.appender();
    let mut last = Tally { end: runs.len() as u32, hits: 0 };
    let mut total = 0;
    let mut examined = 0;
    let tallies = &mut tallies[..tests.len()];
    let (out, start) = task.destination;
    for (Visit { query, leaf }, slots) in visits {
        let hits = tree.form.scan(simd, tree.shapes(leaf), &mut tests[query as usize]) & slots;
        runs.push_if(hits != 0, Run { first: tree.first_place(leaf), slots: hits as u16 });
        total += bits::count(hits) as u32;
        out.prefetch(start.wrapping_add(total as usize + 8));
        examined += leaf.len();
        tallies[query as usize] = Tally { end: runs.len() as u32, hits: total };
    }
    work.shapes += examined as u64;
    // Each tally holds a running total, or zero if its query had no visit. Convert them to counts.
    for tally in tallies {
        let own = Tally { end: tally.end.max(last.end), hits: tally.hits.max(last.hits) };
        *tally = Tally { end: own.end, hits: own.hits - last.hits };
        last = own;
    }
    Ok(())
}

/// Gathers the leaves near all `volumes`. Returns false if there are too many.
#[inline(always)]
fn gather<S: Simd>(
    simd: S,
    task: &Task,
    tree: &TreeView,
    volumes: &[impl Volume],
    scratch: &mut Scratch,
) -> Fallible<bool> {
    let mut region = Primitive { core: Aabb::EMPTY, radius: 0.0 };
    for Primitive { core, radius } in volumes.iter().map(Volume::bounding_primitive) {
        region.include(&core, radius);
    }
    task.gather(simd, tree, &region, volumes.len(), scratch)
}

/// Appends the runs of each volume in one tree.
#[inline(always)]
fn find<S: Simd, V: Volume>(
    simd: S,
    task: &Task,
    tree: &TreeView,
    volumes: &[V],
    tests: &mut [V::Test],
    scratch: &mut Scratch,
    found: Found,
) -> Fallible {
    let is_shared = volumes.len() >= FEWEST && gather(simd, task, tree, volumes, scratch)?;
    with_form!(S: tree.key.kind, |form| {
        visit(simd, (task, &tree.reader(form)), (volumes, tests), is_shared, scratch, found)
    })
}

/// Lists the leaves that each volume touches, and tests them. If `is_shared`, the leaves come from
/// `scratch.nearby`. Otherwise each volume walks the tree.
#[inline(always)]
fn visit<S: Simd, V: Volume>(
    simd: S,
    (task, tree): (&Task, &TreeReader<impl Form>),
    (volumes, tests): (&[V], &mut [V::Test]),
    is_shared: bool,
    scratch: &mut Scratch,
    found: Found,
) -> Fallible {
    let Scratch { list, walked, nearby, work, .. } = scratch;
    if is_shared {
        // An entry has the query's position in its high 16 bits, and the leaf's position in the
        // low.
        list.clear();
        list.reserve(volumes.len() * nearby.leaves.len() + LANES)?;
        let mut appender = list.appender();
        for (query, volume) in (0..).zip(volumes) {
            let probe = Near::new(&volume.bounding_primitive());
            nearby.append_near(simd, tree.form, &probe, query << 16, &mut appender);
        }
        drop(appender);
        work.leaves += (volumes.len() * nearby.leaves.len()) as u64;
        let leaves = &*nearby.leaves;
        let visits = list.iter().map(
            #[inline(always)]
            |&entry| {
                let NearbyLeaf { leaf, slots, .. } = leaves[usize::from(entry as u16)];
                (Visit { query: entry >> 16, leaf }, slots[0].into())
            },
        );
        return test_all(simd, task, tree, tests, visits, found, work);
    }
    // Do all walks before any test, so that the prefetched leaves have time to arrive.
    walked.clear();
    for (query, volume) in (0..).zip(volumes) {
        let leaves =
            tree.leaves(simd, &volume.probe(), usize::MAX, list, work)?.unwrap_or_default();
        walked.reserve(leaves.len())?;
        let mut appender = walked.appender();
        for (position, leaf) in leaves.iter().copied().map(Child).enumerate() {
            if position < 2 * LANES {
                tree.prefetch(leaf, task.wants_ids);
            }
            appender.push_if(true, Visit { query, leaf });
        }
    }
    let visits = walked.iter().map(
        #[inline(always)]
        |&visit| (visit, task.scope.slots(simd, &tree.tree, visit.leaf)),
    );
    test_all(simd, task, tree, tests, visits, found, work)
}

/// Removes an ignored entity from `runs`. Returns whether it was there.
fn leave_out(ignored: Place, runs: &mut [Run]) -> bool {
    let run = runs.iter_mut().find(|run| u64::from(run.slots) & ignored.bit_in(run.first) != 0);
    run.map(|run| run.slots ^= 1 << ignored.slot()).is_some()
}

/// Appends the distances to the hits in `answers.runs[first..]`.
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

impl<B: Batch<Item: Volume>> Executor for Overlapping<'_, B> {
    fn answer(
        &self,
        task: &Task,
        queries: &[NumberedPoint],
        scratch: &mut Scratch,
        answers: &mut Answers,
    ) -> Fallible {
        let mut volumes = ArrayVec::<B::Item, MOST>::new();
        let mut tests = ArrayVec::<_, MOST>::new();
        dispatch!(task.level, _ => {
            let mut test = self.0.checked(queries[0].number as usize).test();
            for query in queries {
                let volume = self.0.checked(query.number as usize);
                test = volume.test_after(&test);
                volumes.push(volume);
                tests.push(test);
            }
        });
        // Runs are produced tree by tree. With one tree or one query, that is also query by query,
        // so they can go straight to `answers`.
        let is_in_order = (task.trees.len() == 1 || queries.len() == 1)
            && task.ignore.is_empty()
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
            dispatch!(task.level, simd => {
                find(simd, task, tree, &volumes, &mut tests, scratch, found)
            })?;
        }
        for (position, (query, volume)) in queries.iter().zip(&volumes).enumerate() {
            let query = query.number as usize;
            let first = answers.runs.len();
            let mut hits = 0;
            for at in (position..tallies.len()).step_by(queries.len()) {
                hits += tallies[at].hits as usize;
                if !is_in_order {
                    let start = at.checked_sub(1).map_or(0, |before| tallies[before].end);
                    answers
                        .runs
                        .extend_from_slice(&unordered[start as usize..tallies[at].end as usize])?;
                }
            }
            scratch.ignored.find(&task.ignore, query, task.scope.index);
            for &ignored in &scratch.ignored.0 {
                hits -= usize::from(leave_out(ignored, &mut answers.runs[first..]));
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
