//! The ten rules, each stated once, for the slots of one cluster and one observer. A resolve, the reason
//! on an event and an explanation all go by this.

use super::facts::Facts;
use super::judge::Judge;
use super::reason::Reason;
use super::rules::{NO_TEAM, exception};
use crate::base::bits;
use crate::storage::{Entity, Location, NO_REALM};

/// The slots that are owned, hidden and shown, in that order.
#[derive(Clone, Copy, Default)]
pub struct Forced([u64; 3]);

impl Forced {
    #[inline(always)]
    pub fn any(&self) -> u64 {
        self.0[0] | self.0[1] | self.0[2]
    }

    #[inline(always)]
    pub fn add(&mut self, rule: Reason, at: Location) {
        self.0[rule as usize - 1] |= at.bit();
    }
}

/// What an observer owns, was shown or had hidden.
#[derive(Clone, Copy)]
pub struct Exception {
    at: Option<Location>,
    node: Option<u32>,
    bits: u8,
}

/// A child or a beacon that passes the filter. These lie far apart, so each has what is left for the rules
/// to go by, and its cluster need not be looked at.
#[derive(Clone, Copy)]
pub struct Single {
    pub at: Location,
    /// None if it is private.
    pub teams: u64,
    pub is_parent: bool,
    /// A bit for each band in which it is due.
    pub turns: u8,
}

/// For each rule, the slots for which it is the first that applies.
pub struct Ruling([u64; Reason::BY_NUMBER.len()]);

impl Ruling {
    #[inline(always)]
    pub fn by(&self, rule: Reason) -> u64 {
        self.0[rule as usize]
    }

    /// Shows each of some slots with its rule.
    #[inline(always)]
    pub fn each(&self, slots: u64, mut visit: impl FnMut(Reason, usize)) {
        let by_distance = self.by(Reason::Distance);
        bits::ones(slots & by_distance).for_each(|slot| visit(Reason::Distance, slot));
        if slots & !by_distance != 0 {
            for rule in Reason::BY_NUMBER.into_iter().flatten() {
                bits::ones(slots & !by_distance & self.by(rule)).for_each(|slot| visit(rule, slot));
            }
        }
    }
}

impl Judge<'_> {
    /// Rules on some slots of a committed cluster.
    #[inline(always)]
    pub fn rule(
        &self,
        facts: &Facts,
        Forced([owned, hidden, shown]): Forced,
        mut slots: u64,
    ) -> Ruling {
        let all_if = |condition: bool| 0u64.wrapping_sub(condition.into());
        let teammates = self.rules.teammates(self.space.storage, facts.teams, self.observer.teams);
        let allies = self.rules.allies.filter(|_| facts.allies.slots != 0);
        let allies = allies.map_or(0, |mark| {
            self.space.storage.marks[mark].having(facts.allies, self.observer.team_mask())
        });
        let is_elsewhere = match self.realms().next() {
            Some(_) => !self.realms().any(|realm| realm == facts.realm),
            // Rule 9 decides on what has a position.
            None => !facts.is_positioned && !self.sees_everything(),
        };
        let needs_parent = facts.attached | (facts.stranded & !facts.global);
        let rules = [
            (Reason::Hidden, hidden),
            (Reason::Owned, owned),
            (Reason::Shown, shown),
            (Reason::Filtered, !(facts.passing & teammates)),
            (Reason::Private, facts.private),
            (Reason::Detached, needs_parent & !facts.children),
            (Reason::Parent, facts.children),
            (Reason::Global, facts.global | all_if(facts.realm == NO_REALM)),
            (Reason::Realm, all_if(is_elsewhere)),
            (Reason::Unpositioned, all_if(!facts.is_positioned)),
            (Reason::NoViewpoint, all_if(self.viewpoints.is_empty())),
            (Reason::Ally, allies),
            (Reason::Distance, u64::MAX),
        ];
        let mut decided = [0; _];
        for (rule, applies) in rules {
            (decided[rule as usize], slots) = (applies & slots, slots & !applies);
        }
        Ruling(decided)
    }

    /// Whether rules 1 to 4 leave the decision on a child or a beacon to later ones.
    #[inline(always)]
    pub fn is_open(&self, single: &Single, forced: Forced) -> bool {
        let shares_a_team = single.teams & self.observer.team_mask() != 0;
        let has_no_team = (single.teams == NO_TEAM) & self.observer.teams.is_none();
        (forced.any() & single.at.bit() == 0) & (shares_a_team | has_no_team)
    }

    /// The slots that a ruling lets the observer see, given those that are in range and those whose
    /// parents it sees.
    #[inline(always)]
    pub fn allowed(&self, ruling: &Ruling, in_range: u64, with_parent: u64) -> u64 {
        let always =
            [Reason::Owned, Reason::Shown, Reason::Global, Reason::Unpositioned, Reason::Ally];
        let spectated = if self.sees_everything() { ruling.by(Reason::NoViewpoint) } else { 0 };
        always.into_iter().fold(spectated, |seen, rule| seen | ruling.by(rule))
            | ruling.by(Reason::Parent) & with_parent
            | ruling.by(Reason::Distance) & in_range
    }

    /// The observer's exceptions, with their entities looked up.
    #[inline(always)]
    pub fn exceptions(&self) -> impl Iterator<Item = Exception> {
        self.observer.exceptions.iter().map(|&(entity, bits)| Exception {
            at: self.space.storage.find_committed(entity),
            node: self.rules.family.node_of(entity),
            bits,
        })
    }

    /// Shows each entity that some exceptions make rule 1, 2 or 3 apply to, with that rule and whether it
    /// has relatives.
    #[inline(always)]
    pub fn each_forced(
        &self,
        exceptions: impl Iterator<Item = Exception>,
        mut visit: impl FnMut(Reason, Location, bool),
    ) {
        let (storage, family) = (self.space.storage, &self.rules.family);
        let is_hidden = |entity: Entity| {
            self.observer.exceptions.get(entity).is_some_and(|bits| bits & exception::HIDDEN != 0)
        };
        for Exception { at, node, bits } in exceptions {
            let Some(at) = at else { continue };
            let ancestors = || node.into_iter().flat_map(|node| family.ancestors_of(storage, node));
            let mut with_ancestors = |rule| {
                visit(rule, at, node.is_some());
                ancestors().for_each(|(_, at)| visit(rule, at, true));
            };
            let is_hidden =
                bits & exception::HIDDEN != 0 || ancestors().any(|(other, _)| is_hidden(other));
            if !is_hidden && bits & exception::OWNED != 0 {
                with_ancestors(Reason::Owned);
            } else if !is_hidden && bits & exception::SHOWN != 0 {
                with_ancestors(Reason::Shown);
            }
            if bits & exception::HIDDEN != 0 {
                visit(Reason::Hidden, at, node.is_some());
                node.into_iter().for_each(|node| {
                    family.each_descendant(storage, node, &mut |at| visit(Reason::Hidden, at, true))
                });
            }
        }
    }
}
