//! Owns a world, and turns its failures into entries of Godot's log.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

use ambit::*;
use godot::prelude::*;

use crate::types::Type;

/// The error is a message for the log.
pub type Outcome<T = ()> = Result<T, String>;

/// Calls an export on a host's world, and gives its status unchecked.
macro_rules! status {
    ($host:expr, $export:ident($($argument:expr),* $(,)?)) => {
        // SAFETY: the lock is held, and callers pass only pointers to what is as long as the call says.
        unsafe { $export($host.world, $($argument),*) }
    };
}

/// Calls an export on a host's world.
macro_rules! call {
    ($host:expr, $export:ident $arguments:tt) => {{
        let status = status!($host, $export $arguments);
        $host.check(status)
    }};
}

/// A descriptor with its size, some fields, and zeros for the rest.
macro_rules! desc {
    ($name:ident { $($field:ident $(: $value:expr)?),* $(,)? }) => {
        // SAFETY: a descriptor is numbers and pointers.
        $name { $($field $(: $value)?,)* ..$name { struct_size: size_of::<$name>() as u32, ..unsafe { std::mem::zeroed() } } }
    };
}

pub struct Host {
    pub world: *mut ambit_world,
    /// Ambit knows only the size of a component.
    pub types: HashMap<u32, Type>,
    pub skips_dead: bool,
    pub error: String,
    warning: Option<String>,
    skipped: Vec<u8>,
    /// The room that the last lists needed.
    pub room: usize,
}

// SAFETY: any thread may use a world, one at a time.
unsafe impl Send for Host {}

impl Drop for Host {
    fn drop(&mut self) {
        status!(self, ambit_world_destroy());
    }
}

impl Host {
    /// Whether the call was carried out. A buffer that is too small is no error.
    pub fn fits(&mut self, status: i32) -> Outcome<bool> {
        if status == AMBIT_ERROR_TOO_SMALL { Ok(false) } else { self.check(status).map(|()| true) }
    }

    pub fn check(&mut self, status: i32) -> Outcome {
        let message = || text(status!(self, ambit_world_message()));
        match status {
            ..0 => return Err(message()),
            AMBIT_OK | AMBIT_WARNING_SKIPPED => {}
            _ => self.warning = Some(message()),
        }
        Ok(())
    }

    /// The `skipped` argument of a batch.
    pub fn skipped(&mut self, count: u32) -> *mut u8 {
        self.skipped.resize(count as usize, 0);
        if self.skips_dead { self.skipped.as_mut_ptr() } else { null_mut() }
    }

    pub fn type_of(&mut self, component: u32) -> Outcome<Type> {
        if let Some(&kind) = self.types.get(&component) {
            return Ok(kind);
        }
        let mut about = desc!(ambit_component_desc {});
        call!(self, ambit_component_describe(component, &mut about))?;
        Err(format!(
            "the type of the component '{}' is unknown; give it to find_component",
            text(about.name)
        ))
    }
}

/// What a world and its interests share.
#[derive(Clone)]
pub struct Shared {
    host: Arc<Mutex<Host>>,
    /// That of the world, which can be compared without the lock.
    address: usize,
}

impl PartialEq for Shared {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.host, &other.host)
    }
}

impl Shared {
    /// If this fails, so does every call.
    pub fn new(workers: u32) -> Self {
        let (mut world, mut message) = (null_mut(), [0; 256]);
        let desc = desc!(ambit_world_desc {
            workers,
            message: message.as_mut_ptr(),
            message_capacity: 256
        });
        // SAFETY: the buffer is as long as stated.
        let status = unsafe { ambit_world_create(&desc, &mut world) };
        let (types, error, skipped) = Default::default();
        let host = Arc::new(Mutex::new(Host {
            world,
            types,
            skips_dead: false,
            error,
            warning: None,
            skipped,
            room: 1,
        }));
        let it = Self { host, address: world.addr() };
        it.done(|_| if status < 0 { Err(text(message.as_ptr())) } else { Ok(()) });
        it
    }

    /// Whether this is the world of a host that is locked.
    pub fn is(&self, host: &Host) -> bool {
        self.address == host.world.addr()
    }

    /// Logs what goes wrong, and then gives an empty value.
    pub fn run<T: Default>(&self, work: impl FnOnce(&mut Host) -> Outcome<T>) -> T {
        let mut host = self.host.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = work(&mut host).inspect_err(|error| host.error.clone_from(error));
        let warning = host.warning.take();
        // A logger may be a script, and call back.
        drop(host);
        warning.inspect(|warning| godot_warn!("Ambit: {warning}"));
        outcome.inspect_err(|error| godot_error!("Ambit: {error}")).unwrap_or_default()
    }

    /// As `run`, and says whether it succeeded.
    pub fn done(&self, work: impl FnOnce(&mut Host) -> Outcome) -> bool {
        self.run(|host| work(host).map(|()| true))
    }
}

/// Copies text that Ambit has given.
pub fn text(from: *const c_char) -> String {
    // SAFETY: Ambit's texts are terminated.
    unsafe { CStr::from_ptr(from) }.to_string_lossy().into_owned()
}

pub fn c_name(name: &GString) -> Outcome<CString> {
    CString::new(name.to_string()).map_err(|_| "name has a zero in it".into())
}

/// An id or a count.
pub fn small(name: &str, value: i64) -> Outcome<u32> {
    value.try_into().map_err(|_| format!("{name} is {value}, which is out of range"))
}

pub fn tick_number(tick: i64) -> Outcome<u64> {
    tick.try_into().map_err(|_| format!("tick is {tick}, which is before the first"))
}

/// A tick that is left out is -1.
pub fn optional_tick(tick: i64) -> Outcome<Option<u64>> {
    (tick != -1).then(|| tick_number(tick)).transpose()
}

/// The ids of all interests or all contact lists.
pub fn list_ids(host: &mut Host, kind: u32) -> Outcome<Vec<u32>> {
    let mut ids = Vec::new();
    loop {
        let mut out = desc!(ambit_ids { ids: ids.as_mut_ptr(), capacity: ids.len() as u32 });
        let status = status!(host, ambit_world_list_ids(kind, &mut out));
        ids.resize(out.total as usize, 0);
        if host.fits(status)? {
            return Ok(ids);
        }
    }
}

/// Asks for room that a script may have made absurdly large.
pub fn zeros<T: Clone + Default>(count: usize) -> Outcome<Vec<T>> {
    let mut items = Vec::new();
    items
        .try_reserve_exact(count)
        .map_err(|_| format!("there is no memory for {count} results"))?;
    items.resize(count, T::default());
    Ok(items)
}

/// A packed array of some length, for Ambit to fill.
pub fn packed<T: godot::meta::PackedElement>(count: usize) -> Outcome<PackedArray<T>> {
    let mut array = PackedArray::new();
    array.resize(count);
    if array.len() == count {
        Ok(array)
    } else {
        Err(format!("there is no memory for {count} results"))
    }
}

pub fn start<T: godot::meta::PackedElement, U>(array: &mut PackedArray<T>) -> *mut U {
    array.as_mut_slice().as_mut_ptr().cast()
}
