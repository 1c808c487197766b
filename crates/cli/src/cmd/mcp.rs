use std::path::PathBuf;

use anyhow::Result;
use base::home::Home;

/// Serve memory to the model over MCP on stdio; `install --mcp` registers this
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hooks-codex install --mcp")]
pub struct Mcp {
    /// The data folder, since Codex filters a server's environment
    #[arg(long, value_name = "DIR", requires = "config")]
    data_dir: Option<PathBuf>,
    /// The settings file
    #[arg(long, value_name = "FILE", requires = "data_dir")]
    config: Option<PathBuf>,
}

impl Mcp {
    pub fn run(self) -> Result<()> {
        let given = self
            .data_dir
            .zip(self.config)
            .map(|(data, config)| Home { data, config });
        crate::mcp::memory::serve(given.map_or_else(Home::from_env, Ok)?)
    }
}
