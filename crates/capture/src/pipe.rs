//! Reading and writing pipes under a deadline. Unix polls; a thread would cost a tenth of a hook.

use std::io::{self, Read, Write};
use std::time::Instant;

/// How a read ended.
#[derive(Debug, PartialEq)]
pub enum End {
    Closed,
    TimedOut,
    TooLong,
}

/// Reads to the end, or until the input `is_whole`. Past `limit` the rest is drained and nothing is kept. The deadline bounds
/// waiting only, so input that is already there is still read after it.
pub fn read(
    source: impl Source,
    limit: usize,
    deadline: Instant,
    is_whole: fn(&[u8]) -> bool,
) -> io::Result<(Vec<u8>, End)> {
    let mut source = platform::Reader::new(source);
    let mut bytes = Vec::new();
    let mut end = End::Closed;
    loop {
        let start = bytes.len();
        bytes.resize(start + start.clamp(2 << 10, 64 << 10), 0);
        let count = source.read(&mut bytes[start..], deadline)?;
        bytes.truncate(start + count.unwrap_or(0));
        if bytes.len() > limit {
            bytes.truncate(limit);
            end = End::TooLong;
        }
        match count {
            _ if end == End::TooLong && (count == Some(0) || Instant::now() >= deadline) => {
                return Ok((Vec::new(), end));
            }
            Some(count) if count == 0 || (end == End::Closed && is_whole(&bytes)) => {
                return Ok((bytes, end));
            }
            None if end == End::Closed => return Ok((bytes, End::TimedOut)),
            _ => {}
        }
    }
}

pub use platform::{Source, write};

#[cfg(unix)]
mod platform {
    use std::os::fd::AsFd;
    use std::process::ChildStdin;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::io::{Errno, retry_on_intr};

    use super::*;

    pub trait Source: Read + AsFd {}
    impl<T: Read + AsFd> Source for T {}

    pub struct Reader<S>(S);

    impl<S: Source> Reader<S> {
        pub fn new(source: S) -> Self {
            Self(source)
        }

        pub fn read(&mut self, buffer: &mut [u8], deadline: Instant) -> io::Result<Option<usize>> {
            if !ready(&self.0, PollFlags::IN, deadline)? {
                return Ok(None);
            }
            Ok(Some(retry_on_intr(|| {
                rustix::io::read(&self.0, &mut *buffer)
            })?))
        }
    }

    /// Writes what the reader takes before the deadline, then closes the pipe.
    pub fn write(mut pipe: ChildStdin, mut bytes: &[u8], deadline: Instant) -> io::Result<()> {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        while !bytes.is_empty() {
            match pipe.write(bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(error)
                    if error.kind() == io::ErrorKind::WouldBlock
                        && ready(&pipe, PollFlags::OUT, deadline)? => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn ready(pipe: &impl AsFd, flags: PollFlags, deadline: Instant) -> io::Result<bool> {
        let count = retry_on_intr(|| {
            let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now()))
                .or(Err(Errno::INVAL))?;
            poll(&mut [PollFd::new(pipe, flags)], Some(&left))
        });
        Ok(count? > 0)
    }
}

#[cfg(windows)]
mod platform {
    use std::process::ChildStdin;
    use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
    use std::time::Duration;

    use super::*;

    pub trait Source: Read + Send + 'static {}
    impl<T: Read + Send + 'static> Source for T {}

    pub struct Reader {
        chunks: Receiver<Vec<u8>>,
        chunk: io::Cursor<Vec<u8>>,
    }

    impl Reader {
        pub fn new(mut source: impl Source) -> Self {
            let (sender, chunks) = sync_channel(16);
            std::thread::spawn(move || {
                let mut buffer = vec![0; 64 << 10];
                while let Ok(count @ 1..) = source.read(&mut buffer) {
                    if sender.send(buffer[..count].to_vec()).is_err() {
                        break;
                    }
                }
            });
            Self {
                chunks,
                chunk: io::Cursor::default(),
            }
        }

        pub fn read(&mut self, buffer: &mut [u8], deadline: Instant) -> io::Result<Option<usize>> {
            if self.chunk.position() == self.chunk.get_ref().len() as u64 {
                // The reading thread needs a moment even for input that is already there.
                let wait = deadline
                    .saturating_duration_since(Instant::now())
                    .max(Duration::from_millis(10));
                match self.chunks.recv_timeout(wait) {
                    Ok(chunk) => self.chunk = io::Cursor::new(chunk),
                    Err(RecvTimeoutError::Timeout) => return Ok(None),
                    Err(RecvTimeoutError::Disconnected) => {}
                }
            }
            self.chunk.read(buffer).map(Some)
        }
    }

    pub fn write(mut pipe: ChildStdin, bytes: &[u8], _deadline: Instant) -> io::Result<()> {
        let bytes = bytes.to_vec();
        std::thread::spawn(move || pipe.write_all(&bytes));
        Ok(())
    }
}
