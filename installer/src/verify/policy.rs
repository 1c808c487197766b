//! The switches that turn all of a user's hooks off: the hooks feature and `allow_managed_hooks_only`.

use anyhow::Result;
use base::home;

use super::{Answers, Check, Status};
use crate::{Site, toml_file};

const LOCKDOWN: &str = "allow_managed_hooks_only";
const ASK_ADMINISTRATOR: &str =
    "ask an administrator to deploy the block that `hooks-codex install --managed` prints";

impl Answers {
    pub(super) fn is_locked_down(&self) -> bool {
        self.requirements["allowManagedHooksOnly"] == true
    }

    /// A requirement wins over the user's and the project's settings.
    pub(super) fn feature_is_off(&self, name: &str) -> bool {
        let alias = if name == "hooks" {
            &self.features["codex_hooks"]
        } else {
            &serde_json::Value::Null
        };
        [
            &self.requirements["featureRequirements"][name],
            &self.features[name],
            alias,
        ]
        .iter()
        .find_map(|value| value.as_bool())
            == Some(false)
    }
}

/// `hooks_run` says that Codex has confirmed every hook.
pub(super) fn check(site: &Site, answers: Option<&Answers>, hooks_run: bool) -> Vec<Check> {
    let mut checks = Vec::new();
    if let Some(answers) = answers {
        checks.push(match answers.feature_is_off("hooks") && !hooks_run {
            true if answers.requirements["featureRequirements"]["hooks"] == false => Check::fail(
                "feature",
                "Codex's requirements set `[features] hooks = false`",
                "ask an administrator to allow hooks",
            ),
            true => Check::fail(
                "feature",
                "`[features] hooks = false` turns all hooks off",
                "remove it from Codex's config.toml, or the project's",
            ),
            false => Check::ok("feature", "hooks are on"),
        });
    }
    let system = home::system_requirements();
    let place = |in_file| {
        if in_file {
            system.display().to_string()
        } else {
            "Codex's cloud or MDM policy".to_owned()
        }
    };
    checks.push(
        match (locks_down(&system), answers.map(Answers::is_locked_down)) {
            (Err(error), None) => Check::fail(
                "policy",
                format!("{error:#}"),
                "ask an administrator to mend it",
            ),
            (in_file, Some(true)) if hooks_run => Check::ok(
                "policy",
                format!(
                    "{LOCKDOWN} is set in {}, and the hooks are managed",
                    place(in_file.unwrap_or(false))
                ),
            ),
            (in_file @ Ok(true), None) | (in_file, Some(true)) => Check::fail(
                "policy",
                format!(
                    "lockdown: {LOCKDOWN} in {} turns user hooks off",
                    place(in_file.unwrap_or(false))
                ),
                ASK_ADMINISTRATOR,
            ),
            _ => Check::ok("policy", "no lockdown"),
        },
    );
    // Codex 0.177.4 ignores this file, but another version may not.
    let own = site.codex_home.join("requirements.toml");
    let detail = match locks_down(&own) {
        Ok(false) => return checks,
        Ok(true) => format!("{LOCKDOWN} is set in {}", own.display()),
        Err(error) => format!("{error:#}"),
    };
    checks.push(match answers {
        Some(_) => Check::new(
            "policy",
            Status::Warn,
            format!("{detail}; this Codex does not read that file"),
            "remove the setting, or the file",
        ),
        None => Check::fail(
            "policy",
            format!("{detail}, and Codex cannot be asked whether it obeys"),
            "remove the setting, or put Codex on PATH",
        ),
    });
    checks
}

fn locks_down(requirements: &std::path::Path) -> Result<bool> {
    match toml_file::read(requirements)?.get(LOCKDOWN) {
        Some(value) => value.as_bool().ok_or_else(|| {
            anyhow::anyhow!(
                "{LOCKDOWN} in {} must be true or false",
                requirements.display()
            )
        }),
        None => Ok(false),
    }
}
