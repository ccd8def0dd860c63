//! Statistics, tuning advice and debug drawing for one realm. All are computed on request, and none
//! changes the world.

mod advice;
mod picture;
mod survey;

pub use self::advice::Advice;
pub use self::picture::{Layers, Picture};
pub use self::survey::{Needs, Survey, occupied_cells};
