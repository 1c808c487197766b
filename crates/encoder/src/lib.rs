//! Turns a text into a vector that stands for its meaning, with the model all-MiniLM-L6-v2.
//!
//! Every question is encoded by a fresh process, so starting must cost next to nothing. A graph
//! runtime and a general tokenizer each take longer to load than the encoding takes. So `prepare`
//! writes the vocabulary and the weights once, in the form in which they are used, and a process
//! only maps that file. The arithmetic is done by the kernels of the inference library RTen.

mod linear;
mod network;
mod pieces;
mod prepare;
mod vector;
mod weights;

use std::path::Path;

use anyhow::{Context, Result};
use memmap2::Mmap;

pub use prepare::prepare;
pub use vector::{Centre, Sketch, Vector};

use network::Network;
use pieces::Vocabulary;
use weights::Weights;

/// The length of a vector.
pub const WIDTH: usize = 384;
/// Texts that go through the model together share the cost of reading its weights.
const TEXTS_A_PASS: usize = 8;
const LEAST_KNOWN_SHARE: f32 = 0.45;

/// A file that [`prepare`] made.
pub struct ModelFile(Mmap);

impl ModelFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = fs_err::File::open(path)?;
        // SAFETY: the file is only ever replaced by a rename, which leaves this mapping as it is.
        Ok(Self(unsafe { Mmap::map(file.file()) }?))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

/// Encodes on the calling thread. Use one for each thread.
pub struct Encoder<'a> {
    vocabulary: Vocabulary<'a>,
    network: Network<'a>,
}

impl<'a> Encoder<'a> {
    pub fn new(model: &'a ModelFile) -> Result<Self> {
        // The kernels would otherwise start a thread for each core, which costs more than it saves.
        // This fails, and need not succeed, if the thread has had an encoder before.
        let _ = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .use_current_thread()
            .build()
            .map(std::mem::forget);
        let load = || {
            let weights = Weights::new(model.bytes())?;
            anyhow::Ok(Self {
                vocabulary: Vocabulary::new(weights.values(weights::VOCABULARY)?)?,
                network: Network::new(&weights)?,
            })
        };
        load().context("the model is damaged")
    }

    /// False for other languages than English, and for a text that is mostly names from code.
    /// The model finds such texts alike for their spelling alone.
    pub fn understands(&self, text: &str) -> bool {
        self.vocabulary.known_share(text) >= LEAST_KNOWN_SHARE
    }

    /// A vector for each text. Only the start of a long text counts.
    pub fn encode(&mut self, texts: &[String]) -> Result<Vec<Vector>> {
        let mut vectors = Vec::new();
        for group in texts.chunks(TEXTS_A_PASS) {
            let pieces: Vec<_> = group
                .iter()
                .map(|text| self.vocabulary.pieces(text))
                .collect();
            vectors.extend(self.network.run(&pieces)?.iter().map(Vector::new));
        }
        Ok(vectors)
    }
}
