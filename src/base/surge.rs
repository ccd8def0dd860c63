//! When to give back the scratch memory of a call that was far larger than those after it, such as
//! the commit that loads a level, or the first resolve.

/// A call that handles fewer entities needs too little to matter.
pub const LARGE: usize = 4096;

/// The quiet calls to wait for. The first large call is taken for a load. Each release lengthens the wait,
/// so that a game whose large calls keep coming soon keeps their memory.
const PATIENCE: [u32; 4] = [0, 64, 512, 4096];

#[derive(Clone, Default)]
pub struct Surge {
    peak: usize,
    quiet_calls: u32,
    releases: usize,
}

impl Surge {
    /// Notes how many entities a call handled, and returns whether to release.
    pub fn has_passed(&mut self, moved: usize) -> bool {
        self.peak = self.peak.max(moved);
        let is_quiet = self.peak >= LARGE && moved < self.peak / 8;
        self.quiet_calls = if is_quiet { self.quiet_calls + 1 } else { 0 };
        let has_passed = self.peak >= LARGE && self.quiet_calls >= PATIENCE[self.releases];
        if has_passed {
            *self =
                Self { releases: (self.releases + 1).min(PATIENCE.len() - 1), ..Self::default() };
        }
        has_passed
    }
}

#[test]
fn large_commits_that_keep_coming_soon_keep_their_memory() {
    let mut surge = Surge::default();
    let moved = |commit: usize| if commit.is_multiple_of(100) { 10_000 } else { 10 };
    let releases: Vec<_> = (0..10_000).filter(|&commit| surge.has_passed(moved(commit))).collect();
    assert_eq!(releases, [0, 164]);
}
