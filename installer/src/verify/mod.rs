//! `verify`: will Codex run every hook, and does memory work? Codex skips untrusted hooks,
//! locked-down hooks and a malformed file without a word, so it is asked.

mod policy;
mod registration;
pub mod trial;

use std::path::Path;

use anyhow::Result;
use codex::app_server::AppServer;
use serde::Serialize;
use serde_json::{Value, json};

use crate::trust::Listing;
use crate::{Site, toml_file};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warn,
    Fail,
    /// Not made, so nothing is proved.
    Skip,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: String,
    pub status: Status,
    pub detail: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub remedy: String,
}

impl Check {
    pub fn new(
        name: &str,
        status: Status,
        detail: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            name: name.to_owned(),
            status,
            detail: detail.into(),
            remedy: remedy.into(),
        }
    }

    pub fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self::new(name, Status::Ok, detail, "")
    }

    pub fn fail(name: &str, detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(name, Status::Fail, detail, remedy)
    }

    pub fn of(name: &str, result: Result<String>, remedy: &str) -> Self {
        match result {
            Ok(detail) => Self::ok(name, detail),
            Err(error) => Self::fail(name, format!("{error:#}"), remedy),
        }
    }

    pub fn passes(&self) -> bool {
        matches!(self.status, Status::Ok | Status::Warn)
    }
}

/// What Codex says of itself in the current folder.
struct Answers {
    listing: Listing,
    requirements: Value,
    features: Value,
}

impl Answers {
    fn ask(site: &Site, cwd: &Path) -> Result<Self> {
        let mut server = AppServer::start(site.codex()?.current_dir(cwd))?;
        Ok(Self {
            listing: Listing::ask(&mut server, cwd)?,
            requirements: server.request("configRequirements/read", Value::Null)?["requirements"]
                .take(),
            features: server
                .request("config/read", json!({"cwd": cwd}))
                .map_or(Value::Null, |mut read| read["config"]["features"].take()),
        })
    }
}

/// The checks of the Codex side.
pub fn run(site: &Site, cwd: &Path, live: bool) -> Vec<Check> {
    let answers = Answers::ask(site, cwd);
    let config = toml_file::read(&site.codex_config()).unwrap_or_default();
    let mut checks = vec![match &answers {
        Ok(answers) => match answers.listing.errors.first() {
            Some(error) => Check::fail(
                "codex",
                format!(
                    "Codex cannot load its settings: {}",
                    error["message"].as_str().unwrap_or_default()
                ),
                "mend that file",
            ),
            None => Check::ok("codex", "Codex answers"),
        },
        Err(error) if site.codex().is_err() => {
            let detail = format!(
                "{error}, so these were not checked: trust, disabled hooks, the hooks feature, cloud and MDM policy"
            );
            Check::new(
                "codex",
                Status::Skip,
                detail,
                "put Codex on PATH and verify again",
            )
        }
        Err(error) => Check::fail(
            "codex",
            format!("{error:#}"),
            "make `codex app-server` start, and verify again",
        ),
    }];
    let answers = answers.ok();
    let registered = registration::check(site, &config, answers.as_ref());
    let runs = answers.is_some() && registered.hooks.iter().all(Check::passes);
    checks.extend(policy::check(site, answers.as_ref(), runs));
    checks.push(registered.source);
    checks.extend(registered.hooks);
    checks.extend(crate::mcp::check(site, &config));
    let Some(commands) = registered.commands else {
        let skipped = ["trial"].into_iter().chain(live.then_some("live"));
        checks.extend(
            skipped.map(|name| {
                Check::new(name, Status::Skip, "not made, since a hook is missing", "")
            }),
        );
        return checks;
    };
    let trial = trial::Trial::run(&commands);
    let proof = trial.as_ref().map(|_| {
        "the installed commands saved a turn to a scratch store and recalled it".to_owned()
    });
    checks.push(Check::of(
        "trial",
        proof.map_err(|error| anyhow::anyhow!("{error:#}")),
        "reinstall the executables, then run `hooks-codex install`",
    ));
    if live {
        checks.push(match trial.ok().filter(|_| answers.is_some()) {
            Some(trial) => Check::of(
                "live",
                trial.live(site, crate::plugin::is_installed(&config)),
                "mend the failures above",
            ),
            None => Check::new(
                "live",
                Status::Skip,
                "not made, since it needs Codex and a trial that works",
                "",
            ),
        });
    }
    checks
}
