//! Filters. All but the sets is decided once per table; the sets are masks per chunk.

use super::Storage;
use super::chunk::Chunk;
use super::location::{ChunkId, Location};
use super::table::{Table, TableCursor, TableId, Tables};
use crate::base::bits;
use crate::base::error::{Fallible, Result};
use crate::base::host::Input;
use crate::base::id::IdKind;
use crate::base::limits;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};
use crate::geometry::Kind;
use crate::index::{NodeFilter, TreeKey, bit};
use crate::schema::{FilterSpec, Mode, Schema, SeenBy, SetId, Translation};

/// Which of a filter's lists an id is in.
#[derive(Clone, Copy, PartialEq)]
pub enum Clause {
    All,
    None,
    Any,
}

impl Clause {
    pub const ALL: [Self; 3] = [Self::All, Self::None, Self::Any];
}

/// The bits that the index has for the tables that pass a filter, and for those that fail it.
#[derive(Clone, Copy, Default)]
pub struct TableBits {
    pub passing: u32,
    pub failing: u32,
}

pub struct Filter {
    /// The ids that a table decides.
    terms: Buffer<(u32, Clause)>,
    /// The sets of `all_of` and `none_of`, and those of `any_of`.
    sets: Buffer<(SetId, Clause)>,
    any_sets: Buffer<SetId>,
    pub any_category: u64,
    pub no_category: u64,
    pub mode: Option<Mode>,
    /// Only a `Scope` goes by this.
    pub seen_by: Option<SeenBy>,
    passes_all: bool,
    /// Whether each table passes, as far as `learn` has looked.
    verdicts: Buffer<Option<bool>>,
    seen: TableCursor,
    /// By kind of shape and half of the index.
    table_bits: [[TableBits; 2]; Kind::POSITIONED.len()],
}

mirror!(Filter {
    terms,
    sets,
    any_sets,
    any_category,
    no_category,
    mode,
    seen_by,
    passes_all,
    verdicts,
    seen,
    table_bits
});

impl Filter {
    pub fn new(memory: Memory) -> Self {
        Self {
            terms: memory.buffer(),
            sets: memory.buffer(),
            any_sets: memory.buffer(),
            any_category: 0,
            no_category: 0,
            mode: None,
            seen_by: None,
            passes_all: true,
            verdicts: memory.buffer(),
            seen: TableCursor::default(),
            table_bits: Default::default(),
        }
    }

    /// Becomes the filter described, which also needs the `required` components. It keeps its
    /// verdicts if the same tables pass as before. After an error it must be assigned again.
    #[inline]
    pub fn assign(
        &mut self,
        schema: &Schema,
        spec: &FilterSpec,
        required: impl Iterator<Item = u32>,
    ) -> Result<()> {
        schema.check_filter(spec)?;
        let rest = (spec.any_category, spec.no_category, spec.mode);
        if rest != (self.any_category, self.no_category, self.mode) {
            (self.any_category, self.no_category, self.mode) = rest;
            self.forget_verdicts();
        }
        if !self.any_sets.is_empty() || spec.any_of.iter().any(|id| schema.sets.find(id).is_some())
        {
            self.forget_verdicts();
        }
        self.sets.clear();
        self.any_sets.clear();
        let mut terms = 0;
        for (ids, clause) in [spec.all_of, spec.none_of, spec.any_of].into_iter().zip(Clause::ALL) {
            for id in ids.iter() {
                match schema.sets.find(id).map(SetId::at) {
                    Some(set) if clause == Clause::Any => self.any_sets.push(set)?,
                    Some(set) => self.sets.push((set, clause))?,
                    None => self.put_term(&mut terms, (id, clause))?,
                }
            }
        }
        for component in required {
            self.put_term(&mut terms, (component, Clause::All))?;
        }
        self.keep_terms(terms);
        self.seen_by = spec.seen_by;
        self.passes_all = terms == 0 && spec.is_empty();
        Ok(())
    }

    /// Whether assigning a description, with no required components, would leave it as it is.
    #[inline]
    pub fn is_described_by(&self, spec: &FilterSpec) -> bool {
        let lists = [spec.all_of, spec.none_of, spec.any_of];
        let count = self.terms.len() + self.sets.len() + self.any_sets.len();
        let is_same = |(ids, clause): (&Input<u32>, Clause)| {
            let is_set = |id: &u32| IdKind::of(*id).is_some_and(|(kind, _)| kind == IdKind::Set);
            let in_order = ids.iter().filter(|id| !is_set(id)).chain(ids.iter().filter(is_set));
            in_order.eq(self.ids(clause, 0))
        };
        (spec.any_category, spec.no_category, spec.mode)
            == (self.any_category, self.no_category, self.mode)
            && spec.seen_by == self.seen_by
            && lists.iter().map(Input::len).sum::<usize>() == count
            && (count == 0 || lists.iter().zip(Clause::ALL).all(is_same))
    }

    /// The ids of one list, for a filter that was assigned so many required components.
    pub fn ids(&self, clause: Clause, required: usize) -> impl Iterator<Item = u32> {
        let sets =
            self.sets.iter().copied().chain(self.any_sets.iter().map(|&set| (set, Clause::Any)));
        let sets = sets.map(|(set, clause)| (set.public(), clause));
        let ids = self.terms[..self.terms.len() - required].iter().copied().chain(sets);
        ids.filter(move |&(_, own)| own == clause).map(|(id, _)| id)
    }

    pub fn save(&self, out: &mut Writer, required: usize) {
        let Self {
            any_category,
            no_category,
            mode,
            terms: _,
            sets: _,
            any_sets: _,
            seen_by: _,
            passes_all: _,
            verdicts: _,
            seen: _,
            table_bits: _,
        } = *self;
        out.put((any_category, no_category, mode.map_or(0, |mode| 1 + mode as u8)));
        Clause::ALL.into_iter().for_each(|clause| out.list(self.ids(clause, required)));
    }

    /// Reads what `save` wrote, and shows it as a description.
    pub fn load<R>(
        input: &mut Reader,
        ids: &Translation,
        memory: Memory,
        assign: impl FnOnce(FilterSpec, &mut Reader) -> Result<R>,
    ) -> Result<R> {
        let (any_category, no_category) = input.get()?;
        let mode = input.choice(&[None, Some(Mode::Dynamic), Some(Mode::Static)])?;
        let mut lists = Clause::ALL.map(|_| memory.scratch().buffer());
        for list in &mut lists {
            input.extend(list, |id| ids.any(id))?;
            sound(list.len() <= limits::NAMES, "a filter has too many ids")?;
        }
        let [all_of, none_of, any_of] = lists.each_ref().map(|list| Input::of(list));
        assign(
            FilterSpec { all_of, none_of, any_of, any_category, no_category, mode, seen_by: None },
            input,
        )
    }

    fn put_term(&mut self, position: &mut usize, term: (u32, Clause)) -> Fallible {
        if self.terms.get(*position) != Some(&term) {
            self.terms.truncate(*position);
            self.forget_verdicts();
            self.terms.push(term)?;
        }
        *position += 1;
        Ok(())
    }

    /// Tables have been replaced.
    pub fn forget_verdicts(&mut self) {
        self.verdicts.clear();
        self.seen = TableCursor::default();
        self.table_bits = Default::default();
    }

    fn keep_terms(&mut self, count: usize) {
        if count < self.terms.len() {
            self.terms.truncate(count);
            self.forget_verdicts();
        }
    }

    /// Makes sure that assigning a description needs no memory.
    pub fn reserve_for(&mut self, spec: &FilterSpec) -> Fallible {
        let ids = spec.all_of.len() + spec.none_of.len() + spec.any_of.len();
        self.any_sets.reserve_total(spec.any_of.len())?;
        self.terms.reserve_total(ids)?;
        self.sets.reserve_total(ids)
    }

    /// Decides the tables that are new since the last call. `table_bits` needs that; otherwise it only saves time later.
    #[inline]
    pub fn learn(&mut self, tables: &Tables) -> Fallible {
        if self.passes_all || self.seen == tables.seen() {
            return Ok(());
        } else if !tables.is_current(self.seen) {
            self.forget_verdicts();
        }
        self.verdicts.cover(tables.span(), || None)?;
        while let Some((id, seen)) = tables.next_unseen(self.seen) {
            let passes = self.decide(&tables[id]);
            self.verdicts[id.0 as usize] = Some(passes);
            self.seen = seen;
            if let Some(key) = tables[id].tree_in(0) {
                let bits = &mut self.table_bits[key.kind as usize][key.mobility as usize];
                *if passes { &mut bits.passing } else { &mut bits.failing } |= bit(id.0);
            }
        }
        Ok(())
    }

    /// For the tables whose entities would be in a tree.
    #[inline(always)]
    pub fn table_bits(&self, key: TreeKey) -> TableBits {
        self.table_bits[key.kind as usize][key.mobility as usize]
    }

    #[inline(always)]
    pub fn names_sets(&self) -> bool {
        !self.sets.is_empty() || !self.any_sets.is_empty()
    }

    /// For a tree in which the tables that pass have some bits.
    pub fn node_filter(&self, any_table: u32) -> NodeFilter {
        let needs_any = self.terms(Clause::Any).next().is_none();
        NodeFilter {
            any_table,
            all_sets: self.set_bits(Clause::All),
            any_set: self.any_sets.iter().filter(|_| needs_any).fold(0, |any, set| any | set.bit()),
        }
    }

    /// Those of the sets of `none_of`, unless `any_of` has both sets and other ids, which no sieve can tell.
    pub fn forbidden_set_bits(&self) -> Option<u32> {
        let is_mixed = !self.any_sets.is_empty() && self.terms(Clause::Any).next().is_some();
        (!is_mixed).then(|| self.set_bits(Clause::None))
    }

    fn set_bits(&self, clause: Clause) -> u32 {
        let sets = self.sets.iter().filter(|&&(_, own)| own == clause);
        sets.fold(0, |bits, (set, _)| bits | set.bit())
    }

    fn decide(&self, table: &Table) -> bool {
        (self.any_category == 0 || table.categories & self.any_category != 0)
            && table.categories & self.no_category == 0
            && (self.mode.is_none() || self.mode == table.mode())
            && self.terms(Clause::All).all(|id| table.has(id))
            && !self.terms(Clause::None).any(|id| table.has(id))
            && (!self.any_sets.is_empty()
                || self.terms(Clause::Any).next().is_none()
                || self.has_any(table))
    }

    fn terms(&self, clause: Clause) -> impl Iterator<Item = u32> {
        self.terms.iter().filter(move |&&(_, own)| own == clause).map(|&(id, _)| id)
    }

    fn has_any(&self, table: &Table) -> bool {
        self.terms(Clause::Any).any(|id| table.has(id))
    }

    #[inline(always)]
    pub fn passes_all(&self) -> bool {
        self.passes_all
    }

    #[inline(always)]
    pub fn passes_table(&self, tables: &Tables, id: TableId) -> bool {
        let known = self
            .verdicts
            .get(id.0 as usize)
            .copied()
            .flatten()
            .filter(|_| tables.is_current(self.seen));
        self.passes_all || known.unwrap_or_else(|| self.decide(&tables[id]))
    }

    /// The slots of a chunk that pass.
    #[inline(always)]
    pub fn mask(&self, storage: &Storage, id: ChunkId, chunk: &Chunk) -> u64 {
        match self.passes_all {
            true => chunk.mask(),
            false if self.passes_table(&storage.tables, chunk.table()) => {
                self.narrow(storage, id, chunk.mask())
            }
            false => 0,
        }
    }

    #[inline(always)]
    pub fn passes(&self, storage: &Storage, at: Location) -> bool {
        self.passes_all || self.mask(storage, at.chunk(), &storage[at.chunk()]) & at.bit() != 0
    }

    /// Those of some slots that the sets let pass.
    #[inline(always)]
    pub fn narrow(&self, storage: &Storage, id: ChunkId, slots: u64) -> u64 {
        self.narrow_by(
            || &storage.tables[storage[id].table()],
            |set| storage.sets[set].get(id),
            slots,
        )
    }

    /// As `narrow`, given the table of some entities and their `members` of each set.
    #[inline(always)]
    pub fn narrow_by<'a>(
        &self,
        table: impl FnOnce() -> &'a Table,
        members: impl Fn(SetId) -> u64,
        slots: u64,
    ) -> u64 {
        let slots = self.in_all_and_none(&members, slots);
        match self.any_sets.is_empty() || self.has_any(table()) {
            true => slots,
            false => slots & self.in_any(&members),
        }
    }

    /// As `narrow_by`, for entities that each have a table of their own.
    #[inline(always)]
    pub fn narrow_slots<'a>(
        &self,
        table: impl Fn(usize) -> &'a Table,
        members: impl Fn(SetId) -> u64,
        slots: u64,
    ) -> u64 {
        let slots = self.in_all_and_none(&members, slots);
        if self.any_sets.is_empty() {
            return slots;
        }
        let in_any = slots & self.in_any(&members);
        let rest = if self.terms(Clause::Any).next().is_some() { slots & !in_any } else { 0 };
        in_any | bits::filter(rest, |slot| self.has_any(table(slot)))
    }

    #[inline(always)]
    fn in_all_and_none(&self, members: &impl Fn(SetId) -> u64, slots: u64) -> u64 {
        self.sets.iter().fold(slots, |slots, &(set, clause)| {
            slots & if clause == Clause::All { members(set) } else { !members(set) }
        })
    }

    #[inline(always)]
    fn in_any(&self, members: &impl Fn(SetId) -> u64) -> u64 {
        self.any_sets.iter().fold(0, |any, &set| any | members(set))
    }

    /// If an entity must be in one of some sets, those in the fewest chunks, with the sum of their chunks.
    fn fewest_sets(&self, storage: &Storage) -> Option<(&[SetId], usize)> {
        let required = self.sets.iter().filter(|&&(_, clause)| clause == Clause::All);
        let needs_any = !self.any_sets.is_empty() && self.terms(Clause::Any).next().is_none();
        let choices = required.map(|(set, _)| std::slice::from_ref(set));
        let chunks = |sets: &[SetId]| sets.iter().map(|&set| storage.sets[set].chunks()).sum();
        let choices = choices.chain(needs_any.then_some(&*self.any_sets));
        choices.map(|sets| (sets, chunks(sets))).min_by_key(|&(_, chunks)| chunks)
    }

    /// If it is quick to tell that at most `most` chunks can pass, shows them and returns true.
    pub fn each_of_few(
        &self,
        storage: &Storage,
        most: usize,
        mut visit: impl FnMut(ChunkId) -> Fallible,
    ) -> Fallible<bool> {
        if self.passes_all {
            return Ok(false);
        }
        let sets = self.fewest_sets(storage).filter(|&(_, chunks)| chunks <= most);
        let passing =
            storage.tables.occupied().filter(|&table| self.passes_table(&storage.tables, table));
        let lists = passing.map(|table| storage.tables[table].chunks());
        let most = sets.map_or(most, |(_, chunks)| chunks);
        let fewer = lists.clone().try_fold(most, |left, list| left.checked_sub(list.len()));
        if fewer.is_some() {
            lists.flatten().try_for_each(|&id| visit(id))?;
        } else if let Some((sets, _)) = sets {
            chunks_of(storage, sets).try_for_each(visit)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Shows the chunks that have slots that pass, with those, in the tables that `wanted` accepts.
    pub fn each_chunk(
        &self,
        storage: &Storage,
        wanted: impl Fn(&Table) -> bool,
        mut visit: impl FnMut(ChunkId, u64) -> Fallible,
    ) -> Fallible {
        let passes = |&table: &TableId| {
            wanted(&storage.tables[table]) && self.passes_table(&storage.tables, table)
        };
        let lists =
            || storage.tables.occupied().filter(passes).map(|table| storage.tables[table].chunks());
        let mut offer = |id| match self.narrow(storage, id, storage[id].mask()) {
            0 => Ok(()),
            slots => visit(id, slots),
        };
        match self.fewest_sets(storage) {
            Some((sets, chunks)) if chunks < lists().map(<[_]>::len).sum() => {
                chunks_of(storage, sets)
                    .filter(|&id| passes(&storage[id].table()))
                    .try_for_each(offer)
            }
            _ => lists().flatten().try_for_each(|&id| offer(id)),
        }
    }

    /// If an entity must be in a set, some chunks that hold all that pass.
    pub(super) fn chunks_in_sets<'a>(
        &'a self,
        storage: &'a Storage,
    ) -> Option<impl Iterator<Item = ChunkId> + Clone> {
        self.fewest_sets(storage).map(|(sets, _)| chunks_of(storage, sets))
    }
}

/// Each chunk that has a member of any of some sets, once.
fn chunks_of<'a>(storage: &'a Storage, sets: &'a [SetId]) -> impl Iterator<Item = ChunkId> + Clone {
    sets.iter().enumerate().flat_map(move |(earlier, &set)| {
        let is_new =
            move |&id: &ChunkId| sets[..earlier].iter().all(|&set| storage.sets[set].get(id) == 0);
        storage.sets[set].iter().map(|(id, _)| id).filter(is_new)
    })
}
