//! A bar chart of the variants, as standalone SVG.

use std::fmt::Write;

const WIDTH: f64 = 560.0;
const NAMES: f64 = 200.0;
const LONGEST: f64 = 250.0;
const TOP: f64 = 52.0;
const ROW: f64 = 24.0;

/// The texts are never a user's, so they need no escaping.
pub(super) struct Bar {
    pub name: String,
    pub length: f64,
    /// Where the whisker starts and ends.
    pub whisker: (f64, f64),
    pub label: String,
}

/// Draws the chart, with the first bar highlighted.
pub(super) fn bars(title: &str, legend: &str, bars: &[Bar]) -> String {
    let most = bars.iter().map(|bar| bar.whisker.1).fold(f64::MIN_POSITIVE, f64::max);
    let x = |value: f64| NAMES + LONGEST * value / most;
    let (mut marks, mut y) = (String::new(), TOP);
    for (at, Bar { name, length, whisker: (from, to), label }) in bars.iter().enumerate() {
        let colour = if at == 0 { "#3b74d9" } else { "#a9c0e8" };
        let (width, from, to, middle) = (x(*length) - NAMES, x(*from), x(*to), y + 8.0);
        write!(
            marks,
            r##"
<text x="{:.0}" y="{:.0}" text-anchor="end">{name}</text>
<rect x="{NAMES}" y="{y}" width="{width:.1}" height="16" fill="{colour}"/>
<path d="M{from:.1} {middle}H{to:.1}m0 -4v8M{from:.1} {middle}m0 -4v8" stroke="#222"/>
<text x="{:.0}" y="{1:.0}" text-anchor="end">{label}</text>"##,
            NAMES - 8.0,
            y + 12.0,
            WIDTH - 8.0,
        )
        .expect("a string takes any text");
        y += ROW;
    }
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y}" width="{WIDTH}" role="img" font-family="sans-serif" font-size="12" fill="#222">
<title>{title}</title>
<rect width="100%" height="100%" fill="#fff"/>
<text x="8" y="18" font-size="14" font-weight="bold">{title}</text>
<text x="8" y="36" fill="#555">{legend}</text>{marks}
</svg>"##
    )
}
