//! Picks the algorithm for a batch that has askers, or whose queries each want one nearest shape.
//! Where it pays, 16 queries run as one SIMD packet, through `brute_force` or `targets`.

use arrayvec::ArrayVec;
use fearless_simd::dispatch;

use super::{PastInputs, Queries, delivery};
use crate::base::error::{Fallible, Result};
use crate::base::host::Results;
use crate::base::sorting::SmallSort;
use crate::geometry::batch::NearestPoints;
use crate::geometry::{Kind, LANES};
use crate::query::askers::Askers;
use crate::query::brute_force::{self, BruteForce, Target};
use crate::query::executor::{Call, Scratch};
use crate::query::scope::Trees;
use crate::query::targets::Targeting;
use crate::query::waves::Jobs;
use crate::query::{QueryBatch, Space};

/// The groups of askers in a job.
const GROUPS: usize = 16;

/// The queries in a brute-force job.
const PICKS: usize = 512;

/// Packets pay only if the average leaf has at least this many askers.
const FEWEST_ASKERS: usize = 3;

impl Queries {
    #[inline(never)]
    pub(super) fn run_packets(
        &mut self,
        call: &Call,
        batch: &QueryBatch,
        past: Option<PastInputs>,
        out: &mut Results,
    ) -> Result<u64> {
        let Space { index, storage, .. } = call.space;
        let is_plain = past.is_none() && call.ignore.listed.is_none();
        let picks = batch.picks().filter(|_| is_plain && batch.len() >= LANES);
        if let Some(entities) = call.ignore.askers {
            self.askers.find(entities, index, &storage.records)?;
        }
        if let Some(nearest_points) = picks
            && self.list_for_brute_force(call, batch.len())?
        {
            return self.pick_by_brute_force(call, nearest_points, out);
        }
        let Some(entities) = call.ignore.askers else {
            return self.run_from_points(call, batch, past, out);
        };
        if let Some(nearest_points) = picks {
            self.askers.group(index)?;
            if self.askers.groups.len() * FEWEST_ASKERS <= entities.len() {
                nearest_points.ranges.check_first(entities.len())?;
                return Ok(self.pick_targets(call, nearest_points, out)?);
            }
        }
        let mut askers = std::mem::replace(&mut self.askers, Askers::new(self.workers.memory()));
        let located = askers.locate(batch, index).map_err(Into::into);
        let total = located.and_then(|batch| self.run_from_points(call, &batch, past, out));
        self.askers = askers;
        total
    }

    /// Builds a shortlist and returns true if the batch has one filter, which passes few enough
    /// entities for brute force.
    fn list_for_brute_force(&mut self, call: &Call, queries: usize) -> Fallible<bool> {
        let [filter] = call.filters else { return Ok(false) };
        let most = brute_force::MOST.min(queries / 4);
        self.shortlist.make(call.scope(filter), None, most, call.space.level)
    }

    /// Answers the batch from the shortlist that `list_for_brute_force` built.
    fn pick_by_brute_force(
        &mut self,
        call: &Call,
        nearest_points: &NearestPoints,
        out: &mut Results,
    ) -> Result<u64> {
        let Self { askers, workers, waves, shortlist, .. } = self;
        let Space { index: world, storage, realms, level } = call.space;
        let askers = call.ignore.askers.map(|_| &askers.places[..]);
        let count = nearest_points.realms.len();
        if askers.is_none() {
            realms.check_spaces(nearest_points.realms)?;
            nearest_points.points.check_finite(count, nearest_points.sector_options.ignored)?;
        }
        nearest_points.ranges.check_first(count)?;
        let memory = workers.memory();
        workers.cover(call.workers.count(), || Scratch::new(memory))?;
        let index = shortlist.scope(storage).index;
        let targets = shortlist.items().iter().filter_map(|item| {
            Some(Target {
                place: index.place(item.number())?,
                place_in_world: world.place(item.number())?,
                realm: item.key.realm,
            })
        });
        let mut targets: ArrayVec<Target, { brute_force::MOST }> = targets.collect();
        targets.sort_small_by_key(|it| (it.place.forest(), it.place.0));
        let forests: ArrayVec<_, { Kind::POSITIONED.len() }> = targets
            .chunk_by(|a, b| a.place.forest() == b.place.forest())
            .map(|own| (index.forest_of(own[0].place).tree_at(own[0].place), own))
            .collect();
        let realm = targets.first().map_or(0, |target| target.realm);
        let wants_distances = out.wants_distances();
        let brute_force =
            BruteForce { index, forests: &forests, world, nearest_points, askers, wants_distances };
        #[allow(unsafe_code)]
        // SAFETY: each query is in one job, and `Waves::run` gives jobs disjoint ranges.
        let deliver = unsafe { delivery(index, level, out) };
        Ok(waves.run(
            call.workers,
            workers,
            Jobs { count: count.div_ceil(PICKS), start: 0, capacity: out.capacity() },
            &|scratch, job, answers| {
                scratch.count_for(realm, realms);
                dispatch!(level, simd => {
                    for first in (job * PICKS..count).take(PICKS).step_by(LANES) {
                        brute_force.answer(simd, first, scratch, answers)?;
                    }
                    Ok(())
                })
            },
            &deliver,
        )?)
    }

    /// Answers the batch by packets. Call `Askers::group` first.
    fn pick_targets(
        &mut self,
        call: &Call,
        nearest_points: &NearestPoints,
        out: &mut Results,
    ) -> Fallible<u64> {
        let Self { askers, workers, waves, shortlist, are_rare, .. } = self;
        let Askers { groups, order, absent, .. } = &*askers;
        let (Space { storage, realms, level, .. }, memory) = (call.space, workers.memory());
        workers.cover(call.workers.count(), || Scratch::new(memory))?;
        shortlist.clear();
        are_rare.clear();
        for filter in call.filters {
            let most = groups.len().saturating_sub(shortlist.items().len() / 2);
            are_rare.push(shortlist.add(call.scope(filter), None, most, level)?)?;
        }
        if are_rare.contains(&true) {
            shortlist.build(level)?;
        }
        absent.iter().for_each(|&query| out.close(query as usize, 0, 0));

        let mut total = 0;
        let wants_distances = out.wants_distances();
        let wanted = out.wanted_ids();
        let groups = &**groups;
        let order = &**order;
        let are_rare = &**are_rare;
        for is_rare in [false, true].into_iter().filter(|is_rare| are_rare.contains(is_rare)) {
            let shortlist = is_rare.then(|| shortlist.scope(storage).index);
            let targeting =
                Targeting { call, nearest_points, are_rare, shortlist, wants_distances };
            #[allow(unsafe_code)]
            // SAFETY: each query is in one job, and `Waves::run` gives jobs disjoint ranges.
            let deliver = unsafe { delivery(targeting.index(), level, out) };
            total = waves.run(
                call.workers,
                workers,
                Jobs {
                    count: order.len().div_ceil(GROUPS),
                    start: total,
                    capacity: out.capacity(),
                },
                &|scratch, job, answers| {
                    let own = &order[job * GROUPS..order.len().min((job + 1) * GROUPS)];
                    let group = |key: &u64| &groups[*key as u32 as usize];
                    for ahead in order.iter().skip((job + 2) * GROUPS).take(GROUPS) {
                        targeting.prefetch(group(ahead), wanted);
                    }
                    dispatch!(level, simd => {
                        for in_realm in own.chunk_by(|a, b| group(a).realm == group(b).realm) {
                            let realm = group(&in_realm[0]).realm;
                            let mut trees = Trees::new();
                            scratch.count_for(realm, realms);
                            targeting.index().each_tree(realm, |tree| trees.push(tree));
                            for group in in_realm.iter().map(group) {
                                targeting.answer(simd, group, &trees, scratch, answers)?;
                            }
                        }
                        Ok(())
                    })
                },
                &deliver,
            )?;
        }
        Ok(total)
    }
}
