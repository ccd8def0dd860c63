//! The enter budget: of the families that would enter by rules 9 and 10, only those that matter most do.

use std::cmp::Reverse;

use super::judging::{ByChange, Revision, Revisions};
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::interest::reason::Reason;
use crate::interest::rules::Judge;
use crate::interest::view::Sight;
use crate::storage::Entity;

/// A root that would enter. They go in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    is_no_ally: bool,
    /// Its distance over its weight. The bits of a number that is not negative are in its order.
    distance: u64,
    weight: Reverse<u64>,
    root: Entity,
}

pub struct Queue {
    waiting: Buffer<Waiting>,
    /// The root of each child that would enter, in rising order.
    children: Buffer<u32>,
    /// The roots that are admitted, and those of the others that have children. Both are in rising order.
    admitted: Buffer<u32>,
    held_parents: Buffer<u32>,
}

fn is_budgeted(judge: &Judge, &Revision { number, verdict }: &Revision) -> bool {
    matches!(verdict.reason, Reason::NoViewpoint | Reason::Ally | Reason::Sight | Reason::Distance)
        && judge.scene.root_of(number) == number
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

    /// Takes the families that do not fit out of one observer's revisions, which go from `starts` on. Returns whether
    /// there are any.
    #[inline]
    pub fn hold_back(
        &mut self,
        judge: &Judge,
        revisions: &mut Revisions,
        starts: &ByChange<usize>,
    ) -> Fallible<bool> {
        let (budget, entering) =
            (judge.scene.interest.options.enter_budget, &revisions.entering[starts.entering..]);
        if budget == 0 || entering.len() <= budget || self.admit(judge, entering, budget)? {
            return Ok(false);
        }
        let scene = judge.scene;
        let is_held = |it: &Revision| {
            is_budgeted(judge, it) && self.admitted.binary_search(&it.number).is_err()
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
            |it: &Revision| self.held_parents.binary_search(&scene.root_of(it.number)).is_ok();
        revisions.entering.retain_from(starts.entering, |it| !is_held(it) && !has_held_root(it));
        revisions.staying.retain_from(starts.staying, |it| !has_held_root(it));

        // What was seen, and has since become the child of such a root, is not seen without it.
        for &root in self.held_parents.iter() {
            scene.interest.family.each_descendant(root, &mut |number| {
                let Some(entity) = scene.find(number) else { return Ok(false) };
                if judge.before.sight(number) != Sight::Unseen {
                    let verdict = judge.judge(&entity);
                    revisions
                        .leaving
                        .push_if(verdict.sight != Sight::Unseen, Revision { number, verdict })?;
                }
                Ok(true)
            })?;
        }
        Ok(true)
    }

    /// Lets roots in, in their order, while their families fit. The first always does. Returns whether all do.
    #[inline(never)]
    fn admit(&mut self, judge: &Judge, entering: &[Revision], budget: usize) -> Fallible<bool> {
        let scene = judge.scene;
        self.waiting.clear();
        self.children.clear();
        for revision in entering {
            if is_budgeted(judge, revision) {
                let root = scene.find(revision.number).expect("it would enter");
                self.waiting.push(Waiting {
                    is_no_ally: revision.verdict.reason != Reason::Ally,
                    distance: (judge.distance(&root) / root.settings.weight).to_bits(),
                    weight: Reverse(root.settings.weight.to_bits()),
                    root: scene.handle(&root),
                })?;
            } else {
                self.children.push(scene.root_of(revision.number))?;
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
