//! One keep-alive connection to a stockgate server, lean enough for a crowd of them.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use http_body_util::{BodyExt, Full};
use hyper::{
    Method, Request, Response,
    body::Bytes,
    client::conn::http1::{self, SendRequest},
    header::{AUTHORIZATION, HOST, HeaderValue},
};
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use tokio::net::TcpStream;

/// A server, and the key to call it with.
#[derive(Clone)]
pub struct Target {
    pub address: SocketAddr,
    pub key: String,
}

pub struct Client {
    sender: SendRequest<Full<Bytes>>,
    host: HeaderValue,
    authorization: HeaderValue,
}

impl Client {
    pub async fn connect(Target { address, key }: &Target) -> Result<Self> {
        let stream = TcpStream::connect(address).await;
        let stream = stream.with_context(|| format!("cannot connect to {address}"))?;
        stream.set_nodelay(true)?;
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        // It ends when the sender is dropped, and the sender reports its errors.
        tokio::spawn(connection);
        let (host, authorization) = (address.to_string(), format!("Bearer {key}"));
        Ok(Self { sender, host: host.try_into()?, authorization: authorization.try_into()? })
    }

    /// Any answer, whatever its status.
    pub async fn send(&mut self, request: Request<impl Into<Bytes>>) -> Result<Response<Bytes>> {
        let mut request = request.map(|body| Full::new(body.into()));
        request.headers_mut().insert(HOST, self.host.clone());
        request.headers_mut().insert(AUTHORIZATION, self.authorization.clone());
        self.sender.ready().await?;
        let (head, body) = self.sender.send_request(request).await?.into_parts();
        Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
    }

    /// The JSON of an answer that must be a success.
    pub async fn call<T: DeserializeOwned>(
        &mut self,
        method: Method,
        path: &str,
        body: impl Into<Bytes>,
    ) -> Result<T> {
        let answer = self.send(Request::builder().method(&method).uri(path).body(body)?).await?;
        let (status, text) = (answer.status(), String::from_utf8_lossy(answer.body()));
        ensure!(status.is_success(), "{method} {path}: {status}: {text}");
        Ok(serde_json::from_str(&text)?)
    }
}
