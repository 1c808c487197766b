//! What text means to the memory, without a model. The lists in `words/` are English. Other
//! languages are stored and searched, and get their rules from the model's memory lines.

pub mod dates;
pub mod gist;
pub mod memory_lines;
pub mod names;
pub mod phrases;
pub mod prompt;
pub mod quote;
pub mod sentences;
pub mod stance;
pub mod terms;
pub mod wording;
