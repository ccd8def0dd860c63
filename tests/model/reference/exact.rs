//! The rounded edges of sweeps and the corners of frusta, by other methods than the engine's. So within a margin, either answer will do.

use super::geometry::{Shape, dot, unit};
use crate::terms::*;

impl Batch {
    /// Whether the engine may give some answer for a shape that `finds` gives at `rough`.
    pub fn allows(&self, query: &Query, shape: &Shape, rough: f64, exact: Option<f64>) -> bool {
        let (query, shape) = (self.level(query), shape.level(self.options.ignored_axis));
        match (self.kind, exact) {
            (Kind::Frustum, _) if shape.form != Form::Point => {
                let size =
                    (0..3).map(|k| shape.width(k) * 1e-5 + 99.0 * shape.grain(k)).sum::<f64>();
                let margin = if exact.is_some() { size } else { -size };
                size == 0.0 || reaches(&query.planes, &shape, margin) == exact.is_some()
            }
            (Kind::Ray(_), _) if shape.is_box() && query.radius > 0.0 => {
                let sweep = Sweep::new(&query, &shape);
                match exact {
                    Some(t) => {
                        (rough..=shape.round(query.length)).contains(&t)
                            && sweep.first_touches_at(t)
                    }
                    None => sweep.least_gap(query.length) >= -sweep.margin,
                }
            }
            _ => exact == Some(rough),
        }
    }
}

struct Sweep {
    /// From the ray's origin.
    corners: [Vec3; 2],
    direction: Vec3,
    radius: f64,
    size: f64,
    margin: f64,
}

impl Sweep {
    fn new(ray: &Query, shape: &Shape) -> Self {
        let corners = shape.corners.map(|it| per_axis(|k| it[k] - shape.round(ray.vectors[0][k])));
        let size = corners.as_flattened().iter().fold(ray.radius, |most, n| most.max(n.abs()));
        let margin = size * if shape.double { 1e-9 } else { 1e-5 };
        Self { corners, direction: unit(ray.vectors[1]), radius: ray.radius, size, margin }
    }

    /// Between the ball and the box.
    fn gap(&self, t: f64) -> f64 {
        let ([lo, hi], at) = (self.corners, self.direction.map(|n| n * t));
        let gap = per_axis(|k| (lo[k] - at[k]).max(at[k] - hi[k]).max(0.0));
        dot(gap, gap).sqrt() - self.radius
    }

    /// The gap is convex along the ray.
    fn least_gap(&self, length: f64) -> f64 {
        let (mut from, mut to) = (0.0, length.min(4.0 * self.size));
        for _ in 0..70 {
            let [a, b] = [1.0, 2.0].map(|thirds| from + (to - from) * thirds / 3.0);
            (from, to) = if self.gap(a) <= self.gap(b) { (from, b) } else { (a, to) };
        }
        self.gap(from)
    }

    fn first_touches_at(&self, t: f64) -> bool {
        self.gap(t) <= self.margin && (t == 0.0 || self.least_gap(t) >= -self.margin)
    }
}

/// Whether a shape has a point inside all planes, once they are moved outwards. If it has, the one nearest to
/// its centre is the centre's foot on where at most three planes, or faces of a box, meet.
fn reaches(planes: &[[f64; 4]], shape: &Shape, margin: f64) -> bool {
    let mut bounds = Vec::from_iter(planes.iter().map(|&[x, y, z, offset]| {
        let length = dot([x, y, z], [x, y, z]).sqrt();
        ([x, y, z].map(|n| n / length), (dot([x, y, z], shape.centre()) + offset) / length + margin)
    }));
    let outer_radius = (0..3).map(|axis| shape.width(axis)).sum();
    bounds.retain(|&(_, height)| height <= outer_radius);
    for (axis, sign) in
        (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]).filter(|_| shape.is_box())
    {
        bounds.push((per_axis(|k| if k == axis { sign } else { 0.0 }), shape.width(axis) / 2.0));
    }
    // The position past the last stands for no plane.
    let none = bounds.len();
    let pairs = (0..=none).rev().flat_map(|a| (a..=none).rev().map(move |b| (a, b)));
    let meetings = pairs.flat_map(|(a, b)| (b..=none).rev().map(move |c| [a, b, c]));
    let is_distinct = |&[a, b, c]: &[usize; 3]| (a != b || a == none) && (b != c || b == none);
    meetings.filter(is_distinct).any(|chosen| {
        let (mut foot, mut fixed) = ([0.0; 3], Vec::<Vec3>::new());
        for (normal, height) in chosen.into_iter().filter_map(|n| bounds.get(n).copied()) {
            let free = fixed
                .iter()
                .fold(normal, |free, along| per_axis(|k| free[k] - along[k] * dot(free, *along)));
            let step = (dot(normal, foot) + height) / dot(free, free);
            foot = per_axis(|k| foot[k] - free[k] * step);
            fixed.push(unit(free));
        }
        (shape.is_box() || dot(foot, foot).sqrt() <= shape.radius)
            && bounds
                .iter()
                .all(|&(normal, height)| dot(normal, foot) + height >= -margin.abs() / 100.0)
    })
}
