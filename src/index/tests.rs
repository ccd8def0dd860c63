//! The index by itself, against a list of its shapes. Costs are counts of what a walk looks at.

use std::collections::BTreeMap;

use fearless_simd::dispatch;
use glam::DVec3;

use super::*;
use crate::base::workers::Workers;
use crate::geometry::{Aabb, Lanes, LanesMut, Line, Near};

const KEY: TreeKey =
    TreeKey { realm: 0, kind: Kind::Sphere32, mobility: Mobility::Dynamic, is_wide: false };

struct Bench {
    index: Index,
    shapes: BTreeMap<usize, Primitive>,
    upkeep: Upkeep,
    seed: u64,
}

fn ball(centre: DVec3, radius: f64) -> Primitive {
    Primitive { core: Aabb::at(centre.as_vec3().as_dvec3()), radius }
}

impl Bench {
    fn new() -> Self {
        let index = Index::new(Memory::for_tests());
        Self { index, shapes: BTreeMap::new(), upkeep: Upkeep::default(), seed: 1 }
    }

    /// One shape to 40 square units.
    fn field(count: usize) -> Self {
        let mut bench = Self::new();
        let side = (40.0 * count as f64).sqrt();
        let shapes = Vec::from_iter((0..count).map(|_| ball(bench.point(side), 0.5)));
        bench.add(&shapes);
        bench
    }

    fn fraction(&mut self) -> f64 {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.seed >> 40) as f64 / f64::from(1 << 24)
    }

    fn point(&mut self, side: f64) -> DVec3 {
        DVec3::new(self.fraction(), 0.0, self.fraction()) * side
    }

    fn add(&mut self, shapes: &[Primitive]) {
        let first = self.shapes.last_key_value().map_or(0, |(last, _)| last + 1);
        let item = |(number, &shape)| Item {
            key: KEY,
            shape,
            entity: number as u64,
            user_id: 0,
            tags: Tags::default(),
            padding: 0.0,
        };
        let items = Vec::from_iter((first..).zip(shapes).map(item));
        self.index.insert_all(&items, Level::new()).unwrap();
        self.shapes.extend((first..).zip(shapes.iter().copied()));
        self.settle();
    }

    /// Gives each shape the one that `change` returns, or removes it.
    fn change(&mut self, mut change: impl FnMut(&mut Self, usize, Primitive) -> Option<Primitive>) {
        for (number, old) in std::mem::take(&mut self.shapes) {
            match change(self, number, old) {
                Some(new) => {
                    let mut lines = [Line::default(); 5];
                    LanesMut::in_lines(&mut lines, KEY.kind).set(0, &new);
                    let shape = Lanes::in_lines(&lines, 0, KEY.kind);
                    self.index.move_shapes(1, Level::new(), &mut |_| (), |mover| {
                        mover.set(|_| number, shape, 1, false)
                    });
                    self.shapes.insert(number, new);
                }
                None => assert!(self.index.take(number).is_some()),
            }
        }
        self.settle();
    }

    fn settle(&mut self) {
        self.upkeep = Upkeep::default();
        self.index.settle(Level::new(), &Workers::Alone, &mut |_, more| {
            self.upkeep.moves += more.moves;
            self.upkeep.sorts += more.sorts;
        });
        assert_eq!(self.index.check().ok(), Some(self.shapes.len()));
    }

    fn idle(&mut self) {
        (0..80).for_each(|_| self.settle());
    }

    /// The leaves and the shapes in them that a walk meets for a small ball around a typical shape.
    /// It also checks that all which touch the ball are among those.
    fn cost(&self) -> usize {
        let centres = self.shapes.values().step_by(self.shapes.len() / 50).map(Primitive::centre);
        let mut list = Memory::for_tests().buffer();
        let mut work = Work::default();
        let mut walks = 0;
        for centre in centres {
            let probe = Near::new(&ball(centre, 5.0));
            let mut met = Vec::new();
            self.index.each_tree(0, |tree| {
                let leaves = dispatch!(Level::new(), simd => {
                    tree.reader(KEY.kind).leaves(simd, &probe, usize::MAX, &mut list, &mut work)
                });
                for &leaf in leaves.unwrap().unwrap() {
                    met.extend_from_slice(
                        &tree.forest.ids(0)[Child(leaf).number()].0[..Child(leaf).len()],
                    );
                }
            });
            let touches = |shape: &Primitive| shape.centre().distance(centre) <= 5.0 + shape.radius;
            let mut touching = self.shapes.iter().filter(|(_, shape)| touches(shape));
            assert!(touching.all(|(&number, _)| met.contains(&(number as u64))));
            work.shapes += met.len() as u64;
            walks += 1;
        }
        (work.leaves + work.shapes) as usize / walks
    }

    fn forest(&self) -> &Forest {
        &self.index.forests[KEY.kind as usize]
    }

    fn depth(&self) -> u8 {
        let mut depth = 0;
        self.forest().each_region(KEY, &mut |region| depth = depth.max(region.depth));
        depth
    }
}

/// What a walk costs in a field that has just been inserted.
fn usual() -> usize {
    Bench::field(10_000).cost()
}

#[test]
fn thousands_at_one_point_are_split_and_can_spread_out_again() {
    let mut bench = Bench::new();
    (0..100).for_each(|_| bench.add(&[ball(DVec3::ONE, 0.5); 100]));
    assert!(bench.depth() <= 24 && bench.forest().blocks <= 10_000 / 100);
    bench.change(|bench, _, _| Some(ball(bench.point(630.0), 0.5)));
    bench.idle();
    assert!(bench.cost() < 2 * usual());
}

#[test]
fn a_crowd_can_be_parked_at_one_point_in_one_go() {
    let mut bench = Bench::field(80_000);
    bench.change(|_, number, shape| {
        Some(if number % 2 == 0 { ball(DVec3::ONE, 0.5) } else { shape })
    });
    assert!(bench.depth() <= 28);
}

#[test]
fn the_sign_of_a_zero_is_kept() {
    let mut bench = Bench::field(1);
    bench.change(|_, _, shape| Some(ball(shape.centre().with_y(-0.0), 0.5)));
    assert!(bench.index.item(0).unwrap().shape.core.lo.y.is_sign_negative());
}

#[test]
fn far_outliers_cost_the_others_little() {
    let mut bench = Bench::field(10_000);
    let fallen = |shape: Primitive, number: usize| {
        ball(shape.centre() - DVec3::Y * 1e3 * number as f64, 0.5)
    };
    bench.change(|_, number, shape| {
        Some(if number % 200 == 1 { fallen(shape, number) } else { shape })
    });
    bench.add(&[ball(DVec3::splat(1e30), 0.5)]);
    bench.idle();
    assert!(bench.cost() < 2 * usual());
}

#[test]
fn a_crowd_that_marches_across_the_map_leaves_no_blocks_behind() {
    let mut bench = Bench::field(4000);
    for _ in 0..300 {
        bench.change(|bench, _, shape| {
            Some(ball(shape.centre() + DVec3::X * 4.0 + bench.point(1.0), 0.5))
        });
    }
    assert!(bench.forest().blocks < 4000 / 80);
    assert!(bench.cost() < 3 * usual());
}

#[test]
fn shapes_that_stream_in_along_a_line_make_no_long_chain() {
    let mut bench = Bench::new();
    for step in 0..150 {
        let shapes = Vec::from_iter(
            (0..100).map(|_| ball(bench.point(60.0) + DVec3::X * 60.0 * f64::from(step), 0.5)),
        );
        bench.add(&shapes);
    }
    assert!(bench.depth() <= 22);
    assert!(bench.cost() < 2 * usual());
}

#[test]
fn a_few_wide_shapes_widen_no_leaf_and_come_back_once_they_shrink() {
    let mut bench = Bench::field(10_000);
    let resize = |radius| {
        move |_: &mut Bench, number, shape| {
            Some(if number % 100 == 7 { Primitive { radius, ..shape } } else { shape })
        }
    };
    let wide = |bench: &Bench| {
        bench.forest().find_tree(TreeKey { is_wide: true, ..KEY }).map_or(0, |tree| tree.len)
    };
    bench.change(resize(150.0));
    bench.idle();
    assert_eq!(wide(&bench), 100);
    assert!(bench.cost() < usual() + 120);
    bench.change(resize(0.5));
    assert_eq!(wide(&bench), 0);
}

#[test]
fn tiny_realms_take_one_leaf_each() {
    let mut index = Index::new(Memory::for_tests());
    let item = |number: u32| Item {
        key: TreeKey { realm: number / 3, ..KEY },
        shape: Primitive::ORIGIN,
        entity: number.into(),
        user_id: 0,
        tags: Tags::default(),
        padding: 0.0,
    };
    index.insert_all(&Vec::from_iter((0..30_000).map(item)), Level::new()).unwrap();
    index.settle(Level::new(), &Workers::Alone, &mut |_, _| ());
    assert_eq!(index.check().ok(), Some(30_000));
    assert_eq!(index.forests[KEY.kind as usize].leaves.len(), 10_000);
}

#[test]
fn upkeep_follows_what_has_changed_and_ends() {
    let mut bench = Bench::field(10_000);
    let blocks = bench.forest().blocks as u64;
    for _ in 0..30 {
        bench.change(|bench, _, shape| {
            Some(ball(shape.centre() + bench.point(6.0) - DVec3::new(3.0, 0.0, 3.0), 0.5))
        });
        assert!(bench.upkeep.sorts <= blocks / 3);
    }
    bench.idle();
    assert_eq!((bench.upkeep.moves, bench.upkeep.sorts), (0, 0));
    assert!(bench.cost() < 2 * usual());
}

#[test]
fn thin_blocks_merge_and_packing_keeps_all_that_is_left() {
    let mut bench = Bench::field(10_000);
    bench.change(|_, number, shape| (number % 10 == 0).then_some(shape));
    bench.idle();
    assert!(bench.forest().blocks <= 1000 / 48);
    let cost = bench.cost();
    bench.index.pack();
    assert_eq!(bench.index.check().ok(), Some(1000));
    assert_eq!(bench.cost(), cost);
    assert!(bench.forest().leaves.len() <= 1000 / 8);
    bench.change(|_, _, _| None);
    bench.index.pack();
    assert_eq!((bench.forest().leaves.len(), bench.forest().nodes.len()), (0, 0));
}
