//! Ambit: an entity store, a spatial index and interest management behind a C ABI.
//!
//! The API is `include/ambit.h`. The functions are public in Rust so that tests can call them.
//! Each module below uses only those listed before it. See `docs/architecture.md`.

// The blank lines keep rustfmt from sorting the layers.
mod base;

mod geometry;

mod index;

mod schema;

mod storage;

mod realms;

mod query;

mod dispatch;

mod interest;

mod telemetry;

mod world;

mod ffi;

pub use ffi::*;
