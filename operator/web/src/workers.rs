//! The Workers, and a chart of the cores that each job has allocated.
//!
//! Bars are SVG, whose sizes are attributes: the content security policy forbids inline styles.

use std::collections::HashMap;

use maud::{Html, html};
use spark_standalone_diagnostics::{
    AllocationInfo, AllocationOwner, AllocationState, JobView, Overview, Worker, WorkerState,
};

use crate::format::{format_memory, format_owner};
use crate::layout;
use crate::query::Query;

/// The classes `c0` and up in `style.css`.
const COLOR_COUNT: usize = 8;
/// With more cores than this, a cell for each would be too narrow to see.
const MAX_CELL_COUNT: i64 = 64;

/// A color for each job that has an allocation.
pub struct Palette<'a>(HashMap<(&'a str, &'a str), usize>);

impl<'a> Palette<'a> {
    /// A job gets the color that its name hashes to if that is free, so its color is stable while other jobs change.
    pub fn new(jobs: &'a [JobView]) -> Self {
        let mut is_assigned = [false; COLOR_COUNT];
        let colors = jobs.iter().filter(|job| !job.allocations.is_empty()).map(|job| {
            let preferred = job.name.bytes().map(usize::from).sum::<usize>() % COLOR_COUNT;
            let color =
                (preferred..COLOR_COUNT).chain(0..preferred).find(|color| !is_assigned[*color]).unwrap_or(preferred);
            is_assigned[color] = true;
            ((&*job.namespace, &*job.name), color)
        });
        Self(colors.collect())
    }

    pub fn get_class(&self, job: &JobView) -> Option<String> {
        self.0.get(&(&*job.namespace, &*job.name)).map(|color| format!("c{color}"))
    }
}

pub fn render_meter(allocated: i64, total: i64) -> Html {
    html! {
        svg.meter aria-hidden="true" { rect.full[allocated >= total] width=(format_ratio(allocated, total)) height="100%" {} }
    }
}

fn format_ratio(part: i64, whole: i64) -> String {
    format!("{:.2}%", (100.0 * part as f64 / whole.max(1) as f64).clamp(0.0, 100.0))
}

pub fn render_workers(overview: &Overview, palette: &Palette<'_>, query: &Query) -> Html {
    let allocations = overview.group_allocations_by_node();
    // Workers that are not alive come first, so that they are on the first page.
    let mut workers: Vec<&Worker> = overview.workers.iter().collect();
    workers.sort_by_key(|worker| worker.state == WorkerState::Alive);
    let (visible, pager) = query.paginate("workers", &workers);
    let rows = html! {
        @for worker in visible {
            @let (available, allocated) = (&worker.available, &worker.allocated);
            @let is_alive = worker.state == WorkerState::Alive;
            tr {
                td {
                    (layout::render_node_link(layout::MASTER_TO_ROOT, &worker.name))
                    @match worker.state {
                        WorkerState::Alive => {}
                        WorkerState::Unschedulable => { " " span.badge.queued title="It takes no new pods" { (worker.state.as_str()) } }
                        WorkerState::Lost => { " " span.badge.failed { (worker.state.as_str()) } }
                    }
                }
                td.wide { (render_cores(worker, allocations.get(&*worker.name).map_or(&[], Vec::as_slice), palette, query)) }
                td { (allocated.cores) @if is_alive { span.dim { " / " (available.cores) } } }
                td.amount {
                    (format_memory(allocated.memory_mb))
                    @if is_alive {
                        span.dim { " / " (format_memory(available.memory_mb)) }
                        (render_meter(allocated.memory_mb, available.memory_mb))
                    }
                }
            }
        }
    };
    html! {
        section #workers {
            h2 { "Workers" span.count { (workers.len()) } span.hint { "◆ is a driver; a pale block is not running" } }
            @if workers.is_empty() {
                p.empty { "No Worker is ready, so no job can start. Look at the DaemonSet spark-worker." }
            } @else {
                (layout::render_table(&["Node", "Who holds the cores", "Cores", "Memory"], rows))
                (pager)
            }
        }
    }
}

/// One cell for each core, under one block for each pod.
fn render_cores(
    worker: &Worker,
    allocations: &[(&JobView, &AllocationInfo)],
    palette: &Palette<'_>,
    query: &Query,
) -> Html {
    let total = worker.available.cores.max(worker.allocated.cores);
    let mut offset = 0_i64;
    let mut blocks = Vec::new();
    for (job, allocation) in allocations {
        blocks.push((offset, job, allocation));
        offset = offset.saturating_add(allocation.size.cores);
    }
    let (cells, cell_cores) = if total <= MAX_CELL_COUNT { (total, 1) } else { (1, total) };
    html! {
        svg.cores {
            @for cell in 0..cells {
                rect.free x=(format_ratio(cell, total)) width=(format_ratio(cell_cores, total)) height="100%" rx="5" {}
            }
            @for (start, job, allocation) in blocks {
                @let is_running = allocation.state == AllocationState::Running;
                a.(palette.get_class(job).unwrap_or_default()).pale[!is_running].aside[!query.matches_job(job)]
                    href=(layout::format_job_url(job)) {
                    title { (job.namespace) "/" (job.name) ": " (format_owner(allocation)) ", " (allocation.size) }
                    // A nested svg clips the label to its block.
                    svg x=(format_ratio(start, total)) width=(format_ratio(allocation.size.cores, total)) {
                        rect width="100%" height="100%" rx="5" {}
                        text x="8" y="50%" { @if allocation.owner == AllocationOwner::Driver { "◆ " } (job.name) }
                        rect.edge width="100%" height="100%" rx="5" {}
                    }
                }
            }
            @if offset < worker.allocated.cores {
                rect.leaving x=(format_ratio(offset, total))
                    width=(format_ratio(worker.allocated.cores - offset, total)) height="100%" rx="5" {
                    title { "Pods of deleted jobs" }
                }
            }
        }
    }
}
