//! The exports that cannot be called on the scene: those that take no world, begin or end one, or
//! need one that is new.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char};

use super::probe::{Expected, Fault, Probe};
use super::scene::Scene;
use crate::host::*;

pub const EXPORTS: &[&str] = &[
    "ambit_abi_version",
    "ambit_version_text",
    "ambit_status_text",
    "ambit_world_create",
    "ambit_world_destroy",
    "ambit_world_message",
    "ambit_grid_configure",
];

fn text(text: *const c_char) -> &'static str {
    assert!(!text.is_null());
    unsafe { CStr::from_ptr(text) }.to_str().unwrap()
}

/// Gives `call` each fault that it offers in turn, and checks the status that it returns.
fn with_each_fault(call: impl Fn(&Probe) -> i32) {
    let scene = Scene::new(false);
    for number in 0.. {
        let probe = Probe::new(&scene, Fault::Number(number));
        let status = call(&probe);
        match probe.fault() {
            Some((fault, Expected::Refused(error, _))) => assert_eq!(status, error, "{fault}"),
            Some((fault, _)) => assert_eq!(status, AMBIT_OK, "{fault}"),
            None => return assert_eq!(status, AMBIT_OK),
        }
    }
}

#[test]
fn the_versions_need_no_world() {
    assert_eq!(ambit_abi_version(), AMBIT_ABI_VERSION);
    assert_eq!(text(ambit_version_text()), env!("CARGO_PKG_VERSION"));
}

#[test]
fn each_status_has_a_text_of_its_own_and_any_other_number_has_one_too() {
    let known = AMBIT_ERROR_INTERNAL..=AMBIT_WARNING_DROPPED;
    let texts: BTreeSet<_> = known.clone().map(|status| text(ambit_status_text(status))).collect();
    assert_eq!(texts.len(), known.count());
    for status in [i32::MIN, i32::MAX] {
        assert!(!texts.contains(text(ambit_status_text(status))));
    }
}

#[test]
fn create_checks_its_arguments_and_gives_no_world_on_failure() {
    with_each_fault(|p| {
        let (simd, workers) = (p.choice("simd", AMBIT_SIMD_BEST), p.limited("workers", 0));
        let desc = p.optional("desc", desc!(ambit_world_desc { simd, workers }));
        let out: *mut *mut ambit_world = p.opaque("world", 1);
        if out.is_null() {
            return unsafe { ambit_world_create(desc, out) };
        }
        unsafe {
            out.write_unaligned(std::ptr::dangling_mut());
            let status = ambit_world_create(desc, out);
            assert_eq!(out.read_unaligned().is_null(), status != AMBIT_OK);
            assert_eq!(ambit_world_destroy(out.read_unaligned()), AMBIT_OK);
            status
        }
    });
}

#[test]
fn create_cuts_its_message_to_fit() {
    for message_capacity in [0, 1, 10, 200] {
        let mut buffer = [b'#'; 256];
        let message = buffer.as_mut_ptr().cast();
        let parallel_for: ambit_parallel_for = Some(in_turn);
        let desc = desc!(ambit_world_desc { workers: 1, parallel_for, message, message_capacity });
        assert_eq!(World::try_new(&desc).err(), Some(AMBIT_ERROR_ARGUMENT));
        let (inside, outside) = buffer.split_at(message_capacity as usize);
        assert!(outside.iter().all(|&byte| byte == b'#'));
        match message_capacity {
            0 => {}
            200 => assert!(mentions(text(buffer.as_ptr().cast()), "workers")),
            _ => {
                assert_eq!(text(inside.as_ptr().cast()), &"ambit_world_create"[..inside.len() - 1])
            }
        }
    }
}

#[test]
fn destroy_ignores_null_and_refuses_a_stage() {
    assert_eq!(unsafe { ambit_world_destroy(null_mut()) }, AMBIT_OK);
    let world = World::new();
    let stage = world.stage();
    fails!(stage, ambit_world_destroy(), AMBIT_ERROR_ARGUMENT, "stage");
    stage.check();
}

#[test]
fn the_message_is_never_null_and_each_stage_has_its_own() {
    assert!(mentions(text(unsafe { ambit_world_message(null()) }), "null"));
    let world = World::new();
    let stage = world.stage();
    fails!(stage, ambit_set_clear(0), AMBIT_ERROR_UNKNOWN);
    assert_eq!(world.message(), "");
}

#[test]
fn a_bad_grid_leaves_the_world_without_one() {
    assert_eq!(unsafe { ambit_grid_configure(null_mut(), &grid()) }, AMBIT_ERROR_ARGUMENT);
    with_each_fault(|p| {
        let (world, spoilt) = (World::new(), p.grid());
        let status = call!(world, ambit_grid_configure(spoilt));
        match status {
            AMBIT_OK => fails!(world, ambit_grid_configure(&grid()), AMBIT_ERROR_STATE, "grid"),
            _ => ok!(world, ambit_grid_configure(&grid())),
        }
        status
    });
}
