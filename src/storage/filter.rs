//! Compiled filters.
//!
//! All entities of a table have the same components, tags, partitions, categories and mode, so that
//! part of a filter is evaluated once per table and cached as a **verdict**. Only set membership
//! differs between entities, and is applied as a mask per chunk.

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

/// The union of the index's summary bits for the tables that pass a filter, and for the tables that
/// fail it. Tables share bits, so the two may overlap.
#[derive(Clone, Copy, Default)]
pub struct TableBits {
    pub passing: u32,
    pub failing: u32,
}

pub struct Filter {
    /// The component, tag and archetype ids, which are tested once per table.
    terms: Buffer<(u32, Clause)>,
    /// The sets in `all_of` and `none_of`.
    sets: Buffer<(SetId, Clause)>,
    /// The sets in `any_of`.
    any_sets: Buffer<SetId>,
    pub any_category: u64,
    pub no_category: u64,
    pub mode: Option<Mode>,
    /// The fog-of-war condition. Queries apply it; the methods here ignore it.
    pub seen_by: Option<SeenBy>,
    passes_all: bool,
    /// Whether each table passes, as far as `learn` has looked.
    verdicts: Buffer<Option<bool>>,
    seen: TableCursor,
    /// Indexed by the kind of shape, and then by mobility.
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

    /// Compiles `spec`, adding the `required` components to its `all_of`. Cached verdicts are kept
    /// if the table conditions have not changed. After an error, the filter must be assigned again
    /// before it is used.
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

    /// Whether this filter equals `spec` with no required components.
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

    /// The ids in one clause, without the `required` components that `assign` appended.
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

    /// Reads a saved filter, and passes it to `assign` as a `FilterSpec`.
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

    /// Writes a term at `position` and advances it. A term that differs from the old one clears the
    /// verdicts.
    fn put_term(&mut self, position: &mut usize, term: (u32, Clause)) -> Fallible {
        if self.terms.get(*position) != Some(&term) {
            self.terms.truncate(*position);
            self.forget_verdicts();
            self.terms.push(term)?;
        }
        *position += 1;
        Ok(())
    }

    /// Clears the cached verdicts. Call it when table ids may have changed their meaning.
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

    /// Reserves enough memory that assigning `spec` cannot fail to allocate.
    pub fn reserve_for(&mut self, spec: &FilterSpec) -> Fallible {
        let ids = spec.all_of.len() + spec.none_of.len() + spec.any_of.len();
        self.any_sets.reserve_total(spec.any_of.len())?;
        self.terms.reserve_total(ids)?;
        self.sets.reserve_total(ids)
    }

    /// Caches the verdicts of the tables that are new since the last call. It must precede
    /// `table_bits`. The other methods work without it, but more slowly.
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

    /// The summary bits of the tables whose entities belong in the tree `key`.
    #[inline(always)]
    pub fn table_bits(&self, key: TreeKey) -> TableBits {
        self.table_bits[key.kind as usize][key.mobility as usize]
    }

    #[inline(always)]
    pub fn names_sets(&self) -> bool {
        !self.sets.is_empty() || !self.any_sets.is_empty()
    }

    /// The test for the nodes of a tree, given the summary bits of its passing tables.
    pub fn node_filter(&self, any_table: u32) -> NodeFilter {
        let needs_any = self.terms(Clause::Any).next().is_none();
        NodeFilter {
            any_table,
            all_sets: self.set_bits(Clause::All),
            any_set: self.any_sets.iter().filter(|_| needs_any).fold(0, |any, set| any | set.bit()),
        }
    }

    /// The summary bits of the sets in `none_of`. Returns `None` if `any_of` mixes sets with other
    /// ids, because summary bits cannot express that.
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

    /// The subset of `slots` that meets the set conditions. The chunk's table must pass.
    #[inline(always)]
    pub fn narrow(&self, storage: &Storage, id: ChunkId, slots: u64) -> u64 {
        self.narrow_by(
            || &storage.tables[storage[id].table()],
            |set| storage.sets[set].get(id),
            slots,
        )
    }

    /// Like `narrow`, but `members` supplies the membership mask of each set.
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

    /// Like `narrow_by`, but each slot may belong to a different table.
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

    /// If the filter requires set membership, returns the sets that are cheapest to iterate, and
    /// their total number of chunks. Every passing entity is in at least one of them.
    fn fewest_sets(&self, storage: &Storage) -> Option<(&[SetId], usize)> {
        let required = self.sets.iter().filter(|&&(_, clause)| clause == Clause::All);
        let needs_any = !self.any_sets.is_empty() && self.terms(Clause::Any).next().is_none();
        let choices = required.map(|(set, _)| std::slice::from_ref(set));
        let chunks = |sets: &[SetId]| sets.iter().map(|&set| storage.sets[set].chunks()).sum();
        let choices = choices.chain(needs_any.then_some(&*self.any_sets));
        choices.map(|sets| (sets, chunks(sets))).min_by_key(|&(_, chunks)| chunks)
    }

    /// If the tables or sets limit the filter to at most `most` chunks, visits those chunks and
    /// returns true. Otherwise it visits nothing.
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

    /// Visits each chunk that has passing slots, with their mask, in the tables that `wanted`
    /// accepts.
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

    /// If the filter requires set membership, a list of chunks that includes every passing entity.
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
