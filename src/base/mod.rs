//! What every layer uses: errors, limits, counted memory, the host's arrays and the workers.

pub mod arena;
pub mod bits;
pub mod boundary;
mod buffer;
pub mod error;
mod float_state;
pub mod free_list;
pub mod host;
pub mod id;
pub mod limits;
pub mod log;
mod maps;
pub mod memory;
pub mod mirror;
pub mod prefetch;
pub mod revisions;
pub mod ring;
mod shared;
pub mod sorting;
pub mod sparse;
pub mod stamps;
mod system;
pub mod threads;
pub mod wire;
pub mod workers;
