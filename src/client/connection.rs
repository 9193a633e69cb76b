//! One keep-alive connection to a stockgate server, lean enough for a crowd of them.

use std::{net::SocketAddr, sync::Arc};

use anyhow::{Context, Result};
use http_body_util::{BodyExt, Full};
use hyper::{
    Request, Response, Uri,
    body::Bytes,
    client::conn::http1::{self, SendRequest},
    header::{AUTHORIZATION, HOST, HeaderValue},
};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;
use url::Position;

use super::Target;
use crate::plumbing::tls_connector;

type Sender = SendRequest<Full<Bytes>>;

/// What all connections to one server share.
pub struct Connector {
    target: Target,
    addresses: Vec<SocketAddr>,
    tls: Option<(TlsConnector, ServerName<'static>)>,
    host: HeaderValue,
    authorization: HeaderValue,
}

pub struct Connection {
    connector: Arc<Connector>,
    /// `None` after a call that failed or was dropped. The next call then connects again.
    sender: Option<Sender>,
}

impl Connector {
    pub fn new(target: &Target) -> Result<Arc<Self>> {
        let Target { url, key } = target;
        let tls = || {
            let name = url[Position::BeforeHost..Position::AfterHost].trim_matches(['[', ']']);
            anyhow::Ok((tls_connector()?, name.to_owned().try_into()?))
        };
        Ok(Arc::new(Self {
            addresses: (url.socket_addrs(|| None))
                .with_context(|| format!("cannot find {}", target.origin()))?,
            tls: (url.scheme() == "https").then(tls).transpose()?,
            host: url[Position::BeforeHost..Position::AfterPort].try_into()?,
            authorization: format!("Bearer {key}").try_into()?,
            target: target.clone(),
        }))
    }

    /// The URI of `path`, under `/v1/sales`.
    pub fn uri_of(&self, path: &[&str]) -> Result<Uri> {
        Ok(self.target.url_of(path).path().parse()?)
    }

    pub async fn connect(self: &Arc<Self>) -> Result<Connection> {
        Ok(Connection { sender: Some(self.dial().await?), connector: self.clone() })
    }

    async fn dial(&self) -> Result<Sender> {
        let dial = async {
            let stream = TcpStream::connect(&*self.addresses).await?;
            stream.set_nodelay(true)?;
            match &self.tls {
                Some((tls, name)) => speak_http(tls.connect(name.clone(), stream).await?).await,
                None => speak_http(stream).await,
            }
        };
        dial.await.with_context(|| format!("cannot connect to {}", self.target.origin()))
    }
}

async fn speak_http(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> Result<Sender> {
    let (sender, connection) =
        http1::Builder::new().writev(false).handshake(TokioIo::new(stream)).await?;
    // This task ends when the sender is dropped. The sender reports the connection's errors.
    tokio::spawn(connection);
    Ok(sender)
}

impl Connection {
    /// Returns the answer, whatever its status. Connects again if the other end has hung up, as
    /// proxies do.
    pub async fn send(&mut self, request: Request<impl Into<Bytes>>) -> Result<Response<Bytes>> {
        let mut request = request.map(|body| Full::new(body.into()));
        request.headers_mut().insert(HOST, self.connector.host.clone());
        request.headers_mut().insert(AUTHORIZATION, self.connector.authorization.clone());
        let mut sender = match self.sender.take() {
            Some(sender) => sender,
            None => Box::pin(self.connector.dial()).await?,
        };
        if sender.ready().await.is_err() {
            sender = Box::pin(self.connector.dial()).await?;
        }
        let (head, body) = sender.send_request(request).await?.into_parts();
        let answer = Response::from_parts(head, body.collect().await?.to_bytes());
        self.sender = Some(sender);
        Ok(answer)
    }
}
