//! A thread's floating-point state: its exception masks and flags, its rounding mode, and whether
//! it flushes denormal numbers. Rust assumes the default state, and a host may have any.
#![allow(unsafe_code)]

pub use self::system::FloatState;

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod system {
    use std::arch::asm;

    /// MXCSR. Nothing here computes with the x87 unit.
    #[derive(Clone, Copy)]
    pub struct FloatState(u32);

    const FLAGS: u32 = 0x3f;
    const ALL_MASKED: u32 = 0x1f80;

    impl FloatState {
        /// Switches the thread to the default state, and returns the previous state.
        #[inline(always)]
        pub fn reset() -> Self {
            let mut found = 0u32;
            // SAFETY: the instruction stores four bytes to `found`.
            unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut found, options(nostack)) };
            if found & !FLAGS != ALL_MASKED {
                // SAFETY: this is the default state.
                unsafe { Self(ALL_MASKED | (found & FLAGS)).restore() };
            }
            Self(found)
        }

        /// # Safety
        /// Unless this is the default state, the thread must do no floating-point arithmetic in Rust
        /// until the next `reset`.
        #[inline(always)]
        pub unsafe fn restore(self) {
            // SAFETY: the value is a valid MXCSR. The caller promises the rest.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const self.0, options(nostack)) };
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod system {
    use std::arch::asm;

    /// FPCR, which is 0 by default, and FPSR. Writing either register is slow, so each is written
    /// only if it must change.
    #[derive(Clone, Copy)]
    pub struct FloatState {
        control: u64,
        flags: u64,
    }

    impl FloatState {
        #[inline(always)]
        fn read() -> Self {
            let (control, flags);
            // SAFETY: it only reads the two registers.
            unsafe {
                asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) flags, options(nostack));
            }
            Self { control, flags }
        }

        #[inline(always)]
        fn replace(self, present: Self) {
            // SAFETY: the values are valid. `reset` sets the default state, and the caller of
            // `restore` promises the rest.
            unsafe {
                if self.control != present.control {
                    asm!("msr fpcr, {}", in(reg) self.control, options(nostack));
                }
                if self.flags != present.flags {
                    asm!("msr fpsr, {}", in(reg) self.flags, options(nostack));
                }
            }
        }

        /// Switches the thread to the default state, and returns the previous state.
        #[inline(always)]
        pub fn reset() -> Self {
            let found = Self::read();
            Self { control: 0, ..found }.replace(found);
            found
        }

        /// # Safety
        /// Unless this is the default state, the thread must do no floating-point arithmetic in Rust
        /// until the next `reset`.
        #[inline(always)]
        pub unsafe fn restore(self) {
            self.replace(Self::read());
        }
    }
}

/// WebAssembly has no such state, and Ambit is packaged for no other processor.
#[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
mod system {
    #[derive(Clone, Copy)]
    pub struct FloatState;

    impl FloatState {
        pub fn reset() -> Self {
            Self
        }

        /// # Safety
        /// Always safe. It is `unsafe` to match the other processors.
        pub unsafe fn restore(self) {}
    }
}
