//! Tables, bars, colours and data formats. `anstream` drops the colours unless the output is a terminal.

use anstream::println;
use anstyle::{AnsiColor, Style};
use anyhow::Result;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use spark_standalone_api::{Millis, Resources};
use spark_standalone_diagnostics::JobState;

pub const SUCCESS_STYLE: Style = AnsiColor::Green.on_default();
pub const ERROR_STYLE: Style = AnsiColor::Red.on_default().bold();
pub const PENDING_STYLE: Style = AnsiColor::Yellow.on_default();
pub const ACTIVE_STYLE: Style = AnsiColor::Cyan.on_default();
pub const EMPHASIS_STYLE: Style = Style::new().bold();

const BAR_WIDTH: i64 = 20;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum DataFormat {
    Json,
    Yaml,
}

impl DataFormat {
    pub fn print(self, value: &Value) -> Result<()> {
        let text = match self {
            Self::Json => serde_json::to_string_pretty(value)? + "\n",
            Self::Yaml => serde_saphyr::to_string(value)?,
        };
        match std::io::Write::write_all(&mut std::io::stdout(), text.as_bytes()) {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }
}

pub fn apply_style(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

pub fn print_warning(text: &str) {
    anstream::eprintln!("{} {}", apply_style(PENDING_STYLE, "warning:"), sanitize(text));
}

/// Replaces control characters, so that text from a job stays on one line and has no terminal escape sequences.
pub fn sanitize(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn format_state(state: JobState) -> String {
    let style = match state {
        JobState::Completed => SUCCESS_STYLE,
        JobState::Failed | JobState::Killed => ERROR_STYLE,
        JobState::Running => ACTIVE_STYLE,
        _ => PENDING_STYLE,
    };
    apply_style(style, &state.to_string())
}

/// The time from `start` to `end`, or to now.
pub fn format_duration(start: Option<Millis>, end: Option<Millis>) -> String {
    let Some(start) = start else { return String::new() };
    match (end.unwrap_or_else(|| Timestamp::now().as_millisecond()).saturating_sub(start) / 1000).max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

fn format_gibibytes(mebibytes: i64) -> String {
    format!("{:.1}", mebibytes as f64 / 1024.0).trim_end_matches(".0").to_owned()
}

/// Each cell with the name of its column.
pub type Row = Vec<(&'static str, String)>;

pub fn print_table(rows: impl IntoIterator<Item = Row>, with_header: bool) {
    let mut lines: Vec<Vec<String>> = Vec::new();
    for row in rows {
        if lines.is_empty() && with_header {
            lines.push(row.iter().map(|(name, _)| (*name).to_owned()).collect());
        }
        lines.push(row.into_iter().map(|(_, cell)| if cell.is_empty() { "-".to_owned() } else { cell }).collect());
    }
    let width = |cell: &String| anstream::adapter::strip_str(cell).flat_map(str::chars).count();
    let get_max_width = |column| lines.iter().filter_map(|line| line.get(column)).map(width).max().unwrap_or(0);
    let widths: Vec<usize> = (0..lines.first().map_or(0, Vec::len)).map(get_max_width).collect();
    for line in &lines {
        let cells = line
            .iter()
            .zip(&widths)
            .map(|(cell, max_width)| format!("{cell}{}", " ".repeat(max_width - width(cell) + 3)));
        println!("{}", cells.collect::<String>().trim_end());
    }
}

/// Builds the columns CORES and MEMORY: a bar of `(size, symbol, style)` segments, and their sum out of `total`.
pub fn build_usage_cells(segments: &[(&Resources, &str, Style)], total: &Resources) -> Row {
    let format_usage = |get_amount: fn(&Resources) -> i64, format_amount: fn(i64) -> String| {
        let amounts = Vec::from_iter(segments.iter().map(|&(size, symbol, style)| (get_amount(size), symbol, style)));
        let (sum, total) = (amounts.iter().map(|(amount, ..)| amount).sum(), get_amount(total));
        format!("{} {}/{}", format_bar(&amounts, total), format_amount(sum), format_amount(total))
    };
    vec![
        ("CORES", format_usage(|size| size.cores, |cores| cores.to_string())),
        ("MEMORY", format_usage(|size| size.memory_mb, format_gibibytes) + "Gi"),
    ]
}

/// Formats a stacked bar of `(amount, symbol, style)` segments out of `total`. Each non-zero segment gets a cell.
fn format_bar(segments: &[(i64, &str, Style)], total: i64) -> String {
    let (mut bar, mut sum, mut cells) = (String::new(), 0, 0);
    let segments: Vec<_> = segments.iter().filter(|(amount, ..)| *amount > 0).collect();
    for (index, (amount, symbol, style)) in segments.iter().enumerate() {
        sum += amount;
        let remaining_count = (segments.len() - index - 1) as i64;
        let end = (sum * BAR_WIDTH / total.max(1)).max(cells + 1).min(BAR_WIDTH - remaining_count);
        bar += &apply_style(*style, &symbol.repeat((end - cells) as usize));
        cells = end;
    }
    bar + &"░".repeat((BAR_WIDTH - cells) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bar_has_fixed_width_and_shows_every_segment() {
        let render = |a, b, total| format_bar(&[(a, "a", Style::new()), (b, "b", Style::new())], total);
        assert_eq!(render(5, 0, 10), "aaaaaaaaaa░░░░░░░░░░");
        assert_eq!(render(1, 1, 1000), "ab░░░░░░░░░░░░░░░░░░");
        assert_eq!(render(30, 1, 0), "aaaaaaaaaaaaaaaaaaab");
    }
}
