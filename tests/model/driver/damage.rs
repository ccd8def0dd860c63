//! Saves that no world wrote, but whose checksums are right. Each must be refused, or give a sound world.

use ambit::*;
use xxhash_rust::xxh3::xxh3_64;

use super::dice::{Dice, Seeded};
use super::{FOCI, play};
use crate::host::{Host, Machine};
use crate::terms::*;

const HEADER: usize = 32;

/// The sections of the save of a random run, if it is at most so long.
pub fn sample(seed: u64, most: usize) -> Option<Vec<u8>> {
    let dice = Dice::new(Seeded { state: seed, steps: 60 });
    let mut driver = play("sampling", dice, Machine::default(), FOCI[2 + seed as usize % 2]);
    driver.set_entities();
    driver.resolve();
    (0..3).for_each(|_| driver.advance());
    (0..3).for_each(|_| driver.request());
    let save = driver.settle();
    (save.len() <= most).then(|| save[HEADER..save.len() - 8].to_vec())
}

/// Puts a save's frame around some sections.
pub fn seal(sections: &[u8]) -> Vec<u8> {
    let length = (HEADER + sections.len() + 8) as u64;
    let mut save = [&b"\x89AMB\r\n\x1a\n\x01\0\0\0\0\0\0\0"[..], &length.to_le_bytes()].concat();
    save.extend(xxh3_64(&save).to_le_bytes());
    save.extend(sections);
    save.extend(xxh3_64(&save).to_le_bytes());
    save
}

/// Loads and imports some sections, and returns whether they loaded.
pub fn try_out(sections: &[u8]) -> bool {
    let (save, host) = (seal(sections), Host::new(Machine::default()));
    host.configure_grid(Grid { min: [-99.0; 3], max: [99.0; 3], cell_size: 8.0 }).unwrap();
    let interest = host.create_interest(&InterestOptions::default()).unwrap();
    host.set_observers(interest, &[0, 1, 2], &ObserverSetting::Add).unwrap();
    let before = host.save().unwrap();
    let is_loaded = host.load(&save).is_ok();
    if is_loaded {
        exercise(&host);
        host.load(&host.save().unwrap()).unwrap();
    }
    // A world that has loaded the sections has a namesake for each of their entities.
    let interests = Vec::from_iter(host.ids(AMBIT_KIND_INTEREST).into_iter().take(1));
    let how =
        Importing { interests, merges: sections.len().is_multiple_of(2), ..Importing::default() };
    let before = if is_loaded { host.save().unwrap() } else { before };
    if host.import_with(&save, &how).is_err() {
        assert!(host.save().unwrap() == before, "a refusal changed the world");
    } else {
        host.commit(None).unwrap();
        exercise(&host);
    }
    is_loaded
}

/// Uses every part of a world. The host checks the statuses and the invariants.
fn exercise(host: &Host) {
    for round in 0..3 {
        let all = Vec::from_iter(
            host.select(&Selection::default()).unwrap().iter().map(|hit| hit.entity),
        );
        for interest in host.ids(AMBIT_KIND_INTEREST) {
            let observers = host.observers(interest);
            host.visible(interest, &observers).unwrap();
            let some = Budget { counts: Some(vec![5; observers.len().min(2)]), sizes: None };
            _ = host.take_updates(interest, &observers[..observers.len().min(2)], &some);
            host.who_sees(interest, &all).unwrap();
            host.resolve(interest).unwrap();
            host.due(interest, &observers).unwrap();
        }
        for schedule in host.ids(AMBIT_KIND_SCHEDULE) {
            host.advance(schedule, &host.selection_of(schedule), 0.5).unwrap();
        }
        let mut found = 0;
        for realm in host.ids(AMBIT_KIND_REALM) {
            let queries = vec![Query { realm, ..Query::default() }];
            let mut everywhere = Batch::new(
                Kind::Nearest { k: AMBIT_MAX_NEAREST, range: INFINITY },
                DOUBLE3,
                queries,
            );
            found += host.query(&everywhere).map_or(0, |lists| lists[0].len() as u64);
            everywhere.options.past = Some(INFINITY);
            for back in 0..3 {
                (everywhere.queries[0].tick, everywhere.queries[0].fraction) =
                    (host.stats().tick.saturating_sub(back), 0.5);
                _ = host.query(&everywhere);
            }
        }
        let stats = host.stats();
        assert!(
            found == stats.positioned_entities || found >= AMBIT_MAX_NEAREST.into(),
            "a query misses entities"
        );
        host.request(Request::Despawn, &Vec::from_iter(all.into_iter().skip(round).step_by(3)))
            .unwrap();
        host.commit(stats.tick.checked_add(1)).unwrap();
        host.trim();
    }
}
