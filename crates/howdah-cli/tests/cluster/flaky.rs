//! A relay on loopback that cuts some of its connections.

use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Relays to `server`. Every other connection ends after so many `bytes` of answers.
///
/// Returns its own address, and the number of cuts.
pub(crate) fn relay(server: &str, bytes: u64) -> (String, Arc<AtomicUsize>) {
    let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.to_owned());
    let (address, cuts) =
        (listener.local_addr().unwrap().to_string(), Arc::new(AtomicUsize::new(0)));
    let counter = cuts.clone();
    thread::spawn(move || {
        for (client, most) in
            listener.incoming().flatten().zip([bytes, u64::MAX].into_iter().cycle())
        {
            let (server, cuts) = (TcpStream::connect(&server).unwrap(), counter.clone());
            thread::spawn(move || {
                thread::scope(|scope| {
                    scope.spawn(|| {
                        (
                            io::copy(&mut &client, &mut &server).ok(),
                            server.shutdown(Shutdown::Both).ok(),
                        )
                    });
                    if io::copy(&mut (&server).take(most), &mut &client)
                        .is_ok_and(|count| count == most)
                    {
                        cuts.fetch_add(1, Ordering::Relaxed);
                    }
                    let _ = client.shutdown(Shutdown::Both);
                });
            });
        }
    });
    (address, cuts)
}
