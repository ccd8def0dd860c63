//! Moving entities between slots, with all that belongs to them.
//!
//! A round of moves is `reserve_moves`, which can fail, then any number of `transfer_all` and `discard_dying`,
//! then `compact`. Until `compact`, no entity but those named changes its slot.
#![allow(unsafe_code)]

use arrayvec::ArrayVec;

use super::Storage;
use super::cluster::{Cluster, ClusterState, UNBORN};
use super::location::{ClusterId, Location};
use super::marks::NO_MARK;
use crate::base::error::Fallible;
use crate::base::host::WantedIds;
use crate::base::limits::SLOTS;
use crate::base::{bits, prefetch};
use crate::geometry::Solid;
use crate::schema::{ComponentId, Schema};

impl Storage {
    /// Gives a cluster the smallest block that holds `slots`. Its entities keep their slots.
    pub fn resize(&mut self, id: ClusterId, slots: usize) -> Fallible {
        self.clusters.resize(id, &self.tables, slots)
    }

    /// Prepares for some moves, and for this many committed entities in all to leave their slots.
    pub fn reserve_moves(
        &mut self,
        moves: &[(Location, ClusterId)],
        departures: usize,
    ) -> Fallible {
        if self.marks.iter().next().is_some() {
            moves.iter().try_for_each(|&(from, to)| self.admit_marks_of(from, to))?;
        }
        // Each leaves a hole, which another entity may move to fill.
        self.reserve_departures(2 * departures)
    }

    /// Appends each entity to a cluster that has room. One that changes its archetype takes only its ids and
    /// marks along, until `inherit`.
    pub fn transfer_all(&mut self, moves: &[(Location, ClusterId)]) {
        for some in moves.chunks(SLOTS) {
            let runs = some.chunk_by(|a, b| a.1 == b.1);
            // In a long run, the loops overlap their misses by themselves.
            if runs.clone().nth(3).is_some() {
                self.prefetch_moves(some);
            }
            for run in runs {
                let (id, first) = (run[0].1, self[run[0].1].len());
                self[id].set_len(first + run.len());
                match *run {
                    [(only, _)] => self.transfer([only].into_iter(), id.slot(first)),
                    _ => {
                        self[id].prefetch_ids(WantedIds::BOTH);
                        self.transfer(run.iter().map(|&(from, _)| from), id.slot(first))
                    }
                }
            }
        }
    }

    fn prefetch_moves(&self, moves: &[(Location, ClusterId)]) {
        for &(from, to) in moves {
            self[from.cluster()].prefetch();
            self[to].prefetch();
        }
        for &(from, to) in moves {
            let source = &self[from.cluster()];
            let columns = &self.tables[source.table()].columns;
            self[to].prefetch_slot(&self.tables[self[to].table()].columns, self[to].len());
            source.prefetch_slot(columns, from.slot());
            // The last entity will fill the hole.
            source.prefetch_slot(columns, source.len() - 1);
        }
    }

    #[inline(always)]
    fn transfer(&mut self, sources: impl Iterator<Item = Location> + Clone, first: Location) {
        let mut born = 0;
        for from in sources.clone() {
            match self[from.cluster()].state() {
                ClusterState::Live => self.vacated.insert(from),
                _ => born += 1,
            }
        }
        *self.population(first.cluster()) += born;
        self.shift(sources, first);
    }

    /// Gives some entities that have just been transferred from one table to another the values that they had.
    #[inline]
    pub fn inherit(&mut self, schema: &Schema, moves: &[[Location; 2]]) {
        let ends: ArrayVec<_, SLOTS> =
            moves.iter().map(|ends| ends.map(|at| (&self[at.cluster()], at.slot()))).collect();
        let tables @ [source, target] = ends[0].map(|(cluster, _)| &self.tables[cluster.table()]);
        let shared =
            schema.archetype(target.archetype).columns.iter().filter_map(|&(component, column)| {
                Some([schema.component(component).column(source.archetype)?, column])
            });
        // SAFETY: these are the tables' own columns, and `&mut self` keeps all else away.
        unsafe { Cluster::inherit(&ends, tables, shared) }
    }

    /// Follows `inherit`: gives an entity the values that are `given`, and its shape, unless there is a new one.
    #[inline]
    pub fn convert<'a>(
        &mut self,
        schema: &Schema,
        [from, to]: [Location; 2],
        given: impl Iterator<Item = (ComponentId, &'a [u8])>,
        shape: Option<Solid>,
    ) {
        let source = &self[from.cluster()];
        let kept = (shape.is_none() && self[to.cluster()].is_positioned())
            .then(|| source.solid(from.slot()));
        if source.state() == ClusterState::Live {
            *self.population(from.cluster()) -= 1;
            *self.population(to.cluster()) += 1;
        }
        if kept.is_none() {
            self.invalid.remove(to);
        }

        let target = &mut self.clusters[to.cluster().index()];
        let table = &self.tables[target.table()];
        for (id, value) in given {
            let Some(values) = target.values_mut(schema.component(id)) else { continue };
            values[to.slot() * value.len()..][..value.len()].copy_from_slice(value);
        }
        if let Some(solid) = shape.or(kept) {
            target.keep_shape(table, to.slot(), &solid);
        }
        for versioned in table.versioned.iter() {
            let mut versions =
                target.versions(table, versioned.component).expect("the table has it");
            versions.catch_up(to.bit());
            if versions.link(to.slot()) == UNBORN {
                self.unrecorded.insert(to);
            }
        }
    }

    /// Ends the dying entities and reservations.
    pub fn discard_dying(&mut self) {
        let mut dying =
            std::mem::replace(&mut self.dying, super::MaskSet::new(self.clusters.memory()));
        dying.drain(|id, slots| bits::ones(slots).for_each(|slot| self.discard(id.slot(slot))));
        self.dying = dying;
        self.despawns.clear();
    }

    fn discard(&mut self, location: Location) {
        if self[location.cluster()].state() == ClusterState::Live {
            *self.population(location.cluster()) -= 1;
            self.vacated.insert(location);
        }
        self.note_departure(location);
        self.carry_marks(location, None);
        self.records.retire(self.entity_at(location));
        self.deaths += 1;
    }

    /// Fills the holes from the end of each cluster, and shows each that shrank. The nursery is left
    /// as it is, to be closed.
    pub fn compact(&mut self, mut shrunk: impl FnMut(ClusterId)) {
        let unused = super::MaskSet::new(self.clusters.memory());
        let mut vacated = std::mem::replace(&mut self.vacated, unused);
        vacated.drain(|id, holes| {
            let len = self[id].len() - bits::count(holes);
            let stranded = self[id].mask() & !holes & !bits::first(len);
            for (from, to) in bits::ones(stranded).zip(bits::ones(holes)) {
                self.shift([id.slot(from)].into_iter(), id.slot(to));
            }
            self[id].set_len(len);
            shrunk(id);
        });
        self.vacated = vacated;
    }

    pub(super) fn population(&mut self, id: ClusterId) -> &mut usize {
        if self[id].is_positioned() { &mut self.positioned } else { &mut self.unpositioned }
    }

    /// The one place where entities change their slots. They go to those from `first` on.
    #[inline(always)]
    fn shift(&mut self, sources: impl Iterator<Item = Location> + Clone, first: Location) {
        if !self.journals.is_empty() {
            sources.clone().for_each(|from| self.note_departure(from));
        }
        let (clusters, mut copies) = (&*self.clusters, ArrayVec::<_, SLOTS>::new());
        let (target, mut any_live, mut any_marked) =
            (&clusters[first.cluster().index()], false, false);
        let columns = &*self.tables[target.table()].columns;
        for from in sources.clone() {
            let source = &clusters[from.cluster().index()];
            assert!(from.slot() < source.len());
            any_live |= source.state() == ClusterState::Live;
            any_marked |= source.first_mark != NO_MARK;
            source.prefetch_ids_of(from.slot());
            columns
                .iter()
                .take(4)
                .for_each(|&column| prefetch::line(source.value(column, from.slot())));
            copies.push((source, from.slot()));
        }
        assert!(first.slot() + copies.len() <= target.len());
        // After the nursery, capturing whole clusters anew is quicker than copying shapes.
        let is_alike = |(source, _): &(&Cluster, usize)| source.archetype() == target.archetype();
        let mut slot = first.slot();
        for run in copies.chunk_by(|a, b| is_alike(a) == is_alike(b)) {
            let is_whole = is_alike(&run[0]);
            let columns = if is_whole { columns } else { &[] };
            // SAFETY: the asserts, and `&mut self` keeps everything else away from the blocks.
            unsafe { target.copy(slot, run, columns, is_whole && any_live, 1) };
            slot += run.len();
        }
        let places = (first.0..).map(Location);
        for (to, &entity) in places.clone().zip(&target.entities()[first.slot()..][..copies.len()])
        {
            self.records.relocate(entity, to);
        }
        drop(copies);
        if any_marked || !self.invalid.is_empty() || !self.unrecorded.is_empty() {
            sources.zip(places).for_each(|(from, to)| self.carry_marks(from, Some(to)));
        }
    }
}
