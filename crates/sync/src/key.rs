//! The age key that all machines of a remote share.

use std::path::Path;

use age::secrecy::ExposeSecret;
use age::x25519::Identity;
use anyhow::{Context, Result};

pub struct Key(Identity);

impl Key {
    #[expect(
        deprecated,
        reason = "every age tool reads this kind, and its public half never leaves the key file"
    )]
    pub fn generate() -> Self {
        Self(Identity::generate())
    }

    /// A file as `age-keygen` writes it.
    pub fn read(path: &Path) -> Result<Self> {
        let text = fs_err::read_to_string(path)?;
        let key = text
            .trim_start_matches('\u{feff}')
            .lines()
            .find_map(|line| line.trim().parse().ok());
        key.map(Self)
            .with_context(|| format!("{} holds no valid AGE-SECRET-KEY line", path.display()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        base::files::replace_privately(
            path,
            format!(
                "# The key of a hooks-codex sync remote.\n{}\n",
                self.0.to_string().expose_secret()
            )
            .as_bytes(),
        )
    }

    pub fn encrypt(&self, plain: &[u8]) -> Result<Vec<u8>> {
        Ok(age::encrypt(&self.0.to_public(), plain)?)
    }

    pub fn decrypt(&self, sealed: &[u8]) -> Result<Vec<u8>, age::DecryptError> {
        age::decrypt(&self.0, sealed)
    }
}
