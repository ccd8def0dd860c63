//! The memory pools behind chunks. Each archetype has its own pools.
//!
//! A **page** is one allocation, divided into **blocks** of one size class. A block is the memory
//! of one chunk.
//!
//! ```text
//! | head 0 | head 1 | head 2 | pad | position 0, 1, 2 | velocity 0, 1, 2 | ... | pad |
//!   head:  | handles | user ids | revisions |
//! ```
//!
//! A page begins with the **head** of each block: its handles, its user ids and the revisions that
//! snapshots compare. Then comes one array per component, running through all of the page's blocks,
//! so that a system streams only the columns that it uses. Pages never move and are allocated
//! zeroed, so every byte is initialised. No result depends on which block a chunk has.
#![allow(unsafe_code)]

use std::alloc::Layout;
use std::ptr::NonNull;

use allocator_api2::alloc::Allocator;

use crate::base::error::{Fallible, OutOfMemory};
use crate::base::limits::ALIGNMENT;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::{Field, OVERREAD};

/// The size classes, in slots.
const CAPACITIES: [u8; 5] = [1, 4, 16, 32, 64];
const PAGE_BYTES: usize = 128 << 10;
const NONE: u32 = u32::MAX;

fn class(slots: usize) -> usize {
    CAPACITIES.partition_point(|&capacity| usize::from(capacity) < slots)
}

/// The sizes that determine the layout of an archetype's pages.
#[derive(Clone, Copy, PartialEq)]
pub struct RowLayout {
    /// The number of revisions in a block's head: one for each `Column::part`.
    pub parts: usize,
    /// The bytes of one row, summed over all columns.
    pub component_bytes: usize,
    /// The size of the component that holds the spatial field.
    pub spatial_bytes: usize,
}

impl RowLayout {
    /// The bytes of a block's handles, user ids and revisions.
    pub fn head_bytes(&self, capacity: usize) -> usize {
        16 * capacity + 8 * self.parts
    }
}

#[derive(Clone, Copy)]
pub struct Block {
    pub head: NonNull<u8>,
    /// The start of the page's first component array.
    pub columns: NonNull<u8>,
    pub page: u32,
    /// The slots in all blocks of the page, which is the length of each component array.
    pub page_slots: u16,
    /// The block's first slot, counted from the start of the page.
    pub first: u16,
    pub capacity: u8,
}

impl Block {
    pub const NONE: Self = Self {
        head: NonNull::<u64>::dangling().cast(),
        columns: NonNull::<u64>::dangling().cast(),
        page: NONE,
        page_slots: 0,
        first: 0,
        capacity: 0,
    };
}

// SAFETY: a block only holds addresses, and offers no safe way to read or write through them.
unsafe impl Sync for Block {}

struct Page {
    /// The page's first block. The heads of the others follow, `head_bytes` apart.
    block: Block,
    row: RowLayout,
    head_bytes: usize,
    layout: Layout,
    count: u32,
    /// The number of blocks in use.
    live: u32,
    /// The number of blocks that have ever been handed out.
    used: u32,
    /// The head of the free list. Each free block stores the position of the next in its first
    /// bytes.
    free: u32,
    /// The next page of its class that has room.
    next: u32,
    /// The number of entities in the page, as counted by `Pool::tally`.
    entities: usize,
    /// Whether the page is being emptied, and so must not hand out blocks.
    is_draining: bool,
}

impl Page {
    fn class(&self) -> usize {
        class(self.block.capacity.into())
    }

    fn has_room(&self) -> bool {
        self.live < self.count && !self.is_draining
    }

    fn block(&self, position: u32) -> Block {
        assert!(position < self.count);
        // SAFETY: the head is within the page.
        let head = unsafe { self.block.head.add(position as usize * self.head_bytes) };
        Block { head, first: position as u16 * u16::from(self.block.capacity), ..self.block }
    }
}

pub struct Pool {
    pages: Buffer<Option<Page>>,
    /// Every entry of `pages` before this position is `Some`.
    first_gap: usize,
    /// For each size class, the head of the linked list of pages that have room.
    with_room: [u32; CAPACITIES.len()],
    /// For each size class, the blocks in all pages. A new page has about half as many.
    block_counts: [u32; CAPACITIES.len()],
}

impl Pool {
    pub fn new(memory: Memory) -> Self {
        Self { pages: memory.buffer(), first_gap: 0, with_room: [NONE; _], block_counts: [0; _] }
    }

    fn page(&mut self, number: u32) -> &mut Page {
        self.pages[number as usize].as_mut().expect("a page outlives its blocks")
    }

    /// Allocates a block of the smallest size class that holds `slots` rows.
    pub fn take(&mut self, row: RowLayout, slots: usize) -> Fallible<Block> {
        let class = class(slots);
        if self.with_room[class] == NONE {
            self.add_page(row, class)?;
        }
        let page = self.page(self.with_room[class]);
        assert!(page.row == row, "a page was cut for another archetype");
        let block = page.block(page.free.min(page.used));
        match page.free {
            NONE => page.used += 1,
            // SAFETY: the block is on the free list, so `give` wrote the next position into its
            // head.
            _ => page.free = unsafe { block.head.cast().read() },
        }
        page.live += 1;
        if !page.has_room() {
            self.with_room[class] = page.next;
        }
        Ok(block)
    }

    /// Frees a block.
    ///
    /// # Safety
    /// The block must be from this pool, and nothing may use it again.
    pub unsafe fn give(&mut self, block: Block) {
        let page = self.page(block.page);
        let had_room = page.has_room();
        let position = block.first / u16::from(block.capacity);
        // SAFETY: a head has at least 16 aligned bytes.
        unsafe { block.head.cast().write(std::mem::replace(&mut page.free, position.into())) };
        page.live -= 1;
        if !had_room {
            self.offer(block.page);
        }
    }

    /// Adds a page to the list of its size class, if it has room.
    fn offer(&mut self, number: u32) {
        let page = self.page(number);
        if page.has_room() {
            let class = page.class();
            self.page(number).next = std::mem::replace(&mut self.with_room[class], number);
        }
    }

    fn offer_all(&mut self) {
        self.with_room = [NONE; _];
        for number in (0..self.pages.len()).rev() {
            if self.pages[number].is_some() {
                self.offer(number as u32);
            }
        }
    }

    #[cold]
    fn add_page(&mut self, row: RowLayout, class: usize) -> Fallible {
        let capacity = usize::from(CAPACITIES[class]);
        let head_bytes = row.head_bytes(capacity);
        let most = PAGE_BYTES / (head_bytes + capacity * row.component_bytes);
        // An odd count keeps the columns from starting in the same cache set.
        let count = (self.block_counts[class] as usize / 2).min(most) | 1;
        let heads = (count * head_bytes + OVERREAD).next_multiple_of(ALIGNMENT);
        let columns = count * capacity * row.component_bytes + Field::OVERREAD * row.spatial_bytes;
        let layout =
            Layout::from_size_align(heads + columns, ALIGNMENT).map_err(|_| OutOfMemory)?;
        self.first_gap +=
            self.pages[self.first_gap..].iter().take_while(|page| page.is_some()).count();
        self.pages.cover(self.first_gap + 1, || None)?;
        let head =
            self.pages.memory().allocate_zeroed(layout).map_err(|_| OutOfMemory)?.cast::<u8>();
        let block = Block {
            head,
            // SAFETY: the offset is within the layout.
            columns: unsafe { head.add(heads) },
            page: self.first_gap as u32,
            page_slots: (count * capacity) as u16,
            first: 0,
            capacity: capacity as u8,
        };
        self.pages[self.first_gap] = Some(Page {
            block,
            row,
            head_bytes,
            layout,
            count: count as u32,
            live: 0,
            used: 0,
            free: NONE,
            next: NONE,
            entities: 0,
            is_draining: false,
        });
        self.block_counts[class] += count as u32;
        self.offer(block.page);
        Ok(())
    }

    /// Counts the entities in a block, for `drain_sparse`.
    pub fn tally(&mut self, block: Block, entities: usize) {
        self.page(block.page).entities += entities;
    }

    /// If more than a third of the pool's slots are empty, marks each page that is more than a
    /// third empty as draining.
    pub fn drain_sparse(&mut self) {
        let waste = |page: &Page| 2 * i64::from(page.block.page_slots) - 3 * page.entities as i64;
        let is_sparse = self.pages.iter().flatten().map(waste).sum::<i64>() > 0;
        self.pages
            .iter_mut()
            .flatten()
            .for_each(|page| page.is_draining = is_sparse && waste(page) > 0);
        for page in self.pages.iter().flatten().filter(|page| page.is_draining) {
            self.block_counts[page.class()] -= page.count;
        }
        self.offer_all();
    }

    pub fn is_draining(&mut self, block: Block) -> bool {
        self.page(block.page).is_draining
    }

    /// Frees the empty pages, and ends any draining.
    pub fn release(&mut self) {
        self.block_counts = [0; _];
        let memory = self.pages.memory();
        for place in self.pages.iter_mut() {
            if let Some(page) = place.take_if(|page| page.live == 0) {
                // SAFETY: `add_page` allocated it with this layout, and none of its blocks is in
                // use.
                unsafe { memory.deallocate(page.block.head, page.layout) }
            } else if let Some(page) = place {
                page.entities = 0;
                page.is_draining = false;
                self.block_counts[page.class()] += page.count;
            }
        }
        self.pages
            .truncate(self.pages.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        self.pages.shrink_to(0);
        self.first_gap = 0;
        self.offer_all();
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        for page in self.pages.iter().flatten() {
            // SAFETY: `add_page` allocated it with this layout, and a pool is dropped only when no
            // chunk uses its blocks any more.
            unsafe { self.pages.memory().deallocate(page.block.head, page.layout) }
        }
    }
}

#[test]
fn blocks_never_overlap_and_empty_pages_go_back() {
    let row = RowLayout { parts: 2, component_bytes: 12, spatial_bytes: 12 };
    let mut pool = Pool::new(Memory::for_tests());
    let mut blocks = Vec::from_iter((0..600).map(|n| pool.take(row, 1 + n % 64).unwrap()));
    // SAFETY: the blocks are from the pool, and are forgotten.
    let give = |pool: &mut Pool, block| unsafe { pool.give(block) };
    blocks.drain(100..500).for_each(|block| give(&mut pool, block));
    pool.release();
    blocks.extend((0..300).map(|n| pool.take(row, 1 + n % 7).unwrap()));
    blocks.sort_unstable_by_key(|block| block.head);
    let end = |block: &Block| block.head.addr().get() + row.head_bytes(block.capacity.into());
    assert!(blocks.windows(2).all(|pair| end(&pair[0]) <= pair[1].head.addr().get()));
    blocks.into_iter().for_each(|block| give(&mut pool, block));
    pool.release();
    assert_eq!(pool.pages.bytes(), 0);
}
