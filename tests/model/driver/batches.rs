//! Random batches of shapes.

use ambit::*;

use super::Driver;
use crate::terms::*;

/// A kind for batches of which only the points count.
pub const POINTS: Kind = Kind::Nearest { k: 1, range: INFINITY };

impl Driver {
    /// Along an axis or a diagonal, towards a corner of an entity, or any way at all.
    pub(super) fn direction(&self, from: Vec3) -> Vec3 {
        let scale = self.dice.pick(&[1.0, 1.0, 1e-6, 1e9]);
        let direction = match self.dice.below(4) {
            0 => per_axis(|_| self.dice.whole(1) * scale),
            1 => per_axis(|_| self.dice.fraction() * scale),
            2 => [1.0, self.dice.pick(&[0.0, 1e-9, -1e-35]), 0.0]
                .map(|n| n * self.dice.pick(&[-1.0, 1.0])),
            _ => {
                let to = self.spot();
                per_axis(|axis| (to[axis] - from[axis]).clamp(-1e17, 1e17))
            }
        };
        if direction[..2] == [0.0; 2] && !self.dice.one_in(200) {
            [0.0, -1.0, direction[2]]
        } else {
            direction
        }
    }

    /// A plane that faces `inside`, or one that touches an entity.
    fn plane(&self, inside: Vec3) -> [f64; 4] {
        let mut normal = per_axis(|_| self.dice.whole(2));
        normal[self.dice.below(3)] = self.dice.pick(&[1.0, -1.0, 0.3, -7.0]);
        let height = |point: Vec3| (0..3).map(|axis| normal[axis] * point[axis]).sum::<f64>();
        let floor = match self.dice.one_in(3) {
            true => height(self.spot()).min(height(inside)),
            false => height(inside) - self.range(),
        };
        [normal[0], normal[1], normal[2], -floor]
    }

    fn one_query(&self, kind: Kind, format: Format, planes: usize) -> Query {
        let limit = if format.double { 1e300 } else { 1e37 };
        let at = format.vector(self.spot().map(|n| n.clamp(-limit, limit)));
        // The distance to some entity makes a boundary that only exact rounding gets right.
        let touching = self.shape().map(|shape| shape.distance(at, AMBIT_AXIS_NONE));
        let reach = touching.filter(|_| self.dice.one_in(4)).unwrap_or_else(|| self.range());
        let mut query = Query { vectors: [at, [0.0; 3]], ..Query::default() };
        match kind {
            Kind::Radius => query.radius = reach,
            Kind::Box(layout) => {
                let half = per_axis(|_| self.range().min(limit));
                let centre = per_axis(|axis| at[axis] + half[axis] * self.dice.whole(1));
                query.vectors = box_in_layout(layout, centre, half);
                if self.dice.one_in(12) {
                    query.vectors[1][self.dice.below(3)] = INFINITY;
                }
            }
            Kind::Ray(_) => {
                query.vectors[1] = self.direction(at);
                query.radius = if self.dice.one_in(2) { self.size(3).min(limit) } else { 0.0 };
                query.length = if self.dice.one_in(2) { INFINITY } else { reach };
            }
            Kind::Frustum => {
                let plane = |_| self.plane(at).map(|n| format.number(n.clamp(-limit, limit)));
                query.planes = (0..planes).map(plane).collect();
            }
            Kind::Nearest { .. } => {}
        }
        query.vectors = query.vectors.map(|vector| format.vector(vector));
        query.radius = format.number(query.radius.min(limit));
        query.length = format.number(query.length);
        query
    }

    fn spoil_query(&self, query: &mut Query) {
        match self.dice.below(5) {
            0 => query.vectors[self.dice.below(2)][self.dice.below(2)] = self.bad_number(),
            1 => query.radius = self.dice.pick(&[-1.0, f64::NAN, INFINITY]),
            2 => query.length = self.dice.pick(&[-1.0, f64::NAN]),
            3 => query.vectors[1] = [self.dice.pick(&[0.0, -1.0]), 0.0, 0.0],
            _ => query.realm = self.realm(),
        }
        if let Some(plane) = query.planes.last_mut() {
            *plane = self.dice.pick(&[[0.0, 0.0, 0.0, 1.0], [1.0, 0.0, 0.0, f64::NAN]]);
        }
    }

    /// A batch without a filter. Now and then one of its elements is invalid.
    pub(super) fn batch(&self, kind: Kind, count: usize) -> Batch {
        let dice = &self.dice;
        let format =
            dice.pick(if kind == Kind::Frustum { &[FLOAT3, DOUBLE3][..] } else { &FORMATS });
        let planes = dice.pick(&[1, 2, 4, 6, 6, 32]);
        let mut queries: Vec<Query> =
            (0..count).map(|_| self.one_query(kind, format, planes)).collect();
        let (realm, is_mixed, is_even) = (self.realm(), dice.one_in(4), dice.one_in(2));
        for at in 0..count {
            queries[at].realm = if is_mixed { self.living_realm() } else { realm };
            if is_even {
                (queries[at].radius, queries[at].length) = (queries[0].radius, queries[0].length);
            }
        }
        if count > 0 && dice.one_in(20) {
            self.spoil_query(&mut queries[dice.below(count)]);
        }
        let mut batch = Batch::new(kind, format, queries);
        if let Kind::Box(_) = kind {
            batch.options.boxing = self.boxing();
            for query in batch.queries.iter_mut().filter(|_| batch.options.boxing.any_order) {
                query.vectors[1][dice.below(2)] *= dice.pick(&[1.0, -1.0]);
            }
        }
        batch
    }

    /// As `batch`, now and then with an axis that it ignores.
    pub(super) fn level_batch(&self, kind: Kind, count: usize) -> Batch {
        let mut batch = self.batch(kind, count);
        batch.options.ignored_axis =
            if kind == Kind::Frustum { AMBIT_AXIS_NONE } else { self.ignored_axis() };
        batch
    }

    pub(super) fn ignored_axis(&self) -> u32 {
        if self.dice.one_in(3) { self.dice.below(4) as u32 } else { AMBIT_AXIS_NONE }
    }

    pub(super) fn boxing(&self) -> Boxing {
        Boxing { gap: self.dice.pick(&[0, 0, 0, 4, 9]), any_order: self.dice.one_in(3) }
    }
}
