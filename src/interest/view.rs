//! One observer's masks while it is being resolved, in an array with a place for every cluster.

use super::reason::Reason;
use super::ruling::Forced;
use crate::base::error::Fallible;
use crate::base::memory::{Appender, Buffer, Memory};
use crate::storage::{ClusterId, Location};

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Masks {
    /// Seen at the last resolve.
    pub before: u64,
    pub now: u64,
    /// Of those, the ones that are due, and those that have no children and whose band is known.
    pub due: u64,
    pub settled: u64,
}

pub struct View {
    masks: Buffer<Masks>,
    /// By cluster: 0 if it is not listed, 1 if it is, and from 2 on a position in `forced`.
    states: Buffer<u32>,
    /// The clusters whose masks are in use, each once.
    pub clusters: Buffer<ClusterId>,
    forced: Buffer<Forced>,
}

impl View {
    pub fn new(memory: Memory) -> Self {
        Self {
            masks: memory.buffer(),
            states: memory.buffer(),
            clusters: memory.buffer(),
            forced: memory.buffer(),
        }
    }

    /// Empties the view, and makes room for this many clusters.
    pub fn reset(&mut self, clusters: usize) -> Fallible {
        self.clear();
        self.clusters.reserve(clusters + 1)?;
        self.states.cover(clusters, || 0)?;
        self.masks.cover(clusters, Masks::default)
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        let (masks, states) = (&mut *self.masks, &mut *self.states);
        self.clusters
            .iter()
            .for_each(|id| (masks[id.index()], states[id.index()]) = Default::default());
        self.clusters.clear();
        self.forced.clear();
    }

    /// The masks of a cluster that is listed, or for reading.
    #[inline(always)]
    pub fn at(&mut self, id: ClusterId) -> &mut Masks {
        &mut self.masks[id.index()]
    }

    #[inline(always)]
    pub fn get(&self, id: ClusterId) -> &Masks {
        &self.masks[id.index()]
    }

    /// For a run of `touch`es, with its state in registers.
    #[inline(always)]
    pub fn pen(&mut self) -> Pen<'_> {
        Pen {
            masks: &mut self.masks,
            states: &mut self.states,
            forced: &self.forced,
            clusters: self.clusters.appender(),
        }
    }

    #[inline(always)]
    pub fn see(&mut self, id: ClusterId, slots: u64) {
        self.pen().touch(id).now |= slots;
    }

    #[inline(always)]
    pub fn forced(&self, id: ClusterId) -> Forced {
        forced_in(&self.forced, self.states[id.index()])
    }

    #[inline(always)]
    pub fn force(&mut self, rule: Reason, at: Location) -> Fallible {
        self.see(at.cluster(), if rule == Reason::Hidden { 0 } else { at.bit() });
        let state = &mut self.states[at.cluster().index()];
        if *state == 1 {
            self.forced.push(Forced::default())?;
            *state += self.forced.len() as u32;
        }
        self.forced[*state as usize - 2].add(rule, at);
        Ok(())
    }
}

#[inline(always)]
fn forced_in(forced: &[Forced], state: u32) -> Forced {
    forced.get((state as usize).wrapping_sub(2)).copied().unwrap_or_default()
}

pub struct Pen<'a> {
    states: &'a mut [u32],
    forced: &'a [Forced],
    masks: &'a mut [Masks],
    clusters: Appender<'a, ClusterId>,
}

impl Pen<'_> {
    /// The masks of a cluster, which is listed from now on.
    #[inline(always)]
    pub fn touch(&mut self, id: ClusterId) -> &mut Masks {
        let state = &mut self.states[id.index()];
        self.clusters.push_if(*state == 0, id);
        *state = (*state).max(1);
        &mut self.masks[id.index()]
    }

    #[inline(always)]
    pub fn forced(&self, id: ClusterId) -> Forced {
        forced_in(self.forced, self.states[id.index()])
    }
}
