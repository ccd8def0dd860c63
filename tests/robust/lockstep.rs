//! A game under the sync test of `ggrs`, which rolls back on every frame and compares checksums. All of
//! its state is in Ambit, and it goes by every order that Ambit gives.

use ggrs::{Config, GgrsError, GgrsRequest, PredictRepeatLast, SessionBuilder};

use crate::host::*;

const WINDOW: usize = 8;

struct Session;

impl Config for Session {
    type Input = u8;
    type InputPredictor = PredictRepeatLast;
    type State = ambit_snapshot;
    type Address = ();
}

struct Flock {
    world: World,
    place: ambit_component,
    bird: ambit_archetype,
    /// Flying, and perched.
    states: [ambit_tag; 2],
    zones: ambit_interest,
    schedule: ambit_schedule,
}

impl Flock {
    fn new(world: World) -> Self {
        let Field { world, position: place, .. } = Field::new(world);
        let (states, components) = ([c"Flying", c"Perched"].map(|name| world.tag(name)), [place]);
        let field = &desc!(ambit_field_desc { component: place });
        let desc = ambit_archetype_desc {
            field,
            partition_count: 2,
            partitions: states.as_ptr(),
            ..archetype(c"Bird", &components)
        };
        let bird = create!(world, ambit_archetype_register(&desc));
        let (periods, distances) = ([1, 3], [60.0, 0.0]);
        let (periods, distances) = (periods.as_ptr(), distances.as_ptr());
        ok!(
            world,
            ambit_tiers_configure(&desc!(ambit_tiers_desc {
                count: 2,
                default_tier: 1,
                periods,
                distances,
                hysteresis: 20.0
            }))
        );
        let (columns, flying) =
            (&ambit_access { component: place, access: AMBIT_ACCESS_WRITE }, [states[0]]);
        let selection =
            &desc!(ambit_selection { column_count: 1, columns, filter: &all_of(&flying) });
        let schedule =
            create!(world, ambit_schedule_create(&desc!(ambit_schedule_desc { selection })));
        world.spawn((bird, 0), place, &lattice(1500), 0);
        world.commit();
        Self {
            zones: create!(world, ambit_interest_create(null())),
            world,
            place,
            bird,
            states,
            schedule,
        }
    }

    /// The entities near a point, in the order of the hits.
    fn neighbours(&self, centre: Point) -> Vec<ambit_entity> {
        let mut entities = vec![0; 4096];
        let mut results = desc!(ambit_results { capacity: 4096, entities: entities.as_mut_ptr() });
        ok!(
            self.world,
            ambit_query_radius(&spheres(&[centre], 30.0), null(), null(), &mut results)
        );
        entities[..results.total as usize].to_vec()
    }

    fn advance(&self, inputs: [u8; 2], drift: f32) {
        let Self { world, place, zones, .. } = self;
        let cursors = inputs.map(|input| {
            [f32::from(input & 15) * 25.0 - 200.0, f32::from(input >> 4) * 25.0 - 200.0, 0.0]
        });
        ok!(world, ambit_tiers_set_viewpoints(&points(&cursors)));
        let jobs = world.advance(self.schedule).job_count;
        for (chunk, places) in chunks::<Point>(|out| {
            call!(world, ambit_schedule_get_chunks(self.schedule, 0, jobs, out))
        }) {
            for slot in slots(&chunk) {
                let (own, elapsed) =
                    unsafe { (*places.add(slot), *chunk.elapsed.add(slot) as f32) };
                let others = world.read::<Point>(*place, &self.neighbours(own));
                let pull = |axis: usize| {
                    others.iter().map(|other| (other[axis] - own[axis]) * 0.37).sum::<f32>()
                };
                let step = elapsed / others.len().max(1) as f32;
                unsafe {
                    *places.add(slot) =
                        [own[0] + pull(0) * step + drift, own[1] + pull(1) * step, 0.0]
                };
            }
        }
        ok!(
            world,
            ambit_trigger_set_spheres(*zones, [0, 1].as_ptr(), &spheres(&cursors, 25.0), null())
        );
        ok!(world, ambit_interest_resolve(*zones));
        for (zone, state) in [(0, self.states[1]), (1, self.states[0])] {
            let mut events = desc!(ambit_events {});
            ok!(world, ambit_interest_get_entered(*zones, zone, &mut events));
            ok!(world, ambit_partition_move(state, events.entities, events.count, null_mut()));
            ok!(world, ambit_entity_despawn(events.entities, events.count.min(3), null_mut()));
        }
        world.spawn((self.bird, 0), *place, &[cursors[0], cursors[1], cursors[1]], 0);
        world.commit();
    }
}

/// `drift` is called for each frame that is simulated, and is outside the game's state.
fn play(world: World, mut drift: impl FnMut() -> f32) -> Result<(), GgrsError> {
    let flock = Flock::new(world);
    let ring: [ambit_snapshot; WINDOW + 1] =
        std::array::from_fn(|_| create!(flock.world, ambit_snapshot_create()));
    let builder = SessionBuilder::<Session>::new()
        .with_max_prediction_window(WINDOW)
        .with_check_distance(WINDOW - 1);
    let mut session = builder.with_num_players(2)?.start_synctest_session()?;
    for frame in 0..40usize {
        (0..2).try_for_each(|player| {
            session.add_local_input(player, (frame / 3 * (37 + 14 * player)) as u8)
        })?;
        for request in session.advance_frame()? {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    let snapshot = ring[frame as usize % ring.len()];
                    ok!(flock.world, ambit_snapshot_take(snapshot));
                    cell.save(frame, Some(snapshot), Some(flock.world.checksum().into()));
                }
                GgrsRequest::LoadGameState { cell, .. } => {
                    ok!(flock.world, ambit_snapshot_restore(cell.load().unwrap()))
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    flock.advance([inputs[0].0, inputs[1].0], drift())
                }
            }
        }
    }
    Ok(())
}

#[test]
fn every_rollback_gives_the_checksum_of_the_first_run() {
    play(World::new(), || 0.0).unwrap();
}

#[test]
fn the_session_notices_state_that_is_kept_outside() {
    let mut frames = 0.0;
    let outcome = play(World::new(), || {
        frames += 1.0;
        frames
    });
    assert!(matches!(outcome, Err(GgrsError::MismatchedChecksum { .. })), "{outcome:?}");
}
