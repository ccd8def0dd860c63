//! The planes of a view-projection matrix, against clipping with the matrix itself.

use ambit::*;

use crate::scene::*;
use crate::terms::*;

const NEAR: f64 = 2.0;
const FAR: f64 = 70.0;
const EYE: Vec3 = [3.017, -2.031, 10.043];

/// A camera at `EYE` that looks down -z, turned about y. `clip_z` is the factor and the offset that
/// make clip-space z from view-space depth, and `clip_w` the same for w.
fn camera(clip_z: [f64; 2], clip_w: [f64; 2]) -> [f64; 16] {
    let (right, up, forward) = ([0.8, 0.0, 0.6], [0.0, 1.0, 0.0], [0.6, 0.0, -0.8]);
    let row = |axis: Vec3, [factor, offset]: [f64; 2]| {
        let eye: f64 = (0..3).map(|k| axis[k] * EYE[k]).sum();
        [axis[0] * factor, axis[1] * factor, axis[2] * factor, offset - eye * factor]
    };
    let rows =
        [row(right, [1.1, 0.0]), row(up, [1.9, 0.0]), row(forward, clip_z), row(forward, clip_w)];
    std::array::from_fn(|at| rows[at % 4][at / 4])
}

/// Perspective and orthographic cameras whose depth runs from `near` to `far` in clip space.
fn cameras(near: f64, far: f64) -> [[f64; 16]; 3] {
    let slope = (far * FAR - near * NEAR) / (FAR - NEAR);
    let even = 30.0 * (far - near) / (FAR - NEAR);
    [
        camera([slope, (near - slope) * NEAR], [1.0, 0.0]),
        camera([far, (near - far) * NEAR], [1.0, 0.0]),
        camera([even, 30.0 * near - even * NEAR], [0.0, 30.0]),
    ]
}

#[test]
fn the_planes_of_a_matrix_cull_what_the_matrix_clips() {
    let scene = Scene::of_points(GRID);
    let points =
        (0..4096).map(|n| [n % 16, n / 16 % 16, n / 256].map(|k| f64::from(k - 9) * 11.25));
    let points: Vec<Vec3> =
        points.chain((0..40).map(|n| [3.5, -2.0, 10.0 - f64::from(n) / 8.0])).collect();
    let all = scene.add(&points);
    for (depth, least) in [(AMBIT_DEPTH_MINUS_ONE_TO_ONE, -1.0), (AMBIT_DEPTH_ZERO_TO_ONE, 0.0)] {
        for matrix in [cameras(least, 1.0), cameras(1.0, least)].concat() {
            let margin = |point: &Vec3| {
                let row = |row: usize| {
                    (0..3).map(|k| matrix[4 * k + row] * point[k]).sum::<f64>() + matrix[12 + row]
                };
                let [x, y, z, w] = [0, 1, 2, 3].map(row);
                (w - x.abs()).min(w - y.abs()).min(w - z).min(z - least * w)
            };
            assert!(points.iter().all(|point| margin(point).abs() > 1e-4), "a point is on a plane");
            let inside = all.iter().zip(&points).filter(|(_, point)| margin(point) > 0.0);
            let inside = sorted(inside.map(|(&entity, _)| entity).collect());
            assert!(inside.len() > 50);
            for format in [FLOAT3, DOUBLE3] {
                let planes = scene.host.planes_of(matrix, format, depth).unwrap();
                let found = scene.ask(Kind::Frustum, Query { planes, ..Query::default() });
                assert_eq!(sorted(entities(&found)), inside, "{matrix:?}");
            }
        }
    }
}

#[test]
fn a_matrix_that_is_no_projection_is_refused() {
    let host = &Scene::of_points(GRID).host;
    let (good, depth) = (cameras(0.0, 1.0)[0], AMBIT_DEPTH_ZERO_TO_ONE);
    for matrix in [[0.0; 16], good.map(|n| n * f64::NAN)] {
        assert_fails(host.planes_of(matrix, FLOAT3, depth), AMBIT_ERROR_ARGUMENT, &["matrix"]);
    }
    assert_fails(host.planes_of(good, FLOAT3, 0), AMBIT_ERROR_ARGUMENT, &["depth"]);
}

#[test]
fn a_far_plane_that_is_rounding_noise_is_dropped() {
    let scene = Scene::of_points(GRID);
    let (near, far) = (0.01f32, 2000.0);
    for (depth, least) in [(AMBIT_DEPTH_MINUS_ONE_TO_ONE, -1.0), (AMBIT_DEPTH_ZERO_TO_ONE, 0.0)] {
        for (eye, heading) in (0..360).flat_map(|heading| [(800_000.0, heading), (0.0, heading)]) {
            let (sine, cosine) = (heading as f32).to_radians().sin_cos();
            let row = |[x, y, z]: [f32; 3]| [x, y, z, -(x * eye + y * 10.0)];
            let (w, slope) = (row([sine, 0.0, -cosine]), (far - least * near) / (far - near));
            let mut z = w.map(|number| number * slope);
            z[3] += (least - slope) * near;
            let rows = [row([cosine, 0.0, sine]), row([0.0, 1.0, 0.0]), z, w];
            let matrix = std::array::from_fn(|at| rows[at % 4][at / 4].into());
            let planes = scene.host.planes_of(matrix, FLOAT3, depth).unwrap();
            let holds = |ahead: f32| {
                let point = [eye + sine * ahead, 10.0, -cosine * ahead].map(f64::from);
                planes
                    .iter()
                    .all(|plane| (0..3).map(|k| plane[k] * point[k]).sum::<f64>() + plane[3] >= 0.0)
            };
            assert!(holds(30.0) && holds(1500.0) && !holds(-30.0), "{eye} {heading}");
            assert!(eye > 0.0 || !holds(2500.0), "a sound far plane was dropped at {heading}");
        }
    }
}
