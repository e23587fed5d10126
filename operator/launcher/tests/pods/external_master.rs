//! Drivers whose `spec.master` is not the operator.
use crate::container::{Container, resolve_plan};

fn run_driver(master: &str) -> Container {
    let driver = Container::new("");
    for name in ["my app.jar", "conf/core-site.xml", "conf/hive-site.xml", "hadoop/core-site.xml"] {
        driver.write_file(name, "");
    }
    let root = driver.get_root().to_owned();
    let mut plan = resolve_plan(&format!("{{mainApplicationFile: 'local://{root}/my%20app.jar', hadoopConfigMap: h}}"));
    plan.master = Some(master.into());
    let driver = driver.with_env(&[("HADOOP_CONF_DIR", &format!("{root}/hadoop"))]);
    driver.start_driver_with_plan(&plan).assert_exits_with(0)
}

#[test]
fn the_driver_serves_its_main_file_to_executors_that_run_another_image() {
    for (master, expected_scheme) in [("yarn", "file"), ("spark://other:7077", "file"), ("local[2]", "local")] {
        let driver = run_driver(master);
        let expected = format!("{expected_scheme}://{}/my%20app.jar", driver.get_root());
        assert_eq!(driver.read_list("arguments").last(), Some(&expected));
        assert_eq!(driver.get_option("--master"), None);
    }
}

#[test]
fn the_jobs_hadoop_configuration_takes_precedence_on_yarn() {
    let driver = run_driver("yarn");
    let directory = std::path::PathBuf::from(driver.get_variable("SPARK_CONF_DIR").unwrap());
    assert_eq!(["core-site.xml", "hive-site.xml"].map(|name| directory.join(name).exists()), [false, true]);
    let uploaded = "{{PWD}}/__spark_conf__/__hadoop_conf__";
    assert_eq!(driver.get_property("spark.driver.extraClassPath").unwrap(), format!("{uploaded}:/image.jar"));
    assert_eq!(driver.get_property("spark.executor.extraClassPath").unwrap(), uploaded);
}
