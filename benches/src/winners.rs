//! The file of the settings that a sweep found best for each contender.

use anyhow::Result;
use xtask::shell;

pub const FILE: &str = "benches/winners.txt";

/// The lines of the file: comments, and a lane for each contender on each workload that it runs.
pub struct Winners(pub Vec<String>);

impl Winners {
    pub fn read() -> Result<Self> {
        Ok(Self(shell::read(FILE)?.lines().map(String::from).collect()))
    }

    /// The lanes of all who run a workload.
    pub fn all(&self, workload: &str) -> Vec<String> {
        self.0
            .iter()
            .filter(|line| parts(line).is_some_and(|(name, _)| name == workload))
            .cloned()
            .collect()
    }

    /// Ambit's lane on a workload, with its settings if it has any.
    pub fn ambit(&self, workload: &str) -> String {
        let listed = self.0.iter().find(|line| parts(line) == Some((workload, "ambit")));
        listed.cloned().unwrap_or_else(|| format!("{workload}/ambit"))
    }
}

/// The workload and the contender of a line that is a lane.
pub fn parts(line: &str) -> Option<(&str, &str)> {
    line.split(',').next().filter(|_| !line.starts_with('#'))?.split_once('/')
}
