//! Radius and box queries that stop at one hit.

use fearless_simd::{Simd, dispatch};

use super::QueryBatch;
use super::answers::Answers;
use super::executor::{Executor, Scratch, Task};
use super::ignore::Ignored;
use super::visitors::{ProximityVisitor, Visitor};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::geometry::batch::Batch;
use crate::geometry::outline;
use crate::geometry::split::NumberedPoint;
use crate::index::{Child, Place, TraversalStack, TreeView, Work};

pub struct AnyHit<'a>(pub &'a QueryBatch<'a>);

/// Returns the first hit found, with its distance if the visitor measures one. `last` is the tree
/// and leaf of the previous query's hit. That query was nearby, so its leaf is tried first.
#[inline(always)]
fn find<S: Simd>(
    simd: S,
    task: &Task,
    ignored: &Ignored,
    visitor: &mut ProximityVisitor,
    last: &mut Option<(usize, Child)>,
    work: &mut Work,
) -> Option<(Place, f64)> {
    if let Some((tree, leaf)) = *last
        && let Some(hit) = test(simd, task, ignored, visitor, &task.trees[tree], leaf, work)
    {
        return Some(hit);
    }
    for (position, tree) in task.trees.iter().enumerate() {
        let reader = tree.reader(tree.key.kind);
        let mut stack = TraversalStack::new();
        let mut search = reader.search(simd, &mut stack);
        let mut hit = None;
        while hit.is_none()
            && let Some(leaf) = search.next(simd, visitor.probe())
        {
            hit = test(simd, task, ignored, visitor, tree, leaf, work);
            *last = Some((position, leaf));
        }
        work.add(&search.work);
        if hit.is_some() {
            return hit;
        }
    }
    *last = None;
    None
}

/// The first hit in a leaf.
#[inline(always)]
fn test<S: Simd>(
    simd: S,
    task: &Task,
    ignored: &Ignored,
    visitor: &mut ProximityVisitor,
    tree: &TreeView,
    leaf: Child,
    work: &mut Work,
) -> Option<(Place, f64)> {
    outline(
        simd,
        #[inline(always)]
        move || {
            let reader = tree.reader(tree.key.kind);
            let first = reader.first_place(leaf);
            let slots = task.scope.slots(simd, tree, leaf) & !ignored.slots_in(first);
            let hits = visitor.test(simd, reader.form, reader.shapes(leaf), slots);
            work.shapes += leaf.len() as u64;
            let slot = bits::ones(hits).next()?;
            Some((first.at(slot), visitor.distances().map_or(0.0, |it| it.get(reader.form, slot))))
        },
    )
}

impl Executor for AnyHit<'_> {
    fn answer(
        &self,
        task: &Task,
        queries: &[NumberedPoint],
        scratch: &mut Scratch,
        answers: &mut Answers,
    ) -> Fallible {
        let Scratch { distances, ignored, work, .. } = scratch;
        let mut last = None;
        for query in queries.iter().map(|query| query.number as usize) {
            let sector;
            let mut visitor = match self.0 {
                QueryBatch::Radius(sectors) => {
                    sector = sectors.checked(query);
                    ProximityVisitor::radius(&sector, distances)
                }
                QueryBatch::Box(boxes) => ProximityVisitor::in_box(&boxes.checked(query)),
                _ => unreachable!("only radius and box queries can stop at any hit"),
            };
            ignored.find(&task.ignore, query, task.scope.index);
            let hit = dispatch!(task.level, simd => {
                find(simd, task, ignored, &mut visitor, &mut last, work)
            });
            if let Some((at, distance)) = hit {
                answers.ranked.push(at)?;
                answers.distances.extend(task.wants_distances.then_some(distance))?;
            }
            answers.close(query, hit.is_some().into())?;
        }
        Ok(())
    }
}
