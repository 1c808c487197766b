//! Reading and writing pipes under a deadline. Unix polls; a thread would cost a tenth of a hook.

use std::io::{self, Read, Write};
use std::time::Instant;

/// How a read ended.
#[derive(Debug, PartialEq)]
pub enum End {
    /// The pipe was closed, or the caller's test found the input complete.
    Whole,
    TimedOut,
    TooLong,
}

/// Gathers a pipe's bytes. After a time-out it can be asked to go on.
pub struct Reader<S> {
    source: platform::Chunks<S>,
    limit: usize,
    pub bytes: Vec<u8>,
}

impl<S: Source> Reader<S> {
    pub fn new(source: S, limit: usize) -> Self {
        Self {
            source: platform::Chunks::new(source),
            limit,
            bytes: Vec::new(),
        }
    }

    /// The deadline bounds waiting only, so input that is already there is still read after it.
    pub fn read(&mut self, deadline: Instant, is_whole: fn(&[u8]) -> bool) -> io::Result<End> {
        loop {
            let start = self.bytes.len();
            self.bytes.resize(start + start.clamp(2 << 10, 64 << 10), 0);
            let count = self.source.read(&mut self.bytes[start..], deadline)?;
            self.bytes.truncate(start + count.unwrap_or(0));
            match count {
                None => return Ok(End::TimedOut),
                Some(_) if self.bytes.len() > self.limit => return self.drain(deadline),
                Some(count) if count == 0 || is_whole(&self.bytes) => return Ok(End::Whole),
                Some(_) => {}
            }
        }
    }

    /// Throws the rest away, so that the writer meets no broken pipe.
    fn drain(&mut self, deadline: Instant) -> io::Result<End> {
        while Instant::now() < deadline {
            if let None | Some(0) = self.source.read(&mut self.bytes, deadline)? {
                break;
            }
        }
        self.bytes = Vec::new();
        Ok(End::TooLong)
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

    pub struct Chunks<S>(S);

    impl<S: Source> Chunks<S> {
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

    /// Writes what the reader takes before the deadline.
    pub fn write(mut pipe: &ChildStdin, mut bytes: &[u8], deadline: Instant) -> io::Result<()> {
        rustix::io::ioctl_fionbio(pipe, true)?;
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

    pub struct Chunks<S> {
        source: std::marker::PhantomData<S>,
        chunks: Receiver<Vec<u8>>,
        chunk: io::Cursor<Vec<u8>>,
    }

    impl<S: Source> Chunks<S> {
        pub fn new(mut source: S) -> Self {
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
                source: std::marker::PhantomData,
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

    pub fn write(pipe: &ChildStdin, bytes: &[u8], _deadline: Instant) -> io::Result<()> {
        let handle = std::os::windows::io::AsHandle::as_handle(pipe).try_clone_to_owned()?;
        let mut pipe = std::fs::File::from(handle);
        let bytes = bytes.to_vec();
        std::thread::spawn(move || pipe.write_all(&bytes));
        Ok(())
    }
}
