//! Links the release executables statically on GNU/Linux, where loading shared libraries and
//! relocating is a third of a hook's time. `+crt-static` would do the same, but `cargo install`
//! reads no flags from a package. Without a static C library, or when cross-compiling, this does nothing.
//!
//! It also has the linker put the code that a hook runs in one place, by the script `hot-code.ld`.
//! That saves most of the page faults of a start.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=HOOKS_CODEX_DYNAMIC");
    // Without git, the tests that need it show as ignored.
    println!("cargo::rustc-check-cfg=cfg(has_git)");
    if Command::new("git").arg("--version").output().is_ok() {
        println!("cargo::rustc-cfg=has_git");
    }
    let native =
        variable("TARGET").ends_with("linux-gnu") && variable("TARGET") == variable("HOST");
    if !native || variable("PROFILE") != "release" || !variable("HOOKS_CODEX_DYNAMIC").is_empty() {
        return Ok(());
    }
    let [Some(c), Some(m), Some(unwind), Some(gcc)] =
        ["libc.a", "libm.a", "libgcc_eh.a", "libgcc.a"].map(archive)
    else {
        return Ok(());
    };
    // rustc asks for these libraries by name. A linker script of that name, found first, answers with the archives.
    let folder = PathBuf::from(variable("OUT_DIR"));
    let script = format!("GROUP({m:?} {c:?} {unwind:?} {gcc:?})");
    ["libc.a", "libm.a", "libgcc_s.a"]
        .iter()
        .try_for_each(|name| fs::write(folder.join(name), &script))?;
    for argument in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    gather_hot_code(&folder)
}

fn gather_hot_code(folder: &Path) -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=hot-code.ld");
    let argument = format!(
        "-T{}",
        Path::new(&variable("CARGO_MANIFEST_DIR"))
            .join("hot-code.ld")
            .display()
    );
    if linker_takes(&argument, folder)? {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    // The benchmark's scenario `layout` writes that script from the linker's maps.
    println!("cargo::rerun-if-env-changed=LINK_MAPS");
    if let Ok(maps) = env::var("LINK_MAPS") {
        for source in fs::read_dir("src/bin")? {
            let path = source?.path();
            let name = path.file_stem().unwrap_or_default().display();
            println!("cargo::rustc-link-arg-bin={name}=-Wl,-Map={maps}/{name}");
        }
    }
    Ok(())
}

/// Some linkers, such as mold, do not know such scripts.
fn linker_takes(argument: &str, folder: &Path) -> std::io::Result<bool> {
    let source = folder.join("trial.rs");
    fs::write(&source, "fn main() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&source).arg("--out-dir").arg(folder);
    rustc.args(
        variable("CARGO_ENCODED_RUSTFLAGS")
            .split('\x1f')
            .filter(|flag| !flag.is_empty()),
    );
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={argument}"));
    Ok(rustc.output()?.status.success())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn archive(name: &str) -> Option<String> {
    let output = Command::new("cc")
        .arg(format!("-print-file-name={name}"))
        .output()
        .ok()?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
        .filter(|path| Path::new(path).is_absolute())
}
