//! Frustum culling. A leaf is tested only against the planes that cut its box, so a leaf that is
//! wholly inside is accepted without testing its shapes.

use fearless_simd::{Simd, dispatch};

use super::answers::{Answers, Run};
use super::executor::{Executor, Scratch, Task};
use crate::base::bits;
use crate::base::error::Fallible;
use crate::geometry::batch::Frusta;
use crate::geometry::split::NumberedPoint;
use crate::geometry::{Form, LANES, with_form};
use crate::index::{Child, TreeReader};

impl Executor for Frusta<'_> {
    fn answer(
        &self,
        task: &Task,
        queries: &[NumberedPoint],
        scratch: &mut Scratch,
        answers: &mut Answers,
    ) -> Fallible {
        dispatch!(task.level, simd => {
            for query in queries.iter().map(|query| query.number as usize) {
                scratch.frustum.set(self, query);
                cull(simd, task, query, scratch, answers)?;
            }
            Ok(())
        })
    }
}

#[inline(always)]
fn cull<S: Simd>(
    simd: S,
    task: &Task,
    query: usize,
    scratch: &mut Scratch,
    answers: &mut Answers,
) -> Fallible {
    scratch.ignored.find(&task.ignore, query, task.scope.index);
    let mut hits = 0;
    for tree in &task.trees {
        hits += with_form!(S: tree.key.kind, |form| {
            cull_tree(simd, task, &tree.reader(form), scratch, answers)
        })?;
    }
    answers.close(query, hits)
}

/// Returns the number of hits.
#[inline(always)]
fn cull_tree<S: Simd>(
    simd: S,
    task: &Task,
    tree: &TreeReader<impl Form>,
    scratch: &mut Scratch,
    answers: &mut Answers,
) -> Fallible<usize> {
    let Scratch { list, frustum, ignored, work, .. } = scratch;
    let blocks = tree.blocks(simd, frustum, usize::MAX, list)?.unwrap_or_default();
    answers.runs.reserve(LANES * blocks.len())?;
    let mut runs = answers.runs.appender();
    let mut hits = 0;
    for block in blocks.iter().copied().map(Child) {
        work.blocks += 1;
        work.leaves += block.len() as u64;
        let boxes = tree.boxes(block);
        let cuts = frustum.cuts(simd, boxes.kind(), boxes, frustum.all_planes());
        let lanes = tree.filter_children(simd, block) & !cuts.outside;
        bits::ones(lanes).for_each(|lane| tree.prefetch(tree.child(block, lane), task.wants_ids));
        for lane in bits::ones(lanes) {
            let leaf = tree.child(block, lane);
            let first = tree.first_place(leaf);
            let mut slots = task.scope.slots(simd, &tree.tree, leaf) & !ignored.slots_in(first);
            let planes = cuts.planes_of(simd, lane);
            if planes != 0 {
                work.shapes += leaf.len() as u64;
                slots = frustum.holds(simd, tree.form, tree.shapes(leaf), slots, planes);
            }
            hits += bits::count(slots);
            runs.push_if(slots != 0, Run { first, slots: slots as u16 });
        }
    }
    Ok(hits)
}
