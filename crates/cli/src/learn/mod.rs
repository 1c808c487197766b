//! Old history has no memory lines, so `learn` asks for them now. The prompts go in `batches` to
//! the user's `model`, and the lines that pass the usual check become `proposals`.

pub mod batches;
pub mod model;
pub mod proposals;
