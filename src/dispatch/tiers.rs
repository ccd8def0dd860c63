//! `Tiers` holds the world's tier settings: the configuration, viewpoints, painted boxes and
//! sleeping realms. `assignment` and `grouping` add the methods that apply them.

use glam::DVec3;

use super::cells::{Cell, Cells, NO_TIER};
use super::config::{NEVER, TierConfig, TiersSpec};
use super::grouping::REVIEW;
use super::viewpoints::Viewpoints;
use crate::base::error::{Error, Result};
use crate::base::host::Input;
use crate::base::limits::TIERS;
use crate::base::memory::{Buffer, DenseMap, Memory};
use crate::base::mirror::mirror;
use crate::base::wire::{Reader, Writer, sound};
use crate::geometry::Aabb;
use crate::geometry::batch::{Batch, Boxes, Points};
use crate::realms::{CellKey, Realms};
use crate::storage::{Chunk, ChunkState, Storage, Table, TableCursor};

#[derive(Clone, Copy, PartialEq)]
pub enum Sleep {
    Never,
    Unwatched,
    Always,
}

/// The sleep state of a realm.
#[derive(Clone, Copy)]
struct Sleeper {
    setting: Sleep,
    is_asleep: bool,
    /// Used only within `update_sleep`, as is `has_changed`.
    is_watched: bool,
    has_changed: bool,
}

impl Sleeper {
    const AWAKE: Self =
        Self { setting: Sleep::Never, is_asleep: false, is_watched: false, has_changed: false };
}

pub struct Tiers {
    pub(super) config: TierConfig,
    /// The viewpoints as the host gave them, each with its realm.
    pub(super) points: Buffer<(u32, DVec3)>,
    /// The viewpoints as of the last advance, with their coordinates on flat axes set to 0.
    pub(super) measured: Buffer<(u32, DVec3)>,
    pub(super) viewpoints: Viewpoints,
    pub(super) has_new_viewpoints: bool,
    /// The sum, over all advances, of the longest step of any viewpoint. No viewpoint has moved
    /// further than this has grown, apart from jumps.
    pub(super) travel: f64,
    pub(super) boxes: Buffer<(u32, Aabb, u8)>,
    pub(super) has_new_paint: bool,
    sleepers: DenseMap<u32, Sleeper>,
    pub(super) is_sleep_stale: bool,
    pub cells: Cells,
    /// The tables whose grouping has been decided.
    pub(super) classified: TableCursor,
    /// Whether the automatic cell sizes are up to date.
    pub(super) is_resized: bool,
    /// The number of entities in the cells when the tile sizes were last reviewed.
    pub(super) reviewed: usize,
    /// The commits until the next review.
    pub(super) until_review: u16,
    /// Scratch for a review: each cell's realm, Morton code and entity count.
    pub(super) cell_counts: Buffer<(u32, u64, u32)>,
    /// When this changes, schedules check all their chunks again. It is never 0.
    pub(super) revision: u64,
}

mirror!(Tiers {
    config,
    points,
    measured,
    viewpoints as manual,
    has_new_viewpoints,
    travel,
    boxes,
    has_new_paint,
    sleepers,
    is_sleep_stale,
    cells,
    classified,
    is_resized,
    reviewed,
    until_review,
    cell_counts as scratch,
    revision,
});

impl Tiers {
    pub fn new(memory: Memory) -> Self {
        Self {
            config: TierConfig::plain(),
            points: memory.buffer(),
            measured: memory.buffer(),
            viewpoints: Viewpoints::new(memory),
            has_new_viewpoints: false,
            travel: 0.0,
            boxes: memory.buffer(),
            has_new_paint: false,
            sleepers: DenseMap::new(memory),
            is_sleep_stale: false,
            cells: Cells::new(memory),
            classified: TableCursor::default(),
            is_resized: true,
            reviewed: 0,
            until_review: REVIEW,
            cell_counts: memory.scratch().buffer(),
            revision: 1,
        }
    }

    /// Whether different cells can be in different tiers.
    pub(super) fn goes_by_place(&self) -> bool {
        self.config.periods.len() > 1 && !(self.config.ranges.is_empty() && self.boxes.is_empty())
    }

    pub fn trim(&mut self) {
        self.viewpoints = self.viewpoints.blank();
    }

    pub fn configure(&mut self, spec: &TiersSpec) -> Result<()> {
        let config = TierConfig::new(spec)?;
        if self.boxes.iter().any(|&(_, _, tier)| usize::from(tier) >= config.periods.len()) {
            let problem = "leaves out a tier that a box is painted with; paint anew first";
            return Err(Error::State { at: "desc.count".into(), problem });
        }
        self.config = config;
        // Forget the results for the old tiers, so that they do not act as hysteresis.
        for (_, cell) in self.cells.all.iter_mut() {
            *cell = Cell { entities: cell.entities, ..Cell::new(cell.tier) };
        }
        self.cells.has_new = true;
        self.revision += 1;
        self.note_new_schedules();
        Ok(())
    }

    pub fn set_viewpoints(&mut self, realms: &Realms, points: &Points) -> Result<()> {
        let count = points.realms.len();
        realms.check_spaces(points.realms)?;
        (0..count).try_for_each(|at| points.get(at).map(drop))?;
        self.points.reserve_total(count)?;
        self.points.clear();
        self.points.extend((0..count).map(|at| (points.realms.get(at), points.checked(at))))?;
        self.has_new_viewpoints = true;
        Ok(())
    }

    pub fn paint(&mut self, realms: &Realms, boxes: &Boxes, tiers: Input<u32>) -> Result<()> {
        realms.check_spaces(boxes.realms)?;
        (0..tiers.len()).try_for_each(|at| boxes.get(at).map(drop))?;
        if let Some(at) = tiers.iter().position(|tier| tier as usize >= self.config.periods.len()) {
            return Err(Error::element(
                "tiers",
                at,
                "is not the index of a tier; configure the tiers first",
            ));
        }
        self.boxes.reserve_total(tiers.len())?;
        if self.boxes.is_empty() != (tiers.len() == 0) {
            self.classified = TableCursor::default();
        }
        self.boxes.clear();
        self.boxes.extend(
            (0..tiers.len())
                .map(|at| (boxes.realms.get(at), boxes.checked(at), tiers.get(at) as u8)),
        )?;
        self.has_new_paint = true;
        Ok(())
    }

    pub fn set_sleep(&mut self, realms: &Realms, realm: u32, sleep: Sleep) -> Result<()> {
        realms.all.get(realm)?;
        self.sleepers.get_or_add(realm, || Sleeper::AWAKE)?.setting = sleep;
        self.is_sleep_stale = true;
        Ok(())
    }

    pub fn config(&self) -> &TierConfig {
        &self.config
    }

    pub fn viewpoints(&self) -> &[(u32, DVec3)] {
        &self.points
    }

    /// The painted boxes, each with its realm and tier.
    pub fn boxes(&self) -> &[(u32, Aabb, u8)] {
        &self.boxes
    }

    pub fn sleep(&self, realm: u32) -> Sleep {
        self.sleepers.get(realm).map_or(Sleep::Never, |sleeper| sleeper.setting)
    }

    /// The tier that a cell was last given, or else the default.
    pub fn of(&self, realm: u32, key: CellKey) -> usize {
        let cell =
            self.cells.all.get((realm, key)).filter(|cell| !cell.is_new && self.goes_by_place());
        cell.map_or(self.config.default, |cell| cell.tier).into()
    }

    /// The period of a chunk's entities, for each tier that their bucket may have.
    #[inline]
    pub(super) fn periods(&self, chunk: &Chunk, table: &Table) -> [u32; TIERS] {
        let periods = &self.config.periods;
        if self.sleepers.get(chunk.realm).is_some_and(|sleeper| sleeper.is_asleep) {
            [NEVER; _]
        } else if table.grouping.by_tier {
            std::array::from_fn(|tier| periods.get(tier).copied().unwrap_or(NEVER))
        } else if chunk.is_positioned() {
            [periods[usize::from(self.config.default)]; _]
        } else {
            [periods.iter().copied().fold(NEVER, u32::min); _]
        }
    }

    /// Puts realms to sleep or wakes them, and marks their chunks as changed.
    pub(super) fn update_sleep(&mut self, storage: &mut Storage, realms: &Realms) {
        if self.sleepers.is_empty() {
            return;
        }
        for &(realm, _) in self.points.iter() {
            self.sleepers.get_mut(realm).into_iter().for_each(|sleeper| sleeper.is_watched = true);
        }
        let mut any_has_changed = false;
        for (_, sleeper) in self.sleepers.iter_mut() {
            let is_asleep = sleeper.setting == Sleep::Always
                || (sleeper.setting == Sleep::Unwatched && !sleeper.is_watched);
            *sleeper = Sleeper {
                is_asleep,
                is_watched: false,
                has_changed: is_asleep != sleeper.is_asleep,
                ..*sleeper
            };
            any_has_changed |= sleeper.has_changed;
        }
        for (id, chunk) in storage.chunks.iter().enumerate().take_while(|_| any_has_changed) {
            if chunk.state() == ChunkState::Live
                && self.sleepers.get(chunk.realm).is_some_and(|it| it.has_changed)
            {
                storage.changes.touch(id);
            }
        }
        self.sleepers
            .retain(|id, sleeper| sleeper.setting != Sleep::Never && realms.all.find(id).is_some());
    }

    /// Each cell's `viewed` tier is saved, because hysteresis depends on it. Its `painted` tier is
    /// recomputed after a load.
    pub fn save(&self, out: &mut Writer, realms: &Realms) -> Result<()> {
        let Self {
            config,
            points,
            boxes,
            cells,
            reviewed,
            until_review,
            sleepers: _,
            // These are derived from the saved fields, or are caches.
            measured: _,
            viewpoints: _,
            has_new_viewpoints: _,
            travel: _,
            has_new_paint: _,
            is_sleep_stale: _,
            classified: _,
            is_resized: _,
            cell_counts: _,
            revision: _,
        } = self;
        config.save(out);
        out.list(points.iter().copied());
        out.list(boxes.iter().copied());
        realms.all.iter().for_each(|&(id, _)| out.put(self.sleep(id) as u8));
        out.put((*reviewed as u32, *until_review));
        out.sorted(
            cells.all.iter().map(|&((realm, key), cell)| (realm, key, cell.tier, cell.viewed)),
            |&cell| cell,
        )
    }

    /// Loads into a newly created `Tiers`. Format 1 stores one `viewed` tier for each of
    /// `old_cells`.
    pub fn load(
        &mut self,
        input: &mut Reader,
        realms: &Realms,
        old_cells: &[(u32, CellKey)],
    ) -> Result<()> {
        self.config = TierConfig::load(input)?;
        let is_tier = |tier: u8| usize::from(tier) < self.config.periods.len();
        let points = input.list::<(u32, DVec3)>()?;
        sound(points.clone().all(|(_, point)| point.is_finite()), "a viewpoint is invalid")?;
        self.points.extend(points)?;
        input.extend(&mut self.boxes, |(realm, bounds, tier): (u32, Aabb, u8)| {
            let is_valid = is_tier(tier) && bounds.is_valid();
            sound(is_valid, "a painted box is invalid").map(|()| (realm, bounds, tier))
        })?;
        for &(id, _) in realms.all.iter() {
            if let Some(sleep) =
                input.choice(&[None, Some(Sleep::Unwatched), Some(Sleep::Always)])?
            {
                self.sleepers.get_or_add(id, || Sleeper { setting: sleep, ..Sleeper::AWAKE })?;
            }
        }
        let mut add = |(realm, key, tier, viewed): (u32, CellKey, u8, u8)| -> Result<()> {
            let is_cell = realms.all.find(realm).is_some_and(|realm| realm.grid.has(key));
            // `tier` may be out of range, if the tiers were configured just before the save.
            sound(
                is_cell && tier != NO_TIER && (viewed == NO_TIER || is_tier(viewed)),
                "a cell is unknown, or has an unknown tier",
            )?;
            self.cells.all.get_or_add((realm, key), || Cell { viewed, ..Cell::new(tier) })?;
            Ok(())
        };
        if input.format == 1 {
            let claims = input.bytes(old_cells.len())?.iter().zip(old_cells);
            claims
                .filter(|&(&viewed, _)| viewed != NO_TIER)
                .try_for_each(|(&viewed, &(realm, key))| add((realm, key, viewed, viewed)))?;
        } else {
            let (reviewed, until_review): (u32, u16) = input.get()?;
            self.reviewed = (reviewed as usize).min(crate::base::limits::ENTITIES);
            self.until_review = until_review;
            input.list()?.try_for_each(add)?;
        }
        self.cells.is_stale = true;
        self.has_new_viewpoints = true;
        self.has_new_paint = true;
        self.is_resized = false;
        Ok(())
    }
}
