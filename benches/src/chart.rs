//! The races against peers as an SVG chart: a panel of bars for each, on a scale of its own.

use std::fmt::Write;

use anyhow::{Result, ensure};

use crate::figure::{Figure, Time};
use crate::report::number;
use crate::rows::Row;

const COLUMNS: usize = 3;
const MARGIN: usize = 20;
const PANEL_WIDTH: usize = 290;
const LABEL_WIDTH: usize = 96;
const LONGEST_BAR: f64 = 136.0;
const LINE: usize = 20;

const STYLE: &str = "text{font:12px Helvetica,Arial,sans-serif;fill:#444}\
    .title{font-size:13px;font-weight:bold;fill:#111}.ambit text{font-weight:bold;fill:#1559b7}\
    .ambit rect{fill:#1f6feb}.peer rect{fill:#b4bcc6}";

fn title(workload: &str) -> &str {
    match workload {
        "field" => "100k movers, 10k radius queries",
        "server" => "100k movers, interest for 1,000",
        "server-small" => "10k movers, interest for 200",
        "towns" => "100k in crowds, 10k radius queries",
        "nearest" => "10k nearest-8 queries alone",
        "mixed-box" => "100k shapes, 10k box queries",
        "mixed-ray" => "100k shapes, 10k rays",
        "mixed-frustum" => "100k shapes, 100 frusta",
        "spawn" => "Indexing 100k new points",
        other => other,
    }
}

fn panel(svg: &mut String, (x, y): (usize, usize), workload: &str, times: &[Time]) -> Result<()> {
    writeln!(
        svg,
        r#"<g transform="translate({x} {y})"><text class="title">{}</text>"#,
        title(workload)
    )?;
    let slowest = times.iter().map(|time| time.ms).fold(0.0, f64::max);
    for (line, Time { label, ms }) in times.iter().enumerate() {
        let class = if line == 0 { "ambit" } else { "peer" };
        let width = (ms / slowest * LONGEST_BAR).max(1.0);
        write!(
            svg,
            r#"<g class="{class}" transform="translate({LABEL_WIDTH} {})">"#,
            (line + 1) * LINE + 2
        )?;
        write!(svg, r#"<text x="-8" text-anchor="end">{label}</text>"#)?;
        write!(svg, r#"<rect y="-11" width="{width:.1}" height="14" rx="1"/>"#)?;
        writeln!(svg, r#"<text x="{:.1}">{}</text></g>"#, width + 6.0, number(*ms))?;
    }
    Ok(writeln!(svg, "</g>")?)
}

pub fn draw(figures: &[(&Row, Figure)]) -> Result<String> {
    let mut races: Vec<_> = figures.iter().filter_map(|(_, figure)| figure.race.as_ref()).collect();
    races.dedup_by_key(|(workload, _)| workload);
    ensure!(!races.is_empty(), "--svg draws the rows that race against peers, and none was run");

    let mut body = String::new();
    let mut y = MARGIN + 12;
    for shelf in races.chunks(COLUMNS) {
        for (column, (workload, times)) in shelf.iter().enumerate() {
            panel(&mut body, (MARGIN + column * PANEL_WIDTH, y), workload, times)?;
        }
        y += (shelf.iter().map(|(_, times)| times.len()).max().unwrap_or(0) + 2) * LINE;
    }
    let (width, height) = (2 * MARGIN + COLUMNS * PANEL_WIDTH, y + MARGIN);
    let cpu = crate::build::cpu().replace(['&', '<'], " ");
    Ok(format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}">
<style>{STYLE}</style>
<rect width="{width}" height="{height}" rx="6" fill="#fff"/>
{body}<text x="{MARGIN}" y="{y}">Milliseconds per tick on one thread; shorter is better. {cpu}.</text>
</svg>
"##
    ))
}
