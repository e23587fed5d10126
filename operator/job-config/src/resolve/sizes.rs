//! One role's cores, memory and devices.
use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{PodTemplateSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use super::properties::Properties;
use super::{FieldError, RoleInputs, ValidationReport, infer_language};
use spark_standalone_api::quantity::{self, Decimal};
use spark_standalone_api::stored::{DEFAULT_GPU, RequestedSize, RolePlan};
use spark_standalone_api::value::amount_text;
use spark_standalone_api::{JobType, size};

/// Spark fails to start with a smaller heap.
const MIN_HEAP_MB: u64 = 450;
const MIN_OVERHEAD_MB: u64 = 384;

pub(super) fn resolve_role(
    role: &RoleInputs,
    mut template: PodTemplateSpec,
    properties: &mut Properties,
    report: &mut ValidationReport,
) -> RolePlan {
    let initial_error_count = report.count_errors();
    let key = |name: &str| format!("spark.{}.{name}", role.name);
    let cpu_key = |name: &str| format!("spark.kubernetes.{}.{name}.cores", role.name);
    let spark = template.spec.as_mut().and_then(|pod| pod.containers.first_mut());
    let from_template = spark.and_then(|spark| spark.resources.as_mut()).map(|it| take_cpu(role, it, report));
    let (template_request, template_limit) = from_template.unwrap_or_default();

    let language = infer_language(role.job);
    let factor = report.unwrap_or_record(properties.parse(&key("memoryOverheadFactor"), parse_millionths));
    let factor =
        factor.or(report.unwrap_or_record(properties.parse("spark.kubernetes.memoryOverheadFactor", parse_millionths)));
    let has_non_jvm_process = matches!(language, Some(JobType::Python | JobType::R));
    let off_heap =
        report.unwrap_or_record(properties.parse("spark.memory.offHeap.size", size::parse_mebibytes_from_bytes));
    if let Some(mib) = off_heap {
        properties.replace_value("spark.memory.offHeap.size", format!("{mib}m"));
    }
    let uses_off_heap =
        role.is_executor() && report.unwrap_or_record(properties.parse_bool("spark.memory.offHeap.enabled"));
    let memory_limit = role.spec.memory_limit.as_ref().map(|limit| size::parse_mebibytes(&amount_text(&limit.0)));
    let per_core = role.defaults.core_request.as_ref().map(|cpu| quantity::parse_millis(&amount_text(&cpu.0)));
    let extended = collect_extended_resources(role, &template, properties, report);

    let plan = RolePlan {
        template,
        cores: report.unwrap_or_record(properties.parse_count(&key("cores"), 1)),
        default_cores: Some(1),
        heap_mb: parse_memory(properties, &key("memory"), report),
        overhead_mb: parse_memory(properties, &key("memoryOverhead"), report),
        overhead_ppm: factor.unwrap_or(if has_non_jvm_process { 400_000 } else { 100_000 }),
        min_overhead_mb: parse_memory(properties, &key("minMemoryOverhead"), report).unwrap_or(MIN_OVERHEAD_MB),
        off_heap_mb: off_heap.filter(|_| uses_off_heap),
        pyspark_mb: parse_memory(properties, &key("pyspark.memory"), report)
            .filter(|_| language.is_none_or(|language| language == JobType::Python)),
        memory_limit_mb: report.unwrap_or_record(
            memory_limit.transpose().map_err(|cause| FieldError::new(role.format_path("memoryLimit"), cause)),
        ),
        request_millis: report
            .unwrap_or_record(properties.parse(&cpu_key("request"), quantity::parse_millis))
            .or(template_request),
        millis_per_core: report.unwrap_or_record(
            per_core.unwrap_or(Ok(1000)).map_err(|cause| FieldError::new("jobDefaults.coreRequest", cause)),
        ),
        limit_millis: report
            .unwrap_or_record(properties.parse(&cpu_key("limit"), quantity::parse_millis))
            .or(template_limit),
        extended,
    };

    let has_all_values = report.count_errors() == initial_error_count;
    if plan.heap_mb.is_some_and(|heap| heap < MIN_HEAP_MB) {
        report.add_error(properties.build_error(&key("memory"), format!("Spark needs at least {MIN_HEAP_MB}m")));
    }
    if has_all_values {
        check_limits(role, &plan, report);
    }
    plan
}

fn check_limits(role: &RoleInputs, plan: &RolePlan, report: &mut ValidationReport) {
    let memory_mb = plan.compute_size(&RequestedSize::default()).memory_mb;
    if plan.memory_limit_mb.is_some_and(|limit| limit < memory_mb) {
        report.add_error(FieldError::new(
            role.format_path("memoryLimit"),
            format!("is less than heap plus overhead, {memory_mb}m"),
        ));
    }
    let request = plan.request_millis.unwrap_or(plan.millis_per_core.saturating_mul(plan.cores.unwrap_or(1).into()));
    if plan.limit_millis.is_some_and(|limit| limit < request) {
        let cause = format!("is less than the CPU request, {request}m; raise it or lower coreRequest");
        report.add_error(FieldError::new(role.format_path("coreLimit"), cause));
    }
}

/// Parses a size, and normalizes the property to MiB, which every Spark version and the JVM parse alike.
fn parse_memory(properties: &mut Properties, key: &str, report: &mut ValidationReport) -> Option<u64> {
    let size = report.unwrap_or_record(properties.parse(key, size::parse_mebibytes));
    if let Some(mib) = size {
        properties.replace_value(key, format!("{mib}m"));
    }
    size
}

fn parse_millionths(text: &str) -> Result<u64, &'static str> {
    let number = Decimal::split(text).filter(|(_, rest)| rest.is_empty());
    number.and_then(|(number, _)| number.times(0, 6)).filter(|ppm| *ppm > 0).ok_or("must be a share such as 0.2")
}

/// Removes the CPU request and limit from a template. They are the defaults of coreRequest and coreLimit.
fn take_cpu(
    role: &RoleInputs,
    from: &mut ResourceRequirements,
    report: &mut ValidationReport,
) -> (Option<u64>, Option<u64>) {
    let mut take = |amounts: &mut Option<BTreeMap<String, Quantity>>| {
        let amounts = amounts.as_mut()?;
        if amounts.remove("memory").is_some() {
            let field = role.format_path("template");
            report.add_warning(format!("{field}: the Spark container's memory is ignored; set memory or memoryLimit"));
        }
        quantity::parse_millis(&amounts.remove("cpu")?.0).ok()
    };
    (take(&mut from.requests), take(&mut from.limits))
}

/// The devices in the template's limits and the `gpu` field, and any others among Spark's resources.
fn collect_extended_resources(
    role: &RoleInputs,
    template: &PodTemplateSpec,
    properties: &Properties,
    report: &mut ValidationReport,
) -> BTreeMap<String, i64> {
    let spark = template.spec.as_ref().and_then(|pod| pod.containers.first());
    let limits = spark.and_then(|spark| spark.resources.as_ref()?.limits.as_ref()).into_iter().flatten();
    let mut extended: BTreeMap<String, i64> = limits
        .filter(|(name, _)| name.contains('/'))
        .filter_map(|(name, count)| Some((name.clone(), quantity::parse_units(&count.0).ok()?.try_into().ok()?)))
        .collect();
    if !role.has_pods {
        return extended;
    }
    let gpu = role.spec.gpu.as_ref().filter(|gpu| gpu.quantity > 0);
    if gpu.is_some_and(|gpu| !gpu.name.contains('/')) {
        report.add_error(FieldError::new(
            role.format_path("gpu.name"),
            "must name an extended resource, such as nvidia.com/gpu",
        ));
    }
    extended.extend(gpu.map(|gpu| (gpu.name.clone(), gpu.quantity)));

    let prefix = format!("spark.{}.resource.", role.name);
    for (key, property) in properties.list_with_prefix(&prefix) {
        let Some(name) = key.strip_suffix(".amount") else { continue };
        let Some(amount @ 1..) = report.unwrap_or_record(properties.parse_count(&format!("{prefix}{key}"), 0)) else {
            continue;
        };
        let resource = match properties.get(&format!("{prefix}{name}.vendor")) {
            Some(vendor) => format!("{vendor}/{name}"),
            None if extended.keys().any(|known| known.ends_with(&format!("/{name}"))) => continue,
            None if name == "gpu" => DEFAULT_GPU.to_owned(),
            None => {
                let cause = format!("needs {prefix}{name}.vendor, so that the pod can ask for VENDOR/{name}");
                report.add_error(FieldError::new(&property.field, cause));
                continue;
            }
        };
        extended.entry(resource).or_insert(amount.into());
    }
    extended
}
