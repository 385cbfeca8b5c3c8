//! Writes a file of HDFS.

use std::io::{self, Write};
use std::pin::pin;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::future::{Either, select};
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, WriteOptions};
use tokio::time::timeout;

use super::{says_later, to_io};
use crate::store::remote::wait;
use crate::store::{Existing, NewFile};

/// A NameNode closes an abandoned file at a DataNode's next heartbeat. Asking again meanwhile would
/// start that anew, so it is asked seldom.
const RECOVERY_PAUSE: Duration = Duration::from_secs(4);
const RECOVERY_PATIENCE: Duration = Duration::from_secs(120);

pub(super) struct HdfsFile {
    client: Client,
    /// Absent once it has failed.
    writer: Option<FileWriter>,
    /// Its name now, and once it is closed.
    path: String,
    target: String,
    existing: Existing,
    old_length: u64,
    length: u64,
}

impl HdfsFile {
    /// Creates the file, unless it is to be `appended` to from that length on.
    pub(super) fn open(
        client: Client,
        [path, target]: [String; 2],
        existing: Existing,
        appended: Option<u64>,
    ) -> io::Result<Self> {
        let writer = match appended {
            Some(_) => wait(client.append(&path)),
            // An attempt that outlives its job must not bring the job's directories back.
            None => wait(client.create(&path, WriteOptions::default().create_parent(false))),
        };
        let (writer, length) = (Some(writer.map_err(to_io)?), appended.unwrap_or(0));
        Ok(Self { writer, client, path, target, existing, old_length: length, length })
    }

    fn writer(&mut self) -> io::Result<&mut FileWriter> {
        self.writer.as_mut().ok_or_else(|| io::Error::other("an earlier write has failed"))
    }

    /// Opens the file again, and returns its length.
    ///
    /// A busy NameNode may say "later" to the request for a new block. The client then neither asks
    /// again nor can be made to, but all that it has taken until then is in whole blocks.
    fn reopen(&mut self) -> hdfs_native::Result<u64> {
        self.writer = None;
        let start = Instant::now();
        while !wait(self.client.recover_lease(&self.path))? && start.elapsed() < RECOVERY_PATIENCE {
            std::thread::sleep(RECOVERY_PAUSE);
        }
        let length = wait(self.client.get_file_info(&self.path))?.length as u64;
        self.writer = Some(wait(self.client.append(&self.path))?);
        Ok(length)
    }
}

impl Write for HdfsFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            let count = match wait(self.writer()?.write_bytes(Bytes::copy_from_slice(bytes))) {
                Err(error) if says_later(&error) => {
                    let taken = self.reopen().map_err(to_io)?.checked_sub(self.length);
                    taken
                        .map(|taken| taken as usize)
                        .filter(|&taken| taken <= bytes.len())
                        .ok_or_else(|| to_io(error))?
                }
                result => result.map_err(to_io)?,
            };
            self.length += count as u64;
            if count > 0 || bytes.is_empty() {
                return Ok(count);
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl NewFile for HdfsFile {
    /// As with Hadoop's own client, it is the copies that make a closed file durable.
    fn close(mut self: Box<Self>, _: bool) -> io::Result<()> {
        let (client, path, length) = (self.client.clone(), self.path.clone(), self.length);
        let has_new_bytes = length > self.old_length;
        let closing = Box::pin(self.writer()?.close());
        if !has_new_bytes {
            wait(closing).map_err(to_io)?;
        } else if let Either::Right((Err(error), hastened)) =
            wait(select(pin!(hasten_close(&client, &path, length)), closing))
        {
            // The writer fails once its lease is given up. If a DataNode was slow to report the
            // block, the file is then closed only at its next heartbeat.
            let is_closed = wait(async {
                has_length(&client, &path, length).await
                    && timeout(RECOVERY_PATIENCE, hastened).await.is_ok()
            });
            if !is_closed {
                return Err(to_io(error));
            }
        }
        if self.path != self.target {
            let replaces = self.existing == Existing::Replace;
            wait(self.client.rename(&self.path, &self.target, replaces)).map_err(to_io)?;
            self.path = self.target.clone();
        }
        Ok(())
    }
}

/// Returns once the file, which its writer is closing, is closed at `length`.
///
/// The NameNode mostly hears of the last block a millisecond too late, and the client then sleeps
/// for half a second. But the length shows that the block is committed, and from then on to give up
/// the lease closes the file just as well.
async fn hasten_close(client: &Client, path: &str, length: u64) {
    let is_whole = || has_length(client, path, length);
    let mut pause = Duration::from_millis(3);
    loop {
        tokio::time::sleep(pause).await;
        if is_whole().await && client.recover_lease(path).await.unwrap_or(false) && is_whole().await
        {
            return;
        }
        pause *= 2;
    }
}

async fn has_length(client: &Client, path: &str, length: u64) -> bool {
    client.get_file_info(path).await.is_ok_and(|own| own.length as u64 == length)
}

impl Drop for HdfsFile {
    fn drop(&mut self) {
        if self.path != self.target {
            // No listing has it in any case.
            let _ = wait(self.client.delete(&self.path, false));
        }
    }
}
