//! The patrol, by which the index heals. Each commit looks at a few more clusters, in a round over
//! all of them. It shrinks the extents of the realms, and takes up again any tidying that was dropped
//! for lack of memory. It stops when nothing has changed for some rounds.

use glam::Vec3A;

use super::Grids;
use super::cells::Cells;
use super::filing::cell_of;
use super::migration::Migration;
use super::realm::Realm;
use crate::base::error::Result;
use crate::base::wire::{Reader, Writer, sound};
use crate::geometry::RoughBox;
use crate::storage::{Cluster, ClusterId, ClusterState, Storage};

/// The steps that a commit takes at least.
const STROLL: usize = 16;

/// After a change: the rest of this round, one that may still have seen the old state, and a clean one.
const ROUNDS: u8 = 3;

/// In a hurry, a round takes this many commits.
const HURRY: usize = 16;

/// Where the patrol is. Only when it has seen every cluster does it go on to the realms.
#[derive(Clone, Copy)]
enum Stop {
    Cluster(usize),
    /// The realms before this position are yet to come.
    Realm(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Patrol {
    next: Stop,
    pub round: u64,
    /// How often it must yet come to the end of a round before it stops, and before it slows down.
    rounds: u8,
    hurried_rounds: u8,
}

impl Patrol {
    pub const NEW: Self = Self { next: Stop::Cluster(0), round: 1, rounds: 0, hurried_rounds: 0 };

    pub fn save(&self, out: &mut Writer) {
        let Self { next, rounds, hurried_rounds, round: _ } = *self;
        let (Stop::Cluster(position) | Stop::Realm(position)) = next;
        out.put((matches!(next, Stop::Realm(_)), position as u32, rounds, hurried_rounds));
    }

    pub fn load(input: &mut Reader) -> Result<Self> {
        let (is_at_realms, position, rounds, hurried_rounds): (bool, u32, u8, u8) = input.get()?;
        sound(rounds.max(hurried_rounds) <= ROUNDS, "the patrol has too many rounds")?;
        let stop = if is_at_realms { Stop::Realm } else { Stop::Cluster };
        Ok(Self { next: stop(position as usize), rounds, hurried_rounds, ..Self::NEW })
    }

    /// Whether the next survey of a realm counts on having seen one of its clusters already.
    pub fn has_passed(&self, realm: &Realm, id: ClusterId) -> bool {
        match self.next {
            Stop::Cluster(next) => id.index() < next,
            Stop::Realm(_) => realm.surveyed_in != self.round,
        }
    }

    /// Something is costing every query.
    pub fn hurry(&mut self) {
        (self.rounds, self.hurried_rounds) = (ROUNDS, ROUNDS);
    }

    /// A cluster is about to get another box.
    #[inline(always)]
    pub fn note_change(&mut self, realm: &Realm, cells: &Cells, cluster: &Cluster, new: &RoughBox) {
        self.rounds = ROUNDS;
        let (last, origin) = (realm.grid.last(0).as_vec3a(), realm.grid.frame.origin.as_vec3a());
        let tame = RoughBox { lo: -origin - 4.0, hi: last - origin + 5.0 };
        if !tame.contains(&realm.extent) {
            let old = cells.shelf(cell_of(cluster)).page(cluster.filing.lane as usize).get(0);
            let kept = RoughBox { lo: new.lo - Vec3A::ONE, hi: new.hi + Vec3A::ONE };
            if !tame.union(&kept).contains(&old) {
                self.hurry();
            }
        }
    }
}

impl Grids {
    /// `written` is the number of clusters that the commit has looked at anyway.
    pub(super) fn patrol(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        written: usize,
    ) {
        let (clusters, hurried) = (storage.clusters.span(), self.patrol.hurried_rounds > 0);
        let stops = clusters + self.realms.len();
        let steps = STROLL + written / 16 + if hurried { stops / HURRY } else { 0 };
        for _ in 0..steps.min(stops + 2) {
            self.patrol.next = match self.patrol.next {
                _ if self.patrol.rounds == 0 => return,
                Stop::Cluster(id) if id < clusters => {
                    self.revisit(storage, migration, ClusterId(id as u32), hurried);
                    Stop::Cluster(id + 1)
                }
                Stop::Cluster(_) => Stop::Realm(self.realms.len()),
                Stop::Realm(0) => {
                    self.patrol.rounds -= 1;
                    self.patrol.hurried_rounds = self.patrol.hurried_rounds.saturating_sub(1);
                    self.patrol.round += 1;
                    Stop::Cluster(0)
                }
                Stop::Realm(after) => {
                    let position = after.min(self.realms.len()) - 1;
                    self.realms.at_mut(position).end_survey(self.patrol.round);
                    Stop::Realm(position)
                }
            };
        }
    }

    fn revisit(
        &mut self,
        storage: &mut Storage,
        migration: &mut Migration,
        id: ClusterId,
        tidies: bool,
    ) {
        let cluster = &storage[id];
        if cluster.state() != ClusterState::Live {
            return;
        }
        if cluster.is_positioned() {
            let realm = self.realm_mut(cluster.realm);
            realm.surveyed = realm.surveyed.union(&realm.grid.frame.rough(&cluster.bounds));
        }
        if tidies && migration.shrunk.push(id).is_ok() && cluster.is_positioned() {
            self.note_disorder(storage, migration, id, true);
        }
    }
}

impl Realm {
    /// A realm that has changed its position may come up twice in one round.
    fn end_survey(&mut self, round: u64) {
        if std::mem::replace(&mut self.surveyed_in, round) != round {
            self.extent = std::mem::replace(&mut self.surveyed, RoughBox::EMPTY);
        }
    }
}
