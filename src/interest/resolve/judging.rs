//! Judging the candidates of some observers.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::budget::Queue;
use super::candidates::{INSIDE, OUTER, Scanner};
use super::notices::Notices;
use super::{Context, JOB};
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::sparse::BitSet;
use crate::interest::reason::Reason;
use crate::interest::rules::{Judge, Verdict, goes_by_radius};
use crate::interest::view::Sight;

/// How many candidates ahead their facts are asked for.
const AHEAD: usize = 8;

/// A new verdict on an entity, for one observer.
#[derive(Clone, Copy)]
pub struct Revision {
    pub number: u32,
    pub verdict: Verdict,
}

/// Something for each way in which a verdict can change.
#[derive(Clone, Default)]
pub struct ByChange<T> {
    pub entering: T,
    pub leaving: T,
    /// Seen before and now, but not in the same way.
    pub staying: T,
}

pub type Revisions = ByChange<Buffer<Revision>>;

/// One observer's part of a resolve.
#[derive(Clone)]
pub struct Outcome {
    pub viewer: usize,
    pub worker: usize,
    /// Ranges of that worker's revisions.
    pub revisions: ByChange<Range<usize>>,
    /// Whether the enter budget has held any back.
    pub has_backlog: bool,
}

impl Outcome {
    pub fn new(viewer: u32) -> Self {
        Self {
            viewer: viewer as usize,
            worker: 0,
            revisions: ByChange::default(),
            has_backlog: false,
        }
    }

    #[inline(always)]
    pub fn revisions<'a>(&self, workers: &'a [Worker]) -> ByChange<&'a [Revision]> {
        let all = &workers[self.worker].revisions;
        ByChange {
            entering: &all.entering[self.revisions.entering.clone()],
            leaving: &all.leaving[self.revisions.leaving.clone()],
            staying: &all.staying[self.revisions.staying.clone()],
        }
    }
}

#[repr(align(128))]
pub struct Worker {
    number: usize,
    scanner: Scanner,
    /// Those of one observer, in rising order.
    candidates: Buffer<u32>,
    /// What an observer that is judged afresh saw, and surely still sees. It is empty between two observers.
    settled: BitSet,
    pub revisions: Revisions,
    queue: Queue,
    /// What enters, after what orders it.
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
            revisions: ByChange {
                entering: memory.buffer(),
                leaving: memory.buffer(),
                staying: memory.buffer(),
            },
            queue: Queue::new(memory),
            sorted: memory.buffer(),
        }
    }

    pub fn clear(&mut self) {
        self.revisions.entering.clear();
        self.revisions.leaving.clear();
        self.revisions.staying.clear();
    }

    /// All rings are scanned first, so that the views arrive in the cache meanwhile.
    pub fn run(
        &mut self,
        context: Context,
        notices: &Notices,
        outcomes: &mut [Outcome],
    ) -> Fallible {
        let mut rings = ArrayVec::<Range<usize>, JOB>::new();
        self.scanner.found.clear();
        for outcome in outcomes.iter() {
            let (look, start) = (&context.looks.all[outcome.viewer], self.scanner.found.len());
            if look.shift.is_some() && !look.is_spectator {
                self.scanner.scan_rings(context, look)?;
                let view = &context.scene.interest.audience.viewers[outcome.viewer].1.view;
                let numbers = self.scanner.found[start..].iter().chain(notices.of(outcome.viewer));
                for number in numbers.map(|entry| entry & !OUTER) {
                    view.prefetch(number);
                    context.scene.prefetch_entries(number);
                }
            }
            rings.push(start..self.scanner.found.len());
        }
        for (outcome, rings) in outcomes.iter_mut().zip(rings) {
            if context.looks.all[outcome.viewer].is_spectator {
                continue;
            }
            self.list_candidates(context, outcome.viewer, notices.of(outcome.viewer), rings)?;
            outcome.worker = self.number;
            if !self.candidates.is_empty() {
                self.judge_candidates(context, outcome)?;
            }
        }
        Ok(())
    }

    /// `rings` is the observer's part of what the scanner has found.
    fn list_candidates(
        &mut self,
        context: Context,
        viewer: usize,
        noticed: &[u32],
        rings: Range<usize>,
    ) -> Fallible {
        let (look, before) =
            (&context.looks.all[viewer], context.looks.before(context.scene.interest, viewer));
        let view = before.view.expect("it has a viewer");
        self.candidates.clear();
        if look.shift.is_some() {
            self.candidates.extend_from_slice(noticed)?;
            self.candidates.reserve(rings.len())?;
            let mut candidates = self.candidates.appender();
            for &entry in &self.scanner.found[rings] {
                // In the inner ring, an entity can only come to be fully seen, and in the outer only be lost.
                let settled = if entry & OUTER == 0 { Sight::Full } else { Sight::Unseen };
                candidates.push_if(view.sight(entry & !OUTER) != settled, entry & !OUTER);
            }
        } else {
            self.list_afresh(context, viewer)?;
        }
        self.candidates.sort_unstable();
        self.candidates.dedup();
        Ok(())
    }

    fn list_afresh(&mut self, context: Context, viewer: usize) -> Fallible {
        let Context { scene, looks, .. } = context;
        let (look, before) = (&looks.all[viewer], looks.before(scene.interest, viewer));
        let (view, start) = (before.view.expect("it has a viewer"), self.scanner.found.len());
        view.prefetch_all();
        self.scanner.scan_rings(context, look)?;
        self.scanner.add_unbounded(context, look)?;
        let found = &self.scanner.found[start..];
        self.candidates.reserve(found.len() + view.len() + 1)?;
        self.settled.cover(scene.space.storage.records.span())?;
        for &entry in found {
            let number = entry & !INSIDE;
            match view.sight(number) {
                // Children are found by way of their parents.
                Sight::Unseen if scene.root_of(number) == number => {
                    self.candidates.push_reserved(number)
                }
                Sight::Full
                    if entry & INSIDE != 0
                        && !before.is_gone(number)
                        && goes_by_radius(scene.interest, &look.stance, number) =>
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

    fn judge_candidates(&mut self, context: Context, outcome: &mut Outcome) -> Fallible {
        let (scene, look) = (context.scene, &context.looks.all[outcome.viewer]);
        let (judge, starts) = (context.judge(outcome.viewer), self.ends());
        let mut review = Review {
            judge: &judge,
            candidates: &self.candidates,
            is_afresh: look.shift.is_none(),
            revisions: &mut self.revisions,
        };
        self.candidates.iter().take(AHEAD).for_each(|&number| scene.prefetch_facts(number));
        for (position, &number) in self.candidates.iter().enumerate() {
            if let Some(&later) = self.candidates.get(position + AHEAD) {
                scene.prefetch_facts(later);
            }
            review.judge(number)?;
        }
        outcome.has_backlog = self.queue.hold_back(&judge, &mut self.revisions, &starts)?;
        self.conclude(context, starts, outcome)
    }

    /// Where the next observer's revisions start.
    pub(super) fn ends(&self) -> ByChange<usize> {
        let Revisions { entering, leaving, staying } = &self.revisions;
        ByChange { entering: entering.len(), leaving: leaving.len(), staying: staying.len() }
    }

    /// Makes the revisions from some positions on an observer's outcome.
    pub(super) fn conclude(
        &mut self,
        context: Context,
        starts: ByChange<usize>,
        outcome: &mut Outcome,
    ) -> Fallible {
        if !context.scene.interest.family.is_empty() {
            self.put_parents_first(context, starts.entering)?;
            self.revisions.leaving[starts.leaving..].sort_unstable_by_key(|it| it.number);
        }
        let Revisions { entering, leaving, staying } = &self.revisions;
        outcome.revisions = ByChange {
            entering: starts.entering..entering.len(),
            leaving: starts.leaving..leaving.len(),
            staying: starts.staying..staying.len(),
        };
        Ok(())
    }

    /// Orders what enters from some position on. Siblings come in the order in which they were given their parent.
    fn put_parents_first(&mut self, Context { scene, .. }: Context, start: usize) -> Fallible {
        let entering = &mut self.revisions.entering[start..];
        if entering.len() < 2 {
            return Ok(());
        }
        self.sorted.clear();
        self.sorted.extend(entering.iter().map(|&Revision { number, verdict }| {
            let depth = scene.depth(number);
            let birth_order =
                if depth > 0 { scene.interest.family.birth_order(number) } else { (0, 0) };
            ((depth, birth_order, number), verdict)
        }))?;
        self.sorted.sort_unstable_by_key(|&(key, _)| key);
        for (revision, &((.., number), verdict)) in entering.iter_mut().zip(self.sorted.iter()) {
            *revision = Revision { number, verdict };
        }
        Ok(())
    }
}

/// Compares one observer's verdicts with its view.
struct Review<'a> {
    judge: &'a Judge<'a>,
    candidates: &'a [u32],
    is_afresh: bool,
    revisions: &'a mut Revisions,
}

impl Review<'_> {
    fn judge(&mut self, number: u32) -> Fallible {
        let Judge { scene, before, .. } = self.judge;
        let mut old = before.view.map_or(Sight::Unseen, |view| view.sight(number));
        if old != Sight::Unseen && before.is_gone(number) {
            old = Sight::Unseen;
            self.revisions.leaving.push(Revision {
                number,
                verdict: Verdict { sight: old, reason: Reason::Despawned },
            })?;
        }
        let Some(entity) = scene.find(number) else { return Ok(()) };
        let verdict = self.judge.judge(&entity);
        let revisions = match (old, verdict.sight) {
            (Sight::Unseen, _) => &mut self.revisions.entering,
            (_, Sight::Unseen) => &mut self.revisions.leaving,
            _ => &mut self.revisions.staying,
        };
        revisions.push_if(verdict.sight != old, Revision { number, verdict })?;

        if entity.is_parent() && (verdict.sight != old || (self.is_afresh && old != Sight::Unseen))
        {
            for child in scene.interest.family.children(number) {
                if self.candidates.binary_search(&child).is_err() {
                    self.judge.remember_parent(&entity, verdict.sight);
                    self.judge(child)?;
                }
            }
        }
        Ok(())
    }
}
