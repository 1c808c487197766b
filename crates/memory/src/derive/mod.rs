//! Everything that is made from frames: the `index`, the `statements` (rules and notes) and their
//! `standing`, each session's `work`, and `fixes`. A [`Batch`] keeps them in step with the frames.

mod batch;
mod fixes;
mod index;
mod standing;
pub(crate) mod statements;
mod work;

pub(crate) use batch::Batch;
pub use fixes::describe as describe_fix;
pub use index::signature_term;
pub use statements::checked_rule;

/// Raise this with any change to what this module, `language` or the built-in redaction make of
/// a frame. Each project is then rebuilt from its frames.
pub const VERSION: u32 = 2;
