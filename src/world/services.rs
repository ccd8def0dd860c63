//! The calls for interests, schedules and telemetry, which each need several of a world's parts.

use super::stage::Stage;
use super::{State, Times, World, timed};
use crate::base::error::{Error, Result, length, within};
use crate::base::limits;
use crate::dispatch::{Plan, Schedule};
use crate::interest::{Interest, InterestSpec};
use crate::realms::Grid;
use crate::storage::{ChunkBuffers, ChunkWriter, Selection, SelectionSpec};
use crate::telemetry::{Layers, Needs, Picture, Survey, occupied_cells};

impl World {
    pub fn create_interest(&mut self, spec: &InterestSpec) -> Result<u32> {
        within("the number of interests", self.state.interests.len() + 1, limits::INTERESTS)?;
        self.state.interests.prepare()?;
        let id =
            self.state.interests.add(Interest::new(self.runtime.memory, &self.schema, spec)?)?;
        self.watch_components();
        Ok(id)
    }

    pub fn configure_interest(&mut self, id: u32, spec: &InterestSpec) -> Result<()> {
        self.state.interests.get_mut(id)?.configure(&self.schema, spec)?;
        self.watch_components();
        Ok(())
    }

    pub fn destroy_interest(&mut self, id: u32) -> Result<()> {
        self.state.interests.check_issued(id)?;
        self.state.interests.remove(id);
        self.watch_components();
        Ok(())
    }

    pub fn resolve(&mut self, id: u32) -> Result<()> {
        let (interests, space) = self.state.interests_and_space(self.runtime.level);
        let interest = interests.get_mut(id)?;
        let (outcome, time) = timed(1, || {
            interest.resolve(
                space,
                &self.schema,
                &self.runtime.workers,
                &mut self.scratch.resolving,
            )
        });
        self.runtime.times.interest += time;
        Ok(outcome?)
    }

    pub fn regrid(&mut self, realm: u32, grid: Grid) -> Result<()> {
        let State { realms, tiers, .. } = &mut self.state;
        realms.space("realm", realm)?;
        tiers.regrid(realms, realm, grid);
        Ok(())
    }

    pub fn create_schedule(&mut self, spec: &SelectionSpec, reach: Option<f64>) -> Result<u32> {
        within("the number of schedules", self.state.schedules.len() + 1, limits::SCHEDULES)?;
        let reach = reach.map(|reach| length("desc.reach", reach)).transpose()?;
        let mut selection = Selection::new(self.runtime.memory);
        self.assign_selection(&mut selection, spec)?;
        self.state.schedules.prepare()?;
        self.state.tiers.note_new_schedules();
        self.state.schedules.add(Schedule::new(
            self.runtime.memory,
            &mut self.state.storage,
            selection,
            reach,
        )?)
    }

    pub fn destroy_schedule(&mut self, id: u32) -> Result<()> {
        self.state.schedules.check_issued(id)?;
        if let Some(schedule) = self.state.schedules.remove(id) {
            schedule.destroy(&mut self.state.storage);
            self.state.tiers.note_new_schedules();
        }
        Ok(())
    }

    pub fn advance(&mut self, id: u32, step: f64) -> Result<&Plan> {
        let State { storage, index, realms, tiers, schedules, .. } = &mut self.state;
        schedules.get_mut(id)?.selection.update_tracking(&self.schema);
        let step = length("step", step)?;
        let level = self.runtime.level;
        let (outcome, time) = timed(1, || -> Result<()> {
            tiers.catch_up(storage, index, realms, schedules)?;
            tiers.assign(storage, index, realms, level)?;
            Ok(schedules.get_mut(id)?.advance(
                (storage, index, realms),
                tiers,
                level,
                step,
                self.runtime.commits,
            )?)
        });
        self.runtime.times.dispatch += time;
        outcome?;
        Ok(&schedules.get(id)?.plan)
    }

    pub fn due_chunks(
        &self,
        stage: &mut Stage,
        schedule: &Schedule,
        first: usize,
        jobs: usize,
        out: ChunkBuffers,
    ) -> Result<usize> {
        let Schedule { plan, selection, .. } = schedule;
        if schedule.planned_at != Some(self.runtime.commits) {
            return Err(Error::State {
                at: "schedule".into(),
                problem: "has no plan; advance it after each commit",
            });
        }
        let Some(&end) = plan.job_starts.get(first.saturating_add(jobs)) else {
            return Err(Error::argument(
                "first_job + job_count",
                "is more than the jobs in the plan",
            ));
        };
        let written = &mut stage.written;
        let columns = &mut stage.columns;
        let mut writer =
            ChunkWriter::new(&self.schema, &self.state.storage, selection, out, written, columns)?;
        for due in &plan.due[plan.job_starts[first] as usize..end as usize] {
            writer.write(due.chunk, &self.state.storage[due.chunk], due.slots, plan.elapsed(due));
        }
        stage.written_components.extend(writer.written_components());
        Ok(writer.total)
    }

    pub fn survey(&mut self, realm: u32) -> Result<Survey> {
        self.runtime
            .stages
            .all()
            .iter_mut()
            .for_each(|stage| stage.queries.flush_counts(&self.state.realms));
        let State { realms, tiers, schedules, .. } = &self.state;
        let needs = Needs {
            cell_size: tiers.wanted_cell_size(schedules),
            has_checkerboard: schedules.iter().any(|(_, it)| it.reach.is_some()),
        };
        Ok(Survey::new(
            self.space(),
            (realm, realms.space("realm", realm)?),
            needs,
            self.runtime.memory,
        )?)
    }

    pub fn reset_telemetry(&mut self) {
        for stage in self.runtime.stages.all() {
            stage.queries.flush_counts(&self.state.realms);
            stage.query_time = 0;
            stage.small_batches = 0;
        }
        self.state.realms.all.iter_mut().for_each(|(_, realm)| realm.counts = Default::default());
        self.runtime.times = Times::default();
    }

    pub fn picture(&self, realm: u32, layers: Layers) -> Result<Picture<'_>> {
        let realm = (realm, self.state.realms.space("realm", realm)?);
        Ok(Picture {
            space: self.space(),
            cells: occupied_cells(
                &self.state.index,
                (realm.0, &realm.1.grid),
                self.runtime.memory,
            )?,
            realm,
            tiers: &self.state.tiers,
            interests: &self.state.interests,
            layers,
        })
    }
}
