//! JVM options that shorten the first seconds of a job. docs/start-up.md explains them.

const COMPILER_OPTIONS: [&str; 5] = [
    "-XX:CompileThresholdScaling=2",
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=12000",
    "-XX:Tier4CompileThreshold=300000",
    "-XX:Tier4BackEdgeThreshold=800000",
];

/// Returns the options for a JVM with a heap of `heap_mb`, without those on a subject that `job_options` mentions.
pub fn select_tuning_options(job_options: &str, heap_mb: u64) -> Vec<String> {
    let mut options = Vec::new();
    // The optimizing compiler would spend half of the first seconds' CPU time on start-up code. It still gets hot code.
    if !contains_any(job_options, &["-XX:Tier", "-XX:+Tier", "-XX:-Tier", "CompileThreshold"]) {
        options.extend(COMPILER_OPTIONS);
    }
    // The heap would start at 1/64 of a small container's memory, and be collected a dozen times as it grows.
    let sizes_heap = contains_any(job_options, &["-Xmn", "-Xms", "-Xmx", "HeapSize", "NewSize", "InitialRAM"]);
    if (129..=4096).contains(&heap_mb) && !sizes_heap {
        options.push("-Xms128m");
    }
    // Netty would load the Flight Recorder only to find that nothing is recording.
    if !contains_any(job_options, &["io.netty.jfr", "FlightRecord"]) {
        options.push("-Dio.netty.jfr.enabled=false");
    }
    options.into_iter().map(String::from).collect()
}

pub fn contains_any(text: &str, substrings: &[&str]) -> bool {
    substrings.iter().any(|substring| text.contains(substring))
}
