//! Errors and warnings. They hold no heap memory, so that reporting one cannot fail.

use std::fmt;

use arrayvec::ArrayString;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The system refused memory, or the world's budget would be exceeded.
#[derive(Debug, Clone, Copy)]
pub struct OutOfMemory;

/// The result of a step whose only failure is running out of memory.
pub type Fallible<T = ()> = Result<T, OutOfMemory>;

/// The C argument that an error is about, with an array index if one element is at fault. For a
/// field of an element, `[]` marks where the index goes, as in `desc.conversions[].how`.
#[derive(Debug, Clone, Copy)]
pub struct At(pub &'static str, pub Option<u32>);

impl At {
    pub fn element(argument: &'static str, index: usize) -> Self {
        Self(argument, Some(index as u32))
    }
}

impl From<&'static str> for At {
    fn from(argument: &'static str) -> Self {
        Self(argument, None)
    }
}

impl fmt::Display for At {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (array, field) = self.0.split_once("[]").unwrap_or((self.0, ""));
        match self.1 {
            Some(index) => write!(f, "{array}[{index}]{field}"),
            None => f.write_str(self.0),
        }
    }
}

/// A registered name, cut to fit in an error.
#[derive(Debug, Clone, Copy)]
pub struct Label(ArrayString<40>);

impl Label {
    #[cold]
    #[inline(never)]
    pub fn new(name: &str) -> Self {
        let mut text = ArrayString::new();
        if text.try_push_str(name).is_err() {
            text.push_str(&name[..name.floor_char_boundary(text.capacity() - 3)]);
            text.push_str("...");
        }
        Self(text)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "'{}'", self.0)
    }
}

#[derive(Debug, Clone, Copy, thiserror::Error)]
pub enum Error {
    #[error("{at} {problem}")]
    Argument { at: At, problem: &'static str },
    #[error("{at} has the unknown value {value}; use a constant from the header")]
    Enumeration { at: At, value: u32 },
    #[error(
        "{argument}.struct_size is {size}, not {expected}; set it to the struct's sizeof, and rebuild with the header of this library"
    )]
    StructSize { argument: &'static str, size: u32, expected: usize },
    #[error(
        "the stride of {at} is {stride}, less than an element's {size} bytes; use 0 for a packed array"
    )]
    Stride { at: At, stride: u32, size: usize },
    #[error("{kind} {name}: {at} {problem}")]
    Definition { kind: &'static str, name: Label, at: At, problem: &'static str },
    #[error("{at} is {handle:#x}, {problem}")]
    Entity { at: At, handle: u64, problem: &'static str },
    #[error(
        "{at} is {id:#x}, which is no {kind} of this world; it was never issued, is gone, or is another kind of id"
    )]
    Unknown { at: At, id: u32, kind: &'static str },
    #[error("{at} is {id}, which is no observer of this interest; add it first")]
    UnknownObserver { at: At, id: u64 },
    #[error("desc.bytes has observer {id}, which the interest has already; forget it first")]
    KnownObserver { id: u64 },
    #[error(
        "{argument}.capacity is {capacity}, but {needed} are needed; enlarge the buffers and call again"
    )]
    TooSmall { argument: &'static str, capacity: usize, needed: u64 },
    #[error("out of memory: the system refused it, or the world's budget is spent")]
    OutOfMemory,
    #[error("the system refused to start a worker thread; ask for fewer workers")]
    Thread,
    #[error("{what} would be {value}, past the limit of {limit}")]
    Limit { what: &'static str, value: usize, limit: usize },
    #[error("the length of {argument} is {length}, past the limit of {limit}")]
    TooLong { argument: &'static str, length: u32, limit: usize },
    #[error("{at} would give an entity more ancestors than the limit of {limit}")]
    TooDeep { at: At, limit: usize },
    #[error(
        "collided with a call on another thread; use a stage per thread, and keep exclusive calls apart from all others"
    )]
    Busy,
    #[error("{at} {problem}")]
    State { at: At, problem: &'static str },
    #[error("{kind} {name} {problem}")]
    Named { kind: &'static str, name: Label, problem: &'static str },
    #[error("{at}: archetype {archetype} does not declare the {} {name}", if *.partition { "partition" } else { "component" })]
    Undeclared { at: At, archetype: Label, name: Label, partition: bool },
    #[error("{at}: the component {name} has been removed from the entity")]
    Removed { at: At, name: Label },
    #[error(
        "tick {tick} is outside the history of {name}: the oldest tick kept is {oldest} and the newest is {newest}"
    )]
    History { name: Label, tick: u64, oldest: u64, newest: u64 },
    #[error("desc.tick is {tick}, which is not greater than the last tick, {last}")]
    EarlyTick { tick: u64, last: u64 },
    #[error("{name} has no history yet; mark a commit with a tick first")]
    NoHistory { name: Label },
    #[error(
        "no component has a history, so there is no past to search; register the position with one"
    )]
    NothingVersioned,
    #[error(
        "memory was refused for the entities that were despawned after tick {tick}, so the history of {name} cannot be searched there; ask for a later tick"
    )]
    Forgotten { name: Label, tick: u64 },
    #[error(
        "an entity of archetype {archetype} has moved since tick {tick}, and its spatial field has no history of that; give it one, filter it out, or set AMBIT_QUERY_PRESENT_SHAPES"
    )]
    Moved { archetype: Label, tick: u64 },
    #[error(
        "desc.bytes has settings for interest number {number}, and no interest to take them; create or list one, or set AMBIT_IMPORT_DROP_UNMATCHED"
    )]
    UnmatchedSettings { number: usize },
    #[error(
        "desc.bytes has realm {realm}, which {problem}; map each realm with desc.from_realms and desc.to_realms"
    )]
    UnmappedRealm { realm: u32, problem: &'static str },
    #[error("{at} did not exist at tick {tick}; pass `skipped` to skip such entities")]
    Unborn { at: At, tick: u64 },
    #[error("{0} a commit; commit first")]
    Uncommitted(&'static str),
    #[error("the bytes are not a save, or were stored or sent as text")]
    NotASave,
    #[error("the bytes are an export of some entities, not a save of a world; import them")]
    NotAWorld,
    #[error("the save is cut short: it has {size} of at least {whole} bytes")]
    CutShort { size: usize, whole: u64 },
    #[error("the save ends after {whole} bytes, but {size} were given")]
    Overlong { size: usize, whole: u64 },
    #[error("the save is damaged: {0}")]
    Damaged(&'static str),
    #[error("the save has format {0}, from a newer version; update the library")]
    Newer(u32),
    #[error("{kind} {name} {problem}")]
    Changed { kind: &'static str, name: Label, problem: &'static str },
    #[error("archetype {archetype} {problem} {name}; {advice}")]
    Lost { archetype: Label, problem: &'static str, name: Label, advice: &'static str },
    #[error(
        "component {name} has another size than in the save, and desc.conversions has no value for entity {handle:#x}; give one, or set AMBIT_CONVERT_KEEP_BYTES"
    )]
    Unconverted { name: Label, handle: u64 },
    #[error(
        "desc.conversions[{index}] has values of {name}, which is not registered; register it first"
    )]
    UnknownConverted { index: usize, name: Label },
    #[error("desc.conversions[{index}] gives entity {handle:#x} an invalid shape")]
    InvalidConversion { index: usize, handle: u64 },
    #[error("desc.bytes has entity {handle:#x}, whose spatial field holds an invalid shape")]
    InvalidImport { handle: u64 },
    #[error("no {kind} is registered as {name}")]
    Unnamed { kind: &'static str, name: Label },
    #[error("internal error: {0}; this world can now only be destroyed")]
    Internal(&'static str),
}

impl Error {
    pub fn argument(at: impl Into<At>, problem: &'static str) -> Self {
        Self::Argument { at: at.into(), problem }
    }

    pub fn element(argument: &'static str, index: usize, problem: &'static str) -> Self {
        Self::argument(At::element(argument, index), problem)
    }

    /// Adds an array index to an error about an argument.
    pub fn in_element(mut self, index: usize) -> Self {
        if let Self::Argument { at, .. } | Self::Enumeration { at, .. } | Self::Stride { at, .. } =
            &mut self
        {
            *at = At::element(at.0, index);
        }
        self
    }

    /// Turns a validation error into a "damaged save" error, for a value that came from a save.
    pub fn in_save(self, problem: &'static str) -> Self {
        if matches!(self, Self::OutOfMemory) { self } else { Self::Damaged(problem) }
    }
}

impl From<OutOfMemory> for Error {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}

#[derive(Debug, Clone, Copy, thiserror::Error)]
pub enum Warning {
    #[error("some entities were skipped, the first at index {first}; `skipped` says which")]
    Skipped { first: usize },
    #[error(
        "entity {handle:#x} (user id {user_id}) has an invalid shape, written in place, and keeps its last good one; ambit_entity_list_invalid lists all {count}"
    )]
    InvalidShape { handle: u64, user_id: u64, count: usize },
    #[error(
        "what is owned by or shown to observers that the interest lacks was not given to them, first for {observer}"
    )]
    NoObserver { observer: u64 },
    #[error(
        "{count} requests that can never be applied were dropped. The first was of entity {handle:#x} (user id {user_id}), which {problem}"
    )]
    Dropped { handle: u64, user_id: u64, problem: &'static str, count: usize },
}

/// Returns a limit error if `value` exceeds `limit`.
pub fn within(what: &'static str, value: usize, limit: usize) -> Result<()> {
    if value <= limit { Ok(()) } else { Err(Error::Limit { what, value, limit }) }
}

/// Checks a radius, a distance or a time step.
#[inline]
pub fn length(at: impl Into<At>, value: f64) -> Result<f64> {
    match is_length(value) {
        true => Ok(value),
        false => Err(Error::argument(at, "is negative, NaN or infinite")),
    }
}

#[inline(always)]
pub fn is_length(value: f64) -> bool {
    (0.0..f64::INFINITY).contains(&value)
}

/// Reports a broken invariant.
pub fn ensure(holds: bool, broken: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Internal(broken)) }
}
