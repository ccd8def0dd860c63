//! Realms in saves.

use glam::DVec3;

use super::{CellKey, Grid, Realm, Realms};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::memory::Buffer;
use crate::base::wire::{Reader, Writer, sound};
use crate::storage::{ChunkId, ChunkState, NO_REALM, Storage};

const INVALID: &str = "a grid is invalid";

impl Realms {
    pub fn save(&self, out: &mut Writer) -> Result<()> {
        let Self { all, destroy_queue: _, plane: _ } = self;
        all.save(
            out,
            |out, Realm { grid, has_grid, tile_shift, is_destroy_queued: _, counts: _ }| {
                out.put((*has_grid, grid.bounds, grid.cell_size));
                out.put((grid.is_automatic, *tile_shift));
                Ok(())
            },
        )
    }

    /// Loads the realms. For format 1, it also fills `old_cells` with the realm and key of each
    /// saved cell, which loading the tiers needs.
    pub fn load(
        &mut self,
        mut input: Reader,
        storage: &Storage,
        old_cells: &mut Buffer<(u32, CellKey)>,
    ) -> Result<()> {
        // Apart from its grids and cells, the format 1 data in this section is unused and is
        // skipped.
        if input.format == 1 {
            input.bytes(7)?;
        }
        self.all.load(&mut input, limits::REALMS + 1, Realm::load)?;
        let has_first = self.all.first().is_some_and(|&(id, _)| id == 0);
        sound(
            has_first && self.all[1..].iter().all(|(_, realm)| realm.has_grid),
            "a realm is missing, or has no grid",
        )?;
        for chunk in storage.chunks.iter().filter(|chunk| chunk.state() == ChunkState::Live) {
            let is_known = match chunk.is_positioned() {
                true => self.is_space(chunk.realm),
                false => chunk.realm == NO_REALM || self.all.find(chunk.realm).is_some(),
            };
            sound(is_known, "a group is in no realm")?;
        }
        if input.format > 1 {
            return input.finish();
        }
        for _ in 0..input.count(17)? {
            let key = input.get()?;
            let mut members = input.list::<(ChunkId, f32)>()?;
            let chunk = members.next().and_then(|(id, _)| storage.chunks.get(id.index()));
            old_cells.push((chunk.ok_or(Error::Damaged("a cell is empty"))?.realm, key))?;
        }
        Ok(())
    }
}

impl Realm {
    fn load(input: &mut Reader) -> Result<Self> {
        let (has_grid, [min, max], cell_size): (bool, [DVec3; 2], f64) = input.get()?;
        let grid = has_grid.then(|| Grid::new(min, max, cell_size)).transpose();
        let mut realm = Self::new(grid.map_err(|error| error.in_save(INVALID))?);
        if input.format == 1 {
            input.bytes(50)?;
        } else {
            (realm.grid.is_automatic, realm.tile_shift) = input.get()?;
        }
        sound(realm.tile_shift <= realm.grid.coordinate_bits(), INVALID).map(|()| realm)
    }
}
