//! All that a host can see of a game without changing it, as hashes to compare. The order within
//! a list plays no part.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use crate::game::{Bounds, Ids};
use crate::host::*;

/// A hash for each topic, so that a difference says where it is.
pub type View = Vec<(&'static str, u64)>;

/// The one topic that depends on handles. The rest go by user id.
pub const BY_HANDLE: &str = "handles and the turns of updates";

pub fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// Ids that the world does not know, yet or any more, are part of the view as their errors.
pub fn view(world: &Pointer, ids: &Ids, observers: u64) -> View {
    let all = holders(world, &[]).unwrap();
    let groups = [ids.active, ids.resting, ids.burning, ids.frozen, ids.unit, ids.orb, ids.score];
    let near = |realm| [20.0, 100.0, 1e9].map(|r| world.near(realm, [0.0; 3], r).map(names));
    let published =
        |kind: u32| events(|out| call!(world, ambit_events_get(1u32 << kind, out))).map(names);
    let changed = |tick| lists!(world, 1, ambit_history_list_changed(ids.health, tick)).map(only);
    let due = |who| lists!(world, 1, ambit_interest_list_due(ids.ruled, &who, 1));
    let sight = |interest, who| {
        let reasons = all.iter().rev().take(24).map(|&it| explain(world, interest, who, it));
        let changes = world.changes(interest, who).map(|changes| changes.map(names));
        (world.visible(interest, who).map(names), changes, Vec::from_iter(reasons))
    };
    let sights = |interest| hash(Vec::from_iter((0..observers).map(|who| sight(interest, who))));
    vec![
        (BY_HANDLE, hash((&all, Vec::from_iter((0..observers).map(due))))),
        ("descriptions", hash(describe(world, &all))),
        ("positions", hash(values::<Point>(world, ids.position))),
        ("health", hash(values::<u32>(world, ids.health))),
        ("bounds", hash(values::<Bounds>(world, ids.bounds))),
        ("discs", hash(values::<Point>(world, ids.disc))),
        ("groups", hash(groups.map(|id| world.members(&[id]).map(names)))),
        ("queries", hash([0, ids.dungeon].map(near))),
        ("invalid shapes", hash(lists!(world, 1, ambit_entity_list_invalid()).map(only))),
        ("events", hash(Vec::from_iter((0..=AMBIT_EVENT_REMOVED.ilog2()).map(published)))),
        ("history", hash(Vec::from_iter((0..8).map(changed)))),
        ("plain interest", sights(ids.plain)),
        ("ruled interest", sights(ids.ruled)),
    ]
}

pub fn names(hits: Vec<Hit>) -> Vec<u64> {
    let mut names = Vec::from_iter(hits.iter().map(|hit| hit.1));
    names.sort_unstable();
    names
}

fn only(mut lists: Vec<Vec<Hit>>) -> Vec<u64> {
    names(lists.remove(0))
}

/// The entities with all of `ids`, by rising user id.
fn holders(world: &Pointer, ids: &[ambit_id]) -> Result<Vec<ambit_entity>, i32> {
    let mut hits = world.members(ids)?;
    hits.sort_by_key(|hit| hit.1);
    Ok(hits.iter().map(|hit| hit.0).collect())
}

/// The topics in which two views differ.
pub fn differences(one: &View, other: &View) -> Vec<&'static str> {
    one.iter().zip(other).filter(|(one, other)| one != other).map(|(one, _)| one.0).collect()
}

fn describe(world: &Pointer, entities: &[ambit_entity]) -> impl Hash {
    let mut user_ids = vec![0; entities.len()];
    let [mut archetypes, mut realms] = [(); 2].map(|()| vec![0; entities.len()]);
    let out = desc!(ambit_descriptions {
        user_ids: user_ids.as_mut_ptr(),
        archetypes: archetypes.as_mut_ptr(),
        realms: realms.as_mut_ptr(),
    });
    ok!(world, ambit_entity_describe(entities.as_ptr(), len(entities), &out, null_mut()));
    (user_ids, archetypes, realms)
}

fn values<T: Copy>(world: &Pointer, component: ambit_component) -> Result<Vec<u8>, i32> {
    let holders = holders(world, &[component])?;
    Ok(bytes_of(&world.read::<T>(component, &holders)).to_vec())
}

fn explain(world: &Pointer, interest: ambit_interest, who: u64, entity: u64) -> impl Hash {
    let mut out = desc!(ambit_explanation {});
    let status = call!(world, ambit_interest_explain(interest, who, entity, &mut out));
    (status, out.seen, out.reason, out.distance.to_bits())
}

/// For types without padding.
pub fn bytes_of<T: Copy>(values: &[T]) -> &[u8] {
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}
