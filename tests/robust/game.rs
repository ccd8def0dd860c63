//! A small game that uses every feature. `frame` is what a host does all the time, and `turnover`
//! is what it does now and then. The same calls give the same game.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::host::*;

/// The observers of each interest are numbered from 0 up to this.
pub const OBSERVERS: u64 = 4;
const TRIGGERS: [u64; 2] = [OBSERVERS, OBSERVERS + 1];
pub const HISTORY: u32 = 4;
/// Entities beside the units: walls, orbs, scores and one missile.
pub const PROPS: usize = 10;

pub type Bounds = [[f64; 3]; 2];

#[derive(Clone, Copy, Default)]
pub struct Ids {
    pub position: ambit_component,
    pub health: ambit_component,
    pub bounds: ambit_component,
    pub disc: ambit_component,
    pub active: ambit_tag,
    pub resting: ambit_tag,
    pub solid: ambit_tag,
    pub burning: ambit_set,
    pub frozen: ambit_set,
    pub unit: ambit_archetype,
    pub wall: ambit_archetype,
    pub orb: ambit_archetype,
    pub score: ambit_archetype,
    pub dungeon: ambit_realm,
    pub plain: ambit_interest,
    pub ruled: ambit_interest,
    pub schedule: ambit_schedule,
}

pub struct Game {
    pub world: World,
    pub ids: Ids,
    pub units: Vec<ambit_entity>,
    pub tick: u64,
    /// Frames after which the random choices repeat.
    pub period: u64,
    /// The last answer about the past, unless that was refused.
    pub recollection: Vec<Vec<Hit>>,
    stage: Pointer,
    walls: Vec<ambit_entity>,
    missile: ambit_entity,
    random: u64,
    answers: DefaultHasher,
}

fn register(world: &World) -> Ids {
    ok!(world, ambit_grid_configure(&grid()));
    ok!(world, ambit_events_configure(2 * AMBIT_EVENT_REMOVED - 1));
    let mut ids = Ids {
        position: world.component(c"Position", 12, HISTORY),
        health: world.component(c"Health", 4, HISTORY),
        bounds: world.component(c"Bounds", 48, 0),
        disc: world.component(c"Disc", 12, 0),
        active: world.tag(c"Active"),
        resting: world.tag(c"Resting"),
        solid: world.tag(c"Solid"),
        burning: world.set(c"Burning"),
        frozen: world.set(c"Frozen"),
        ..Ids::default()
    };
    let spatial = |desc, field: ambit_field_desc| {
        create!(world, ambit_archetype_register(&ambit_archetype_desc { field: &field, ..desc }))
    };
    let (components, partitions) = ([ids.position, ids.health], [ids.active, ids.resting]);
    let mut unit = archetype(c"Unit", &components);
    (unit.partition_count, unit.partitions, unit.categories) = (2, partitions.as_ptr(), 1);
    ids.unit = spatial(unit, desc!(ambit_field_desc { component: ids.position }));
    ids.wall = spatial(
        ambit_archetype_desc {
            tag_count: 1,
            tags: &ids.solid,
            ..archetype(c"Wall", &[ids.bounds])
        },
        desc!(ambit_field_desc {
            component: ids.bounds,
            shape: AMBIT_SHAPE_BOX,
            format: AMBIT_FORMAT_DOUBLE3,
            mode: AMBIT_MODE_STATIC,
            layout: AMBIT_LAYOUT_MIN_SIZE,
        }),
    );
    let (shape, format) = (AMBIT_SHAPE_SPHERE, AMBIT_FORMAT_FLOAT2);
    let disc = desc!(ambit_field_desc { component: ids.disc, shape, format, radius_offset: 8 });
    ids.orb = spatial(archetype(c"Orb", &[ids.disc]), disc);
    ids.score = create!(world, ambit_archetype_register(&archetype(c"Score", &[ids.health])));
    ids
}

impl Game {
    /// Three quarters of the units crowd into one cell, and the rest roam.
    pub fn new(world: World, units: usize) -> Self {
        let ids = register(&world);
        let walls: [Bounds; 3] = [4.0, 9.0, 300.0].map(|side| [[-60.0, 40.0, 0.0], [side; 3]]);
        let mut game = Self {
            ids,
            units: world.spawn((ids.unit, 0), ids.position, &lattice(units), 0),
            walls: world.spawn((ids.wall, 0), ids.bounds, &walls, 1 << 40),
            missile: world.spawn((ids.unit, 0), ids.position, &[[0f32; 3]], 2 << 40)[0],
            stage: world.stage(),
            world,
            tick: 0,
            period: u64::MAX,
            recollection: vec![],
            random: 0,
            answers: DefaultHasher::new(),
        };
        game.world.spawn((ids.orb, 0), ids.disc, &[[70f32, -20.0, 3.0]; 2], 3 << 40);
        game.world.spawn((ids.score, 0), ids.health, &[0u32], 4 << 40);
        game.set_periods([1, 2, 4]);
        game.open_dungeon();
        game.ids.ruled = game.open_interest(true);
        game.ids.plain = game.open_interest(false);
        game.open_schedule();
        game
    }

    /// All that a game sets up, without its entities.
    pub fn bare(world: World) -> (World, Ids) {
        let (ids, stage) = (register(&world), world.stage());
        let mut game = Self {
            world,
            ids,
            stage,
            units: vec![],
            walls: vec![],
            missile: 0,
            tick: 0,
            period: 0,
            recollection: vec![],
            random: 0,
            answers: DefaultHasher::new(),
        };
        game.set_periods([1, 2, 4]);
        game.ids.dungeon = create!(game.world, ambit_realm_create(&grid()));
        ok!(game.world, ambit_realm_set_sleep(game.ids.dungeon, AMBIT_SLEEP_UNWATCHED));
        game.ids.ruled = game.open_interest(true);
        game.open_schedule();
        (game.world, game.ids)
    }

    pub fn set_periods(&self, periods: [u32; 3]) {
        let distances = [30.0, 90.0, 200.0];
        let (periods, distances) = (periods.as_ptr(), distances.as_ptr());
        let tiers = desc!(ambit_tiers_desc { count: 3, default_tier: 2, periods, distances });
        ok!(self.world, ambit_tiers_configure(&tiers));
    }

    /// A hash of every answer so far, whatever the order within each.
    pub fn answers(&self) -> u64 {
        self.answers.finish()
    }

    fn note<T: Hash>(&mut self, answer: Result<T, i32>) {
        answer.unwrap_or_else(|_| panic!("{}", self.world.message())).hash(&mut self.answers);
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random = self.random.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.random >> 33) as usize % bound
    }

    fn place(&mut self, from: i32, side: usize) -> Point {
        let mut along = || (from + self.below(side) as i32) as f32;
        [along(), along(), 0.0]
    }

    fn pick<const N: usize>(&mut self) -> [ambit_entity; N] {
        [(); N].map(|()| {
            let index = self.below(self.units.len());
            self.units[index]
        })
    }

    fn open_dungeon(&mut self) {
        let (world, ids) = (&self.world, &mut self.ids);
        let cube = ambit_grid_desc { min: [-64.0; 3], max: [64.0; 3], ..grid() };
        ids.dungeon = create!(world, ambit_realm_create(&cube));
        ok!(world, ambit_realm_set_sleep(ids.dungeon, AMBIT_SLEEP_UNWATCHED));
        let discs = [[5f32, 5.0, 1.0], [-40.0, 9.0, 90.0]];
        world.spawn((ids.orb, ids.dungeon), ids.disc, &discs, 5 << 40);
        world.spawn((ids.score, ids.dungeon), ids.health, &[1u32], 6 << 40);
    }

    fn open_interest(&self, has_options: bool) -> ambit_interest {
        let flags = if has_options { AMBIT_INTEREST_REWINDS } else { 0 };
        let interest =
            create!(self.world, ambit_interest_create(&desc!(ambit_interest_desc { flags })));
        let observers = Vec::from_iter(0..OBSERVERS);
        ok!(self.world, ambit_observer_add(interest, observers.as_ptr(), len(&observers)));
        if has_options {
            let filter = desc!(ambit_filter { none_of_count: 1, none_of: &self.ids.frozen });
            let (distances, periods) = ([20.0, 60.0], [1, 2]);
            let components = [self.ids.position, self.ids.health];
            let updates =
                desc!(ambit_updates_desc { component_count: 2, components: components.as_ptr() });
            let desc = desc!(ambit_interest_desc {
                ignored_axis: AMBIT_AXIS_Z,
                enter_budget: 20,
                filter: &filter,
                band_count: 2,
                band_distances: distances.as_ptr(),
                band_periods: periods.as_ptr(),
                updates: &updates,
            });
            ok!(self.world, ambit_interest_configure(interest, &desc));
            ok!(self.world, ambit_interest_set_radius(interest, 80.0, 10.0));
        }
        interest
    }

    fn open_schedule(&mut self) {
        let columns = &ambit_access { component: self.ids.health, access: AMBIT_ACCESS_WRITE };
        let filter = desc!(ambit_filter { none_of_count: 1, none_of: &self.ids.resting });
        let selection = &desc!(ambit_selection { column_count: 1, columns, filter: &filter });
        let flags = AMBIT_SCHEDULE_CHECKERBOARD;
        let desc = desc!(ambit_schedule_desc { flags, selection, reach: 5.0 });
        self.ids.schedule = create!(self.world, ambit_schedule_create(&desc));
    }

    pub fn frame(&mut self) {
        self.tick += 1;
        self.random = (self.tick % self.period).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        self.churn();
        self.regroup();
        self.set_rules();
        self.move_and_commit();
        self.query();
        self.query_the_past_and_pairs();
        self.resolve();
        self.dispatch();
    }

    fn churn(&mut self) {
        let (ids, index) = (self.ids, self.below(self.units.len()));
        let place = [self.place(-300, 600)];
        self.world.despawn(&[self.units[index], self.missile]);
        self.units[index] =
            self.world.spawn((ids.unit, 0), ids.position, &place, self.tick << 16)[0];
        let mut reserved = [0; 2];
        ok!(self.world, ambit_entity_reserve(ids.unit, reserved.as_mut_ptr(), 2));
        ok!(self.stage, ambit_stage_set_job(1));
        let desc = desc!(ambit_spawn_desc { archetype: ids.unit, user_ids: &(2 << 40) });
        ok!(self.stage, ambit_entity_spawn_reserved(&desc, &reserved[1], 1));
        self.missile = reserved[1];
    }

    fn regroup(&mut self) {
        let (ids, some, none) = (self.ids, self.pick::<8>(), null_mut());
        let (world, stage) = (&self.world, &self.stage);
        ok!(stage, ambit_partition_move(ids.resting, &some[0], 1, none));
        ok!(world, ambit_partition_move(ids.active, some[1..].as_ptr(), 7, none));
        stage.add(ids.burning, &some[..4]);
        ok!(world, ambit_set_remove(ids.burning, some[3..].as_ptr(), 5, none));
        ok!(world, ambit_set_clear(ids.frozen));
        world.add(ids.frozen, &some[5..]);
        ok!(world, ambit_realm_move(0, some.as_ptr(), 8, none));
        ok!(stage, ambit_realm_move(ids.dungeon, &some[2], 1, none));
        let gains = [ids.solid, ids.bounds];
        let gain = desc!(ambit_change_desc { add_count: 2, add: gains.as_ptr() });
        let reset = desc!(ambit_change_desc { archetype: ids.unit });
        ok!(world, ambit_entity_change(&reset, self.units.as_ptr(), len(&self.units), none));
        ok!(stage, ambit_entity_change(&gain, some[4..].as_ptr(), 2, none));
    }

    fn set_rules(&mut self) {
        let (ruled, some, none) = (self.ids.ruled, self.pick::<8>(), null_mut());
        let who = self.below(OBSERVERS as usize) as u64;
        // Parents come earlier in `units` than their children, so there is no cycle.
        let child = 1 + self.below(7);
        let parent = self.below(child);
        let (world, child, parent) = (&self.world, self.units[child], self.units[parent]);
        ok!(world, ambit_interest_set_parents(ruled, &child, 1, &parent, 0, none));
        ok!(world, ambit_interest_set_owners(ruled, &some[0], 1, &who, 0, none));
        for (entity, mode) in some[1..4].iter().zip(AMBIT_OVERRIDE_NONE..) {
            ok!(world, ambit_interest_set_overrides(ruled, mode, entity, 1, &who, 0, none));
        }
        ok!(world, ambit_interest_set_teams(ruled, &some[4], 1, &(1 + who), 0, none));
        ok!(world, ambit_interest_set_global(ruled, &some[5], 1, &(who as u8 & 1), 0, none));
        ok!(world, ambit_interest_set_ranges(ruled, &some[6], 1, &(who as f64 * 150.0), 0, none));
        ok!(world, ambit_interest_set_private(ruled, &some[1], 1, &(who as u8 & 1), 0, none));
        ok!(world, ambit_interest_set_attached(ruled, &child, 1, &(who as u8 & 1), 0, none));
        ok!(world, ambit_interest_set_allies(ruled, &some[2], 1, &who, 0, none));
        ok!(world, ambit_interest_set_weights(ruled, &some[3], 1, &(1.0 + who as f64), 0, none));
        let settings = AMBIT_SETTING_RANGE | AMBIT_SETTING_OWNER;
        ok!(world, ambit_interest_unset(ruled, settings, &some[7], 1, none));
    }

    fn move_and_commit(&mut self) {
        let (ids, tick) = (self.ids, self.tick);
        let places: Vec<Point> = (0..self.units.len())
            .map(|index| if index % 4 == 0 { self.place(-300, 600) } else { self.place(0, 32) })
            .collect();
        self.world.write(ids.position, &self.units, &places);
        let wall: Bounds = [self.place(-100, 200).map(f64::from), [4.0; 3]];
        self.stage.write(ids.bounds, &self.walls[..1], &[wall]);

        let is_spoilt = tick % 4 == 2;
        for (chunk, discs) in self.world.columns::<[f32; 3]>(ids.disc) {
            let y = if is_spoilt { f32::NAN } else { (tick % 4 * 25) as f32 };
            slots(&chunk).for_each(|slot| unsafe { (*discs.add(slot))[1] = y });
        }
        let desc = desc!(ambit_commit_desc { flags: AMBIT_COMMIT_TICK, tick });
        let status = call!(self.world, ambit_world_commit(&desc));
        self.world.expect(
            status,
            if is_spoilt { AMBIT_WARNING_INVALID_SHAPE } else { AMBIT_OK },
            &[],
        );
        self.note(lists!(self.world, 1, ambit_entity_list_invalid()));
        self.note(events(|out| call!(self.world, ambit_events_get(AMBIT_EVENT_SET_LEFT, out))));
    }

    fn query(&mut self) {
        let (ids, ignore) = (self.ids, self.pick::<3>());
        let from = [self.place(0, 32), self.place(-100, 200), self.place(-300, 600)];
        let (along, corners) = ([[1.0, 0.5, 0.0]; 3], from.map(|corner| [corner, [310.0; 3]]));
        let planes = [[1.0, 0.0, 0.0, from[1][0]], [0.0, -1.0, 0.0, 20.0]];
        let (world, stage, burning, all) = (&self.world, &self.stage, [ids.burning], null());
        let answers = [
            lists!(world, 3, ambit_query_radius(&spheres(&from, 12.0), all, ignore.as_ptr())),
            lists!(stage, 3, ambit_query_box(&boxes(&corners), &all_of(&burning), null())),
            lists!(world, 3, ambit_query_ray(&rays(&from, &along), AMBIT_RAY_FIRST, all, null())),
            lists!(world, 3, ambit_query_ray(&rays(&from, &along), AMBIT_RAY_ALL, all, null())),
            lists!(world, 1, ambit_query_frustum(&frustum(&planes), all, null())),
            lists!(stage, 3, ambit_query_nearest(&points(&from), 5, f64::INFINITY, all, null())),
            lists!(world, 1, ambit_history_list_changed(ids.health, (self.tick - 1).max(1))),
        ];
        let mut matches = [0; 3];
        let (filter, out) = (all_of(&burning), matches.as_mut_ptr());
        ok!(world, ambit_entity_test(&filter, ignore.as_ptr(), 3, out, null_mut()));
        self.note(Ok(matches));
        answers.into_iter().for_each(|answer| self.note(answer));
    }

    fn query_the_past_and_pairs(&mut self) {
        let (ids, from) = (self.ids, [self.place(-100, 200), self.place(-300, 600)]);
        let (filters, along) = ([null(), &all_of(&[]) as _], [[1f32, 0.5, 0.0]; 2]);
        let options = &desc!(ambit_query_options {
            flags: AMBIT_QUERY_PAST | AMBIT_QUERY_PRESENT_SHAPES,
            tick: (self.tick - 1).max(1),
            fraction: 0.25,
            jump: 40.0,
            filter_count: 2,
            filters: filters.as_ptr(),
            filter_indices: [1, 0].as_ptr(),
            directions: along.as_ptr().cast(),
            half_angle: 1.0,
        });
        let cones = ambit_spheres { options, ..spheres(&from, 50.0) };
        match lists!(self.world, 2, ambit_query_radius(&cones, null(), null())) {
            // A despawn is never refused, so without memory the dead are forgotten.
            Err(AMBIT_ERROR_HISTORY) if mentions(&self.world.message(), "memory") => {
                self.recollection.clear()
            }
            answer => self.recollection = answer.unwrap(),
        }
        let mut health = [0u32; 512];
        let first_columns = &ambit_hit_column {
            component: ids.health,
            stride: 0,
            values: health.as_mut_ptr().cast(),
            missing: null_mut(),
        };
        let (burning, everyone) = ([ids.burning], &all_of(&[]));
        let desc = desc!(ambit_pairs_desc { first: &all_of(&burning), second: everyone });
        let mut pairs = desc!(ambit_pairs { capacity: 512, first_column_count: 1, first_columns });
        ok!(self.stage, ambit_query_pairs(&desc, &mut pairs));
        let mut all = desc!(ambit_pairs {});
        ok!(self.world, ambit_query_pairs(&desc!(ambit_pairs_desc { distance: 2.0 }), &mut all));
        self.note(Ok((pairs.total, all.total)));
    }

    fn resolve(&mut self) {
        let (Ids { plain, ruled, dungeon, .. }, [avatar]) = (self.ids, self.pick());
        let places = [self.place(-100, 200), self.place(-300, 600)];
        let (world, reach) = (&self.world, f64::from(places[0][0].abs()));
        world.observe(plain, &[0, 1], &places);
        world.observe(ruled, &[0, 1], &places);
        ok!(world, ambit_observer_follow(ruled, 1, &1, &avatar, 1, null_mut()));
        ok!(world, ambit_observer_set_radii(ruled, &0, 1, &reach, 0));
        ok!(world, ambit_observer_set_hysteresis(ruled, &1, 1, &reach, 0));
        ok!(world, ambit_observer_set_teams(ruled, &1, 1, &1, 0));
        ok!(world, ambit_observer_set_realms(ruled, &2, 1, &dungeon, 0));
        let (sphere, filter) =
            (spheres(&places[..1], 50.0), desc!(ambit_filter { any_category: 1 }));
        ok!(world, ambit_trigger_set_spheres(ruled, &TRIGGERS[0], &sphere, &filter));
        let corners = [[places[1], [310.0; 3]]];
        ok!(world, ambit_trigger_set_boxes(ruled, &TRIGGERS[1], &boxes(&corners), null()));
        ok!(world, ambit_interest_resolve(plain));
        ok!(world, ambit_interest_resolve(ruled));
        self.note(lists!(self.world, 1, ambit_interest_list_due(ruled, &0, 1)));
        self.note(gather(1, |out| {
            call!(self.stage, ambit_interest_list_observers(ruled, &avatar, 1, out, null_mut()))
        }));
        let (both, budget) = ([0, 1], desc!(ambit_budget { flags: AMBIT_BUDGET_COUNT, count: 6 }));
        let updates = gather(2, |out| {
            call!(
                self.world,
                ambit_interest_take_updates(ruled, both.as_ptr(), 2, &budget, out, null_mut())
            )
        });
        self.note(updates);
        ok!(self.world, ambit_interest_return_updates(ruled, &avatar, 1, &1, 0));
        for observer in 0..=TRIGGERS[1] {
            self.note(self.world.changes(ruled, observer));
        }
    }

    fn dispatch(&mut self) {
        let (places, schedule) = ([self.place(-100, 200)], self.ids.schedule);
        ok!(self.world, ambit_tiers_set_viewpoints(&points(&places)));
        ok!(self.world, ambit_tiers_paint(&boxes(&[[[150.0; 3], [250.0; 3]]]), &0, 0));
        let jobs = self.world.advance(schedule).job_count;
        let due = |out| call!(self.stage, ambit_schedule_get_chunks(schedule, 0, jobs, out));
        for (chunk, health) in chunks::<u32>(due) {
            for slot in slots(&chunk) {
                unsafe { *health.add(slot) += (*chunk.elapsed.add(slot) * 4.0) as u32 };
            }
        }
    }

    /// Replaces the dungeon, the plain interest, the schedule and the observer `who` of the ruled
    /// interest, and looks at the telemetry.
    pub fn turnover(&mut self, who: u64) {
        let (world, ids) = (&self.world, self.ids);
        ok!(world, ambit_realm_move(0, self.units.as_ptr(), len(&self.units), null_mut()));
        ok!(world, ambit_realm_destroy(ids.dungeon));
        ok!(world, ambit_realm_regrid(0, &grid()));
        ok!(world, ambit_interest_destroy(ids.plain));
        ok!(world, ambit_schedule_destroy(ids.schedule));
        ok!(world, ambit_observer_forget(ids.ruled, &who, 1, null_mut()));
        ok!(world, ambit_observer_add(ids.ruled, &who, 1));
        ok!(world, ambit_observer_remove_viewpoints(ids.ruled, 1, &1, 1));
        ok!(world, ambit_observer_unset(ids.ruled, AMBIT_SETTING_HYSTERESIS, &1, 1));
        let (mut cell_size, mut text, mut lines) =
            (0.0, desc!(ambit_text {}), desc!(ambit_lines {}));
        let layers = AMBIT_LAYER_TIERS | AMBIT_LAYER_OBSERVERS;
        ok!(world, ambit_telemetry_advise(0, &mut cell_size, null_mut()));
        fails!(world, ambit_debug_get_lines(0, layers, &mut lines), AMBIT_ERROR_TOO_SMALL);
        fails!(world, ambit_debug_get_svg(ids.dungeon, layers, &mut text), AMBIT_ERROR_TOO_SMALL);
        self.open_dungeon();
        self.ids.plain = self.open_interest(false);
        self.open_schedule();
    }
}
