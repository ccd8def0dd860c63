//! Interest in worlds that are large enough for long queues, many jobs and thin rings.

use ambit::*;

use super::telemetry::scattered;
use crate::driver::dice::{Dice, Seeded};
use crate::host::Machine;
use crate::reference::interest::Interest;
use crate::reference::world::World;
use crate::scene::*;
use crate::terms::*;

/// An interest in the engine and in the model, among the same entities.
struct Twins {
    scene: Scene,
    world: World,
    id: u32,
    model: Interest,
    all: Vec<u64>,
}

impl Twins {
    fn new(machine: Machine, field: Field, count: usize, options: &InterestOptions) -> Self {
        let grid = Grid { cell_size: 64.0, ..GRID };
        let (scene, mut world) = (Scene::new(machine, grid, field, 0.5), World::default());
        let default = vec![0; field.end()];
        world.realms.insert(0, grid);
        world
            .components
            .insert(scene.field.component, Component { default, ..Component::default() });
        let (components, field) = (vec![scene.field.component], Some(scene.field));
        world
            .archetypes
            .insert(scene.archetype, Archetype { components, field, ..Archetype::default() });
        let spawn = scene.spawn_of(&Self::places(count, 0.0));
        let all = scene.host.spawn(&spawn).unwrap();
        world.spawn(&spawn, &all);
        let (id, mut model) =
            (scene.host.create_interest(options).unwrap(), Interest::new(options));
        assert!(model.configure(&world, options).passes());
        Self { scene, world, id, model, all }
    }

    fn places(count: usize, time: f64) -> Vec<Vec3> {
        let paths = scattered(count, 300.0, 1).into_iter().zip(scattered(count, 6.0, 2));
        paths
            .map(|(start, speed)| per_axis(|axis| (start[axis] + speed[axis] * time).round()))
            .collect()
    }

    fn set(&mut self, entities: &[u64], setting: EntitySetting) {
        self.scene.host.set_entities(self.id, entities, &setting).unwrap();
        assert!(self.model.set_entities(&self.world, entities, &setting).passes());
    }

    fn set_observers(&mut self, ids: &[u64], setting: ObserverSetting) {
        self.scene.host.set_observers(self.id, ids, &setting).unwrap();
        assert!(self.model.set_observers(&self.world, ids, &setting).passes());
    }

    /// Moves everybody, resolves, and compares what some observers see.
    fn tick(&mut self, time: f64, compared: &[u64]) {
        self.commit(&self.scene.shapes(&Self::places(self.all.len(), time)));
        self.compare(compared);
    }

    fn commit(&mut self, shapes: &[Vec<u8>]) {
        let Self { scene, world, model, all, .. } = self;
        scene.host.write(scene.field.component, all, shapes).unwrap();
        assert!(world.write(scene.field.component, all, shapes).passes());
        scene.commit();
        world.commit(None);
        model.after_commit(world);
    }

    fn compare(&mut self, compared: &[u64]) {
        let Self { scene: Scene { host, .. }, world, id, model, .. } = self;
        host.resolve(*id).unwrap();
        model.resolve(world, &Default::default());
        for &observer in compared {
            let by_handle = |mut lists: Vec<Vec<Hit>>| {
                lists[0].sort_by_key(|hit| hit.entity);
                lists.remove(0)
            };
            let expected = &model.observers[&observer];
            assert_eq!(by_handle(host.visible(*id, &[observer]).unwrap()), expected.visible());
            for (found, expected) in [
                (host.entered(*id, observer), &expected.entered),
                (host.left(*id, observer), &expected.left),
            ] {
                let mut found = found.unwrap();
                found.sort();
                assert_eq!(found, *expected);
            }
            model.judge_due(observer, by_handle(host.due(*id, &[observer]).unwrap()));
        }
    }
}

#[test]
fn crossings_match_the_model_however_things_move() {
    const COUNT: usize = 700;
    let forms = [Form::Point, Form::Sphere, Form::Box(AMBIT_LAYOUT_CENTRE_HALF)];
    for seed in 0..18 {
        let dice = Dice::new(Seeded { state: seed as u64, steps: 0 });
        let field =
            Field { form: forms[seed % 3], format: [FLOAT3, DOUBLE3][seed % 2], ..Scene::POINT };
        let mut twins = Twins::new(Machine::default(), field, COUNT, &InterestOptions::default());
        let (all, observers) = (twins.all.clone(), Vec::from_iter(0..8));
        twins.set_observers(&observers, ObserverSetting::Add);
        twins.set_observers(&observers, ObserverSetting::Follow(0, all[..8].to_vec()));
        twins.set_observers(
            &observers,
            ObserverSetting::Hysteresis(dice.column(8, || dice.pick(&[0.0, 0.5, 12.0]))),
        );
        twins.set(&all[100..140], EntitySetting::Parents(all[200..240].to_vec()));

        let origin = [0.0, 4e6, -3e7][seed / 6];
        let mut places = Vec::from_iter(
            scattered(COUNT, 150.0, 1).iter().map(|place| place.map(|it| it + origin)),
        );
        let mut sizes = vec![0.5; COUNT];
        for _ in 0..25 {
            let usual = dice.pick(&[0.0, 0.01, 0.5, 0.5, 3.0]);
            for _ in 0..dice.pick(&[1, 1, 1, 2, 5]) {
                for (place, size) in places.iter_mut().zip(&mut sizes) {
                    let step = if dice.one_in(60) { dice.pick(&[8.0, 30.0, 150.0]) } else { usual };
                    *place = place.map(|it| it + step * (dice.below(201) as f64 / 100.0 - 1.0));
                    *size = if dice.one_in(200) {
                        dice.pick(&[0.0, 40.0])
                    } else {
                        *size + usual / 8.0
                    };
                }
                let shapes = places
                    .iter()
                    .zip(&sizes)
                    .map(|(&place, &size)| twins.scene.field.encode(place, [size; 3]));
                twins.commit(&Vec::from_iter(shapes));
            }
            let some = dice.column(5, || dice.pick(&all));
            match dice.below(5) {
                0 => twins.set(
                    &some,
                    EntitySetting::Ranges(dice.column(5, || dice.pick(&[5.0, 96.0, 200.0]))),
                ),
                1 => {
                    twins.set(&some, EntitySetting::Private(dice.column(5, || dice.below(2) as u8)))
                }
                2 => twins.set_observers(
                    &observers[..2],
                    ObserverSetting::Radii(dice.column(2, || 90.0 + dice.below(12) as f64)),
                ),
                _ => {}
            }
            twins.compare(&observers);
        }
    }
}

#[test]
fn every_feature_at_once_matches_the_model_in_a_crowd() {
    let (dice, sets) = (Dice::new(Seeded { state: 3, steps: 0 }), Machine::instruction_sets());
    for (number, form) in [Form::Point, Form::Sphere, Form::Box(AMBIT_LAYOUT_MIN_MAX), Form::Point]
        .into_iter()
        .enumerate()
    {
        let machine = Machine {
            simd: sets[number % sets.len()],
            workers: 1 + number as u32 % 3,
            hooked: false,
        };
        let options = InterestOptions {
            enter_budget: 40,
            bands: vec![(30.0, 1), (60.0, 2), (200.0, 4)],
            ignored_axis: [AMBIT_AXIS_NONE, AMBIT_AXIS_Z][number / 3],
            ..InterestOptions::default()
        };
        let field = Field { form, format: [FLOAT3, DOUBLE3][number % 2], ..Scene::POINT };
        let mut twins = Twins::new(machine, field, 3000, &options);
        let (all, players) = (twins.all.clone(), Vec::from_iter(0..250));
        twins.set_observers(&players, ObserverSetting::Add);
        twins.set_observers(&players, ObserverSetting::Follow(0, all[..250].to_vec()));
        twins.set_observers(&[1], ObserverSetting::Follow(1, vec![all[900]]));
        twins.set_observers(&[2], ObserverSetting::Radii(vec![400.0]));
        twins.set_observers(&[0, 3, 200], ObserverSetting::Teams(vec![3, 1, 2]));
        let ranged = &all[..[3000, 150][number % 2]];
        let range = |at: usize| {
            if at < 150 { 150.0 + 2.0 * at as f64 } else { dice.pick(&[20.0, 70.0, 96.0]) }
        };
        twins.set(ranged, EntitySetting::Ranges((0..ranged.len()).map(range).collect()));
        twins.set(
            &all[..1500],
            EntitySetting::Teams((0..1500).map(|_| dice.pick(&[1, 2, 3])).collect()),
        );
        if number > 0 {
            twins.set(
                &all[2000..],
                EntitySetting::Parents((2000..3000).map(|at| all[dice.below(at)]).collect()),
            );
        }
        let compared = [0, 1, 2, 3, 120, 200];
        twins
            .model
            .forget(&Vec::from_iter(players.iter().copied().filter(|id| !compared.contains(id))));
        (0..14).for_each(|time| twins.tick(time.into(), &compared));
        assert!(twins.model.observers[&0].seen.len() > 150);
    }
}

#[test]
fn fog_and_factors_match_the_model_in_a_crowd() {
    const COUNT: usize = 2500;
    const TEAMS: [u64; 4] = [1, 2, 1 << 40, 1 << 63];
    let (dice, sets) = (Dice::new(Seeded { state: 4, steps: 0 }), Machine::instruction_sets());
    let forms = [Form::Point, Form::Sphere, Form::Box(AMBIT_LAYOUT_MIN_MAX), Form::Point];
    for (number, form) in forms.into_iter().enumerate() {
        let (simd, workers) = (sets[number % sets.len()], 1 + number as u32 % 3);
        let options = InterestOptions {
            has_sight: true,
            enter_budget: [0, 60][number % 2],
            ignored_axis: [AMBIT_AXIS_NONE, AMBIT_AXIS_Z][number / 3],
            ..InterestOptions::default()
        };
        let field = Field { form, format: [FLOAT3, DOUBLE3][number % 2], ..Scene::POINT };
        let mut twins =
            Twins::new(Machine { simd, workers, hooked: false }, field, COUNT, &options);
        let (all, players) = (twins.all.clone(), Vec::from_iter(0..7));
        twins.set_observers(&players, ObserverSetting::Add);
        twins.set_observers(&players[..4], ObserverSetting::Teams(TEAMS.into()));
        twins.set_observers(&players[2..6], ObserverSetting::Follow(0, all[..4].to_vec()));
        twins.set_observers(&[6], ObserverSetting::Spectate(vec![3]));
        let ranges = dice.column(300, || dice.pick(&[20.0, 96.0, 250.0]));
        twins.set(&all[1000..1300], EntitySetting::Ranges(ranges));
        twins.set(&all[1200..1500], EntitySetting::Teams(dice.column(300, || dice.pick(&TEAMS))));
        twins.set(&all[2300..], EntitySetting::Parents(all[100..300].to_vec()));
        let sight = |count| {
            let radii = dice.column(count, || dice.pick(&[0.0, 15.0, 40.0, 70.0]));
            EntitySetting::Sight(
                radii,
                dice.column(count, || dice.pick(&TEAMS) | dice.pick(&[0, 0, 2])),
            )
        };
        twins.set(&all[..200], sight(200));

        for time in 0..10 {
            if time % 3 == 1 {
                let factors = dice.column(4, || dice.pick(&[0.0, 0.5, 1.0, 1.01, 2.5]));
                twins.set_observers(&players[2..6], ObserverSetting::Factors(factors));
                twins.set(&all[10 * time..][..20], sight(20));
            }
            twins.tick(time as f64, &players);
            let expected = Vec::from_iter(all.iter().map(|&it| twins.model.teams_that_see(it)));
            assert_eq!(twins.scene.host.read_fog(twins.id, &all).unwrap(), expected);
            for team in TEAMS {
                let seen = expected.iter().filter(|&teams| teams & team != 0).count();
                assert!((50..COUNT - 50).contains(&seen), "team {team} sees {seen}");
            }
        }
    }
}

#[test]
fn what_an_interest_filters_out_or_has_nobody_near_costs_it_no_memory() {
    let mut scene = Scene::of_points(GRID);
    let filter = Filter { all_of: vec![scene.archetype], ..Filter::default() };
    scene.add(&scattered(50, 50.0, 1));
    let far: Vec<Vec3> =
        scattered(20_000, 300.0, 2).iter().map(|&[x, y, _]| [x + 700.0, y, 0.0]).collect();
    let mut crowd = scene.add(&far);
    let shape = scene.field.component;
    let item = scene.host.register_archetype("Item", &Archetype::default()).unwrap();
    scene
        .host
        .spawn(&Spawn { archetype: item, user_ids: vec![0; 20_000], ..Spawn::default() })
        .unwrap();
    scene.switch_to("Ghost", Scene::POINT, 0.0);
    scene.add(&scattered(20_000, 50.0, 3));

    let interest = scene
        .host
        .create_interest(&InterestOptions { filter, ..InterestOptions::default() })
        .unwrap();
    for setting in
        [ObserverSetting::Add, ObserverSetting::Viewpoint(0, scene.batch(ALL, &[at(ORIGIN)]))]
    {
        scene.host.set_observers(interest, &[1], &setting).unwrap();
    }
    scene.host.resolve(interest).unwrap();
    assert_eq!(scene.host.entered(interest, 1).unwrap().len(), 50);
    crowd.reverse();
    scene.host.write(shape, &crowd, &scene.shapes(&far)).unwrap();
    scene.commit();
    scene.host.trim();
    let with = scene.host.stats().bytes;
    scene.host.destroy_interest(interest).unwrap();
    assert!(with - scene.host.stats().bytes < 16_000, "{} bytes", with - scene.host.stats().bytes);
}
