//! The world that each call of the table meets: a game under way, arranged so that whatever a call
//! changes shows in what the world does next.

use std::array::from_fn;

use crate::game::{Game, Ids};
use crate::host::*;
use crate::view::{View, hash, view};

/// Elements in each batch.
pub const BATCH: usize = 8;
/// Ids of the observers of the plain interest.
pub const OBSERVERS: [u64; BATCH] = [0, 1, 2, 3, 4, 5, 6, 8];
pub const STRANGERS: [u64; BATCH] = [9, 10, 11, 12, 13, 14, 15, 16];

pub struct Scene {
    pub game: Game,
    pub stage: Pointer,
    pub ids: Ids,
    /// With a destroyed realm, interest and schedule.
    pub stale: Ids,
    /// Burning units, far from the observers but seen through ranges of their own.
    pub units: [ambit_entity; BATCH],
    /// Units close to the observers, but on another team.
    pub others: [ambit_entity; BATCH],
    /// An interest in which team 1 sees all.
    pub foggy: ambit_interest,
    /// It has yet to be resolved.
    pub contacts: ambit_contacts,
    pub stale_contacts: ambit_contacts,
    pub reserved: [ambit_entity; BATCH],
    pub dead: ambit_entity,
    /// Jobs in the schedule's present plan.
    pub jobs: u32,
    /// Of the world as it was before it had `units`.
    pub snapshot: ambit_snapshot,
    pub save: Vec<u8>,
}

fn take_updates(
    world: &Pointer,
    interest: ambit_interest,
    count: u32,
) -> Result<Vec<Vec<Hit>>, i32> {
    let (observers, budget) =
        (OBSERVERS.as_ptr(), desc!(ambit_budget { flags: AMBIT_BUDGET_COUNT, count }));
    gather(BATCH, |out| {
        call!(
            world,
            ambit_interest_take_updates(
                interest,
                observers,
                BATCH as u32,
                &budget,
                out,
                null_mut()
            )
        )
    })
}

impl Scene {
    /// Unless it `is_settled`, requests and reservations await a commit.
    pub fn new(is_settled: bool) -> Self {
        let mut game = Game::new(World::new(), 12);
        let (stale, dead) = (game.ids, game.units[0]);
        game.world.commit();
        let (snapshot, save) = (create!(game.world, ambit_snapshot_create()), game.world.save());
        ok!(game.world, ambit_snapshot_take(snapshot));
        game.turnover(0);
        game.world.despawn(&[dead]);
        let (world, ids, count) = (&game.world, game.ids, BATCH as u32);
        let row = |x: f32, step: f32| {
            let places: [Point; BATCH] = from_fn(|index| [x + step * index as f32, 0.0, 0.0]);
            <[u64; BATCH]>::try_from(world.spawn(
                (ids.unit, 0),
                ids.position,
                &places,
                (7 << 40) + (x + 8.0) as u64,
            ))
            .unwrap()
        };
        let (units, others, bystanders) = (row(200.0, 1.0), row(-8.0, 1.0), row(30.0, 10.0));
        let (plain, repeat, none) = (ids.plain, AMBIT_STRIDE_REPEAT, null_mut());
        let updates = &desc!(ambit_updates_desc { component_count: 1, components: &ids.health });
        ok!(world, ambit_interest_configure(plain, &desc!(ambit_interest_desc { updates })));
        world.add(ids.burning, &units);
        world.observe(plain, &OBSERVERS, &[[0.0; 3]; BATCH]);
        ok!(world, ambit_observer_set_radii(plain, OBSERVERS.as_ptr(), count, &50.0, repeat));
        ok!(world, ambit_observer_set_teams(plain, OBSERVERS.as_ptr(), count, &1, repeat));
        ok!(world, ambit_interest_set_ranges(plain, units.as_ptr(), count, &400.0, repeat, none));
        ok!(world, ambit_interest_set_teams(plain, others.as_ptr(), count, &2, repeat, none));
        ok!(
            world,
            ambit_world_commit(&desc!(ambit_commit_desc { flags: AMBIT_COMMIT_TICK, tick: 1 }))
        );
        ok!(world, ambit_interest_resolve(plain));
        let foggy = desc!(ambit_interest_desc { flags: AMBIT_INTEREST_SIGHT });
        let foggy = create!(world, ambit_interest_create(&foggy));
        ok!(world, ambit_interest_set_sight(foggy, &others[0], 1, &900.0, 0, &1, 0, none));
        ok!(world, ambit_interest_resolve(foggy));
        let close = desc!(ambit_pairs_desc { distance: 1.0 });
        let [stale_contacts, contacts] =
            [(); 2].map(|()| create!(world, ambit_contacts_create(&close)));
        ok!(world, ambit_contacts_destroy(stale_contacts));
        // Only the bystanders wait for an update.
        take_updates(world, plain, u32::MAX).unwrap();
        for who in OBSERVERS {
            ok!(
                world,
                ambit_interest_return_updates(plain, bystanders.as_ptr(), count, &who, repeat)
            );
        }
        let jobs = world.advance(ids.schedule).job_count;

        // Left for the next resolve, with some bystanders between the two radii, and the next commit.
        world.observe(plain, &OBSERVERS, &[[-10.0, 0.0, 0.0]; BATCH]);
        let mut reserved = [0; BATCH];
        if !is_settled {
            world.add(ids.frozen, &others);
            ok!(world, ambit_entity_reserve(ids.unit, reserved.as_mut_ptr(), count));
        }
        Self {
            stage: world.stage(),
            game,
            ids,
            stale,
            units,
            others,
            foggy,
            contacts,
            stale_contacts,
            reserved,
            dead,
            jobs,
            snapshot,
            save,
        }
    }

    /// What the world shows now, and what it goes on to do.
    pub fn future(&self) -> View {
        let (world, ids) = (&self.game.world, &self.ids);
        let sights = || Vec::from_iter((0..=STRANGERS[0]).map(|who| world.changes(ids.plain, who)));
        let mut first_grid = desc!(ambit_grid_desc {});
        ok!(world, ambit_realm_describe(0, &mut first_grid));
        let present = hash((
            world.members(&[ids.frozen]),
            sights(),
            take_updates(world, ids.plain, 99),
            first_grid.cell_size.to_bits(),
        ));
        let fog = hash((world.sight(self.foggy, &self.units), world.fog(self.foggy, &self.units)));
        let contacts = hash(world.contacts(self.contacts));
        let mut weights = [0f64; BATCH];
        let settings = desc!(ambit_entity_settings { weights: weights.as_mut_ptr() });
        _ = call!(
            world,
            ambit_interest_get_settings(
                ids.plain,
                self.units.as_ptr(),
                BATCH as u32,
                &settings,
                null_mut()
            )
        );
        let mut handle = 0;
        ok!(world, ambit_entity_reserve(ids.score, &mut handle, 1));
        let next_ids: [ambit_id; 8] = [
            world.component(c"Next", 1, 0),
            world.tag(c"Next"),
            world.set(c"Next"),
            create!(world, ambit_archetype_register(&archetype(c"Next", &[]))),
            create!(world, ambit_realm_create(&grid())),
            create!(world, ambit_interest_create(null())),
            create!(world, ambit_contacts_create(&desc!(ambit_pairs_desc {}))),
            create!(
                world,
                ambit_schedule_create(&desc!(ambit_schedule_desc {
                    selection: &desc!(ambit_selection {})
                }))
            ),
        ];
        let tick = desc!(ambit_commit_desc { flags: AMBIT_COMMIT_TICK, tick: 2 });
        let ticked = call!(world, ambit_world_commit(&tick));
        let resolved = call!(world, ambit_interest_resolve(ids.plain));
        let due = [(); 4].map(|()| {
            let mut plan = desc!(ambit_plan {});
            (call!(world, ambit_schedule_advance(ids.schedule, 1.0, &mut plan)), plan.entity_count)
        });
        world.check();
        let mut future = view(world, ids, 2);
        let restored = call!(world, ambit_snapshot_restore(self.snapshot));
        let next_snapshot: ambit_snapshot = create!(world, ambit_snapshot_create());
        future.extend([
            ("snapshots", hash((restored, world.members(&[]), next_snapshot))),
            ("the present", present),
            ("fog", fog),
            ("contacts", contacts),
            ("weights", hash(weights.map(f64::to_bits))),
            ("the next ids", hash((handle, next_ids))),
            ("the next tick", hash((ticked, resolved, sights()))),
            ("dispatch", hash(due)),
        ]);
        future
    }
}
