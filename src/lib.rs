//! Ambit: an entity store, a spatial index and interest management behind a C ABI.
//!
//! The API is `include/ambit.h`. Rust sees the same functions only so that tests can call them.
//! Each module below uses only those listed before it; `docs/architecture.md` tells why.

mod base;

mod geometry;

mod schema;

mod storage;

mod realms;

mod query;

mod dispatch;

mod index;
mod interest;

mod telemetry;

mod world;

mod ffi;

pub use ffi::*;
