//! Executes decisions on objects in memory. Times are seconds after the schedule's creation.

use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::{Value, json};
use spark_standalone_api::schedule::ScheduleState;
use spark_standalone_api::status::ApplicationPhase::{self, Completed, Failed};
use spark_standalone_job_config::JobNamespaces;

use super::decide::{ReconcileInput, Step};
use super::objects::{Run, Schedule, build_held_job};

/// 2027-01-04T00:00:00Z.
const CREATION_SECOND: i64 = 1_799_020_800;

struct Simulation {
    object: DynamicObject,
    runs: Vec<Run>,
    /// The scheduled time of every run that was released.
    started: Vec<i64>,
    created_count: u32,
    leader_since: i64,
    step_error: Option<&'static str>,
}

fn to_timestamp(seconds: i64) -> Timestamp {
    Timestamp::from_second(CREATION_SECOND + seconds).unwrap()
}

impl Simulation {
    /// A schedule with an interval of 100 s.
    fn new(spec: Value) -> Self {
        let template = json!({"image": "spark", "mainApplicationFile": "local:///job.py"});
        let creation_time = to_timestamp(0).to_string();
        let object = json!({
            "metadata": {"name": "nightly", "namespace": "default", "uid": "s", "creationTimestamp": creation_time},
            "spec": {"schedule": "@every 100s", "template": template},
        });
        let object = serde_json::from_value(object).unwrap();
        let mut simulation =
            Self { object, runs: vec![], started: vec![], created_count: 0, leader_since: 0, step_error: None };
        simulation.edit_spec(spec);
        simulation
    }

    fn edit_spec(&mut self, spec: Value) {
        self.object.data["spec"].as_object_mut().unwrap().extend(spec.as_object().cloned().unwrap());
        *self.object.metadata.generation.get_or_insert(0) += 1;
    }

    fn get_schedule(&self) -> Schedule {
        Schedule::parse(
            &self.object,
            &JobNamespaces {
                names: vec!["default".into()],
                defaults: Default::default(),
                namespace_defaults: Default::default(),
            },
        )
        .unwrap()
    }

    fn get_message(&self) -> String {
        self.get_schedule().status.message
    }

    fn list_true_conditions(&self) -> Vec<String> {
        let conditions = self.get_schedule().status.conditions.into_iter();
        conditions.filter(|condition| condition.status == "True").map(|condition| condition.type_).collect()
    }

    /// Reconciles at `now` until no write is left, and returns the requeue time.
    fn reconcile_at(&mut self, now: i64) -> Option<i64> {
        self.crash_after(50, now).expect("the writes did not converge")
    }

    /// Returns `None` if more than `write_count` writes are needed.
    fn crash_after(&mut self, mut write_count: u32, now: i64) -> Option<Option<i64>> {
        loop {
            let (schedule, leader_since) = (self.get_schedule(), to_timestamp(self.leader_since));
            let (runs, step_error) = (&self.runs, self.step_error);
            let decision =
                ReconcileInput { schedule: &schedule, runs, step_error, now: to_timestamp(now), leader_since }.decide();
            if decision.status != schedule.status {
                write_count = write_count.checked_sub(1)?;
                self.object.data["status"] = json!(decision.status);
            } else if decision.steps.is_empty() || self.step_error.is_some() {
                return Some(decision.requeue_at.map(|requeue_at| requeue_at.as_second() - CREATION_SECOND));
            }
            for step in decision.steps.into_iter().filter(|_| step_error.is_none()) {
                write_count = write_count.checked_sub(1)?;
                self.execute_step(step);
            }
        }
    }

    fn execute_step(&mut self, step: Step) {
        match step {
            Step::Create(scheduled_time) => {
                self.created_count += 1;
                let mut object = build_held_job(&self.object, scheduled_time);
                object.metadata.uid = Some(self.created_count.to_string());
                assert!(self.runs.iter().all(|run| run.name != object.name_any()), "the name already exists");
                self.runs.push(Run::from_job(&object).unwrap());
                self.runs.sort_by_key(|run| run.scheduled_time);
            }
            Step::Release(run) => {
                self.started.push(run.scheduled_time.as_second() - CREATION_SECOND);
                self.find_run(run.scheduled_time).is_held = false;
            }
            Step::Kill(run, kill_request) => self.find_run(run.scheduled_time).kill_request = kill_request,
            Step::Delete(run) => self.runs.retain(|other| *other != run),
        }
    }

    fn find_run(&mut self, scheduled_time: Timestamp) -> &mut Run {
        self.runs.iter_mut().find(|run| run.scheduled_time == scheduled_time).unwrap()
    }

    fn finish_run(&mut self, scheduled_time: i64, outcome: ApplicationPhase) {
        self.find_run(to_timestamp(scheduled_time)).outcome = Some(outcome);
    }

    fn list_run_times(&self) -> Vec<i64> {
        self.runs.iter().map(|run| run.scheduled_time.as_second() - CREATION_SECOND).collect()
    }
}

#[test]
fn runs_start_on_time_and_concurrently() {
    let mut simulation = Simulation::new(json!({}));
    assert_eq!([0, 99, 100, 101, 200].map(|now| simulation.reconcile_at(now).unwrap()), [100, 100, 200, 200, 300]);
    assert_eq!(simulation.started, [100, 200]);
    let status = simulation.get_schedule().status;
    assert_eq!((status.last_run_name.as_str(), status.active_runs), ("nightly-20270104-000320", 2));
    assert_eq!(simulation.list_true_conditions(), ["Ready"]);
}

#[test]
fn a_crash_after_any_write_neither_loses_nor_repeats_a_run() {
    for (write_count, recovery_time) in (1..=3).flat_map(|write_count| [(write_count, 110), (write_count, 350)]) {
        let mut simulation = Simulation::new(json!({}));
        simulation.reconcile_at(0);
        simulation.crash_after(write_count, 100);
        // Every released run is deleted before the next leader reconciles.
        simulation.runs.retain(|run| run.is_held);
        simulation.reconcile_at(recovery_time);
        assert_eq!(
            simulation.started,
            if recovery_time < 200 { vec![100] } else { vec![100, 300] },
            "after {write_count} writes"
        );
    }
}

#[test]
fn a_job_that_is_deleted_before_it_is_recorded_is_recreated() {
    let mut simulation = Simulation::new(json!({}));
    simulation.reconcile_at(0);
    simulation.crash_after(1, 100);
    simulation.runs.clear();
    simulation.reconcile_at(110);
    assert_eq!((simulation.created_count, simulation.started), (2, vec![100]));
}

#[test]
fn an_old_leaders_late_job_is_removed_without_starting() {
    let mut simulation = Simulation::new(json!({}));
    simulation.reconcile_at(100);
    simulation.runs.clear();
    simulation.execute_step(Step::Create(to_timestamp(100)));
    simulation.reconcile_at(120);
    assert_eq!((simulation.list_run_times(), simulation.started), (vec![], vec![100]));
}

#[test]
fn only_the_latest_of_many_missed_times_starts() {
    for schedule in ["@every 60s", "* * * * *"] {
        let mut simulation = Simulation::new(json!({"schedule": schedule}));
        assert_eq!(simulation.reconcile_at(600_000_030), Some(600_000_060));
        assert_eq!(simulation.started, [600_000_000]);
        assert_eq!(simulation.get_schedule().status.last_skipped.unwrap().time.0, to_timestamp(599_999_940));
    }
}

#[test]
fn a_run_past_its_deadline_is_skipped_even_if_its_job_was_created() {
    let mut simulation = Simulation::new(json!({"startingDeadlineSeconds": 30}));
    simulation.reconcile_at(130);
    assert_eq!(simulation.reconcile_at(231), Some(300));
    assert!(
        simulation
            .get_message()
            .starts_with("skipped the run scheduled for 2027-01-04T00:03:20Z: it was not started within")
    );
    simulation.crash_after(1, 300);
    simulation.reconcile_at(331);
    assert_eq!((simulation.list_run_times(), simulation.started), (vec![100], vec![100]));
}

#[test]
fn a_clock_that_goes_back_repeats_nothing_even_after_an_edit() {
    let mut simulation = Simulation::new(json!({}));
    simulation.reconcile_at(300);
    simulation.runs.clear();
    assert_eq!(simulation.reconcile_at(100), Some(400));
    assert!(simulation.get_message().starts_with("the clock has gone back"));
    simulation.edit_spec(json!({"schedule": "@every 50s"}));
    assert_eq!([150, 300].map(|now| simulation.reconcile_at(now)), [Some(350); 2]);
    assert_eq!(simulation.started, [300]);
}

#[test]
fn a_new_cron_expression_starts_from_now_but_a_new_template_keeps_the_due_time() {
    let mut simulation = Simulation::new(json!({}));
    simulation.reconcile_at(0);
    simulation.edit_spec(json!({"template": {"image": "other", "mainApplicationFile": "local:///job.py"}}));
    simulation.reconcile_at(150);
    simulation.edit_spec(json!({"schedule": "@every 40s"}));
    assert_eq!(simulation.reconcile_at(170), Some(200));
    assert_eq!(simulation.started, [100]);
}

#[test]
fn times_that_pass_during_a_suspension_are_dropped() {
    let mut simulation = Simulation::new(json!({"suspend": true}));
    assert_eq!(simulation.reconcile_at(150), None);
    assert_eq!(
        (simulation.get_schedule().status.schedule_state, simulation.list_true_conditions()),
        (Some(ScheduleState::Suspended), vec![])
    );
    simulation.edit_spec(json!({"suspend": false}));
    assert_eq!((simulation.reconcile_at(250), simulation.created_count), (Some(300), 0));
}

#[test]
fn forbid_waits_briefly_and_then_skips() {
    let mut simulation = Simulation::new(json!({"concurrencyPolicy": "Forbid"}));
    simulation.reconcile_at(100);
    assert_eq!([200, 211].map(|now| simulation.reconcile_at(now)), [Some(211), Some(300)]);
    assert!(
        simulation.get_message().ends_with("nightly-20270104-000140 is unfinished, and concurrencyPolicy is Forbid")
    );

    simulation.leader_since = 350;
    assert_eq!(simulation.reconcile_at(350), Some(361));
    simulation.finish_run(100, Completed);
    simulation.reconcile_at(352);

    simulation.edit_spec(json!({"startingDeadlineSeconds": 80}));
    assert_eq!(simulation.reconcile_at(400), Some(481));
    simulation.finish_run(300, Failed);
    simulation.reconcile_at(470);
    assert_eq!(simulation.started, [100, 300, 400]);
}

#[test]
fn replace_starts_the_latest_run_once_the_earlier_one_has_stopped() {
    let mut simulation = Simulation::new(json!({"concurrencyPolicy": "Replace"}));
    simulation.reconcile_at(100);
    simulation.reconcile_at(200);
    assert_eq!(simulation.find_run(to_timestamp(100)).kill_request, "replaced by nightly-20270104-000320");
    assert_eq!(simulation.get_message(), "nightly-20270104-000320 waits until nightly-20270104-000140 has stopped");
    simulation.reconcile_at(300);
    simulation.finish_run(100, Failed);
    simulation.reconcile_at(301);
    assert_eq!((simulation.list_run_times(), simulation.started), (vec![100, 300], vec![100, 300]));
}

#[test]
fn history_keeps_the_newest_of_each_outcome_and_every_unfinished_run() {
    let mut simulation = Simulation::new(json!({"failedRunHistoryLimit": 2}));
    for scheduled_time in (100..=700).step_by(100) {
        simulation.reconcile_at(scheduled_time);
    }
    for (scheduled_time, outcome) in [(200, Completed), (300, Failed), (400, Completed), (500, Failed), (600, Failed)] {
        simulation.finish_run(scheduled_time, outcome);
    }
    simulation.reconcile_at(701);
    assert_eq!(simulation.list_run_times(), [100, 400, 500, 600, 700]);
    simulation.edit_spec(json!({"successfulRunHistoryLimit": 0}));
    simulation.reconcile_at(702);
    assert_eq!(simulation.list_run_times(), [100, 500, 600, 700]);
    assert_eq!(simulation.get_schedule().status.last_successful_run.unwrap().0, to_timestamp(400));
}

#[test]
fn a_failed_create_stalls_the_schedule_until_the_job_can_be_created() {
    let mut simulation = Simulation::new(json!({}));
    simulation.step_error = Some("exceeded quota");
    simulation.reconcile_at(100);
    assert_eq!(
        (simulation.list_true_conditions(), simulation.get_message()),
        (vec!["Stalled".to_owned()], "exceeded quota".to_owned())
    );
    simulation.step_error = None;
    simulation.reconcile_at(150);
    assert_eq!((simulation.list_true_conditions(), simulation.started), (vec!["Ready".to_owned()], vec![100]));
}

#[test]
fn an_invalid_spec_starts_nothing_and_names_its_field() {
    let template = json!({"image": "spark", "mainApplicationFile": "job.py", "driver": {"memory": "lots"}});
    for (spec, field) in [
        (json!({"schedule": "daily"}), "spec.schedule: "),
        (json!({"timeZone": "Paris"}), "spec.timeZone: "),
        (json!({"template": template}), "spec.template.driver.memory: "),
        (json!({"template": 5}), "spec: template: "),
    ] {
        let mut simulation = Simulation::new(spec);
        assert_eq!((simulation.reconcile_at(100), simulation.created_count), (None, 0));
        assert!(simulation.get_message().starts_with(field), "{}", simulation.get_message());
        assert_eq!(simulation.list_true_conditions(), ["Stalled"]);
    }
}

#[test]
fn a_run_has_a_short_name_and_none_of_the_operators_labels() {
    let mut schedule = Simulation::new(json!({})).object;
    schedule.metadata.name = Some("n".repeat(63));
    schedule.labels_mut().extend(["team", "sparkstandalone.io/job-uid"].map(|key| (key.to_owned(), "x".to_owned())));
    let run = build_held_job(&schedule, to_timestamp(0));
    assert_eq!(run.name_any().len(), 63);
    assert_eq!(run.labels().keys().collect::<Vec<_>>(), ["sparkstandalone.io/schedule", "team"]);
}
