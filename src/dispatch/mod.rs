//! Dispatch: which cells run how often, which chunks are due, and which of them may run at once.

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
