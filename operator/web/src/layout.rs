//! The components of both pages. Links are relative, so they work behind a proxy that adds a path.

use maud::{DOCTYPE, Html, html};
use spark_standalone_api::status::Executors;
use spark_standalone_diagnostics::{JobState, JobView, Overview};

use crate::format::{format_date, format_duration};
use crate::query::FILTER;

pub const MASTER_TO_ROOT: &str = "./";
pub const JOB_TO_ROOT: &str = "../../";

/// `live.js` replaces the content of `main`, so the filter's input is outside it.
pub fn render_page(root: &str, title: &str, filter: &str, content: Html) -> Html {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href={ (root) "icon.svg" };
                link rel="stylesheet" href={ (root) "style.css" };
                script defer src={ (root) "live.js" } {}
                noscript { meta http-equiv="refresh" content="10"; }
            }
            body {
                header {
                    a.brand href=(root) { img src={ (root) "icon.svg" } alt="" width="22" height="22"; "Spark Master" }
                    span #stale role="status" hidden { "The Master does not answer, so this page is out of date." }
                    form action=(root) role="search" {
                        input type="search" name=(FILTER) value=(filter) aria-label="Filter jobs"
                            placeholder="Filter jobs by name, id, state or node";
                    }
                }
                main { (content) }
            }
        }
    }
}

pub fn render_notice(root: &str, title: &str, text: &str) -> Html {
    render_page(root, title, "", html! { section.notice { h1 { (title) } p { (text) } } })
}

pub fn render_footer(root: &str, overview: &Overview) -> Html {
    html! {
        footer {
            code { (overview.url) }
            span { "Led by " (overview.leader) " for " (format_duration(overview.leader_since, overview.time)) }
            span { (format_date(overview.time)) }
            a href={ (root) "json/" } { "JSON" }
        }
    }
}

pub fn render_table(columns: &[&str], rows: Html) -> Html {
    html! { div.scroll { table { thead { tr { @for column in columns { th { (column) } } } } tbody { (rows) } } } }
}

pub fn render_badge(state: JobState) -> Html {
    html! { span.badge.(state.as_str()) { (state.as_str()) } }
}

/// Relative to the Master's page. Kubernetes' names need no escaping in a URL.
pub fn format_job_url(job: &JobView) -> String {
    format!("jobs/{}/{}", job.namespace, job.name)
}

/// A link that lists the jobs on a node.
pub fn render_node_link(root: &str, name: &str) -> Html {
    html! { a href={ (root) "?" (FILTER) "=" (name) } { (name) } }
}

/// The number of running executors, out of the desired number if that is greater.
pub fn format_executor_count(job: &JobView) -> String {
    let Executors { running, starting, desired } = job.executors;
    match desired.unwrap_or(0).max(running.saturating_add(starting)) {
        desired if desired > running => format!("{running} of {desired}"),
        _ => running.to_string(),
    }
}
