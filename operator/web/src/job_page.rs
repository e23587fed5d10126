//! One job's page: its state, its timeline, its attempts and its executors.

use maud::{Html, html};
use spark_standalone_api::DeployMode;
use spark_standalone_diagnostics::{AllocationOwner, JobState, JobView, Overview};

use crate::format::{format_date, format_duration, format_memory, format_owner, render_age};
use crate::layout::{self, JOB_TO_ROOT};
use crate::query::Query;

pub fn render(overview: &Overview, job: &JobView, query: &Query) -> Html {
    let content = html! {
        section.summary.(job.state.as_str()) {
            h1 { span.dim { (job.namespace) " / " } (job.name) " " (layout::render_badge(job.state)) }
            div.verdict {
                p { (job.message) }
                @if let Some(hint) = &job.message.hint { p { strong { "Next: " } (render_hint(hint)) } }
            }
            (render_details(overview, job))
        }
        (render_timeline(job))
        @if !job.attempts.is_empty() { (render_attempts(job, overview.time)) }
        (render_executors(job, overview.time, query))
        (layout::render_footer(JOB_TO_ROOT, overview))
    };
    layout::render_page(JOB_TO_ROOT, &format!("{}: {}", job.name, job.state.as_str()), "", content)
}

/// A hint encloses commands in backticks.
fn render_hint(text: &str) -> Html {
    html! { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}

fn render_details(overview: &Overview, job: &JobView) -> Html {
    let (driver, application) =
        ((job.deploy_mode == DeployMode::Cluster).then_some(&job.driver), job.application.as_ref());
    let end = job.outcome.as_ref().map_or(overview.time, |outcome| outcome.finished_at);
    let format_logs_command = || format!("kubectl spark logs -n {} {}", job.namespace, job.name);
    let details = [
        (
            "Place in the queue",
            job.queue_position.map(|position| format!("{position} of {}", overview.list_queued_jobs().count())),
        ),
        ("Application name", Some(job.description.app_name.clone())),
        ("Program", Some(job.description.main.clone())),
        ("Mode", Some(if driver.is_some() { "cluster" } else { "client" }.to_owned())),
        ("Time", job.started_at.map(|start| format_duration(start, end))),
        ("Driver", driver.filter(|driver| driver.size.cores > 0).map(|driver| driver.size.to_string())),
        ("Driver id", driver.map(|driver| driver.id.clone())),
        ("Application id", application.map(|application| application.id.clone())),
    ];
    html! {
        dl {
            @for (name, value) in details {
                @if let Some(value) = value.filter(|value| !value.is_empty()) { div { dt { (name) } dd { (value) } } }
            }
            @if !job.attempts.is_empty() { div { dt { "Log" } dd { code { (format_logs_command()) } } } }
        }
    }
}

/// The time, state and description of each event in the job's checkpoint, oldest first.
fn list_timeline_events(job: &JobView) -> Vec<(i64, JobState, String)> {
    let mut events = vec![(job.submitted_at, JobState::Queued, "Submitted".to_owned())];
    events.extend(job.started_at.map(|at| (at, JobState::Running, "Started".to_owned())));
    for attempt in &job.attempts {
        let number = attempt.number;
        let restart = attempt.started_at.filter(|at| Some(*at) != job.started_at);
        events
            .extend(restart.map(|at| (at, JobState::Running, format!("Attempt {number} started on {}", attempt.node))));
        if let Some(termination) =
            attempt.termination.as_ref().filter(|termination| Some(*termination) != job.outcome.as_ref())
        {
            events.push((
                termination.finished_at,
                JobState::Relaunching,
                format!("Attempt {number} ended: {}", termination.reason.as_str()),
            ));
        }
    }
    events.extend(
        job.application.iter().map(|app| (app.registered_at, JobState::Running, format!("Registered as {}", app.id))),
    );
    events.extend(
        job.outcome
            .iter()
            .map(|outcome| (outcome.finished_at, job.state, format!("Ended: {}", outcome.reason.as_str()))),
    );
    events.sort_by_key(|(at, ..)| *at);
    events
}

fn render_timeline(job: &JobView) -> Html {
    html! {
        section #timeline {
            h2 { "Timeline" }
            ol.timeline {
                @for (at, state, description) in list_timeline_events(job) {
                    li.(state.as_str()) {
                        span.dim { (format_date(at)) }
                        span.dim { "+" (format_duration(job.submitted_at, at)) }
                        span { (description) }
                    }
                }
            }
        }
    }
}

fn render_attempts(job: &JobView, now: i64) -> Html {
    let rows = html! {
        @for attempt in job.attempts.iter().rev() {
            tr {
                td { (attempt.number) }
                td { code { (attempt.pod) } }
                td { (layout::render_node_link(JOB_TO_ROOT, &attempt.node)) }
                @if let Some(termination) = &attempt.termination {
                    td { (render_age(termination.finished_at, now)) }
                    td { @if let Some(code) = termination.exit_code { (code) } }
                    td.wide { (termination.message) }
                } @else {
                    td {} td {}
                    td.wide { (layout::render_badge(if attempt.started_at.is_some() { JobState::Running } else { JobState::Starting })) }
                }
            }
        }
    };
    html! {
        section #attempts {
            h2 {
                "Attempts" span.count { (job.attempt_count) }
                @if job.attempt_count as usize > job.attempts.len() { span.hint { "the last " (job.attempts.len()) " are kept" } }
            }
            (layout::render_table(&["Number", "Pod", "Node", "Ended", "Exit code", "Outcome"], rows))
        }
    }
}

fn render_executors(job: &JobView, now: i64, query: &Query) -> Html {
    let executors: Vec<_> =
        job.allocations.iter().filter(|allocation| allocation.owner != AllocationOwner::Driver).collect();
    let (visible, pager) = query.paginate("executors", &executors);
    let rows = html! {
        @for executor in visible {
            @let state = executor.state.as_str();
            tr {
                td { (format_owner(executor)) }
                td { span.badge.(state) { (state) } }
                td { (layout::render_node_link(JOB_TO_ROOT, &executor.node)) }
                td { (executor.size.cores) }
                td { (format_memory(executor.size.memory_mb)) }
                td { @if let Some(since) = executor.since { (render_age(since, now)) } }
                td.wide { @if let Some(problem) = &executor.problem { (problem) } }
            }
        }
    };
    html! {
        @if !executors.is_empty() {
            section #executors {
                h2 { "Executors" span.count { (layout::format_executor_count(job)) } }
                (layout::render_table(&["Executor", "State", "Node", "Cores", "Memory", "Since", "Problem"], rows))
                (pager)
            }
        }
    }
}
