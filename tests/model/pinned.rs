//! One long simulation that uses every part of the engine, and the hash of all that it is told.
//!
//! The hash covers handles, results, events, chunks and plans in the order given, so it changes
//! whenever the engine files entities differently. That is allowed between versions: if the other
//! tests pass and all machines agree, put the new value in `PINNED`.

use ambit::*;

use crate::driver::dice::{Dice, Seeded};
use crate::host::Machine;
use crate::scene::*;
use crate::terms::*;

const PINNED: u64 = 0xfca1_13e0_6931_56db;

const TICKS: u64 = 28;
const HALF_SIDE: f64 = 400.0;

struct Simulation {
    dice: Dice,
    scene: Scene,
    /// Each mover's handle and position.
    movers: Vec<(u64, Vec3)>,
    realm: u32,
    interest: u32,
    players: Vec<u64>,
    selection: Selection,
    schedule: u32,
}

/// Anywhere on the map or a little beyond it, or for one in three, in one crowded town.
fn place(dice: &Dice) -> Vec3 {
    let spread = if dice.one_in(3) { 20.0 } else { HALF_SIDE * 1.05 };
    [dice.fraction() * spread + 24.0, dice.fraction() * spread + 24.0, dice.fraction() * 4.0]
}

fn places(dice: &Dice, count: usize) -> Vec<Vec3> {
    (0..count).map(|_| place(dice)).collect()
}

impl Simulation {
    fn new(machine: Machine) -> Self {
        let dice = Dice::new(Seeded { state: 1, steps: 0 });
        let grid = Grid {
            min: [-HALF_SIDE, -HALF_SIDE, 0.0],
            max: [HALF_SIDE, HALF_SIDE, 0.0],
            cell_size: 32.0,
        };
        let walls = Field {
            form: Form::Box(AMBIT_LAYOUT_MIN_SIZE),
            mode: AMBIT_MODE_STATIC,
            ..Scene::POINT
        };
        let mut scene = Scene::new(machine, grid, walls, 2.5);
        scene.host.habits.capacity = 1 << 15;
        scene.add(&places(&dice, 1500));
        for (name, count, half) in [("Hill", 4, 90.0), ("Tree", 800, 1.5)] {
            scene.switch_to(
                name,
                Field { form: Form::Sphere, format: DOUBLE2, ..Scene::POINT },
                half,
            );
            scene.add(&places(&dice, count));
        }
        scene.switch_to("Mover", Scene::POINT, 0.0);
        let starts = places(&dice, 18_000);
        let movers = scene.add(&starts).into_iter().zip(starts).collect();

        let host = &scene.host;
        let options = InterestOptions {
            enter_budget: 300,
            bands: vec![(10.0, 1), (30.0, 4)],
            ..Default::default()
        };
        let tiers = Tiers {
            periods: vec![1, 3, 8],
            distances: Some(vec![40.0, 150.0, 0.0]),
            default_tier: 2,
            hysteresis: 10.0,
        };
        host.configure_tiers(&tiers).unwrap();
        let selection = Selection {
            columns: vec![(scene.health, AMBIT_ACCESS_WRITE)],
            filter: Filter { all_of: vec![scene.active], ..Filter::default() },
            realm: None,
        };
        let simulation = Self {
            realm: host.create_realm(GRID).unwrap(),
            interest: host.create_interest(&options).unwrap(),
            schedule: host.create_schedule(&selection, Some(6.0)).unwrap(),
            players: (0..200).collect(),
            dice,
            movers,
            selection,
            scene,
        };
        simulation.add_players();
        simulation
    }

    fn some_movers(&self, count: usize) -> Vec<u64> {
        (0..count).map(|_| self.dice.pick(&self.movers).0).collect()
    }

    fn add_players(&self) {
        let Self { scene: Scene { host, .. }, interest, players, .. } = self;
        let avatars = self.some_movers(players.len());
        host.set_radius(*interest, 20.0, 3.0).unwrap();
        for setting in [ObserverSetting::Add, ObserverSetting::Follow(0, avatars.clone())] {
            host.set_observers(*interest, players, &setting).unwrap();
        }
        let settings = [
            EntitySetting::Owners(players.clone()),
            EntitySetting::Overrides(AMBIT_OVERRIDE_SHOW, players.clone()),
            EntitySetting::Overrides(AMBIT_OVERRIDE_HIDE, players.clone()),
            EntitySetting::Ranges(vec![150.0; players.len()]),
            EntitySetting::Parents(avatars),
        ];
        for setting in settings {
            host.set_entities(*interest, &self.some_movers(players.len()), &setting).unwrap();
        }
    }

    /// Makes requests as jobs that finish out of order, replaces a few movers and moves them all.
    fn change(&mut self) {
        let Scene { active, resting, set, .. } = self.scene;
        let requests = [
            (Request::Partition(resting), 200),
            (Request::Partition(active), 600),
            (Request::Join(set), 300),
            (Request::Leave(set), 900),
            (Request::Realm(self.realm), 20),
        ];
        for (at, (request, count)) in requests.into_iter().enumerate() {
            self.scene.host.work_as(1 + at % 2, 9 - at as u64);
            self.scene.host.request(request, &self.some_movers(count)).unwrap();
        }
        self.scene.host.work_as(0, 0);
        let (scene, starts) = (&self.scene, places(&self.dice, 100));
        for newcomer in scene.host.spawn(&scene.spawn_of(&starts)).unwrap().into_iter().zip(starts)
        {
            let at = self.dice.below(self.movers.len());
            scene.request(Request::Despawn, std::mem::replace(&mut self.movers[at], newcomer).0);
        }
        for (_, position) in &mut self.movers {
            (0..2).for_each(|axis| position[axis] += 2.0 * self.dice.fraction());
        }
        let (handles, positions): (Vec<u64>, Vec<Vec3>) = self.movers.iter().copied().unzip();
        scene.host.write(scene.field.component, &handles, &scene.shapes(&positions)).unwrap();
    }

    fn ask(&self, tick: u64) {
        let Self { scene, dice, .. } = self;
        let query = |_| {
            let (from, direction) = (place(dice), [dice.fraction(), dice.fraction(), 0.0]);
            let planes = [[1.0, 0.5], [-1.0, 0.5], [0.0, -1.0]]
                .map(|[a, b]| [a, b, 0.0, 2.0 - a * from[0] - b * from[1]]);
            Query { radius: 2.0, length: 15.0, planes: planes.into(), ..ray(from, direction) }
        };
        let mut queries: Vec<Query> = (0..1100).map(query).collect();
        let kind = match tick % 7 {
            0 => Kind::Radius,
            1 => {
                queries.iter_mut().for_each(|query| query.vectors[1] = [2.0; 3]);
                Kind::Box(AMBIT_LAYOUT_CENTRE_HALF)
            }
            2 => Kind::Frustum,
            3 => Kind::Nearest { k: 8, range: INFINITY },
            mode => Kind::Ray(mode as u32 - 4),
        };
        let none_of = if tick.is_multiple_of(3) { vec![scene.set] } else { vec![] };
        let filter = Filter { none_of, ..Filter::default() };
        scene.host.query(&Batch { filter, ..scene.batch(kind, &queries) }).unwrap();
    }

    fn tick(&mut self, tick: u64) {
        self.change();
        let Self { scene, interest, players, .. } = &*self;
        let host = &scene.host;
        host.commit(Some(tick)).unwrap();
        scene.event_kinds();
        host.list_changed(scene.health, tick.saturating_sub(1)).unwrap();
        self.ask(tick);

        if tick % 5 != 3 {
            host.resolve(*interest).unwrap();
            for &player in players {
                host.left(*interest, player).unwrap();
                host.entered(*interest, player).unwrap();
            }
            host.due(*interest, players).unwrap();
        }
        host.set_tier_viewpoints(&scene.batch(ALL, &[at(x(10.0 * tick as f64 - 300.0))])).unwrap();
        for chunk in host.advance(self.schedule, &self.selection, 1.0 / 30.0).unwrap().chunks() {
            for &slot in &chunk.slots {
                chunk.write(0, slot, &(slot.elapsed.unwrap() as f32).to_le_bytes());
            }
        }
    }
}

#[test]
fn a_long_simulation_has_one_hash_on_every_instruction_set_and_worker_count() {
    let sets =
        Machine::instruction_sets().into_iter().map(|simd| Machine { simd, ..Machine::default() });
    let crews = [(2, false), (7, false), (3, true)].map(|(workers, hooked)| Machine {
        workers,
        hooked,
        ..Machine::default()
    });
    let hash = |machine: Machine| {
        let mut simulation = Simulation::new(machine);
        (0..TICKS).for_each(|tick| simulation.tick(tick));
        (simulation.scene.host.digest(), machine)
    };
    let hashes: Vec<(u64, Machine)> = sets.chain(crews).map(hash).collect();
    let found = hashes[0].0;
    assert!(hashes.iter().all(|&(hash, _)| hash == found), "machines disagree: {hashes:x?}");
    assert!(found == PINNED, "all machines agree on {found:#018x}, which is not the pinned hash");
}
