//! Times the installed hooks through `sh -c`, beside `sh -c /bin/true` in the same run, and then
//! every other command. docs/performance.md says how to run it.

#[cfg(target_os = "linux")]
mod corpus;
#[cfg(target_os = "linux")]
mod extremes;
#[cfg(target_os = "linux")]
mod layout;
#[cfg(target_os = "linux")]
mod measure;
#[cfg(target_os = "linux")]
mod run;
#[cfg(target_os = "linux")]
mod semantic;
#[cfg(target_os = "linux")]
mod site;

#[cfg(target_os = "linux")]
fn main() -> anyhow::Result<()> {
    let mut scenarios: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    if scenarios.is_empty() {
        scenarios.extend(
            ["1000x20", "100000x20", "100000x1", "1000000x20", "extremes"].map(String::from),
        );
        scenarios.extend(std::env::var_os("MODEL_DIR").map(|_| "semantic".to_owned()));
    }
    for scenario in scenarios {
        match (scenario.as_str(), scenario.split_once('x')) {
            ("extremes", _) => extremes::run()?,
            ("layout", _) => layout::run()?,
            ("semantic", _) => semantic::run()?,
            (_, Some((frames, projects))) => run::at_size(frames.parse()?, projects.parse()?)?,
            _ => anyhow::bail!("there is no scenario {scenario}"),
        }
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("The benchmark counts detached processes in a way that only Linux has.");
}
