//! Observers and triggers, with their viewpoints and settings. Every setter checks its whole batch
//! and gets its memory before it changes anything.

use std::ops::Deref;

use glam::DVec3;

use super::events::Outcome;
use super::rules::Override;
use crate::base::error::{At, Error, Result, length, within};
use crate::base::host::Input;
use crate::base::limits;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::mirror::mirror;
use crate::base::prefetch;
use crate::geometry::batch::{Batch, Boxes, Points, Sectors};
use crate::geometry::{Aabb, Sector};
use crate::query::Space;
use crate::schema::{FilterSpec, Schema};
use crate::storage::{Entity, Filter, Handles, MaskSet, NO_REALM, Storage};

#[derive(Clone, Copy)]
pub struct Viewpoint {
    pub number: u32,
    /// `NO_REALM` while it follows an entity that has no place yet.
    pub realm: u32,
    pub point: DVec3,
    pub follows: Entity,
}

impl Viewpoint {
    /// Where it is, as of the last commit.
    #[inline]
    pub fn current(&self, storage: &Storage) -> Self {
        let Some(location) = storage.find_committed(self.follows) else { return *self };
        let cluster = &storage[location.cluster()];
        Self { realm: cluster.realm, point: cluster.solid(location.slot()).centre(), ..*self }
    }
}

#[derive(Clone, Copy)]
pub enum TriggerVolume {
    /// It has no cone.
    Sphere(Sector),
    Box(Aabb),
}

/// A trigger that is forgotten stays until the host has had the chance to read its leaves.
#[derive(Clone, Copy, PartialEq)]
pub enum Life {
    Active,
    /// The next resolve gives its leaves.
    Forgotten,
    /// The last resolve gave them.
    Emptied,
}

pub struct Trigger {
    pub volume: TriggerVolume,
    pub filter: Filter,
    pub life: Life,
}

mirror!(Trigger { volume, filter, life });

impl Trigger {
    pub(super) fn new(memory: Memory, volume: TriggerVolume) -> Self {
        Self { volume, filter: Filter::new(memory), life: Life::Active }
    }

    /// Returns whether it had yet to be.
    pub(super) fn forget(&mut self) -> bool {
        let is_active = self.life == Life::Active;
        if is_active {
            self.life = Life::Forgotten;
        }
        is_active
    }
}

pub enum TriggerShapes<'a> {
    Spheres(&'a Sectors<'a>),
    Boxes(&'a Boxes<'a>),
}

impl TriggerShapes<'_> {
    fn get(&self, index: usize) -> Result<TriggerVolume> {
        match self {
            Self::Spheres(spheres) => spheres.get(index).map(TriggerVolume::Sphere),
            Self::Boxes(boxes) => boxes.get(index).map(TriggerVolume::Box),
        }
    }

    fn realms(&self) -> Input<'_, u32> {
        match self {
            Self::Spheres(spheres) => spheres.realms(),
            Self::Boxes(boxes) => boxes.realms(),
        }
    }
}

pub enum ObserverSetting<'a> {
    Radius(Input<'a, f64>),
    Hysteresis(Input<'a, f64>),
    Teams(Input<'a, u64>),
    Realm(Input<'a, u32>),
    Unset { radius: bool, hysteresis: bool, teams: bool, viewpoints: bool },
}

pub struct Observer {
    pub(super) outcome: Outcome,
    pub viewpoints: Buffer<Viewpoint>,
    /// Whether it was ever given one, or was meant to be.
    pub had_viewpoint: bool,
    pub radius: Option<f64>,
    pub hysteresis: Option<f64>,
    pub teams: Option<u64>,
    /// Its own realm, or `NO_REALM`.
    pub realm: u32,
    pub trigger: Option<crate::base::memory::Boxed<Trigger>>,
    /// The entities that it owns, was shown or had hidden, each with `exception` bits.
    pub(super) exceptions: DenseMap<Entity, u8>,
    /// The user ids of entities that were hidden from it before it was imported. Each import hides those.
    pub(super) hidden_ids: Buffer<u64>,
    /// What it saw before it was imported, until the next resolve. An entity that this world lacks is `NONE`.
    pub(super) inherited: Buffer<(Entity, u64)>,
    /// `Updates::clock` when its updates were last taken.
    pub(super) updated_at: u64,
}

mirror!(Observer { outcome, viewpoints, had_viewpoint, radius, hysteresis, teams, realm, trigger as boxed, exceptions, hidden_ids, inherited, updated_at });

impl Observer {
    pub(super) fn new(memory: Memory) -> Self {
        Self {
            outcome: Outcome::default(),
            viewpoints: memory.buffer(),
            radius: None,
            hysteresis: None,
            had_viewpoint: false,
            teams: None,
            hidden_ids: memory.buffer(),
            realm: NO_REALM,
            trigger: None,
            exceptions: DenseMap::new(memory),
            inherited: memory.buffer(),
            updated_at: 0,
        }
    }

    #[inline(always)]
    pub fn team_mask(&self) -> u64 {
        self.teams.unwrap_or(0)
    }

    /// Whether it is a trigger that was forgotten and holds nothing, so that its id is free.
    fn is_spent(&self) -> bool {
        let is_forgotten = self.trigger.as_ref().is_some_and(|it| it.life != Life::Active);
        is_forgotten && self.outcome.seen.is_empty()
    }

    /// A realm and a point that it looks from or at.
    #[inline(always)]
    pub(super) fn place(&self) -> Option<(u32, DVec3)> {
        match self.trigger.as_ref().map(|trigger| trigger.volume) {
            Some(TriggerVolume::Sphere(sector)) => Some((self.realm, sector.ball.centre)),
            Some(TriggerVolume::Box(bounds)) => Some((self.realm, bounds.centre())),
            None => self.viewpoints.first().map(|viewpoint| (viewpoint.realm, viewpoint.point)),
        }
    }

    /// The entities that it was shown or had hidden, some of which may be dead.
    pub fn overrides(&self) -> impl Iterator<Item = (Entity, Override)> {
        self.exceptions.iter().filter_map(|&(entity, bits)| {
            [Override::Hide, Override::Show]
                .into_iter()
                .find(|&mode| bits & mode as u8 != 0)
                .map(|mode| (entity, mode))
        })
    }

    pub(super) fn viewpoint_position(&self, number: u32) -> Option<usize> {
        self.viewpoints.iter().position(|viewpoint| viewpoint.number == number)
    }

    fn put(&mut self, viewpoint: Viewpoint) {
        self.had_viewpoint = true;
        match self.viewpoint_position(viewpoint.number) {
            Some(position) => self.viewpoints[position] = viewpoint,
            None => self.viewpoints.push_reserved(viewpoint),
        }
    }
}

pub struct Observers {
    pub(super) all: DenseMap<u64, Observer>,
    /// Those that have yet to be added, and that imported entities are hidden from. They have only exceptions.
    pub(super) absent: DenseMap<u64, Observer>,
}

mirror!(Observers { all, absent });

impl Deref for Observers {
    type Target = [(u64, Observer)];

    fn deref(&self) -> &Self::Target {
        &self.all
    }
}

fn check_viewpoint(number: u32) -> Result<()> {
    within(
        "the number of viewpoints (viewpoint + 1)",
        (number as usize).saturating_add(1),
        limits::VIEWPOINTS,
    )
}

impl Observers {
    pub(super) fn new(memory: Memory) -> Self {
        Self { all: DenseMap::new(memory), absent: DenseMap::new(memory) }
    }

    pub(super) fn present_and_absent(&mut self) -> impl Iterator<Item = &mut Observer> {
        self.all.iter_mut().chain(self.absent.iter_mut()).map(|(_, observer)| observer)
    }

    /// Follows a resolve.
    pub(super) fn age_forgotten_triggers(&mut self) {
        self.all.retain(|_, observer| match observer.trigger.as_deref_mut() {
            Some(Trigger { life: Life::Emptied, .. }) => false,
            Some(Trigger { life: life @ Life::Forgotten, .. }) => {
                *life = Life::Emptied;
                true
            }
            _ => true,
        });
    }

    /// An observer or a trigger.
    #[inline]
    pub fn known(&self, at: At, id: u64) -> Result<&Observer> {
        self.all.get(id).ok_or(Error::UnknownObserver { at, id })
    }

    /// The observer, not a trigger, at an index of a batch.
    #[inline]
    pub(super) fn at(&mut self, ids: Input<u64>, index: usize) -> Result<&mut Observer> {
        let (at, id) = (At::element("observers", index), ids.get(index));
        let observer = self.all.get_mut(id).ok_or(Error::UnknownObserver { at, id })?;
        match observer.trigger {
            None => Ok(observer),
            Some(_) => Err(Error::State { at, problem: "is a trigger, not an observer" }),
        }
    }

    pub(super) fn check(&mut self, ids: Input<u64>) -> Result<()> {
        (0..ids.len()).try_for_each(|index| self.at(ids, index).map(drop))
    }

    pub(super) fn remove(&mut self, id: u64) -> Option<Observer> {
        self.all.remove(id)
    }

    /// Adds the ids that are new and lets `prepare` see each, or adds none.
    fn add_each(
        &mut self,
        ids: Input<u64>,
        mut prepare: impl FnMut(usize, bool, &mut Observer) -> Result<()>,
    ) -> Result<()> {
        let (before, memory) = (self.len(), self.all.memory());
        if before + ids.len() > limits::OBSERVERS {
            let new = ids.iter().filter(|&id| self.all.position(id).is_none()).count();
            within("the number of observers and triggers", before + new, limits::OBSERVERS)?;
        }
        let added = ids.iter().enumerate().try_for_each(|(index, id)| {
            let position = self.all.position_or_add(id, || Observer::new(memory))?;
            prepare(index, position >= before, self.all.at_mut(position))
        });
        while added.is_err() && self.len() > before {
            self.all.remove(self[self.len() - 1].0);
        }
        added
    }

    pub fn add(&mut self, ids: Input<u64>) -> Result<()> {
        self.add_each(ids, |index, _, observer| {
            let problem = match observer.trigger.as_deref() {
                Some(Trigger { life: Life::Active, .. }) => "is a trigger already",
                Some(_) if !observer.is_spent() => {
                    "is a forgotten trigger that has leaves to give; resolve first"
                }
                _ => return Ok(()),
            };
            Err(Error::State { at: At::element("observers", index), problem })
        })?;
        let memory = self.all.memory();
        for id in ids.iter() {
            let observer = self.all.get_mut(id).expect("it was just added");
            if let Some(absent) = self.absent.remove(id) {
                *observer = absent;
            } else if observer.is_spent() {
                *observer = Observer::new(memory);
            }
        }
        Ok(())
    }

    pub fn set_triggers(
        &mut self,
        space: Space,
        schema: &Schema,
        ids: Input<u64>,
        shapes: &TriggerShapes,
        spec: &FilterSpec,
        clears_filter: bool,
    ) -> Result<()> {
        space.grids.check_spaces(shapes.realms())?;
        (0..ids.len()).try_for_each(|index| shapes.get(index).map(drop))?;
        let memory = self.all.memory();
        schema.check_filter(spec)?;
        self.add_each(ids, |index, is_new, observer| {
            if is_new && observer.trigger.is_none() {
                observer.trigger = Some(memory.boxed(Trigger::new(memory, shapes.get(index)?))?);
            }
            let taken = Error::State {
                at: At::element("triggers", index),
                problem: "is an observer already",
            };
            Ok(observer.trigger.as_mut().ok_or(taken)?.filter.reserve_for(spec)?)
        })?;
        for (index, id) in ids.iter().enumerate() {
            let Some(Observer { trigger: Some(trigger), realm, .. }) = self.all.get_mut(id) else {
                continue;
            };
            (trigger.volume, *realm) = (shapes.get(index)?, shapes.realms().get(index));
            let is_new = std::mem::replace(&mut trigger.life, Life::Active) != Life::Active;
            if is_new || clears_filter || !spec.is_empty() {
                trigger.filter.assign(schema, spec, std::iter::empty())?;
            }
        }
        Ok(())
    }

    pub fn set(&mut self, space: Space, ids: Input<u64>, setting: ObserverSetting) -> Result<()> {
        self.check(ids)?;
        (0..ids.len()).try_for_each(|index| match setting {
            ObserverSetting::Radius(radii) => {
                length(At::element("radii", index), radii.get(index)).map(drop)
            }
            ObserverSetting::Hysteresis(values) => {
                length(At::element("hysteresis", index), values.get(index)).map(drop)
            }
            ObserverSetting::Realm(realms) => {
                space.grids.check_realm_or_none(At::element("realms", index), realms.get(index))
            }
            _ => Ok(()),
        })?;
        for index in 0..ids.len() {
            let observer = self.at(ids, index)?;
            match setting {
                ObserverSetting::Radius(radii) => observer.radius = Some(radii.get(index)),
                ObserverSetting::Hysteresis(values) => {
                    observer.hysteresis = Some(values.get(index))
                }
                ObserverSetting::Teams(teams) => observer.teams = Some(teams.get(index)),
                ObserverSetting::Realm(realms) => observer.realm = realms.get(index),
                ObserverSetting::Unset { radius, hysteresis, teams, viewpoints } => {
                    if viewpoints {
                        observer.viewpoints.clear();
                        observer.had_viewpoint = false;
                    }
                    observer.teams.take_if(|_| teams);
                    observer.radius.take_if(|_| radius);
                    observer.hysteresis.take_if(|_| hysteresis);
                }
            }
        }
        Ok(())
    }

    fn reserve_viewpoints(&mut self, number: u32, ids: Input<u64>) -> Result<()> {
        check_viewpoint(number)?;
        for index in 0..ids.len() {
            let observer = self.at(ids, index)?;
            observer.viewpoints.reserve(observer.viewpoint_position(number).is_none().into())?;
        }
        Ok(())
    }

    pub fn place(
        &mut self,
        space: Space,
        number: u32,
        ids: Input<u64>,
        points: &Points,
    ) -> Result<()> {
        space.grids.check_spaces(points.realms)?;
        (0..ids.len()).try_for_each(|index| points.get(index).map(drop))?;
        self.reserve_viewpoints(number, ids)?;
        for index in 0..ids.len() {
            let (realm, point) = (points.realms.get(index), points.get(index)?);
            self.at(ids, index)?.put(Viewpoint { number, realm, point, follows: Entity::NONE });
        }
        Ok(())
    }

    pub fn follow(
        &mut self,
        space: Space,
        number: u32,
        ids: Input<u64>,
        handles: &mut Handles,
    ) -> Result<()> {
        let storage = space.storage;
        handles.check(&storage.records)?;
        if let Some((index, _)) =
            handles.alive(&storage.records).find(|&(_, at)| !storage[at.cluster()].is_positioned())
        {
            return Err(Error::State {
                at: At::element("entities", index),
                problem: "has no position to follow",
            });
        }
        self.reserve_viewpoints(number, ids)?;
        // One whose entity is skipped must not see everything in its place.
        for index in 0..ids.len() {
            self.at(ids, index)?.had_viewpoint = true;
        }
        for (index, _) in handles.alive(&storage.records) {
            let follows = handles.entities.get(index);
            self.at(ids, index)?.put(Viewpoint {
                number,
                realm: NO_REALM,
                point: DVec3::ZERO,
                follows,
            });
        }
        Ok(())
    }

    pub fn remove_viewpoints(&mut self, number: u32, ids: Input<u64>) -> Result<()> {
        check_viewpoint(number)?;
        self.check(ids)?;
        for index in 0..ids.len() {
            self.at(ids, index)?.viewpoints.retain(|viewpoint| viewpoint.number != number);
        }
        Ok(())
    }

    fn viewpoints_mut(&mut self) -> impl Iterator<Item = &mut Viewpoint> {
        self.all.iter_mut().flat_map(|(_, observer)| observer.viewpoints.iter_mut())
    }

    pub(super) fn move_followers(&mut self, storage: &Storage) {
        // Each pass asks for what the next one reads, so that the cache misses overlap.
        self.iter().for_each(|(_, observer)| prefetch::line(observer.viewpoints.as_ptr()));
        self.viewpoints_mut().for_each(|viewpoint| storage.records.prefetch(viewpoint.follows));
        for at in
            self.viewpoints_mut().filter_map(|viewpoint| storage.records.find(viewpoint.follows))
        {
            storage[at.cluster()].prefetch_slot(&[], at.slot());
        }
        self.viewpoints_mut().for_each(|viewpoint| *viewpoint = viewpoint.current(storage));
    }

    /// Leaves the viewpoints that follow some entities where the last commit had them.
    pub fn stop_following(&mut self, storage: &Storage, entities: &MaskSet) {
        for viewpoint in self.viewpoints_mut() {
            if storage
                .records
                .find(viewpoint.follows)
                .is_some_and(|location| entities.contains(location))
            {
                *viewpoint = Viewpoint { follows: Entity::NONE, ..viewpoint.current(storage) };
            }
        }
    }
}
