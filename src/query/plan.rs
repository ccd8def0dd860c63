//! Choosing how to answer the queries of one part of a batch.
//!
//! A few are answered alone, as a sample of what that costs. If the rest lie close enough together,
//! they share one gather: **by bins** if copying the shapes pays, and otherwise **by clusters**, in
//! groups so small that each query can test all the boxes. Every choice goes by counts, so it is the
//! same on every machine. Costs are in the time that testing one point takes.

use arrayvec::ArrayVec;
use glam::{DVec3, Vec3A};

use super::answers::Outlet;
use super::asker::{Asker, GROUP, Manner, Scratch};
use super::job::Job;
use super::order::{Item, cut};
use super::tile::{CLUSTERS, Tile};
use crate::base::error::Fallible;
use crate::geometry::{Kind, Lattice, RoughBox};
use crate::grid::Work;

/// The queries in a large part.
pub const PART: usize = 640;

/// Lone queries are delivered once they have this many hits, while those are in the cache.
const DELIVERY: u64 = 512;

/// Fewer queries than this share nothing, and fewer than `BINNED` no bins.
pub const FEW: usize = 6;
const BINNED: usize = 24;

/// Starting on a cluster, starting on a row of bins, and the steps of a search.
const CLUSTER: f64 = 40.0;
const ROW: f64 = 50.0;
const SEARCH: f64 = 1500.0;

/// Putting shapes in bins: for each cluster, for each shape in it, and for each that is taken.
const BINNING: [f64; 3] = [120.0, 4.0, 30.0];

/// Bins that hold more than this are not worth using.
const CROWDED: usize = 256;

/// What a query cost alone, on average.
#[derive(Clone, Copy)]
struct Sample {
    manner: Manner,
    depth: f64,
    cells: f64,
    clusters: f64,
    hits: f64,
    cost: f64,
}

/// The space that some queries need.
struct Demand {
    region: RoughBox,
    /// The mean size of one query's, and the greatest.
    mean: Vec3A,
    most: Vec3A,
}

impl Demand {
    fn of(queries: &[Item]) -> Self {
        let (mut region, mut sum, mut most) = (RoughBox::EMPTY, Vec3A::ZERO, Vec3A::ZERO);
        for bounds in queries.iter().map(Item::bounds) {
            (region, sum, most) =
                (region.union(&bounds), sum + bounds.size(), most.max(bounds.size()));
        }
        Self { region, mean: sum / queries.len() as f32, most }
    }

    /// The least that bins can cost each of some queries, if the region is as dense as their hits say.
    fn least_binning(&self, count: usize, hits: f64) -> f64 {
        let volumes =
            (self.region.size() / self.mean.max(Vec3A::splat(1e-12))).as_dvec3().element_product();
        hits * volumes * BINNING[2] / count as f64 + 2.0 * (ROW + hits)
    }
}

type Lattices = ArrayVec<Lattice, { Kind::POSITIONED.len() }>;

pub struct Planner<'a, 'o, 'r> {
    pub asker: &'a dyn Asker,
    pub job: &'a Job<'a>,
    pub scratch: &'a mut Scratch,
    pub tile: &'a mut Tile,
    pub outlet: &'a mut Outlet<'o, 'r>,
}

impl Planner<'_, '_, '_> {
    /// `spare` is as long.
    pub fn answer(&mut self, queries: &mut [Item], spare: &mut [Item]) -> Fallible {
        self.scratch.enter(&self.job.scope, queries.len());
        let (manner, count) = match self.asker.manner() {
            Some(Manner::Overlap) if queries.len() >= FEW => {
                (Manner::Overlap, 1 + queries.len().ilog2() as usize / 3)
            }
            Some(Manner::Search) if queries.len() >= 2 * BINNED => (Manner::Search, 9),
            _ => return self.each_alone(queries),
        };
        (1..count).for_each(|taken| queries.swap(taken, taken * queries.len() / count));
        let sample = self.sample(&queries[..count], manner)?;
        if manner == Manner::Search {
            if self.looks_too_far(queries, &sample) {
                return self.each_alone(&queries[count..]);
            }
            for query in &mut queries[count..] {
                let region = self.asker.region(self.job, query.index(), sample.depth);
                *query = Item::new(query.index(), self.job.scope.realm.grid.frame.rough(&region));
            }
        }
        self.share(&mut queries[count..], &mut spare[count..], &sample, true)
    }

    fn alone(&mut self, query: &Item) -> Fallible<f64> {
        let depth = self.asker.alone(self.job, query.index(), self.scratch)?;
        if self.scratch.answers.total >= DELIVERY {
            self.scratch.work.hits +=
                self.outlet.take(&self.job.scope.space, &mut self.scratch.answers, &[])?;
        }
        Ok(depth)
    }

    fn each_alone(&mut self, queries: &[Item]) -> Fallible {
        queries.chunks(GROUP).try_for_each(|group| {
            self.asker.prefetch(group);
            group.iter().try_for_each(|query| self.alone(query).map(drop))
        })
    }

    fn sample(&mut self, queries: &[Item], manner: Manner) -> Fallible<Sample> {
        let (before, found) = (self.scratch.work, self.outlet.total + self.scratch.answers.total);
        let mut depths: ArrayVec<f64, 9> =
            queries.iter().map(|query| self.alone(query)).collect::<Fallible<_>>()?;
        depths.sort_unstable_by(f64::total_cmp);
        let mean = |of: fn(&Work) -> u64| {
            (of(&self.scratch.work) - of(&before)) as f64 / queries.len() as f64
        };
        let hits =
            (self.outlet.total + self.scratch.answers.total - found) as f64 / queries.len() as f64;
        let (cells, clusters) = (mean(|work| work.cells), mean(|work| work.runs));
        let tests = clusters * CLUSTER + mean(|work| work.entities);
        let cost = if manner == Manner::Search { SEARCH + 2.0 * tests } else { tests };
        Ok(Sample { manner, depth: depths[depths.len() / 2], cells, clusters, hits, cost })
    }

    /// Whether only looking at the clusters that one search may need costs more than all of them.
    fn looks_too_far(&self, queries: &[Item], sample: &Sample) -> bool {
        let realm = self.job.scope.realm;
        let region = self.asker.region(self.job, queries[0].index(), sample.depth);
        let share =
            realm.cells_near(&realm.grid.frame.rough(&region)) as f64 / realm.cells().max(1) as f64;
        share * realm.clusters() as f64 * 8.0 * BINNING[0] > queries.len() as f64 * sample.cost
    }

    /// Answers queries as one tile, or else cuts them into smaller groups and tries again.
    fn share(
        &mut self,
        queries: &mut [Item],
        spare: &mut [Item],
        sample: &Sample,
        mut may_bin: bool,
    ) -> Fallible {
        let (count, scope) = (queries.len(), &self.job.scope);
        may_bin &= count >= BINNED;
        if count < FEW / 2 || sample.manner == Manner::Search && !may_bin {
            return self.each_alone(queries);
        }
        let demand = Demand::of(queries);
        if let Some(usual) = self.set_aside_outsized(queries, &demand) {
            self.share(&mut queries[..usual], &mut spare[..usual], sample, may_bin)?;
            return self.share(&mut queries[usual..], &mut spare[usual..], sample, may_bin);
        }
        may_bin &= sample.manner == Manner::Search
            || demand.least_binning(count, sample.hits) < sample.cost;
        let is_dense = 2.0 * scope.realm.cells_near(&demand.region) as f64
            <= count as f64 * sample.cells.max(1.0);
        let mut parts = count / if is_dense { GROUP } else { 8 };
        if is_dense && (may_bin || count < 4 * GROUP) {
            let Scratch { shortlist, work, .. } = &mut *self.scratch;
            self.asker.prefetch(&queries[..count.min(GROUP)]);
            self.tile.nearby.gather(scope, &demand.region, shortlist, work)?;
            self.tile.reset(scope.space.storage, demand.region);
            let lattices =
                if may_bin { self.lattices(count, &demand, sample) } else { Lattices::new() };
            // Each query tests all the boxes of its tile.
            let (gathered, most) = (
                self.tile.nearby.clusters().len(),
                (16 + (6.0 * sample.clusters) as usize).min(CLUSTERS),
            );
            may_bin = !lattices.is_empty();
            let is_tile = may_bin || sample.manner == Manner::Overlap && gathered <= most;
            if is_tile && self.together(queries, spare, &lattices, sample)? {
                return Ok(());
            }
            parts = if may_bin { 4 } else { (4 * gathered / most).min(count / FEW) };
        }
        if parts <= 1 {
            return self.each_alone(queries);
        }
        let mut parts = cut(queries, spare, parts, &scope.realm.extent);
        parts.try_for_each(|part| {
            self.share(&mut spare[part.clone()], &mut queries[part], sample, may_bin)
        })
    }

    /// If some queries are far larger than the rest, moves them to the end and says where they start.
    fn set_aside_outsized(&self, queries: &mut [Item], demand: &Demand) -> Option<usize> {
        let (axes, limit) = (self.job.scope.realm.grid.axes(), demand.mean * 4.0);
        let limit = if axes.any() {
            DVec3::select(axes, limit.as_dvec3(), DVec3::INFINITY).as_vec3a()
        } else {
            limit
        };
        if demand.most.cmple(limit).all() {
            return None;
        }
        let mut usual = 0;
        for at in 0..queries.len() {
            if queries[at].bounds().size().cmple(limit).all() {
                queries.swap(usual, at);
                usual += 1;
            }
        }
        Some(usual).filter(|&usual| usual > 0)
    }

    /// The bins for each kind of shape nearby, or none if they would not pay.
    fn lattices(&self, count: usize, demand: &Demand, sample: &Sample) -> Lattices {
        let (scope, searches) = (&self.job.scope, sample.manner == Manner::Search);
        let (frame, mut lattices, mut cost) = (&scope.realm.grid.frame, Lattices::new(), 0.0);
        // A search looks at a part of its region at a time, and its tests are dearer.
        let (look, dearness) = if searches { (0.5, 3.0) } else { (1.0, 1.0) };
        for contents in self.tile.contents(scope.space.storage) {
            let inside = f64::from(contents.inside);
            let Some(lattice) =
                Lattice::new(contents.kind, &frame.host_box(&contents.bounds), inside as usize)
            else {
                return Lattices::new();
            };
            let (rows, share) = lattice.look(demand.mean.as_dvec3() * (look / frame.scale));
            let binning = DVec3::new(contents.clusters as f64, contents.entities as f64, inside)
                .dot(BINNING.into());
            cost += binning / count as f64 + (rows * ROW + share * inside) * dearness;
            lattices.push(lattice);
        }
        if cost < sample.cost { lattices } else { Lattices::new() }
    }

    /// Answers the queries from what is nearby, unless the bins turn out too crowded.
    fn together(
        &mut self,
        queries: &mut [Item],
        spare: &mut [Item],
        lattices: &[Lattice],
        sample: &Sample,
    ) -> Fallible<bool> {
        let (job, tile) = (self.job, &mut *self.tile);
        let wanted =
            if sample.manner == Manner::Overlap { job.wants_ids } else { Default::default() };
        let mut queries = queries;
        if sample.manner == Manner::Search {
            tile.nearby.prefetch_ids(job.scope.space.storage, job.wants_ids);
        }
        if !lattices.is_empty() {
            if tile.bin(&job.scope, lattices, [wanted.entities, wanted.user_ids])? > CROWDED
                || tile.nearby.clusters().len() > CLUSTERS
            {
                return Ok(false);
            }
            // Neighbours find their bins in the cache, and a search judges by the one before it.
            drop(cut(queries, spare, queries.len() / 16, &tile.region));
            queries = spare;
        }
        tile.nearby.prefetch_shapes(job.scope.space.storage);
        tile.nearby.prefetch_ids(job.scope.space.storage, wanted);
        for (first, group) in (0..).step_by(GROUP).zip(queries.chunks(GROUP)) {
            self.asker
                .prefetch(&queries[first + group.len()..queries.len().min(first + 2 * GROUP)]);
            self.asker.together(job, group, tile, sample.depth, self.scratch)?;
            self.scratch.work.hits +=
                self.outlet.take(&job.scope.space, &mut self.scratch.answers, tile.bins())?;
        }
        Ok(true)
    }
}
