//! The reference model: what Ambit promises, done in the slowest and plainest way. It has no grid,
//! no chunk and no mask, and takes nothing from the library but the constants of its header.
//! Handles and ids are the engine's choice, so the model is told them and checks that they are new.

mod changes;
mod commit;
pub mod contacts;
pub mod dispatch;
pub mod exact;
mod fog;
pub mod geometry;
pub mod interest;
mod pairs;
mod past;
mod queries;
mod rollback;
mod rules;
pub mod transfer;
mod triggers;
mod updates;
pub mod value;
pub mod world;

/// Statuses for a fault whose class the header leaves open.
pub const REFUSED: &[i32] =
    &[ambit::AMBIT_ERROR_ARGUMENT, ambit::AMBIT_ERROR_STATE, ambit::AMBIT_ERROR_UNKNOWN];

/// What the model makes of a call. A call with a fault must change nothing.
#[derive(Debug, Default)]
#[must_use]
pub struct Verdict {
    /// The statuses that the call may fail with. If there is none, it must succeed.
    pub faults: Vec<i32>,
    /// For a call that takes `skipped`, the flags that it must set.
    pub skipped: Option<Vec<bool>>,
}

impl Verdict {
    pub fn requiring(holds: bool, status: i32) -> Self {
        let mut verdict = Self::default();
        verdict.require(holds, status);
        verdict
    }

    pub fn require(&mut self, holds: bool, status: i32) {
        self.require_or_any(holds, &[status]);
    }

    pub fn require_or_any(&mut self, holds: bool, statuses: &[i32]) {
        if !holds {
            self.faults.extend(statuses);
        }
    }

    pub fn passes(&self) -> bool {
        self.faults.is_empty()
    }

    /// Marks an element of the batch as skipped, or as a fault if the host does not skip.
    pub fn reject(&mut self, at: usize, skips: bool, status: i32) {
        self.skipped.as_mut().unwrap()[at] = true;
        self.require(skips, status);
    }

    /// The elements that are not rejected, each with its place in the batch.
    pub fn kept(&self, items: &[u64]) -> Vec<(usize, u64)> {
        let is_kept =
            |&(at, _): &(usize, u64)| self.skipped.as_ref().is_none_or(|flags| !flags[at]);
        items.iter().copied().enumerate().filter(is_kept).collect()
    }

    /// The elements that the call acts on: none if it fails.
    pub fn applied(&self, items: &[u64]) -> Vec<(usize, u64)> {
        if self.passes() { self.kept(items) } else { Vec::new() }
    }
}

/// Whether a number can be a radius, a range or a time step.
pub fn is_extent(number: f64) -> bool {
    number.is_finite() && number >= 0.0
}
