//! Spark's `/json`, field for field. `docs/monitoring.md` lists where the values differ.

use serde_json::{Map, Value, json};
use spark_standalone_api::DeployMode;
use spark_standalone_api::status::DriverState;
use spark_standalone_diagnostics::{AllocationOwner, JobState, JobView, Overview, Worker, WorkerState};

use crate::format::convert_to_timestamp;
use crate::json_stream::{JsonStream, stream_array, stream_object, stream_value};

const FIELDS: [&str; 14] = [
    "url",
    "workers",
    "aliveworkers",
    "cores",
    "coresused",
    "memory",
    "memoryused",
    "resources",
    "resourcesused",
    "activeapps",
    "completedapps",
    "activedrivers",
    "completeddrivers",
    "status",
];

pub fn render_all_fields(overview: &Overview) -> JsonStream<'_> {
    render_fields(overview, &FIELDS)
}

/// The response to `/json/<name>`.
pub fn render_named_field<'a>(overview: &'a Overview, name: &str) -> JsonStream<'a> {
    if name != "clusterutilization" {
        return render_fields(overview, &[name]);
    }
    let (available, allocated) = overview.sum_resources();
    let percent = |allocated: i64, total: i64| allocated.saturating_mul(100).checked_div(total).unwrap_or(100);
    stream_value(json!({
        "waitingDrivers": overview.list_queued_jobs().count(),
        "cores": available.cores,
        "coresused": allocated.cores,
        "coresutilization": percent(allocated.cores, available.cores),
        "memory": available.memory_mb,
        "memoryused": allocated.memory_mb,
        "memoryutilization": percent(allocated.memory_mb, available.memory_mb),
    }))
}

fn render_fields<'a>(overview: &'a Overview, names: &[&str]) -> JsonStream<'a> {
    stream_object(names.iter().map(|name| (*name, render_field(overview, name))).collect())
}

fn render_field<'a>(overview: &'a Overview, name: &str) -> JsonStream<'a> {
    let (available, allocated) = overview.sum_resources();
    let applications = |active: bool| {
        let jobs =
            overview.jobs.iter().filter(move |job| job.application.as_ref().is_some_and(|app| app.is_active == active));
        stream_array(jobs.filter_map(|job| convert_application(job, overview.time)))
    };
    let drivers = |active: bool| {
        stream_array(overview.jobs.iter().filter(move |job| job.outcome.is_none() == active).filter_map(convert_driver))
    };
    match name {
        "url" => stream_value(&overview.url),
        "workers" => stream_array(overview.workers.iter().map(convert_worker)),
        "aliveworkers" => stream_value(overview.list_alive_workers().count()),
        "cores" => stream_value(available.cores),
        "coresused" => stream_value(allocated.cores),
        "memory" => stream_value(available.memory_mb),
        "memoryused" => stream_value(allocated.memory_mb),
        "resources" => {
            stream_array(overview.list_alive_workers().map(|worker| build_device_addresses(&worker.available.extended)))
        }
        "resourcesused" => {
            stream_array(overview.list_alive_workers().map(|worker| build_device_addresses(&worker.allocated.extended)))
        }
        "activeapps" => applications(true),
        "completedapps" => applications(false),
        "activedrivers" => drivers(true),
        "completeddrivers" => drivers(false),
        // Only a leader that has recovered makes an overview.
        "status" => stream_value("ALIVE"),
        _ => stream_value(""),
    }
}

fn convert_worker(worker: &Worker) -> Value {
    let (allocated, free) = (&worker.allocated, worker.compute_free_resources());
    json!({
        "id": worker.name,
        "host": worker.name,
        "port": 0,
        "webuiaddress": "",
        "cores": worker.available.cores.max(allocated.cores),
        "coresused": allocated.cores,
        "coresfree": free.cores.max(0),
        "memory": worker.available.memory_mb.max(allocated.memory_mb),
        "memoryused": allocated.memory_mb,
        "memoryfree": free.memory_mb.max(0),
        "resources": build_device_addresses(&worker.available.extended),
        "resourcesused": build_device_addresses(&allocated.extended),
        "resourcesfree": build_device_addresses(&free.extended),
        "state": match worker.state {
            WorkerState::Alive => "ALIVE",
            WorkerState::Unschedulable => "DECOMMISSIONED",
            WorkerState::Lost => "DEAD",
        },
        "lastheartbeat": worker.last_heartbeat_time,
    })
}

fn convert_application(job: &JobView, now: i64) -> Option<Value> {
    let application = job.application.as_ref()?;
    let resources =
        list_devices(&application.executor_size.extended).map(|(name, amount)| json!({"name": name, "amount": amount}));
    let resources: Value = resources.collect();
    let last_termination =
        job.outcome.as_ref().or(job.attempts.iter().rev().find_map(|attempt| attempt.termination.as_ref()));
    let end = last_termination
        .filter(|termination| termination.finished_at >= application.registered_at)
        .map_or(now, |termination| termination.finished_at);
    Some(json!({
        "id": application.id,
        "starttime": application.registered_at,
        "name": if job.description.app_name.is_empty() { &job.name } else { &job.description.app_name },
        "cores": job.list_executor_allocations().map(|executor| executor.size.cores).sum::<i64>(),
        "user": job.namespace,
        "memoryperexecutor": job.description.executor_heap_mb,
        "memoryperslave": job.description.executor_heap_mb,
        "resourcesperexecutor": resources,
        "resourcesperslave": resources,
        "submitdate": format_java_date(application.registered_at),
        "state": match job.state {
            _ if application.is_active && job.list_executor_allocations().next().is_none() => "WAITING",
            _ if application.is_active => "RUNNING",
            JobState::Failed => "FAILED",
            JobState::Killed => "KILLED",
            _ => "FINISHED",
        },
        "duration": end.saturating_sub(application.registered_at),
    }))
}

fn convert_driver(job: &JobView) -> Option<Value> {
    let driver = (job.deploy_mode == DeployMode::Cluster).then_some(&job.driver)?;
    let allocation = job.allocations.iter().find(|allocation| allocation.owner == AllocationOwner::Driver);
    Some(json!({
        "id": driver.id,
        "starttime": job.submitted_at.to_string(),
        // In Spark, RELAUNCHING is final, and the driver that follows is SUBMITTED.
        "state": if driver.state == DriverState::Relaunching { DriverState::Submitted } else { driver.state },
        "cores": driver.size.cores,
        "memory": job.description.driver_heap_mb,
        "resources": build_device_addresses(allocation.into_iter().flat_map(|allocation| &allocation.size.extended)),
        "submitdate": format_java_date(job.submitted_at),
        "worker": job.attempts.last().map_or("None", |attempt| &attempt.node),
        "mainclass": job.description.main,
    }))
}

/// Kubernetes' `nvidia.com/gpu` is Spark's `gpu`. Names without a vendor, such as `hugepages-2Mi`, count bytes.
fn list_devices<'a>(amounts: impl IntoIterator<Item = (&'a String, &'a i64)>) -> impl Iterator<Item = (&'a str, i64)> {
    amounts.into_iter().filter_map(|(name, amount)| Some((name.split_once('/')?.1, *amount)))
}

/// Kubernetes assigns the devices, so only their number is known. Some plug-ins advertise millions of slices.
fn build_device_addresses<'a>(amounts: impl IntoIterator<Item = (&'a String, &'a i64)>) -> Value {
    let resource = |(name, amount): (&str, i64)| {
        let addresses: Vec<String> = (0..amount.min(256)).map(|address| address.to_string()).collect();
        (name.to_owned(), json!({"name": name, "addresses": addresses}))
    };
    Value::Object(list_devices(amounts).map(resource).collect::<Map<_, _>>())
}

fn format_java_date(millis: i64) -> String {
    convert_to_timestamp(millis).strftime("%a %b %d %H:%M:%S UTC %Y").to_string()
}
