//! Stand-ins for Codex and for its model. `demo` and `verify` use them, and so do the tests.

mod model;
mod thread;

pub use model::{Reply, ScriptedModel};
pub use thread::FakeThread;
