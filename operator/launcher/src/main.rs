use std::path::Path;

use anyhow::anyhow;
use spark_standalone_launcher::{build_archives, run_pod};

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["run"] => run_pod(),
        ["build-archives", output_directory, message_file] => {
            build_archives(Path::new(output_directory), Path::new(message_file)).map(|()| 0)
        }
        _ => Err(anyhow!("usage: launcher run | launcher build-archives OUTPUT_DIRECTORY MESSAGE_FILE")),
    };
    std::process::exit(result.unwrap_or_else(|error| {
        eprintln!("Error: {error:#}");
        1
    }));
}
