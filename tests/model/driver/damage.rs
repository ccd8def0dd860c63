//! Saves that no world wrote, but whose checksums are right. Each must be refused, or give a sound world.

use ambit::*;
use xxhash_rust::xxh3::xxh3_64;

use super::dice::{Dice, Seeded};
use super::{FOCI, play};
use crate::host::{Host, Machine};
use crate::terms::*;

const HEADER: usize = 32;
/// The observers of the world that imports.
const RESIDENTS: [u64; 2] = [0, 2];

/// The sections of the save of a random run, if it is at most so long. For every third seed they are those of an
/// export, with the observers of one interest.
pub fn sample(seed: u64, most: usize) -> Option<Vec<u8>> {
    let dice = Dice::new(Seeded { state: seed, steps: 60 });
    let mut driver = play("sampling", dice, Machine::default(), FOCI[2 + seed as usize % 2]);
    driver.set_entities();
    driver.resolve();
    (0..3).for_each(|_| driver.advance());
    (0..3).for_each(|_| driver.request());
    let (mut save, host) = (driver.settle(), &driver.host);
    if seed % 3 == 2 {
        let all = host.select(&Selection::default()).unwrap();
        let interests = Vec::from_iter(host.ids(AMBIT_KIND_INTEREST).into_iter().take(1));
        let observers = driver.interests[interests.first()?].observers.iter();
        let observers = observers
            .filter(|(id, it)| it.trigger.is_none() && !RESIDENTS.contains(id))
            .map(|(&id, _)| id)
            .collect();
        let how = Exporting { interests, observers, with_descendants: false };
        save = host.export_with(&Vec::from_iter(all.iter().map(|hit| hit.entity)), &how).ok()?;
    }
    (save.len() <= most).then(|| save[HEADER..save.len() - 8].to_vec())
}

/// Puts a frame around some sections.
fn seal(sections: &[u8], is_export: bool) -> Vec<u8> {
    let length = (HEADER + sections.len() + 8) as u64;
    let mut save = [&b"\x89AMB\r\n\x1a\n\x02\0\0\0\0\0\0\0"[..], &length.to_le_bytes()].concat();
    save[12] = is_export.into();
    save.extend(xxh3_64(&save).to_le_bytes());
    save.extend(sections);
    save.extend(xxh3_64(&save).to_le_bytes());
    save
}

/// Loads and imports some sections, and returns whether either took them.
pub fn try_out(sections: &[u8]) -> bool {
    let (save, host) = (seal(sections, false), Host::new(Machine::default()));
    host.configure_grid(Grid { min: [-99.0; 3], max: [99.0; 3], cell_size: 8.0 }).unwrap();
    let interest = host.create_interest(&InterestOptions::default()).unwrap();
    host.set_observers(interest, &RESIDENTS, &ObserverSetting::Add).unwrap();
    let before = host.save().unwrap();
    let is_loaded = host.load(&save).is_ok();
    if is_loaded {
        exercise(&host);
        host.load(&host.save().unwrap()).unwrap();
    }
    // A world that has loaded the sections has a namesake for each of their entities.
    let interests = Vec::from_iter(host.ids(AMBIT_KIND_INTEREST).into_iter().take(1));
    let merges = sections.len().is_multiple_of(2);
    let realms = (0..32).map(|realm| (realm, 0)).collect();
    let how =
        Importing { interests, merges, realms, drops_unmatched: true, ..Importing::default() };
    let before = if is_loaded { host.save().unwrap() } else { before };
    for bytes in [save, seal(sections, true)] {
        if host.import_with(&bytes, &how).is_ok() {
            host.commit(None).unwrap();
            exercise(&host);
            return true;
        }
        super::value::assert_same_bytes(&host.save().unwrap(), &before);
    }
    is_loaded
}

/// Uses every part of a world. The host checks the statuses and the invariants.
fn exercise(host: &Host) {
    host.describe_all();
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
            host.due(interest, &host.observers(interest)).unwrap();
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
