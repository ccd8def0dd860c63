//! One worker's part of a resolve: it lists each observer's candidates, applies the rules, and
//! records the transitions. No view changes until `publishing`.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::budget::Queue;
use super::candidates::{INSIDE, OUTER, Scanner};
use super::dirty::DirtyPairs;
use super::{Context, JOB};
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::sparse::BitSet;
use crate::interest::reason::Reason;
use crate::interest::rules::{Evaluator, Verdict, goes_by_radius};
use crate::interest::view::Visibility;

/// The prefetch distance, in candidates.
const AHEAD: usize = 8;

/// A change in how one observer sees an entity, with the new verdict.
#[derive(Clone, Copy)]
pub struct Transition {
    pub number: u32,
    pub verdict: Verdict,
}

/// One value for each kind of transition.
#[derive(Clone, Default)]
pub struct ByTransition<T> {
    pub entering: T,
    pub leaving: T,
    /// Visible before and after, but changed between `Partial` and `Full`.
    pub staying: T,
}

pub type Transitions = ByTransition<Buffer<Transition>>;

/// One observer's result in a resolve.
#[derive(Clone)]
pub struct Outcome {
    pub viewer: usize,
    pub worker: usize,
    /// Ranges of that worker's transitions.
    pub transitions: ByTransition<Range<usize>>,
    /// Whether the enter budget has held any entity back.
    pub has_backlog: bool,
}

impl Outcome {
    pub fn new(viewer: u32) -> Self {
        Self {
            viewer: viewer as usize,
            worker: 0,
            transitions: ByTransition::default(),
            has_backlog: false,
        }
    }

    #[inline(always)]
    pub fn transitions<'a>(&self, workers: &'a [Worker]) -> ByTransition<&'a [Transition]> {
        let all = &workers[self.worker].transitions;
        ByTransition {
            entering: &all.entering[self.transitions.entering.clone()],
            leaving: &all.leaving[self.transitions.leaving.clone()],
            staying: &all.staying[self.transitions.staying.clone()],
        }
    }
}

#[repr(align(128))]
pub struct Worker {
    number: usize,
    scanner: Scanner,
    /// The current observer's candidates, sorted.
    candidates: Buffer<u32>,
    /// In a full evaluation, the entities that were visible and certainly still are. It is empty
    /// between observers.
    settled: BitSet,
    pub transitions: Transitions,
    queue: Queue,
    /// Scratch memory for sorting the entering entities.
    sorted: Buffer<(EnteringOrder, Verdict)>,
}

/// An entity's depth, its place among its siblings, and its number.
type EnteringOrder = (u8, (u32, u64), u32);

impl Worker {
    pub fn new(memory: Memory, number: usize) -> Self {
        Self {
            number,
            scanner: Scanner::new(memory),
            candidates: memory.buffer(),
            settled: BitSet::new(memory),
            transitions: ByTransition {
                entering: memory.buffer(),
                leaving: memory.buffer(),
                staying: memory.buffer(),
            },
            queue: Queue::new(memory),
            sorted: memory.buffer(),
        }
    }

    pub fn clear(&mut self) {
        self.transitions.entering.clear();
        self.transitions.leaving.clear();
        self.transitions.staying.clear();
    }

    /// Evaluates a job of observers. All rings are scanned first, which gives the prefetches time
    /// to arrive.
    pub fn run(
        &mut self,
        context: Context,
        dirty: &DirtyPairs,
        outcomes: &mut [Outcome],
    ) -> Fallible {
        let mut rings = ArrayVec::<Range<usize>, JOB>::new();
        self.scanner.found.clear();
        for outcome in outcomes.iter() {
            let sample = &context.samples.all[outcome.viewer];
            let start = self.scanner.found.len();
            if sample.shift.is_some() && !sample.is_spectator {
                self.scanner.scan_rings(context, sample)?;
                let view = &context.scene.interest.clients.viewers[outcome.viewer].1.view;
                let numbers = self.scanner.found[start..].iter().chain(dirty.of(outcome.viewer));
                for number in numbers.map(|entry| entry & !OUTER) {
                    view.prefetch(number);
                    context.scene.prefetch_entries(number);
                }
            }
            rings.push(start..self.scanner.found.len());
        }
        for (outcome, rings) in outcomes.iter_mut().zip(rings) {
            if context.samples.all[outcome.viewer].is_spectator {
                continue;
            }
            self.list_candidates(context, outcome.viewer, dirty.of(outcome.viewer), rings)?;
            outcome.worker = self.number;
            if !self.candidates.is_empty() {
                self.evaluate_candidates(context, outcome)?;
            }
        }
        Ok(())
    }

    /// `rings` is the observer's range of `Scanner::found`.
    fn list_candidates(
        &mut self,
        context: Context,
        viewer: usize,
        dirty: &[u32],
        rings: Range<usize>,
    ) -> Fallible {
        let sample = &context.samples.all[viewer];
        let before = context.samples.before(context.scene.interest, viewer);
        let view = before.view.expect("it has a viewer");
        self.candidates.clear();
        if sample.shift.is_some() {
            self.candidates.extend_from_slice(dirty)?;
            self.candidates.reserve(rings.len())?;
            let mut candidates = self.candidates.appender();
            for &entry in &self.scanner.found[rings] {
                // An entity in the inner ring can only become fully visible, and one in the outer
                // ring can only leave. Skip it if it is in that state already.
                let settled =
                    if entry & OUTER == 0 { Visibility::Full } else { Visibility::Unseen };
                candidates.push_if(view.visibility(entry & !OUTER) != settled, entry & !OUTER);
            }
        } else {
            self.list_all_candidates(context, viewer)?;
        }
        self.candidates.sort_unstable();
        self.candidates.dedup();
        Ok(())
    }

    /// Lists the candidates of a full evaluation.
    fn list_all_candidates(&mut self, context: Context, viewer: usize) -> Fallible {
        let Context { scene, samples, .. } = context;
        let sample = &samples.all[viewer];
        let before = samples.before(scene.interest, viewer);
        let view = before.view.expect("it has a viewer");
        let start = self.scanner.found.len();
        view.prefetch_all();
        self.scanner.scan_rings(context, sample)?;
        self.scanner.add_unbounded(context, sample)?;
        let found = &self.scanner.found[start..];
        self.candidates.reserve(found.len() + view.len() + 1)?;
        self.settled.cover(scene.space.storage.records.span())?;
        for &entry in found {
            let number = entry & !INSIDE;
            match view.visibility(number) {
                // Children are found by way of their parents.
                Visibility::Unseen if scene.root_of(number) == number => {
                    self.candidates.push_reserved(number)
                }
                Visibility::Full
                    if entry & INSIDE != 0
                        && !before.is_gone(number)
                        && goes_by_radius(scene.interest, &sample.params, number) =>
                {
                    self.settled.set(number, true)
                }
                _ => {}
            }
        }
        let outcome = view.list(
            &mut self.candidates,
            |number| !self.settled.contains(number),
            |number, _| number,
        );
        found.iter().for_each(|entry| self.settled.set(entry & !INSIDE, false));
        self.scanner.found.truncate(start);
        outcome
    }

    fn evaluate_candidates(&mut self, context: Context, outcome: &mut Outcome) -> Fallible {
        let scene = context.scene;
        let sample = &context.samples.all[outcome.viewer];
        let evaluator = context.evaluator(outcome.viewer);
        let starts = self.ends();
        let mut diff = ViewDiff {
            evaluator: &evaluator,
            candidates: &self.candidates,
            is_full: sample.shift.is_none(),
            transitions: &mut self.transitions,
        };
        self.candidates.iter().take(AHEAD).for_each(|&number| scene.prefetch_values(number));
        for (position, &number) in self.candidates.iter().enumerate() {
            if let Some(&later) = self.candidates.get(position + AHEAD) {
                scene.prefetch_values(later);
            }
            diff.evaluate(number)?;
        }
        outcome.has_backlog = self.queue.hold_back(&evaluator, &mut self.transitions, &starts)?;
        self.conclude(context, starts, outcome)
    }

    /// Where the next observer's transitions will start.
    pub(super) fn ends(&self) -> ByTransition<usize> {
        let Transitions { entering, leaving, staying } = &self.transitions;
        ByTransition { entering: entering.len(), leaving: leaving.len(), staying: staying.len() }
    }

    /// Sorts the transitions from `starts` on, and records their ranges in `outcome`.
    pub(super) fn conclude(
        &mut self,
        context: Context,
        starts: ByTransition<usize>,
        outcome: &mut Outcome,
    ) -> Fallible {
        if !context.scene.interest.family.is_empty() {
            self.put_parents_first(context, starts.entering)?;
            self.transitions.leaving[starts.leaving..].sort_unstable_by_key(|it| it.number);
        }
        let Transitions { entering, leaving, staying } = &self.transitions;
        outcome.transitions = ByTransition {
            entering: starts.entering..entering.len(),
            leaving: starts.leaving..leaving.len(),
            staying: starts.staying..staying.len(),
        };
        Ok(())
    }

    /// Sorts the entering entities from `start` on: parents before children, and siblings in the
    /// order in which they were attached.
    fn put_parents_first(&mut self, Context { scene, .. }: Context, start: usize) -> Fallible {
        let entering = &mut self.transitions.entering[start..];
        if entering.len() < 2 {
            return Ok(());
        }
        self.sorted.clear();
        self.sorted.extend(entering.iter().map(|&Transition { number, verdict }| {
            let depth = scene.depth(number);
            let sibling_order =
                if depth > 0 { scene.interest.family.sibling_order(number) } else { (0, 0) };
            ((depth, sibling_order, number), verdict)
        }))?;
        self.sorted.sort_unstable_by_key(|&(key, _)| key);
        for (transition, &((.., number), verdict)) in entering.iter_mut().zip(self.sorted.iter()) {
            *transition = Transition { number, verdict };
        }
        Ok(())
    }
}

/// Compares one observer's new verdicts with its view, and records the differences as transitions.
struct ViewDiff<'a> {
    evaluator: &'a Evaluator<'a>,
    candidates: &'a [u32],
    is_full: bool,
    transitions: &'a mut Transitions,
}

impl ViewDiff<'_> {
    fn evaluate(&mut self, number: u32) -> Fallible {
        let Evaluator { scene, before, .. } = self.evaluator;
        let mut old = before.view.map_or(Visibility::Unseen, |view| view.visibility(number));
        if old != Visibility::Unseen && before.is_gone(number) {
            old = Visibility::Unseen;
            self.transitions.leaving.push(Transition {
                number,
                verdict: Verdict { visibility: old, reason: Reason::Despawned },
            })?;
        }
        let Some(entity) = scene.find(number) else { return Ok(()) };
        let verdict = self.evaluator.evaluate(&entity);
        let transitions = match (old, verdict.visibility) {
            (Visibility::Unseen, _) => &mut self.transitions.entering,
            (_, Visibility::Unseen) => &mut self.transitions.leaving,
            _ => &mut self.transitions.staying,
        };
        transitions.push_if(verdict.visibility != old, Transition { number, verdict })?;

        if entity.is_parent()
            && (verdict.visibility != old || (self.is_full && old != Visibility::Unseen))
        {
            for child in scene.interest.family.children(number) {
                if self.candidates.binary_search(&child).is_err() {
                    self.evaluator.remember_parent(&entity, verdict.visibility);
                    self.evaluate(child)?;
                }
            }
        }
        Ok(())
    }
}
