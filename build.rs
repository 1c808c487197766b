//! Links the release executables statically on GNU/Linux, where loading shared libraries and
//! relocating is a third of a hook's time. `+crt-static` would do the same, but `cargo install`
//! reads no flags from a package. Without a static C library, or when cross-compiling, this does nothing.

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
    let variable = |name| env::var(name).unwrap_or_default();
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
    Ok(())
}

fn archive(name: &str) -> Option<String> {
    let output = Command::new("cc")
        .arg(format!("-print-file-name={name}"))
        .output()
        .ok()?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
        .filter(|path| Path::new(path).is_absolute())
}
