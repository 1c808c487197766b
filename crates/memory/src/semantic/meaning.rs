//! The vector of a question. It is made on a thread of its own while the words are ranked, and
//! nobody waits for it for long. So a model that is missing, damaged or slow costs only itself.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::Result;
use base::home::{Entry, Home};
use base::text;
use encoder::{Encoder, ModelFile, Vector};

/// More than the model takes in.
const QUESTION_BYTES: usize = 600;

pub struct Meaning {
    coming: Receiver<Vector>,
    deadline: Instant,
    vector: OnceCell<Option<Vector>>,
}

impl Meaning {
    /// `None` while search by meaning is off.
    pub fn of(home: &Home, question: &str, wait: Duration) -> Option<Self> {
        if !home.searches_by_meaning() {
            return None;
        }
        let (sender, coming) = mpsc::channel();
        let model = home.path(Entry::Model);
        let question = text::head(question, QUESTION_BYTES).to_owned();
        let work = move || {
            // `verify` and the embedder report a model that does not work.
            let _ = encode(&model, question, &sender);
        };
        std::thread::Builder::new().spawn(work).ok()?;
        Some(Self {
            coming,
            deadline: Instant::now() + wait,
            vector: OnceCell::new(),
        })
    }

    /// `None` if it did not come in time, or if the model does not understand the question.
    pub(crate) fn vector(&self) -> Option<&Vector> {
        let left = || self.deadline.saturating_duration_since(Instant::now());
        self.vector
            .get_or_init(|| self.coming.recv_timeout(left()).ok())
            .as_ref()
    }
}

/// The vector goes out before the model is unmapped, which takes a while.
fn encode(model: &Path, question: String, sender: &mpsc::Sender<Vector>) -> Result<()> {
    let model = ModelFile::open(model)?;
    let mut encoder = Encoder::new(&model)?;
    if !encoder.understands(&question) {
        return Ok(());
    }
    for vector in encoder.encode(&[question])? {
        sender.send(vector)?;
    }
    Ok(())
}
