//! The C ABI. It checks and converts arguments and catches panics, and holds no other logic.
//! `include/ambit.h` is generated from this folder, so the doc comments of public items are written
//! for C, and the first line of a module's comment is the title of its section in the header.
//!
//! Every export has the same safety contract, stated at the top of the header: each pointer is null
//! or valid for what its description says, until the call returns. Safety comments call this "the
//! contract of every export". The private `unsafe` functions pass the host's pointers on, and have
//! the same contract unless they state another.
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
