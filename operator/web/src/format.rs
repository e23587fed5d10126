//! Formats times and amounts.

use jiff::Timestamp;
use maud::{Html, html};
use spark_standalone_diagnostics::{AllocationInfo, AllocationOwner};

pub fn convert_to_timestamp(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap_or_default()
}

pub fn format_date(millis: i64) -> String {
    convert_to_timestamp(millis).strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// The time from `start` to `end`, in its two largest units.
pub fn format_duration(start: i64, end: i64) -> String {
    match end.saturating_sub(start).max(0) / 1000 {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
        seconds => format!("{} d {} h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}

pub fn render_age(time: i64, now: i64) -> Html {
    html! { span title=(format_date(time)) { (format_duration(time, now)) " ago" } }
}

pub fn format_memory(mb: i64) -> String {
    let (amount, unit) = match mb.max(0) {
        mb @ ..1024 => return format!("{mb}Mi"),
        mb @ ..1_048_576 => (mb as f64 / 1024.0, "Gi"),
        mb => (mb as f64 / 1_048_576.0, "Ti"),
    };
    format!("{}{unit}", (amount * 10.0).round() / 10.0)
}

pub fn format_owner(allocation: &AllocationInfo) -> String {
    match allocation.owner {
        AllocationOwner::Driver => "driver".to_owned(),
        AllocationOwner::Executor(id) => format!("executor {id}"),
        AllocationOwner::FirstExecutor => "reserved for the first executor".to_owned(),
    }
}
