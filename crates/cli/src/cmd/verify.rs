use anyhow::{Result, anyhow};
use base::home::Home;
use capture::gate::Gate;
use capture::health;
use installer::Site;
use installer::verify::{self, Check, Status};
use memory::ingest;
use memory::store::{self, Store};
use serde_json::json;

use crate::here::{self, READ_WAIT};
use crate::out::{self, Out, Style};

/// Check that Codex will run every hook and that memory works; exit 0 only then
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex verify\n  hooks-codex verify --live --json")]
pub struct Verify {
    /// Also run one ephemeral Codex turn against a built-in model, and look for memory in its request
    #[arg(long)]
    live: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub fn run(self, home: &Home, out: &mut Out) -> Result<()> {
        let (site, cwd) = (Site::new(home)?, std::env::current_dir()?);
        // Reading a large store takes as long as asking Codex.
        let (mut checks, memory) = std::thread::scope(|scope| {
            let memory = scope.spawn(|| memory_checks(home));
            (verify::run(&site, &cwd, self.live), memory.join())
        });
        checks.extend(memory.map_err(|_| anyhow!("checking the store failed"))??);
        let passed = checks.iter().all(Check::passes);
        let printed = if self.json {
            out.json(&json!({"ok": passed, "checks": checks}))
        } else {
            checks.iter().try_for_each(|check| print(out, check))
        };
        if !passed {
            let _ = std::io::Write::flush(out);
            out::remark("Not verified: a check failed or could not be made.");
        }
        if passed {
            printed
        } else {
            Err(anyhow::Error::msg(crate::Reported))
        }
    }
}

fn memory_checks(home: &Home) -> Result<Vec<Check>> {
    let gate = match Gate::load(home) {
        Ok(gate) => gate,
        Err(error) => {
            return Ok(vec![Check::fail(
                "settings",
                format!("nothing is captured: {error:#}"),
                "mend that file",
            )]);
        }
    };
    let mut checks = vec![match home.config.exists() {
        true => Check::ok("settings", home.config.display().to_string()),
        false => Check::ok(
            "settings",
            format!("the defaults; there is no {}", home.config.display()),
        ),
    }];
    let stored = || {
        base::files::check_writable(&home.data)?;
        if home.store_files()[0].exists() || !capture::inbox::pending(home)?.is_empty() {
            ingest::with_writer(home, |_| Ok(()))?;
        }
        let store = Store::read(home, READ_WAIT)?;
        store.check()?;
        Ok(format!(
            "{} in {}",
            base::text::count(store.totals()?.frames, "frame"),
            home.data.display()
        ))
    };
    checks.push(Check::of(
        "store",
        stored().map_err(store::error::explain),
        "",
    ));
    if home.searches_by_meaning() {
        let state =
            Store::read(home, READ_WAIT).and_then(|store| super::semantic::state(home, &store));
        checks.push(Check::of("semantic", state, ""));
    }
    checks.extend(hive::Cli::configured(home, &gate.settings).map(|cli| {
        Check::of(
            "hive-mind",
            cli.check(),
            "run `hooks-codex install --cli-path PATH`",
        )
    }));
    if let held @ 1.. = memory::writer::filters::held(home)?.len() {
        checks.push(Check::fail(
            "extension",
            format!("{} held back", base::text::count(held, "frame")),
            "mend the before_message_write extension",
        ));
    }
    if gate.pauses.is_paused() {
        checks.push(Check::new(
            "capture",
            Status::Warn,
            "paused",
            "run `hooks-codex resume`",
        ));
    } else if gate.excludes_session(&std::env::current_dir()?, &here::project()?) {
        checks.push(Check::new(
            "capture",
            Status::Warn,
            "this folder is excluded",
            "change `exclude` in the settings",
        ));
    }
    for fault in health::faults(home)
        .into_iter()
        .filter(|fault| fault.part != "settings")
    {
        let detail = format!(
            "{} failed at {}: {}",
            fault.part,
            memory::time::date_and_time(fault.at),
            fault.message
        );
        checks.push(Check::new(
            "last fault",
            Status::Warn,
            detail,
            "it clears once that part works again",
        ));
    }
    Ok(checks)
}

fn print(out: &mut Out, check: &Check) -> Result<()> {
    let status = match check.status {
        Status::Ok => out.paint(Style::Green, "ok  "),
        Status::Warn => out.paint(Style::Yellow, "warn"),
        Status::Fail => out.paint(Style::Red, "FAIL"),
        Status::Skip => out.paint(Style::Yellow, "skip"),
    };
    let remedy = if check.remedy.is_empty() {
        String::new()
    } else {
        format!(" -> {}", check.remedy)
    };
    out.painted(&format!(
        "{status}  {:<16}  {}{remedy}",
        check.name,
        base::text::one_line(&check.detail)
    ))
}
