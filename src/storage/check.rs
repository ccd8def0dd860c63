//! The invariants of storage.

use super::{ClusterId, ClusterState, Storage};
use crate::base::error::{Result, ensure};

impl Storage {
    pub fn check(&self) -> Result<()> {
        let (mut positioned, mut unpositioned, mut waiting, mut live_clusters) = (0, 0, 0, 0);
        for (id, cluster) in (0..).map(ClusterId).zip(self.clusters.iter()) {
            for (slot, &entity) in cluster.entities().iter().enumerate() {
                let reserved =
                    cluster.state() == ClusterState::Nursery && self.records.is_reserved(entity);
                let found = self.records.find(entity) == Some(id.slot(slot));
                ensure(found || reserved, "a handle does not lead to its slot")?;
            }
            ensure(
                (cluster.state() == ClusterState::Free) == (cluster.len() == 0),
                "a cluster in use is empty",
            )?;
            live_clusters += usize::from(cluster.state() == ClusterState::Live);
            *match cluster.state() {
                ClusterState::Live if cluster.is_positioned() => &mut positioned,
                ClusterState::Live => &mut unpositioned,
                _ => &mut waiting,
            } += cluster.len();
        }
        let counted = (positioned, unpositioned) == (self.positioned, self.unpositioned);
        ensure(
            counted && positioned + unpositioned + waiting == self.records.in_use(),
            "entities are miscounted",
        )?;
        ensure(
            self.nursery.iter().map(|&id| self[id].len()).sum::<usize>() == waiting,
            "a spawn is lost",
        )?;

        for table in self.tables.ids() {
            for (position, &id) in (0..).zip(self.tables[table].clusters()) {
                ensure(
                    (self[id].table(), self[id].position) == (table, position)
                        && self[id].state() == ClusterState::Live,
                    "a table holds a strange cluster",
                )?;
                live_clusters -= 1;
            }
        }
        ensure(live_clusters == 0, "a cluster is in no table")?;
        for (mark, masks) in self.marks.iter() {
            let members: usize = masks.iter().map(|(_, mask)| crate::base::bits::count(mask)).sum();
            ensure(members == masks.members(), "a mark is miscounted")?;
            for (id, mask) in masks.iter() {
                ensure(mask & !self[id].mask() == 0, "a mark is on an empty slot")?;
                ensure(
                    self.marks_of(id).any(|(chained, _)| chained == mark),
                    "a mark would not follow its entity",
                )?;
            }
        }
        for (id, mask) in self.invalid.iter().chain(self.unrecorded.iter()) {
            ensure(mask & !self[id].mask() == 0, "a mark is on an empty slot")?;
        }
        ensure(self.vacated.is_empty(), "a round of moves was left unfinished")
    }
}
