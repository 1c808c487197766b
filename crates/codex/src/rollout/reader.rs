//! Reads a rollout's lines, plain or compressed, and goes on where an earlier read stopped.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Result;

use super::decode::{Decoder, Position, SEAL_BYTES};
use super::{Entry, Header};
use crate::json::Object;

/// Longer lines (inline images, mostly) are passed over.
const LINE_LIMIT: u64 = 64 << 20;
const LINES_BEFORE_HEADER: usize = 8;

pub struct Reader {
    input: Input,
    line: Vec<u8>,
    decoder: Decoder,
    /// Whole lines that were not JSON, or too long.
    pub damaged_lines: usize,
}

enum Input {
    Plain(BufReader<fs_err::File>),
    Compressed(Box<dyn BufRead>),
}

impl Input {
    fn open(path: &Path) -> Result<Self> {
        let file = fs_err::File::open(path)?;
        let is_compressed = path
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("zst"));
        Ok(if is_compressed {
            Self::Compressed(Box::new(BufReader::new(zstd::Decoder::new(file)?)))
        } else {
            Self::Plain(BufReader::with_capacity(32 << 10, file))
        })
    }

    fn bytes(&mut self) -> &mut dyn BufRead {
        match self {
            Self::Plain(file) => file,
            Self::Compressed(stream) => stream,
        }
    }

    fn skip(&mut self, count: u64) -> io::Result<()> {
        match self {
            Self::Plain(file) => file.seek_relative(count as i64),
            Self::Compressed(stream) => {
                io::copy(&mut stream.take(count), &mut io::sink()).map(drop)
            }
        }
    }

    fn read_line(&mut self, line: &mut Vec<u8>) -> io::Result<u64> {
        line.clear();
        Ok(self.bytes().take(LINE_LIMIT).read_until(b'\n', line)? as u64)
    }
}

impl Reader {
    /// `None` when the file does not start like a rollout.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let mut input = Input::open(path)?;
        let mut line = Vec::new();
        let mut offset = 0;
        for _ in 0..LINES_BEFORE_HEADER {
            offset += input.read_line(&mut line)?;
            if let Some(header) = Header::parse(&String::from_utf8_lossy(&line)) {
                let decoder = Decoder::new(header, offset);
                return Ok(Some(Self {
                    input,
                    line,
                    decoder,
                    damaged_lines: 0,
                }));
            }
        }
        Ok(None)
    }

    /// Goes on from `position`, or from the start if the file has been replaced since.
    pub fn resume(path: &Path, position: &Position) -> Result<Option<Self>> {
        let Some(mut reader) = Self::open(path)? else {
            return Ok(None);
        };
        let start = reader.decoder.offset();
        let mut seal = Vec::new();
        if position.offset() > start {
            let sealed_bytes = position.sealed_bytes().min(SEAL_BYTES) as u64;
            reader
                .input
                .skip((position.offset() - start).saturating_sub(sealed_bytes))?;
            reader
                .input
                .bytes()
                .take(sealed_bytes)
                .read_to_end(&mut seal)?;
        }
        if reader.decoder.resume(position, &seal) {
            Ok(Some(reader))
        } else {
            Self::open(path)
        }
    }

    /// The time of the line that starts `offset` bytes into the file.
    pub fn time_at(path: &Path, offset: u64) -> Option<i64> {
        let mut input = Input::open(path).ok()?;
        let mut line = Vec::new();
        input.skip(offset).ok()?;
        input.read_line(&mut line).ok()?;
        Object::parse(&String::from_utf8_lossy(&line)).ok()?.time()
    }

    pub fn header(&self) -> &Header {
        &self.decoder.header
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> u64 {
        self.decoder.offset()
    }

    /// The entries of the next lines that hold any. Empty at the end of the file.
    pub fn read(&mut self) -> Result<Vec<Entry>> {
        while self.decoder.ready.is_empty() {
            if !self.read_line()? {
                self.decoder.finish();
                break;
            }
        }
        Ok(std::mem::take(&mut self.decoder.ready))
    }

    /// Where to go on from, once everything that `read` returned is stored.
    pub fn position(&self) -> Position {
        self.decoder.position()
    }

    fn read_line(&mut self) -> Result<bool> {
        let mut length = self.input.read_line(&mut self.line)?;
        let mut is_whole = self.line.ends_with(b"\n");
        if !is_whole && length == LINE_LIMIT {
            length += self.input.bytes().skip_until(b'\n')? as u64;
            self.line = b"too long".into();
            is_whole = true;
        }
        let line = String::from_utf8_lossy(&self.line);
        // A half-written last line is left for the next read.
        if !is_whole && Object::parse(&line).is_err() {
            return Ok(false);
        }
        if !line.trim().is_empty() && self.decoder.line(&line).is_err() {
            self.damaged_lines += 1;
        }
        self.decoder.advance(length, &self.line);
        Ok(true)
    }
}
