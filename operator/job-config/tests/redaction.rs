//! No part of a credential is left in redacted text, and other text is unchanged.
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;
use spark_standalone_job_config::Defaults;
use spark_standalone_job_config::redaction::{may_contain_secret, redact_text, redact_url};
use spark_standalone_job_config::submission::{DriverRequest, build_cluster_submission};

/// Generated secrets consist of these letters and of punctuation. The text around them has none of these letters.
const SECRET_LETTERS: [char; 3] = ['Q', 'Z', 'Ж'];
const URL_PASSWORD: &str = "[QZЖ@?/#:;=&,%!$'\"\\[\\]]{0,8}[QZЖ][QZЖ@?/#:;=&,]{0,4}";
const SCHEMES: &[&str] = &["https", "HTTP", "ftp", "s3a", "jdbc:postgresql", "mongodb+srv"];
const SECRET_NAMES: &[&str] = &[
    "password",
    "passwd",
    "PWD",
    "credential",
    "db_password",
    "accessToken",
    "fs.s3a.secret.key",
    "AWS_SECRET_ACCESS_KEY",
    "api-key",
    "sig",
];

fn assert_no_secret(output: &str) {
    assert!(!output.contains(SECRET_LETTERS), "{output}");
}

fn generate_url() -> impl Strategy<Value = String> {
    let location = select(&["host/app.py", "host:8443/a/app.py", "[::1]:80/app.py", "host/a@1/app.py"][..]);
    let query = proptest::option::of("[QZ@/?&=]{1,8}");
    (select(SCHEMES), select(&["Q", "", "Q@Z.com"][..]), URL_PASSWORD, location, query).prop_map(
        |(scheme, user, password, location, query)| {
            let query = query.map(|value| format!("?v={value}")).unwrap_or_default();
            format!("{scheme}://{user}:{password}@{location}{query}")
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn url_credentials_are_removed(url in generate_url()) {
        assert_no_secret(&redact_url(&url));
        assert!(may_contain_secret(&url));
        for text in [format!("cannot fetch '{url}' in time"), format!("cannot fetch https://h/a.jar,{url} in time")] {
            let output = redact_text(&text);
            assert_no_secret(&output);
            assert!(output.starts_with("cannot fetch ") && output.ends_with(" in time"), "{output}");
        }
    }

    #[test]
    fn host_and_path_are_kept(password in "[QZ@?/#:]{0,10}") {
        assert_eq!(redact_url(&format!("https://me:{password}@host/app.py?sig=Q")), "https://host/app.py");
    }

    #[test]
    fn unquoted_values_are_masked(
        name in select(SECRET_NAMES),
        template in select(&["N=V", "N: V", "N = V", "-DN=V", "--N V", "--N=V", "jdbc:x://h:1;user=u;N=V"][..]),
        value in "[QZЖ][QZЖ@?/#:;=&,'\"{}]{0,10}",
    ) {
        let assignment = template.replace('V', &value).replacen('N', name, 1);
        let output = redact_text(&format!("Error: bad {assignment} in line 1"));
        assert_no_secret(&output);
        assert!(output.starts_with("Error: bad ") && output.ends_with(" in line 1"), "{output}");
    }

    #[test]
    fn quoted_values_are_masked(name in select(SECRET_NAMES), value in "[QZЖ @:=,'\"\\\\{}]{0,12}") {
        let object = json!({"a": 1, name: value, "z": "kept"}).to_string();
        let python_value = value.replace('\\', "\\\\").replace('\'', "\\'");
        let python_dict = format!("{{'{name}': '{python_value}', 'z': 'kept'}}");
        let python_list = format!("['run', '--{name}', '{python_value}', 'kept']");
        for text in [json!(object).to_string(), object, python_dict, python_list] {
            let output = redact_text(&text);
            assert_no_secret(&output);
            assert!(output.contains("kept"), "{text} became {output}");
        }
    }

    #[test]
    fn arbitrary_text_causes_no_panic(text in "(://|@|\\?|password|=|:| |\"|\\\\|é|\u{a0}|/|\\[|jdbc:oracle:thin:){0,16}") {
        assert!(redact_url(&text).len() <= text.len() + 3);
        assert!(redact_text(&text).len() <= 2 * text.len());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn submitted_credentials_reach_neither_spec_nor_summary(url in generate_url()) {
        // A list of URLs is split at commas, in Spark too.
        let jar = url.replace(',', "");
        let properties = [("spark.db.url".to_owned(), url.clone()), ("spark.jars".to_owned(), jar)].into();
        let request = DriverRequest { main_file: url.clone(), properties, ..DriverRequest::default() };
        let defaults = Defaults { image: Some("spark".into()), ..Defaults::default() };
        let mut application = build_cluster_submission(&request, "1", &defaults).unwrap().application;
        assert_no_secret(&json!(application).to_string());
        application.spec.job.main_application_file = Some(url);
        assert_no_secret(&json!(spark_standalone_job_config::summarize_spec(&application.spec.job)).to_string());
    }
}

#[test]
fn known_formats_are_redacted() {
    for (text, expected) in [
        ("https://me:p@ss@repo/app.jar", "https://repo/app.jar"),
        ("https://me:pa?ss@repo/x", "https://repo/x"),
        ("https://token@host/a.jar", "https://host/a.jar"),
        ("s3a://ID:ab/cd@bucket/x", "s3a://bucket/x"),
        ("https://host/a.jar?mail=a@b&sig=s", "https://host/a.jar"),
        ("jdbc:oracle:thin:scott/tiger@db:1521/a", "jdbc:oracle:thin:db:1521/a"),
        ("Server=db;Pwd={a b};x", "Server=db;Pwd=***"),
        ("Authorization: Bearer abc failed", "Authorization: *** failed"),
        (r#"{"password": "a b", "user": "me"}"#, r#"{"password": ***, "user": "me"}"#),
    ] {
        assert_eq!(redact_text(text), expected);
    }
}

#[test]
fn text_without_credentials_is_unchanged() {
    for text in [
        "abfss://container@account/x",
        "https://host:8080/a@b.jar",
        "local:///a@b.jar",
        "jdbc:oracle:thin:@db:1521/a",
        "KeyError: 'missing_region'",
        "botocore.exceptions.NoCredentialsError: Unable to locate credentials",
        "org.apache.hadoop.security.token.SecretManager$InvalidToken: expired",
        "Cannot run program \"python3\": error=2, No such file or directory",
        "secret \"db\" not found",
    ] {
        assert_eq!(redact_text(text), text);
    }
}
