use serde_json::json;

use crate::{resolve_plan, try_resolve};

#[test]
fn fields_override_the_template() {
    let plan = resolve_plan(
        "
imagePullSecrets: [a, {name: b}]
nodeSelector: {pool: spark}
volumes: [{name: spark-local-dir-ssd, emptyDir: {}}, {name: unused, emptyDir: {}}]
driver:
  labels: {try: 1, spark-role: boss}
  env: [{name: A, value: 2}]
  envVars: {B: $(A)}
  volumeMounts: [{name: spark-local-dir-ssd, mountPath: /ssd}]
  tolerations: [{key: field}]
  template:
    spec:
      tolerations: [{key: template}]
      containers:
        - {name: proxy, image: envoy, resources: {requests: {cpu: 1}}}
        - name: spark-kubernetes-driver
          image: mine
          env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
          resources: {requests: {cpu: 250m}}",
    );
    let template = json!(plan.driver.template);
    let (pod, spark) = (&template["spec"], &template["spec"]["containers"][0]);
    assert_eq!(template["metadata"], json!({"labels": {"team": "data", "try": "1"}}));
    assert_eq!(pod["imagePullSecrets"], json!([{"name": "a"}, {"name": "b"}]));
    assert_eq!(pod["nodeSelector"], json!({"pool": "spark"}));
    assert_eq!(pod["tolerations"], json!([{"key": "template"}, {"key": "field"}]));
    assert_eq!(pod["volumes"], json!([{"name": "spark-local-dir-ssd", "emptyDir": {}}]));
    assert_eq!(pod["containers"].as_array().unwrap().len(), 1);
    assert_eq!(pod["initContainers"][0]["restartPolicy"], "Always");
    assert_eq!(pod["initContainers"][0]["resources"]["requests"]["cpu"], "1");
    assert_eq!((&spark["name"], &spark["image"]), (&json!("spark-kubernetes-driver"), &json!("mine")));
    let env = [("A", "2"), ("B", "$$(A)"), ("SPARK_LOCAL_DIRS", "/ssd")];
    assert_eq!(spark["env"], json!(env.map(|(name, value)| json!({"name": name, "value": value}))));
    assert_eq!(plan.driver.request_millis, Some(250));
    assert_eq!(plan.warnings, ["spec.driver: spark-role is ignored, as only the operator may set it"]);
}

#[test]
fn kubernetes_properties_are_translated() {
    let plan = resolve_plan(
        "
sparkConf:
  spark.kubernetes.executor.container.image: own
  spark.kubernetes.container.image: shared
  spark.kubernetes.node.selector.topology.kubernetes.io/zone: a
  spark.kubernetes.authenticate.executor.serviceAccountName: reader
  spark.kubernetes.driverEnv.TOKEN: t
  spark.kubernetes.executor.secretKeyRef.KEY: s3:key
  spark.kubernetes.executor.volumes.persistentVolumeClaim.spark-local-dir-1.mount.path: /data
  spark.kubernetes.executor.volumes.persistentVolumeClaim.spark-local-dir-1.options.claimName: OnDemand
  spark.kubernetes.executor.volumes.persistentVolumeClaim.spark-local-dir-1.options.sizeLimit: 5Gi",
    );
    let (driver, executor) = (json!(plan.driver.template.spec), json!(plan.executor.template.spec));
    assert_eq!(driver["containers"][0]["image"], "shared");
    assert_eq!(executor["containers"][0]["image"], "own");
    assert_eq!(driver["nodeSelector"], json!({"topology.kubernetes.io/zone": "a"}));
    assert_eq!(executor["serviceAccountName"], "reader");
    assert_eq!(plan.driver_env["TOKEN"], "t");
    let env = &executor["containers"][0]["env"];
    assert_eq!(env[0]["valueFrom"]["secretKeyRef"], json!({"name": "s3", "key": "key"}));
    assert_eq!(env[1]["value"], "/data");
    let claim = &executor["volumes"][0]["ephemeral"]["volumeClaimTemplate"]["spec"];
    assert_eq!(claim["resources"]["requests"]["storage"], "5Gi");
    assert_eq!(plan.warnings, [""; 0]);
}

#[test]
fn pods_are_restricted_unless_they_ask_otherwise() {
    let yaml = "driver: {initContainers: [{name: a, image: i}, {name: b, image: i, securityContext: {runAsUser: 0}}]}";
    let pod = json!(resolve_plan(yaml).driver.template.spec);
    let restricted = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    let expected = json!({"runAsNonRoot": true, "runAsUser": 185, "seccompProfile": {"type": "RuntimeDefault"}});
    assert_eq!(pod["securityContext"], expected);
    assert_eq!(pod["containers"][0]["securityContext"], restricted);
    assert_eq!(pod["initContainers"][0]["securityContext"], restricted);
    assert_eq!(pod["initContainers"][1]["securityContext"], json!({"runAsUser": 0, "runAsNonRoot": false}));
    assert_eq!(pod["automountServiceAccountToken"], false);

    let assigned = try_resolve("{}", None, "platformAssignsUser: true").unwrap();
    assert!(json!(assigned.driver.template.spec)["securityContext"].get("runAsUser").is_none());
}

#[test]
fn a_service_account_is_found_under_each_of_its_names() {
    for (yaml, driver, executor) in [
        ("driver: {serviceAccount: a}", "a", "a"),
        ("sparkConf: {spark.kubernetes.authenticate.driver.serviceAccountName: a}", "a", "a"),
        ("sparkConf: {spark.kubernetes.authenticate.serviceAccountName: a}", "a", "a"),
        ("executor: {template: {spec: {serviceAccount: a}}}", "chart", "a"),
    ] {
        let plan = try_resolve(yaml, None, "serviceAccount: chart").unwrap();
        let accounts =
            [plan.driver, plan.executor].map(|role| role.template.spec.unwrap().service_account_name.unwrap());
        assert_eq!(accounts, [driver, executor], "{yaml}");
    }
}

#[test]
fn sidecars_start_after_every_init_container() {
    let plan = resolve_plan(
        "
driver:
  initContainers: [{name: init, image: i}]
  template: {metadata: {name: mine}, spec: {containers: [{name: spark}, {name: proxy, image: i}]}}",
    );
    let containers = plan.driver.template.spec.unwrap().init_containers.unwrap();
    assert_eq!(containers.iter().map(|container| &container.name).collect::<Vec<_>>(), ["init", "proxy"]);
    assert!(plan.warnings[0].starts_with("spec.driver.template.metadata.name is ignored"), "{:?}", plan.warnings);
}
