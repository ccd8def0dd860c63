//! Running a batch whose queries may share their work: those that entities ask, and those that each pick one nearest shape.

use arrayvec::ArrayVec;
use fearless_simd::dispatch;

use super::{Archive, Call, Queries, Scratch, delivery};
use crate::base::error::{Fallible, Result};
use crate::base::host::Results;
use crate::base::sorting::SmallSort;
use crate::geometry::batch::Lookouts;
use crate::geometry::{Kind, LANES};
use crate::query::askers::Askers;
use crate::query::handful::{self, Handful, Member};
use crate::query::scope::Trees;
use crate::query::targets::Targeting;
use crate::query::waves::Jobs;
use crate::query::{Question, Space};

/// The groups of askers in a job.
const GROUPS: usize = 16;

/// The queries in a job that pick from a handful.
const PICKS: usize = 512;

/// With fewer askers in the average group, it does not pay for them to share a search.
const FEWEST_NEIGHBOURS: usize = 3;

impl Queries {
    #[inline(never)]
    pub(super) fn run_together(
        &mut self,
        call: &Call,
        question: &Question,
        past: Option<Archive>,
        out: &mut Results,
    ) -> Result<u64> {
        let Space { index, storage, .. } = call.space;
        let is_plain = past.is_none() && call.ignore.listed.is_none();
        let picks = question.picks().filter(|_| is_plain && question.len() >= LANES);
        if let Some(entities) = call.ignore.askers {
            self.askers.find(entities, index, &storage.records)?;
        }
        if let Some(lookouts) = picks
            && self.list_handful(call, question.len())?
        {
            return self.pick_from_handful(call, lookouts, out);
        }
        let Some(entities) = call.ignore.askers else {
            return self.run_from_points(call, question, past, out);
        };
        if let Some(lookouts) = picks {
            self.askers.group(index)?;
            if self.askers.groups.len() * FEWEST_NEIGHBOURS <= entities.len() {
                lookouts.ranges.check_first(entities.len())?;
                return Ok(self.pick_targets(call, lookouts, out)?);
            }
        }
        let mut askers = std::mem::replace(&mut self.askers, Askers::new(self.workers.memory()));
        let located = askers.locate(question, index).map_err(Into::into);
        let total = located.and_then(|question| self.run_from_points(call, &question, past, out));
        self.askers = askers;
        total
    }

    /// If only a handful pass the one filter of so many queries, it makes a shortlist of those.
    fn list_handful(&mut self, call: &Call, queries: usize) -> Fallible<bool> {
        let [filter] = call.filters else { return Ok(false) };
        let most = handful::MOST.min(queries / 4);
        self.shortlist.make(call.scope(filter), None, most, call.space.level)
    }

    /// Follows `list_handful`.
    fn pick_from_handful(
        &mut self,
        call: &Call,
        lookouts: &Lookouts,
        out: &mut Results,
    ) -> Result<u64> {
        let Self { askers, workers, waves, shortlist, .. } = self;
        let Space { index: world, storage, realms, level } = call.space;
        let askers = call.ignore.askers.map(|_| &askers.places[..]);
        let count = lookouts.realms.len();
        if askers.is_none() {
            realms.check_spaces(lookouts.realms)?;
            lookouts.points.check_finite(count, lookouts.outlook.ignored)?;
        }
        lookouts.ranges.check_first(count)?;
        let memory = workers.memory();
        workers.cover(call.workers.count(), || Scratch::new(memory))?;
        let index = shortlist.scope(storage).index;
        let members = shortlist.items().iter().filter_map(|item| {
            Some(Member {
                place: index.place(item.number())?,
                place_in_world: world.place(item.number())?,
                realm: item.key.realm,
            })
        });
        let mut members: ArrayVec<Member, { handful::MOST }> = members.collect();
        members.sort_small_by_key(|it| (it.place.forest(), it.place.0));
        let forests: ArrayVec<_, { Kind::POSITIONED.len() }> = members
            .chunk_by(|a, b| a.place.forest() == b.place.forest())
            .map(|own| (index.forest_of(own[0].place).tree_at(own[0].place), own))
            .collect();
        let realm = members.first().map_or(0, |member| member.realm);
        let wants_distances = out.wants_distances();
        let handful =
            Handful { index, forests: &forests, world, lookouts, askers, wants_distances };
        Ok(waves.run(
            call.workers,
            workers,
            Jobs { count: count.div_ceil(PICKS), start: 0, capacity: out.capacity() },
            &|scratch, job, answers| {
                scratch.count_for(realm, realms);
                dispatch!(level, simd => {
                    for first in (job * PICKS..count).take(PICKS).step_by(LANES) {
                        handful.answer(simd, first, scratch, answers)?;
                    }
                    Ok(())
                })
            },
            &delivery(index, level, out),
        )?)
    }

    /// Answers the askers that have been grouped.
    fn pick_targets(
        &mut self,
        call: &Call,
        lookouts: &Lookouts,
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

        let (mut total, wants_distances, wanted) = (0, out.wants_distances(), out.wanted_ids());
        let (groups, order, are_rare) = (&**groups, &**order, &**are_rare);
        for is_rare in [false, true].into_iter().filter(|is_rare| are_rare.contains(is_rare)) {
            let shortlist = is_rare.then(|| shortlist.scope(storage).index);
            let targeting = Targeting { call, lookouts, are_rare, shortlist, wants_distances };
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
                            let (realm, mut trees) = (group(&in_realm[0]).realm, Trees::new());
                            scratch.count_for(realm, realms);
                            targeting.index().each_tree(realm, |tree| trees.push(tree));
                            for group in in_realm.iter().map(group) {
                                targeting.answer(simd, (group, &trees), scratch, answers)?;
                            }
                        }
                        Ok(())
                    })
                },
                &delivery(targeting.index(), level, out),
            )?;
        }
        Ok(total)
    }
}
