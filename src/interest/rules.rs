//! The rules, which decide whether one observer sees one entity, and why. Resolves, the reasons on
//! events and `explain` all use `Evaluator::evaluate`.
//!
//! `Evaluator::apply_rules` follows the table in `docs/interest.md` row by row. The rules are
//! numbered 1 to 10. Rules 4 and 10 have three rows each, because each can give three reasons.
//!
//! A resolve evaluates only the pairs whose verdicts may have changed. If a new rule reads a new
//! input, changes to that input must be recorded too; see `changes`.

use std::cell::Cell;

use super::Interest;
use super::clients::PreviousView;
use super::exceptions::Override;
use super::observers::{Observer, Viewpoint};
use super::params::{ObserverParams, scaled};
use super::reason::Reason;
use super::scene::{EntityInfo, Scene};
use super::settings::NO_TEAM;
use super::view::Visibility;
use crate::geometry::Gap;
use crate::storage::NO_REALM;

/// The result of the rules for one pair. `reason` names the rule that decided.
#[derive(Clone, Copy)]
pub struct Verdict {
    pub visibility: Visibility,
    pub reason: Reason,
}

fn seen_if(is_seen: bool, reason: Reason) -> Verdict {
    Verdict { visibility: if is_seen { Visibility::Full } else { Visibility::Unseen }, reason }
}

fn seen(reason: Reason) -> Verdict {
    seen_if(true, reason)
}

fn unseen(reason: Reason) -> Verdict {
    seen_if(false, reason)
}

/// Whether Ally, inherited from a descendant, takes precedence over this reason.
fn is_by_place(reason: Reason) -> bool {
    matches!(reason, Reason::Parent | Reason::Sight | Reason::Distance)
}

/// Whether an observer is certain to see an entity that passes the filter and is within its radius.
/// That holds if the entity has no settings or family, and the observer's team mask is not 0.
#[inline(always)]
pub fn goes_by_radius(interest: &Interest, params: &ObserverParams, number: u32) -> bool {
    params.teams != Some(0)
        && interest.settings.own.get(number).is_none()
        && interest.family.parent(number).is_none()
        && !interest.family.is_parent(number)
}

/// Applies the rules for one observer, against the last commit.
pub struct Evaluator<'a> {
    pub scene: Scene<'a>,
    pub id: u64,
    pub observer: &'a Observer,
    pub params: ObserverParams,
    /// As of the last commit.
    pub viewpoints: &'a [Viewpoint],
    pub before: PreviousView<'a>,
    /// Caches the last parent's visibility, since the next child is likely to have the same parent.
    last_parent: Cell<Option<(u32, Visibility)>>,
}

impl<'a> Evaluator<'a> {
    #[inline(always)]
    pub fn new(
        scene: Scene<'a>,
        (id, observer): &'a (u64, Observer),
        viewpoints: &'a [Viewpoint],
        before: PreviousView<'a>,
    ) -> Self {
        let params = scene.interest.params(observer);
        Self { scene, id: *id, observer, params, viewpoints, before, last_parent: Cell::new(None) }
    }

    /// Decides whether the observer sees an entity, for its own sake or for a descendant's.
    #[inline(always)]
    pub fn evaluate(&self, entity: &EntityInfo) -> Verdict {
        let own = self.apply_rules(entity);
        if !entity.is_parent() || own.reason == Reason::Hidden || own.reason == Reason::Owned {
            return own;
        }
        // Owned, Shown and Ally also reveal the ancestors of the entity that they apply to.
        let reason = match self.reason_from_descendants(entity) {
            None => return own,
            Some(Reason::Ally) if !is_by_place(own.reason) => own.reason,
            Some(reason) => reason,
        };
        Verdict { visibility: own.visibility.max(Visibility::Partial), reason }
    }

    /// The manual's table, in which the first rule that applies decides. This ignores the entity's
    /// descendants, which `evaluate` adds.
    #[inline(always)]
    fn apply_rules(&self, entity: &EntityInfo) -> Verdict {
        // 1 Hidden
        if self.override_of(entity) == Override::Hide
            || (entity.is_child() && self.has_hidden_ancestor(entity))
        {
            return unseen(Reason::Hidden);
        }
        // 2 Owned
        if entity.settings.owner == Some(self.id) {
            return seen(Reason::Owned);
        }
        // 3 Shown
        if self.override_of(entity) == Override::Show {
            return seen(Reason::Shown);
        }
        // 4 Filtered, 4 Private and 4 Detached
        if let Some(reason) = self.exclusion(entity) {
            return unseen(reason);
        }
        // 5 Parent
        if let Some(parent) = self.scene.parent(entity) {
            return self.evaluate_child(entity, &parent);
        }
        // 6 Global
        if entity.settings.is_global || entity.realm == NO_REALM {
            return seen(Reason::Global);
        }
        // 7 Realm
        if self.is_elsewhere(entity) {
            return unseen(Reason::Realm);
        }
        // 8 Unpositioned
        if !entity.is_positioned() {
            return seen(Reason::Unpositioned);
        }
        // 9 No viewpoint
        if self.is_blind() {
            return seen_if(self.params.sees_everything, Reason::NoViewpoint);
        }
        // 10 Ally
        if self.is_ally(entity) {
            return seen(Reason::Ally);
        }
        // 10 Sight
        if self.is_in_sight(entity) {
            return seen(Reason::Sight);
        }
        // 10 Distance
        let range = entity.settings.range.map_or(self.params.radius, |range| self.scaled(range));
        let was_seen = self.before.visibility(entity.number) == Visibility::Full;
        seen_if(self.is_in_range(entity, range, was_seen), Reason::Distance)
    }

    #[inline(never)]
    fn has_hidden_ancestor(&self, child: &EntityInfo) -> bool {
        self.scene.lineage(child).skip(1).any(|it| self.override_of(&it) == Override::Hide)
    }

    /// Rule 4: the team test for this observer, and then the tests that are the same for all
    /// observers.
    #[inline(always)]
    fn exclusion(&self, entity: &EntityInfo) -> Option<Reason> {
        let teams = entity.settings.teams;
        let shares_a_team = self.params.teams.map_or(teams == NO_TEAM, |own| own & teams != 0);
        if shares_a_team { self.scene.exclusion(entity) } else { Some(Reason::Filtered) }
    }

    /// Rule 5. A child's range is measured to its root.
    #[inline(never)]
    fn evaluate_child(&self, child: &EntityInfo, parent: &EntityInfo) -> Verdict {
        if self.is_ally(child) && self.can_see_allies_under(parent) {
            return seen(Reason::Ally);
        }
        let visibility = match self.visibility_of_parent(parent) {
            Visibility::Partial if child.is_positioned() => Visibility::Unseen,
            visibility => visibility,
        };
        if let Some(range) = child.settings.range
            && visibility != Visibility::Unseen
            && !self.params.sees_everything
            && let root = self.scene.root(parent)
            && root.is_positioned()
        {
            let was_seen = self.before.visibility(child.number) >= visibility;
            let visibility = if self.is_in_range(&root, self.scaled(range), was_seen) {
                visibility
            } else {
                Visibility::Unseen
            };
            return Verdict { visibility, reason: Reason::Distance };
        }
        Verdict { visibility, reason: Reason::Parent }
    }

    fn visibility_of_parent(&self, parent: &EntityInfo) -> Visibility {
        match self.last_parent.get() {
            Some((number, visibility)) if number == parent.number => visibility,
            _ => {
                let visibility = self.evaluate(parent).visibility;
                self.remember_parent(parent, visibility);
                visibility
            }
        }
    }

    /// Caches a parent's visibility, so that its children do not evaluate it again.
    pub fn remember_parent(&self, parent: &EntityInfo, visibility: Visibility) {
        self.last_parent.set(Some((parent.number, visibility)));
    }

    /// Returns the first of Owned, Shown and Ally that applies to any descendant.
    #[inline(never)]
    fn reason_from_descendants(&self, entity: &EntityInfo) -> Option<Reason> {
        let below = self.scene.interest.family.summary_below(entity.number);
        let has_allies =
            below.allies & self.params.team_mask() != 0 && self.can_see_allies_under(entity);
        self.search_descendants(entity, has_allies)
    }

    fn search_descendants(&self, entity: &EntityInfo, with_allies: bool) -> Option<Reason> {
        let below = self.scene.interest.family.summary_below(entity.number);
        let may_have_an_ally = with_allies && below.allies & self.params.team_mask() != 0;
        if !may_have_an_ally && !below.may_have_exception(self.id) {
            return None;
        }
        let mut is_shown = false;
        let mut is_ally = false;
        for child in self.scene.children(entity) {
            let mode = self.override_of(&child);
            if mode == Override::Hide {
                continue;
            }
            let with_allies = with_allies && self.exclusion(&child).is_none();
            let further = self.search_descendants(&child, with_allies);
            if child.settings.owner == Some(self.id) || further == Some(Reason::Owned) {
                return Some(Reason::Owned);
            }
            is_shown |= mode == Override::Show || further == Some(Reason::Shown);
            is_ally |= (with_allies && self.is_ally(&child)) || further == Some(Reason::Ally);
        }
        if is_shown { Some(Reason::Shown) } else { is_ally.then_some(Reason::Ally) }
    }

    /// The Ally rule overrides only distance, so no other rule may exclude the ally's ancestors.
    fn can_see_allies_under(&self, parent: &EntityInfo) -> bool {
        let root = self.scene.root(parent);
        root.is_positioned()
            && !self.is_blind()
            && !self.is_elsewhere(&root)
            && self.scene.lineage(parent).all(|it| self.exclusion(&it).is_none())
    }

    /// Rule 9: the observer has no viewpoint, and the interest has no fog of war.
    #[inline(always)]
    fn is_blind(&self) -> bool {
        self.viewpoints.is_empty() && !self.params.has_sight
    }

    #[inline(always)]
    fn is_in_sight(&self, entity: &EntityInfo) -> bool {
        self.scene.interest.fog.teams_that_see(entity.number) & self.params.team_mask() != 0
    }

    #[inline(always)]
    fn scaled(&self, range: f64) -> f64 {
        scaled(range, self.params.factor)
    }

    #[inline(always)]
    fn is_ally(&self, entity: &EntityInfo) -> bool {
        entity.settings.allies & self.params.team_mask() != 0
    }

    #[inline(always)]
    fn override_of(&self, entity: &EntityInfo) -> Override {
        match entity.settings.has_overrides {
            true => self.observer.override_of(self.scene.handle(entity)),
            false => Override::None,
        }
    }

    /// Rule 7. If the observer has no realm at all, the later rules decide for positioned entities.
    #[inline(always)]
    fn is_elsewhere(&self, entity: &EntityInfo) -> bool {
        if self.viewpoints.is_empty() && self.params.realm == NO_REALM {
            return !entity.is_positioned() && !self.params.sees_everything;
        }
        !self.params.is_in(entity.realm, self.viewpoints)
    }

    #[inline(always)]
    fn is_in_range(&self, entity: &EntityInfo, range: f64, was_seen: bool) -> bool {
        let range = if was_seen { range + self.params.hysteresis } else { range };
        let mut is_in_range = false;
        self.each_gap(
            entity,
            #[inline(always)]
            |gap| is_in_range |= gap.is_within(range),
        );
        is_in_range
    }

    /// Visits the gap between a positioned entity and each viewpoint in its realm.
    #[inline(always)]
    pub fn each_gap(&self, entity: &EntityInfo, visit: impl FnMut(Gap)) {
        self.scene.each_gap(entity.place, self.viewpoints, visit);
    }

    /// The distance from the nearest viewpoint in the entity's realm, or infinity if there is none.
    pub fn distance(&self, entity: &EntityInfo) -> f64 {
        let mut least = f64::INFINITY;
        self.each_gap(entity, |gap| least = least.min(gap.distance()));
        least
    }
}
