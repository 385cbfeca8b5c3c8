//! Writes an object in parts, several at a time. Nothing is visible until they are completed.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::Path;

use futures::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};
use tokio::task::JoinHandle;

use super::{REQUESTS_AT_ONCE, S3, key, to_io};
use crate::store::remote::{RUNTIME, wait};
use crate::store::{Existing, NewFile, Ticket, Upload, Uploads};

/// S3 allows 10,000 parts. Their size doubles every thousand, which reaches its largest object.
const FIRST_PART_BYTES: usize = 8 << 20;
const PARTS_OF_A_SIZE: usize = 1000;

const PARTS_AT_ONCE: usize = 3;

impl Uploads for S3 {
    fn begin(&self, path: &Path) -> io::Result<Box<dyn Upload>> {
        Ok(Box::new(Writer::new(self.client.clone(), key(path)?, Existing::Replace)))
    }

    fn complete(&self, path: &Path, ticket: &Ticket) -> io::Result<()> {
        Writer::new(self.client.clone(), key(path)?, Existing::Replace).complete(ticket)
    }

    fn abort_all(&self, directory: &Path, is_spared: &dyn Fn(&Path) -> bool) -> io::Result<()> {
        let mut uploads = wait(self.raw.open_uploads(&key(directory)?))?;
        uploads.retain(|(key, _)| !is_spared(&Path::new("/").join(key.as_ref())));
        let uploads = stream::iter(uploads).map(Ok);
        wait(uploads.try_for_each_concurrent(REQUESTS_AT_ONCE, |(key, id)| async move {
            match self.client.abort_multipart(&key, &id).await {
                // Its own writer may have come first.
                Err(object_store::Error::NotFound { .. }) => Ok(()),
                result => result.map_err(to_io),
            }
        }))
    }
}

pub(super) struct Writer {
    client: AmazonS3,
    key: Key,
    must_be_new: bool,
    /// Less than a whole part.
    filling: Vec<u8>,
    sending: VecDeque<JoinHandle<object_store::Result<PartId>>>,
    /// While it has an id, the upload is this writer's to abort.
    sent: Ticket,
}

impl Writer {
    pub(super) fn new(client: AmazonS3, key: Key, existing: Existing) -> Self {
        let (filling, sending, sent) = Default::default();
        let must_be_new = matches!(existing, Existing::Refuse | Existing::Unlikely);
        Self { client, key, must_be_new, filling, sending, sent }
    }

    fn next_part(&self) -> usize {
        self.sent.parts.len() + self.sending.len()
    }

    /// Sends `filling`, and waits until no more than `most_pending` parts are under way.
    fn send(&mut self, most_pending: usize) -> io::Result<()> {
        if !self.filling.is_empty() {
            if self.sent.id.is_none() {
                self.sent.id = Some(wait(self.client.create_multipart(&self.key)).map_err(to_io)?);
            }
            let (client, key, id) = (self.client.clone(), self.key.clone(), self.sent.id.clone());
            let (index, part) = (self.next_part(), std::mem::take(&mut self.filling).into());
            let sent =
                async move { client.put_part(&key, &id.unwrap_or_default(), index, part).await };
            self.sending.push_back(RUNTIME.spawn(sent));
        }
        while self.sending.len() > most_pending
            && let Some(oldest) = self.sending.pop_front()
        {
            self.sent.parts.push(wait(oldest)?.map_err(to_io)?.content_id);
        }
        Ok(())
    }

    /// Completes the upload of `ticket`, or if it has none puts `filling` in one request.
    fn complete(&mut self, ticket: &Ticket) -> io::Result<()> {
        let result = match &ticket.id {
            Some(id) => {
                let parts = ticket.parts.iter().map(|id| PartId { content_id: id.clone() });
                wait(self.client.complete_multipart(&self.key, id, parts.collect()))
            }
            None => {
                let mode = if self.must_be_new { PutMode::Create } else { PutMode::Overwrite };
                wait(self.client.put_opts(
                    &self.key,
                    std::mem::take(&mut self.filling).into(),
                    mode.into(),
                ))
            }
        };
        result.map(|_| self.sent.id = None).map_err(to_io)
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part_bytes = FIRST_PART_BYTES << (self.next_part() / PARTS_OF_A_SIZE);
        let count = bytes.len().min(part_bytes - self.filling.len());
        self.filling.extend_from_slice(&bytes[..count]);
        if self.filling.len() == part_bytes {
            self.send(PARTS_AT_ONCE)?;
            self.filling.reserve_exact(part_bytes);
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Writer {
    fn finish(mut self: Box<Self>) -> io::Result<Ticket> {
        self.send(0).map(|()| std::mem::take(&mut self.sent))
    }
}

impl NewFile for Writer {
    fn close(mut self: Box<Self>, _: bool) -> io::Result<()> {
        if self.sent.id.is_some() {
            self.send(0)?;
            // The client can make only a single put conditional.
            if self.must_be_new && wait(self.client.head(&self.key)).is_ok() {
                return Err(rustix::io::Errno::EXIST.into());
            }
        }
        let ticket = self.sent.clone();
        self.complete(&ticket)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.sending.iter().for_each(JoinHandle::abort);
        // A job's driver sweeps up after its tasks in any case.
        let _ = self.sent.id.as_ref().map(|id| wait(self.client.abort_multipart(&self.key, id)));
    }
}
