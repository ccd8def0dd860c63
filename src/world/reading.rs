//! The shared calls that read: components, descriptions, and selections.
#![allow(unsafe_code)]

use super::World;
use super::stage::Stage;
use crate::base::bits;
use crate::base::error::{At, Error, Result, within};
use crate::base::host::{self, BytesOut, Output, Results};
use crate::base::limits::DIMENSIONS;
use crate::schema::{ComponentId, FilterSpec};
use crate::storage::{
    ChunkBuffers, ChunkWriter, Filter, Handles, PastTick, Selection, SelectionSpec,
};

pub struct Descriptions<'a> {
    pub dimension: usize,
    pub user_ids: Output<'a, u64>,
    pub archetypes: Output<'a, u32>,
    pub realms: Output<'a, u32>,
    pub partitions: Output<'a, u32>,
}

impl World {
    pub fn read(
        &self,
        component: ComponentId,
        handles: &mut Handles,
        values: BytesOut,
    ) -> Result<()> {
        self.check_holders(component, handles)?;
        // SAFETY: the component is from this world's schema.
        unsafe { self.state.storage.read(self.schema.component(component), handles, values) };
        Ok(())
    }

    fn past_tick(&self, component: ComponentId, tick: u64) -> Result<PastTick<'_>> {
        let name = self.schema.label(component.public());
        let problem = "is not versioned; register it with a history";
        let history = self.state.histories.of(component).ok_or(Error::Named {
            kind: "component",
            name,
            problem,
        })?;
        history.at(&self.schema, tick)
    }

    pub fn read_history(
        &self,
        component: ComponentId,
        tick: u64,
        handles: &mut Handles,
        values: BytesOut,
    ) -> Result<()> {
        let past_tick = self.past_tick(component, tick)?;
        let storage = &self.state.storage;
        let entities = handles.entities;
        past_tick.read(storage, handles, values, |index| {
            let at = At::element("entities", index);
            let Some(location) = storage.records.find(entities.get(index)) else {
                return storage.records.refuse(at, entities.get(index));
            };
            let archetype = storage[location.chunk()].archetype();
            match self.schema.component(component).column(archetype) {
                Some(_) => Error::Unborn { at, tick },
                None => self.schema.missing_component(at, archetype, component),
            }
        })
    }

    pub fn list_changed(
        &self,
        component: ComponentId,
        tick: u64,
        out: &mut Results,
    ) -> Result<u64> {
        Ok(self.past_tick(component, tick)?.list_changed(&self.state.storage, out))
    }

    pub fn describe(&self, handles: &mut Handles, mut out: Descriptions) -> Result<()> {
        within(
            "the number of dimensions (descriptions.dimension + 1)",
            out.dimension.saturating_add(1),
            DIMENSIONS,
        )?;
        handles.check(&self.state.storage.records)?;
        for (index, at) in handles.alive(&self.state.storage.records) {
            let chunk = &self.state.storage[at.chunk()];
            out.user_ids.set(index, chunk.user_id(at.slot()));
            out.archetypes.set(index, self.schema.archetype(chunk.archetype()).public);
            out.realms.set(index, chunk.realm);
            out.partitions
                .set(index, self.state.storage.tables[chunk.table()].partitions[out.dimension]);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn assign_filter(&self, filter: &mut Filter, spec: &FilterSpec) -> Result<()> {
        filter.assign(&self.schema, spec, std::iter::empty())?;
        Ok(filter.learn(&self.state.storage.tables)?)
    }

    pub fn test(
        &self,
        stage: &mut Stage,
        filter: &FilterSpec,
        handles: &mut Handles,
        mut matches: Output<u8>,
    ) -> Result<()> {
        self.assign_filter(&mut stage.filter, filter)?;
        handles.check(&self.state.storage.records)?;
        (0..handles.len()).for_each(|index| matches.set(index, 0));
        for (index, at) in handles.alive(&self.state.storage.records) {
            matches.set(index, stage.filter.passes(&self.state.storage, at).into());
        }
        Ok(())
    }

    pub fn list_invalid(&self, out: &mut Results) -> u64 {
        let mut total = 0;
        for at in self.state.storage.flags.invalid.locations() {
            out.set(total, self.state.storage.entity_at(at).0, self.state.storage.user_id_at(at));
            total += 1;
        }
        out.close(0, 0, total);
        total
    }

    pub(super) fn assign_selection(
        &self,
        selection: &mut Selection,
        spec: &SelectionSpec,
    ) -> Result<()> {
        spec.realm.map_or(Ok(()), |realm| {
            self.state.realms.check_realm_or_none("selection.realm", realm)
        })?;
        selection.assign(&self.schema, spec)?;
        Ok(selection.filter.learn(&self.state.storage.tables)?)
    }

    pub fn select(
        &self,
        stage: &mut Stage,
        spec: &SelectionSpec,
        out: ChunkBuffers,
    ) -> Result<usize> {
        let Stage { selection, written, columns, written_components, .. } = stage;
        self.assign_selection(selection, spec)?;
        let mut writer =
            ChunkWriter::new(&self.schema, &self.state.storage, selection, out, written, columns)?;
        selection.each(
            &self.state.storage,
            #[inline(always)]
            |id, chunk, slots| writer.write(id, chunk, slots, std::ptr::null()),
        );
        written_components.extend(writer.written_components());
        Ok(writer.total)
    }

    pub fn list(&self, stage: &mut Stage, spec: &SelectionSpec, out: &mut Results) -> Result<u64> {
        self.assign_selection(&mut stage.selection, spec)?;
        let mut total = 0;
        fearless_simd::dispatch!(self.runtime.level, simd => stage.selection.each(
            &self.state.storage,
            #[inline(always)]
            |_, chunk, slots| {
                chunk.emit(simd, slots, out, host::index(total));
                total += bits::count(slots) as u64;
            }
        ));
        out.close(0, 0, total);
        Ok(total)
    }
}
