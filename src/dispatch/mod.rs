//! Dispatch decides which entities are simulated on each tick, and which may run in parallel.
//!
//! - `Tiers` gives each occupied grid cell a tier, which has a period in ticks (`config`, `cells`
//!   and `assignment`). It keeps the rows of one tier together in storage (`grouping`).
//! - A `Schedule` tracks the time since each selected entity last ran (`account` and `accounts`),
//!   and staggers the chunks of one period over its ticks (`balancer`).
//! - A `Plan` lists the chunks that are due on one tick, cut into jobs.

mod account;
mod accounts;
mod assignment;
mod balancer;
mod cells;
mod config;
mod grouping;
mod plan;
mod schedule;
mod tiers;
mod viewpoints;

pub use self::config::TiersSpec;
pub use self::plan::Plan;
pub use self::schedule::Schedule;
pub use self::tiers::{Sleep, Tiers};
