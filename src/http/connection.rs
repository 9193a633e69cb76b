//! One client's connection, which a slow or silent client cannot keep for ever.

use std::{pin::pin, time::Duration};

use axum::Router;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{
    io::{self, AsyncWriteExt},
    net::TcpStream,
    time::{self, Instant},
};
use tokio_util::sync::CancellationToken;
use tower_service::Service;

/// How long a client has to take an answer and send the head of its next request, and then again
/// to send that request's body.
pub(super) const CLIENT_PATIENCE: Duration = Duration::from_secs(20);
const MAX_HEAD_BYTES: usize = 64 * 1024;
const LINGER: Duration = Duration::from_secs(1);

pub(super) async fn serve(mut stream: TcpStream, router: Router, stop: CancellationToken) {
    let _best_effort = stream.set_nodelay(true);
    if converse(&mut stream, &router, &stop).await.is_ok() && stream.shutdown().await.is_ok() {
        // Closing with a refused body unread would reset the connection, and the answer with it.
        let mut nowhere = io::sink();
        let rest = time::timeout(LINGER, io::copy(&mut stream, &mut nowhere));
        stop.run_until_cancelled(rest).await;
    }
}

/// Whatever the error, there is nobody left to tell.
async fn converse(
    stream: &mut TcpStream,
    router: &Router,
    stop: &CancellationToken,
) -> Result<(), ()> {
    // `None` while a request is being handled.
    let clients_turn_since = Mutex::new(Some(Instant::now()));
    let service = service_fn(|request| {
        *clients_turn_since.lock() = None;
        let (answer, since) = (router.clone().call(request), &clients_turn_since);
        async move {
            let answer = answer.await;
            *since.lock() = Some(Instant::now());
            answer
        }
    });
    let mut connection = pin!(
        http1::Builder::new()
            .max_buf_size(MAX_HEAD_BYTES)
            // A request that arrived whole is carried out, even if its sender has hung up.
            .half_close(true)
            .serve_connection(TokioIo::new(stream), service)
    );
    let mut too_slow = pin!(async {
        loop {
            let waited = clients_turn_since.lock().map_or(Duration::ZERO, |since| since.elapsed());
            match CLIENT_PATIENCE.saturating_sub(waited) {
                Duration::ZERO => break,
                left => time::sleep(left).await,
            }
        }
    });

    let mut stopping = pin!(stop.cancelled());
    let mut stopped = false;
    loop {
        tokio::select! {
            biased;
            ended = &mut connection => return ended.map_err(drop),
            () = &mut too_slow => return Err(()),
            () = &mut stopping, if !stopped => {
                connection.as_mut().graceful_shutdown();
                stopped = true;
            }
        }
    }
}
