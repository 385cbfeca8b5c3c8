//! Threads that work on the blocks of one stream, whose results are taken in order.

use std::collections::VecDeque;
use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;

type Order<J, R> = (J, Sender<io::Result<R>>);

/// Turns jobs `J` into results `R`. With one thread, the caller does each job as it asks for it.
pub(crate) struct Crew<J, R> {
    work: fn(J) -> io::Result<R>,
    threads: usize,
    /// The way to the threads, once they have started. Dropping it ends them.
    orders: Option<Sender<Order<J, R>>>,
    pending: VecDeque<Pending<J, R>>,
}

enum Pending<J, R> {
    Here(J),
    Elsewhere(Receiver<io::Result<R>>),
}

impl<J: Send + 'static, R: Send + 'static> Crew<J, R> {
    pub(crate) fn new(work: fn(J) -> io::Result<R>, threads: usize) -> Self {
        Self { work, threads, orders: None, pending: VecDeque::new() }
    }

    /// The number of jobs whose results have not been taken.
    pub(crate) fn len(&self) -> usize {
        self.pending.len()
    }

    /// Whether there are jobs enough to keep all threads busy.
    pub(crate) fn is_full(&self) -> bool {
        self.len() >= 2 * self.threads.max(1) - 1
    }

    pub(crate) fn push(&mut self, job: J) {
        if self.threads <= 1 {
            return self.push_here(job);
        }
        let (sender, result) = mpsc::channel();
        let orders = self.orders.get_or_insert_with(|| start(self.work, self.threads));
        // If no thread is left to take it, `pop` says so.
        let _ = orders.send((job, sender));
        self.pending.push_back(Pending::Elsewhere(result));
    }

    /// Adds a job that is not worth starting threads for.
    pub(crate) fn push_here(&mut self, job: J) {
        match self.orders {
            Some(_) => self.push(job),
            None => self.pending.push_back(Pending::Here(job)),
        }
    }

    /// Waits for the result of the oldest job.
    pub(crate) fn pop(&mut self) -> Option<io::Result<R>> {
        Some(match self.pending.pop_front()? {
            Pending::Here(job) => (self.work)(job),
            Pending::Elsewhere(result) => {
                result.recv().unwrap_or_else(|_| Err(io::Error::other("a thread has died")))
            }
        })
    }
}

fn start<J: Send + 'static, R: Send + 'static>(
    work: fn(J) -> io::Result<R>,
    threads: usize,
) -> Sender<Order<J, R>> {
    let (sender, orders) = mpsc::channel::<Order<J, R>>();
    let orders = Arc::new(Mutex::new(orders));
    for _ in 0..threads {
        let orders = orders.clone();
        let next = move || orders.lock().ok()?.recv().ok();
        thread::spawn(move || {
            while let Some((job, result)) = next() {
                // The stream may have been abandoned.
                let _ = result.send(work(job));
            }
        });
    }
    sender
}
