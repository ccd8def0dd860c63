//! Looking at a realm: counts, advice drawn from them, and pictures. All is worked out on request.

mod advice;
mod picture;
mod survey;

pub use self::advice::Advice;
pub use self::picture::{Layers, Picture};
pub use self::survey::{Needs, Survey, occupied_cells};
