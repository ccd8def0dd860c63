//! When the editor finds a new extension, a thread rebuilds its help and then queues a call. A headless import quits
//! sooner, and that call then crashes on the help that is gone (godotengine/godot#111048). Opening a page of help waits
//! for the thread.

use godot::classes::Engine;
use godot::classes::object::ConnectFlags;
use godot::prelude::*;

pub fn guard() {
    let singleton = |name: &str| Engine::singleton().get_singleton(name);
    let is_found_late =
        Engine::singleton().get_main_loop().is_some() && Engine::singleton().is_editor_hint();
    let is_headless = || {
        singleton("DisplayServer")
            .is_some_and(|mut it| it.call("get_name", &[]).to_string() == "headless")
    };
    if is_found_late
        && is_headless()
        && let Some(mut manager) = singleton("GDExtensionManager")
    {
        let wait = Callable::from_fn("wait_for_help", move |_| {
            let scripts = singleton("EditorInterface")
                .map(|mut editor| editor.call("get_script_editor", &[]));
            scripts
                .map(|scripts| scripts.call("goto_help", vslice!["class_name:Object"]))
                .unwrap_or_default()
        });
        // The crate's own `connect` would warn that a hot reload ends this connection.
        manager.call(
            "connect",
            vslice!["extensions_reloaded", wait, ConnectFlags::ONE_SHOT.ord() as i64],
        );
    }
}
