//! What only some frames have. The store keeps it as JSON, and an export as fields of the frame.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::id::Id;
use super::kind::Speaker;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// Codex's id of the turn. What was saved by a command has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<String>,
    /// Set where it is not the usual one of the frame's kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speaker: Option<Speaker>,
    /// Within the project. `None` at its top.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The top of the worktree, for a prompt, a saved rule and all work without a branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    /// `None` for a command whose outcome is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    /// What this quotes or is a copy of. Forgetting one of them takes this along.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Id>,
    /// Where it was captured, if it came through sync.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// The teammate whose frame it is. The user's own frames have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// It was said in a side chat.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub aside: bool,
    /// The user took its turn back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reverted: bool,
    /// It is what is left of a frame after some of its words were forgotten.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub trimmed: bool,
    /// When a saved rule applies, in the model's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occasion: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amendment: Option<Amendment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<Box<Fix>>,
    /// For a frame of the first release: the id that its rollout gives it now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<Id>,
    /// For a prompt of the first release: what that release took for rules in it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub former_rules: Vec<String>,
    /// The fields of a newer version.
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// The frame's text is that of the rule.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Amendment {
    pub rule: Id,
    pub stands: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub signature: u32,
    /// The telling lines of the error.
    pub error: String,
    /// The commands to run again.
    pub steps: Vec<String>,
    /// The command that then passed.
    pub passed: String,
}
