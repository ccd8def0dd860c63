//! The tiers that one source, the painted boxes or the viewpoints, has claimed for cells.

use crate::base::error::Fallible;
use crate::base::memory::{Buffer, Memory};
use crate::base::mirror::mirror;
use crate::base::stamps::Stamps;
use crate::grid::{CellId, Cells};

pub const UNCLAIMED: u8 = u8::MAX;

#[derive(Clone, Copy)]
pub struct Claim {
    /// `Cell::serial`.
    serial: u32,
    round: u32,
    /// The viewpoint that last decided it, which is worth trying first.
    pub witness: u32,
    /// In this round, and in the one before.
    pub tier: u8,
    pub before: u8,
    is_listed: bool,
}

const NO_CLAIM: Claim =
    Claim { serial: 0, round: 0, witness: 0, tier: UNCLAIMED, before: UNCLAIMED, is_listed: false };

pub struct Claims {
    /// By cell.
    all: Buffer<Claim>,
    /// The cells that may have one. It has room for all.
    listed: Buffer<CellId>,
    round: u32,
    /// Whether the source has changed since the last round.
    pub is_stale: bool,
}

mirror!(Claims { all, listed, round, is_stale });

impl Claims {
    pub fn new(memory: Memory) -> Self {
        Self { all: memory.buffer(), listed: memory.buffer(), round: 1, is_stale: false }
    }

    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub fn clear(&mut self) {
        self.all.clear();
        self.listed.clear();
        self.is_stale = true;
    }

    pub fn cover(&mut self, cells: usize) -> Fallible {
        self.listed.reserve_total(cells)?;
        self.all.cover(cells, || NO_CLAIM)
    }

    #[inline(always)]
    pub fn tier(&self, cell: CellId) -> u8 {
        self.all.get(cell.0 as usize).map_or(UNCLAIMED, |claim| claim.tier)
    }

    /// The tier of a cell that it may not have looked at.
    pub fn known_tier(&self, cells: &Cells, cell: CellId) -> u8 {
        let claim =
            self.all.get(cell.0 as usize).filter(|claim| claim.serial == cells[cell].serial);
        claim.map_or(UNCLAIMED, |claim| claim.tier)
    }

    /// Follows `Grids::pack_cells`.
    pub fn pack(&mut self, old: &Cells) {
        let mut cells = (0..).map(CellId);
        self.all.retain(|_| cells.next().is_some_and(|cell| !old.members(cell).is_empty()));
        self.listed.clear();
        let listed = (0..).map(CellId).zip(self.all.iter()).filter(|(_, claim)| claim.is_listed);
        listed.for_each(|(cell, _)| self.listed.push_reserved(cell));
    }

    /// Whether it has ever looked at a cell.
    pub fn knows(&self, cells: &Cells, cell: CellId) -> bool {
        self.all[cell.0 as usize].serial == cells[cell].serial
    }

    /// The claim on a cell in this round, and whether that is new.
    #[inline(always)]
    pub fn open(&mut self, cells: &Cells, cell: CellId) -> (&mut Claim, bool) {
        let (claim, serial) = (&mut self.all[cell.0 as usize], cells[cell].serial);
        let is_new = (claim.serial, claim.round) != (serial, self.round);
        if is_new {
            if !claim.is_listed {
                self.listed.push_reserved(cell);
            }
            let before = if claim.serial == serial { claim.tier } else { UNCLAIMED };
            *claim = Claim {
                serial,
                round: self.round,
                tier: UNCLAIMED,
                before,
                is_listed: true,
                ..*claim
            };
        }
        (claim, is_new)
    }

    /// Runs a round in which every claim is made anew, and stamps the cells whose claims change.
    pub fn renew(&mut self, changes: &mut Stamps, claim_all: impl FnOnce(&mut Self)) {
        self.round = self.round.wrapping_add(1);
        claim_all(self);
        self.listed.retain(|cell| {
            let claim = &mut self.all[cell.0 as usize];
            if claim.round != self.round {
                claim.before = std::mem::replace(&mut claim.tier, UNCLAIMED);
            }
            if claim.tier != claim.before {
                changes.touch(cell.0 as usize);
            }
            claim.is_listed = claim.tier != UNCLAIMED;
            claim.is_listed
        });
        self.is_stale = false;
    }
}
