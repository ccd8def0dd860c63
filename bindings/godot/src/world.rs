//! The class of a world: creating it, its realms, commits and their events.

use ambit::*;
use godot::prelude::*;

use crate::batch::Batch;
use crate::host::{Outcome, Shared, optional_tick, small};
use crate::lists::AmbitEvents;
use crate::types::BOXES;

/// An entity store with a spatial index, in 2D or 3D.
///
/// Make one with `create`. In each frame, `write` what moved, `commit`, and ask in batches.
///
/// Wherever a method takes a batch, pass a packed array, an array or one value. One value is a batch of one if it sets
/// the length, as entities and centres do, and otherwise stands for every element. Entities and ids are `int`s.
///
/// A **filter** is these keys of a dictionary: `all_of`, `none_of` and `any_of`, with ids of components, tags,
/// partitions, sets or archetypes; `any_category` and `no_category`, with masks; and `is_static`.
///
/// A call that fails changes nothing, logs the cause, and returns `false`, 0 or an empty result. Any thread may call,
/// and calls take turns.
#[derive(GodotClass)]
#[class(no_init)]
pub struct AmbitWorld {
    pub host: Shared,
    /// If true, a batch leaves out dead entities. Otherwise one of them refuses the whole call.
    #[var(get = get_skips_dead, set = set_skips_dead)]
    skips_dead: PhantomVar<bool>,
}

#[godot_api]
impl AmbitWorld {
    /// An entity became visible.
    #[constant]
    const EVENT_SPAWNED: u32 = AMBIT_EVENT_SPAWNED;
    /// An entity was despawned.
    #[constant]
    const EVENT_DESPAWNED: u32 = AMBIT_EVENT_DESPAWNED;
    /// An entity went from one partition to another.
    #[constant]
    const EVENT_PARTITION_MOVED: u32 = AMBIT_EVENT_PARTITION_MOVED;
    /// An entity went from one realm to another.
    #[constant]
    const EVENT_REALM_MOVED: u32 = AMBIT_EVENT_REALM_MOVED;
    /// An entity entered a set.
    #[constant]
    const EVENT_SET_ENTERED: u32 = AMBIT_EVENT_SET_ENTERED;
    /// An entity left a set.
    #[constant]
    const EVENT_SET_LEFT: u32 = AMBIT_EVENT_SET_LEFT;
    /// An entity went from one archetype to another.
    #[constant]
    const EVENT_CONVERTED: u32 = AMBIT_EVENT_CONVERTED;
    /// An entity gained a component or a tag.
    #[constant]
    const EVENT_ADDED: u32 = AMBIT_EVENT_ADDED;
    /// An entity lost a component or a tag.
    #[constant]
    const EVENT_REMOVED: u32 = AMBIT_EVENT_REMOVED;
    /// The nearest hit of each ray.
    #[constant]
    const RAY_FIRST: u32 = AMBIT_RAY_FIRST;
    /// One hit of each ray, whichever is found soonest.
    #[constant]
    const RAY_ANY: u32 = AMBIT_RAY_ANY;
    /// All hits of each ray, nearest first.
    #[constant]
    const RAY_ALL: u32 = AMBIT_RAY_ALL;
    /// Draws the occupied cells.
    #[constant]
    const LAYER_CELLS: u32 = AMBIT_LAYER_CELLS;
    /// Draws the box of each cluster.
    #[constant]
    const LAYER_CLUSTERS: u32 = AMBIT_LAYER_CLUSTERS;
    /// Draws the radius of each viewpoint, and each trigger.
    #[constant]
    const LAYER_OBSERVERS: u32 = AMBIT_LAYER_OBSERVERS;
    /// Draws the shape of each entity.
    #[constant]
    const LAYER_ENTITIES: u32 = AMBIT_LAYER_ENTITIES;
    /// Where an unpositioned entity is, until it is confined to a realm.
    #[constant]
    const REALM_NONE: u32 = AMBIT_REALM_NONE;

    /// Makes a world whose grid covers `bounds`, an `AABB` or a `Rect2`. Neither those nor the cell size change an
    /// answer, so leave the cell size out. A `Vector2` lies in the plane of the two longest sides,
    /// or of x and y on a tie, unless `flat_axis` names the third, such as `Vector3.AXIS_Y`.
    #[func]
    fn create(
        bounds: Variant,
        #[opt(default = 0.0)] cell_size: f64,
        #[opt(default = 1)] workers: i64,
        #[opt(default = -1)] flat_axis: i64,
    ) -> Gd<Self> {
        let host = Shared::new(workers.try_into().unwrap_or(u32::MAX));
        host.done(|host| {
            let flags = match flat_axis {
                -1 => 0,
                0 => AMBIT_PLANE_YZ,
                1 => AMBIT_PLANE_XZ,
                2 => AMBIT_PLANE_XY,
                _ => return Err("flat_axis must be an axis of Vector3".into()),
            };
            let grid = ambit_grid_desc { flags, ..grid(&bounds, cell_size)? };
            call!(host, ambit_grid_configure(&grid))
        });
        Gd::from_object(Self { host, skips_dead: PhantomVar::default() })
    }

    #[func]
    fn get_skips_dead(&self) -> bool {
        self.host.run(|host| Ok(host.skips_dead))
    }

    #[func]
    fn set_skips_dead(&self, value: bool) {
        self.host.run(|host| Ok(std::mem::replace(&mut host.skips_dead, value)));
    }

    /// The message of the last call that failed, on this world or one of its interests.
    #[func]
    fn get_error(&self) -> String {
        self.host.run(|host| Ok(host.error.clone()))
    }

    /// Applies spawns, despawns, moves and changes, and brings the index up to date. Queries see the last commit. With
    /// a `tick`, which must rise, components that have a history record their values.
    #[func]
    fn commit(&self, #[opt(default = -1)] tick: i64) -> bool {
        self.host.done(|host| {
            let (flags, tick) =
                optional_tick(tick)?.map_or((0, 0), |tick| (AMBIT_COMMIT_TICK, tick));
            let desc = desc!(ambit_commit_desc { flags, tick });
            call!(host, ambit_world_commit(&desc))
        })
    }

    /// Chooses which events commits publish: `EVENT_` constants, joined with `|`.
    #[func]
    fn enable_events(&self, kinds: i64) -> bool {
        self.host.done(|host| call!(host, ambit_events_configure(small("kinds", kinds)?)))
    }

    /// The last commit's events of one enabled kind.
    #[func]
    fn get_events(&self, kind: i64) -> Gd<AmbitEvents> {
        Gd::from_object(self.host.run(|host| {
            AmbitEvents::of(|out| call!(host, ambit_events_get(small("kind", kind)?, out)))
        }))
    }

    /// Makes an isolated space with a grid of its own, and returns its id. Realm 0 always exists.
    #[func]
    fn create_realm(&self, bounds: Variant, #[opt(default = 0.0)] cell_size: f64) -> i64 {
        self.host.run(|host| {
            let (grid, mut id) = (grid(&bounds, cell_size)?, 0);
            call!(host, ambit_realm_create(&grid, &mut id)).map(|()| id.into())
        })
    }

    /// Has the next commit destroy a realm, and despawn what is in it.
    #[func]
    fn destroy_realm(&self, realm: i64) -> bool {
        self.host.done(|host| call!(host, ambit_realm_destroy(small("realm", realm)?)))
    }

    /// Gives a realm another grid.
    #[func]
    fn regrid(
        &self,
        bounds: Variant,
        #[opt(default = 0.0)] cell_size: f64,
        #[opt(default = 0)] realm: i64,
    ) -> bool {
        self.host.done(|host| {
            let grid = grid(&bounds, cell_size)?;
            call!(host, ambit_realm_regrid(small("realm", realm)?, &grid))
        })
    }

    /// A few sentences on the cell size, from the game so far.
    #[func]
    fn get_advice(&self, #[opt(default = 0)] realm: i64) -> String {
        self.host.run(|host| {
            let (mut words, mut cell_size) = ([0; 4096], 0.0);
            let mut advice = desc!(ambit_text { text: words.as_mut_ptr(), capacity: 4096 });
            call!(
                host,
                ambit_telemetry_advise(small("realm", realm)?, &mut cell_size, &mut advice)
            )?;
            Ok(crate::host::text(words.as_ptr()))
        })
    }

    /// Gives back the memory of despawned entities, as after a level has gone.
    #[func]
    fn trim(&self) -> bool {
        self.host.done(|host| call!(host, ambit_world_trim()))
    }
}

fn grid(bounds: &Variant, cell_size: f64) -> Outcome<ambit_grid_desc> {
    let (min, size) = match Batch::of("bounds", bounds, BOXES)?.each(1)?.floats()[..] {
        [x, y, z, width, height, depth] => ([x, y, z], [width, height, depth]),
        ref flat => ([flat[0], flat[1], 0.0], [flat[2], flat[3], 0.0]),
    };
    let max = std::array::from_fn(|axis| f64::from(min[axis]) + f64::from(size[axis]));
    Ok(desc!(ambit_grid_desc { min: min.map(f64::from), max, cell_size }))
}
