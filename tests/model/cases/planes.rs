//! Where 2D vectors lie.

use ambit::*;

use super::leaks::{Game, PLAYER};
use crate::host::Machine;
use crate::scene::*;
use crate::terms::*;

/// Flat in y.
const LEVEL: Grid = Grid { min: [0.0; 3], max: [1000.0, 50.0, 1000.0], cell_size: 8.0 };

fn near_30_40(scene: &Scene, ignored_axis: u32) -> Vec<u64> {
    let query = Query { radius: 1.0, ..at([30.0, 40.0, 0.0]) };
    let mut batch = Batch::new(Kind::Radius, FLOAT2, vec![query]);
    batch.options.ignored_axis = ignored_axis;
    entities(&scene.host.query(&batch).unwrap()[0])
}

#[test]
fn a_2d_query_lies_in_the_two_longest_sides_of_the_first_grid_and_ignores_the_third() {
    let spots = [[9.0, 30.0, 40.0], [30.0, 9.0, 40.0], [30.0, 40.0, 9.0]];
    let sizes =
        [([5.0, 99.0, 99.0], 0), ([99.0, 5.0, 6.0], 1), ([99.0; 3], 2), ([5.0, 5.0, 99.0], 2)];
    for (max, found) in sizes {
        let scene = Scene::of_points(Grid { min: ORIGIN, max, cell_size: 200.0 });
        scene.host.regrid(0, LEVEL).unwrap();
        let units = scene.add(&spots);
        assert_eq!(near_30_40(&scene, AMBIT_AXIS_NONE), [units[found]]);
        assert_eq!(near_30_40(&scene, AMBIT_AXIS_X), [units[0]]);
    }
}

#[test]
fn a_2d_field_lies_in_the_plane_also_of_a_world_that_loads_it() {
    let field = Field { format: FLOAT2, ..Scene::POINT };
    let scene = Scene::new(Machine::default(), LEVEL, field, 0.0);
    let unit = scene.add_one([30.0, 40.0, 0.0]);
    assert_eq!(scene.touching([30.0, 0.0, 40.0]), [unit]);

    let upright = Scene::new(Machine::default(), GRID, field, 0.0);
    let own = upright.add_one([1.0, 2.0, 0.0]);
    let before = upright.host.create_snapshot();
    upright.host.take(before).unwrap();
    upright.host.load(&scene.host.save().unwrap()).unwrap();
    upright.put(unit, [3.0, 4.0, 0.0]);
    assert_eq!(upright.touching([3.0, 0.0, 4.0]), [unit]);
    upright.host.restore(before).unwrap();
    upright.put(own, [3.0, 4.0, 0.0]);
    assert_eq!(upright.touching([3.0, 4.0, 0.0]), [own]);
}

#[test]
fn a_2d_viewpoint_gives_the_axes_that_its_interest_does_not_ignore() {
    let game = Game::new();
    let unit = game.scene.add_one([300.0, 900.0, 400.0]);
    let level = InterestOptions { ignored_axis: AMBIT_AXIS_Y, ..InterestOptions::default() };
    game.scene.host.configure_interest(game.interest, &level).unwrap();
    let point = Batch::new(ALL, FLOAT2, vec![at([300.0, 400.0, 0.0])]);
    game.set_player(ObserverSetting::Viewpoint(0, point));
    assert_eq!(game.seen(), [unit]);
    assert_eq!(game.scene.host.explain(game.interest, PLAYER, unit).unwrap().distance, 0.0);
}
