//! Worlds and batches that are large enough for queries to share their walks.

use ambit::*;

use crate::driver::dice::{Dice, Seeded};
use crate::host::Machine;
use crate::reference::geometry::Shape;
use crate::scene::*;
use crate::terms::*;

const ENTITIES: usize = 4800;
const QUERIES: usize = 400;

const KINDS: [Kind; 5] = [
    Kind::Radius,
    Kind::Box(AMBIT_LAYOUT_CENTRE_HALF),
    Kind::Nearest { k: 5, range: INFINITY },
    Kind::Ray(AMBIT_RAY_FIRST),
    Kind::Ray(AMBIT_RAY_ALL),
];

/// A scene, and the shape of each of its entities. Every third is in the set.
struct Crowd {
    scene: Scene,
    dice: Dice,
    size: Vec3,
    shapes: Vec<(u64, Shape)>,
}

impl Crowd {
    /// Its archetypes take the fields in turn.
    fn new(machine: Machine, is_flat: bool, fields: &[Field], archetypes: usize) -> Self {
        let size = if is_flat { [120.0, 120.0, 2.0] } else { [40.0; 3] };
        let grid = Grid { min: size.map(|half| -half), max: size, cell_size: size[0] * 0.8 };
        let (scene, dice) =
            (Scene::new(machine, grid, fields[0], 0.0), Dice::new(Seeded { state: 7, steps: 0 }));
        let mut crowd = Self { scene, dice, size, shapes: Vec::new() };
        for (number, &field) in fields.iter().cycle().take(archetypes).enumerate() {
            let half = if number == 5 { 9.0 } else { 0.75 };
            crowd.scene.switch_to(&format!("Kind{number}"), field, half);
            let centres: Vec<Vec3> = (0..ENTITIES / archetypes).map(|_| crowd.place()).collect();
            let Self { scene, shapes, .. } = &mut crowd;
            let read = |value: Vec<u8>| Shape::read(&field, &value, AMBIT_AXIS_Z).unwrap();
            shapes.extend(
                scene.add(&centres).into_iter().zip(scene.shapes(&centres).into_iter().map(read)),
            );
        }
        let members: Vec<u64> = crowd.shapes.iter().step_by(3).map(|&(entity, _)| entity).collect();
        crowd.scene.host.request(Request::Join(crowd.scene.set), &members).unwrap();
        crowd.scene.commit();
        crowd
    }

    /// On a lattice, which makes ties common, and now and then out of bounds.
    fn place(&self) -> Vec3 {
        self.size.map(|half| (self.dice.fraction() * half * 2.1).round() / 2.0)
    }

    fn batch(&self, kind: Kind, is_narrowed: bool) -> Batch {
        let query = |number: usize| {
            let second = match kind {
                Kind::Box(_) => [7.0, 9.5, 6.0],
                _ => [self.dice.fraction(), self.dice.fraction(), 0.0],
            };
            let radius = if kind == Kind::Radius { 10.0 + self.dice.whole(2) } else { 1.0 };
            let ignore = if is_narrowed { self.shapes[3 * number].0 } else { 0 };
            let origin =
                if is_narrowed { self.shapes[3 * number].1.centre() } else { self.place() };
            let vectors = [origin, second].map(|vector| FLOAT3.vector(vector));
            Query { vectors, radius, length: 20.0, ignore, ..Query::default() }
        };
        let filter =
            Filter { all_of: vec![self.scene.set; is_narrowed.into()], ..Filter::default() };
        Batch { filter, ..Batch::new(kind, FLOAT3, (0..QUERIES).map(query).collect()) }
    }

    /// Compares a batch with a scan, and returns what it cost.
    fn check(&self, kind: Kind, is_narrowed: bool) -> ambit_telemetry {
        let batch = self.batch(kind, is_narrowed);
        // The model can check where a ray meets a rounded edge, but not give the same bits.
        let whole = Batch { kind: Kind::Ray(AMBIT_RAY_ALL), ..batch.clone() };
        let whole = matches!(kind, Kind::Ray(_)).then(|| self.scene.host.query(&whole).unwrap());
        self.scene.host.reset_telemetry();
        let lists = self.scene.host.query(&batch).unwrap();
        for (number, (query, found)) in batch.queries.iter().zip(lists).enumerate() {
            let distance = |entity: u64, shape: &Shape| {
                let rough = batch.finds(query, shape)?;
                let Some(whole) = &whole else { return Some(rough) };
                let exact =
                    whole[number].iter().find(|hit| hit.entity == entity).map(|hit| hit.distance);
                assert!(batch.allows(query, shape, rough, exact), "{exact:?} {shape:?} {query:?}");
                exact
            };
            let candidates = self.shapes.iter().step_by(if is_narrowed { 3 } else { 1 });
            let mut expected: Vec<(f64, u64)> = candidates
                .filter(|(entity, _)| *entity != query.ignore)
                .filter_map(|(entity, shape)| Some((distance(*entity, shape)?, *entity)))
                .collect();
            let order = |a: &(f64, u64), b: &(f64, u64)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
            let mut found: Vec<_> = found.iter().map(|hit| (hit.distance, hit.entity)).collect();
            let most = match kind {
                Kind::Nearest { k, .. } => k as usize,
                Kind::Ray(AMBIT_RAY_FIRST) => 1,
                _ => usize::MAX,
            };
            if most < expected.len() {
                expected.select_nth_unstable_by(most, order);
                expected.truncate(most);
            }
            expected.sort_by(order);
            if matches!(kind, Kind::Radius | Kind::Box(_)) {
                found.sort_by(order);
            }
            assert_eq!(found, expected, "{kind:?} {query:?}");
        }
        self.scene.telemetry()
    }
}

/// One of each shape in each precision.
fn fields() -> Vec<Field> {
    let forms = [Form::Point, Form::Sphere, Form::Box(AMBIT_LAYOUT_MIN_MAX)];
    let both = |form| [FLOAT3, DOUBLE3].map(|format| Field { form, format, ..Scene::POINT });
    forms.into_iter().flat_map(both).collect()
}

fn machine(number: usize) -> Machine {
    let sets = Machine::instruction_sets();
    Machine { simd: sets[number % sets.len()], workers: [1, 3][number / 2 % 2], hooked: false }
}

#[test]
fn queries_that_share_a_walk_equal_a_scan() {
    for (number, field) in fields().into_iter().enumerate() {
        let crowd = Crowd::new(machine(number), number % 3 != 1, &[field], 1);
        for kind in &KINDS[..2] {
            let cost = crowd.check(*kind, number % 2 == 0);
            assert!(cost.cells_examined < cost.queries, "{kind:?} shared no walk");
        }
    }
}

#[test]
fn batches_among_many_archetypes_equal_a_scan() {
    for (number, field) in fields().into_iter().enumerate() {
        let crowd = Crowd::new(machine(number + 1), number % 3 != 2, &[field], 40);
        for kind in KINDS {
            crowd.check(kind, false);
        }
    }
}

#[test]
fn filtered_queries_among_every_shape_at_once_equal_a_scan() {
    for number in 0..4 {
        let crowd = Crowd::new(machine(number), number < 2, &fields(), 48);
        KINDS.into_iter().for_each(|kind| assert!(crowd.check(kind, number % 2 == 0).hits > 0));
    }
}
