//! Dispatch: which cells run how often, which chunks are due, and which of them may run at once.

mod account;
mod books;
mod cells;
mod claims;
mod grouping;
mod ladder;
mod plan;
mod rota;
mod schedule;
mod tiers;
mod viewpoints;

pub use self::ladder::TiersSpec;
pub use self::plan::Plan;
pub use self::schedule::Schedule;
pub use self::tiers::{Sleep, Tiers};
