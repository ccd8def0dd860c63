//! An index of the entities that have ranges of their own, so that a long range widens nobody's rings.
//!
//! An entry has the shape of the entity's root, and its range as a pace. Ranges within a factor of two are a **class**,
//! and each class has trees of its own.

use fearless_simd::Level;

use super::scene::{Scene, Subject};
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::sparse::BitSet;
use crate::base::workers::Workers;
use crate::geometry::FAR;
use crate::index::{Index, Item, Tags, TreeKey};

/// A class is the four bits that the id of a realm leaves free.
const CLASSES: usize = 16;
const CLASS_SHIFT: u32 = 28;

#[derive(Clone, Copy, Default)]
pub struct Class {
    len: usize,
    /// Of the ranges that it has had since it was last empty.
    pub shortest: f64,
    pub longest: f64,
}

pub struct Ranges {
    pub index: Index,
    classes: [Class; CLASSES],
    /// Whether some root has no entry, because its range is the interest's radius and the world's index serves.
    pub has_usual_ranges: bool,
    /// At least the roots that have entries or whose descendants do, and those of them that have moved.
    roots: BitSet,
    moved: BitSet,
    is_unsettled: bool,
    arrivals: Buffer<Item>,
}

impl Ranges {
    pub fn new(memory: Memory) -> Self {
        Self {
            index: Index::new(memory),
            classes: Default::default(),
            has_usual_ranges: false,
            roots: BitSet::new(memory),
            moved: BitSet::new(memory),
            is_unsettled: false,
            arrivals: memory.scratch().buffer(),
        }
    }

    /// The classes that have entries, each with the realm that the index has for it in a realm.
    #[inline(always)]
    pub fn classes(&self, realm: u32) -> impl Iterator<Item = (u32, &Class)> {
        let all = (0..).zip(&self.classes).filter(|(_, class)| class.len > 0);
        all.map(move |(number, class)| (number << CLASS_SHIFT | realm, class))
    }

    pub fn is_empty(&self) -> bool {
        self.classes.iter().all(|class| class.len == 0)
    }

    pub fn clear(&mut self) {
        self.index.clear();
        self.classes = Default::default();
        self.has_usual_ranges = false;
        self.roots.clear();
        self.moved.clear();
        self.arrivals.clear();
    }

    pub fn note_moves(&mut self, numbers: impl Iterator<Item = u32>) {
        if !self.is_empty() {
            for number in numbers.filter(|&number| self.roots.contains(number)) {
                self.moved.set(number, true);
                self.is_unsettled = true;
            }
        }
    }

    /// Gives a number the entry that it is to have, if any. It does so at most once before `settle`.
    pub fn update(&mut self, scene: Scene, number: u32, entity: Option<&Subject>) -> Fallible {
        if let Some(old) = self.index.remove(number as usize) {
            self.classes[(old.key.realm >> CLASS_SHIFT) as usize].len -= 1;
            self.is_unsettled = true;
        }
        let Some((entity, range)) = entity.and_then(|it| Some((it, it.settings.range?))) else {
            return Ok(());
        };
        let root = scene.root_of(number);
        let Some(item) =
            scene.space.index.item(root as usize).filter(|_| scene.exclusion(entity).is_none())
        else {
            return Ok(());
        };
        if root == number && range == scene.interest.radius {
            self.has_usual_ranges = true;
            return Ok(());
        }
        self.roots.cover(root as usize + 1)?;
        self.moved.cover(root as usize + 1)?;
        self.roots.set(root, true);

        let position =
            ((range.abs().to_bits() >> 52) as usize).saturating_sub(1023).min(CLASSES - 1);
        let class = &mut self.classes[position];
        *class = match class.len {
            0 => Class { len: 1, shortest: range, longest: range },
            len => Class {
                len: len + 1,
                shortest: class.shortest.min(range),
                longest: class.longest.max(range),
            },
        };
        self.is_unsettled = true;
        self.arrivals.push(Item {
            key: TreeKey::new(
                (position as u32) << CLASS_SHIFT | item.key.realm,
                item.key.kind,
                item.key.half,
            ),
            entity: number.into(),
            tags: Tags::default(),
            pace: if range < FAR { range.abs() as f32 } else { f32::INFINITY },
            ..item
        })
    }

    /// Makes it ready for scans, once every entity that has changed has been updated.
    pub fn settle(&mut self, scene: Scene, level: Level) -> Fallible {
        if !std::mem::take(&mut self.is_unsettled) {
            return Ok(());
        }
        let mut next = 0;
        while let Some(root) = self.moved.first_from(next) {
            self.moved.set(root, false);
            self.follow(scene, root)?;
            next = root + 1;
        }
        self.index.insert_all(&self.arrivals, level)?;
        self.arrivals.clear();
        self.index.settle(level, &Workers::Alone, &mut |_, _| ());
        Ok(())
    }

    /// Gives the entries of a family the shape of its root.
    #[inline]
    fn follow(&mut self, scene: Scene, root: u32) -> Fallible {
        let Some(place) =
            scene.space.index.place(root as usize).filter(|_| scene.root_of(root) == root)
        else {
            return Ok(());
        };
        let shapes = scene.space.index.forest_of(place).shapes_at(place);
        let mut update = |number: u32| {
            if self.index.place(number as usize).is_some() {
                self.index.update(number as usize, shapes, place.slot());
            }
            Ok(scene.space.storage.nursery.is_empty() || scene.space.location(number).is_some())
        };
        update(root)?;
        scene.interest.family.each_descendant(root, &mut update)
    }
}
