//! Seeded text with the statistics of real sessions: a Zipf vocabulary, a topic a session,
//! identifiers, paths, and now and then a rule, a decision or an error that gets fixed.

use codex::fake::FakeThread;
use fastrand::Rng;

const GLUE: &str = "the a to of and in is it that for with on this we not be as when from so";
const COMMON: &str = "test file function error request handler user config value return build data type server query cache index \
    token client update change check call response field module table route state string list key service log event queue \
    parser schema retry timeout session worker buffer limit path option message commit branch deploy lock stream payload";
const SYLLABLES: &str = "ra ti on er al in com pro ver sta lo mi ca tor de ex nu pli gra sen bu fo wa ly ment ker vi ho zu sha";
const VOCABULARY: f64 = 40_000.0;
pub const TURNS_A_SESSION: usize = 6;

pub struct Corpus {
    random: Rng,
    words: [Vec<&'static str>; 3],
}

/// The words that a session keeps coming back to.
pub type Topic = Vec<String>;

impl Corpus {
    pub fn new(seed: u64) -> Self {
        Self {
            random: Rng::with_seed(seed),
            words: [GLUE, COMMON, SYLLABLES].map(|list| list.split(' ').collect()),
        }
    }

    pub fn topic(&mut self) -> Topic {
        (0..8).map(|_| self.ranked(200.0)).collect()
    }

    /// A word whose frequency falls with its rank, from rank `first` on.
    fn ranked(&mut self, first: f64) -> String {
        let [_, common, syllables] = &self.words;
        let mut rank = (first * (VOCABULARY / first).powf(self.random.f64()) - 4.0) as usize;
        common
            .get(rank)
            .map(|word| word.to_string())
            .unwrap_or_else(|| {
                let mut word = String::new();
                while rank > 0 {
                    word += syllables[rank % syllables.len()];
                    rank /= syllables.len();
                }
                word
            })
    }

    fn word(&mut self, topic: &Topic) -> String {
        let topical = &topic[self.random.usize(..topic.len())];
        match self.random.u8(..100) {
            ..42 => self.words[0][self.random.usize(..self.words[0].len())].to_owned(),
            42..54 => topical.clone(),
            54..56 => format!("`{topical}_{}`", self.ranked(4.0)),
            56 => self.path(topic),
            _ => self.ranked(4.0),
        }
    }

    fn path(&mut self, topic: &Topic) -> String {
        format!("src/{}/{}.rs", topic[0], topic[self.random.usize(1..4)])
    }

    fn sentence(&mut self, topic: &Topic) -> String {
        (0..self.random.usize(7..20))
            .map(|_| self.word(topic))
            .collect::<Vec<_>>()
            .join(" ")
            + "."
    }

    fn sentences(&mut self, topic: &Topic, count: usize) -> String {
        (0..count)
            .map(|_| self.sentence(topic))
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub fn prompt(&mut self, topic: &Topic) -> String {
        let count = if self.random.u8(..10) == 0 { 7 } else { 1 };
        let rule = if self.random.u8(..100) == 0 {
            format!(" Never edit {} by hand.", self.path(topic))
        } else {
            String::new()
        };
        self.sentences(topic, count) + &rule
    }

    /// A new prompt that takes up some words of an earlier reply.
    pub fn follow_up(&mut self, reply: &str) -> String {
        let words: Vec<_> = reply.split(' ').collect();
        let (start, topic) = (
            self.random.usize(..words.len().saturating_sub(9).max(1)),
            self.topic(),
        );
        format!(
            "Why is {}? {}",
            words[start..words.len().min(start + 9)]
                .join(" ")
                .replace('.', ""),
            self.prompt(&topic)
        )
    }

    pub fn reply(&mut self, topic: &Topic) -> String {
        let count = self.random.usize(2..14);
        let decision = if self.random.u8(..8) == 0 {
            format!(" We decided to use {}", self.sentence(topic))
        } else {
            String::new()
        };
        self.sentences(topic, count) + &decision
    }

    pub fn output(&mut self, topic: &Topic) -> String {
        (0..40)
            .map(|_| format!("test {}::{} ... ok\n", topic[0], self.ranked(4.0)))
            .collect::<String>()
            + "test result: ok. 40 passed; 0 failed\n"
    }

    /// What the model does in a turn. Returns the number of frames that it makes.
    pub fn work(&mut self, topic: &Topic, thread: &mut FakeThread) -> usize {
        thread.command(&format!("rg {} src", topic[0]), 0, &self.sentence(topic));
        match self.random.u8(..12) {
            0 => {
                thread
                    .command("cargo test", 101, &error(topic))
                    .command("cargo update", 0, "")
                    .command("cargo test", 0, &self.output(topic));
                4
            }
            1..5 => {
                thread.edit(&self.path(topic));
                1
            }
            _ => 0,
        }
    }

    /// A whole turn. Returns its reply and its number of frames.
    pub fn turn(&mut self, topic: &Topic, thread: &mut FakeThread) -> (String, usize) {
        thread.start_turn().prompt(&self.prompt(topic));
        let (frames, reply) = (self.work(topic, thread), self.reply(topic));
        thread.reply(&reply).end_turn(&reply);
        (reply, frames + 2)
    }
}

pub fn error(topic: &Topic) -> String {
    format!(
        "error[E0425]: cannot find value `{}` in module `{}`\n",
        topic[1], topic[0]
    )
}
