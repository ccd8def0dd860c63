//! Advice in words, with a suggested cell size.

use std::fmt;

use super::survey::{CELLS_IN_BLOCK, Survey};

/// The best number of entities in the median entity's cell, if they are all of one table.
const IDEAL: f64 = 800.0;

/// So few entities are quick in any grid.
const FEW: u64 = 200;

pub struct Advice {
    survey: Survey,
    crowding: f64,
    pub cell_size: f64,
}

/// Library roots may differ between platforms; halving an interval does not.
fn root(value: f64, degree: usize) -> f64 {
    let (mut below, mut above) = (0.0, value.max(1.0));
    for _ in 0..48 {
        let middle = (below + above) / 2.0;
        *if (0..degree).map(|_| middle).product::<f64>() < value {
            &mut below
        } else {
            &mut above
        } = middle;
    }
    above
}

/// Rounds to two digits.
fn round(size: f64) -> f64 {
    let mut unit = 1.0;
    while size >= 100.0 * unit {
        unit *= 10.0;
    }
    let mut parts = 1.0;
    while size * parts < 10.0 {
        parts *= 10.0;
    }
    (size * parts / unit).round() * unit / parts
}

impl Advice {
    pub fn new(survey: Survey) -> Self {
        // A cell that holds so few says little about density, but a block of such cells does.
        let crowding = match survey.in_cells.median() {
            few if few < 8.0 => few.min(survey.in_blocks.median() / CELLS_IN_BLOCK),
            many => many,
        };
        let present = survey.cell_size;
        // Each table has clusters of its own, which only larger cells fill.
        let wanted = IDEAL * root(survey.tables, 3);
        let ideal =
            (present.min(survey.span) * root(wanted / crowding, survey.axes)).min(survey.span);
        let worthwhile = survey.entities > FEW && (1e-90..1e90).contains(&ideal);
        let cell_size = if worthwhile && !(0.5..2.0).contains(&(ideal / present)) {
            round(ideal)
        } else {
            present
        };
        Self { survey, crowding, cell_size }
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Survey { entities, clamped, oversized, cell_size: present, .. } = self.survey;
        let Self { crowding, cell_size: suggested, .. } = *self;
        if entities == 0 {
            return write!(
                f,
                "The realm holds no positioned entity; spawn a typical load and commit first."
            );
        } else if suggested == present {
            write!(f, "The cell size of {present} suits these {entities} entities.")?;
        } else {
            let (verdict, cost) = match suggested > present {
                true => ("small", "chunks are nearly empty"),
                false => ("large", "each view looks at much that is out of its range"),
            };
            write!(
                f,
                "Cells of {present} are too {verdict}: a typical one holds {crowding:.1} entities, "
            )?;
            write!(f, "so {cost}. Try a cell size of {suggested}.")?;
        }
        if clamped > 0 && clamped * 100 >= entities {
            write!(f, " {clamped} entities are outside the bounds and crowd the edge cells. ")?;
            write!(f, "Widen the bounds: empty space costs nothing.")?;
        }
        if oversized > 0 && oversized * 4 >= entities {
            write!(
                f,
                " {oversized} entities are wider than a cell. They are filed on coarser levels, "
            )?;
            write!(
                f,
                "which every view also walks, and a checkerboard runs them in its serial phase."
            )?;
        }
        Ok(())
    }
}
