//! The last step of a resolve, in which what has been judged becomes what observers are told.

use std::cmp::Reverse;

use super::Resolving;
use super::judging::{ByChange, Outcome, Revision, Revisions};
use crate::base::error::Fallible;
use crate::base::workers::Workers;
use crate::interest::Interest;
use crate::interest::audience::{Audience, Known, Viewer};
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
    /// Does all of `publish` that can fail.
    pub(super) fn make_room(&mut self, space: Space, scratch: &mut Resolving) -> Fallible {
        let Resolving { looks, outcomes, leaves, .. } = scratch;
        let audience = &mut self.audience;
        let (mut entering, mut leaving, mut adopted, mut most_leaving) = (0, 0, 0, 0);
        for Outcome { viewer, revisions, .. } in outcomes.iter() {
            let mut own_leaving = revisions.leaving.len();
            let id = audience.viewers[*viewer].0;
            let Viewer { view, pairs, .. } = audience.viewers.at_mut(*viewer);
            let view = match looks.all[*viewer].earlier_view {
                None => view,
                Some(position) => {
                    own_leaving +=
                        audience.earlier_views.get(id).map_or(0, |heirlooms| heirlooms.len());
                    adopted += looks.earlier_views[position].len();
                    &mut looks.earlier_views[position]
                }
            };
            view.reserve(revisions.entering.len())?;
            pairs.reserve_total(if self.updates.is_on() {
                view.len() + revisions.entering.len()
            } else {
                0
            })?;
            entering += revisions.entering.len();
            leaving += own_leaving;
            most_leaving = most_leaving.max(own_leaving);
        }
        let records = &space.storage.records;
        audience.reserve((entering + adopted).min(records.in_use()), records.span())?;
        audience.cover_changes(&self.updates, records.span())?;
        audience.events[Direction::Entered as usize].reserve(entering)?;
        audience.events[Direction::Left as usize].reserve(leaving)?;
        audience.viewpoints.reserve_total(looks.viewpoints.len())?;
        leaves.reserve_total(most_leaving)
    }

    /// All leaves go before any enter, since a number may pass from one entity to another.
    pub(super) fn publish(&mut self, space: Space, workers: &Workers, scratch: &mut Resolving) {
        self.audience.events.iter_mut().for_each(|events| events.clear());
        self.prefetch_known(scratch, |revisions| &revisions.leaving);
        let rounds =
            if scratch.looks.earlier_views.is_empty() { &[false][..] } else { &[false, true] };
        for &has_earlier_view in rounds {
            for position in 0..scratch.outcomes.len() {
                let look = &scratch.looks.all[scratch.outcomes[position].viewer];
                if look.earlier_view.is_some() == has_earlier_view {
                    self.publish_leaves(space, position, scratch);
                }
            }
        }
        self.prefetch_known(scratch, |revisions| &revisions.entering);
        self.update_depths(space, !scratch.looks.earlier_views.is_empty());
        for outcome in scratch.outcomes.iter() {
            self.publish_enters(
                space,
                outcome.viewer,
                outcome.revisions(&scratch.workers).entering,
            );
        }

        let Resolving { looks, outcomes, workers: judged, positions, .. } = scratch;
        let (has_updates, observers) = (self.updates.is_on(), &self.observers);
        let (looks, outcomes, judged, positions) = (&*looks, &**outcomes, &**judged, &**positions);
        workers.for_each(self.audience.viewers.entries_mut(), JOB, |first, viewers| {
            for (position, (_, viewer)) in (first..).zip(viewers) {
                let (look, outcome) =
                    (&looks.all[position], &outcomes[positions[position] as usize]);
                viewer.revise(outcome.revisions(judged), has_updates);
                viewer.last_look = (!outcome.has_backlog && !look.is_spectator)
                    .then(|| (look.stance, look.viewpoints.clone()));
                viewer.view_of = observers.leader(look.observer).map(|leader| observers[leader].0);
            }
        });
        self.audience.viewpoints.clear();
        self.audience.viewpoints.extend_from_slice(&looks.viewpoints).expect("room was reserved");
        self.audience.resolves += 1;
        let observers = looks
            .all
            .iter()
            .filter(|look| look.viewpoints.is_empty() && !look.is_spectator && !self.has_sight)
            .map(|look| &self.observers[look.observer].1);
        self.viewpointless_answers +=
            observers.filter(|observer| !observer.had_viewpoint).count() as u64;
    }

    /// Asks for what is known of the entities of some revisions, if that will fit in the cache.
    fn prefetch_known(&self, scratch: &Resolving, pick: fn(&Revisions) -> &[Revision]) {
        let all = || scratch.workers.iter().flat_map(|worker| pick(&worker.revisions)).take(8192);
        all().for_each(|revision| self.audience.known.prefetch_position(revision.number));
        all().for_each(|revision| self.audience.known.prefetch_value(revision.number));
    }

    /// For the outcome at a position. Children leave before the parents that they had.
    fn publish_leaves(&mut self, space: Space, position: usize, scratch: &mut Resolving) {
        let outcome = scratch.outcomes[position].clone();
        scratch.leaves.clear();
        if let Some(position) = scratch.looks.all[outcome.viewer].earlier_view {
            self.adopt_earlier_view(space, outcome.viewer, position, scratch);
        }
        let (audience, leaves) = (&mut self.audience, &mut scratch.leaves);
        for &Revision { number, verdict } in outcome.revisions(&scratch.workers).leaving {
            let Known { entity, user_id, depth, .. } =
                Audience::release(&mut audience.known, &mut audience.gone, number);
            leaves.push_reserved(Leave(depth, Event { entity, user_id, reason: verdict.reason }));
        }
        audience.pairs -= outcome.revisions.leaving.len();
        if leaves.iter().any(|&Leave(depth, _)| depth > 0) {
            leaves.sort_unstable_by_key(|&Leave(depth, event)| {
                (Reverse(depth), event.entity, event.user_id)
            });
        }
        let events =
            audience.events[Direction::Left as usize].append(leaves.iter().map(|leave| leave.1));
        audience.viewers.at_mut(outcome.viewer).events[Direction::Left as usize] = events;
    }

    /// Gives a viewer what is still there of its earlier view, with no events, and lists the leaves of the rest.
    #[cold]
    fn adopt_earlier_view(
        &mut self,
        space: Space,
        viewer: usize,
        position: usize,
        scratch: &mut Resolving,
    ) {
        let audience = &mut self.audience;
        let heirlooms =
            audience.earlier_views.remove(audience.viewers[viewer].0).expect("it has one");
        for heirloom in heirlooms.iter() {
            let (entity, user_id, depth) = (heirloom.entity, heirloom.user_id, heirloom.depth);
            if heirloom.is_there(space) {
                audience.known.get_or_add(entity.number(), || Known {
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
        let Viewer { view, pairs, .. } = audience.viewers.at_mut(viewer);
        std::mem::swap(view, &mut scratch.looks.earlier_views[position]);
        audience.pairs += view.len();
        for number in view.numbers() {
            audience.known.get_mut(number).expect("it was just added").viewers += 1;
            if self.updates.is_on() {
                pairs.push_reserved(Pair::entered(number));
            }
        }
    }

    /// Follows the leaves, which go by the old ones.
    fn update_depths(&mut self, space: Space, are_all_stale: bool) {
        let (known, family, changes) =
            (&mut self.audience.known, &self.family, &self.tracking.changes);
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
    fn publish_enters(&mut self, space: Space, viewer: usize, entering: &[Revision]) {
        let (audience, family) = (&mut self.audience, &self.family);
        let events = entering.iter().map(|&Revision { number, verdict }| {
            let known = audience.known.get_or_add(number, || {
                let (entity, user_id) = space.ids(number);
                Known { entity, user_id, viewers: 0, depth: family.depth(space, number) }
            });
            known.viewers += 1;
            Event { entity: known.entity, user_id: known.user_id, reason: verdict.reason }
        });
        let events = audience.events[Direction::Entered as usize].append(events);
        audience.viewers.at_mut(viewer).events[Direction::Entered as usize] = events;
        audience.pairs += entering.len();
    }
}

impl Viewer {
    #[inline]
    fn revise(
        &mut self,
        ByChange { entering, leaving, staying }: ByChange<&[Revision]>,
        has_updates: bool,
    ) {
        // A bit for each number that leaves, modulo 64.
        let mut listed = 0u64;
        for revision in leaving {
            listed |= u64::from(self.view.remove(revision.number)) << (revision.number % 64);
        }
        if has_updates && listed != 0 {
            self.pairs.retain(|pair| {
                listed >> (pair.number % 64) & 1 == 0 || self.view.contains(pair.number)
            });
        }
        for revision in staying {
            self.view.set_sight(revision.number, revision.verdict.sight);
        }
        for revision in entering {
            self.view.insert(revision.number, revision.verdict.sight);
            if has_updates {
                self.pairs.push_reserved(Pair::entered(revision.number));
            }
        }
        if !leaving.is_empty() {
            self.view.tighten();
        }
    }
}
