//! One client's connection, which a slow or silent client cannot keep for ever.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use hyper::{Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{
    io::{self, AsyncWriteExt},
    net::TcpStream,
    sync::oneshot,
    time::{self, Instant},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::Routes;

/// How long a client has to take an answer and send the head of its next request, and then again
/// to send that request's body.
pub(super) const CLIENT_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_HEAD_BYTES: usize = 64 * 1024;
const LINGER_TIMEOUT: Duration = Duration::from_secs(1);

/// Since when the server has waited for the client. `None` while it handles a request.
struct ClientWait(Mutex<Option<Instant>>);

impl ClientWait {
    fn pass_to_client(&self) {
        *self.0.lock() = Some(Instant::now());
    }

    async fn client_is_too_slow(&self) {
        loop {
            let waited = self.0.lock().map_or(Duration::ZERO, |since| since.elapsed());
            match CLIENT_TIMEOUT.saturating_sub(waited) {
                Duration::ZERO => return,
                left => time::sleep(left).await,
            }
        }
    }
}

/// Serves a connection. Requests run in a second task, so that they do not poll this task's timers.
pub(super) async fn serve(stream: TcpStream, routes: Routes, stop: CancellationToken) {
    let wait = Arc::new(ClientWait(Mutex::new(Some(Instant::now()))));
    let (ask_to_finish, asked_to_finish) = oneshot::channel();
    let requests = tokio::spawn(serve_requests(stream, routes, wait.clone(), asked_to_finish));
    let pass_on_stop = async {
        stop.cancelled().await;
        drop(ask_to_finish);
        std::future::pending::<()>().await;
    };
    tokio::select! {
        _ = AbortOnDropHandle::new(requests) => {}
        () = wait.client_is_too_slow() => {}
        () = pass_on_stop => {}
    }
}

async fn serve_requests(
    mut stream: TcpStream,
    routes: Routes,
    wait: Arc<ClientWait>,
    asked_to_finish: oneshot::Receiver<()>,
) -> anyhow::Result<()> {
    stream.set_nodelay(true)?;
    let service = service_fn(|request: Request<Incoming>| {
        *wait.0.lock() = None;
        let (answer, wait) = (routes.answer(request.map(Body::new)), &wait);
        async move {
            let mut answer = answer.await;
            wait.pass_to_client();
            if answer.body().size_hint().exact().is_none() {
                // hyper asks for the next frame only while the client reads, so each frame restarts
                // the timeout.
                let wait = wait.clone();
                answer = answer
                    .map(|body| Body::new(body.inspect_frame(move |_| wait.pass_to_client())));
            }
            Ok::<_, Infallible>(answer)
        }
    });
    let mut connection = http1::Builder::new()
        .max_buf_size(MAX_HEAD_BYTES)
        // A request that arrived whole is carried out, even if its sender has hung up.
        .half_close(true)
        // Answers are small: copying one behind its head is cheaper than a vectored write.
        .writev(false)
        .serve_connection(TokioIo::new(&mut stream), service);
    tokio::select! {
        biased;
        ended = &mut connection => ended?,
        _ = asked_to_finish => {
            let mut connection = pin!(connection);
            connection.as_mut().graceful_shutdown();
            return Ok(connection.await?);
        }
    }
    drop(connection);

    // Drain any refused body. Closing with unread data resets the connection, which loses the answer.
    stream.shutdown().await?;
    time::timeout(LINGER_TIMEOUT, io::copy(&mut stream, &mut io::sink())).await??;
    Ok(())
}
