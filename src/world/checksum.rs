//! The world checksum. It is a sum with one hash for each entity, value and set membership, so it
//! does not depend on the order of rows. `docs/format.md` defines it.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::World;
use crate::base::error::{At, Result};
use crate::base::host::Input;
use crate::base::host::WantedIds;
use crate::base::id::IdKind;
use crate::base::limits::{NAMES, SLOTS};
use crate::base::{bits, prefetch};
use crate::schema::{FilterSpec, Schema};
use crate::storage::{Chunk, TableId};

fn hash_words<const N: usize>(words: [u64; N], seed: u64) -> u64 {
    xxh3_64_with_seed(words.map(u64::to_le_bytes).as_flattened(), seed)
}

/// Hashes the registered name of an id, together with its kind.
fn hash_name(schema: &Schema, id: u32) -> u64 {
    schema.name(id).map_or(0, |name| xxh3_64(name.to_bytes()) ^ u64::from(id >> 28))
}

/// Sums the hashes of the selected slots.
#[inline(always)]
fn sum(slots: u64, hashes: impl ExactSizeIterator<Item = u64>) -> u64 {
    if bits::count(slots) == hashes.len() {
        return hashes.fold(0, u64::wrapping_add);
    }
    let chosen = hashes.enumerate().filter(|(slot, _)| (slots >> slot) & 1 != 0);
    chosen.map(|(_, hash)| hash).fold(0, u64::wrapping_add)
}

impl World {
    /// `components` lists the components whose values count. `None` means all.
    pub fn checksum(
        &mut self,
        stage: usize,
        spec: &FilterSpec,
        components: Option<Input<u32>>,
    ) -> Result<u64> {
        let schema = &self.schema;
        let storage = &self.state.storage;
        // The hash of the name of each component that counts.
        let mut names = [None; NAMES];
        let mut count = |at: usize| names[at] = Some(hash_name(schema, IdKind::Component.id(at)));
        match components {
            None => (0..schema.components.len()).for_each(count),
            Some(ids) => ids.iter().enumerate().try_for_each(|(index, id)| {
                schema.components.index(At::element("desc.components", index), id).map(&mut count)
            })?,
        }
        let filter = &mut self.runtime.stages.all()[stage].filter;
        let names = &names;
        filter.assign(schema, spec, std::iter::empty())?;
        let filter = &*filter;
        let mut total = 0u64;
        let passes = |&table: &TableId| filter.passes_table(&storage.tables, table);
        for table in storage.tables.occupied().filter(passes).map(|table| &storage.tables[table]) {
            let Some(&first) = table.chunks().first() else { continue };
            let archetype = schema.archetype(storage[first].archetype());
            let base = schema.archetype(archetype.base);
            let tags = archetype
                .beyond(base)
                .chain(base.beyond(archetype))
                .filter(|&id| schema.tags.find(id).is_some());
            let ids = table.partitions.into_iter().chain([archetype.public]).chain(tags);
            let place = ids.map(|id| hash_name(schema, id)).fold(0, u64::wrapping_add);
            let columns = |chunk| {
                archetype.components.iter().filter_map(move |&id| {
                    let component = schema.component(id);
                    let name = names[usize::from(id.0)]?;
                    Some((Chunk::values(chunk, table, component)?, component.size(), name))
                })
            };
            let far = |_: &u64, id| storage[id].prefetch();
            let near = |_: &u64, id| {
                storage[id].prefetch_ids(WantedIds::BOTH);
                for (values, ..) in columns(&storage[id]) {
                    prefetch::run(values.as_ptr(), values.len().min(1024));
                }
            };
            let chunks = table.chunks().iter().copied();
            prefetch::pipeline(&mut total, chunks, far, near, |total, id| {
                let chunk = &storage[id];
                let mut identities = [0; SLOTS];
                let slots = filter.narrow(storage, id, chunk.mask());
                let identities = &mut identities[..chunk.len()];
                if slots == 0 {
                    return;
                }
                identify(chunk, place, identities);
                let mut add = |hash| *total = total.wrapping_add(hash);
                add(sum(slots, identities.iter().copied()));
                for (values, size, name) in columns(chunk) {
                    add(hash_values(values, size, slots, identities, name));
                }
                for (set, members) in storage.sets_of(id, slots) {
                    let name = hash_name(schema, set.public());
                    bits::ones(members).for_each(|slot| add(hash_words([identities[slot]], name)));
                }
            });
        }
        Ok(total)
    }
}

/// Hashes each entity's handle, user id and realm, and the names of its archetype and partitions.
fn identify(chunk: &Chunk, place: u64, identities: &mut [u64]) {
    let [handles, user_ids] = chunk.ids();
    let seed = hash_words([place, chunk.realm.into()], 0);
    for ((identity, &handle), &user_id) in identities.iter_mut().zip(handles).zip(user_ids) {
        *identity = hash_words([handle, user_id], seed);
    }
}

/// Common sizes have their own loops, so that the hash picks its algorithm at compile time.
fn hash_values(values: &[u8], size: usize, slots: u64, identities: &[u64], name: u64) -> u64 {
    macro_rules! hash {
        ($values:expr) => {
            sum(
                slots,
                $values.zip(identities).map(|(value, id)| xxh3_64_with_seed(value, id ^ name)),
            )
        };
    }
    match size {
        4 => hash!(values.as_chunks::<4>().0.iter()),
        8 => hash!(values.as_chunks::<8>().0.iter()),
        12 => hash!(values.as_chunks::<12>().0.iter()),
        16 => hash!(values.as_chunks::<16>().0.iter()),
        _ => hash!(values.chunks_exact(size)),
    }
}
