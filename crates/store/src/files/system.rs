use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::{RelPath, Timestamp};
use rustix::fs::{Advice, Mode, OFlags, RawDir};
use rustix::{buffer::spare_capacity, io::retry_on_intr};

use super::{Disk, LockGuard, Metadata};
use crate::{Bell, Modified, Result, StoreError};

/// The real file system, under one root folder.
pub struct SystemDisk {
    root: Utf8PathBuf,
    mounts: Vec<(&'static str, Utf8PathBuf)>,
}

impl SystemDisk {
    /// The files under `root`.
    pub fn new(root: Utf8PathBuf) -> Self {
        Self { root, mounts: Vec::new() }
    }

    /// Makes `folder` appear in the root as `name`, so that one transaction can change both.
    pub fn mount(mut self, name: &'static str, folder: Utf8PathBuf) -> Self {
        self.mounts.push((name, folder));
        self
    }

    /// Where a path is on this machine.
    pub fn at(&self, path: &RelPath) -> Utf8PathBuf {
        let (first, rest) = path.as_str().split_once('/').unwrap_or((path.as_str(), ""));
        let mounted = self.mounts.iter().find(|(name, _)| *name == first);
        let (base, rest) = mounted.map_or((&self.root, path.as_str()), |(_, base)| (base, rest));
        if rest.is_empty() { base.clone() } else { base.join(rest) }
    }

    /// A mount may be on another file system, where a file must be copied before it can be renamed.
    fn copy_across(&self, from: &RelPath, to: &RelPath) -> io::Result<()> {
        let beside = self.at(to).with_file_name(".arriving");
        fs::copy(self.at(from), &beside)?;
        File::open(&beside)?.sync_all()?;
        fs::rename(&beside, self.at(to))?;
        self.sync(&Vec::from_iter(to.parent()))?;
        self.remove(from)
    }
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

impl Disk for SystemDisk {
    #[expect(clippy::disallowed_methods, reason = "this is the store's clock")]
    fn now(&self) -> Timestamp {
        jiff::Timestamp::now().into()
    }

    fn read(&self, path: &RelPath, limit: u64) -> io::Result<Option<Vec<u8>>> {
        // Workers write some of these files. A named pipe among them must not hang the reader.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let opened = rustix::fs::open(self.at(path).as_std_path(), flags, Mode::empty());
        let file = unless_missing(opened.map_err(io::Error::from))?;
        file.map(|file| read_limited(&file.into(), limit)).transpose()
    }

    fn list(&self, folder: &RelPath) -> io::Result<Vec<String>> {
        let Some(folder) = unless_missing(File::open(self.at(folder)))? else {
            return Ok(Vec::new());
        };
        let mut buffer = Vec::with_capacity(64 << 10);
        let mut entries = RawDir::new(folder, buffer.spare_capacity_mut());
        let mut names = Vec::new();
        while let Some(entry) = entries.next() {
            let Some(entry) = unless_missing(entry.map_err(io::Error::from))? else { break };
            names.extend(entry.file_name().to_str().ok().map(str::to_owned));
        }
        Ok(names)
    }

    fn metadata(&self, path: &RelPath) -> io::Result<Option<Metadata>> {
        Ok(unless_missing(fs::metadata(self.at(path)))?.map(|found| Metadata {
            len: found.len(),
            is_folder: found.is_dir(),
            modified: Modified(
                i128::from(found.mtime()) * 1_000_000_000 + i128::from(found.mtime_nsec()),
            ),
        }))
    }

    fn create_folder(&self, folder: &RelPath) -> io::Result<()> {
        fs::create_dir_all(self.at(folder))
    }

    fn create(&self, path: &RelPath, bytes: &[u8]) -> io::Result<()> {
        let mut file = match File::create_new(self.at(path)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                self.remove(path)?;
                File::create_new(self.at(path))?
            }
            other => other?,
        };
        file.write_all(bytes)?;
        // Starts the write-out now, so that the syncs of one commit wait together, not in turn.
        let _ = rustix::fs::fadvise(&file, 0, None, Advice::DontNeed);
        Ok(())
    }

    fn overwrite(&self, path: &RelPath, bytes: &[u8]) -> io::Result<()> {
        let mut file =
            File::options().write(true).create(true).truncate(false).open(self.at(path))?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)
    }

    fn append(&self, path: &RelPath, bytes: &[u8]) -> io::Result<()> {
        OpenOptions::new().append(true).create(true).open(self.at(path))?.write_all(bytes)
    }

    fn rename(&self, from: &RelPath, to: &RelPath) -> io::Result<()> {
        match fs::rename(self.at(from), self.at(to)) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => self.copy_across(from, to),
            other => other,
        }
    }

    fn remove(&self, path: &RelPath) -> io::Result<()> {
        unless_missing(fs::remove_file(self.at(path))).map(drop)
    }

    fn sync(&self, paths: &[RelPath]) -> io::Result<()> {
        for path in paths {
            if let Some(file) = unless_missing(File::open(self.at(path)))? {
                file.sync_all()?;
            }
        }
        Ok(())
    }

    fn lock(&self, path: &RelPath, patience: Duration) -> Result<LockGuard> {
        Ok(Box::new(wait_for_lock(&self.at(path), patience)?))
    }

    fn watch(&self, folder: &RelPath, bell: Bell) -> io::Result<LockGuard> {
        super::arrivals::watch(&self.at(folder), bell)
    }
}

/// A file is refused from its size. A pipe has none, and is read to just past the limit.
pub(crate) fn read_limited(file: &File, limit: u64) -> io::Result<Vec<u8>> {
    let within = |size| if size > limit { Err(ErrorKind::FileTooLarge) } else { Ok(size) };
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(within(file.metadata()?.len())? as usize + 1)?;
    // `read_to_end` would take a large file in many small reads.
    while retry_on_intr(|| rustix::io::read(file, spare_capacity(&mut bytes)))? > 0 {
        within(bytes.len() as u64)?;
        bytes.try_reserve(if bytes.len() == bytes.capacity() { 64 << 10 } else { 0 })?;
    }
    Ok(bytes)
}

pub(crate) fn wait_for_lock(path: &Utf8Path, patience: Duration) -> Result<File> {
    let file = OpenOptions::new().append(true).create(true).open(path);
    let file = file.map_err(StoreError::io("open the lock", path))?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(StoreError::io("lock", path)(error)),
            Err(TryLockError::WouldBlock) if started.elapsed() >= patience => {
                let holder =
                    holder(&file).map_or("another process".into(), |pid| format!("process {pid}"));
                return Err(StoreError::Busy { path: path.to_string(), holder });
            }
            // Short at first, since most transactions take a millisecond or two.
            Err(TryLockError::WouldBlock) => std::thread::sleep(
                (started.elapsed() / 16)
                    .clamp(Duration::from_micros(100), Duration::from_millis(2)),
            ),
        }
    }
}

fn holder(file: &File) -> Option<i32> {
    let inode = file.metadata().ok()?.ino();
    procfs::locks().ok()?.into_iter().find(|lock| lock.inode == inode)?.pid
}
