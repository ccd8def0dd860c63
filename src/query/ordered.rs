//! Ray casts, and the best-first search that nearest queries share with them. The search visits the
//! nearest leaves first, and shrinks its range once it has enough hits.

use fearless_simd::{Simd, dispatch};

use super::RayMode;
use super::answers::Answers;
use super::executor::{Executor, Scratch, Task};
use super::ignore::Ignored;
use super::ranking::Ranking;
use super::visitors::Visitor;
use crate::base::error::Fallible;
use crate::geometry::batch::{Batch, Rays};
use crate::geometry::split::NumberedPoint;
use crate::geometry::{Form, RayCast, with_form};
use crate::index::{Child, TraversalStack, TreeReader, Work};

/// The state of one query whose hits are sorted by distance.
pub(super) struct OrderedSearch<'a, Q> {
    task: &'a Task<'a>,
    pub visitor: Q,
    ignored: &'a Ignored,
    ranking: &'a mut Ranking,
    pub work: &'a mut Work,
}

impl<'a, Q: Visitor> OrderedSearch<'a, Q> {
    #[inline(always)]
    pub fn new(
        task: &'a Task,
        ignored: &'a Ignored,
        visitor: Q,
        ranking: &'a mut Ranking,
        work: &'a mut Work,
    ) -> Self {
        ranking.clear();
        Self { task, visitor, ignored, ranking, work }
    }

    #[inline(always)]
    pub fn visit<S: Simd>(
        &mut self,
        simd: S,
        tree: &TreeReader<impl Form>,
        leaf: Child,
        slots: u64,
    ) -> Fallible {
        let first = tree.first_place(leaf);
        let hits = self.visitor.test(
            simd,
            tree.form,
            tree.shapes(leaf),
            slots & !self.ignored.slots_in(first),
        );
        self.work.shapes += leaf.len() as u64;
        let distances = self.visitor.distances().expect("an ordered query measures");
        self.ranking.add(simd, tree.form.kind(), first, hits, distances)
    }

    /// Finds the nearest `count` hits, or any `count` hits if `any` is set. Returns the distance to
    /// the last, or `None` if there are fewer.
    #[inline(always)]
    pub fn search<S: Simd>(&mut self, simd: S, count: usize, any: bool) -> Fallible<Option<f64>> {
        let mut progress = Progress { count, any, ordered: 0, depth: None };
        for tree in &self.task.trees {
            with_form!(S: tree.key.kind, |form| self.search_tree(
                simd,
                &tree.reader(form),
                &mut progress
            ))?;
            if any && progress.depth.is_some() {
                break;
            }
        }
        match self.ranking.len() > progress.ordered {
            true => self.ranking.keep(simd, self.task.scope.index, count),
            false => Ok(progress.depth),
        }
    }

    #[inline(always)]
    fn search_tree<S: Simd>(
        &mut self,
        simd: S,
        tree: &TreeReader<impl Form>,
        progress: &mut Progress,
    ) -> Fallible {
        let mut stack = TraversalStack::new();
        let mut search = tree.search(simd, &mut stack);
        while let Some(leaf) = search.next(simd, self.visitor.probe()) {
            self.visit(simd, tree, leaf, self.task.scope.slots(simd, &tree.tree, leaf))?;
            if self.ranking.len() >= progress.enough() {
                progress.depth = self.ranking.keep(simd, self.task.scope.index, progress.count)?;
                progress.ordered = progress.count;
                if progress.any {
                    break;
                }
                progress.depth.into_iter().for_each(|depth| self.visitor.end_at(depth));
            }
        }
        self.work.add(&search.work);
        Ok(())
    }
}

/// How far a search for `count` hits has come.
struct Progress {
    count: usize,
    any: bool,
    /// How many hits were kept at the last sort. `depth` is the distance to the furthest of them.
    ordered: usize,
    depth: Option<f64>,
}

impl Progress {
    /// The number of hits at which to sort again.
    #[inline(always)]
    fn enough(&self) -> usize {
        if self.ordered == 0 { self.count } else { self.count + 1 + self.count / 8 }
    }
}

pub struct RayCasts<'a> {
    pub rays: &'a Rays<'a>,
    pub mode: RayMode,
}

impl Executor for RayCasts<'_> {
    fn answer(
        &self,
        task: &Task,
        queries: &[NumberedPoint],
        scratch: &mut Scratch,
        answers: &mut Answers,
    ) -> Fallible {
        let Scratch { ranking, distances, ignored, work, .. } = scratch;
        let count = if self.mode == RayMode::All { usize::MAX } else { 1 };
        queries.iter().for_each(|query| self.rays.prefetch(query.number as usize));
        dispatch!(task.level, simd => {
            for query in queries.iter().map(|query| query.number as usize) {
                let ray = self.rays.checked(query);
                ignored.find(&task.ignore, query, task.scope.index);
                let cast = RayCast::new(&ray, distances);
                let mut ranked = OrderedSearch::new(task, ignored, cast, ranking, work);
                ranked.search(simd, count, self.mode == RayMode::Any)?;
                ranking.close(task, query, answers)?;
            }
            Ok(())
        })
    }

    fn is_ordered(&self) -> bool {
        self.mode != RayMode::Any
    }
}
