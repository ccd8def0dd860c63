//! A Rust host shares its panic hook with Ambit. This is a program of its own, as it sets that hook.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

use std::ffi::{CStr, c_void};
use std::panic;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use ambit::*;

macro_rules! desc {
    ($type:ident { $($fields:tt)* }) => {
        $type { struct_size: size_of::<$type>() as u32, $($fields)*, ..std::mem::zeroed() }
    };
}

static SEEN: Mutex<Vec<String>> = Mutex::new(Vec::new());

const QUERIES: usize = 4096;

/// Panics in the host's own code. Then it spoils the input that Ambit has checked, so Ambit does too.
unsafe extern "C" fn jobs(centres: *mut c_void, task: ambit_task, data: *mut c_void, count: u32) {
    assert!(panic::catch_unwind(|| panic!("in the job hook")).is_err());
    unsafe {
        centres.cast::<[f32; 3 * QUERIES]>().write([f32::NAN; _]);
        (0..count).for_each(|index| task.unwrap()(data, index));
    }
}

#[test]
fn a_hosts_hook_sees_all_of_its_own_panics_and_none_of_ambits() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        SEEN.lock().unwrap().push(info.payload_as_str().unwrap().into());
        print(info);
    }));
    let mut centres = vec![0f32; 3 * QUERIES];
    let (centres, mut world) = (centres.as_mut_ptr().cast(), null_mut());
    let message = unsafe {
        let desc =
            desc!(ambit_world_desc { workers: 2, parallel_for: Some(jobs), context: centres });
        let grid = desc!(ambit_grid_desc { max: [99.0; 3], cell_size: 9.0 });
        assert_eq!(ambit_world_create(&desc, &mut world), AMBIT_OK);
        assert_eq!(ambit_grid_configure(world, &grid), AMBIT_OK);
        assert!(panic::catch_unwind(|| panic!("between calls")).is_err());

        let points = desc!(ambit_points { count: QUERIES as u32, points: centres });
        let mut results = desc!(ambit_results { capacity: 0 });
        let status = ambit_query_nearest(world, &points, 1, 1.0, null(), null(), &mut results);
        assert_eq!(status, AMBIT_ERROR_INTERNAL);
        let message = CStr::from_ptr(ambit_world_message(world)).to_str().unwrap().to_owned();
        assert_eq!(ambit_world_destroy(world), AMBIT_OK);
        message
    };
    assert!(panic::catch_unwind(|| panic!("with no world")).is_err());
    let seen = SEEN.lock().unwrap().clone();
    assert_eq!(seen, ["between calls", "in the job hook", "with no world"]);
    assert!(message.contains("changed an input during the call, at src"), "{message}");
}
