//! Ray queries. Alone, a ray searches the clusters in the order in which it enters them. Among bins,
//! it is followed a stretch at a time. Either way it stops soon after its first hit.

use fearless_simd::{Simd, dispatch};

use super::RayMode;
use super::asker::{Asker, Manner, Scratch};
use super::job::Job;
use super::order::Item;
use super::ranking::Ranking;
use super::tile::{Run, Tile};
use crate::base::error::Fallible;
use crate::geometry::batch::{Batch, Rays};
use crate::geometry::{Aabb, Beam, Bins, Cast, FAR, RoughProbe};
use crate::grid::Search;
use crate::storage::{Location, Storage};

/// A tile has room for rays that go this many times as far as a typical one.
const LEEWAY: f64 = 3.0;

/// For weighing a shortlist: about how many clusters a ray meets before it hits something.
const MET: usize = 256;

pub struct Casting<'a> {
    pub rays: &'a Rays<'a>,
    pub mode: RayMode,
}

/// One ray on its way.
struct Flight<'a> {
    mode: RayMode,
    test: Cast<'a>,
    ignored: Option<Location>,
    ranking: &'a mut Ranking,
    /// No hit further along is wanted.
    end: f64,
}

impl Flight<'_> {
    /// Returns whether the ray has got shorter.
    #[inline(always)]
    fn meet<S: Simd>(
        &mut self,
        simd: S,
        storage: &Storage,
        run: Run,
        bins: &[Bins],
    ) -> Fallible<bool> {
        let hits = self.test.hits(simd, run.lanes, run.slots);
        if hits == 0 {
            return Ok(false);
        }
        self.ranking.add(&run, bins, hits, self.test.distances, self.ignored)?;
        let first = if self.mode == RayMode::All { None } else { self.ranking.keep_first(storage) };
        self.end = first.unwrap_or(self.end);
        Ok(first.is_some())
    }

    /// Whether the answer is known, once all hits up to some distance are.
    #[inline(always)]
    fn is_over(&self, seen: f64) -> bool {
        self.end <= seen || self.mode == RayMode::Any && self.ranking.len() > 0
    }
}

impl Casting<'_> {
    #[inline(always)]
    fn search<S: Simd>(
        &self,
        simd: S,
        job: &Job,
        query: usize,
        scratch: &mut Scratch,
    ) -> Fallible<f64> {
        let Scratch { shortlist, ranking, distances, forks, work, .. } = scratch;
        let (scope, ray) = (&job.scope, self.rays.checked(query));
        let (storage, frame) = (scope.space.storage, &scope.realm.grid.frame);
        let mut probe = Beam::new(frame, &ray, job.slop(ray.origin));
        let crossed = || scope.realm.cells_near(&probe.bounds()).isqrt() * 2;
        let shortlist = shortlist.instead_of_search(scope, MET, crossed)?;
        let mut search = Search::new(scope.space.grids, scope.realm, shortlist, forks);
        ranking.clear();
        let (test, ignored) = (Cast::new(&ray, distances), job.ignored(query));
        let mut flight = Flight { mode: self.mode, test, ignored, ranking, end: ray.length };
        while !flight.is_over(-1.0)
            && let Some((member, _)) = search.next(simd, &probe, work)
        {
            let Some(run) = job.run(member) else { continue };
            work.count_run(run.lanes.len());
            if flight.meet(simd, storage, run, &[])? {
                probe.end_at(frame, flight.end);
            }
        }
        let end = flight.end;
        self.close(job, query, scratch).map(|()| end)
    }

    /// Returns false if the ray leaves the tile before its answer is known.
    #[inline(always)]
    fn follow<S: Simd>(
        &self,
        simd: S,
        job: &Job,
        query: usize,
        tile: &Tile,
        step: f64,
        scratch: &mut Scratch,
    ) -> Fallible<bool> {
        let Scratch { ranking, distances, looks: [look, ..], work, .. } = scratch;
        let (storage, frame) = (job.scope.space.storage, &job.scope.realm.grid.frame);
        let ray = self.rays.checked(query);
        ranking.clear();
        let (test, ignored, slop) =
            (Cast::new(&ray, distances), job.ignored(query), job.slop(ray.origin));
        let mut flight = Flight { mode: self.mode, test, ignored, ranking, end: ray.length };
        let mut from = 0.0;
        // The count only matters where a step is lost in rounding.
        for _ in 0..64 {
            let to = flight.end.min(from + step);
            let stretch = frame.rough(&ray.stretch(from, to, slop));
            if !tile.region.contains(&stretch) {
                break;
            }
            tile.look(simd, &stretch, || stretch, look);
            tile.each_run(
                storage,
                look,
                work,
                #[inline(always)]
                |run| flight.meet(simd, storage, run, tile.bins()).map(drop),
            )?;
            if flight.is_over(to) {
                return self.close(job, query, scratch).map(|()| true);
            }
            from = to;
        }
        Ok(false)
    }

    #[inline(always)]
    fn close(&self, job: &Job, query: usize, scratch: &mut Scratch) -> Fallible {
        if self.mode == RayMode::All {
            scratch.ranking.keep_all(job.scope.space.storage);
        }
        scratch.ranking.close(job, query, &mut scratch.answers)
    }
}

impl Asker for Casting<'_> {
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
        let pitch = tile.pitch();
        let step = (1.5 * depth).max(pitch / 2.0).min(1.5 * pitch);
        dispatch!(job.scope.space.level, simd => {
            for query in queries.iter().map(Item::index) {
                if !self.follow(simd, job, query, tile, step, scratch)? {
                    self.alone(job, query, scratch)?;
                }
            }
            Ok(())
        })
    }

    fn prefetch(&self, queries: &[Item]) {
        queries.iter().for_each(|query| self.rays.prefetch(query.index()));
    }

    #[inline(always)]
    fn region(&self, job: &Job, query: usize, depth: f64) -> Aabb {
        let ray = self.rays.checked(query);
        ray.stretch(0.0, ray.length.min(LEEWAY * depth).min(FAR), job.slop(ray.origin))
    }
}
