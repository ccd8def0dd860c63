//! Nearest queries. Alone, one searches the nearest clusters first. Among bins, it looks in a ball
//! that should just hold `k` shapes, judging by the query before it, and in a larger one if need be.

use fearless_simd::{Simd, dispatch};

use super::asker::{Asker, Manner, Scratch};
use super::job::Job;
use super::order::Item;
use super::ranking::Ranking;
use super::tile::{Run, Tile};
use crate::base::bits;
use crate::base::error::{Error, Fallible, Result, within};
use crate::base::limits::{self, SLOTS};
use crate::geometry::batch::{Batch, Lookouts};
use crate::geometry::{Aabb, Bins, FAR, Measure, RoughProbe, Sector, Volume};
use crate::grid::Search;
use crate::storage::Location;

/// A tile has room for balls that are this many times as large as a typical query needs.
const LEEWAY: f64 = 2.0;

pub struct Nearest<'a> {
    points: &'a Lookouts<'a>,
    k: usize,
}

impl<'a> Nearest<'a> {
    pub fn new(points: &'a Lookouts<'a>, k: usize) -> Result<Self> {
        if k == 0 {
            return Err(Error::argument("k", "is 0; ask for at least one"));
        } else if points.range.is_nan() || points.range < 0.0 {
            return Err(Error::argument("range", "is negative or NaN; use INFINITY for no limit"));
        }
        within("k", k, limits::NEAREST)?;
        Ok(Self { points, k })
    }

    /// Adds the shapes of a run that may be among the nearest.
    #[inline(always)]
    fn consider<S: Simd>(
        &self,
        simd: S,
        run: Run,
        bins: &[Bins],
        (sector, test): (&Sector, &mut Measure),
        ignored: Option<Location>,
        ranking: &mut Ranking,
    ) -> Fallible {
        let mut slots = sector.in_cone(simd, run.lanes, run.lanes.scan(simd, test) & run.slots);
        if bits::count(slots) > self.k + 12 {
            let wanted = self.k + usize::from(ignored.is_some());
            slots = test.distances.nearest(simd, run.lanes.kind(), slots, wanted);
        }
        ranking.add(&run, bins, slots, test.distances, ignored)
    }

    #[inline(always)]
    fn search<S: Simd>(
        &self,
        simd: S,
        job: &Job,
        query: usize,
        scratch: &mut Scratch,
    ) -> Fallible<f64> {
        let Scratch { answers, shortlist, ranking, distances, forks, work, .. } = scratch;
        let (scope, sector, ignored) = (&job.scope, self.points.checked(query), job.ignored(query));
        let (storage, frame) = (scope.space.storage, &scope.realm.grid.frame);
        let (mut probe, mut depth) = (sector.padded(job.rounded).probe(frame), self.points.range);
        let mut test = Measure::new(sector.ball.centre, depth, sector.ignored, distances);
        let shortlist = shortlist
            .instead_of_search(scope, self.k, || scope.realm.cells_near(&probe.bounds()))?;
        let mut search = Search::new(scope.space.grids, scope.realm, shortlist, forks);
        // How many hits there were when they were last put in order, and how many to wait for.
        let (mut ordered, mut enough) = (0, self.k);
        ranking.clear();
        while let Some((member, _)) = search.next(simd, &probe, work) {
            let Some(run) = job.run(member) else { continue };
            work.count_run(run.lanes.len());
            self.consider(simd, run, &[], (&sector, &mut test), ignored, ranking)?;
            if ranking.len() >= enough {
                depth = ranking.keep(simd, storage, self.k).unwrap_or(depth);
                (ordered, enough) = (self.k, self.k + 1 + self.k / 8);
                probe.reach(frame, sector.reaching(depth).padded(job.rounded).ball.radius);
                test.set_range(depth);
            }
        }
        if ranking.len() > ordered {
            depth = ranking.keep(simd, storage, self.k).unwrap_or(depth);
        }
        ranking.close(job, query, answers)?;
        Ok(depth)
    }

    /// Returns how far the query had to look, or `None` if that would be beyond the tile.
    #[inline(always)]
    fn look<S: Simd>(
        &self,
        simd: S,
        job: &Job,
        query: usize,
        tile: &Tile,
        mut guess: f64,
        scratch: &mut Scratch,
    ) -> Fallible<Option<f64>> {
        let Scratch { answers, ranking, distances, looks: [look, ..], work, .. } = scratch;
        let (sector, ignored) = (self.points.checked(query), job.ignored(query));
        let (storage, frame) = (job.scope.space.storage, &job.scope.realm.grid.frame);
        loop {
            // A radius that both precisions hold exactly cuts off the same shapes in each.
            let radius = f64::from(guess.clamp(1.0 / FAR, FAR) as f32).min(self.points.range);
            let ball = sector.reaching(radius).padded(job.rounded);
            let region = frame.rough(&ball.bounds());
            if !tile.region.contains(&region) || guess > FAR {
                return Ok(None);
            }
            let mut test = Measure::new(sector.ball.centre, radius, sector.ignored, distances);
            ranking.clear();
            tile.look(simd, &region, || ball.probe(frame), look);
            tile.each_run(
                storage,
                look,
                work,
                #[inline(always)]
                |run| {
                    self.consider(simd, run, tile.bins(), (&sector, &mut test), ignored, ranking)?;
                    if ranking.len() > 2 * self.k + SLOTS {
                        ranking
                            .keep(simd, storage, self.k)
                            .into_iter()
                            .for_each(|depth| test.set_range(depth));
                    }
                    Ok(())
                },
            )?;
            if ranking.len() >= self.k || radius == self.points.range {
                let depth = ranking.keep(simd, storage, self.k).unwrap_or(radius);
                return ranking.close(job, query, answers).map(|()| Some(depth));
            }
            guess = (radius * if ranking.len() * 2 >= self.k { 1.4 } else { 2.0 })
                .max(tile.pitch() / 16.0);
        }
    }
}

impl Asker for Nearest<'_> {
    fn manner(&self) -> Option<Manner> {
        Some(Manner::Search)
    }

    fn alone(&self, job: &Job, query: usize, scratch: &mut Scratch) -> Fallible<f64> {
        dispatch!(job.scope.space.level, simd => self.search(simd, job, query, scratch))
    }

    fn together(
        &self,
        job: &Job,
        queries: &[Item],
        tile: &Tile,
        depth: f64,
        scratch: &mut Scratch,
    ) -> Fallible {
        // The distance to the k-th shape varies less as k grows.
        let (allowance, mut expected) = (1.0 + 0.8 / (self.k as f64).sqrt(), depth);
        dispatch!(job.scope.space.level, simd => {
            for query in queries.iter().map(Item::index) {
                let depth = match self.look(simd, job, query, tile, expected * allowance, scratch)? {
                    Some(depth) => depth,
                    None => self.alone(job, query, scratch)?,
                };
                expected = (depth + 3.0 * expected.min(2.0 * depth)) / 4.0;
            }
            Ok(())
        })
    }

    fn prefetch(&self, queries: &[Item]) {
        queries.iter().for_each(|query| self.points.prefetch(query.index()));
    }

    #[inline(always)]
    fn region(&self, job: &Job, query: usize, depth: f64) -> Aabb {
        let radius = (LEEWAY * depth).min(self.points.range);
        self.points.checked(query).reaching(radius).padded(job.rounded).bounds()
    }
}
