//! The query for pairs, and contact lists.

use super::buffers::{Column, GUARD_LENGTH, GUARD_WORD};
use super::*;

fn with_desc<R>(pairing: &Pairing, call: impl FnOnce(&ambit_pairs_desc) -> R) -> R {
    let second = pairing.second.as_ref().map(filter_desc);
    call(&ambit_pairs_desc {
        flags: u32::from(pairing.with_static) * AMBIT_PAIRS_STATIC,
        realm: pairing.realm,
        ignored_axis: pairing.ignored_axis,
        first: &filter_desc(&pairing.first),
        second: first(second.as_slice()),
        distance: pairing.distance,
        ..blank()
    })
}

impl Host {
    pub fn create_contacts(&self, pairing: &Pairing) -> Outcome<u32> {
        with_desc(pairing, |desc| self.issue(|id| call!(self, ambit_contacts_create(desc, id))))
    }

    pub fn destroy_contacts(&self, id: u32) {
        call!(self, ambit_contacts_destroy(id)).unwrap();
    }

    pub fn resolve_contacts(&self, id: u32) -> Outcome {
        call!(self, ambit_contacts_resolve(id)).map(drop)
    }

    /// The pairs that began, and those that ended, each in rising order.
    pub fn contacts(&self, id: u32) -> [Vec<Contact>; 2] {
        let mut both: [ambit_contact_events; 2] = [blank(); 2];
        call!(self, ambit_contacts_get_began(id, &mut both[0])).unwrap();
        call!(self, ambit_contacts_get_ended(id, &mut both[1])).unwrap();
        both.map(|it| {
            let arrays =
                [it.first_entities, it.second_entities, it.first_user_ids, it.second_user_ids];
            let [a, b, c, d] = arrays.map(|array| borrowed(array, it.count));
            self.note([a, b].concat());
            let mut all = Vec::from_iter((0..a.len()).map(|at| ([a[at], b[at]], [c[at], d[at]])));
            all.sort();
            all
        })
    }

    /// The realm and the distance of a contact list.
    pub fn describe_contacts(&self, id: u32) -> (u32, f64) {
        let mut desc: ambit_pairs_desc = blank();
        call!(self, ambit_contacts_describe(id, &mut desc)).unwrap();
        (desc.realm, desc.distance)
    }

    fn ask_for_pairs(&self, pairing: &Pairing, pairs: &mut ambit_pairs) -> Outcome {
        with_desc(pairing, |desc| call!(self, ambit_query_pairs(desc, pairs))).map(drop)
    }

    pub fn count_pairs(&self, pairing: &Pairing) -> Outcome<u64> {
        let mut pairs = blank();
        self.ask_for_pairs(pairing, &mut pairs).map(|()| pairs.total)
    }

    /// The offsets come in a format.
    pub fn pairs(&self, pairing: &Pairing, format: Format) -> Outcome<Vec<Pair>> {
        let total = self.count_pairs(pairing)? as usize;
        if self.habits.capacity < total {
            let failure =
                self.pairs_in(pairing, format, [self.habits.capacity, total]).unwrap_err();
            assert_eq!(failure.status, AMBIT_ERROR_TOO_SMALL);
        }
        self.pairs_in(pairing, format, [self.habits.capacity.max(total), total])
    }

    fn pairs_in(
        &self,
        pairing: &Pairing,
        format: Format,
        [capacity, total]: [usize; 2],
    ) -> Outcome<Vec<Pair>> {
        let mut arrays = [(); 5].map(|()| vec![GUARD_WORD; capacity + GUARD_LENGTH]);
        let size = format.number_size();
        let mut offsets = vec![7; (capacity + 1) * format.axes * size];
        let mut columns = [(); 2].map(|()| self.columns(capacity));
        let descs =
            columns.each_mut().map(|side| Vec::from_iter(side.iter_mut().map(Column::desc)));
        let [first_entities, second_entities, first_user_ids, second_user_ids, distances] =
            arrays.each_mut().map(|array| array.as_mut_ptr());
        let mut pairs = ambit_pairs {
            capacity: capacity as u32,
            offset_format: format.code,
            first_column_count: count(&descs[0]),
            second_column_count: count(&descs[1]),
            distances: distances.cast(),
            offsets: offsets.as_mut_ptr().cast(),
            first_columns: first(&descs[0]),
            second_columns: first(&descs[1]),
            ..ambit_pairs {
                first_entities,
                second_entities,
                first_user_ids,
                second_user_ids,
                ..blank()
            }
        };
        let outcome = self.ask_for_pairs(pairing, &mut pairs);
        assert_eq!(pairs.total as usize, total);
        assert!(arrays.iter().all(|array| array[capacity..] == [GUARD_WORD; GUARD_LENGTH]));
        assert!(offsets[capacity * format.axes * size..].iter().all(|&byte| byte == 7));
        assert!(columns.iter().flatten().all(|column| column.is_intact_from(capacity)));
        outcome?;
        self.deliveries.take();
        let pair = |at: usize| {
            let words @ [a, b, user_a, user_b, distance] = arrays.each_ref().map(|array| array[at]);
            self.note(words);
            for (entity, columns) in [a, b].into_iter().zip(&columns) {
                self.deliveries
                    .borrow_mut()
                    .extend(columns.iter().map(|it| it.get(at, (0, entity))));
            }
            let number = |axis| format.decode(&offsets[(at * format.axes + axis) * size..]);
            let offset = per_axis(|axis| if axis < format.axes { number(axis) } else { 0.0 });
            Pair {
                entities: [a, b],
                user_ids: [user_a, user_b],
                distance: f64::from_bits(distance),
                offset,
            }
        };
        Ok((0..total).map(pair).collect())
    }
}
