//! What every layer uses: errors, limits, counted memory, the host's arrays and the workers.

pub mod bits;
pub mod boundary;
pub mod containers;
pub mod error;
mod float_state;
pub mod host;
pub mod id;
pub mod limits;
pub mod memory;
pub mod pool;
pub mod prefetch;
pub mod stamps;
mod system;
pub mod workers;
