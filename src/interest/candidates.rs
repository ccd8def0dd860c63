//! One observer's view: what it saw, then all that it may see, then what the rules leave of that, and the difference.

use fearless_simd::Simd;

use super::Interest;
use super::events::Change;
use super::facts::Facts;
use super::judge::Judge;
use super::moves::Landing;
use super::observers::Observer;
use super::prepared::Prepared;
use super::reason::Reason;
use super::resolver::Resolver;
use super::view::View;
use crate::base::bits;
use crate::base::error::Fallible;
use crate::storage::{Entity, NO_REALM, Storage};

impl Interest {
    /// Puts what an observer saw at the last resolve in the slots where it is now, and publishes the
    /// leaves of what was despawned.
    #[inline(always)]
    pub(super) fn carry_over(
        &self,
        storage: &Storage,
        prepared: &Prepared,
        observer: &Observer,
        resolver: &mut Resolver,
    ) -> Fallible {
        let (Resolver { view, edge: moved, out, .. }, seen) =
            (resolver, self.masks(&observer.outcome.seen));
        moved.clear();
        moved.reserve(seen.len())?;
        let (mut pen, mut moving) = (view.pen(), moved.appender());
        for &(id, slots) in seen {
            let departed = slots & prepared.moves.departed(id);
            pen.touch(id).before = slots & !departed;
            moving.push_if(departed != 0, (id, departed));
        }
        drop(moving);
        let left = &mut out.changes[Change::Left as usize];
        for &(id, slots) in moved.iter() {
            for slot in bits::ones(slots) {
                match prepared.moves.landing(id.slot(slot)) {
                    Landing::Alive(now) => pen.touch(now.cluster()).before |= now.bit(),
                    Landing::Dead(position) => {
                        let departure = &storage.journal(self.journal).departures()[position];
                        left.reserve(1)?;
                        left.push_reserved(departure.entity, departure.user_id, Reason::Despawned);
                    }
                }
            }
        }
        for &(entity, user_id) in observer.inherited.iter() {
            match storage.find_committed(entity) {
                Some(at) => pen.touch(at.cluster()).before |= at.bit(),
                None => left
                    .reserve(1)
                    .map(|()| left.push_reserved(entity, user_id, Reason::Despawned))?,
            }
        }
        Ok(())
    }
}

impl<'a> Judge<'a> {
    /// Finds what an observer sees. `next` gives those that are resolved after it.
    #[inline(always)]
    pub fn fill_view<S: Simd>(
        &self,
        simd: S,
        prepared: &Prepared,
        next: impl Iterator<Item = Judge<'a>> + Clone,
        resolver: &mut Resolver,
    ) -> Fallible {
        for viewpoint in self.viewpoints {
            self.look(simd, prepared, viewpoint, next.clone(), resolver)?;
        }
        if self.sees_everything() {
            self.add_everything(&mut resolver.view)?;
        }
        self.add_placeless(prepared, &mut resolver.view);
        if !prepared.allies.is_empty() && !self.viewpoints.is_empty() {
            self.add_allies(prepared, &mut resolver.view);
        }
        // Otherwise the rules would leave every candidate.
        if prepared.has_rules
            || !self.observer.exceptions.is_empty()
            || self.observer.teams == Some(0)
        {
            self.apply_rules(resolver)?;
        }
        if !prepared.beacons.is_empty() {
            self.viewpoints.iter().for_each(|viewpoint| {
                self.look_at_beacons(prepared, viewpoint, &mut resolver.view)
            });
        }
        if self.options.enter_budget > 0 {
            self.apply_budget(resolver)?;
        }
        if self.rules.family.is_empty() && self.options.bands.is_empty() {
            Ok(())
        } else {
            self.descend(resolver)
        }
    }

    /// The candidates for rule 9.
    fn add_everything(&self, view: &mut View) -> Fallible {
        let (storage, index, filter) = (self.space.storage, self.space.grids, &self.options.filter);
        if let Some(realm) = index.realms.find(self.observer.realm) {
            index.each_cluster(realm, |id| view.see(id, filter.mask(storage, id, &storage[id])));
        } else if self.observer.realm == NO_REALM {
            filter.each_cluster(
                storage,
                |table| table.is_positioned(),
                |id, slots| {
                    view.see(id, slots);
                    Ok(())
                },
            )?;
        }
        Ok(())
    }

    /// The candidates for rule 10 that need not be in range.
    #[inline(never)]
    fn add_allies(&self, prepared: &Prepared, view: &mut View) {
        for (position, realm) in self.realms().enumerate() {
            if !self.realms().take(position).any(|earlier| earlier == realm) {
                prepared
                    .allies
                    .each(realm, self.observer.team_mask(), |id, slots| view.see(id, slots));
            }
        }
    }

    /// The candidates for rules 6 and 8.
    #[inline(always)]
    fn add_placeless(&self, prepared: &Prepared, view: &mut View) {
        prepared.everywhere.iter().for_each(|&(id, slots)| view.see(id, slots));
        if self.sees_everything() && self.observer.realm == NO_REALM {
            prepared.confined.iter().for_each(|&(_, id, slots)| view.see(id, slots));
        } else if !prepared.confined.is_empty() {
            self.realms()
                .flat_map(|realm| prepared.confined_to(realm))
                .for_each(|&(_, id, slots)| view.see(id, slots));
        }
    }

    /// Adds the candidates for rules 1 and 3, and leaves of all only those that are seen without a parent.
    #[inline(always)]
    fn apply_rules(&self, Resolver { view, known, exceptions, .. }: &mut Resolver) -> Fallible {
        let mut outcome = Ok(());
        let own = exceptions.len() - self.observer.exceptions.len();
        self.each_forced(
            exceptions[own..].iter().copied(),
            #[inline(always)]
            |rule, at, has_relatives| {
                outcome = outcome.and_then(|()| view.force(rule, at));
                view.at(at.cluster()).settled |=
                    u64::from(!has_relatives && self.options.bands.is_empty()) << at.slot();
            },
        );
        exceptions.truncate(own);
        outcome?;
        for position in 0..view.clusters.len() {
            let id = view.clusters[position];
            let candidates = view.get(id).now;
            if candidates != 0 {
                let forced = view.forced(id);
                let facts = if candidates & !forced.any() == 0 {
                    &Facts::NONE
                } else {
                    known.facts(self, id)?
                };
                view.at(id).now =
                    self.allowed(&self.rule(facts, forced, candidates), candidates, 0);
            }
        }
        Ok(())
    }

    /// Publishes the masks of a finished view, and its events with their locations.
    #[inline(always)]
    pub fn publish(&self, prepared: &Prepared, resolver: &mut Resolver) -> Fallible {
        let Resolver { view, known, edge: changed, out, .. } = resolver;
        changed.clear();
        changed.reserve(view.clusters.len())?;
        out.masks.reserve(view.clusters.len())?;
        let (mut seen, mut differing, mut counts) =
            (out.masks.appender(), changed.appender(), [0; 2]);
        for &id in view.clusters.iter() {
            let (before, now) = (view.get(id).before, view.get(id).now);
            seen.push_if(now != 0, (id, now));
            differing.push_if(now != before, (id, now ^ before));
            counts =
                [counts[0] + bits::count(now & !before), counts[1] + bits::count(before & !now)];
        }
        drop((seen, differing));
        out.changes.iter_mut().zip(counts).try_for_each(|(events, count)| events.reserve(count))?;
        for &(id, slots) in changed.iter() {
            let before = view.get(id).before;
            let mut push = |reason, slot: usize| {
                out.changes[(before >> slot & 1) as usize].push_reserved(
                    Entity(id.slot(slot).0.into()),
                    0,
                    reason,
                );
            };
            if let Some(trigger) = &self.observer.trigger {
                bits::ones(slots)
                    .for_each(|slot| push(self.trigger_reason(trigger, id.slot(slot)), slot));
            } else {
                let facts =
                    if prepared.has_rules { *known.facts(self, id)? } else { self.plain_facts(id) };
                self.rule(&facts, view.forced(id), slots).each(slots, push);
            }
        }
        Ok(())
    }
}
