//! The exported C functions behind safe methods. It checks the conventions that all calls share
//! (statuses, messages, buffer bounds), and keeps an order-sensitive digest of every answer.

/// Calls an export on the host's present world or stage.
macro_rules! call {
    ($host:expr, $function:ident($($argument:expr),*)) => {
        $host.outcome(stringify!($function), unsafe { $function($host.pointer() $(, $argument)*) })
    };
}

mod buffers;
mod dispatch;
mod entities;
mod interest;
mod pairs;
mod queries;
mod telemetry;
mod value;

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_void};
use std::ptr::{null, null_mut};

use ambit::*;

pub use self::entities::Chunk;
use crate::terms::*;

#[derive(Debug)]
pub struct Failure {
    pub status: i32,
    pub message: String,
}

pub type Outcome<T = ()> = Result<T, Failure>;

/// The settings of a world that must not change any answer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Machine {
    pub simd: u32,
    pub workers: u32,
    pub hooked: bool,
}

impl Machine {
    /// One `AMBIT_SIMD_` ceiling for each instruction set that this processor has.
    pub fn instruction_sets() -> Vec<u32> {
        let mut ceilings: Vec<u32> = (AMBIT_SIMD_BASELINE..=AMBIT_SIMD_AVX512).collect();
        ceilings.dedup_by_key(|&mut simd| {
            let stats = Host::new(Machine { simd, ..Machine::default() }).stats();
            unsafe { CStr::from_ptr(stats.instruction_set) }.to_owned()
        });
        ceilings
    }
}

/// A job system that runs its tasks last to first.
unsafe extern "C" fn run_backwards(_: *mut c_void, task: ambit_task, data: *mut c_void, n: u32) {
    (0..n).rev().for_each(|index| unsafe { task.unwrap()(data, index) });
}

/// The ways in which a host can make one and the same call.
#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    /// Bytes between the elements of an array, and before the first. 0 packs it.
    pub padding: usize,
    /// Whether equal elements are given once, for the whole batch.
    pub repeats: bool,
    /// Whether batches ask to skip dead handles.
    pub skips: bool,
    /// The capacity that a buffer of results is first tried with.
    pub capacity: usize,
    /// If set, each list is fetched again, with only the arrays whose bits are set here.
    pub fewer_arrays: Option<u32>,
}

pub struct Host {
    /// The world, then its stages.
    pointers: Vec<*mut ambit_world>,
    stage: usize,
    pub habits: Habits,
    /// The components, each with its size, that are to come beside every list.
    pub columns: Vec<(u32, usize)>,
    /// What came beside the last.
    pub deliveries: RefCell<Vec<Delivery>>,
    skipped: RefCell<Vec<bool>>,
    digest: Cell<u64>,
}

/// A descriptor that is zero but for its `struct_size`.
fn blank<T>() -> T {
    let mut descriptor = std::mem::MaybeUninit::<T>::zeroed();
    unsafe {
        descriptor.as_mut_ptr().cast::<u32>().write(size_of::<T>() as u32);
        descriptor.assume_init()
    }
}

fn count<T>(items: &[T]) -> u32 {
    items.len() as u32
}

fn first<T>(items: &[T]) -> *const T {
    if items.is_empty() { null() } else { items.as_ptr() }
}

fn borrowed<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

fn grid_desc(grid: Grid) -> ambit_grid_desc {
    ambit_grid_desc { min: grid.min, max: grid.max, cell_size: grid.cell_size, ..blank() }
}

fn filter_desc(filter: &Filter) -> ambit_filter {
    ambit_filter {
        mode: filter.mode,
        all_of_count: count(&filter.all_of),
        none_of_count: count(&filter.none_of),
        all_of: first(&filter.all_of),
        none_of: first(&filter.none_of),
        any_of_count: count(&filter.any_of),
        any_of: first(&filter.any_of),
        any_category: filter.any_category,
        no_category: filter.no_category,
        sight: filter.fog.as_ref().map_or(0, |fog| fog.interest),
        seen_by: filter.fog.as_ref().map_or(0, |fog| fog.teams),
        ..blank()
    }
}

/// The offset of a box's second vector, and its flags.
fn boxing(boxing: Boxing, format: Format) -> [u32; 2] {
    let offset = if boxing.gap == 0 { 0 } else { boxing.second_offset(format) as u32 };
    [offset, u32::from(boxing.any_order) * AMBIT_BOX_ANY_ORDER]
}

fn field_desc(field: Field) -> ambit_field_desc {
    let common = ambit_field_desc {
        component: field.component,
        offset: field.offset as u32,
        format: field.format.code,
        mode: field.mode,
        ..blank()
    };
    let radius_offset = field.radius_offset() as u32;
    match field.form {
        Form::Point => common,
        Form::Sphere => ambit_field_desc { shape: AMBIT_SHAPE_SPHERE, radius_offset, ..common },
        Form::FixedSphere(radius) => {
            ambit_field_desc { shape: AMBIT_SHAPE_FIXED_SPHERE, radius, ..common }
        }
        Form::Box(layout) => {
            let [second_offset, flags] = boxing(field.boxing, field.format);
            ambit_field_desc { shape: AMBIT_SHAPE_BOX, layout, second_offset, flags, ..common }
        }
    }
}

impl Host {
    pub fn new(machine: Machine) -> Self {
        let desc = ambit_world_desc {
            simd: machine.simd,
            workers: machine.workers,
            parallel_for: if machine.hooked { Some(run_backwards) } else { None },
            ..blank()
        };
        let mut world = null_mut();
        assert_eq!(unsafe { ambit_world_create(&desc, &mut world) }, AMBIT_OK);
        Self {
            pointers: vec![world],
            stage: 0,
            habits: Habits { capacity: 1024, ..Habits::default() },
            columns: Vec::new(),
            deliveries: RefCell::default(),
            skipped: RefCell::default(),
            digest: Cell::new(0),
        }
    }

    fn pointer(&self) -> *mut ambit_world {
        self.pointers[self.stage]
    }

    pub fn message(&self) -> String {
        unsafe { CStr::from_ptr(ambit_world_message(self.pointer())) }.to_str().unwrap().to_owned()
    }

    fn outcome(&self, function: &str, status: i32) -> Outcome<i32> {
        if status == AMBIT_OK {
            return Ok(status);
        }
        let message = self.message();
        assert_ne!(status, AMBIT_ERROR_INTERNAL, "{message}");
        assert!(message.contains(function), "the message of {function} is {message:?}");
        if status > 0 { Ok(status) } else { Err(Failure { status, message }) }
    }

    fn note(&self, words: impl IntoIterator<Item = u64>) {
        let mix = |digest: u64, word: u64| {
            (digest.rotate_left(23) ^ word).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        };
        self.digest.set(words.into_iter().fold(self.digest.get(), mix));
    }

    /// A hash of all the answers so far, in their order.
    pub fn digest(&self) -> u64 {
        self.digest.get()
    }

    pub fn replace_digest(&self, digest: u64) -> u64 {
        self.digest.replace(digest)
    }

    /// Runs a call that issues an id.
    fn issue(&self, call: impl FnOnce(*mut u32) -> Outcome<i32>) -> Outcome<u32> {
        let mut id = 0;
        call(&mut id)?;
        self.note([id.into()]);
        Ok(id)
    }

    /// Makes later calls on a stage, counted from 1, as the given job. Stage 0 is the world.
    pub fn work_as(&mut self, stage: usize, job: u64) {
        while self.pointers.len() <= stage {
            let mut pointer = null_mut();
            call!(self, ambit_stage_create(&mut pointer)).unwrap();
            self.pointers.push(pointer);
        }
        self.stage = stage;
        call!(self, ambit_stage_set_job(job)).unwrap();
    }

    /// Commits, checks the world's invariants, and returns the warning and its message if there was one.
    pub fn commit(&self, tick: Option<u64>) -> Outcome<Option<(i32, String)>> {
        let flags = if tick.is_some() { AMBIT_COMMIT_TICK } else { 0 };
        let desc = ambit_commit_desc { flags, tick: tick.unwrap_or(0), ..blank() };
        let warning = match call!(self, ambit_world_commit(&desc))? {
            AMBIT_OK => None,
            status => Some((status, self.message())),
        };
        call!(self, ambit_world_check()).unwrap();
        Ok(warning)
    }

    pub fn trim(&self) {
        call!(self, ambit_world_trim()).unwrap();
    }

    pub fn configure_grid(&self, grid: Grid) -> Outcome {
        call!(self, ambit_grid_configure(&grid_desc(grid))).map(drop)
    }

    pub fn create_realm(&self, grid: Grid) -> Outcome<u32> {
        self.issue(|id| call!(self, ambit_realm_create(&grid_desc(grid), id)))
    }

    pub fn regrid(&self, realm: u32, grid: Grid) -> Outcome {
        call!(self, ambit_realm_regrid(realm, &grid_desc(grid)))?;
        call!(self, ambit_world_check()).map(drop)
    }

    pub fn destroy_realm(&self, realm: u32) -> Outcome {
        call!(self, ambit_realm_destroy(realm)).map(drop)
    }

    pub fn register_component(&self, name: &str, component: &Component) -> Outcome<u32> {
        let name = CString::new(name).unwrap();
        let is_zero = component.default.iter().all(|&byte| byte == 0);
        let desc = ambit_component_desc {
            size: count(&component.default),
            alignment: component.alignment,
            history: component.history,
            name: name.as_ptr(),
            default_value: if is_zero { null() } else { component.default.as_ptr().cast() },
            ..blank()
        };
        self.issue(|id| call!(self, ambit_component_register(&desc, id)))
    }

    pub fn register_tag(&self, name: &str) -> Outcome<u32> {
        let name = CString::new(name).unwrap();
        self.issue(|id| call!(self, ambit_tag_register(name.as_ptr(), id)))
    }

    pub fn register_set(&self, name: &str) -> Outcome<u32> {
        let name = CString::new(name).unwrap();
        self.issue(|id| call!(self, ambit_set_register(name.as_ptr(), id)))
    }

    pub fn register_archetype(&self, name: &str, archetype: &Archetype) -> Outcome<u32> {
        let name = CString::new(name).unwrap();
        let (partitions, dimensions): (Vec<u32>, Vec<u32>) =
            archetype.partitions.iter().copied().unzip();
        let field = archetype.field.map(field_desc);
        let desc = ambit_archetype_desc {
            component_count: count(&archetype.components),
            tag_count: count(&archetype.tags),
            partition_count: count(&partitions),
            name: name.as_ptr(),
            components: first(&archetype.components),
            tags: first(&archetype.tags),
            partitions: first(&partitions),
            dimensions: if dimensions.iter().all(|&d| d == 0) {
                null()
            } else {
                first(&dimensions)
            },
            field: first(field.as_slice()),
            categories: archetype.categories,
            ..blank()
        };
        self.issue(|id| call!(self, ambit_archetype_register(&desc, id)))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let status = unsafe { ambit_world_destroy(self.pointers[0]) };
        assert!(status == AMBIT_OK || std::thread::panicking());
    }
}
