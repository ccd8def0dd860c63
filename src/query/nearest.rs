//! K-nearest queries. A query first tries a ball whose radius is guessed from the results of the
//! previous queries in its tile. That has far fewer branches than a best-first search, which is the
//! fallback when the guess is wrong. Both give the same hits.

use fearless_simd::{Simd, dispatch};

use super::answers::Answers;
use super::executor::{Executor, Scratch, Task};
use super::ordered::OrderedSearch;
use super::visitors::{NearestVisitor, Visitor};
use crate::base::error::Fallible;
use crate::geometry::batch::{Batch, NearestPoints};
use crate::geometry::split::NumberedPoint;
use crate::geometry::{Aabb, FAR, Primitive, Sector, Volume, with_form};
use crate::index::{Child, TreeKey};

/// After a guess that was far too large, this many queries do not guess. The pause doubles with
/// each such guess in a row.
const PAUSE: usize = 8;

/// The fewest queries for which a tile shares one walk.
const FEWEST: usize = 8;

/// A tile's shared walk covers guesses of up to this multiple of its first guess.
const GROWTH: f64 = 1.5;

pub struct Nearest<'a> {
    pub points: &'a NearestPoints<'a>,
    pub k: usize,
}

/// The outcome of trying a guessed ball.
enum BallOutcome {
    /// The ball held the hits. This is the distance to the furthest.
    Done(f64),
    TooSmall,
    TooLarge,
}

/// Says that `Scratch::nearby` holds the leaves of `tree` within `reach` of the tile.
#[derive(Clone, Copy)]
struct Gathered {
    tree: TreeKey,
    reach: f64,
}

impl Nearest<'_> {
    /// Gathers the largest tree's leaves near the tile, unless there are too many.
    #[inline(never)]
    fn gather(
        &self,
        task: &Task,
        queries: &[NumberedPoint],
        reach: f64,
        scratch: &mut Scratch,
    ) -> Fallible<Option<Gathered>> {
        let Some(tree) = task.trees.iter().max_by_key(|tree| tree.len) else { return Ok(None) };
        dispatch!(task.level, simd => {
            let mut region = Primitive { core: Aabb::EMPTY, radius: 0.0 };
            for query in queries {
                let sector = self.points.checked(query.number as usize);
                region.include(&sector.bounding_primitive().core, reach);
            }
            let is_gathered = task.gather(simd, tree, &region, queries.len(), scratch)?;
            Ok(is_gathered.then_some(Gathered { tree: tree.key, reach }))
        })
    }

    /// Collects every shape in `sector`, and keeps the nearest `k`.
    #[inline(always)]
    fn look<S: Simd>(
        &self,
        simd: S,
        task: &Task,
        query: usize,
        sector: &Sector,
        gathered: Option<Gathered>,
        scratch: &mut Scratch,
    ) -> Fallible<BallOutcome> {
        let Scratch { list, nearby, ranking, distances, ignored, work, .. } = scratch;
        let around = NearestVisitor::new(sector, distances).beyond(self.points.ranges.least(query));
        let mut ranked = OrderedSearch::new(task, ignored, around, ranking, work);
        let gathered = gathered.filter(|it| sector.ball.radius <= it.reach).map(|it| it.tree);
        let most = 12 + self.k;
        for tree in &task.trees {
            with_form!(S: tree.key.kind, |form| {
            let reader = tree.reader(form);
            let probe = ranked.visitor.probe();
                            let leaves = if gathered == Some(tree.key) {
                                ranked.work.leaves += nearby.leaves.len() as u64;
                                Some(nearby.list_near(simd, form, &probe.near, list)?)
                                    .filter(|it| it.len() <= most)
                            } else {
                                reader.leaves(simd, probe, most, list, ranked.work)?
                            };
                            let Some(leaves) = leaves else { return Ok(BallOutcome::TooLarge) };
                            for leaf in leaves.iter().copied().map(Child) {
                                let slots = task.scope.slots(simd, tree, leaf);
                                ranked.visit(simd, &reader, leaf, slots)?;
                            }
                        });
        }
        if ranking.len() < self.k && sector.ball.radius < self.points.ranges.most(query) {
            return Ok(BallOutcome::TooSmall);
        }
        Ok(BallOutcome::Done(
            ranking.keep(simd, task.scope.index, self.k)?.unwrap_or(sector.ball.radius),
        ))
    }

    /// Runs a best-first search. Returns the distance to the k-th hit, or the range if there are
    /// fewer.
    #[inline(always)]
    fn search<S: Simd>(
        &self,
        simd: S,
        task: &Task,
        query: usize,
        sector: &Sector,
        scratch: &mut Scratch,
    ) -> Fallible<f64> {
        let Scratch { ranking, distances, ignored, work, .. } = scratch;
        let around = NearestVisitor::new(sector, distances).beyond(self.points.ranges.least(query));
        let mut ranked = OrderedSearch::new(task, ignored, around, ranking, work);
        Ok(ranked.search(simd, self.k, false)?.unwrap_or(sector.ball.radius))
    }

    #[inline(always)]
    fn answer_with<S: Simd>(
        &self,
        simd: S,
        task: &Task,
        queries: &[NumberedPoint],
        scratch: &mut Scratch,
        answers: &mut Answers,
    ) -> Fallible {
        // The distance to the k-th shape varies less as k grows.
        let allowance = 1.0 + 0.8 / (self.k as f64).sqrt();
        let mut expected = f64::INFINITY;
        let mut pause = 1;
        let mut gathered = None;
        let mut next_pause = PAUSE;
        let mut may_gather = queries.len() >= FEWEST;
        for query in queries.iter().map(|query| query.number as usize) {
            let sector = self.points.checked(query);
            scratch.ignored.find(&task.ignore, query, task.scope.index);
            let mut look = BallOutcome::TooSmall;
            if pause > 0 {
                pause -= 1;
            } else {
                // Round the radius to `float`, so that it cuts off the same shapes in both
                // precisions.
                let guess =
                    f64::from((expected * allowance).min(FAR) as f32).min(sector.ball.radius);
                look = self.look(simd, task, query, &sector.reaching(guess), gathered, scratch)?;
                if matches!(look, BallOutcome::TooLarge) {
                    pause = next_pause;
                    next_pause *= 2;
                } else {
                    next_pause = PAUSE;
                    if std::mem::take(&mut may_gather) {
                        gathered = self.gather(task, queries, GROWTH * guess, scratch)?;
                    }
                }
            }
            let depth = match look {
                BallOutcome::Done(depth) => depth,
                _ => self.search(simd, task, query, &sector, scratch)?,
            };
            expected = if expected.is_finite() {
                (depth + 3.0 * expected.min(2.0 * depth)) / 4.0
            } else {
                depth
            };
            scratch.ranking.close(task, query, answers)?;
        }
        Ok(())
    }
}

impl Executor for Nearest<'_> {
    fn answer(
        &self,
        task: &Task,
        queries: &[NumberedPoint],
        scratch: &mut Scratch,
        answers: &mut Answers,
    ) -> Fallible {
        queries.iter().for_each(|query| self.points.prefetch(query.number as usize));
        dispatch!(task.level, simd => self.answer_with(simd, task, queries, scratch, answers))
    }

    fn is_ordered(&self) -> bool {
        true
    }
}
