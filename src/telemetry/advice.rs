//! Advice in words, with a suggested cell size.

use std::fmt;

use super::survey::Survey;
use crate::realms::Grid;

/// Another cell size is suggested only if the current size is off by more than this factor.
const TOLERANCE: f64 = 4.0;

pub struct Advice {
    survey: Survey,
    pub cell_size: f64,
}

impl Advice {
    pub fn new(survey: Survey) -> Self {
        let Grid { bounds, cell_size: present, .. } = survey.grid;
        let ideal = survey.needs.cell_size.map(|wanted| Grid::nearest_size(&bounds, Some(wanted)));
        let better =
            ideal.filter(|ideal| !(1.0 / TOLERANCE..=TOLERANCE).contains(&(ideal / present)));
        Self { survey, cell_size: better.unwrap_or(present) }
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Survey { entities, clamped, oversized, grid, needs, .. } = &self.survey;
        let present = grid.cell_size;
        let suggested = self.cell_size;
        if *entities == 0 {
            return write!(
                f,
                "The realm holds no positioned entity; spawn a typical load and commit first."
            );
        } else if needs.cell_size.is_none() && !needs.has_checkerboard {
            return write!(
                f,
                "No tier has a distance and there is no checkerboard, so any cell size suits these {entities} entities."
            );
        } else if suggested == present {
            write!(f, "The cell size of {present} suits these {entities} entities.")?;
        } else {
            let (verdict, cost) = match suggested > present {
                true => ("small", "many of them change their tiers"),
                false => ("large", "tiers and jobs take in much more than they need to"),
            };
            write!(
                f,
                "Cells of {present} are too {verdict}, so {cost}. Try a cell size of {suggested}, or leave it out."
            )?;
        }
        if clamped * 100 >= *entities {
            write!(f, " {clamped} entities are outside the bounds and crowd the edge cells. ")?;
            write!(f, "Widen the bounds: empty space costs nothing.")?;
        }
        if needs.has_checkerboard && oversized * 4 >= *entities {
            write!(
                f,
                " {oversized} entities are wider than a cell, so a checkerboard runs them in its serial phase."
            )?;
        }
        Ok(())
    }
}
