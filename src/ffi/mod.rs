//! The C ABI. It checks arguments, converts them and catches panics, and holds no logic.
//! `include/ambit.h` is generated from this folder, so its doc comments are written for C.
//!
//! Every export has the same safety contract, stated at the top of the header: a pointer is null
//! or valid for what its description says, for the length of the call.
//!
//! Unit tests export nothing, so that they compile only the kernels that they reach.
#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

mod arguments;
mod batches;
mod descriptors;
mod guard;
mod results;

// In the order of the header's topics; the blank lines keep rustfmt from sorting them.
mod basics;

mod world;

mod schema;

mod entities;

mod changes;

mod events;

mod chunks;

mod realms;

mod options;

mod shapes;

mod queries;

mod pairs;

mod contacts;

mod interest;

mod observers;

mod rules;

mod updates;

mod dispatch;

mod snapshots;

mod saves;

mod reflection;

mod settings;

mod telemetry;

pub use self::{
    basics::*, changes::*, chunks::*, contacts::*, dispatch::*, entities::*, events::*,
    guard::ambit_world, interest::*, observers::*, options::*, pairs::*, queries::*, realms::*,
    reflection::*, rules::*, saves::*, schema::*, settings::*, shapes::*, snapshots::*,
    telemetry::*, updates::*, world::*,
};
