//! Ambit never takes its host down: bad input, limits, lack of memory, threads and long runs, all
//! through the exported C functions.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, clippy::needless_update)]

#[macro_use]
mod host;

mod allocator;
mod bad_input;
mod battle;
mod changed_games;
mod conversions;
mod errors;
mod footprint;
mod game;
mod limits;
mod lockstep;
mod out_of_memory;
mod reflection;
mod saves;
mod soak;
mod spectators;
mod threads;
mod view;
