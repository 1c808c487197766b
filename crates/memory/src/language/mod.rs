//! What text means to the memory, without a model: terms, dates, rules, goals and summaries.
//! The word lists are English; other languages are stored and searched, but not interpreted.

pub mod dates;
mod phrases;
pub mod prompt;
pub mod prose;
pub mod rules;
pub mod summary;
pub mod terms;
pub mod topic;
mod wording;
