//! Observers, with their viewpoints and settings. A trigger is stored as an observer too, and
//! shares the same ids.
//!
//! Every setter checks its whole batch and reserves its memory before it changes anything.

use std::ops::Deref;

use arrayvec::ArrayVec;
use glam::DVec3;

use super::spectators::Spectators;
use super::triggers::{Trigger, TriggerState};
use crate::base::error::{At, Error, Fallible, Result, length, within};
use crate::base::host::Input;
use crate::base::limits;
use crate::base::memory::{Boxed, Buffer, DenseMap, Memory};
use crate::base::mirror::mirror;
use crate::geometry::batch::{Batch, Points};
use crate::index::Index;
use crate::query::Space;
use crate::storage::{Entity, Handles, MaskSet, NO_REALM};

#[derive(Clone, Copy)]
pub struct Viewpoint {
    pub number: u32,
    /// While the viewpoint follows an entity, read `realm` and `point` through `current`. The realm
    /// is `NO_REALM` until the entity is in the index.
    pub realm: u32,
    pub point: DVec3,
    pub follows: Entity,
}

impl Viewpoint {
    /// The viewpoint as of the last commit.
    #[inline]
    pub fn current(&self, index: &Index) -> Self {
        let Some(place) = index.find(self.follows.0) else { return *self };
        let forest = index.forest_of(place);
        Self { realm: forest.realm(place), point: forest.shape(place).centre(), ..*self }
    }
}

pub fn is_factor(factor: f64) -> bool {
    factor == 0.0 || (1e-9..=1e9).contains(&factor)
}

pub enum ObserverSetting<'a> {
    Radius(Input<'a, f64>),
    Hysteresis(Input<'a, f64>),
    Teams(Input<'a, u64>),
    Realm(Input<'a, u32>),
    Factor(Input<'a, f64>),
    Spectate(Input<'a, u64>),
    Unset { radius: bool, hysteresis: bool, teams: bool, viewpoints: bool, spectating: bool },
}

pub struct Observer {
    pub viewpoints: Buffer<Viewpoint>,
    /// Whether the host has ever given it a viewpoint, even one whose entity was dead and skipped.
    pub had_viewpoint: bool,
    pub radius: Option<f64>,
    pub hysteresis: Option<f64>,
    pub teams: Option<u64>,
    /// The observer's own realm, or `NO_REALM`.
    pub realm: u32,
    pub factor: f64,
    /// The observer that this one spectates. When that target is forgotten, this becomes the
    /// spectator's own id: a cycle, which sees nothing.
    pub spectates: Option<u64>,
    pub trigger: Option<Boxed<Trigger>>,
    /// The exception bits for each living entity that has any.
    pub(super) exceptions: DenseMap<Entity, u8>,
    /// The user ids of the entities that were hidden from this observer before it was imported.
    /// Each later import hides entities with these ids again.
    pub(super) hidden_ids: Buffer<u64>,
    /// A counter for `reserve_exceptions`. It is 0 between calls.
    pub(super) expected: usize,
}

mirror!(Observer { viewpoints, had_viewpoint, radius, hysteresis, teams, realm, factor, spectates, trigger as boxed, exceptions, hidden_ids, expected });

impl Observer {
    pub(super) fn new(memory: Memory) -> Self {
        Self {
            viewpoints: memory.buffer(),
            radius: None,
            hysteresis: None,
            had_viewpoint: false,
            teams: None,
            hidden_ids: memory.buffer(),
            realm: NO_REALM,
            factor: 1.0,
            spectates: None,
            trigger: None,
            exceptions: DenseMap::new(memory),
            expected: 0,
        }
    }

    #[inline(always)]
    pub fn team_mask(&self) -> u64 {
        self.teams.unwrap_or(0)
    }

    /// Whether this is a forgotten trigger that holds nothing, so that its id can be reused.
    fn is_finished(&self) -> bool {
        self.trigger.as_ref().is_some_and(|trigger| trigger.is_finished())
    }

    #[inline]
    pub(super) fn current_viewpoints(
        &self,
        index: &Index,
    ) -> ArrayVec<Viewpoint, { limits::VIEWPOINTS }> {
        self.viewpoints.iter().map(|viewpoint| viewpoint.current(index)).collect()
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

/// All observers and triggers of an interest. An observer's **position** is its index in `all`.
pub struct Observers {
    pub(super) all: DenseMap<u64, Observer>,
    /// Placeholders for observers that have not been added yet, but from which imported entities
    /// are hidden. They have only exceptions.
    pub(super) absent: DenseMap<u64, Observer>,
    /// The reverse map of `Observer::spectates`. It may omit observers that spectate themselves.
    pub(super) spectators: Spectators,
}

mirror!(Observers { all, absent, spectators });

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
        Self {
            all: DenseMap::new(memory),
            absent: DenseMap::new(memory),
            spectators: Spectators::new(memory),
        }
    }

    /// Looks among the absent observers first, since a trigger may have the same id.
    pub(super) fn present_or_absent(&self, id: u64) -> Option<&Observer> {
        self.absent.get(id).or_else(|| self.all.get(id))
    }

    pub(super) fn present_or_absent_mut(&mut self, id: u64) -> Option<&mut Observer> {
        self.absent.get_mut(id).or_else(|| self.all.get_mut(id))
    }

    /// Makes room for one more exception each time that an observer appears in `ids`.
    pub(super) fn reserve_exceptions(
        &mut self,
        ids: impl Iterator<Item = u64> + Clone,
    ) -> Fallible {
        for id in ids.clone() {
            self.present_or_absent_mut(id).expect("it was checked").expected += 1;
        }
        let mut outcome = Ok(());
        // All counts go back to 0, also after a failure.
        for id in ids {
            let observer = self.present_or_absent_mut(id).expect("it was checked");
            let more = std::mem::take(&mut observer.expected);
            outcome = outcome.and_then(|()| observer.exceptions.reserve(more));
        }
        outcome
    }

    /// Looks up an observer or a trigger.
    #[inline]
    pub fn known(&self, at: At, id: u64) -> Result<&Observer> {
        self.all.get(id).ok_or(Error::UnknownObserver { at, id })
    }

    /// Returns the position of the observer whose rules decide the view of the observer at
    /// `position`. For a spectator, this is its **leader**, at the end of the chain of spectators.
    /// Returns `None` for a trigger, or if the chain is broken, cyclic or too long.
    #[inline]
    pub(super) fn leader(&self, mut position: usize) -> Option<usize> {
        for _ in 0..=limits::DEPTH {
            match &self[position].1 {
                Observer { trigger: Some(_), .. } => return None,
                Observer { spectates: Some(id), .. } => position = self.all.position(*id)?,
                _ => return Some(position),
            }
        }
        None
    }

    /// The leader of the observer at `position`, or that observer if it has no leader.
    #[inline]
    pub(super) fn leader_or_self(&self, position: usize) -> &Observer {
        &self[self.leader(position).unwrap_or(position)].1
    }

    /// Removes an observer, and returns whether it existed. Its spectators are cut loose, so that
    /// they do not follow a later observer with the same id.
    pub(super) fn remove(&mut self, id: u64) -> bool {
        while let Some(spectator) = self.spectators.first_of(id) {
            self.spectators.set(spectator, None);
            self.all.get_mut(spectator).expect("it is listed").spectates = Some(spectator);
        }
        self.spectators.set(id, None);
        self.all.remove(id).is_some()
    }

    fn check_spectated(&self, at: At, id: u64) -> Result<()> {
        match self.known(at, id)?.trigger {
            None => Ok(()),
            Some(_) => Err(Error::State { at, problem: "is a trigger, not an observer" }),
        }
    }

    /// Looks up the observer `ids[index]`, and refuses a trigger.
    #[inline]
    pub(super) fn at(&mut self, ids: Input<u64>, index: usize) -> Result<&mut Observer> {
        let at = At::element("observers", index);
        let id = ids.get(index);
        let observer = self.all.get_mut(id).ok_or(Error::UnknownObserver { at, id })?;
        match observer.trigger {
            None => Ok(observer),
            Some(_) => Err(Error::State { at, problem: "is a trigger, not an observer" }),
        }
    }

    pub(super) fn check(&mut self, ids: Input<u64>) -> Result<()> {
        (0..ids.len()).try_for_each(|index| self.at(ids, index).map(drop))
    }

    /// Adds the ids that are new. For every id, calls `prepare` with its index, whether it is new,
    /// and its observer. A failure removes the added observers again.
    pub(super) fn add_each(
        &mut self,
        ids: Input<u64>,
        mut prepare: impl FnMut(usize, bool, &mut Observer) -> Result<()>,
    ) -> Result<()> {
        let before = self.len();
        let memory = self.all.memory();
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
                Some(Trigger { state: TriggerState::Active, .. }) => "is a trigger already",
                Some(_) if !observer.is_finished() => {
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
            } else if observer.is_finished() {
                *observer = Observer::new(memory);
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
                space.realms.check_realm_or_none(At::element("realms", index), realms.get(index))
            }
            ObserverSetting::Factor(factors) if !is_factor(factors.get(index)) => {
                Err(Error::element("factors", index, "is neither 0 nor from 1e-9 to 1e9"))
            }
            ObserverSetting::Spectate(targets) => {
                self.check_spectated(At::element("targets", index), targets.get(index))
            }
            _ => Ok(()),
        })?;
        if matches!(setting, ObserverSetting::Spectate(_)) {
            self.spectators.reserve(ids.len())?;
        }
        for index in 0..ids.len() {
            let observer = self.at(ids, index)?;
            let old_target = observer.spectates;
            match setting {
                ObserverSetting::Radius(radii) => observer.radius = Some(radii.get(index)),
                ObserverSetting::Hysteresis(values) => {
                    observer.hysteresis = Some(values.get(index))
                }
                ObserverSetting::Teams(teams) => observer.teams = Some(teams.get(index)),
                ObserverSetting::Realm(realms) => observer.realm = realms.get(index),
                ObserverSetting::Factor(factors) => observer.factor = factors.get(index),
                ObserverSetting::Spectate(targets) => observer.spectates = Some(targets.get(index)),
                ObserverSetting::Unset { radius, hysteresis, teams, viewpoints, spectating } => {
                    observer.spectates.take_if(|_| spectating);
                    if viewpoints {
                        observer.viewpoints.clear();
                        observer.had_viewpoint = false;
                    }
                    observer.teams.take_if(|_| teams);
                    observer.radius.take_if(|_| radius);
                    observer.hysteresis.take_if(|_| hysteresis);
                }
            }
            let target = observer.spectates;
            if target != old_target {
                self.spectators.set(ids.get(index), target);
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
        space.realms.check_spaces(points.realms)?;
        (0..ids.len()).try_for_each(|index| points.get(index).map(drop))?;
        self.reserve_viewpoints(number, ids)?;
        for index in 0..ids.len() {
            let realm = points.realms.get(index);
            let point = points.get(index)?;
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
            handles.alive(&storage.records).find(|&(_, at)| !storage[at.chunk()].is_positioned())
        {
            return Err(Error::State {
                at: At::element("entities", index),
                problem: "has no position to follow",
            });
        }
        self.reserve_viewpoints(number, ids)?;
        // An observer whose entity is dead and skipped must not fall back to seeing everything.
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

    /// Detaches the viewpoints that follow any of `entities`, and leaves them where they were at
    /// the last commit.
    pub fn stop_following(&mut self, Space { storage, index, .. }: Space, entities: &MaskSet) {
        for viewpoint in
            self.all.iter_mut().flat_map(|(_, observer)| observer.viewpoints.iter_mut())
        {
            if storage
                .records
                .find(viewpoint.follows)
                .is_some_and(|location| entities.contains(location))
            {
                *viewpoint = Viewpoint { follows: Entity::NONE, ..viewpoint.current(index) };
            }
        }
    }
}
