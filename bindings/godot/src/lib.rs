//! The GDExtension of Ambit's add-on for Godot 4: a thin layer over the C ABI, with packed arrays in and out.
//!
//! The doc comments of the classes are their help in Godot's editor.

#[macro_use]
mod host;

mod batch;
mod contacts;
mod conversions;
mod drawing;
mod entities;
mod first_import;
mod fog;
mod interest;
mod lists;
mod node_calls;
mod node_reader;
mod observers;
mod options;
mod queries;
mod saves;
mod schema;
mod types;
mod world;

use godot::init::InitStage;
use godot::prelude::*;

struct Ambit;

// SAFETY: the extension keeps no object past its world's own, and starts no thread that calls Godot.
#[gdextension(entry_symbol = ambit_godot_init)]
unsafe impl ExtensionLibrary for Ambit {
    fn on_stage_init(stage: InitStage) {
        if stage == InitStage::Editor {
            first_import::guard();
        }
    }
}
