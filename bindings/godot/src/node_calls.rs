//! Reads a node's group and position with one check that it is alive. The usual bindings check and
//! wrap each call, which takes longer than Godot's own work.

use std::ptr::{from_mut, null};

use godot::classes::{Node, Node2D, Node3D};
use godot::prelude::*;
use godot::sys::{self, GodotFfi};

enum Kind {
    Solid,
    Flat,
    Other,
}

/// A node, and which of the classes with a position it has.
pub struct Source {
    node: Gd<Node>,
    kind: Kind,
}

impl Source {
    pub fn new(node: Gd<Node>) -> Self {
        let (node, kind) = match node.try_cast::<Node3D>().map_err(Gd::try_cast::<Node2D>) {
            Ok(solid) => (solid.upcast(), Kind::Solid),
            Err(Ok(flat)) => (flat.upcast(), Kind::Flat),
            Err(Err(other)) => (other, Kind::Other),
        };
        Self { node, kind }
    }
}

pub struct Calls {
    is_in_group: sys::GDExtensionMethodBindPtr,
    position_3d: sys::GDExtensionMethodBindPtr,
    position_2d: sys::GDExtensionMethodBindPtr,
}

impl Default for Calls {
    fn default() -> Self {
        Self {
            is_in_group: method("Node", "is_in_group", 2619796661),
            position_3d: method("Node3D", "get_global_position", 3360562783),
            position_2d: method("Node2D", "get_global_position", 3341600327),
        }
    }
}

impl Calls {
    /// The global position of a node that is alive and in a group. One that has no position is at zero.
    pub fn place_in(&self, source: &Source, group: &StringName) -> Option<Vector3> {
        if !source.node.is_instance_valid() {
            return None;
        }
        let node = source.node.obj_sys();
        let (mut is_in_group, mut place) = (0u8, Vector3::ZERO);
        // SAFETY: the node is alive, and has each method's class. The arguments and results have the types that the
        // hashes stand for, and a Vector2 is the start of a Vector3.
        unsafe {
            let call = sys::interface_fn!(object_method_bind_ptrcall);
            call(self.is_in_group, node, [group.sys()].as_ptr(), from_mut(&mut is_in_group).cast());
            match source.kind {
                Kind::Solid => call(self.position_3d, node, null(), place.sys_mut()),
                Kind::Flat => call(self.position_2d, node, null(), place.sys_mut()),
                Kind::Other => {}
            }
        }
        (is_in_group != 0).then_some(place)
    }
}

/// The hash is that of the method's signature, from Godot's `extension_api.json`. Later versions keep it working.
fn method(class: &str, name: &str, hash: i64) -> sys::GDExtensionMethodBindPtr {
    let (class, name) = (StringName::from(class), StringName::from(name));
    // SAFETY: both names outlive the call.
    let found = unsafe {
        sys::interface_fn!(classdb_get_method_bind)(class.string_sys(), name.string_sys(), hash)
    };
    assert!(!found.is_null(), "this Godot has no {class}.{name}");
    found
}
