//! Calls on entities: spawns, requests, values, events, selections and chunks.

use super::buffers::Array;
use super::*;

/// A chunk, which must not be used after the next commit.
pub struct Chunk {
    pub archetype: u32,
    pub count: usize,
    pub slots: Vec<Slot>,
    pub columns: Vec<*mut u8>,
}

/// A selected slot of a chunk.
#[derive(Clone, Copy)]
pub struct Slot {
    pub index: usize,
    pub entity: u64,
    pub user_id: u64,
    pub elapsed: Option<f64>,
}

impl Chunk {
    pub fn read(&self, column: usize, slot: Slot, size: usize) -> Vec<u8> {
        unsafe { std::slice::from_raw_parts(self.columns[column].add(slot.index * size), size) }
            .to_vec()
    }

    pub fn write(&self, column: usize, slot: Slot, value: &[u8]) {
        let size = value.len();
        unsafe { self.columns[column].add(slot.index * size).copy_from(value.as_ptr(), size) };
    }
}

pub(super) fn with_selection<R>(
    selection: &Selection,
    call: impl FnOnce(&ambit_selection) -> R,
) -> R {
    let access = |&(component, access): &(u32, u32)| ambit_access { component, access };
    let columns: Vec<_> = selection.columns.iter().map(access).collect();
    call(&ambit_selection {
        flags: if selection.realm.is_some() { AMBIT_SELECT_IN_REALM } else { 0 },
        realm: selection.realm.unwrap_or(0),
        column_count: count(&columns),
        columns: first(&columns),
        filter: &filter_desc(&selection.filter),
        ..blank()
    })
}

impl Host {
    /// The descriptors point into the arrays.
    fn lay_out(&self, columns: &[(u32, Vec<Vec<u8>>)]) -> (Vec<ambit_column>, Vec<Array>) {
        let column = |(component, rows): &(u32, Vec<Vec<u8>>)| {
            let array = self.array(rows);
            (
                ambit_column { component: *component, stride: array.stride, values: array.first() },
                array,
            )
        };
        columns.iter().map(column).unzip()
    }

    pub fn change(&self, change: &Change, entities: &[u64]) -> Outcome {
        let (columns, _arrays) = self.lay_out(&change.columns);
        let desc = ambit_change_desc {
            archetype: change.archetype,
            remove_count: count(&change.remove),
            add_count: count(&change.add),
            column_count: count(&columns),
            partition_count: count(&change.partitions),
            remove: first(&change.remove),
            add: first(&change.add),
            columns: first(&columns),
            partitions: first(&change.partitions),
            ..blank()
        };
        self.skipping(entities, |skipped| {
            call!(self, ambit_entity_change(&desc, first(entities), count(entities), skipped))
        })
    }

    fn with_spawn<R>(&self, spawn: &Spawn, call: impl FnOnce(&ambit_spawn_desc) -> R) -> R {
        let (columns, _arrays) = self.lay_out(&spawn.columns);
        let user_ids = self.numbers(&spawn.user_ids);
        call(&ambit_spawn_desc {
            archetype: spawn.archetype,
            realm: spawn.realm,
            column_count: count(&columns),
            partition_count: count(&spawn.partitions),
            user_id_stride: user_ids.stride,
            columns: first(&columns),
            partitions: first(&spawn.partitions),
            user_ids: if spawn.user_ids.iter().all(|&id| id == 0) {
                null()
            } else {
                user_ids.first()
            },
            ..blank()
        })
    }

    fn new_handles(
        &self,
        count: usize,
        call: impl FnOnce(*mut u64, u32) -> Outcome<i32>,
    ) -> Outcome<Vec<u64>> {
        let mut entities = vec![0; count];
        call(entities.as_mut_ptr(), count as u32)?;
        self.note(entities.iter().copied());
        Ok(entities)
    }

    pub fn spawn(&self, spawn: &Spawn) -> Outcome<Vec<u64>> {
        self.new_handles(spawn.user_ids.len(), |entities, n| {
            self.with_spawn(spawn, |desc| call!(self, ambit_entity_spawn(desc, entities, n)))
        })
    }

    pub fn reserve(&self, archetype: u32, count: usize) -> Outcome<Vec<u64>> {
        self.new_handles(count, |out, n| call!(self, ambit_entity_reserve(archetype, out, n)))
    }

    pub fn spawn_reserved(&self, spawn: &Spawn, entities: &[u64]) -> Outcome {
        self.with_spawn(spawn, |desc| {
            call!(self, ambit_entity_spawn_reserved(desc, first(entities), count(entities)))
        })
        .map(drop)
    }

    pub fn request(&self, request: Request, entities: &[u64]) -> Outcome {
        let (list, n) = (first(entities), count(entities));
        self.skipping(entities, |skipped| match request {
            Request::Despawn => call!(self, ambit_entity_despawn(list, n, skipped)),
            Request::Partition(tag) => call!(self, ambit_partition_move(tag, list, n, skipped)),
            Request::Realm(realm) => call!(self, ambit_realm_move(realm, list, n, skipped)),
            Request::Join(set) => call!(self, ambit_set_add(set, list, n, skipped)),
            Request::Leave(set) => call!(self, ambit_set_remove(set, list, n, skipped)),
        })
    }

    pub fn clear_set(&self, set: u32) -> Outcome {
        call!(self, ambit_set_clear(set)).map(drop)
    }

    pub fn write(&self, component: u32, entities: &[u64], values: &[Vec<u8>]) -> Outcome {
        let (list, n, values) = (first(entities), count(entities), self.array(values));
        let (values, stride) = (values.first(), values.stride);
        self.skipping(entities, |skipped| {
            call!(self, ambit_component_write(component, list, n, values, stride, skipped))
        })
    }

    /// Reads the latest values, or those as of a tick.
    pub fn read(
        &self,
        (component, size): (u32, usize),
        tick: Option<u64>,
        entities: &[u64],
    ) -> Outcome<Vec<Vec<u8>>> {
        let (list, n) = (first(entities), count(entities));
        self.values(entities, size, |values, stride, skipped| match tick {
            None => call!(self, ambit_component_read(component, list, n, values, stride, skipped)),
            Some(tick) => {
                call!(self, ambit_history_read(component, tick, list, n, values, stride, skipped))
            }
        })
    }

    pub fn list_changed(&self, component: u32, tick: u64) -> Outcome<Vec<Hit>> {
        self.list(|results| call!(self, ambit_history_list_changed(component, tick, results)))
    }

    pub fn list_invalid(&self) -> Vec<Hit> {
        self.list(|results| call!(self, ambit_entity_list_invalid(results))).unwrap()
    }

    pub fn describe(&self, entities: &[u64], dimension: u32) -> Outcome<Vec<Description>> {
        let mut user_ids = vec![0; entities.len()];
        let [mut archetypes, mut realms, mut partitions] =
            [(); 3].map(|()| vec![0; entities.len()]);
        let out = ambit_descriptions {
            dimension,
            user_ids: user_ids.as_mut_ptr(),
            archetypes: archetypes.as_mut_ptr(),
            realms: realms.as_mut_ptr(),
            partitions: partitions.as_mut_ptr(),
            ..blank()
        };
        self.skipping(entities, |skipped| {
            call!(self, ambit_entity_describe(first(entities), count(entities), &out, skipped))
        })?;
        Ok(self.unskipped((0..entities.len()).map(|at| Description {
            user_id: user_ids[at],
            archetype: archetypes[at],
            realm: realms[at],
            partition: partitions[at],
        })))
    }

    pub fn test(&self, filter: &Filter, entities: &[u64]) -> Outcome<Vec<bool>> {
        let mut matches = vec![2; entities.len()];
        let (list, n, out) = (first(entities), count(entities), matches.as_mut_ptr());
        self.skipping(entities, |skipped| {
            call!(self, ambit_entity_test(&filter_desc(filter), list, n, out, skipped))
        })?;
        Ok(self.unskipped(matches).into_iter().map(|flag| [false, true][flag as usize]).collect())
    }

    pub fn enable_events(&self, kinds: u32) {
        call!(self, ambit_events_configure(kinds)).unwrap();
    }

    pub fn events(&self, kind: u32) -> Outcome<Vec<Event>> {
        self.events_of(|events| call!(self, ambit_events_get(kind, events)))
    }

    pub fn select(&self, selection: &Selection) -> Outcome<Vec<Hit>> {
        with_selection(selection, |desc| {
            self.list(|results| call!(self, ambit_selection_list(desc, results)))
        })
    }

    pub fn chunks(&self, selection: &Selection) -> Outcome<Vec<Chunk>> {
        with_selection(selection, |desc| {
            self.chunks_of(selection, |out| call!(self, ambit_selection_get_chunks(desc, out)))
        })
    }

    /// Runs a call that yields chunks, a second time if the buffers were too small.
    pub(super) fn chunks_of(
        &self,
        selection: &Selection,
        call: impl Fn(*mut ambit_chunks) -> Outcome<i32>,
    ) -> Outcome<Vec<Chunk>> {
        let width = selection.columns.len();
        let fill = |capacity: usize| {
            let mut chunks: Vec<ambit_chunk> = vec![unsafe { std::mem::zeroed() }; capacity + 1];
            let mut columns = vec![null_mut::<u8>(); capacity * width + 1];
            let mut out = ambit_chunks {
                capacity: capacity as u32,
                chunks: chunks.as_mut_ptr(),
                columns: columns.as_mut_ptr().cast(),
                ..blank()
            };
            let outcome = call(&mut out);
            assert!(chunks[capacity].mask == 0 && columns[capacity * width].is_null());
            (outcome, out.total as usize, chunks, columns)
        };
        let (outcome, total, chunks, columns) = match fill(self.habits.capacity.min(64)) {
            (Err(Failure { status: AMBIT_ERROR_TOO_SMALL, .. }), total, ..) => fill(total),
            filled => filled,
        };
        outcome?;
        let chunk = |(at, raw): (usize, &ambit_chunk)| {
            assert!(raw.count <= AMBIT_MAX_CHUNK && raw.mask != 0 && raw.mask.ilog2() < raw.count);
            let slot = |index: usize| unsafe {
                let (entity, user_id) = (*raw.entities.add(index), *raw.user_ids.add(index));
                let elapsed = (!raw.elapsed.is_null()).then(|| *raw.elapsed.add(index));
                self.note([index as u64, entity, elapsed.unwrap_or(0.0).to_bits()]);
                Slot { index, entity, user_id, elapsed }
            };
            Chunk {
                archetype: raw.archetype,
                count: raw.count as usize,
                slots: (0..64).filter(|index| raw.mask >> index & 1 == 1).map(slot).collect(),
                columns: columns[at * width..][..width].to_vec(),
            }
        };
        Ok(chunks[..total].iter().enumerate().map(chunk).collect())
    }
}
