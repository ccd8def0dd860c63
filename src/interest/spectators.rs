//! Who spectates each observer, so that forgetting one costs only as much as it has spectators. The
//! spectators of a target are a doubly linked list. A target need not be an observer yet: it may be
//! imported after its spectators.

use crate::base::error::Fallible;
use crate::base::memory::{DenseMap, Memory};
use crate::base::mirror::mirror;

#[derive(Clone, Copy)]
struct Link {
    target: u64,
    previous: Option<u64>,
    next: Option<u64>,
}

pub struct Spectators {
    /// By target, the head of its list.
    firsts: DenseMap<u64, u64>,
    /// By spectator.
    links: DenseMap<u64, Link>,
}

mirror!(Spectators { firsts, links });

impl Spectators {
    pub fn new(memory: Memory) -> Self {
        Self { firsts: DenseMap::new(memory), links: DenseMap::new(memory) }
    }

    /// Makes room for `more` calls of `set` with a target.
    pub fn reserve(&mut self, more: usize) -> Fallible {
        self.firsts.reserve(more)?;
        self.links.reserve(more)
    }

    /// Any spectator of a target.
    pub fn first_of(&self, target: u64) -> Option<u64> {
        self.firsts.get(target).copied()
    }

    /// Lists an observer under a target, or under none.
    pub fn set(&mut self, spectator: u64, target: Option<u64>) {
        const ROOM: &str = "room was reserved";
        self.remove(spectator);
        let Some(target) = target else { return };
        let next = self.firsts.remove(target);
        if let Some(next) = next {
            self.link(next).previous = Some(spectator);
        }
        let link = Link { target, previous: None, next };
        self.links.position_or_add(spectator, || link).expect(ROOM);
        self.firsts.position_or_add(target, || spectator).expect(ROOM);
    }

    fn remove(&mut self, spectator: u64) {
        let Some(Link { target, previous, next }) = self.links.remove(spectator) else { return };
        if let Some(next) = next {
            self.link(next).previous = previous;
        }
        match (previous, next) {
            (Some(previous), _) => self.link(previous).next = next,
            (None, Some(next)) => *self.firsts.get_mut(target).expect("it has a list") = next,
            (None, None) => _ = self.firsts.remove(target),
        }
    }

    fn link(&mut self, spectator: u64) -> &mut Link {
        self.links.get_mut(spectator).expect("it is listed")
    }
}
