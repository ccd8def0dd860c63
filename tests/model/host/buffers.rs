//! The arrays that go into calls and come out of them, laid out as the host's habits say.

use super::*;

/// Fills what a call must leave alone.
const GUARD: u8 = 0xA5;
pub(super) const GUARD_WORD: u64 = u64::from_ne_bytes([GUARD; 8]);
/// Elements kept behind each output buffer: more than the widest vector store covers.
pub(super) const GUARD_LENGTH: usize = 20;

pub struct Array {
    bytes: Vec<u8>,
    start: usize,
    pub stride: u32,
}

impl Array {
    pub fn first<T>(&self) -> *const T {
        first(&self.bytes[self.start..]).cast()
    }
}

/// The buffers for one component beside a list.
pub(super) struct Column {
    component: u32,
    size: usize,
    stride: usize,
    values: Vec<u8>,
    missing: Vec<u8>,
}

impl Column {
    pub fn desc(&mut self) -> ambit_hit_column {
        ambit_hit_column {
            component: self.component,
            stride: if self.stride == self.size { 0 } else { self.stride as u32 },
            values: self.values.as_mut_ptr().cast(),
            missing: self.missing.as_mut_ptr(),
        }
    }

    pub fn get(&self, at: usize, (list, entity): (usize, u64)) -> Delivery {
        let (value, padding) = self.values[at * self.stride..][..self.stride].split_at(self.size);
        let is_missing = [false, true][usize::from(self.missing[at])];
        assert!(padding.iter().all(|&byte| byte == GUARD), "a call wrote between values");
        assert!(!is_missing || value.iter().all(|&byte| byte == 0));
        Delivery {
            list,
            entity,
            component: self.component,
            value: (!is_missing).then(|| value.to_vec()),
        }
    }

    pub fn is_intact_from(&self, at: usize) -> bool {
        self.values[at * self.stride..].iter().chain(&self.missing[at..]).all(|&byte| byte == GUARD)
    }
}

/// The buffers of one `ambit_results`: handles, user ids, distances and squares, all as bits.
struct Lists {
    arrays: [Vec<u64>; 4],
    starts: Vec<u32>,
    counts: Vec<u32>,
    columns: Vec<Column>,
    total: u64,
}

impl Lists {
    fn list(&self, array: usize, list: usize) -> &[u64] {
        &self.arrays[array][self.starts[list] as usize..][..self.counts[list] as usize]
    }

    /// Makes a call with the arrays whose bits are set in `wanted`.
    fn fill(
        host: &Host,
        (lists, capacity): (usize, usize),
        wanted: u32,
        call: &impl Fn(*mut ambit_results) -> Outcome,
    ) -> (Self, Outcome) {
        let mut arrays = [(); 4].map(|()| vec![GUARD_WORD; capacity + GUARD_LENGTH]);
        let [mut starts, mut counts] = [(); 2].map(|()| vec![u32::MAX; lists + 1]);
        let mut array =
            |n: usize| if wanted >> n & 1 == 1 { arrays[n].as_mut_ptr() } else { null_mut() };
        let mut columns = host.columns(capacity);
        let descs = Vec::from_iter(columns.iter_mut().map(Column::desc));
        let mut results = ambit_results {
            column_count: count(&descs),
            columns: first(&descs),
            capacity: capacity as u32,
            entities: array(0),
            user_ids: array(1),
            distances: array(2).cast(),
            squared_distances: array(3).cast(),
            starts: starts.as_mut_ptr(),
            counts: counts.as_mut_ptr(),
            ..blank()
        };
        let outcome = call(&mut results);
        assert!(outcome.is_err() || wanted == 0 || results.total <= capacity as u64);
        let is_intact = |array: &Vec<u64>| array[capacity..] == [GUARD_WORD; GUARD_LENGTH];
        assert!(arrays.iter().all(is_intact), "a call wrote past the capacity");
        assert!(columns.iter().all(|column| column.is_intact_from(capacity)));
        assert_eq!([starts.pop(), counts.pop()], [Some(u32::MAX); 2]);
        (Self { arrays, starts, counts, columns, total: results.total }, outcome)
    }

    fn assert_lists_tile_the_buffer(&self) {
        let ranges = self.starts.iter().zip(&self.counts).filter(|(_, count)| **count > 0);
        let mut ranges: Vec<_> = ranges.collect();
        ranges.sort();
        let end = ranges.iter().fold(0, |end, &(&start, &count)| {
            assert_eq!(start, end, "lists overlap or leave a gap");
            end + count
        });
        assert_eq!(u64::from(end), self.total);
    }
}

impl Host {
    pub(super) fn array(&self, rows: &[Vec<u8>]) -> Array {
        let padding = self.habits.padding;
        let repeats = self.habits.repeats && rows.windows(2).all(|pair| pair[0] == pair[1]);
        let stride = match rows.first() {
            Some(_) if repeats => AMBIT_STRIDE_REPEAT,
            Some(row) if padding > 0 => (row.len() + padding) as u32,
            _ => 0,
        };
        let mut bytes = Vec::new();
        for row in rows.iter().take(if repeats { 1 } else { usize::MAX }) {
            bytes.resize(bytes.len() + padding, GUARD);
            bytes.extend(row);
        }
        // With no spare capacity, a sanitizer sees any read past the last element.
        bytes.shrink_to_fit();
        Array { start: padding.min(bytes.len()), bytes, stride }
    }

    pub(super) fn columns(&self, capacity: usize) -> Vec<Column> {
        let column = |&(component, size): &(u32, usize)| {
            let stride = size + self.habits.padding;
            let [values, missing] = [stride, 1].map(|bytes| vec![GUARD; bytes * (capacity + 1)]);
            Column { component, size, stride, values, missing }
        };
        self.columns.iter().map(column).collect()
    }

    /// An array of integers or floats.
    pub(super) fn numbers<T: Copy>(&self, values: &[T]) -> Array {
        let bytes = |value: &T| unsafe {
            std::slice::from_raw_parts((&raw const *value).cast::<u8>(), size_of::<T>()).to_vec()
        };
        self.array(&values.iter().map(bytes).collect::<Vec<_>>())
    }

    /// Runs a call that takes `skipped`, and keeps the flags for `Host::skipped`.
    pub(super) fn skipping(
        &self,
        entities: &[u64],
        call: impl FnOnce(*mut u8) -> Outcome<i32>,
    ) -> Outcome {
        let mut flags = vec![if self.habits.skips { GUARD } else { 0 }; entities.len()];
        let status = call(if self.habits.skips { flags.as_mut_ptr() } else { null_mut() })?;
        assert!(flags.iter().all(|&flag| flag <= 1), "a flag in `skipped` was not set");
        assert_eq!(status, if flags.contains(&1) { AMBIT_WARNING_SKIPPED } else { AMBIT_OK });
        self.skipped.replace(flags.iter().map(|&flag| flag == 1).collect());
        Ok(())
    }

    /// Which elements the last call that could skip any did skip.
    pub fn skipped(&self) -> Vec<bool> {
        self.skipped.borrow().clone()
    }

    /// Runs a call that reads a value for each entity, and returns those that it did not skip.
    pub(super) fn values(
        &self,
        entities: &[u64],
        size: usize,
        call: impl FnOnce(*mut c_void, u32, *mut u8) -> Outcome<i32>,
    ) -> Outcome<Vec<Vec<u8>>> {
        let padding = self.habits.padding;
        let stride = if padding == 0 { 0 } else { size + padding };
        let mut bytes = vec![GUARD; entities.len() * (size + padding) + padding];
        let values = bytes[padding..].as_mut_ptr().cast();
        self.skipping(entities, |skipped| call(values, stride as u32, skipped))?;
        let rows = self.unskipped(bytes[padding..].chunks(size + padding).map(|row| {
            assert!(row[size..].iter().all(|&byte| byte == GUARD), "a read wrote between values");
            row[..size].to_vec()
        }));
        self.note(rows.iter().flatten().map(|&byte| byte.into()));
        Ok(rows)
    }

    pub(super) fn unskipped<T>(&self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let pairs = items.into_iter().zip(self.skipped());
        pairs.filter(|(_, skipped)| !skipped).map(|(item, _)| item).collect()
    }

    /// Runs a call that fills `ambit_results`, a second time if the buffers were too small.
    pub(super) fn lists(
        &self,
        lists: usize,
        has_distances: bool,
        call: impl Fn(*mut ambit_results) -> Outcome,
    ) -> Outcome<Vec<Vec<Hit>>> {
        self.deliveries.take();
        let offered = if has_distances { 0b1111 } else { 0b11 };
        let (mut found, mut outcome) =
            Lists::fill(self, (lists, self.habits.capacity), offered, &call);
        if outcome.as_ref().is_err_and(|failure| failure.status == AMBIT_ERROR_TOO_SMALL) {
            let short = found;
            assert!(short.total > self.habits.capacity as u64);
            (found, outcome) = Lists::fill(self, (lists, short.total as usize), offered, &call);
            assert_eq!((short.total, &short.counts), (found.total, &found.counts));
        }
        outcome?;
        found.assert_lists_tile_the_buffer();

        if let Some(wanted) = self.habits.fewer_arrays.map(|wanted| wanted & offered) {
            let capacity =
                if wanted == 0 && self.columns.is_empty() { 0 } else { found.total as usize };
            let (again, outcome) = Lists::fill(self, (lists, capacity), wanted, &call);
            outcome.unwrap();
            assert_eq!((again.total, &again.counts), (found.total, &found.counts));
            for (at, (column, other)) in (0..capacity)
                .flat_map(|at| again.columns.iter().zip(&found.columns).map(move |both| (at, both)))
            {
                assert_eq!(column.get(at, (0, 0)).value, other.get(at, (0, 0)).value);
            }
            for array in (0..4).filter(|array| wanted >> array & 1 == 1) {
                (0..lists).for_each(|n| assert_eq!(again.list(array, n), found.list(array, n)));
            }
        }

        let hits = |list: usize| {
            let [entities, user_ids, distances, squares] =
                [0, 1, 2, 3].map(|a| found.list(a, list));
            self.note([found.counts[list].into()]);
            let hit = |at: usize| {
                let distance = if has_distances { f64::from_bits(distances[at]) } else { 0.0 };
                assert!(!has_distances || f64::from_bits(squares[at]) == distance * distance);
                self.note([entities[at], user_ids[at], distance.to_bits()]);
                let values = found.columns.iter().map(|column| {
                    column.get(found.starts[list] as usize + at, (list, entities[at]))
                });
                self.deliveries.borrow_mut().extend(values);
                Hit { entity: entities[at], user_id: user_ids[at], distance }
            };
            (0..entities.len()).map(hit).collect()
        };
        Ok((0..lists).map(hits).collect())
    }

    /// As `lists`, for a call that has effects, asks for more room than it uses, and gives a mask with each hit.
    pub(super) fn lists_with_masks(
        &self,
        lists: usize,
        call: impl Fn(*mut ambit_results, *mut u32) -> Outcome,
    ) -> Outcome<Vec<Vec<(Hit, u32)>>> {
        self.deliveries.take();
        let mut capacity = self.habits.capacity;
        let (found, masks) = loop {
            let mut masks = vec![u32::MAX; capacity + 1];
            let first = masks.as_mut_ptr();
            let (found, outcome) =
                Lists::fill(self, (lists, capacity), 0b11, &|out| call(out, first));
            assert_eq!(masks.pop(), Some(u32::MAX), "a call wrote past the capacity");
            match outcome {
                Err(Failure { status: AMBIT_ERROR_TOO_SMALL, .. })
                    if found.total > capacity as u64 =>
                {
                    capacity = found.total as usize
                }
                outcome => break outcome.map(|()| (found, masks))?,
            }
        };
        found.assert_lists_tile_the_buffer();
        let hits = |list: usize| {
            let hit = |at: usize| {
                let [entity, user_id] = [0, 1].map(|array| found.arrays[array][at]);
                self.note([at as u64, entity, masks[at].into()]);
                self.deliveries
                    .borrow_mut()
                    .extend(found.columns.iter().map(|column| column.get(at, (list, entity))));
                (Hit { entity, user_id, distance: 0.0 }, masks[at])
            };
            (found.starts[list] as usize..).take(found.counts[list] as usize).map(hit).collect()
        };
        Ok((0..lists).map(hits).collect())
    }

    /// Runs a call that fills `ambit_results` with one list.
    pub(super) fn list(
        &self,
        call: impl Fn(*mut ambit_results) -> Outcome<i32>,
    ) -> Outcome<Vec<Hit>> {
        Ok(self.lists(1, false, |results| call(results).map(drop))?.remove(0))
    }

    /// Runs a call that points at events, and copies them.
    pub(super) fn events_of(
        &self,
        call: impl FnOnce(*mut ambit_events) -> Outcome<i32>,
    ) -> Outcome<Vec<Event>> {
        fn element<T: Copy + Default>(array: *const T, at: usize) -> T {
            if array.is_null() { T::default() } else { unsafe { *array.add(at) } }
        }
        let mut events: ambit_events = blank();
        call(&mut events)?;
        let event = |at: usize| {
            let (entity, user_id) = (element(events.entities, at), element(events.user_ids, at));
            let (from, to) = (element(events.from, at), element(events.to, at));
            let reason = u32::from(element(events.reasons, at));
            self.note([entity, user_id, from.into(), to.into(), reason.into()]);
            Event { entity, user_id, from, to, reason }
        };
        Ok((0..events.count as usize).map(event).collect())
    }
}
