//! The shared calls that read: components, descriptions, selections and queries.

use super::stage::Stage;
use super::{World, timed};
use crate::base::bits;
use crate::error::{At, Result, within};
use crate::host::{self, BytesOut, Input, Output, Results};
use crate::limits::DIMENSIONS;
use crate::query::{Call, Question};
use crate::schema::{ComponentId, FilterSpec};
use crate::storage::{ChunkBuffers, Dealer, Entity, Handles, Selection};
use crate::workers::Workers;

/// Reading the clock costs as much as a query, so one small batch in this many is timed.
const SAMPLE: u64 = 32;

pub struct Descriptions<'a> {
    pub dimension: usize,
    pub user_ids: Output<'a, u64>,
    pub archetypes: Output<'a, u32>,
    pub realms: Output<'a, u32>,
    pub partitions: Output<'a, u32>,
}

pub struct SelectionSpec<'a> {
    pub filter: FilterSpec<'a>,
    pub realm: Option<u32>,
    pub column_count: usize,
    /// The component of a column, and whether it is written.
    pub column: &'a dyn Fn(usize) -> Result<(u32, bool)>,
}

impl World {
    pub fn read(
        &self,
        component: ComponentId,
        handles: &mut Handles,
        values: BytesOut,
    ) -> Result<()> {
        self.check_holders(component, handles)?;
        self.storage.read(self.schema.component(component), handles, values);
        Ok(())
    }

    pub fn read_history(
        &self,
        component: ComponentId,
        tick: u64,
        handles: &mut Handles,
        values: BytesOut,
    ) -> Result<()> {
        let history = self.histories.reaching(&self.schema, component, tick)?;
        self.check_holders(component, handles)?;
        history.read(&self.storage, tick, handles, values)
    }

    pub fn list_changed(
        &self,
        component: ComponentId,
        tick: u64,
        out: &mut Results,
    ) -> Result<u64> {
        Ok(self.histories.reaching(&self.schema, component, tick)?.list_changed(
            &self.storage,
            tick,
            out,
        ))
    }

    pub fn describe(&self, handles: &mut Handles, mut out: Descriptions) -> Result<()> {
        within(
            "the number of dimensions (descriptions.dimension + 1)",
            out.dimension.saturating_add(1),
            DIMENSIONS,
        )?;
        handles.check(&self.storage.records)?;
        for (index, at) in handles.alive(&self.storage.records) {
            let cluster = &self.storage[at.cluster()];
            out.user_ids.set(index, cluster.user_id(at.slot()));
            out.archetypes.set(index, cluster.archetype.public());
            out.realms.set(index, cluster.realm);
            out.partitions.set(index, self.storage.tables[cluster.table].partitions[out.dimension]);
        }
        Ok(())
    }

    #[inline]
    fn assign_filter(&self, stage: &mut Stage, spec: &FilterSpec) -> Result<()> {
        stage.filter.assign(&self.schema, spec, std::iter::empty())?;
        Ok(stage.filter.learn(&self.storage.tables)?)
    }

    pub fn test(
        &self,
        stage: &mut Stage,
        filter: &FilterSpec,
        handles: &mut Handles,
        mut matches: Output<u8>,
    ) -> Result<()> {
        self.assign_filter(stage, filter)?;
        handles.check(&self.storage.records)?;
        (0..handles.len()).for_each(|index| matches.set(index, 0));
        for (index, at) in handles.alive(&self.storage.records) {
            matches.set(index, stage.filter.passes(&self.storage, at).into());
        }
        Ok(())
    }

    pub fn list_invalid(&self, out: &mut Results) -> u64 {
        let mut total = 0;
        for at in self.storage.invalid.locations() {
            out.set(total, self.storage.entity_at(at).0, self.storage.user_id_at(at));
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
        spec.realm
            .map_or(Ok(()), |realm| self.index.check_realm_or_none("selection.realm", realm))?;
        selection.realm = spec.realm;
        selection.written.clear();
        selection.columns.clear();
        for index in 0..spec.column_count {
            let (component, written) = (spec.column)(index)?;
            let component =
                self.schema.component_id(At::element("selection.columns", index), component)?;
            selection.written.push_if(written, component)?;
            selection.columns.push(component)?;
        }
        selection.update_tracking(&self.schema);
        let required = selection.columns.iter().map(|component| component.public());
        selection.filter.assign(&self.schema, &spec.filter, required)?;
        Ok(selection.filter.learn(&self.storage.tables)?)
    }

    pub fn select(
        &self,
        stage: &mut Stage,
        spec: &SelectionSpec,
        out: ChunkBuffers,
    ) -> Result<usize> {
        let Stage { selection, written, columns, .. } = stage;
        self.assign_selection(selection, spec)?;
        let mut dealer =
            Dealer::new((&self.schema, &self.storage), selection, out, (written, columns))?;
        selection.each(
            &self.storage,
            #[inline(always)]
            |id, cluster, slots| dealer.deal(id, cluster, slots, std::ptr::null()),
        );
        Ok(dealer.total)
    }

    pub fn list(&self, stage: &mut Stage, spec: &SelectionSpec, out: &mut Results) -> Result<u64> {
        self.assign_selection(&mut stage.selection, spec)?;
        let mut total = 0;
        fearless_simd::dispatch!(self.level, simd => stage.selection.each(
            &self.storage,
            #[inline(always)]
            |_, cluster, slots| {
                cluster.emit(simd, slots, out, host::index(total));
                total += bits::count(slots) as u64;
            }
        ));
        out.close(0, 0, total);
        Ok(total)
    }

    #[inline]
    pub fn query(
        &self,
        stage: &mut Stage,
        question: &Question,
        filter: &FilterSpec,
        ignore: Option<Input<Entity>>,
        out: &mut Results,
    ) -> Result<u64> {
        self.assign_filter(stage, filter)?;
        let weight = if question.len() as u64 >= SAMPLE {
            1
        } else {
            stage.small_batches += 1;
            if stage.small_batches % SAMPLE == 1 { stage.small_batches.min(SAMPLE) } else { 0 }
        };
        // Stages run on the host's own threads, which may be the very ones that the hook would use.
        let workers = if stage.is_root { &self.workers } else { &Workers::Alone };
        let call = Call { space: self.space(), workers, filter: &stage.filter, ignore };
        let (total, time) = timed(weight, || stage.queries.run(&call, question, out));
        stage.query_time += time;
        total
    }
}
