//! A comparison as one HTML file, which loads nothing else.

use indicatif::HumanFloatCount;

use super::{
    Comparison, Figures, Row, Scenario, advice,
    plot::{self, Bar},
};

pub const COLUMNS: [&str; 6] = ["Flags", "Answers/s", "Ratio", "Median ms", "p99 ms", "Undecided"];

const STYLE: &str = "
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
.advice { background: #eef3fc; border-left: 4px solid #3b74d9; padding: .1rem 1rem }
.advice p:first-child { font-weight: bold }
svg { max-width: 100%; margin-bottom: 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .8rem; border-bottom: 1px solid #ddd; text-align: right }
tr > :first-child { text-align: left }";

/// The text above the tables. It is always true, because a failed check produces no report.
pub const PREFACE: [&str; 2] = [
    "Every answer was checked against the ledger: no unit was oversold, lost, doubled or stranded.",
    "Each figure is the median of the rounds. A ratio is to the defaults in the same round, so it \
     need not match the rates.",
];

const METHOD: [&str; 2] = [
    "Each buyer asks once for one unit, and waits for the outcome. Every commit is synced. The nodes \
     and the load shared one machine, so nodes on machines of their own would do more.",
    "A guard is how several nodes take turns at a sale in MySQL. A gate counts the stock down in Redis \
     first. A queue gives each order a place in line first. p99 is the wait that 99 buyers in 100 did \
     not exceed. Undecided buyers heard 202, 429 or 503.",
];

/// One row of a table, in the order of [`COLUMNS`].
pub fn cells(Row { variant, scenarios }: &Row, scenario: Scenario) -> [String; 6] {
    let Figures { rate, ratio, median_ms, p99_ms, undecided } = &scenarios[scenario as usize];
    [
        variant.name(),
        rounded(rate.median),
        format!("{:.2}", ratio.median),
        rounded(*median_ms),
        rounded(*p99_ms),
        undecided.to_string(),
    ]
}

/// `setting` says what was measured, and on what.
pub fn html(comparison: &Comparison, setting: &str) -> String {
    let left_out = (comparison.left_out.iter())
        .map(|(variant, reason)| format!("{} was left out: {reason}", variant.name()));
    let [setting, advice, left_out] =
        [each("p", [setting]), each("p", advice(comparison)), each("p", left_out)];
    let (preface, method) = (each("p", PREFACE), each("p", METHOD));
    let scenarios = Scenario::ALL.map(|scenario| section(&comparison.rows, scenario)).concat();
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>stockgate: guards, gates and queues compared</title>
<style>{STYLE}
</style>
<h1>Guards, gates and queues compared</h1>
{setting}
<h2>Recommendation</h2>
<div class="advice">{advice}</div>
{preface}{left_out}{scenarios}
<h2>Method</h2>
{method}
</html>
"#
    )
}

fn section(rows: &[Row], scenario: Scenario) -> String {
    let plot = |title: &str, legend, bar: fn(String, &Figures) -> Bar| {
        let bars: Vec<_> = rows
            .iter()
            .map(|row| bar(row.variant.name(), &row.scenarios[scenario as usize]))
            .collect();
        plot::bars(&format!("{}: {title}", scenario.title()), legend, &bars)
    };
    let rates = plot(
        "answers a second",
        "The median round, with the slowest and the fastest. Longer is better.",
        |name, Figures { rate, .. }| {
            let (length, whisker) = (rate.median, (rate.least, rate.most));
            Bar { name, length, whisker, label: rounded(length) }
        },
    );
    let waits = plot(
        "the wait for an answer",
        "The median buyer, and on to the 99th percentile. Shorter is better.",
        |name, &Figures { median_ms, p99_ms, .. }| {
            let label = format!("{} to {} ms", rounded(median_ms), rounded(p99_ms));
            Bar { name, length: median_ms, whisker: (median_ms, p99_ms), label }
        },
    );
    let body: Vec<_> = rows.iter().map(|row| each("td", cells(row, scenario))).collect();
    format!(
        "\n<h2>{}</h2>\n{rates}\n{waits}\n<table>\n<tr>{}\n<tr>{}\n</table>",
        scenario.title(),
        each("th", COLUMNS),
        body.join("\n<tr>")
    )
}

/// Wraps each text in its own `tag` element.
fn each(tag: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;");
    let elements =
        texts.into_iter().map(|text| format!("<{tag}>{}</{tag}>", escaped(text.as_ref())));
    elements.collect::<Vec<_>>().concat()
}

fn rounded(value: f64) -> String {
    if value < 10.0 { format!("{value:.1}") } else { HumanFloatCount(value.round()).to_string() }
}
