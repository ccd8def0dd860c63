//! Garbage collection of tables that have been empty for a while, and of derived archetypes that no
//! table uses.

use super::World;
use crate::base::limits;
use crate::schema::ArchetypeId;

const ARCHETYPES: usize = limits::NAMES + limits::DERIVED;

impl World {
    /// Reclaims if there is much garbage, or if the uncommitted changes might otherwise reach the
    /// limit on derived archetypes.
    pub(super) fn reclaim_if_due(&mut self) {
        let requests = self.runtime.stages.all().iter().map(|stage| &stage.requests);
        let changes: usize =
            requests.filter(|it| !it.changes.is_empty()).map(|it| it.entities.len()).sum();
        let tables = &self.state.storage.tables;
        let derived = self.schema.derived_count();
        // A change may pass through archetypes that never get a table.
        let has_strays = derived > 2 * self.runtime.derived_in_use + tables.span() + 256;
        let is_near_limit = changes > 0 && derived > 0 && derived + changes > limits::DERIVED;
        if has_strays || is_near_limit || tables.is_sweep_due(self.state.histories.oldest_tick()) {
            self.reclaim();
        }
    }

    /// An archetype that a snapshot uses is kept.
    pub(super) fn reclaim(&mut self) {
        let Self { schema, state, runtime, .. } = self;
        state.storage.tables.sweep(state.histories.oldest_tick());
        let mut in_use = [0u64; ARCHETYPES.div_ceil(64)];
        let snapshots = runtime.snapshots.iter().filter_map(|(_, snapshot)| snapshot.0.as_deref());
        for tables in snapshots.chain([&*state]).map(|state| &state.storage.tables) {
            for id in tables.in_use().map(|table| usize::from(tables[table].archetype.0)) {
                in_use[id / 64] |= 1 << (id % 64);
            }
        }
        let is_in_use = |id: ArchetypeId| (in_use[usize::from(id.0) / 64] >> (id.0 % 64)) & 1 != 0;
        schema.reclaim(is_in_use);
        runtime.derived_in_use = schema.derived_count();
        // Free the pages of the reclaimed archetypes, whose ids will be reused for other row
        // layouts.
        let snapshots =
            runtime.snapshots.iter_mut().filter_map(|(_, snapshot)| snapshot.0.as_deref_mut());
        for state in snapshots.chain([state]) {
            state.storage.chunks.release_pages(|id| !is_in_use(id));
        }
    }
}
