//! Random arguments. Most numbers lie on a coarse lattice or are taken from existing entities, so
//! that ties and exact boundaries are common.

use ambit::*;

use super::Driver;
use super::dice::Dice;
use crate::reference::geometry::Shape;
use crate::reference::world::Entity;
use crate::terms::*;

/// An id that no world issues in a run this short.
const MADE_UP_ID: u32 = 0x7654_3210;

/// The scale and the limits of one run.
#[derive(Debug)]
pub struct Terrain {
    /// The step of the lattice, and how many steps it extends each way from `origin`.
    pub unit: f64,
    span: usize,
    origin: Vec3,
    /// The largest coordinate that a stray position has.
    pub farthest: f64,
    /// One in so many positions is far away, and one in so many sizes is huge.
    rarity: usize,
    pub population: usize,
    /// 0 if some entities are given none.
    pub least_user_id: u64,
}

impl Terrain {
    pub fn new(dice: &Dice) -> Self {
        let unit = dice.pick(&[1.0, 1.0, 1.0, 0.1, 0.25, 1.0 / 1024.0, 100.0, 0.37]);
        let offset = dice.pick(&[0.0, 0.0, 0.0, 0.0, 1000.0, -1e6, 3e7, 1e9]);
        Self {
            unit,
            span: dice.pick(&[6, 24, 24, 100]),
            origin: [offset * unit, -offset * unit / 2.0, 0.0],
            farthest: dice.pick(&[1e3, 1e7, 1e17, 1e17, 1e30, 1e300]),
            rarity: dice.pick(&[12, 60, 400, 100_000]),
            population: dice.pick(&[12, 60, 300, 300, 1200]),
            least_user_id: dice.pick(&[0, 1, 1]),
        }
    }
}

/// Where the entities of one batch go.
#[derive(Clone, Copy)]
pub enum Placing {
    Anywhere,
    /// Within so many steps of a point.
    Crowd(Vec3, usize),
    /// Within so many steps of where each was.
    Drift(usize),
}

impl Driver {
    fn near(&self, point: Vec3, steps: usize) -> Vec3 {
        let is_rough = self.dice.one_in(6);
        let mut offset = per_axis(|_| match is_rough {
            true => self.dice.fraction() * steps as f64,
            false => self.dice.whole(steps),
        });
        if !self.dice.one_in(3) {
            offset[2] = 0.0;
        }
        per_axis(|axis| point[axis] + offset[axis] * self.terrain.unit)
    }

    fn far(&self) -> f64 {
        let scale = self.dice.pick(&[1e3 * self.terrain.unit, 1e7, 1e12, 1e17, 1e30, 3e38, 1e300]);
        scale.min(self.terrain.farthest) * self.dice.pick(&[1.0, 0.5, 0.3])
    }

    pub(super) fn position(&self) -> Vec3 {
        let mut point = self.near(self.terrain.origin, self.terrain.span);
        while self.dice.one_in(self.terrain.rarity) {
            point[self.dice.below(3)] = self.far() * self.dice.pick(&[-1.0, 1.0]);
        }
        point
    }

    /// A committed shape, if the entity that the dice land on has one.
    pub(super) fn shape(&self) -> Option<Shape> {
        let entities = &self.world.entities;
        entities.values().nth(self.dice.below(entities.len().max(1)))?.shape
    }

    /// A position that is often on an entity, or close to one.
    pub(super) fn spot(&self) -> Vec3 {
        match (self.dice.below(4), self.shape()) {
            (0, Some(shape)) => per_axis(|axis| shape.corners[self.dice.below(2)][axis]),
            (1, Some(shape)) => self.near(shape.centre(), 4),
            _ => self.position(),
        }
    }

    /// A radius or a half-extent of at most `steps`, but for a rare huge one.
    pub(super) fn size(&self, steps: usize) -> f64 {
        let steps = match self.dice.below(8) {
            _ if self.dice.one_in(self.terrain.rarity) => match self.dice.one_in(4) {
                true => return self.far(),
                false => self.dice.below(300) as f64,
            },
            0 => 0.0,
            1 => self.dice.fraction().abs() * steps as f64,
            _ => self.dice.below(2 * steps + 1) as f64 / 2.0,
        };
        steps * self.terrain.unit
    }

    /// How far a query or an observer looks.
    pub(super) fn range(&self) -> f64 {
        self.size(self.dice.pick(&[5, self.terrain.span / 2, self.terrain.span]))
    }

    /// As `range`, but now and then not a valid one.
    pub(super) fn doubtful_range(&self) -> f64 {
        if self.dice.one_in(60) { self.dice.pick(&[-1.0, f64::NAN]) } else { self.range() }
    }

    pub(super) fn bad_number(&self) -> f64 {
        self.dice.pick(&[f64::NAN, INFINITY, -INFINITY])
    }

    pub(super) fn grid(&self) -> Grid {
        let Terrain { unit, span, origin, .. } = self.terrain;
        let cell_size = unit * self.dice.pick(&[0.5, 2.0, 4.0, 7.3, 8.0, 16.0, 32.0, 1000.0]);
        let reaches = [span / 3, span, span, 128, 200_000];
        let mut min = per_axis(|axis| origin[axis] - self.dice.pick(&reaches) as f64 * unit);
        let mut max = per_axis(|axis| origin[axis] + self.dice.pick(&reaches) as f64 * unit);
        for &axis in self.dice.pick::<&[usize]>(&[&[], &[], &[2], &[2], &[1], &[0, 2]]) {
            min[axis] = origin[axis];
            max[axis] = origin[axis] + cell_size * self.dice.pick(&[0.0, 0.5]);
        }
        Grid { min, max, cell_size: if self.dice.one_in(4) { 0.0 } else { cell_size } }
    }

    /// Mostly realm 0, and now and then a realm that does not exist.
    pub(super) fn realm(&self) -> u32 {
        match self.dice.below(60) {
            0..36 => 0,
            59 => self.dice.any(&self.former_realms).copied().unwrap_or(MADE_UP_ID),
            _ => self.living_realm(),
        }
    }

    pub(super) fn living_realm(&self) -> u32 {
        *self.dice.any(self.world.realms.keys()).unwrap()
    }

    /// One of the ids, or now and then one that is made up or of another kind.
    pub(super) fn id<'a>(&self, ids: impl IntoIterator<Item = &'a u32>) -> u32 {
        let wrong = *self.dice.any(self.interests.keys()).unwrap_or(&MADE_UP_ID);
        self.dice.any(ids).copied().filter(|_| !self.dice.one_in(50)).unwrap_or(wrong)
    }

    pub(super) fn filter(&self) -> Filter {
        let (dice, world) = (&self.dice, &self.world);
        if !dice.one_in(2) {
            return Filter::default();
        }
        let ids = || {
            let id = |_| match dice.below(6) {
                0 => self.id(world.components.keys()),
                1 => self.id(world.archetypes.keys()),
                2 | 3 => self.id(&world.tags),
                _ => self.id(&world.sets),
            };
            (0..dice.pick(&[0, 0, 0, 1, 1, 2])).map(id).collect()
        };
        let categories = || if dice.one_in(5) { self.mask() } else { 0 };
        Filter {
            mode: dice.pick(&[0, 0, 0, 0, AMBIT_MODE_DYNAMIC, AMBIT_MODE_STATIC]),
            all_of: ids(),
            none_of: ids(),
            any_of: if dice.one_in(3) { [ids(), ids()].concat() } else { Vec::new() },
            any_category: categories(),
            no_category: categories(),
            fog: None,
        }
    }

    /// As `filter`, and now and then for what some teams see.
    pub(super) fn query_filter(&self) -> Filter {
        let interests =
            self.interests.iter().filter(|it| it.1.options.has_sight || self.dice.one_in(8));
        let interest = self.dice.any(interests).filter(|_| self.dice.one_in(2));
        Filter { fog: interest.map(|(&id, it)| it.fog(id, self.mask())), ..self.filter() }
    }

    /// Categories or teams.
    pub(super) fn mask(&self) -> u64 {
        self.dice.pick(&[0, 1, 1, 2, 3, 1 << 63, 1 << 40 | 2, u64::MAX])
    }

    pub(super) fn selection(&self) -> Selection {
        let access = || self.dice.pick(&[AMBIT_ACCESS_READ, AMBIT_ACCESS_WRITE]);
        let archetype = self.dice.any(self.world.archetypes.values()).unwrap();
        let components = self.dice.some(2, &archetype.components);
        Selection {
            realm: self.dice.pick(&[
                None,
                None,
                None,
                None,
                Some(self.realm()),
                Some(self.realm_or_none()),
            ]),
            columns: components.into_iter().map(|&component| (component, access())).collect(),
            filter: self.filter(),
        }
    }

    pub(super) fn realm_or_none(&self) -> u32 {
        if self.dice.one_in(4) { AMBIT_REALM_NONE } else { self.realm() }
    }

    pub(super) fn bad_handle(&self) -> u64 {
        let made_up = self.dice.pick(&[0, 1 << 32 | 0xFF_FFFF, 0x7FFF_0000 << 32 | 1, u64::MAX]);
        let dead = self.dice.any(self.dead.iter().chain(self.world.reserved.keys()));
        dead.copied().filter(|_| !self.dice.one_in(4)).unwrap_or(made_up)
    }

    /// A batch of up to `most` entities that suit a call, in a row or scattered with repeats. Now
    /// and then one is dead, made up or unsuitable.
    pub(super) fn handles(&self, most: usize, suits: impl Fn(&Entity) -> bool) -> Vec<u64> {
        let suitable = self.world.entities.iter().filter(|(_, entity)| suits(entity));
        let mut suitable: Vec<u64> = suitable.map(|(&handle, _)| handle).collect();
        let count = self.dice.count(most).min(suitable.len());
        let mut handles: Vec<u64> = match self.dice.one_in(2) {
            true => (0..count).map(|_| self.dice.pick(&suitable)).collect(),
            false => {
                suitable.sort_by_key(|&handle| handle as u32);
                suitable[self.dice.below(suitable.len() - count + 1)..][..count].to_vec()
            }
        };
        while self.dice.one_in(if self.world.skips { 3 } else { 20 }) {
            let stray = self.dice.any(self.world.entities.keys()).filter(|_| self.dice.one_in(5));
            let at = self.dice.below(handles.len() + 1);
            handles.insert(at, stray.copied().unwrap_or_else(|| self.bad_handle()));
        }
        handles
    }

    pub(super) fn placing(&self) -> Placing {
        match self.dice.below(6) {
            0 | 1 => Placing::Anywhere,
            2 => Placing::Crowd(self.spot(), self.dice.pick(&[0, 1, 3, 8])),
            _ => Placing::Drift(self.dice.pick(&[0, 1, 1, 2, 6])),
        }
    }

    /// A value of a component, with a valid shape if the entity's field lies in it.
    pub(super) fn value(
        &self,
        component: u32,
        field: Option<Field>,
        placing: Placing,
        was: Option<Shape>,
    ) -> Vec<u8> {
        // Few values, so that a write often changes nothing.
        let byte = self.dice.pick(&[0, 1, 0x7F, 0xFF]);
        let size = self.world.components[&component].default.len();
        let mut value: Vec<u8> = (0..size).map(|at| byte ^ (at % 3) as u8).collect();
        if let Some(field) = field.filter(|field| field.component == component) {
            let centre = match (placing, was) {
                (Placing::Crowd(point, steps), _) => self.near(point, steps),
                (Placing::Drift(steps), Some(shape)) => self.near(shape.centre(), steps),
                _ => self.position(),
            };
            let limit = if field.format.double { 1e300 } else { 1e38 };
            let [centre, half] = [centre, per_axis(|_| self.size(2))];
            let shape =
                field.encode(centre.map(|n| n.clamp(-limit, limit)), half.map(|n| n.min(limit)));
            value[field.offset..field.end()].copy_from_slice(&shape);
        }
        value
    }

    /// Makes the shape in a value invalid, or at least strange.
    pub(super) fn spoil(&self, field: Option<Field>, component: u32, value: &mut [u8]) {
        let Some(field) = field.filter(|field| field.component == component) else { return };
        let (mut centre, mut half) = (self.terrain.origin, [self.terrain.unit; 3]);
        match self.dice.below(3) {
            0 => centre[self.dice.below(field.format.axes)] = self.bad_number(),
            1 => half[0] = self.bad_number(),
            _ => half[0] = -half[0],
        }
        value[field.offset..field.end()].copy_from_slice(&field.encode(centre, half));
    }
}
