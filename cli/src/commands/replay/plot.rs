//! The results of `replay` as an SVG chart. It contains only numbers and commit ids, so nothing needs escaping.

use super::figures::{Figures, Row};
use crate::output::phrases::share;

const LEFT: f64 = 56.0;
const TOP: f64 = 84.0;
const WIDTH: f64 = 820.0;
const HEIGHT: f64 = 280.0;

/// Colours from Okabe and Ito's palette for colour-blind readers.
const PARTS: [(&str, &str); 3] = [("execution", "#56b4e9"), ("instrumentation", "#e69f00"), ("analysis", "#009e73")];
const OTHERS: [&str; 3] = ["#cc79a7", "#0072b2", "#777777"];
const MISSED: &str = "#d55e00";

pub fn render(figures: &Figures) -> String {
    let (rows, cost) = (&figures.commits, figures.totals.cost);
    let of_plain = |row: &Row, ms: u64| ms as f64 / row.cost.plain_ms.max(1) as f64;
    let times = rows
        .iter()
        .flat_map(|row| row.against.iter().map(|other| other.ms).chain([row.cost.ms]).map(move |ms| of_plain(row, ms)));
    let tick = 0.25 * (times.clone().fold(1.0, f64::max) / 2.0).ceil();
    let ticks = (times.fold(1.0, f64::max) / tick).ceil();
    let y = |value: f64| TOP + HEIGHT * (1.0 - value / (ticks * tick));
    let step = WIDTH / rows.len() as f64;

    let (tests, time) = (share(cost.tests.tests_run, cost.tests.tests), share(cost.ms, cost.plain_ms));
    let title = format!("{tests} of the tests in {time} of the time without ekstazi, by commit");
    let mut shapes = vec![text(LEFT, 28.0, r#"font-size="16" font-weight="bold""#, &title), legend(figures)];
    for value in (0..=ticks as u32).map(|count| f64::from(count) * tick) {
        shapes.push(rectangle(LEFT, y(value), WIDTH, 1.0, if value == 1.0 { "#555" } else { "#ddd" }));
        shapes.push(text(LEFT - 8.0, y(value) + 4.0, r#"text-anchor="end""#, &format!("{:.0}%", value * 100.0)));
    }
    for (index, row) in rows.iter().enumerate() {
        let (middle, width, mut below) = (LEFT + (index as f64 + 0.5) * step, (step * 0.7).min(60.0), 0.0);
        let parts = [row.cost.execution_ms, row.cost.instrumentation_ms, row.cost.analysis_ms];
        for (ms, (_, colour)) in parts.into_iter().zip(PARTS) {
            let above = below + of_plain(row, ms);
            shapes.push(rectangle(middle - width / 2.0, y(above), width, y(below) - y(above), colour));
            below = above;
        }
        for (other, colour) in row.against.iter().zip(OTHERS.iter().cycle()) {
            shapes.push(rectangle(middle - width * 0.6, y(of_plain(row, other.ms)) - 1.5, width * 1.2, 3.0, colour));
        }
        shapes.push(dot(middle, y(row.cost.tests.tests_run as f64 / row.cost.tests.tests.max(1) as f64)));
        if row.is_missed() {
            shapes.push(text(middle, TOP - 6.0, &format!(r#"text-anchor="middle" fill="{MISSED}""#), "missed"));
        }
        if index % rows.len().div_ceil(40) == 0 {
            let base = TOP + HEIGHT + 14.0;
            let style =
                format!(r#"text-anchor="end" font-family="monospace" transform="rotate(-45 {middle:.1} {base})""#);
            shapes.push(text(middle, base, &style, row.commit.short_id()));
        }
    }
    let (width, height, shapes) = (LEFT + WIDTH + 24.0, TOP + HEIGHT + 72.0, shapes.join("\n"));
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"sans-serif\" font-size=\"12\">\n<title>{title}</title>\n{}\n{shapes}\n</svg>\n",
        rectangle(0.0, 0.0, width, height, "white")
    )
}

fn legend(figures: &Figures) -> String {
    let parts = PARTS.map(|(name, colour)| (name.to_owned(), colour, 12.0));
    let others = (1..=figures.totals.against.len()).zip(OTHERS.iter().cycle());
    let others = others.map(|(number, colour)| (format!("other {number}"), *colour, 3.0));
    let (mut shapes, mut x) = (vec![dot(LEFT + 6.0, 50.0), text(LEFT + 18.0, 54.0, "", "tests run")], LEFT + 96.0);
    for (name, colour, height) in parts.into_iter().chain(others) {
        shapes.extend([rectangle(x, 50.0 - height / 2.0, 12.0, height, colour), text(x + 18.0, 54.0, "", &name)]);
        x += 38.0 + 6.5 * name.len() as f64;
    }
    shapes.join("\n")
}

fn rectangle(x: f64, y: f64, width: f64, height: f64, colour: &str) -> String {
    format!(r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{colour}"/>"#)
}

fn dot(x: f64, y: f64) -> String {
    format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="4" stroke="white"/>"#)
}

fn text(x: f64, y: f64, style: &str, text: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" {style}>{text}</text>"#)
}
