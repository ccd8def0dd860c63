//! What any host writes around the C functions: owning a world, filling descriptors, and reading
//! messages and results.

use std::ffi::{CStr, CString, c_void};
use std::ops::Deref;
pub use std::ptr::{null, null_mut};
use std::sync::Arc;

pub use ambit::*;

use crate::allocator::watch;

/// A descriptor with its `struct_size`, the given fields, and zeros.
macro_rules! desc {
    ($type:ident { $($field:ident $(: $value:expr)?),* $(,)? }) => {
        $type { struct_size: size_of::<$type>() as u32, $($field $(: $value)?,)* ..zeroed() }
    };
}

/// Calls an export on a world or stage, and gives its status.
macro_rules! call {
    ($on:expr, $export:ident($($argument:expr),* $(,)?)) => {
        $on.call(|world| unsafe { $export(world, $($argument),*) })
    };
}

/// Calls an export, which must succeed.
macro_rules! ok {
    ($on:expr, $export:ident $arguments:tt) => {
        $on.expect(call!($on, $export $arguments), AMBIT_OK, &[])
    };
}

/// Calls an export, which must give this status, and a message with its name and these words.
macro_rules! fails {
    ($on:expr, $export:ident $arguments:tt, $status:expr $(, $word:expr)* $(,)?) => {
        $on.expect(call!($on, $export $arguments), $status, &[stringify!($export), $($word),*])
    };
}

/// Calls an export whose last argument receives an id, and gives the id.
macro_rules! create {
    ($on:expr, $export:ident($($argument:expr),* $(,)?)) => {{
        let mut id = zeroed();
        ok!($on, $export($($argument,)* &raw mut id));
        id
    }};
}

/// Calls an export whose last argument is the results of `$count` lists, and gives the lists.
macro_rules! lists {
    ($on:expr, $count:expr, $export:ident($($argument:expr),* $(,)?)) => {
        gather($count, |results| call!($on, $export($($argument,)* results)))
    };
}

pub type Point = [f32; 3];

/// A handle and its user id.
pub type Hit = (ambit_entity, u64);

/// Makes each call on a pointer in the host's place, perhaps more than once.
pub type Interposer = Arc<dyn Fn(&Pointer, &mut dyn FnMut() -> i32) -> i32 + Send + Sync>;

/// For the C structs and ids, in all of which zeros are valid.
pub fn zeroed<T: Copy>() -> T {
    unsafe { std::mem::zeroed() }
}

/// A world or a stage.
pub struct Pointer {
    pub raw: *mut ambit_world,
    interposer: Option<Interposer>,
}

// Ambit answers a collision with the busy error.
unsafe impl Send for Pointer {}
unsafe impl Sync for Pointer {}

/// A world that is destroyed on drop.
pub struct World(Pointer);

impl World {
    pub fn try_new(desc: &ambit_world_desc) -> Result<Self, i32> {
        let mut raw = null_mut();
        let status = watch(|| unsafe { ambit_world_create(desc, &mut raw) });
        assert_eq!(raw.is_null(), status != AMBIT_OK);
        if raw.is_null() { Err(status) } else { Ok(Self(Pointer { raw, interposer: None })) }
    }

    pub fn new() -> Self {
        Self::try_new(&desc!(ambit_world_desc {})).unwrap()
    }

    pub fn with_workers(workers: u32, parallel_for: ambit_parallel_for) -> Self {
        Self::try_new(&desc!(ambit_world_desc { workers, parallel_for })).unwrap()
    }

    pub fn interposed(mut self, interposer: Interposer) -> Self {
        self.0.interposer = Some(interposer);
        self
    }
}

impl Deref for World {
    type Target = Pointer;

    fn deref(&self) -> &Pointer {
        &self.0
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let status = watch(|| unsafe { ambit_world_destroy(self.raw) });
        assert!(status == AMBIT_OK || std::thread::panicking(), "destroy gave {status}");
    }
}

/// A job system that runs every task on the calling thread, last first.
pub unsafe extern "C" fn in_turn(_: *mut c_void, task: ambit_task, data: *mut c_void, count: u32) {
    (0..count).rev().for_each(|index| unsafe { task.unwrap()(data, index) });
}

/// Whether `text` holds `word`, other than as part of a longer number.
pub fn mentions(text: &str, word: &str) -> bool {
    match word.parse::<u64>() {
        Ok(_) => text.split(|c: char| !c.is_ascii_alphanumeric()).any(|token| token == word),
        Err(_) => text.contains(word),
    }
}

impl Pointer {
    pub fn call(&self, mut export: impl FnMut(*mut ambit_world) -> i32) -> i32 {
        let mut watched = || watch(|| export(self.raw));
        match &self.interposer {
            Some(interposer) => interposer(&self.direct(), &mut watched),
            None => watched(),
        }
    }

    /// The same pointer, without the interposer.
    pub fn direct(&self) -> Self {
        Self { raw: self.raw, interposer: None }
    }

    pub fn message(&self) -> String {
        unsafe { CStr::from_ptr(ambit_world_message(self.raw)) }.to_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn expect(&self, status: i32, expected: i32, words: &[&str]) {
        assert_eq!(status, expected, "{}", self.message());
        for word in words {
            assert!(mentions(&self.message(), word), "no {word:?} in {:?}", self.message());
        }
    }

    pub fn stage(&self) -> Pointer {
        let raw = create!(self, ambit_stage_create());
        Pointer { raw, interposer: self.interposer.clone() }
    }

    pub fn commit(&self) {
        ok!(self, ambit_world_commit(null()));
    }

    pub fn check(&self) {
        ok!(self, ambit_world_check());
    }

    pub fn stats(&self) -> ambit_world_stats {
        let mut stats = desc!(ambit_world_stats {});
        ok!(self, ambit_world_get_stats(&mut stats));
        stats
    }

    pub fn save(&self) -> Vec<u8> {
        bytes(|out| call!(self, ambit_world_save(out)))
    }

    pub fn load(&self, save: &[u8]) -> i32 {
        let (bytes, size) = (save.as_ptr().cast(), save.len() as u64);
        call!(self, ambit_world_load(&desc!(ambit_load_desc { bytes, size })))
    }

    pub fn export(&self, entities: &[ambit_entity], interests: &[ambit_interest]) -> Vec<u8> {
        let desc = desc!(ambit_export_desc {
            interest_count: len(interests),
            interests: interests.as_ptr()
        });
        bytes(|out| {
            call!(
                self,
                ambit_entity_export(&desc, entities.as_ptr(), len(entities), out, null_mut())
            )
        })
    }

    pub fn import(&self, export: &[u8], interests: &[ambit_interest]) -> i32 {
        let (bytes, size) = (export.as_ptr().cast(), export.len() as u64);
        let desc = desc!(ambit_import_desc {
            bytes,
            size,
            interest_count: len(interests),
            interests: interests.as_ptr()
        });
        call!(self, ambit_entity_import(&desc, null_mut()))
    }

    pub fn checksum(&self) -> u64 {
        create!(self, ambit_world_checksum(null()))
    }

    pub fn find(&self, kind: u32, name: &CStr) -> ambit_id {
        create!(self, ambit_name_find(kind, name.as_ptr()))
    }

    pub fn ids(&self, kind: u32) -> Vec<ambit_id> {
        let mut ids = vec![0; 64];
        let mut out = desc!(ambit_ids { capacity: 64, ids: ids.as_mut_ptr() });
        ok!(self, ambit_world_list_ids(kind, &mut out));
        ids[..out.total as usize].to_vec()
    }

    pub fn component(&self, name: &CStr, size: u32, history: u32) -> ambit_component {
        let desc = desc!(ambit_component_desc { name: name.as_ptr(), size, history });
        create!(self, ambit_component_register(&desc))
    }

    pub fn tag(&self, name: &CStr) -> ambit_tag {
        create!(self, ambit_tag_register(name.as_ptr()))
    }

    pub fn set(&self, name: &CStr) -> ambit_set {
        create!(self, ambit_set_register(name.as_ptr()))
    }

    /// Spawns one entity for each value of `component`, with user ids from `first_id` up.
    pub fn spawn<T>(
        &self,
        (archetype, realm): (ambit_archetype, ambit_realm),
        component: ambit_component,
        values: &[T],
        first_id: u64,
    ) -> Vec<ambit_entity> {
        let ids: Vec<u64> = (first_id..).take(values.len()).collect();
        let columns = &ambit_column { component, stride: 0, values: values.as_ptr().cast() };
        let user_ids = ids.as_ptr();
        let desc = desc!(ambit_spawn_desc { archetype, realm, column_count: 1, columns, user_ids });
        let mut entities = vec![0; values.len()];
        ok!(self, ambit_entity_spawn(&desc, entities.as_mut_ptr(), len(values)));
        entities
    }

    pub fn despawn(&self, entities: &[ambit_entity]) {
        ok!(self, ambit_entity_despawn(entities.as_ptr(), len(entities), null_mut()));
    }

    pub fn write<T>(&self, component: ambit_component, entities: &[ambit_entity], values: &[T]) {
        assert_eq!(entities.len(), values.len());
        let (count, values) = (len(entities), values.as_ptr().cast());
        ok!(
            self,
            ambit_component_write(component, entities.as_ptr(), count, values, 0, null_mut())
        );
    }

    pub fn read<T: Copy>(&self, component: ambit_component, entities: &[ambit_entity]) -> Vec<T> {
        let mut values = vec![zeroed::<T>(); entities.len()];
        let (count, out) = (len(entities), values.as_mut_ptr().cast());
        ok!(self, ambit_component_read(component, entities.as_ptr(), count, out, 0, null_mut()));
        values
    }

    pub fn add(&self, set: ambit_set, entities: &[ambit_entity]) {
        ok!(self, ambit_set_add(set, entities.as_ptr(), len(entities), null_mut()));
    }

    /// The entities that have, or are in, all of `ids`.
    pub fn members(&self, ids: &[ambit_id]) -> Result<Vec<Hit>, i32> {
        let filter = all_of(ids);
        let selection = desc!(ambit_selection { filter: &filter });
        Ok(lists!(self, 1, ambit_selection_list(&selection))?.remove(0))
    }

    /// The chunks of the entities that have `component`, each with that column to write.
    pub fn columns<T>(&self, component: ambit_component) -> Vec<(ambit_chunk, *mut T)> {
        let columns = &ambit_access { component, access: AMBIT_ACCESS_WRITE };
        let selection = desc!(ambit_selection { column_count: 1, columns });
        chunks(|out| call!(self, ambit_selection_get_chunks(&selection, out)))
    }

    pub fn near(&self, realm: ambit_realm, centre: Point, radius: f64) -> Result<Vec<Hit>, i32> {
        let centres = [centre];
        let spheres = ambit_spheres { realm, ..spheres(&centres, radius) };
        Ok(lists!(self, 1, ambit_query_radius(&spheres, null(), null()))?.remove(0))
    }

    /// What entered, then what left, at the last resolve.
    pub fn changes(&self, interest: ambit_interest, observer: u64) -> Result<[Vec<Hit>; 2], i32> {
        let entered =
            events(|out| call!(self, ambit_interest_get_entered(interest, observer, out)));
        let left = events(|out| call!(self, ambit_interest_get_left(interest, observer, out)));
        Ok([entered?, left?])
    }

    pub fn visible(&self, interest: ambit_interest, observer: u64) -> Result<Vec<Hit>, i32> {
        Ok(lists!(self, 1, ambit_interest_list_visible(interest, &observer, 1))?.remove(0))
    }

    /// The teams that see each entity.
    pub fn fog(
        &self,
        interest: ambit_interest,
        entities: &[ambit_entity],
    ) -> Result<Vec<u64>, i32> {
        let mut teams = vec![0; entities.len()];
        let (list, count, out) = (entities.as_ptr(), len(entities), teams.as_mut_ptr());
        match call!(self, ambit_interest_read_fog(interest, list, count, out, null_mut())) {
            AMBIT_OK => Ok(teams),
            status => Err(status),
        }
    }

    /// The bits of each entity's sight radius, and the teams that it sees for.
    pub fn sight(
        &self,
        interest: ambit_interest,
        entities: &[ambit_entity],
    ) -> Result<Vec<(u64, u64)>, i32> {
        let (mut radii, mut teams) = (vec![0f64; entities.len()], vec![0; entities.len()]);
        let (sight_radii, sight_teams) = (radii.as_mut_ptr(), teams.as_mut_ptr());
        let out = desc!(ambit_entity_settings { sight_radii, sight_teams });
        let (list, count) = (entities.as_ptr(), len(entities));
        match call!(self, ambit_interest_get_settings(interest, list, count, &out, null_mut())) {
            AMBIT_OK => Ok(radii.into_iter().map(f64::to_bits).zip(teams).collect()),
            status => Err(status),
        }
    }

    /// The user ids of the pairs that began, then of those that ended, at the last resolve. All is sorted.
    pub fn contacts(&self, contacts: ambit_contacts) -> Result<[Vec<[u64; 2]>; 2], i32> {
        let read = |get: unsafe extern "C" fn(_, _, _) -> i32| {
            let mut out = desc!(ambit_contact_events {});
            let status = call!(self, get(contacts, &raw mut out));
            let pair = |at| unsafe { [*out.first_user_ids.add(at), *out.second_user_ids.add(at)] };
            let in_order = |[a, b]: [u64; 2]| [a.min(b), a.max(b)];
            let mut pairs = Vec::from_iter((0..out.count as usize).map(pair).map(in_order));
            pairs.sort_unstable();
            if status == AMBIT_OK { Ok(pairs) } else { Err(status) }
        };
        Ok([read(ambit_contacts_get_began)?, read(ambit_contacts_get_ended)?])
    }

    /// Adds observers if they are new, and puts their first viewpoints at `places`.
    pub fn observe(&self, interest: ambit_interest, observers: &[u64], places: &[Point]) {
        ok!(self, ambit_observer_add(interest, observers.as_ptr(), len(observers)));
        ok!(self, ambit_observer_set_viewpoints(interest, 0, observers.as_ptr(), &points(places)));
    }

    pub fn advance(&self, schedule: ambit_schedule) -> ambit_plan {
        let mut plan = desc!(ambit_plan {});
        ok!(self, ambit_schedule_advance(schedule, 0.25, &mut plan));
        plan
    }
}

/// A world with a grid and one archetype of points.
pub struct Field {
    pub world: World,
    pub position: ambit_component,
    pub unit: ambit_archetype,
}

impl Field {
    pub fn new(world: World) -> Self {
        ok!(world, ambit_grid_configure(&grid()));
        let position = world.component(c"Position", 12, 0);
        let field = desc!(ambit_field_desc { component: position });
        let desc = ambit_archetype_desc { field: &field, ..archetype(c"Unit", &[]) };
        let desc = ambit_archetype_desc { component_count: 1, components: &position, ..desc };
        let unit = create!(world, ambit_archetype_register(&desc));
        Self { world, position, unit }
    }

    pub fn populate(&self, places: &[Point]) -> Vec<ambit_entity> {
        let entities = self.world.spawn((self.unit, 0), self.position, places, 0);
        self.world.commit();
        entities
    }
}

pub fn header() -> String {
    std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/include/ambit.h")).unwrap()
}

pub fn len<T>(batch: &[T]) -> u32 {
    batch.len() as u32
}

pub fn numbered(number: u32) -> CString {
    CString::new(format!("Name{number}")).unwrap()
}

/// A flat grid, 512 units a side, in cells of 32.
pub fn grid() -> ambit_grid_desc {
    desc!(ambit_grid_desc { min: [-256.0, -256.0, 0.0], max: [256.0, 256.0, 0.0], cell_size: 32.0 })
}

/// `count` points spread evenly over that grid, no two alike.
pub fn lattice(count: usize) -> Vec<Point> {
    let side = count.isqrt() + 1;
    let at = |step: usize| step as f32 * 500.0 / side as f32 - 250.0;
    (0..count).map(|index| [at(index % side), at(index / side), 0.0]).collect()
}

pub fn archetype(name: &CStr, components: &[ambit_component]) -> ambit_archetype_desc {
    let (component_count, components) = (len(components), components.as_ptr());
    desc!(ambit_archetype_desc { name: name.as_ptr(), component_count, components })
}

pub fn all_of(ids: &[ambit_id]) -> ambit_filter {
    desc!(ambit_filter { all_of_count: len(ids), all_of: ids.as_ptr() })
}

pub fn points(places: &[Point]) -> ambit_points {
    desc!(ambit_points { count: len(places), points: places.as_ptr().cast() })
}

pub fn spheres(centres: &[Point], radius: f64) -> ambit_spheres {
    desc!(ambit_spheres { count: len(centres), centres: centres.as_ptr().cast(), radius })
}

pub fn boxes(corners: &[[Point; 2]]) -> ambit_boxes {
    let layout = AMBIT_LAYOUT_MIN_MAX;
    desc!(ambit_boxes { count: len(corners), boxes: corners.as_ptr().cast(), layout })
}

pub fn rays(origins: &[Point], directions: &[Point]) -> ambit_rays {
    let (count, origins) = (len(origins), origins.as_ptr().cast());
    let directions = directions.as_ptr().cast();
    desc!(ambit_rays { count, origins, directions, length: 300.0, radius: 4.0 })
}

pub fn frustum(planes: &[[f32; 4]]) -> ambit_frusta {
    desc!(ambit_frusta { count: 1, plane_count: len(planes), planes: planes.as_ptr().cast() })
}

/// The `count` lists that a call gives, each sorted.
pub fn gather(
    count: usize,
    mut fill: impl FnMut(*mut ambit_results) -> i32,
) -> Result<Vec<Vec<Hit>>, i32> {
    let (mut starts, mut counts, mut capacity) = (vec![0; count], vec![0; count], 128);
    loop {
        let (mut entities, mut user_ids) = (vec![0; capacity], vec![0; capacity]);
        let mut results = desc!(ambit_results {
            capacity: capacity as u32,
            entities: entities.as_mut_ptr(),
            user_ids: user_ids.as_mut_ptr(),
            starts: starts.as_mut_ptr(),
            counts: counts.as_mut_ptr(),
        });
        match fill(&mut results) {
            AMBIT_ERROR_TOO_SMALL if results.total > capacity as u64 => {
                capacity = results.total as usize;
            }
            AMBIT_OK => {
                let ranges = starts.iter().zip(&counts).map(|(&at, &n)| (at as usize, n as usize));
                let list = |(at, n)| pairs(&entities[at..at + n], &user_ids[at..at + n]);
                return Ok(ranges.map(list).collect());
            }
            status => return Err(status),
        }
    }
}

fn pairs(entities: &[ambit_entity], user_ids: &[u64]) -> Vec<Hit> {
    let mut hits: Vec<Hit> = entities.iter().copied().zip(user_ids.iter().copied()).collect();
    hits.sort_unstable();
    hits
}

/// The events that a call points at, sorted.
pub fn events(get: impl FnOnce(*mut ambit_events) -> i32) -> Result<Vec<Hit>, i32> {
    let mut events = desc!(ambit_events {});
    match (get(&mut events), events.count as usize) {
        (AMBIT_OK, 0) => Ok(Vec::new()),
        (AMBIT_OK, count) => {
            let array = |first| unsafe { std::slice::from_raw_parts(first, count) };
            Ok(pairs(array(events.entities), array(events.user_ids)))
        }
        (status, _) => Err(status),
    }
}

/// The chunks that a call gives for a selection of one column, each with that column.
pub fn chunks<T>(mut fill: impl FnMut(*mut ambit_chunks) -> i32) -> Vec<(ambit_chunk, *mut T)> {
    let mut out = desc!(ambit_chunks {});
    assert!(matches!(fill(&mut out), AMBIT_OK | AMBIT_ERROR_TOO_SMALL));
    let total = out.total as usize;
    let (mut chunks, mut columns) = (vec![zeroed(); total], vec![null_mut(); total]);
    (out.capacity, out.chunks, out.columns) =
        (len(&chunks), chunks.as_mut_ptr(), columns.as_mut_ptr());
    assert_eq!(fill(&mut out), AMBIT_OK);
    chunks.into_iter().zip(columns).map(|(chunk, column)| (chunk, column.cast())).collect()
}

/// The save or the export that a call gives.
pub fn bytes(mut fill: impl FnMut(*mut ambit_bytes) -> i32) -> Vec<u8> {
    let mut out = desc!(ambit_bytes {});
    assert_eq!(fill(&mut out), AMBIT_ERROR_TOO_SMALL);
    let mut bytes = vec![0; out.total as usize];
    (out.bytes, out.capacity) = (bytes.as_mut_ptr().cast(), out.total);
    assert_eq!(fill(&mut out), AMBIT_OK);
    bytes
}

/// The selected slots of a chunk.
pub fn slots(chunk: &ambit_chunk) -> impl Iterator<Item = usize> {
    (0..chunk.count as usize).filter(|slot| chunk.mask >> slot & 1 == 1)
}
