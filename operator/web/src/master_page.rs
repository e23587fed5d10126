//! The Master's page: totals, Workers, the queue, and running and finished jobs.

use std::cmp::Reverse;

use maud::{Html, html};
use spark_standalone_diagnostics::{JobState, JobView, Overview};

use crate::format::{format_duration, format_memory, render_age};
use crate::layout::{self, MASTER_TO_ROOT};
use crate::query::Query;
use crate::workers::{self, Palette};

struct JobLists<'a> {
    palette: &'a Palette<'a>,
    query: &'a Query,
    now: i64,
}

pub fn render(overview: &Overview, query: &Query) -> Html {
    let (mut queued, mut running, mut finished) = (Vec::new(), Vec::new(), Vec::new());
    for job in overview.jobs.iter().filter(|job| query.matches_job(job)) {
        match job.state {
            JobState::Queued | JobState::Suspended | JobState::Relaunching => queued.push(job),
            JobState::Starting | JobState::Running => running.push(job),
            JobState::Completed | JobState::Failed | JobState::Killed => finished.push(job),
        }
    }
    queued.sort_by_key(|job| job.queue_position.unwrap_or(usize::MAX));
    finished.sort_by_key(|job| Reverse(job.outcome.as_ref().map(|outcome| outcome.finished_at)));
    let lists = JobLists { palette: &Palette::new(&overview.jobs), query, now: overview.time };
    let content = html! {
        (render_totals(overview))
        (workers::render_workers(overview, lists.palette, query))
        @if !query.filter().is_empty() {
            p.filter { "Only jobs that match " strong { (query.filter()) } ". " a href=(MASTER_TO_ROOT) { "Show all" } }
        }
        (lists.render_queued(&queued))
        (lists.render_running(&running))
        (lists.render_finished(&finished))
        (layout::render_footer(MASTER_TO_ROOT, overview))
    };
    layout::render_page(MASTER_TO_ROOT, "Spark Master", query.filter(), content)
}

fn render_totals(overview: &Overview) -> Html {
    let (available, allocated) = overview.sum_resources();
    let count = |state| overview.jobs.iter().filter(|job| job.state == state).count();
    html! {
        div.totals {
            div {
                "Cores"
                b { (allocated.cores) small { " of " (available.cores) } }
                (workers::render_meter(allocated.cores, available.cores))
            }
            div {
                "Memory"
                b { (format_memory(allocated.memory_mb)) small { " of " (format_memory(available.memory_mb)) } }
                (workers::render_meter(allocated.memory_mb, available.memory_mb))
            }
            @for (title, state) in [
                ("Queued", JobState::Queued),
                ("Running", JobState::Running),
                ("Completed", JobState::Completed),
                ("Failed", JobState::Failed),
            ] {
                @let count = count(state);
                a.(state.as_str()).some[count > 0] href={ "?q=" (state.as_str()) } { (title) b { (count) } }
            }
        }
    }
}

impl JobLists<'_> {
    fn render_queued(&self, jobs: &[&JobView]) -> Html {
        self.render_section("queue", "Queue", &["Place", "Waited", "Why"], jobs, |job| {
            html! {
                td { @if let Some(position) = job.queue_position { (position) } }
                td { @if job.queue_position.is_some() { (format_duration(job.queued_at, self.now)) } }
                (render_message(&job.message.text))
            }
        })
    }

    fn render_running(&self, jobs: &[&JobView]) -> Html {
        self.render_section("running", "Running", &["Executors", "Cores", "Memory", "Time", "Now"], jobs, |job| {
            html! {
                td { (layout::format_executor_count(job)) }
                td { (job.sum_allocations().cores) }
                td { (format_memory(job.sum_allocations().memory_mb)) }
                td { @if let Some(start) = job.started_at { (format_duration(start, self.now)) } }
                (render_message(&job.message.to_string()))
            }
        })
    }

    fn render_finished(&self, jobs: &[&JobView]) -> Html {
        self.render_section("finished", "Finished", &["Ended", "Took", "Outcome"], jobs, |job| {
            let end = job.outcome.as_ref().map_or(self.now, |outcome| outcome.finished_at);
            html! {
                td { (render_age(end, self.now)) }
                td { @if let Some(start) = job.started_at { (format_duration(start, end)) } }
                (render_message(&job.message.to_string()))
            }
        })
    }

    /// Every list begins with the job's name and state; `render_cells` gives the rest of a row.
    fn render_section(
        &self,
        id: &str,
        title: &str,
        columns: &[&str],
        jobs: &[&JobView],
        render_cells: impl Fn(&JobView) -> Html,
    ) -> Html {
        let (visible, pager) = self.query.paginate(id, jobs);
        let rows = html! {
            @for job in visible {
                tr { (self.render_name(job)) td.state { (layout::render_badge(job.state)) } (render_cells(job)) }
            }
        };
        html! {
            section id=(id) {
                h2 { (title) span.count { (jobs.len()) } }
                @if !jobs.is_empty() {
                    (layout::render_table(&[&["Job", "State"], columns].concat(), rows))
                    (pager)
                }
            }
        }
    }

    fn render_name(&self, job: &JobView) -> Html {
        let app_name = &job.description.app_name;
        html! {
            td.name {
                a href=(layout::format_job_url(job)) { (job.name) }
                @if let Some(color) = self.palette.get_class(job) { span.swatch.(color) {} }
                small { (job.namespace) @if !app_name.is_empty() && *app_name != job.name { " · " (app_name) } }
            }
        }
    }
}

fn render_message(text: &str) -> Html {
    html! { td.wide { div.message { (text) } } }
}
