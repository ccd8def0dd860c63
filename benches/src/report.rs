//! Printing the figures as aligned text, as Markdown or as JSON.

use serde::Serialize;

use crate::build;
use crate::figure::Figure;
use crate::floor::Floor;
use crate::race::Lane;
use crate::rows::{Row, Target};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Format {
    #[default]
    Text,
    Markdown,
    Json,
}

/// Three significant digits, or a whole number.
pub fn number(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{value:.decimals$}")
}

/// Prints a heading and its rows, unless there are none.
fn table<const N: usize>(format: Format, heading: [&str; N], rows: Vec<[String; N]>) {
    if rows.is_empty() {
        return;
    }
    let mut lines = vec![heading.map(String::from)];
    lines.extend((format == Format::Markdown).then(|| heading.map(|_| "---".into())));
    lines.extend(rows);
    let width =
        |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    println!();
    for line in &lines {
        if format == Format::Markdown {
            println!("| {} |", line.join(" | "));
        } else {
            let cells = line.iter().enumerate().map(|(at, cell)| format!("{cell:0$}  ", width(at)));
            println!("{}", cells.collect::<String>().trim_end());
        }
    }
}

fn verdict(row: &Row, figure: &Figure) -> &'static str {
    match figure.value {
        None => "not measured",
        Some(_) if matches!(row.target, Target::Reported) => "",
        Some(value) if !row.target.is_met(value) => "MISSED",
        Some(value) if row.goal.is_some_and(|goal| value < goal) => "met, not the goal",
        Some(_) => "met",
    }
}

fn figure_tables(format: Format, figures: &[(&Row, Figure)], code: impl Fn(&str) -> String) {
    let summary = |(row, figure): &(&Row, Figure)| {
        let goal = row.goal.map(|goal| format!(" (goal {goal})")).unwrap_or_default();
        let against =
            figure.against.as_ref().map(|time| format!("{} ({})", number(time.ms), time.label));
        [
            code(row.name),
            row.about.into(),
            figure.ambit_ms.map(number).unwrap_or_default(),
            against.unwrap_or_default(),
            figure.value.map(number).unwrap_or_default(),
            match row.target {
                Target::Reported => "none".into(),
                Target::AtLeast(least) => format!("≥ {least}{goal}"),
                Target::AtMost(most) => format!("≤ {most}"),
            },
            verdict(row, figure).into(),
        ]
    };
    let detail = |(row, figure): &(&Row, Figure)| {
        let phases: Vec<_> =
            figure.phases.iter().map(|(phase, ms)| format!("{phase} {}", number(*ms))).collect();
        [code(row.name), phases.join(", "), figure.note.clone()]
    };
    let heading = ["Row", "Figure", "Ambit, ms", "Against, ms", "Value", "Target", "Result"];
    table(format, heading, figures.iter().map(summary).collect());
    table(format, ["Row", "Ambit's phases, ms", "Notes"], figures.iter().map(detail).collect());
}

fn print_json(figures: &[(&Row, Figure)], floors: &[Floor]) {
    #[derive(Serialize)]
    struct Line<'a> {
        #[serde(flatten)]
        row: &'a Row,
        #[serde(flatten)]
        figure: &'a Figure,
        met: Option<bool>,
    }
    let rows = figures.iter().map(|(row, figure)| {
        serde_json::to_string(&Line {
            row,
            figure,
            met: figure.value.map(|value| row.target.is_met(value)),
        })
    });
    for line in rows.chain(floors.iter().map(serde_json::to_string)) {
        println!("{}", line.expect("figures are plain data"));
    }
}

/// The distinct lanes of each instruction set, as `(set, lanes)`.
fn by_instructions(lanes: &[Lane]) -> Vec<(&str, Vec<&str>)> {
    let mut groups = std::collections::BTreeMap::<_, Vec<_>>::new();
    for lane in lanes {
        let names = groups.entry(lane.instructions.as_str()).or_default();
        if !names.contains(&lane.contender()) {
            names.push(lane.contender());
        }
    }
    groups.into_iter().collect()
}

pub fn print(format: Format, figures: &[(&Row, Figure)], floors: &[Floor], lanes: &[Lane]) {
    if lanes.is_empty() && figures.is_empty() {
        return;
    }
    let sets: Vec<_> = by_instructions(lanes)
        .iter()
        .map(|(set, names)| format!("{}: {set}", names.join(", ")))
        .collect();
    let machine = format!(
        "CPU: {}.\nInstructions: {}.\nVersions: {}.",
        build::cpu(),
        sets.join("; "),
        build::versions().join(", ")
    );
    if format == Format::Json {
        eprintln!("{machine}");
        return print_json(figures, floors);
    }
    println!("{machine}");
    let code =
        |text: &str| if format == Format::Markdown { format!("`{text}`") } else { text.into() };
    figure_tables(format, figures, code);
    let floor = |floor: &Floor| {
        let [ms, megabytes, memcpy_ms, value] =
            [floor.ms, floor.bytes / 1e6, floor.memcpy_ms, floor.value].map(number);
        [code(&floor.name), ms, megabytes, memcpy_ms, value]
    };
    let heading = ["Phase", "Ambit, ms", "MB to move", "memcpy, ms", "Times the floor"];
    table(format, heading, floors.iter().map(floor).collect());
}
