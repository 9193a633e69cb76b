//! Spinners and progress bars. They go to standard error, and only if that is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub(super) fn spinner(work: &str) -> ProgressBar {
    start(&format!("{{spinner}} {work}, {{elapsed}}"))
}

/// A counter for work whose size is not known beforehand.
pub(super) fn counter(things: &str) -> ProgressBar {
    start(&format!("{{spinner}} {{human_pos}} {things}, {{elapsed}}"))
}

/// A bar that shows the count, then `things`, and then its message.
pub(super) fn bar(length: u64, things: &str) -> ProgressBar {
    let progress = start(&format!("{{bar:30}} {{human_pos}} of {{human_len}} {things}  {{msg}}"));
    progress.set_length(length);
    progress
}

fn start(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("it is one of ours");
    let progress = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    progress.enable_steady_tick(Duration::from_millis(100));
    progress
}
