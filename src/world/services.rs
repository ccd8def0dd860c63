//! The calls for interests, schedules and telemetry, which each need several of a world's parts.

use super::stage::Stage;
use super::{State, Times, World, timed};
use crate::base::error::{Error, Result, length, within};
use crate::base::limits;
use crate::dispatch::{Plan, Schedule};
use crate::grid::Grid;
use crate::interest::{Interest, InterestSpec};
use crate::storage::{ChunkBuffers, ChunkWriter, Selection, SelectionSpec};
use crate::telemetry::{Layers, Picture, Survey};

impl World {
    pub fn create_interest(&mut self, spec: &InterestSpec) -> Result<u32> {
        within("the number of interests", self.state.interests.len() + 1, limits::INTERESTS)?;
        self.state.interests.prepare()?;
        self.state.interests.add(Interest::new(self.runtime.memory, &self.schema, spec)?)
    }

    pub fn destroy_interest(&mut self, id: u32) -> Result<()> {
        self.state.interests.check_issued(id)?;
        self.state.interests.remove(id);
        Ok(())
    }

    pub fn resolve(&mut self, id: u32) -> Result<()> {
        let (interests, space) = self.state.interests_and_space(self.runtime.level);
        let interest = interests.get_mut(id)?;
        let (outcome, time) = timed(1, || {
            interest.resolve(space, &self.runtime.workers, &mut self.scratch.resolving)
        });
        self.runtime.times.interest += time;
        Ok(outcome?)
    }

    pub fn regrid(&mut self, realm: u32, grid: Grid) -> Result<()> {
        let State { storage, grids, tiers, .. } = &mut self.state;
        grids.regrid(storage, realm, grid)?;
        tiers.follow_grids(grids);
        Ok(())
    }

    pub fn create_schedule(&mut self, spec: &SelectionSpec, reach: Option<f64>) -> Result<u32> {
        within("the number of schedules", self.state.schedules.len() + 1, limits::SCHEDULES)?;
        let reach = reach.map(|reach| length("desc.reach", reach)).transpose()?;
        let mut selection = Selection::new(self.runtime.memory);
        self.assign_selection(&mut selection, spec)?;
        self.state.schedules.prepare()?;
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
        }
        Ok(())
    }

    pub fn advance(&mut self, id: u32, step: f64) -> Result<&Plan> {
        let (schedule, step) = (self.state.schedules.get_mut(id)?, length("step", step)?);
        schedule.selection.update_tracking(&self.schema);
        let (outcome, time) = timed(1, || {
            self.state.tiers.assign(&self.state.storage, &self.state.grids)?;
            schedule.advance(
                &mut self.state.storage,
                &self.state.grids,
                &self.state.tiers,
                self.runtime.level,
                step,
                self.runtime.commits,
            )
        });
        self.runtime.times.dispatch += time;
        outcome?;
        Ok(&schedule.plan)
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
        let (written, columns) = (&mut stage.written, &mut stage.columns);
        let mut writer =
            ChunkWriter::new(&self.schema, &self.state.storage, selection, out, written, columns)?;
        for due in &plan.due[plan.job_starts[first] as usize..end as usize] {
            writer.write(
                due.cluster,
                &self.state.storage[due.cluster],
                due.slots,
                plan.elapsed(due),
            );
        }
        stage.written_components.extend(writer.written_components());
        Ok(writer.total)
    }

    pub fn survey(&mut self, realm: u32) -> Result<Survey> {
        self.runtime
            .stages
            .all()
            .iter_mut()
            .for_each(|stage| stage.queries.flush_counts(&self.state.grids));
        Ok(Survey::new(self.space(), (realm, self.state.grids.space("realm", realm)?)))
    }

    pub fn reset_telemetry(&mut self) {
        for stage in self.runtime.stages.all() {
            stage.queries.flush_counts(&self.state.grids);
            (stage.query_time, stage.small_batches) = (0, 0);
        }
        self.state.grids.realms.iter_mut().for_each(|(_, realm)| realm.counts = Default::default());
        self.runtime.times = Times::default();
    }

    pub fn picture(&self, realm: u32, layers: Layers) -> Result<Picture<'_>> {
        let realm = (realm, self.state.grids.space("realm", realm)?);
        Ok(Picture {
            space: self.space(),
            realm,
            tiers: &self.state.tiers,
            interests: &self.state.interests,
            layers,
        })
    }
}
