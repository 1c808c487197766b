//! The inverted index: for each term of a project, the frames that hold it.
//!
//! A term is known by its hash, so the index holds no text. Its list is kept in blocks. Block 0
//! starts with the number of postings and takes new ones until it is full, so storing a turn
//! rewrites one short row a term, however long the list is.

use anyhow::Result;
use rusqlite::params;

use super::Store;
use super::key::FIRST_ACTIVITY;

const BLOCK_BITS: u32 = 13;
const LAST_BLOCK: i64 = (1 << BLOCK_BITS) - 1;
const OPEN_BLOCK_BYTES: usize = 240;
/// Four of these fill a page.
const BLOCK_BYTES: usize = 990;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Posting {
    pub session: u32,
    pub place: u32,
    pub weight: Weight,
}

/// A frame's length on a logarithmic scale, and how often it has the term, in one byte.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weight(pub u8);

impl Weight {
    pub fn new(words: u32, occurrences: u32) -> Self {
        Self(
            ((((words.max(1) as f32).log2() * 5.0).round() as u8).min(63) << 2)
                | (occurrences.clamp(1, 4) - 1) as u8,
        )
    }

    pub fn words(self) -> f32 {
        (f32::from(self.0 >> 2) / 5.0).exp2()
    }

    pub fn occurrences(self) -> u8 {
        (self.0 & 3) + 1
    }
}

/// The key of a term's block 0.
pub fn term_key(project: i64, term: u32) -> i64 {
    (project << 32 | i64::from(term)) << BLOCK_BITS
}

pub fn project_of_term(key: i64) -> i64 {
    key >> BLOCK_BITS >> 32
}

/// A term's postings, still encoded.
#[derive(Default)]
pub struct List {
    pub count: u32,
    bytes: Vec<u8>,
}

impl List {
    pub fn iter(&self) -> impl Iterator<Item = Posting> {
        decode(&self.bytes)
    }
}

impl Store {
    /// A term's count and its newest postings. [`Store::complete`] reads the rest.
    pub fn open_block(&self, key: i64) -> Result<List> {
        let mut bytes: Vec<u8> = self
            .value("SELECT list FROM postings WHERE key = ?", [key])?
            .unwrap_or_default();
        let count = bytes.first_chunk().copied().map_or(0, u32::from_le_bytes);
        bytes.drain(..bytes.len().min(4));
        Ok(List { count, bytes })
    }

    pub fn complete(&self, key: i64, list: &mut List) -> Result<()> {
        if list.iter().count() < list.count as usize {
            list.bytes.reserve(list.count as usize * 4);
            let sql = "SELECT list FROM postings WHERE key BETWEEN ? AND ?";
            self.all(sql, [key + 1, key + LAST_BLOCK], |row| {
                list.bytes.extend_from_slice(row.get_ref(0)?.as_blob()?);
                Ok(())
            })?;
        }
        Ok(())
    }

    pub(crate) fn add_postings(&self, key: i64, postings: &[Posting]) -> Result<()> {
        let List {
            count,
            bytes: mut open,
        } = self.open_block(key)?;
        let mut rest = postings;
        encode(&mut rest, &mut open, OPEN_BLOCK_BYTES);
        if !rest.is_empty() {
            let sql = "SELECT key, list FROM postings WHERE key BETWEEN ? AND ? ORDER BY key DESC LIMIT 1";
            let last = self
                .all(sql, [key + 1, key + LAST_BLOCK], |row| {
                    Ok((row.get(0)?, row.get(1)?))
                })?
                .pop();
            let (mut block_key, mut block): (i64, Vec<u8>) = last.unwrap_or((key + 1, Vec::new()));
            if block.len() + open.len() > BLOCK_BYTES && block_key < key + LAST_BLOCK {
                (block_key, block) = (block_key + 1, Vec::new());
            }
            block.append(&mut open);
            while !rest.is_empty() {
                encode(
                    &mut rest,
                    &mut block,
                    if block_key == key + LAST_BLOCK {
                        usize::MAX
                    } else {
                        BLOCK_BYTES
                    },
                );
                self.put_block(block_key, &block)?;
                (block_key, block) = (block_key + 1, Vec::new());
            }
        }
        self.put_open_block(key, count + postings.len() as u32, &open)
    }

    /// Drops a project's whole index.
    pub(crate) fn clear_postings(&self, project: i64) -> Result<()> {
        self.run(
            "DELETE FROM postings WHERE key BETWEEN ? AND ?",
            [
                term_key(project, 0),
                term_key(project, u32::MAX) + LAST_BLOCK,
            ],
        )
    }

    /// Rewrites only the blocks that change.
    pub(crate) fn remove_postings(&self, key: i64, gone: impl Fn(&Posting) -> bool) -> Result<()> {
        let mut open = self.open_block(key)?;
        let mut kept_of = |block: &[u8]| {
            let kept: Vec<_> = decode(block).filter(|posting| !gone(posting)).collect();
            open.count = open
                .count
                .saturating_sub((decode(block).count() - kept.len()) as u32);
            let mut bytes = Vec::new();
            encode(&mut kept.as_slice(), &mut bytes, usize::MAX);
            bytes
        };
        let sql = "SELECT key, list FROM postings WHERE key BETWEEN ? AND ?";
        let changed = self.all(sql, [key + 1, key + LAST_BLOCK], |row| {
            let block = row.get_ref(1)?.as_blob()?;
            Ok(decode(block)
                .any(|posting| gone(&posting))
                .then_some(row.get(0)?)
                .map(|key| (key, kept_of(block))))
        })?;
        let bytes = kept_of(&open.bytes);
        changed
            .into_iter()
            .flatten()
            .try_for_each(|(key, block)| self.put_block(key, &block))?;
        self.put_open_block(key, open.count, &bytes)
    }

    fn put_open_block(&self, key: i64, count: u32, list: &[u8]) -> Result<()> {
        self.put_block(
            key,
            &if count == 0 {
                Vec::new()
            } else {
                [&count.to_le_bytes(), list].concat()
            },
        )
    }

    fn put_block(&self, key: i64, list: &[u8]) -> Result<()> {
        match list {
            [] => self.run("DELETE FROM postings WHERE key = ?", [key]),
            _ => self.run("REPLACE INTO postings VALUES (?, ?)", params![key, list]),
        }
    }
}

fn decode(mut bytes: &[u8]) -> impl Iterator<Item = Posting> {
    let mut session = 0;
    std::iter::from_fn(move || {
        let head = take_varint(&mut bytes)?;
        if head & 1 == 1 {
            session = take_varint(&mut bytes)?;
        }
        let weight = Weight(*bytes.split_off_first()?);
        Some(Posting {
            session,
            place: (head >> 2) + (head >> 1 & 1) * FIRST_ACTIVITY,
            weight,
        })
    })
}

/// Moves postings into `block` until it holds `limit` bytes. The first names its session, so
/// blocks can be joined in any order.
fn encode(postings: &mut &[Posting], block: &mut Vec<u8>, limit: usize) {
    let mut session = None;
    while let Some(posting) = (block.len() < limit)
        .then(|| postings.split_off_first())
        .flatten()
    {
        let changed = session.replace(posting.session) != Some(posting.session);
        let activity = posting.place / FIRST_ACTIVITY;
        put_varint(
            block,
            (posting.place % FIRST_ACTIVITY) << 2 | activity << 1 | u32::from(changed),
        );
        if changed {
            put_varint(block, posting.session);
        }
        block.push(posting.weight.0);
    }
}

fn put_varint(bytes: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

#[inline]
fn take_varint(bytes: &mut &[u8]) -> Option<u32> {
    let mut value = 0;
    for shift in [0, 7, 14, 21] {
        let byte = *bytes.split_off_first()?;
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_list_holds_what_was_added_and_not_removed(
            batches in prop::collection::vec(prop::collection::vec((0..300u32, 0..2 * FIRST_ACTIVITY, any::<u8>()), 1..400), 1..6),
            first_kept in 0..330u32,
        ) {
            let (store, key) = (Store::empty().unwrap(), term_key(3, u32::MAX));
            for batch in &batches {
                let postings: Vec<_> = batch.iter().map(|&(session, place, weight)| Posting { session, place, weight: Weight(weight) }).collect();
                store.add_postings(key, &postings).unwrap();
                store.remove_postings(key, |posting| posting.session < first_kept).unwrap();
            }
            let mut list = store.open_block(key).unwrap();
            store.complete(key, &mut list).unwrap();
            let mut read: Vec<_> = list.iter().map(|posting| (posting.session, posting.place, posting.weight.0)).collect();
            let mut expected: Vec<_> = batches.concat().into_iter().filter(|posting| posting.0 >= first_kept).collect();
            read.sort();
            expected.sort();
            prop_assert_eq!(list.count as usize, expected.len());
            prop_assert_eq!(read, expected);
        }
    }
}
