//! Times the installed hooks through `sh -c`, beside `sh -c /bin/true` in the same run, and then
//! every other command. `cargo bench` runs all sizes; `cargo bench -- 100000x20` runs one, given
//! as frames and projects. `BENCH_BIN` names another folder of executables, such as a release archive's.

#[cfg(unix)]
mod corpus;
#[cfg(unix)]
mod measure;
#[cfg(unix)]
mod run;

fn main() -> anyhow::Result<()> {
    let sizes: Vec<_> = std::env::args().skip(1).filter(|argument| argument.contains('x')).collect();
    let default = ["1000x20", "100000x20", "100000x1", "1000000x20", "rollouts"].map(String::from).to_vec();
    let only_rollouts = std::env::args().any(|argument| argument == "rollouts");
    for _size in if only_rollouts {
        default[4..].to_vec()
    } else if sizes.is_empty() {
        default
    } else {
        sizes
    } {
        #[cfg(unix)]
        match _size.split_once('x') {
            Some((frames, projects)) => run::at_size(frames.parse()?, projects.parse()?)?,
            None => run::long_rollouts()?,
        }
    }
    Ok(())
}
