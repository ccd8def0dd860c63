//! Filters. All but the sets is decided once per table; the sets are masks per cluster.

use super::Storage;
use super::cluster::Cluster;
use super::location::{ClusterId, Location};
use super::table::{Table, TableId, Tables};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};
use crate::error::{Fallible, Result};
use crate::host::Input;
use crate::limits;
use crate::memory::{Buffer, Memory};
use crate::schema::{FilterSpec, MarkId, Mode, Schema, Translation};

pub struct Filter {
    /// Ids that a table must have, or must not.
    terms: Buffer<(u32, bool)>,
    /// Sets that an entity must be in, or must not.
    sets: Buffer<(MarkId, bool)>,
    pub any_category: u64,
    pub no_category: u64,
    pub mode: Option<Mode>,
    passes_all: bool,
    /// Whether each table passes, as far as `learn` has looked.
    verdicts: Buffer<bool>,
    /// Those of them that do.
    passing: Buffer<TableId>,
}

mirror!(Filter { terms, sets, any_category, no_category, mode, passes_all, verdicts, passing });

impl Filter {
    pub fn new(memory: Memory) -> Self {
        Self {
            terms: memory.buffer(),
            sets: memory.buffer(),
            any_category: 0,
            no_category: 0,
            mode: None,
            passes_all: true,
            verdicts: memory.buffer(),
            passing: memory.buffer(),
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
        self.sets.clear();
        let mut terms = 0;
        for (ids, wanted) in [(spec.all_of, true), (spec.none_of, false)] {
            for id in ids.iter() {
                match schema.sets.find(id) {
                    Some(set) => self.sets.push((MarkId::of_set(set), wanted))?,
                    None => self.put_term(&mut terms, (id, wanted))?,
                }
            }
        }
        for component in required {
            self.put_term(&mut terms, (component, true))?;
        }
        self.keep_terms(terms);
        self.passes_all = terms == 0 && self.sets.is_empty() && rest == (0, 0, None);
        Ok(())
    }

    /// The ids of `all_of` or of `none_of`, for a filter that was assigned so many required components.
    pub fn ids(&self, wanted: bool, required: usize) -> impl Iterator<Item = u32> {
        let sets = self.sets.iter().filter_map(|&(mark, wanted)| Some((mark.set()?, wanted)));
        let ids = self.terms[..self.terms.len() - required].iter().copied().chain(sets);
        ids.filter(move |&(_, is_wanted)| is_wanted == wanted).map(|(id, _)| id)
    }

    pub fn save(&self, out: &mut Writer, required: usize) {
        let Self {
            any_category,
            no_category,
            mode,
            terms: _,
            sets: _,
            passes_all: _,
            verdicts: _,
            passing: _,
        } = *self;
        out.put((any_category, no_category, mode.map_or(0, |mode| 1 + mode as u8)));
        [true, false].into_iter().for_each(|wanted| out.list(self.ids(wanted, required)));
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
        let mut lists = [(); 2].map(|()| memory.scratch().buffer());
        for list in &mut lists {
            input.extend(list, |id| ids.any(id))?;
            sound(list.len() <= limits::NAMES, "a filter has too many ids")?;
        }
        let [all_of, none_of] = lists.each_ref().map(|list| Input::of(list));
        assign(FilterSpec { all_of, none_of, any_category, no_category, mode }, input)
    }

    fn put_term(&mut self, position: &mut usize, term: (u32, bool)) -> Fallible {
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
        self.passing.clear();
    }

    fn keep_terms(&mut self, count: usize) {
        if count < self.terms.len() {
            self.terms.truncate(count);
            self.forget_verdicts();
        }
    }

    /// Makes sure that assigning a description needs no memory.
    pub fn reserve_for(&mut self, spec: &FilterSpec) -> Fallible {
        let ids = spec.all_of.len() + spec.none_of.len();
        self.terms.reserve_total(ids)?;
        self.sets.reserve_total(ids)
    }

    /// Decides the tables that are new since the last call. This only saves time later.
    #[inline]
    pub fn learn(&mut self, tables: &Tables) -> Fallible {
        while !self.passes_all && self.verdicts.len() < tables.len() {
            let id = TableId(self.verdicts.len() as u32);
            let passes = self.decide(&tables[id]);
            self.verdicts.reserve(1)?;
            self.passing.push_if(passes, id)?;
            self.verdicts.push_reserved(passes);
        }
        Ok(())
    }

    fn decide(&self, table: &Table) -> bool {
        (self.any_category == 0 || table.categories & self.any_category != 0)
            && table.categories & self.no_category == 0
            && (self.mode.is_none() || self.mode == table.mode())
            && self.terms.iter().all(|&(id, wanted)| table.has(id) == wanted)
    }

    #[inline(always)]
    pub fn passes_all(&self) -> bool {
        self.passes_all
    }

    #[inline(always)]
    pub fn passes_table(&self, tables: &Tables, id: TableId) -> bool {
        let known = self.verdicts.get(id.0 as usize).copied();
        self.passes_all || known.unwrap_or_else(|| self.decide(&tables[id]))
    }

    /// The slots of a cluster that pass.
    #[inline(always)]
    pub fn mask(&self, storage: &Storage, id: ClusterId, cluster: &Cluster) -> u64 {
        match self.passes_all {
            true => cluster.mask(),
            false if self.passes_table(&storage.tables, cluster.table()) => {
                self.narrow(storage, id, cluster.mask())
            }
            false => 0,
        }
    }

    #[inline(always)]
    pub fn passes(&self, storage: &Storage, at: Location) -> bool {
        self.passes_all || self.mask(storage, at.cluster(), &storage[at.cluster()]) & at.bit() != 0
    }

    /// Those of some slots that the sets let pass.
    #[inline(always)]
    pub fn narrow(&self, storage: &Storage, id: ClusterId, slots: u64) -> u64 {
        self.sets.iter().fold(slots, |slots, &(set, wanted)| {
            let members = storage.marks[set].get(id);
            slots & if wanted { members } else { !members }
        })
    }

    /// If it is quick to tell that at most `most` clusters can pass, shows them and returns true.
    pub fn each_of_few(
        &self,
        storage: &Storage,
        most: usize,
        mut visit: impl FnMut(ClusterId) -> Fallible,
    ) -> Fallible<bool> {
        if self.passes_all {
            return Ok(false);
        }
        let set = self.smallest_set(storage).map(|set| &storage.marks[set]);
        let set = set.filter(|set| set.clusters() <= most);
        let lists = self.passing.iter().map(|&table| storage.tables[table].clusters());
        let most = set.map_or(most, |set| set.clusters());
        let fewer = lists.clone().try_fold(most, |left, list| left.checked_sub(list.len().max(1)));
        if fewer.is_some() && self.verdicts.len() == storage.tables.len() {
            lists.flatten().try_for_each(|&id| visit(id))?;
        } else if let Some(set) = set {
            set.iter().try_for_each(|(id, _)| visit(id))?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Shows the clusters that have slots that pass, with those, in the tables that `wanted` accepts.
    pub fn each_cluster(
        &self,
        storage: &Storage,
        wanted: impl Fn(&Table) -> bool,
        mut visit: impl FnMut(ClusterId, u64) -> Fallible,
    ) -> Fallible {
        let passes = |&table: &TableId| {
            wanted(&storage.tables[table]) && self.passes_table(&storage.tables, table)
        };
        let lists =
            || storage.tables.ids().filter(passes).map(|table| storage.tables[table].clusters());
        let mut offer = |id| match self.narrow(storage, id, storage[id].mask()) {
            0 => Ok(()),
            slots => visit(id, slots),
        };
        match self.smallest_set(storage).map(|set| &storage.marks[set]) {
            Some(set) if set.clusters() < lists().map(<[_]>::len).sum() => set
                .iter()
                .map(|(id, _)| id)
                .filter(|&id| passes(&storage[id].table()))
                .try_for_each(offer),
            _ => lists().flatten().try_for_each(|&id| offer(id)),
        }
    }

    /// Of the sets that an entity must be in, the one in the fewest clusters.
    pub(super) fn smallest_set(&self, storage: &Storage) -> Option<MarkId> {
        let required = self.sets.iter().filter(|&&(_, wanted)| wanted).map(|&(set, _)| set);
        required.min_by_key(|&set| storage.marks[set].clusters())
    }
}
