//! Loads and imports arbitrary sections, in a frame whose checksums are right.
#![no_main]
#![allow(dead_code, reason = "most of the model serves other tests")]

#[path = "../../tests/model/driver/mod.rs"]
mod driver;
#[path = "../../tests/model/host/mod.rs"]
mod host;
#[path = "../../tests/model/reference/mod.rs"]
mod reference;
#[path = "../../tests/model/terms.rs"]
mod terms;

use driver::damage;

/// Starts the corpus with the saves of some random runs.
fn seed_corpus() {
    let corpus = std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/corpus/saves"));
    std::fs::create_dir_all(corpus).unwrap();
    for (seed, sections) in (0..120).filter_map(|seed| Some((seed, damage::sample(seed, 12_000)?)))
    {
        std::fs::write(corpus.join(format!("seed-{seed}")), sections).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: seed_corpus(), |sections: &[u8]| {
    damage::try_out(sections);
});
