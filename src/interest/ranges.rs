//! A spatial index of the entities that have ranges of their own, so that a long range does not
//! widen the scan for all other entities.
//!
//! An entry has the shape of the entity's root, and stores the range as its padding. Ranges within
//! a factor of two form a **class**, and each class has its own trees.

use fearless_simd::Level;

use super::scene::{EntityInfo, Scene};
use super::steps::Steps;
use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::sparse::BitSet;
use crate::base::workers::Workers;
use crate::index::{Index, Item, Mobility, Mover, Tags, TreeKey};

/// The class is stored in the top four bits of a realm id, which are otherwise unused.
const CLASSES: usize = 16;
const CLASS_SHIFT: u32 = 28;

#[derive(Clone, Copy, Default)]
pub struct Class {
    len: usize,
    /// The bounds of all ranges that the class has had since it was last empty.
    pub shortest: f64,
    pub longest: f64,
}

pub struct Ranges {
    pub index: Index,
    classes: [Class; CLASSES],
    /// Whether any root was left out because its range equals the interest's radius. Scans find
    /// such roots in the world's index.
    pub has_usual_ranges: bool,
    /// By `Mobility`, a superset of the roots whose families have entries. `moved` has those
    /// that have moved since `settle`.
    roots: [BitSet; 2],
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
            roots: [(); 2].map(|()| BitSet::new(memory)),
            moved: BitSet::new(memory),
            is_unsettled: false,
            arrivals: memory.scratch().buffer(),
        }
    }

    /// The classes that have entries, each with the realm id under which the index stores it for
    /// `realm`.
    #[inline(always)]
    pub fn classes(&self, realm: u32) -> impl Iterator<Item = (u32, &Class)> {
        let all = (0..).zip(&self.classes).filter(|(_, class)| class.len > 0);
        all.map(move |(number, class)| ((number << CLASS_SHIFT) | realm, class))
    }

    pub fn clear(&mut self) {
        self.index.clear();
        self.classes = Default::default();
        self.has_usual_ranges = false;
        self.roots.iter_mut().for_each(BitSet::clear);
        self.moved.clear();
        self.arrivals.clear();
    }

    pub fn note_moves(&mut self, steps: &Steps, index: &Index) {
        let entries: usize = self.classes.iter().map(|class| class.len).sum();
        if entries == 0 {
            return;
        }
        for mobility in [Mobility::Static, Mobility::Dynamic] {
            let roots = &self.roots[mobility as usize];
            if mobility == Mobility::Dynamic && steps.len() > 4 * entries {
                self.moved.add_all(roots);
                self.is_unsettled = true;
                continue;
            }
            for number in steps.numbers(mobility, index).filter(|&number| roots.contains(number)) {
                self.moved.set(number, true);
                self.is_unsettled = true;
            }
        }
    }

    /// Replaces or removes an entity's entry. Call it at most once for each number before `settle`.
    pub fn update(&mut self, scene: Scene, number: u32, entity: Option<&EntityInfo>) -> Fallible {
        if let Some(old) = self.index.take(number as usize) {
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
        let roots = &mut self.roots[item.key.mobility as usize];
        roots.cover(root as usize + 1)?;
        self.moved.cover(root as usize + 1)?;
        roots.set(root, true);

        // The class is the range's binary exponent.
        let biased_exponent = (range.abs().to_bits() >> 52) as usize;
        let position = biased_exponent.saturating_sub(1023).min(CLASSES - 1);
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
                ((position as u32) << CLASS_SHIFT) | item.key.realm,
                item.key.kind,
                item.key.mobility,
            ),
            entity: number.into(),
            tags: Tags::default(),
            padding: (range.abs() as f32).min(f32::MAX),
            ..item
        })
    }

    /// Applies the pending moves and insertions. Call it after the updates and before any scan.
    pub fn settle(&mut self, scene: Scene, level: Level) -> Fallible {
        if !std::mem::take(&mut self.is_unsettled) {
            return Ok(());
        }
        self.index.move_shapes(0, level, &mut |_| (), |mover| {
            self.moved.iter().try_for_each(|root| follow(scene, root, mover))
        })?;
        self.moved.clear();
        self.index.insert_all(&self.arrivals, level)?;
        self.arrivals.clear();
        self.index.settle(level, &Workers::Alone, &mut |_, _| ());
        Ok(())
    }
}

/// Gives the entries of a family the shape of its root.
#[inline]
fn follow(scene: Scene, root: u32, mover: &mut Mover) -> Fallible {
    let Some(place) =
        scene.space.index.place(root as usize).filter(|_| scene.root_of(root) == root)
    else {
        return Ok(());
    };
    let shape = scene.space.index.forest_of(place).shapes_at(place).only(place.slot());
    let mut update = |number: u32| {
        if mover.index().place(number as usize).is_some() {
            mover.set(|_| number as usize, shape, 1, false);
        }
        Ok(scene.space.storage.pending_chunks.is_empty() || scene.space.location(number).is_some())
    };
    update(root)?;
    if scene.interest.family.is_parent(root) {
        scene.interest.family.each_descendant(root, &mut update)
    } else {
        Ok(())
    }
}
