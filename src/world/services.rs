//! The calls for interests, schedules and telemetry, which each need several of a world's parts.

use super::reading::SelectionSpec;
use super::stage::Stage;
use super::{Times, World, timed};
use crate::dispatch::{Plan, Schedule};
use crate::error::{Error, Result, length, within};
use crate::interest::{Interest, InterestSpec};
use crate::limits;
use crate::storage::{ChunkBuffers, Dealer, Selection};
use crate::telemetry::{Layers, Picture, Survey};

impl World {
    pub fn create_interest(&mut self, spec: &InterestSpec) -> Result<u32> {
        within("the number of interests", self.interests.len() + 1, limits::INTERESTS)?;
        self.interests.prepare()?;
        self.interests.add(Interest::new(self.memory, &self.schema, &mut self.storage, spec)?)
    }

    pub fn destroy_interest(&mut self, id: u32) -> Result<()> {
        self.interests.check_issued(id)?;
        if let Some(interest) = self.interests.remove(id) {
            interest.destroy(&mut self.storage);
        }
        Ok(())
    }

    pub fn resolve(&mut self, id: u32) -> Result<()> {
        let interest = self.interests.get_mut(id)?;
        let (outcome, time) = timed(1, || {
            interest.resolve(
                &mut self.storage,
                &self.index,
                (self.level, &self.workers),
                &mut self.resolving,
            )
        });
        self.times.interest += time;
        Ok(outcome?)
    }

    pub fn create_schedule(&mut self, spec: &SelectionSpec, reach: Option<f64>) -> Result<u32> {
        within("the number of schedules", self.schedules.len() + 1, limits::SCHEDULES)?;
        let reach = reach.map(|reach| length("desc.reach", reach)).transpose()?;
        let mut selection = Selection::new(self.memory);
        self.assign_selection(&mut selection, spec)?;
        self.schedules.prepare()?;
        self.schedules.add(Schedule::new(self.memory, &mut self.storage, selection, reach)?)
    }

    pub fn destroy_schedule(&mut self, id: u32) -> Result<()> {
        self.schedules.check_issued(id)?;
        if let Some(schedule) = self.schedules.remove(id) {
            schedule.destroy(&mut self.storage);
        }
        Ok(())
    }

    pub fn advance(&mut self, id: u32, step: f64) -> Result<&Plan> {
        let (schedule, step) = (self.schedules.get_mut(id)?, length("step", step)?);
        schedule.selection.update_tracking(&self.schema);
        let (outcome, time) = timed(1, || {
            self.tiers.assign(&self.storage, &self.index)?;
            schedule.advance(
                &mut self.storage,
                (&self.index, &self.tiers, self.level),
                step,
                self.commits,
            )
        });
        self.times.dispatch += time;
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
        if schedule.planned_at != Some(self.commits) {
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
        let scratch = (&mut stage.written, &mut stage.columns);
        let mut dealer = Dealer::new((&self.schema, &self.storage), selection, out, scratch)?;
        for due in &plan.due[plan.job_starts[first] as usize..end as usize] {
            dealer.deal(due.cluster, &self.storage[due.cluster], due.slots, plan.elapsed(due));
        }
        Ok(dealer.total)
    }

    pub fn survey(&self, stages: &mut [Stage], realm: u32) -> Result<Survey> {
        stages.iter_mut().for_each(|stage| stage.queries.flush_counts(&self.index));
        Ok(Survey::new(self.space(), self.index.space("realm", realm)?))
    }

    pub fn reset_telemetry(&mut self, stages: &mut [Stage]) {
        for stage in stages {
            stage.queries.flush_counts(&self.index);
            (stage.query_time, stage.small_batches) = (0, 0);
        }
        self.index.realms.iter_mut().for_each(|(_, realm)| realm.reset_counts());
        self.times = Times::default();
    }

    pub fn picture(&self, realm: u32, layers: Layers) -> Result<Picture<'_>> {
        let realm = (realm, self.index.space("realm", realm)?);
        Ok(Picture {
            space: self.space(),
            realm,
            tiers: &self.tiers,
            interests: &self.interests,
            layers,
        })
    }
}
