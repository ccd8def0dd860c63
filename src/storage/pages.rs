//! The memory of one table's clusters: pages, each cut into blocks of one size class.
//!
//! A page begins with each block's handles, user ids and committed shapes, which is all that a
//! query reads. Then comes one array per component, running through all of the page's blocks, so
//! that a system streams only the columns that it uses. Pages never move, and are zeroed at first,
//! so every byte of one can be read.
#![allow(unsafe_code)]

use std::alloc::Layout;
use std::ptr::NonNull;

use allocator_api2::alloc::Allocator;

use crate::error::{Fallible, OutOfMemory};
use crate::geometry::{Field, Kind, OVERREAD};
use crate::limits::ALIGNMENT;
use crate::memory::{Buffer, Memory};

/// The size classes, in slots.
const CAPACITIES: [u8; 7] = [1, 4, 8, 16, 32, 48, 64];
// A vector of 64 bytes that starts in a block of several slots ends before the next block's shapes.
const _: () = assert!(16 * CAPACITIES[1] >= 64);
const PAGE_BYTES: usize = 128 << 10;
const NONE: u32 = u32::MAX;

fn class(slots: usize) -> usize {
    CAPACITIES.partition_point(|&capacity| usize::from(capacity) < slots)
}

/// What one slot needs.
#[derive(Clone, Copy)]
pub struct Row {
    pub kind: Kind,
    pub component_bytes: usize,
    /// The size of the component that holds the spatial field.
    pub spatial_bytes: usize,
}

impl Row {
    /// The bytes of a block's handles, user ids and shapes.
    pub fn head_bytes(&self, capacity: usize) -> usize {
        (capacity * (16 + self.kind.bytes())).next_multiple_of(8)
    }
}

#[derive(Clone, Copy)]
pub struct Block {
    pub head: NonNull<u8>,
    pub columns: NonNull<u8>,
    /// Its position in its pool.
    pub index: u32,
    pub page_slots: u16,
    /// Its first slot among those of the page.
    pub first: u16,
    pub capacity: u8,
}

pub struct Pool {
    pages: Buffer<(NonNull<u8>, Layout)>,
    /// In memory order. `index` chains the free ones.
    blocks: Buffer<Block>,
    free: [u32; CAPACITIES.len()],
    made: [u32; CAPACITIES.len()],
}

// SAFETY: the pool owns its pages, and only hands out their addresses.
unsafe impl Sync for Pool {}

impl Pool {
    pub fn new(memory: Memory) -> Self {
        Self { pages: memory.buffer(), blocks: memory.buffer(), free: [NONE; _], made: [0; _] }
    }

    pub fn memory(&self) -> Memory {
        self.pages.memory()
    }

    /// The smallest block that holds `slots`.
    pub fn take(&mut self, row: Row, slots: usize) -> Fallible<Block> {
        let class = class(slots);
        if self.free[class] == NONE {
            self.add_page(row, class)?;
        }
        let index = self.free[class];
        let block = self.blocks[index as usize];
        self.free[class] = block.index;
        Ok(Block { index, ..block })
    }

    pub fn give(&mut self, block: Block) {
        let free = &mut self.free[class(block.capacity.into())];
        self.blocks[block.index as usize].index = std::mem::replace(free, block.index);
    }

    #[cold]
    fn add_page(&mut self, row: Row, class: usize) -> Fallible {
        let capacity = usize::from(CAPACITIES[class]);
        let head_bytes = row.head_bytes(capacity);
        let most = PAGE_BYTES / (head_bytes + capacity * row.component_bytes);
        // An odd count keeps the columns from starting in the same cache set.
        let count = (self.made[class] as usize / 2).min(most) | 1;
        let heads = (count * head_bytes + OVERREAD).next_multiple_of(ALIGNMENT);
        let columns = count * capacity * row.component_bytes + Field::OVERREAD * row.spatial_bytes;
        let layout =
            Layout::from_size_align(heads + columns, ALIGNMENT).map_err(|_| OutOfMemory)?;
        self.pages.reserve(1)?;
        self.blocks.reserve(count)?;
        let page = self.memory().allocate_zeroed(layout).map_err(|_| OutOfMemory)?.cast::<u8>();
        self.pages.push_reserved((page, layout));
        self.free[class] = self.blocks.len() as u32;
        self.made[class] += count as u32;
        for position in 0..count {
            // SAFETY: both offsets are within the layout.
            let (head, columns) = unsafe { (page.add(position * head_bytes), page.add(heads)) };
            self.blocks.push_reserved(Block {
                head,
                columns,
                index: if position + 1 < count { self.blocks.len() as u32 + 1 } else { NONE },
                page_slots: (count * capacity) as u16,
                first: (position * capacity) as u16,
                capacity: capacity as u8,
            });
        }
        Ok(())
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        for &(page, layout) in self.pages.iter() {
            // SAFETY: `add_page` allocated it so, and a pool is dropped only with no cluster in it
            // or together with them all.
            unsafe { self.memory().deallocate(page, layout) }
        }
    }
}
