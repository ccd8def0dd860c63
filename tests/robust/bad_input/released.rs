//! Every export takes each struct at each size that it has been released with, and touches nothing
//! past that size.

use std::collections::BTreeSet;

use super::probe::{Fault, Probe};
use super::run;
use super::scene::Scene;
use super::table::TABLE;
use crate::host::*;

const RELEASES: usize = 2;

/// The size of each struct in each release that had it, with pointers of 8 bytes.
const SIZES: &[(&str, [Option<usize>; RELEASES])] = &[
    ("ambit_archetype_desc", [Some(72), Some(72)]),
    ("ambit_boxes", [Some(48), Some(64)]),
    ("ambit_budget", [None, Some(40)]),
    ("ambit_bytes", [None, Some(32)]),
    ("ambit_change_desc", [None, Some(56)]),
    ("ambit_checksum_desc", [None, Some(32)]),
    ("ambit_chunks", [Some(32), Some(32)]),
    ("ambit_commit_desc", [Some(16), Some(16)]),
    ("ambit_component_desc", [Some(32), Some(32)]),
    ("ambit_descriptions", [Some(40), Some(40)]),
    ("ambit_entity_settings", [None, Some(88)]),
    ("ambit_events", [Some(48), Some(48)]),
    ("ambit_explanation", [Some(24), Some(24)]),
    ("ambit_export_desc", [None, Some(32)]),
    ("ambit_field_desc", [Some(40), Some(48)]),
    ("ambit_filter", [Some(48), Some(64)]),
    ("ambit_frusta", [Some(48), Some(56)]),
    ("ambit_grid_desc", [Some(64), Some(64)]),
    ("ambit_ids", [None, Some(24)]),
    ("ambit_import_desc", [None, Some(48)]),
    ("ambit_imported", [None, Some(32)]),
    ("ambit_interest_desc", [Some(48), Some(56)]),
    ("ambit_interest_stats", [Some(40), Some(40)]),
    ("ambit_lines", [Some(32), Some(32)]),
    ("ambit_load_desc", [None, Some(24)]),
    ("ambit_observer_settings", [None, Some(136)]),
    ("ambit_pairs", [None, Some(96)]),
    ("ambit_pairs_desc", [None, Some(40)]),
    ("ambit_plan", [Some(32), Some(32)]),
    ("ambit_points", [Some(40), Some(56)]),
    ("ambit_query_options", [None, Some(112)]),
    ("ambit_rays", [Some(96), Some(112)]),
    ("ambit_results", [Some(64), Some(80)]),
    ("ambit_schedule_desc", [Some(24), Some(24)]),
    ("ambit_selection", [Some(32), Some(32)]),
    ("ambit_spawn_desc", [Some(48), Some(48)]),
    ("ambit_spheres", [Some(64), Some(80)]),
    ("ambit_telemetry", [Some(120), Some(120)]),
    ("ambit_text", [Some(24), Some(24)]),
    ("ambit_tiers_desc", [Some(40), Some(40)]),
    ("ambit_updates_desc", [None, Some(56)]),
    ("ambit_world_desc", [Some(48), Some(48)]),
    ("ambit_world_stats", [Some(96), Some(120)]),
];

pub fn size(name: &str, release: usize) -> Option<usize> {
    let row = SIZES.iter().find(|&&(known, _)| known == name);
    row.unwrap_or_else(|| panic!("{name} is missing from the table of sizes")).1[release]
}

/// The structs of a header that start with `struct_size`.
fn structs_that_grow(header: &str) -> BTreeSet<&str> {
    let grows = |text: &&str| text.split(';').next().unwrap().ends_with("uint32_t struct_size");
    let structs = header.split("typedef struct ").skip(1).filter(grows);
    structs.map(|text| text.split(' ').next().unwrap()).collect()
}

#[test]
fn the_table_has_every_struct_that_can_grow() {
    assert_eq!(structs_that_grow(&header()), SIZES.iter().map(|&(name, _)| name).collect());
    let released = SIZES.iter().filter(|(_, sizes)| sizes[RELEASES - 1].is_some());
    assert_eq!(
        structs_that_grow(include_str!("../../released/0.2.0/ambit.h")),
        released.map(|&(name, _)| name).collect()
    );
}

/// Creates a world, and gives it its grid: the calls that the table of exports cannot make.
fn begin_a_world(probe: &Probe) {
    let (desc, mut world) = (desc!(ambit_world_desc { workers: 2 }), null_mut());
    unsafe {
        assert_eq!(ambit_world_create(probe.optional("desc", desc), &mut world), AMBIT_OK);
        assert_eq!(ambit_grid_configure(world, probe.grid()), AMBIT_OK);
        assert_eq!(ambit_world_destroy(world), AMBIT_OK);
    }
}

#[test]
fn a_released_struct_does_what_todays_does_with_its_new_fields_at_zero() {
    for release in 0..RELEASES {
        let [cut, zeroed] = [true, false].map(|is_cut| Fault::Released { release, is_cut });
        let scene = Scene::new(false);
        let probe = Probe::new(&scene, cut);
        begin_a_world(&probe);
        let mut tried = BTreeSet::from_iter(probe.stated_sizes());
        for row in TABLE {
            let (old, new) = (run(row, cut), run(row, zeroed));
            assert_eq!((old.status, new.status), (AMBIT_OK, AMBIT_OK), "{}", old.message);
            assert!(old.outputs == new.outputs && old.future == new.future, "{}", row.name);
            tried.extend(old.fenced);
        }
        tried.retain(|(name, _)| size(name, release).is_some());
        let released = SIZES.iter().filter_map(|&(name, sizes)| Some((name, sizes[release]?)));
        assert_eq!(tried, released.collect());
    }
}
