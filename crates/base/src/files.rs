//! Owner-only files, atomic writes and locks.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// What [`replace`] leaves behind if it is killed.
pub const TEMPORARY_PREFIX: &str = ".hooks-codex-tmp";

pub fn create_folder(path: &Path) -> Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(path)
        .with_context(|| format!("cannot create {}", path.display()))
}

/// Opens a file, creating it and its folder owner-only where they are missing.
pub fn open(path: &Path, options: &mut OpenOptions) -> Result<File> {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    let opened = match (options.create(true).open(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            create_folder(folder)?;
            options.open(path)
        }
        (opened, _) => opened,
    };
    opened.with_context(|| format!("cannot write {}", path.display()))
}

pub fn append(path: &Path, bytes: &[u8]) -> Result<File> {
    let mut file = open(path, OpenOptions::new().append(true))?;
    file.write_all(bytes)
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(file)
}

/// Replaces a file in one step, through any symlink and with its mode and owner. A new file is owner-only.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_as(path, bytes, found(fs_err::metadata(path))?)
}

/// Like [`replace`], but owner-only whatever was there.
pub fn replace_privately(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_as(path, bytes, None)
}

fn replace_as(path: &Path, bytes: &[u8], old: Option<std::fs::Metadata>) -> Result<()> {
    // Renaming over a device, such as /dev/null, would destroy it.
    anyhow::ensure!(
        !path.exists() || path.is_file(),
        "{} is not a regular file",
        path.display()
    );
    let target = link_target(path);
    let folder = target.parent().context("the path has no folder")?;
    create_folder(folder)?;
    let write = || -> io::Result<()> {
        let mut file = tempfile::Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .tempfile_in(folder)?;
        file.write_all(bytes)?;
        if let Some(old) = old {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root can give a file away, and only root needs to.
                let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
            }
            file.as_file().set_permissions(old.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(&target)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", target.display()))
}

/// Where a chain of symlinks ends, also when nothing is there yet.
pub fn link_target(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), follow)
        .take(40)
        .last()
        .unwrap_or_default()
}

/// Turns "no such file" into `None`.
pub fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Up to `limit` bytes of a plain file.
pub fn start_of(path: &Path, limit: u64) -> Option<Vec<u8>> {
    let (file, length) = open_plain(path)?;
    next_bytes(file, length.min(limit))
}

/// Up to the last `limit` bytes of a plain file.
pub fn end_of(path: &Path, limit: u64) -> Option<Vec<u8>> {
    let (mut file, length) = open_plain(path)?;
    file.seek(SeekFrom::Start(length.saturating_sub(limit)))
        .ok()?;
    next_bytes(file, length.min(limit))
}

/// A file and its length. Opening a named pipe would wait for ever.
fn open_plain(path: &Path) -> Option<(File, u64)> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some((File::open(path).ok()?, metadata.len()))
}

fn next_bytes(file: File, count: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(count as usize);
    file.take(count).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// The paths in a folder, sorted; none if it is missing.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = found(fs_err::read_dir(folder))?.into_iter().flatten();
    let mut paths = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// The paths in one of our folders that we made. The data folder may be shared, and have a
/// folder of the same name already. Our names start with a time or a hash, or say whose they are.
pub fn ours(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_ours = |name: &str| {
        name.bytes().take_while(u8::is_ascii_hexdigit).count() >= 13
            || name.starts_with(TEMPORARY_PREFIX)
            || name.ends_with(".hooks-codex")
    };
    Ok(list(folder)?
        .into_iter()
        .filter(|path| is_ours(&path.file_name().unwrap_or_default().to_string_lossy()))
        .collect())
}

/// Removes a file or a folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    found(if path.is_dir() {
        fs_err::remove_dir_all(path)
    } else {
        fs_err::remove_file(path)
    })?;
    Ok(())
}

/// Fails unless a file of some size can be written in `folder`, as on a full or read-only disk.
pub fn check_writable(folder: &Path) -> Result<()> {
    create_folder(folder)?;
    let write = || tempfile::tempfile_in(folder)?.write_all(&[1; 16 << 10]);
    write().with_context(|| format!("cannot write in {}", folder.display()))
}

/// Whether a folder is on a disk that other machines may share, or that is served by a program.
#[cfg(target_os = "linux")]
pub fn is_on_network(folder: &Path) -> bool {
    // From statfs(2): NFS, SMB, CIFS, SMB2, FUSE, 9P, two AFS, Coda, Ceph, Lustre, GPFS, GFS2, OCFS2.
    const KINDS: [u32; 14] = [
        0x6969,
        0x517b,
        0xff53_4d42,
        0xfe53_4d42,
        0x6573_5546,
        0x0102_1997,
        0x5346_414f,
        0x6b41_4653,
        0x7375_7245,
        0x00c3_6400,
        0x0bd0_0bd0,
        0x4750_4653,
        0x0116_1970,
        0x7461_636f,
    ];
    rustix::fs::statfs(folder).is_ok_and(|disk| KINDS.contains(&(disk.f_type as u32)))
}

#[cfg(target_os = "macos")]
pub fn is_on_network(folder: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(folder).is_ok_and(|disk| disk.f_flags & MNT_LOCAL == 0)
}

/// On Windows a share, and a drive letter that stands for one, resolve to a UNC path.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn is_on_network(folder: &Path) -> bool {
    folder
        .canonicalize()
        .is_ok_and(|path| path.to_string_lossy().starts_with(r"\\?\UNC\"))
}

/// 0 for a file that is not there.
pub fn length(path: &Path) -> i64 {
    path.metadata().map_or(0, |metadata| metadata.len() as i64)
}

pub fn modified(path: &Path) -> Option<i64> {
    path.metadata()
        .and_then(|metadata| metadata.modified())
        .ok()
        .map(crate::time::millis)
}

/// Takes an exclusive lock that lasts until the file is dropped or the process dies.
/// `None` if another process still holds it after `wait`.
pub fn lock(path: &Path, wait: Duration) -> Result<Option<File>> {
    let file = open(path, OpenOptions::new().write(true))?;
    let deadline = Instant::now() + wait;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            Err(error) => {
                return Err(error).with_context(|| format!("cannot lock {}", path.display()));
            }
        }
    }
}
