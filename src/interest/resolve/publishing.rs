//! The last step of a resolve, which applies the transitions to the views and writes the events.
//!
//! `make_room` reserves all the memory first, so `publish` cannot fail.

use std::cmp::Reverse;

use super::ResolveScratch;
use super::evaluation::{ByTransition, Outcome, Transition, Transitions};
use crate::base::error::Fallible;
use crate::base::workers::Workers;
use crate::interest::Interest;
use crate::interest::clients::{Clients, KnownEntity, Viewer};
use crate::interest::events::{Direction, Event};
use crate::interest::reason::Reason;
use crate::interest::updates::Pair;
use crate::query::Space;

/// Viewers in a job.
const JOB: usize = 128;

/// An event, with the depth that its entity had at the last resolve.
#[derive(Clone, Copy)]
pub struct Leave(u8, Event);

impl Interest {
    /// Reserves all the memory that `publish` needs.
    pub(super) fn make_room(&mut self, space: Space, scratch: &mut ResolveScratch) -> Fallible {
        let ResolveScratch { samples, outcomes, leaves, .. } = scratch;
        let clients = &mut self.clients;
        let mut entering = 0;
        let mut leaving = 0;
        let mut adopted = 0;
        let mut most_leaving = 0;
        for Outcome { viewer, transitions, .. } in outcomes.iter() {
            let mut own_leaving = transitions.leaving.len();
            let id = clients.viewers[*viewer].0;
            let Viewer { view, pairs, .. } = clients.viewers.at_mut(*viewer);
            let view = match samples.all[*viewer].remembered_view {
                None => view,
                Some(position) => {
                    own_leaving += clients
                        .remembered_views
                        .get(id)
                        .map_or(0, |remembered_view| remembered_view.len());
                    adopted += samples.remembered_views[position].len();
                    &mut samples.remembered_views[position]
                }
            };
            view.reserve(transitions.entering.len())?;
            pairs.reserve_total(if self.updates.is_on() {
                view.len() + transitions.entering.len()
            } else {
                0
            })?;
            entering += transitions.entering.len();
            leaving += own_leaving;
            most_leaving = most_leaving.max(own_leaving);
        }
        let records = &space.storage.records;
        clients.reserve((entering + adopted).min(records.in_use()), records.span())?;
        clients.cover_changes(&self.updates, records.span())?;
        clients.events[Direction::Entered as usize].reserve(entering)?;
        clients.events[Direction::Left as usize].reserve(leaving)?;
        clients.viewpoints.reserve_total(samples.viewpoints.len())?;
        leaves.reserve_total(most_leaving)
    }

    /// All leaves are processed before any enter, because a number may pass from one entity to
    /// another.
    pub(super) fn publish(
        &mut self,
        space: Space,
        workers: &Workers,
        scratch: &mut ResolveScratch,
    ) {
        self.clients.events.iter_mut().for_each(|events| events.clear());
        self.prefetch_known(scratch, |transitions| &transitions.leaving);
        let rounds =
            if scratch.samples.remembered_views.is_empty() { &[false][..] } else { &[false, true] };
        for &has_remembered_view in rounds {
            for position in 0..scratch.outcomes.len() {
                let sample = &scratch.samples.all[scratch.outcomes[position].viewer];
                if sample.remembered_view.is_some() == has_remembered_view {
                    self.publish_leaves(space, position, scratch);
                }
            }
        }
        self.prefetch_known(scratch, |transitions| &transitions.entering);
        self.update_depths(space, !scratch.samples.remembered_views.is_empty());
        for outcome in scratch.outcomes.iter() {
            self.publish_enters(
                space,
                outcome.viewer,
                outcome.transitions(&scratch.workers).entering,
            );
        }

        let ResolveScratch { samples, outcomes, workers: evaluated, positions, .. } = scratch;
        let has_updates = self.updates.is_on();
        let observers = &self.observers;
        let samples = &*samples;
        let outcomes = &**outcomes;
        let evaluated = &**evaluated;
        let positions = &**positions;
        workers.for_each(self.clients.viewers.entries_mut(), JOB, |first, viewers| {
            for (position, (_, viewer)) in (first..).zip(viewers) {
                let sample = &samples.all[position];
                let outcome = &outcomes[positions[position] as usize];
                viewer.apply_transitions(outcome.transitions(evaluated), has_updates);
                viewer.last_sample = (!outcome.has_backlog && !sample.is_spectator)
                    .then(|| (sample.params, sample.viewpoints.clone()));
                viewer.view_of =
                    observers.leader(sample.observer).map(|leader| observers[leader].0);
            }
        });
        self.clients.viewpoints.clear();
        self.clients.viewpoints.extend_from_slice(&samples.viewpoints).expect("room was reserved");
        self.clients.resolves += 1;
        let observers = samples
            .all
            .iter()
            .filter(|sample| {
                sample.viewpoints.is_empty() && !sample.is_spectator && !self.has_sight
            })
            .map(|sample| &self.observers[sample.observer].1);
        self.viewpointless_answers +=
            observers.filter(|observer| !observer.had_viewpoint).count() as u64;
    }

    /// Prefetches the `KnownEntity` records for some transitions, up to a number that fits in the
    /// cache.
    fn prefetch_known(&self, scratch: &ResolveScratch, pick: fn(&Transitions) -> &[Transition]) {
        let all = || scratch.workers.iter().flat_map(|worker| pick(&worker.transitions)).take(8192);
        all().for_each(|transition| self.clients.known.prefetch_position(transition.number));
        all().for_each(|transition| self.clients.known.prefetch_value(transition.number));
    }

    /// Writes the leaves of the outcome at `position`. Children leave before the parents that they
    /// had.
    fn publish_leaves(&mut self, space: Space, position: usize, scratch: &mut ResolveScratch) {
        let outcome = scratch.outcomes[position].clone();
        scratch.leaves.clear();
        if let Some(position) = scratch.samples.all[outcome.viewer].remembered_view {
            self.adopt_remembered_view(space, outcome.viewer, position, scratch);
        }
        let clients = &mut self.clients;
        let leaves = &mut scratch.leaves;
        for &Transition { number, verdict } in outcome.transitions(&scratch.workers).leaving {
            let KnownEntity { entity, user_id, depth, .. } =
                Clients::release(&mut clients.known, &mut clients.gone, number);
            leaves.push_reserved(Leave(depth, Event { entity, user_id, reason: verdict.reason }));
        }
        clients.pairs -= outcome.transitions.leaving.len();
        if leaves.iter().any(|&Leave(depth, _)| depth > 0) {
            leaves.sort_unstable_by_key(|&Leave(depth, event)| {
                (Reverse(depth), event.entity, event.user_id)
            });
        }
        let events =
            clients.events[Direction::Left as usize].append(leaves.iter().map(|leave| leave.1));
        clients.viewers.at_mut(outcome.viewer).events[Direction::Left as usize] = events;
    }

    /// Moves the surviving entities of a remembered view into the viewer's view, with no events,
    /// and lists a leave for each of the others.
    #[cold]
    fn adopt_remembered_view(
        &mut self,
        space: Space,
        viewer: usize,
        position: usize,
        scratch: &mut ResolveScratch,
    ) {
        let clients = &mut self.clients;
        let remembered_view =
            clients.remembered_views.remove(clients.viewers[viewer].0).expect("it has one");
        for remembered in remembered_view.iter() {
            let entity = remembered.entity;
            let user_id = remembered.user_id;
            let depth = remembered.depth;
            if remembered.is_present(space) {
                clients.known.get_or_add(entity.number(), || KnownEntity {
                    entity,
                    user_id: space.ids(entity.number()).1,
                    viewers: 0,
                    depth,
                });
            } else {
                scratch.leaves.push_reserved(Leave(
                    depth,
                    Event { entity, user_id, reason: Reason::Despawned },
                ));
            }
        }
        let Viewer { view, pairs, .. } = clients.viewers.at_mut(viewer);
        std::mem::swap(view, &mut scratch.samples.remembered_views[position]);
        clients.pairs += view.len();
        for number in view.numbers() {
            clients.known.get_mut(number).expect("it was just added").viewers += 1;
            if self.updates.is_on() {
                pairs.push_reserved(Pair::entered(number));
            }
        }
    }

    /// Call this after the leaves, which are ordered by the old depths.
    fn update_depths(&mut self, space: Space, are_all_stale: bool) {
        let known = &mut self.clients.known;
        let family = &self.family;
        let changes = &self.tracking.changes;
        if are_all_stale || changes.is_everything {
            known.iter_mut().for_each(|(number, known)| known.depth = family.depth(space, number));
        } else {
            for &(number, _) in changes.entities.iter().filter(|(_, change)| change.is_altered) {
                known
                    .get_mut(number)
                    .into_iter()
                    .for_each(|known| known.depth = family.depth(space, number));
            }
        }
    }

    #[inline]
    fn publish_enters(&mut self, space: Space, viewer: usize, entering: &[Transition]) {
        let clients = &mut self.clients;
        let family = &self.family;
        let events = entering.iter().map(|&Transition { number, verdict }| {
            let known = clients.known.get_or_add(number, || {
                let (entity, user_id) = space.ids(number);
                KnownEntity { entity, user_id, viewers: 0, depth: family.depth(space, number) }
            });
            known.viewers += 1;
            Event { entity: known.entity, user_id: known.user_id, reason: verdict.reason }
        });
        let events = clients.events[Direction::Entered as usize].append(events);
        clients.viewers.at_mut(viewer).events[Direction::Entered as usize] = events;
        clients.pairs += entering.len();
    }
}

impl Viewer {
    #[inline]
    fn apply_transitions(
        &mut self,
        ByTransition { entering, leaving, staying }: ByTransition<&[Transition]>,
        has_updates: bool,
    ) {
        // A Bloom filter of the listed entities that leave, by number modulo 64.
        let mut listed = 0u64;
        for transition in leaving {
            listed |= u64::from(self.view.remove(transition.number)) << (transition.number % 64);
        }
        if has_updates && listed != 0 {
            self.pairs.retain(|pair| {
                let may_have_left = (listed >> (pair.number % 64)) & 1 != 0;
                !may_have_left || self.view.contains(pair.number)
            });
        }
        for transition in staying {
            self.view.set_visibility(transition.number, transition.verdict.visibility);
        }
        for transition in entering {
            self.view.insert(transition.number, transition.verdict.visibility);
            if has_updates {
                self.pairs.push_reserved(Pair::entered(transition.number));
            }
        }
        if !leaving.is_empty() {
            self.view.tighten();
        }
    }
}
