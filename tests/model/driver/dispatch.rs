//! Steps that change tiers, and that create and advance schedules.

use ambit::*;

use super::Driver;
use super::batches::POINTS;
use crate::reference::dispatch::Schedule;
use crate::reference::{Verdict, is_extent};
use crate::terms::*;

impl Driver {
    fn tiers(&self) -> Tiers {
        let (dice, count) = (&self.dice, self.dice.pick(&[1, 2, 3, 3, 8]));
        let period = |_| match dice.one_in(100) {
            true => 0,
            false => dice.pick(&[1, 1, 2, 3, 4, 4, 5, 8, 16, AMBIT_PERIOD_NEVER]),
        };
        Tiers {
            periods: (0..count).map(period).collect(),
            distances: (!dice.one_in(5))
                .then(|| (0..count).map(|_| self.doubtful_range()).collect()),
            default_tier: dice.below(count + usize::from(dice.one_in(20))) as u32,
            hysteresis: self.size(3),
        }
    }

    pub(super) fn change_tiers(&mut self) {
        let (dice, count) = (&self.dice, self.dice.below(4));
        let (outcome, verdict) = match dice.below(10) {
            0..3 => {
                let tiers = self.tiers();
                (self.host.configure_tiers(&tiers), self.dispatch.configure(&tiers))
            }
            3..7 => {
                let points = self.batch(POINTS, count);
                let verdict = self.dispatch.set_viewpoints(&self.world, &points);
                (self.host.set_tier_viewpoints(&points), verdict)
            }
            7..9 => {
                let boxes = self.level_batch(Kind::Box(dice.pick(&LAYOUTS)), count);
                let bound = self.dispatch.tiers.periods.len() + usize::from(dice.one_in(10));
                let tiers = dice.column(count, || dice.below(bound) as u32);
                (self.host.paint(&boxes, &tiers), self.dispatch.paint(&self.world, &boxes, &tiers))
            }
            _ => {
                let (realm, sleep) = (self.realm(), dice.pick(&[0, 0, 1, 1, 2]));
                (
                    self.host.set_sleep(realm, sleep),
                    self.dispatch.set_sleep(&self.world, realm, sleep),
                )
            }
        };
        self.agree(outcome, &verdict);
        self.schedules.values_mut().for_each(Schedule::disturb);
    }

    pub(super) fn change_schedules(&mut self) {
        if self.schedules.len() == 3 {
            let id = *self.dice.any(self.schedules.keys()).unwrap();
            (0..2).for_each(|_| self.host.destroy_schedule(id).unwrap());
            self.schedules.remove(&id);
        }
        let selection = self.selection();
        let reach =
            self.dice.one_in(2).then(|| self.dice.pick(&[self.size(4), self.doubtful_range()]));
        let mut verdict = self.world.judge_selection(&selection);
        verdict.require(reach.is_none_or(is_extent), AMBIT_ERROR_ARGUMENT);
        if let Some(id) = self.agree(self.host.create_schedule(&selection, reach), &verdict) {
            self.schedules.insert(self.world.new_id(id), Schedule::new(selection, reach));
        }
    }

    pub(super) fn advance(&mut self) {
        let Some(&id) = self.dice.any(self.schedules.keys()) else {
            (0..3).for_each(|_| self.change_tiers());
            return self.change_schedules();
        };
        // Eighths add up without rounding, in whatever order the engine adds them.
        let step = match self.dice.one_in(50) {
            true => self.dice.pick(&[-1.0, f64::NAN, INFINITY]),
            false => self.dice.below(20) as f64 / 8.0,
        };
        let selection = self.schedules[&id].selection.clone();
        let verdict = Verdict::requiring(is_extent(step), AMBIT_ERROR_ARGUMENT);
        if let Some(plan) = self.agree(self.host.advance(id, &selection, step), &verdict) {
            let schedule = self.schedules.get_mut(&id).unwrap();
            schedule.judge(&self.world, &self.dispatch, step, &plan.phases());
            self.work_on(&selection, plan.chunks());
        }
    }
}
