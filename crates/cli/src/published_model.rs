//! The files of the model as its makers publish them, from Hugging Face or from a folder.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base::{home, text};
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

use crate::progress::Progress;

pub const NAME: &str = "sentence-transformers/all-MiniLM-L6-v2";
const REVISION: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";
const CONNECT_WAIT: Duration = Duration::from_secs(30);
/// Enough for a line of 256 kbit/s.
const DOWNLOAD_WAIT: Duration = Duration::from_secs(3_600);

pub struct Published {
    name: &'static str,
    pub bytes: u64,
    sha256: &'static str,
}

pub const WEIGHTS: Published = Published {
    name: "model.safetensors",
    bytes: 90_868_376,
    sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
};

pub const VOCABULARY: Published = Published {
    name: "vocab.txt",
    bytes: 231_508,
    sha256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
};

impl Published {
    pub fn read(&self, folder: &Path) -> Result<Vec<u8>> {
        let path = folder.join(self.name);
        let file = fs_err::File::open(&path).with_context(|| {
            format!(
                "the folder must hold {} and {} of {NAME}",
                WEIGHTS.name, VOCABULARY.name
            )
        })?;
        self.checked(file)
            .with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn download(&self) -> Result<Vec<u8>> {
        let url = format!(
            "{}/{NAME}/resolve/{REVISION}/{}",
            home::model_hub(),
            self.name
        );
        let fetch = || {
            let body = agent().get(&url).call()?.into_body().into_reader();
            let progress = Progress::of_bytes(self.bytes)?;
            self.checked(progress.reading(body))
        };
        fetch()
            .with_context(|| format!("cannot download {url} (`--from DIR` takes a copy instead)"))
    }

    fn checked(&self, source: impl Read) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        source.take(2 * self.bytes).read_to_end(&mut bytes)?;
        // Git for Windows rewrites the line ends of a text file that it checks out.
        if self.name == VOCABULARY.name {
            bytes.retain(|byte| *byte != b'\r');
        }
        ensure!(
            text::sha256(&bytes) == self.sha256,
            "it is not the file of {NAME}, which has {} bytes and the SHA-256 {}",
            self.bytes,
            self.sha256
        );
        Ok(bytes)
    }
}

/// It takes a proxy from the usual variables, and trusts the system's certificates.
#[expect(
    deprecated,
    reason = "ring lacks post-quantum ciphers, which a public file with a pinned hash does not need"
)]
fn agent() -> Agent {
    look_up_hosts_without_modules();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(Some(CONNECT_WAIT))
        .timeout_recv_response(Some(CONNECT_WAIT))
        .timeout_global(Some(DOWNLOAD_WAIT));
    config.build().into()
}

/// A statically linked glibc can crash when it loads the name services of another version.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn look_up_hosts_without_modules() {
    unsafe extern "C" {
        fn __nss_configure_lookup(
            database: *const std::ffi::c_char,
            services: *const std::ffi::c_char,
        ) -> std::ffi::c_int;
    }
    // SAFETY: both are C strings, and no other thread is looking up a name.
    unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn look_up_hosts_without_modules() {}
