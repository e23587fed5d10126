//! The API reference, from the CRDs' schemas. What the kinds or the roles share is listed once.
use serde_json::Value;

const INTRODUCTION: &str = "\
# API reference

Generated from the types in `operator/api` by `make generate`. The API version is `sparkstandalone.io/v1alpha1`, and
every kind is namespaced. [jobs.md](jobs.md) says how the fields work together.

A *scalar* is text, a whole number or a boolean. An *object* is written as in a pod, and is checked when the job is read.
A *group* has the fields in the rows below it.
";

/// Fields whose parts are Kubernetes' own, or the operator's.
const UNEXPANDED: &[&str] = &["conditions", "record"];

#[derive(PartialEq)]
struct Row {
    path: String,
    type_: String,
    description: String,
}

/// The page. None if the two kinds that describe a job are not both there.
pub fn render_markdown(crds: &[Value]) -> Option<String> {
    let of_kind = |kind: &str| crds.iter().find(|crd| crd["spec"]["names"]["kind"] == kind).map(get_root_schema);
    let (application, driver) = (of_kind("SparkApplication")?, of_kind("SparkDriver")?);
    let shared = |part: &str| {
        let of_driver = list_rows("", &driver["properties"][part]);
        list_rows("", &application["properties"][part]).into_iter().filter(move |row| of_driver.contains(row))
    };
    let (job, status): (Vec<_>, Vec<_>) = (shared("spec").collect(), shared("status").collect());
    let role = list_rows("", &application["properties"]["spec"]["properties"]["executor"]);

    let mut page = INTRODUCTION.to_owned();
    for crd in crds {
        let (names, schema) = (&crd["spec"]["names"], get_root_schema(crd));
        let (kind, short_name) = (get_string(&names["kind"]), get_string(&names["shortNames"][0]));
        page += &format!("\n## {kind}\n\n{} Its short name is `{short_name}`.\n", format_description(schema));
        let is_job = [application, driver].contains(&schema);
        if is_job {
            page += "It has the [job fields](#job-fields), the [job status](#job-status), and these.\n";
        }
        let own = [("spec", &job), ("status", &status)].into_iter().flat_map(|(part, shared)| {
            let own =
                list_rows("", &schema["properties"][part]).into_iter().filter(|row| !(is_job && shared.contains(row)));
            own.map(move |row| Row { path: format!("{part}.{}", row.path), ..row })
        });
        page += &render_table(own);
    }

    let is_supported = |row: &Row| !row.description.starts_with("Ignored") && !row.description.starts_with("Refused");
    let (job, unsupported_in_job): (Vec<_>, Vec<_>) = job.into_iter().partition(is_supported);
    let (role, unsupported_in_role): (Vec<_>, Vec<_>) = role.into_iter().partition(is_supported);
    let unsupported_in_role =
        unsupported_in_role.into_iter().map(|row| Row { path: format!("ROLE.{}", row.path), ..row });
    for (title, location, table) in [
        ("Job fields", "Under `spec`.", render_table(job)),
        ("Role fields", "Under `spec.driver` and `spec.executor`.", render_table(role)),
        ("Job status", "Under `status`.", render_table(status)),
        (
            "Ignored and refused fields",
            "The Kubeflow operator's, under `spec`. ROLE is `driver` or `executor`.",
            render_table(unsupported_in_job.into_iter().chain(unsupported_in_role)),
        ),
    ] {
        page += &format!("\n## {title}\n\n{location}\n{table}");
    }
    Some(page)
}

fn get_root_schema(crd: &Value) -> &Value {
    &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
}

/// A row for each field, followed by those of its parts.
fn list_rows(prefix: &str, schema: &Value) -> Vec<Row> {
    let mut rows = Vec::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{prefix}{name}");
        let is_required = schema["required"].as_array().is_some_and(|required| required.contains(&name[..].into()));
        let type_ = format_type(field) + if is_required { ", required" } else { "" };
        rows.push(Row { path: path.clone(), type_, description: format_description(field) });
        if find_section_link(field).is_none() && !UNEXPANDED.contains(&name.as_str()) {
            for (step, part) in [(".", field), ("[].", &field["items"]), (".*.", &field["additionalProperties"])] {
                rows.extend(list_rows(&format!("{path}{step}"), part));
            }
        }
    }
    rows
}

/// A link to the section that lists this schema's fields, if it has one.
fn find_section_link(schema: &Value) -> Option<&'static str> {
    let sections = [("mainApplicationFile", "[job](#job-fields)"), ("coreRequest", "[role](#role-fields)")];
    sections.into_iter().find(|(field, _)| schema["properties"].get(field).is_some()).map(|(_, link)| link)
}

fn format_type(schema: &Value) -> String {
    if let Some(link) = find_section_link(schema) {
        return link.to_owned();
    }
    if let Some(choices) = schema["enum"].as_array() {
        return choices.iter().filter_map(Value::as_str).map(|it| format!("`{it}`")).collect::<Vec<_>>().join(", ");
    }
    match get_string(&schema["type"]) {
        "array" => format!("list of {}", format_type(&schema["items"])),
        "object" if schema["additionalProperties"].is_object() => {
            format!("map of {}", format_type(&schema["additionalProperties"]))
        }
        "object" if schema["properties"].is_object() => "group".to_owned(),
        "string" if schema["format"] == "date-time" => "time".to_owned(),
        "string" => "text".to_owned(),
        "" if schema["x-kubernetes-int-or-string"] == true => "text or integer".to_owned(),
        "" => "scalar".to_owned(),
        other => other.to_owned(),
    }
}

fn format_description(schema: &Value) -> String {
    get_string(&schema["description"]).split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|")
}

fn get_string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn render_table(rows: impl IntoIterator<Item = Row>) -> String {
    let lines =
        rows.into_iter().map(|Row { path, type_, description }| format!("| `{path}` | {type_} | {description} |\n"));
    format!("\n| Field | Type | Meaning |\n|---|---|---|\n{}", lines.collect::<String>())
}
