//! When to give back the scratch memory of a commit that was far larger than those after it, such as
//! the one that loads a level.

/// A commit that moves fewer entities needs too little to matter.
pub const LARGE: usize = 4096;

/// The quiet commits to wait for. The first large commit is taken for a load. Each release lengthens the wait, so that a game whose large commits
/// keep coming soon keeps their memory.
const PATIENCE: [u32; 4] = [0, 64, 512, 4096];

#[derive(Default)]
pub struct Surge {
    peak: usize,
    quiet_commits: u32,
    releases: usize,
}

impl Surge {
    /// Notes how many entities a commit moved, and returns whether to release.
    pub fn has_passed(&mut self, moved: usize) -> bool {
        self.peak = self.peak.max(moved);
        let is_quiet = self.peak >= LARGE && moved < self.peak / 8;
        self.quiet_commits = if is_quiet { self.quiet_commits + 1 } else { 0 };
        let has_passed = self.peak >= LARGE && self.quiet_commits >= PATIENCE[self.releases];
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
