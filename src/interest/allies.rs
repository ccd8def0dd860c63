//! The entities that have allies, listed so that an observer meets only those of its own teams and realms.

use arrayvec::ArrayVec;

use crate::base::bits;
use crate::error::Fallible;
use crate::memory::{Buffer, Memory};
use crate::schema::MarkId;
use crate::storage::{ClusterId, Storage};

/// Some slots of a cluster in a realm, which are the allies of each of some teams.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    realm: u32,
    teams: u64,
    id: ClusterId,
    slots: u64,
}

/// In rising order.
pub struct Allies(Buffer<Entry>);

impl Allies {
    pub fn new(memory: Memory) -> Self {
        Self(memory.buffer())
    }

    /// Lists the members of a mark in the slots that `roots` gives for a cluster.
    pub fn update(
        &mut self,
        storage: &Storage,
        mark: Option<MarkId>,
        roots: impl Fn(ClusterId) -> u64,
    ) -> Fallible {
        self.0.clear();
        let Some(mark) = mark.map(|mark| &storage.marks[mark]) else { return Ok(()) };
        for (id, _) in mark
            .iter()
            .filter(|&(id, _)| storage.is_committed(id.slot(0)) && storage[id].is_positioned())
        {
            let (marked, roots, mut entries) =
                (mark.find(id), roots(id), ArrayVec::<Entry, 64>::new());
            for team in bits::ones(mark.bits()).map(|bit| 1 << bit) {
                let slots = mark.having(marked, team) & roots;
                match entries.iter_mut().find(|entry| entry.slots == slots) {
                    Some(entry) => entry.teams |= team,
                    None => entries.extend((slots != 0).then(|| Entry {
                        realm: storage[id].realm,
                        teams: team,
                        id,
                        slots,
                    })),
                }
            }
            self.0.extend_from_slice(&entries)?;
        }
        self.0.sort_unstable();
        Ok(())
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Shows the allies of some teams in a realm.
    pub fn each(&self, realm: u32, teams: u64, mut visit: impl FnMut(ClusterId, u64)) {
        let mut rest = &self.0[self.0.partition_point(|entry| entry.realm < realm)..];
        while let Some(first) = rest.first().filter(|first| first.realm == realm) {
            let (alike, later) = rest.split_at(
                rest.partition_point(|entry| (entry.realm, entry.teams) == (realm, first.teams)),
            );
            if first.teams & teams != 0 {
                alike.iter().for_each(|entry| visit(entry.id, entry.slots));
            }
            rest = later;
        }
    }
}
