//! Finding the copies that a probe passes. Those of one tick never change, so they get a tree of boxes that is
//! built once. It only saves time: copies that memory left without one are looked at in turn.

use std::ops::Range;

use arrayvec::ArrayVec;
use fearless_simd::{f32x8, prelude::*};
use glam::{UVec3, Vec3A};

use super::copy::{Copied, Header};
use super::{Frames, History, Moment};
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::ring::Ring;
use crate::base::{bits, prefetch};
use crate::geometry::split::morton;
use crate::geometry::{Faces, RoughBox, RoughProbe, WIDTH, surely_beyond};

/// No tree is higher: a tick has fewer copies than there are entities.
const HEIGHTS: usize = 9;

/// A node, or a copy.
#[derive(Clone, Copy)]
struct Child {
    number: u64,
    bounds: RoughBox,
    /// In cells.
    travel: f32,
    realms: [u32; 2],
    earliest: u64,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// As a `BoxPage`.
    faces: [[f32; WIDTH]; 6],
    travels: [f32; WIDTH],
    realms: [[u32; 2]; WIDTH],
    earliest: [u64; WIDTH],
    children: [u64; WIDTH],
    len: u8,
    has_copies: bool,
}

impl Child {
    fn of_copy(number: u64, header: &Header, scale: f64) -> Self {
        let Header { bounds, realm, earliest, .. } = *header;
        let travel = (surely_beyond(header.travel.into()) * scale * 1.001) as f32;
        Self { number, bounds, travel, realms: [realm; 2], earliest }
    }

    fn of_node(number: u64, node: &Node) -> Self {
        let len = usize::from(node.len);
        let least =
            |face: usize| node.faces[face][..len].iter().copied().fold(f32::INFINITY, f32::min);
        let most = |all: &[f32]| all[..len].iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let (lo, hi) = ([0, 1, 2].map(least), [3, 4, 5].map(|face| most(&node.faces[face])));
        Self {
            number,
            bounds: RoughBox { lo: lo.into(), hi: hi.into() },
            travel: most(&node.travels),
            realms: [node.realms[0][0], node.realms[len - 1][1]],
            earliest: node.earliest[..len].iter().copied().fold(u64::MAX, u64::min),
        }
    }
}

impl Node {
    fn new(children: impl Iterator<Item = Child>, has_copies: bool) -> Self {
        let mut node = Self { has_copies, ..Self::default() };
        for (lane, child) in children.enumerate() {
            child.bounds.store(node.faces.as_flattened_mut(), WIDTH, lane);
            (node.travels[lane], node.realms[lane]) = (child.travel, child.realms);
            (node.earliest[lane], node.children[lane]) = (child.earliest, child.number);
            node.len += 1;
        }
        node
    }
}

/// What there is to search of some copies.
#[derive(Clone, Copy, Default)]
pub(super) enum Tree {
    /// None has shapes.
    #[default]
    Empty,
    /// With the least older link in it.
    Root {
        node: u64,
        earliest: u64,
    },
    Missing,
}

/// The trees of one history.
pub(super) struct Forest {
    nodes: Ring<Node>,
    /// One for each commit since the last tick. No tree has the copies from `unfiled` on.
    open: Buffer<Tree>,
    unfiled: u64,
    /// The realm, the place and the number of each copy.
    order: Buffer<u128>,
}

mirror!(Forest { nodes, open, unfiled, order as scratch });

impl Forest {
    pub fn new(memory: Memory) -> Self {
        Self {
            nodes: Ring::new(memory, 0),
            open: memory.buffer(),
            unfiled: 1,
            order: memory.scratch().buffer(),
        }
    }

    pub fn end(&self) -> u64 {
        self.nodes.end()
    }

    pub fn drop_before(&mut self, node: u64) {
        self.nodes.drop_before(node);
    }

    /// Files the copies of a commit that is no tick.
    pub fn extend(&mut self, copies: &Ring<Header>, frames: Frames) {
        match self.build(copies, self.unfiled..copies.end(), frames) {
            Ok(Tree::Empty) => self.unfiled = copies.end(),
            Ok(tree) if self.open.push(tree).is_ok() => self.unfiled = copies.end(),
            _ => {}
        }
    }

    /// One tree for all copies of a tick, in place of those of its commits.
    pub fn close(&mut self, copies: &Ring<Header>, first: u64, frames: Frames) -> Tree {
        self.open.clear();
        self.unfiled = copies.end();
        self.build(copies, first..copies.end(), frames).unwrap_or(Tree::Missing)
    }

    fn build(
        &mut self,
        copies: &Ring<Header>,
        numbers: Range<u64>,
        frames: Frames,
    ) -> Fallible<Tree> {
        self.order.clear();
        let first = numbers.start;
        for number in numbers.filter(|&number| !copies[number].bounds.is_empty()) {
            let Header { bounds, realm, .. } = copies[number];
            // In quarters of a cell, from the middle of what a key holds.
            let place =
                ((bounds.lo + bounds.hi) * 2.0 + (1 << 20) as f32).max(Vec3A::ZERO).as_uvec3();
            let place = morton(place.min(UVec3::splat((1 << 21) - 1)));
            self.order.push(
                (u128::from(realm) << 64 | u128::from(place)) << 32 | u128::from(number - first),
            )?;
        }
        self.order.sort_unstable();
        self.nodes.reserve(if self.order.is_empty() {
            0
        } else {
            self.order.len() / (WIDTH - 1) + HEIGHTS
        })?;
        let mut level = self.nodes.end();
        for keys in self.order.chunks(WIDTH) {
            let children = keys.iter().map(|&key| first + u64::from(key as u32)).map(|number| {
                let scale = (frames.of)(copies[number].realm).map_or(0.0, |frame| frame.scale);
                Child::of_copy(number, &copies[number], scale)
            });
            self.nodes.push_reserved(Node::new(children, true));
        }
        while self.nodes.end() - level > 1 {
            let below = std::mem::replace(&mut level, self.nodes.end())..level;
            for first in below.clone().step_by(WIDTH) {
                let children = (first..below.end)
                    .take(WIDTH)
                    .map(|node| Child::of_node(node, &self.nodes[node]));
                self.nodes.push_reserved(Node::new(children, false));
            }
        }
        Ok(match self.order.is_empty() {
            true => Tree::Empty,
            false => Tree::Root {
                node: level,
                earliest: Child::of_node(level, &self.nodes[level]).earliest,
            },
        })
    }
}

impl History {
    /// Measures all copies and builds all trees again.
    pub(super) fn reframe(&mut self, frames: Frames) {
        self.copies.numbers().for_each(|number| self.copies[number].bounds = RoughBox::EMPTY);
        let mut first = self.copies.numbers().start;
        self.measure(first, frames);
        self.forest.drop_before(self.forest.end());
        for position in self.ticks.numbers() {
            let tick = &mut self.ticks[position];
            let numbers = std::mem::replace(&mut first, tick.copies)..tick.copies;
            tick.tree = self.forest.build(&self.copies, numbers, frames).unwrap_or(Tree::Missing);
            tick.nodes = self.forest.end();
        }
        self.forest.open.clear();
        self.forest.unfiled = first;
        self.forest.extend(&self.copies, frames);
    }
}

/// A search for the copies that hold the shapes of one tick in one realm. It goes first where the probe's key is
/// least, and the probe may be narrowed between two copies.
pub struct Descent<'a> {
    moment: Moment<'a>,
    realm: u32,
    /// The greatest travel that counts, in cells, and how much of a travel a shape can have made.
    travel: [f32; 2],
    /// The next tick to search, or past the newest, the next open tree.
    next: u64,
    /// Copies that are in no tree.
    unfiled: Range<u64>,
    /// Each with its key, and whether it is a copy.
    ways: ArrayVec<(f32, u64, bool), { WIDTH * HEIGHTS }>,
}

impl<'a> Descent<'a> {
    /// Shapes are taken a fraction of their way along, unless that is longer than `jump` cells.
    #[inline(always)]
    pub fn new(moment: Moment<'a>, realm: u32, fraction: f64, jump: f64) -> Self {
        // Rounding a shape's place at most doubles how far it has come.
        let share = if fraction > 0.0 { (2.0 * fraction).clamp(1e-6, 1.0) as f32 } else { 0.0 };
        let travel = [(jump * 1.001) as f32, share * 1.001];
        Self {
            moment,
            realm,
            travel,
            next: moment.position + 1,
            unfiled: 0..0,
            ways: ArrayVec::new(),
        }
    }

    /// Whether the last copy's shapes are on their way to the next tick.
    #[inline(always)]
    pub fn is_between(&self) -> bool {
        self.travel[1] > 0.0
            && self.next == self.moment.position + 2
            && self.next <= self.moment.history.ticks.end()
    }

    #[inline(always)]
    pub fn next<S: Simd>(&mut self, simd: S, probe: &impl RoughProbe) -> Option<Copied<'a>> {
        let (history, mut spare) = (self.moment.history, None);
        loop {
            let node = match self.ways.pop() {
                Some((key, ..)) if key > probe.limit() => continue,
                Some((_, number, true)) => {
                    self.prefetch_next();
                    return Some(history.copy(number));
                }
                Some((_, number, false)) => &history.forest.nodes[number],
                None if !self.unfiled.is_empty() => spare.insert(self.next_unfiled()),
                None => {
                    self.next_tree()?;
                    continue;
                }
            };
            self.fork(simd, node, probe);
        }
    }

    /// Old copies are in no cache, so one is asked for while the one before it is tested.
    #[inline(always)]
    fn prefetch_next(&self) {
        if let Some(&(_, number, true)) = self.ways.last() {
            self.moment.history.copy(number).prefetch(self.is_between());
        }
    }

    #[inline(always)]
    fn fork<S: Simd, P: RoughProbe>(&mut self, simd: S, node: &Node, probe: &P) {
        let face = |face: usize| f32x8::load_array_ref(simd, &node.faces[face]);
        let mut boxes = Faces { lo: [face(0), face(1), face(2)], hi: [face(3), face(4), face(5)] };
        if self.is_between() {
            let margin =
                f32x8::load_array_ref(simd, &node.travels).min(self.travel[0]) * self.travel[1];
            for axis in 0..3 {
                (boxes.lo[axis], boxes.hi[axis]) =
                    (boxes.lo[axis] - margin, boxes.hi[axis] + margin);
            }
        }
        let ((passed, keys), first, history) =
            (probe.test(simd, &boxes), self.ways.len(), self.moment.history);
        for lane in bits::ones(passed & bits::first(node.len.into())) {
            let ([least, most], number) = (node.realms[lane], node.children[lane]);
            if node.earliest[lane] < self.moment.cut && (least..=most).contains(&self.realm) {
                self.ways.push((keys[lane], number, node.has_copies));
                for at in (first + 1..self.ways.len()).rev().filter(|_| P::IS_ORDERED) {
                    if self.ways[at - 1].0 >= self.ways[at].0 {
                        break;
                    }
                    self.ways.swap(at - 1, at);
                }
                match node.has_copies {
                    true => prefetch::run(&history.copies[number], size_of::<Header>()),
                    false => prefetch::run(&history.forest.nodes[number], size_of::<Node>()),
                }
            }
        }
    }

    #[cold]
    fn next_unfiled(&mut self) -> Node {
        let copies = &self.moment.history.copies;
        let numbers =
            self.unfiled.by_ref().filter(|&number| !copies[number].bounds.is_empty()).take(WIDTH);
        Node::new(
            numbers.map(|number| Child::of_copy(number, &copies[number], f64::INFINITY)),
            true,
        )
    }

    /// `None` if there is no other.
    #[inline]
    fn next_tree(&mut self) -> Option<()> {
        let History { ticks, forest, copies, .. } = self.moment.history;
        let (tree, numbers) = match self.next.checked_sub(ticks.end()).map(|open| open as usize) {
            None => (ticks[self.next].tree, ticks[self.next - 1].copies..ticks[self.next].copies),
            Some(open) if open == forest.open.len() => {
                (Tree::Missing, forest.unfiled..copies.end())
            }
            Some(open) => (*forest.open.get(open)?, 0..0),
        };
        match tree {
            Tree::Root { node, earliest } if earliest < self.moment.cut => {
                self.ways.push((0.0, node, false))
            }
            Tree::Missing => self.unfiled = numbers,
            _ => {}
        }
        self.next += 1;
        Some(())
    }
}
