//! Makes the arguments of a call. Each kind of argument offers the ways in which it can be spoilt
//! or made odd; the offers of a call are numbered as they come, and one of them is taken up.

use std::cell::{Cell, RefCell};
use std::ffi::c_char;

use super::scene::{BATCH, Scene};
use crate::host::*;
use crate::view::bytes_of;

pub type Name = &'static str;

/// A bad value always goes last, so that a call that acts before it has checked all is caught.
const LAST: Name = "[7]";
pub const LAST_SKIPPED: [u8; BATCH] = [0, 0, 0, 0, 0, 0, 0, 1];
const MADE_UP_ID: u32 = 0x0765_4321;
const UNWRITTEN: u8 = 0xA5;
const MARGIN: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    None,
    Number(usize),
    /// A count of 0, with null pointers.
    EmptyBatch,
}

pub enum Expected {
    /// The same outputs and effect as the good call.
    Same,
    Status(i32),
    /// The warning, with only the last element flagged.
    Skipped,
    /// This error, these words in its message, and no effect.
    Refused(i32, Vec<Name>),
}

pub fn invalid(name: Name) -> Expected {
    Expected::Refused(AMBIT_ERROR_ARGUMENT, vec![name])
}

/// Host memory: `count` elements at a stride, amid bytes that no call may write.
struct Buffer {
    bytes: Vec<u8>,
    start: usize,
    size: usize,
    stride: usize,
    count: usize,
    is_output: bool,
}

pub struct Probe<'a> {
    pub scene: &'a Scene,
    fault: Fault,
    offers: Cell<usize>,
    taken: RefCell<Option<(String, Expected)>>,
    buffers: RefCell<Vec<Buffer>>,
    stride: Cell<u32>,
    is_on_stage: Cell<bool>,
    is_batched: Cell<bool>,
    wants_skipped: Cell<bool>,
}

impl<'a> Probe<'a> {
    pub fn new(scene: &'a Scene, fault: Fault) -> Self {
        let empty = ("an empty batch".to_owned(), Expected::Status(AMBIT_OK));
        Self {
            scene,
            fault,
            offers: Cell::new(0),
            taken: RefCell::new((fault == Fault::EmptyBatch).then_some(empty)),
            buffers: RefCell::default(),
            stride: Cell::new(0),
            is_on_stage: Cell::new(false),
            is_batched: Cell::new(false),
            wants_skipped: Cell::new(false),
        }
    }

    pub fn fault(&self) -> Option<(String, Expected)> {
        self.taken.take()
    }

    pub fn is_batched(&self) -> bool {
        self.is_batched.get()
    }

    pub fn is_empty_batch(&self) -> bool {
        self.fault == Fault::EmptyBatch
    }

    pub fn message(&self) -> String {
        if self.is_on_stage.get() {
            self.scene.stage.message()
        } else {
            self.scene.game.world.message()
        }
    }

    /// The elements of each output, after a check that nothing around any buffer was written.
    pub fn outputs(&self, call: Name) -> Vec<Vec<u8>> {
        let mut outputs = Vec::new();
        for mut buffer in self.buffers.take() {
            let mut elements = Vec::new();
            for at in (0..buffer.count).map(|index| buffer.start + index * buffer.stride) {
                elements.extend(&buffer.bytes[at..at + buffer.size]);
                buffer.bytes[at..at + buffer.size].fill(UNWRITTEN);
            }
            assert!(
                buffer.bytes.iter().all(|&byte| byte == UNWRITTEN),
                "{call} wrote out of bounds"
            );
            outputs.extend(buffer.is_output.then_some(elements));
        }
        outputs
    }

    /// Whether this is the fault to make.
    pub fn offer(&self, name: Name, what: &str, expected: Expected) -> bool {
        let is_taken = self.fault == Fault::Number(self.offers.replace(self.offers.get() + 1));
        if is_taken {
            self.taken.replace(Some((format!("{name} {what}"), expected)));
        }
        is_taken
    }

    /// Copies elements of `size` bytes into a buffer, which may be misaligned.
    fn place<T>(
        &self,
        name: Name,
        data: &[u8],
        size: usize,
        stride: usize,
        is_output: bool,
    ) -> *mut T {
        let count = data.len() / size;
        let mut bytes = vec![UNWRITTEN; 2 * MARGIN + count * stride];
        let is_odd = self.offer(name, "unaligned", Expected::Same);
        let start = bytes.as_ptr().align_offset(16) + 16 + usize::from(is_odd);
        for (index, element) in data.chunks(size).enumerate() {
            bytes[start + index * stride..][..size].copy_from_slice(element);
        }
        let first = bytes[start..].as_mut_ptr().cast();
        self.buffers.borrow_mut().push(Buffer { bytes, start, size, stride, count, is_output });
        first
    }

    pub fn world(&self) -> *mut ambit_world {
        if self.offer("world", "null", Expected::Status(AMBIT_ERROR_ARGUMENT)) {
            return null_mut();
        }
        self.is_on_stage.set(self.offer("world", "a stage", Expected::Same));
        if self.is_on_stage.get() { self.scene.stage.raw } else { self.scene.game.world.raw }
    }

    /// A single value, or one of the `bad` ones, which are refused with `status`.
    pub fn value<T: Copy + std::fmt::Debug>(
        &self,
        name: Name,
        good: T,
        bad: &[T],
        status: i32,
    ) -> T {
        let is_taken =
            |bad: &&T| self.offer(name, &format!("{bad:?}"), Expected::Refused(status, vec![name]));
        *bad.iter().find(is_taken).unwrap_or(&good)
    }

    pub fn choice(&self, name: Name, good: u32) -> u32 {
        self.value(name, good, &[99, u32::MAX], AMBIT_ERROR_ARGUMENT)
    }

    pub fn flags(&self, name: Name, good: u32) -> u32 {
        self.value(name, good, &[good | 1 << 31], AMBIT_ERROR_ARGUMENT)
    }

    /// A number that must be finite and not negative.
    pub fn distance(&self, name: Name, good: f64) -> f64 {
        self.value(name, good, &[f64::NAN, -1.0, f64::INFINITY], AMBIT_ERROR_ARGUMENT)
    }

    /// A number with a limit.
    pub fn limited(&self, name: Name, good: u32) -> u32 {
        let refusal = Expected::Refused(AMBIT_ERROR_LIMIT, vec![name, "limit"]);
        if self.offer(name, "huge", refusal) { u32::MAX - 1 } else { good }
    }

    pub fn count(&self) -> u32 {
        self.is_batched.set(true);
        if self.fault == Fault::EmptyBatch { 0 } else { self.limited("count", BATCH as u32) }
    }

    /// An id, or one that is made up, of the wrong kind, or among `more`.
    pub fn id(&self, name: Name, good: ambit_id, more: &[ambit_id]) -> ambit_id {
        let ids = self.scene.ids;
        let other_kind = if name.contains("component") { ids.burning } else { ids.position };
        self.value(name, good, &[&[MADE_UP_ID, other_kind], more].concat(), AMBIT_ERROR_UNKNOWN)
    }

    pub fn realm(&self, good: ambit_realm) -> ambit_realm {
        self.id("realm", good, &[self.scene.stale.dungeon])
    }

    pub fn interest(&self) -> ambit_interest {
        self.id("interest", self.scene.ids.plain, &[0, self.scene.stale.plain])
    }

    /// An interest that has sight.
    pub fn foggy(&self, name: Name) -> ambit_interest {
        let interest =
            self.value(name, self.scene.foggy, &[self.scene.ids.plain], AMBIT_ERROR_STATE);
        self.id(name, interest, &[0, self.scene.stale.plain])
    }

    pub fn contacts(&self) -> ambit_contacts {
        self.id("contact", self.scene.contacts, &[0, self.scene.stale_contacts])
    }

    pub fn schedule(&self) -> ambit_schedule {
        self.id("schedule", self.scene.ids.schedule, &[0, self.scene.stale.schedule])
    }

    pub fn required<T>(&self, name: Name, pointer: *mut T) -> *mut T {
        if self.offer(name, "null", invalid(name)) { null_mut() } else { pointer }
    }

    pub fn name(&self, name: Name) -> *const c_char {
        let not_utf8 = c"\xFF\xFE";
        let text = self.value(name, c"Fresh", &[c"", not_utf8], AMBIT_ERROR_ARGUMENT);
        self.required(name, text.as_ptr().cast_mut())
    }

    pub fn list<T: Copy>(&self, name: Name, good: &[T], bad: &[T], status: i32) -> *const T {
        self.required(name, self.optional_list(name, good, bad, status).cast_mut())
    }

    /// An array of a descriptor, whose last element may become one of `bad`.
    pub fn optional_list<T: Copy>(
        &self,
        name: Name,
        good: &[T],
        bad: &[T],
        status: i32,
    ) -> *const T {
        let mut values = good.to_vec();
        for (number, &bad) in bad.iter().enumerate() {
            if self.offer(
                name,
                &format!("bad value {number}"),
                Expected::Refused(status, vec![name]),
            ) {
                values[good.len() - 1] = bad;
            }
        }
        let size = size_of::<T>();
        self.place(name, bytes_of(&values), size, size, false)
    }

    pub fn ids(&self, name: Name, good: &[ambit_id]) -> *const ambit_id {
        self.list(name, good, &[0, MADE_UP_ID], AMBIT_ERROR_UNKNOWN)
    }

    /// One element per member of the batch.
    pub fn each<T: Copy>(&self, name: Name, values: [T; BATCH]) -> Each<'_, T> {
        Each { probe: self, name, values, is_output: false, is_optional: false }
    }

    /// Room for one element per member of the batch.
    pub fn room<T: Copy>(&self, name: Name) -> Each<'_, T> {
        Each { is_output: true, ..self.each(name, [zeroed(); BATCH]) }
    }

    /// The stride of the last strided array.
    pub fn stride(&self) -> u32 {
        self.stride.get()
    }

    /// Handles that were never issued: 0, an index past all, and a generation to come.
    pub fn made_up(&self) -> [ambit_entity; 3] {
        [0, 1 << 32 | u64::from(MADE_UP_ID), self.scene.units[0] + (1000 << 32)]
    }

    /// A batch of entities that must live. The call also takes `skipped`.
    pub fn entities(&self) -> *const ambit_entity {
        self.handles(&[self.scene.dead, self.scene.reserved[0]])
    }

    /// A batch for a call that removes, to which a dead entity is harmless.
    pub fn leavers(&self) -> *const ambit_entity {
        match self.offer("entities", "dead", Expected::Status(AMBIT_OK)) {
            true => self.each("entities", [self.scene.dead; BATCH]).packed(),
            false => self.handles(&[]),
        }
    }

    fn handles(&self, dead: &[ambit_entity]) -> *const ambit_entity {
        let bad = [dead, &self.made_up()].concat();
        let mut each = self.each("entities", self.scene.units).bad(&bad, AMBIT_ERROR_ENTITY);
        for handle in bad {
            if self.offer("entities", &format!("{handle:#x} with skipped"), Expected::Skipped) {
                each.values[BATCH - 1] = handle;
                self.wants_skipped.set(true);
            }
        }
        each.packed()
    }

    pub fn skipped(&self) -> *mut u8 {
        match self.wants_skipped.get() {
            true => self.place("skipped", &[UNWRITTEN; BATCH], 1, 1, true),
            false => null_mut(),
        }
    }

    /// Room for values whose bytes are the same in every run.
    pub fn outs<T: Copy>(&self, name: Name, count: usize) -> *mut T {
        let size = size_of::<T>();
        self.place(name, &vec![0; count * size], size, size, true)
    }

    pub fn out<T: Copy>(&self, name: Name) -> *mut T {
        self.required(name, self.outs(name, 1))
    }

    /// Room for values that hold addresses or times.
    pub fn opaque<T: Copy>(&self, name: Name, count: usize) -> *mut T {
        let size = size_of::<T>();
        self.required(name, self.place(name, &vec![0; count * size], size, size, false))
    }

    /// An optional struct that starts with `struct_size`.
    pub fn optional<T: Copy>(&self, name: Name, good: T) -> *mut T {
        let (mut bytes, size) = (bytes_of(&[good]).to_vec(), size_of::<T>() as u32);
        let wrong = [0, 3, size - 1, size - 8, size + 8, u32::MAX];
        let stated = self.value(name, size, &wrong, AMBIT_ERROR_ARGUMENT);
        bytes.truncate(stated.max(4) as usize);
        bytes[..4].copy_from_slice(&stated.to_ne_bytes());
        self.place(name, &bytes, bytes.len(), bytes.len(), false)
    }

    /// A struct that the call only fills, so that what it held does not matter.
    pub fn report<T: Copy>(&self, name: Name) -> *mut T {
        self.descriptor(name, zeroed())
    }

    pub fn descriptor<T: Copy>(&self, name: Name, good: T) -> *mut T {
        self.required(name, self.optional(name, good))
    }

    /// A capacity that may be too small.
    pub fn capacity(&self, name: Name, ample: usize) -> usize {
        self.value(name, ample, &[1], AMBIT_ERROR_TOO_SMALL)
    }
}

/// An array as long as the batch.
pub struct Each<'a, T> {
    probe: &'a Probe<'a>,
    name: Name,
    values: [T; BATCH],
    is_output: bool,
    is_optional: bool,
}

impl<T: Copy> Each<'_, T> {
    /// Offers each of `bad` as the last element.
    pub fn bad(mut self, bad: &[T], status: i32) -> Self {
        for (number, &bad) in bad.iter().enumerate() {
            let refusal = Expected::Refused(status, vec![self.name, LAST]);
            if self.probe.offer(self.name, &format!("bad element {number}"), refusal) {
                self.values[BATCH - 1] = bad;
            }
        }
        self
    }

    pub fn invalid(self, bad: &[T]) -> Self {
        self.bad(bad, AMBIT_ERROR_ARGUMENT)
    }

    pub fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    pub fn packed<P>(self) -> *mut P {
        self.at(size_of::<T>())
    }

    /// `Probe::stride` then gives the stride.
    pub fn strided<P>(self) -> *mut P {
        let (Self { probe, name, .. }, size) = (&self, size_of::<T>());
        let is_odd = probe.offer(name, "at an odd stride", Expected::Same);
        probe.stride.set(if is_odd { size as u32 + 3 } else { 0 });
        if size > 1 && probe.offer(name, "at a stride shorter than a value", invalid(name)) {
            probe.stride.set(size as u32 - 1);
        }
        if self.is_output && probe.offer(name, "at AMBIT_STRIDE_REPEAT", invalid("stride")) {
            probe.stride.set(AMBIT_STRIDE_REPEAT);
        }
        self.at(if is_odd { size + 3 } else { size })
    }

    fn at<P>(self, stride: usize) -> *mut P {
        let Self { probe, name, values, is_output, is_optional } = self;
        if probe.fault == Fault::EmptyBatch {
            return null_mut();
        }
        let first = probe.place(name, bytes_of(&values), size_of::<T>(), stride, is_output);
        if is_optional { first } else { probe.required(name, first) }
    }
}
