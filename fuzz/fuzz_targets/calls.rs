//! Drives the C ABI with arbitrary sequences of calls, valid and not, against the reference model.
//!
//! Run it with `cargo +nightly fuzz run calls -- -len_control=0 -max_len=2048`.
#![no_main]

#[allow(dead_code, reason = "a part of it serves the other target")]
#[path = "../../tests/model/driver/mod.rs"]
mod driver;
#[allow(dead_code, reason = "some calls are made only by the named tests")]
#[path = "../../tests/model/host/mod.rs"]
mod host;
#[path = "../../tests/model/reference/mod.rs"]
mod reference;
#[path = "../../tests/model/terms.rs"]
mod terms;

use driver::dice::{Dice, Seeded, Source};
use host::Machine;

/// Bytes that the set-up and each step consume. With a fixed number, a mutation of one step leaves
/// the others as they were.
const STEP_BYTES: usize = 16;

/// A step's first choices are its bytes. They also seed the rest, such as a thousand positions.
struct Bytes {
    input: std::vec::IntoIter<u8>,
    step: std::vec::IntoIter<u8>,
    rest: Seeded,
}

impl Source for Bytes {
    fn next_step(&mut self) -> bool {
        let step: Vec<u8> = self.input.by_ref().take(STEP_BYTES).collect();
        self.rest.state =
            step.iter().fold(0, |state: u64, &byte| state.rotate_left(7) ^ u64::from(byte));
        self.step = step.into_iter();
        self.step.len() > 0
    }

    fn word(&mut self) -> u64 {
        self.step.next().map_or_else(|| self.rest.word(), u64::from)
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[simd, workers, focus], input)) = input.split_first_chunk() else { return };
    let workers = [1, 1, 2, 3][usize::from(workers % 4)];
    let machine = Machine { simd: u32::from(simd % 5), workers, hooked: workers == 2 };
    let rest = Seeded { state: 0, steps: 0 };
    let mut bytes = Bytes { input: Vec::from(input).into_iter(), step: Default::default(), rest };
    bytes.next_step();
    driver::run("fuzzing", Dice::new(bytes), machine, driver::FOCI[usize::from(focus % 4)]);
});
