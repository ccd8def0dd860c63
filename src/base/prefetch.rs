//! Asking for memory ahead of its use. A frame finds little of a world still in the cache, and
//! chunks are too short for the processor to see a stream in them.

/// Asks for the cache line at an address, which need not be valid.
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

/// Asks for about `bytes` from an address on. It goes four lines at a time, to branch less.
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

/// Works through `items`, and shows each to `far` and then to `near` some steps before its turn.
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
    let (mut step, mut waiting) = (0, 0);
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
