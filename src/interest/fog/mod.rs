//! Fog of war: for each entity, a mask of the teams that see it. An **eye** is an entity that has a
//! sight radius and sees for some teams.
//!
//! A resolve computes the fog once for all observers. `eyes` groups the eyes by their leaves in the
//! world's index, `broad_phase` finds the blocks near them, and `narrow_phase` tests the entities
//! in those blocks. The masks have hysteresis and can steer the simulation, so snapshots and saves
//! include them.

mod broad_phase;
mod eyes;
mod narrow_phase;

pub use self::narrow_phase::FogScratch;
use super::Interest;
use super::settings::living;
use crate::base::error::{At, Error, Fallible, Result, length};
use crate::base::host::{Input, Output};
use crate::base::id::Registry;
use crate::base::memory::Memory;
use crate::base::mirror::mirror;
use crate::base::revisions::Tracked;
use crate::base::sparse::{BitSet, Sparse};
use crate::base::wire::{Reader, Writer, sound, wire};
use crate::query::Fogs;
use crate::storage::{Handles, Records, Storage};

#[derive(Clone, Copy)]
pub struct Eye {
    pub radius: f64,
    /// Never 0.
    pub teams: u64,
}

wire!(Eye as (f64, u64), |it| (it.radius, it.teams), |(radius, teams)| Self { radius, teams });

/// The teams that have gained or lost sight of an entity, as an XOR mask.
#[derive(Clone, Copy)]
pub struct FogChange {
    pub number: u32,
    pub teams: u64,
}

pub struct Fog {
    /// Keyed by entity number.
    pub eyes: Sparse<Eye>,
    /// Indexed by entity number, the teams that saw each living entity at the last resolve. Numbers
    /// beyond the end are unseen.
    seen_by: Tracked<u64>,
    /// The entities that any team saw. `seen_count` is their count.
    seen: BitSet,
    seen_count: usize,
}

mirror!(Fog { eyes, seen_by, seen, seen_count });

impl Fog {
    pub fn new(memory: Memory) -> Self {
        Self {
            eyes: Sparse::new(memory),
            seen_by: Tracked::new(memory),
            seen: BitSet::new(memory),
            seen_count: 0,
        }
    }

    /// By the number of an entity, the teams that see it.
    pub fn masks(&self) -> &[u64] {
        &self.seen_by
    }

    #[inline(always)]
    pub fn teams_that_see(&self, number: u32) -> u64 {
        self.seen_by.get(number as usize).copied().unwrap_or(0)
    }

    /// The numbers of the entities that any of `teams` sees.
    pub(super) fn seen_by(&self, teams: u64) -> impl Iterator<Item = u32> {
        self.seen.iter().filter(move |&number| self.teams_that_see(number) & teams != 0)
    }

    fn cover(&mut self, end: usize) -> Fallible {
        self.seen.cover(end)?;
        self.seen_by.cover(end, || 0)
    }

    fn set_teams(&mut self, number: u32, teams: u64) {
        let old = std::mem::replace(&mut self.seen_by[number as usize], teams);
        self.seen.set(number, teams != 0);
        self.seen_count = self.seen_count + usize::from(teams != 0) - usize::from(old != 0);
    }

    /// Applies changes. Applying them again undoes them.
    pub(super) fn toggle(&mut self, changes: &[FogChange]) {
        for &FogChange { number, teams } in changes {
            self.set_teams(number, self.teams_that_see(number) ^ teams);
        }
    }

    /// Drops an entity's eye and its mask.
    pub(super) fn erase(&mut self, number: u32) {
        self.eyes.remove(number);
        if self.teams_that_see(number) != 0 {
            self.set_teams(number, 0);
        }
    }

    pub(super) fn trim(&mut self) {
        self.seen_by.truncate(self.seen.iter().last().map_or(0, |last| last as usize + 1));
    }

    /// The eyes are saved with the other settings of entities.
    pub(super) fn save(&self, out: &mut Writer) {
        let Self { seen_by, seen, eyes: _, seen_count: _ } = self;
        out.list(seen.iter().map(|number| (number, seen_by[number as usize])));
    }

    pub(super) fn load(&mut self, input: &mut Reader, storage: &Storage) -> Result<()> {
        for (number, teams) in input.list::<(u32, u64)>()? {
            let is_alive = storage.records.find_by_index(number as usize).is_some();
            sound(is_alive, "a team sees an entity that is not there")?;
            self.cover(number as usize + 1)?;
            self.set_teams(number, teams);
        }
        Ok(())
    }
}

impl Fogs for Registry<Interest> {
    fn of(&self, interest: u32) -> &[u64] {
        self.find(interest).map_or(&[], |interest| interest.fog.masks())
    }
}

impl Interest {
    /// Fails unless the interest has fog of war. The error names `argument`.
    pub fn check_sight(&self, argument: &'static str) -> Result<()> {
        let problem = "has no sight; create the interest with AMBIT_INTEREST_SIGHT";
        if self.has_sight { Ok(()) } else { Err(Error::State { at: argument.into(), problem }) }
    }

    pub(super) fn set_sight(
        &mut self,
        records: &Records,
        handles: &Handles,
        radii: Input<f64>,
        teams: Input<u64>,
    ) -> Result<()> {
        self.check_sight("interest")?;
        for (index, radius) in radii.iter().enumerate() {
            length(At::element("radii", index), radius)?;
        }
        let new =
            living(handles, records).filter(|(_, it)| self.fog.eyes.get(it.number()).is_none());
        self.fog.eyes.reserve(new.count(), records.span())?;
        for (index, entity) in living(handles, records) {
            let eye = Eye { radius: radii.get(index), teams: teams.get(index) };
            self.put_eye(entity.number(), Some(eye).filter(|eye| eye.teams != 0));
        }
        Ok(())
    }

    /// Sets or removes an entity's eye. Room must have been reserved.
    pub(super) fn put_eye(&mut self, number: u32, eye: Option<Eye>) {
        self.tracking.changes.is_fog_stale = true;
        match eye {
            Some(eye) => *self.fog.eyes.get_or_add(number, || eye) = eye,
            None => _ = self.fog.eyes.remove(number),
        }
    }

    /// Writes the teams that see each entity of a batch.
    pub fn read_fog(
        &self,
        records: &Records,
        handles: &mut Handles,
        mut teams: Output<u64>,
    ) -> Result<()> {
        self.check_sight("interest")?;
        handles.check(records)?;
        let all = handles.entities.iter();
        if handles.warning().is_none() {
            teams.write(0, all.map(|entity| self.fog.teams_that_see(entity.number())));
        } else {
            let alive = all.map(|entity| records.find(entity).map(|_| entity.number()));
            teams.write(0, alive.map(|number| number.map_or(0, |it| self.fog.teams_that_see(it))));
        }
        Ok(())
    }
}
