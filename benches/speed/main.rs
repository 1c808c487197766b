//! Times the installed hooks through `sh -c`, beside `sh -c /bin/true` in the same run, and then
//! every other command. `cargo bench` runs all scenarios; `cargo bench -- 100000x20` runs one, given
//! as frames and projects. `BENCH_BIN` names another folder of executables, such as a release archive's.

#[cfg(target_os = "linux")]
mod corpus;
#[cfg(target_os = "linux")]
mod measure;
#[cfg(target_os = "linux")]
mod run;

#[cfg(target_os = "linux")]
fn main() -> anyhow::Result<()> {
    let given: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let all = ["1000x20", "100000x20", "100000x1", "1000000x20", "rollouts"]
        .map(String::from)
        .to_vec();
    (if given.is_empty() { all } else { given })
        .iter()
        .try_for_each(|scenario| match scenario.split_once('x') {
            Some((frames, projects)) => run::at_size(frames.parse()?, projects.parse()?),
            None => run::long_rollouts(),
        })
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("The benchmark counts detached processes in a way that only Linux has.");
}
