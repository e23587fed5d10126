use serde_json::{Value, json};
use spark_standalone_api::names;
use spark_standalone_job_config::pods::{Executor, PodContext, build_driver_pod, build_executor_pod};
use spark_standalone_job_config::scheduling::{
    compute_pod_requests, convert_toleration, read_bound_topology, require_any_of,
};
use spark_standalone_job_config::{CompressedSpec, RequestedSize, RunSpec, resolve_run};
use spark_standalone_scheduler::{AffinityTerm, Operator, Requirement, SpreadConstraint, Volume};

fn build_run_spec(name: &str, executor_pod_spec: Value) -> RunSpec {
    let executor = json!({"labels": {"team": "a"}, "template": {"spec": executor_pod_spec}});
    let job = json!({"mainApplicationFile": "local:///a.py", "image": "spark", "executor": executor});
    let job = serde_json::from_value(job).unwrap();
    let plan =
        spark_standalone_job_config::resolve(name, &Default::default(), &job, None, &Default::default()).unwrap();
    RunSpec::new(&plan, "hash".into(), "jobs", name, name)
}

#[test]
fn jobs_without_constraints_have_equal_constraints_and_no_pin() {
    let [first, second] = ["first", "second"].map(|name| build_run_spec(name, json!({})));
    assert_eq!(first.executor_constraints, second.executor_constraints);
    assert!(first.driver_constraints.terms.is_empty());
    assert_eq!(first.driver_topology.labels.get(names::APPLICATION_LABEL), Some("first"));
}

#[test]
fn required_rules_and_volumes_are_read_from_the_template() {
    let term = json!({
        "topologyKey": "zone",
        "labelSelector": {},
        "matchLabelKeys": [names::APPLICATION_LABEL, "absent"],
        "mismatchLabelKeys": ["team"],
    });
    let spread = |action: &str| json!({"topologyKey": "rack", "maxSkew": 2, "whenUnsatisfiable": action, "labelSelector": {"matchLabels": {"team": "a"}}});
    let run_spec = build_run_spec(
        "job",
        json!({
            "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
            "topologySpreadConstraints": [spread("DoNotSchedule"), spread("ScheduleAnyway")],
            "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        }),
    );
    let same_team = require_any_of("team", vec!["a".into()]);
    let other_team = Requirement { operator: Operator::NotIn, ..same_team.clone() };
    let expected_term = AffinityTerm {
        topology_key: "zone".into(),
        selector: vec![require_any_of(names::APPLICATION_LABEL, vec!["job".into()]), other_team],
        namespaces: vec!["jobs".into()],
        namespace_selector: None,
    };
    assert_eq!(run_spec.executor_topology.anti_affinity, [expected_term]);
    assert_eq!(run_spec.executor_topology.spread, [SpreadConstraint::new("rack".into(), vec![same_team], 2)]);
    assert_eq!(run_spec.executor_constraints.volumes, [Volume::Claim("jobs/data".into())]);
}

#[test]
fn compressed_spec_round_trips() {
    let container = json!({"name": "proxy", "image": "proxy", "resources": {"limits": {"cpu": 0.5}}});
    let driver = json!({"sidecars": [container], "ports": [{"containerPort": 80}], "memory": "2g"});
    let job =
        json!({"mainApplicationFile": "local:///a.py", "image": "spark", "arguments": ["\n", 1], "driver": driver});
    let job = serde_json::from_value(job).unwrap();
    let spec = resolve_run("a", &Default::default(), &job, None, Default::default(), &Default::default()).unwrap();
    let compressed = CompressedSpec::new(&spec);
    assert_eq!(CompressedSpec::new(&spec), compressed);
    assert_eq!(compressed.decompress(), Ok(spec));
    assert_eq!((&*compressed.description.main, compressed.description.driver_heap_mb), ("local:///a.py", 2048));
}

#[test]
fn planned_requests_and_labels_equal_those_of_the_built_pods() {
    let build_container = |cpu: &str| json!({"name": cpu, "image": "a", "resources": {"limits": {"cpu": cpu}}});
    let scratch = json!({"name": "spark", "resources": {"requests": {"ephemeral-storage": "1Gi"}}});
    for role in [
        json!({}),
        json!({"cores": 2, "coreRequest": "300m", "memory": "2g", "gpu": {"name": "example.com/gpu", "quantity": 2}}),
        json!({"sidecars": [build_container("1")], "initContainers": [build_container("4")], "memoryLimit": "8g"}),
        json!({"template": {"spec": {"containers": [scratch], "overhead": {"memory": "10Mi"}}}}),
    ] {
        let job = json!({"mainApplicationFile": "a.py", "image": "spark:4.3.0", "driver": role, "executor": role});
        let plan = crate::resolve_plan(&job.to_string());
        let run_spec = RunSpec::new(&plan, "hash".into(), "jobs", "job", "uid");
        let context = PodContext { job_name: "job".into(), job_uid: "uid".into(), ..PodContext::default() };
        let size = plan.executor_size(&RequestedSize::default());
        let executor = Executor { id: 0, app_id: None, profile: 0, cores: size.cores.unwrap(), size };
        let (driver, executor) = (build_driver_pod(&plan, &context, 1), build_executor_pod(&plan, &context, &executor));
        assert_eq!(run_spec.driver, compute_pod_requests(&driver), "{role}");
        assert_eq!(run_spec.executor.unwrap().pod, compute_pod_requests(&executor), "{role}");
        assert_eq!(run_spec.driver_topology.labels, read_bound_topology(&driver, &"jobs".into()).labels, "{role}");
        let tolerations = executor.spec.unwrap().tolerations.unwrap_or_default();
        let expected = Vec::from_iter(tolerations.iter().map(convert_toleration));
        assert_eq!(run_spec.executor_constraints.tolerations, expected, "{role}");
    }
}
