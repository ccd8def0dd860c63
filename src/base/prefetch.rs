//! Software prefetching. Little of a world is still in the cache at the start of a frame, and
//! chunks are too short to trigger the processor's own prefetcher.

/// Prefetches the cache line at an address, which need not be valid.
#[inline(always)]
#[allow(unsafe_code)]
pub fn line<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above, for arm64.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}

/// Prefetches `bytes` from an address on, rounded up to four lines in order to branch less.
#[inline(always)]
pub fn run<T>(address: *const T, bytes: usize) {
    let mut at = 0;
    while at < bytes {
        for offset in [0, 64, 128, 192] {
            line(address.cast::<u8>().wrapping_add(at + offset));
        }
        at += 256;
    }
}

/// Calls `work` on each item, after calling `far` on it 16 steps earlier and `near` 8 steps
/// earlier. `far` can prefetch a header, and `near` the data that the header points to.
#[inline(always)]
pub fn pipeline<T: Copy, C>(
    context: &mut C,
    mut items: impl Iterator<Item = T>,
    far: impl Fn(&C, T),
    near: impl Fn(&C, T),
    mut work: impl FnMut(&mut C, T),
) {
    const DEPTH: usize = 16;
    let mut ring = [None; DEPTH];
    let mut step = 0;
    let mut waiting = 0;
    loop {
        let next = items.next();
        if let Some(item) = next {
            far(context, item);
            waiting += 1;
        } else if waiting == 0 {
            return;
        }
        if let Some(item) = ring[(step + DEPTH / 2) % DEPTH] {
            near(context, item);
        }
        if let Some(item) = std::mem::replace(&mut ring[step % DEPTH], next) {
            work(context, item);
            waiting -= 1;
        }
        step += 1;
    }
}
