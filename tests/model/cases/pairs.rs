//! Pairs in heaps, and among many.

use ambit::*;

use crate::host::Machine;
use crate::scene::*;
use crate::terms::*;

#[test]
fn surfaces_that_just_touch_are_a_pair() {
    in_every_field(1.0, |scene| {
        let both = scene.add(&[ORIGIN, x(5.0), x(10.5)]);
        let mut pairing = Pairing { distance: 3.0, with_static: true, ..Pairing::default() };
        let [pair] = scene.host.pairs(&pairing, FLOAT3).unwrap()[..] else {
            panic!("not one pair")
        };
        assert_eq!(
            (sorted(pair.entities.into()), pair.distance, pair.offset[0].abs()),
            (both[..2].into(), 3.0, 5.0)
        );
        pairing.with_static = false;
        assert_eq!(
            scene.host.count_pairs(&pairing).unwrap(),
            u64::from(scene.field.mode == AMBIT_MODE_DYNAMIC)
        );
    });
}

#[test]
fn pairs_across_many_tiles_are_the_same_for_any_workers() {
    const SIDE: u32 = 160;
    let points =
        Vec::from_iter((0..SIDE * SIDE).map(|n| [n % SIDE, n / SIDE, n * n % 50].map(f64::from)));
    let pairing = Pairing { distance: 1.5, ignored_axis: AMBIT_AXIS_Z, ..Pairing::default() };
    let [alone, together] = [1, 3].map(|workers| {
        let scene = Scene::new(Machine { workers, ..Machine::default() }, GRID, Scene::POINT, 0.0);
        scene.add(&points);
        scene.host.pairs(&pairing, FLOAT2).unwrap()
    });
    assert!(alone == together);
    let distinct = std::collections::BTreeSet::from_iter(
        alone.iter().map(|pair| sorted(pair.user_ids.into())),
    );
    let neighbours = 2 * SIDE * (SIDE - 1) + 2 * (SIDE - 1) * (SIDE - 1);
    assert_eq!([alone.len(), distinct.len()], [neighbours as usize; 2]);
    for Pair { user_ids, offset, .. } in alone {
        let [a, b] = user_ids.map(|id| points[id as usize - 1000]);
        assert!(
            offset == [b[0] - a[0], b[1] - a[1], 0.0] && offset.iter().all(|it| it.abs() <= 1.0)
        );
    }
}
