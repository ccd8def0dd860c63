//! The enter budget, which limits how many entities enter one view by rules 9 and 10 in one
//! resolve.
//!
//! A family is admitted or held back as a whole. An observer with a backlog gets a full evaluation
//! at the next resolve, which finds the held families again.

use std::cmp::Reverse;

use super::evaluation::{ByTransition, Transition, Transitions};
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::interest::reason::Reason;
use crate::interest::rules::Evaluator;
use crate::interest::view::Visibility;
use crate::storage::Entity;

/// A root that would enter. The fields are the sort key, and the smallest enters first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    is_no_ally: bool,
    /// The bits of distance divided by weight. Non-negative floats order like their bits.
    distance: u64,
    weight: Reverse<u64>,
    root: Entity,
}

/// One worker's scratch memory for applying the enter budget.
pub struct Queue {
    waiting: Buffer<Waiting>,
    /// The root of each entering entity that is not itself a budgeted root, sorted.
    children: Buffer<u32>,
    /// The admitted roots, sorted. `held_parents` has the held roots that have children, also
    /// sorted.
    admitted: Buffer<u32>,
    held_parents: Buffer<u32>,
}

fn is_budgeted(evaluator: &Evaluator, &Transition { number, verdict }: &Transition) -> bool {
    matches!(verdict.reason, Reason::NoViewpoint | Reason::Ally | Reason::Sight | Reason::Distance)
        && evaluator.scene.root_of(number) == number
}

impl Queue {
    pub fn new(memory: Memory) -> Self {
        Self {
            waiting: memory.buffer(),
            children: memory.buffer(),
            admitted: memory.buffer(),
            held_parents: memory.buffer(),
        }
    }

    /// Removes the families that do not fit from one observer's transitions, which begin at
    /// `starts`. Returns whether any were removed.
    #[inline]
    pub fn hold_back(
        &mut self,
        evaluator: &Evaluator,
        transitions: &mut Transitions,
        starts: &ByTransition<usize>,
    ) -> Fallible<bool> {
        let budget = evaluator.scene.interest.options.enter_budget;
        let entering = &transitions.entering[starts.entering..];
        if budget == 0 || entering.len() <= budget || self.admit(evaluator, entering, budget)? {
            return Ok(false);
        }
        let scene = evaluator.scene;
        let is_held = |it: &Transition| {
            is_budgeted(evaluator, it) && self.admitted.binary_search(&it.number).is_err()
        };
        self.held_parents.clear();
        self.held_parents.extend(
            entering
                .iter()
                .filter(|it| scene.interest.family.is_parent(it.number) && is_held(it))
                .map(|it| it.number),
        )?;
        self.held_parents.sort_unstable();
        let has_held_root =
            |it: &Transition| self.held_parents.binary_search(&scene.root_of(it.number)).is_ok();
        transitions.entering.retain_from(starts.entering, |it| !is_held(it) && !has_held_root(it));
        transitions.staying.retain_from(starts.staying, |it| !has_held_root(it));

        // A visible entity that has become the descendant of a held root must leave, since a child
        // is never seen without its parent.
        for &root in self.held_parents.iter() {
            scene.interest.family.each_descendant(root, &mut |number| {
                let Some(entity) = scene.find(number) else { return Ok(false) };
                if evaluator.before.visibility(number) != Visibility::Unseen {
                    let verdict = evaluator.evaluate(&entity);
                    transitions.leaving.push_if(
                        verdict.visibility != Visibility::Unseen,
                        Transition { number, verdict },
                    )?;
                }
                Ok(true)
            })?;
        }
        Ok(true)
    }

    /// Admits roots in priority order while their families fit. The first always fits. Returns
    /// whether all were admitted.
    #[inline(never)]
    fn admit(
        &mut self,
        evaluator: &Evaluator,
        entering: &[Transition],
        budget: usize,
    ) -> Fallible<bool> {
        let scene = evaluator.scene;
        self.waiting.clear();
        self.children.clear();
        for transition in entering {
            if is_budgeted(evaluator, transition) {
                let root = scene.find(transition.number).expect("it would enter");
                self.waiting.push(Waiting {
                    is_no_ally: transition.verdict.reason != Reason::Ally,
                    distance: (evaluator.distance(&root) / root.settings.weight).to_bits(),
                    weight: Reverse(root.settings.weight.to_bits()),
                    root: scene.handle(&root),
                })?;
            } else {
                self.children.push(scene.root_of(transition.number))?;
            }
        }
        self.children.sort_unstable();
        let count = self.waiting.len();
        if count > budget {
            self.waiting.select_nth_unstable(budget);
            self.waiting.truncate(budget);
        }
        self.waiting.sort_unstable();
        self.admitted.clear();
        let mut spent = 0;
        for root in self.waiting.iter().map(|waiting| waiting.root.number()) {
            spent += 1 + self.children.partition_point(|&own| own <= root)
                - self.children.partition_point(|&own| own < root);
            if spent > budget && !self.admitted.is_empty() {
                break;
            }
            self.admitted.push(root)?;
        }
        self.admitted.sort_unstable();
        Ok(self.admitted.len() == count)
    }
}
