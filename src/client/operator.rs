//! The operator's calls, over HTTP or HTTPS.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use reqwest::{
    Method, RequestBuilder, Response,
    header::{ETAG, HeaderValue, IF_MATCH, IF_NONE_MATCH},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use url::Url;

use super::Terms;
use crate::{
    domain::SaleId,
    plumbing::{cause_of, http_client_for},
};

/// Past the 10 s after which the server itself answers 503.
const PATIENCE: Duration = Duration::from_secs(30);
/// An audit says nothing until it has counted everything.
const SILENCE: Duration = Duration::from_mins(10);

pub struct Operator {
    client: reqwest::Client,
    url: Url,
    key: String,
}

/// The server's own problem.
#[derive(Debug, Deserialize, thiserror::Error)]
#[error("{detail} ({code})")]
pub struct Refused {
    pub code: String,
    detail: String,
}

/// A sale, and the tag of its terms.
pub struct Tagged {
    pub sale: Value,
    pub tag: HeaderValue,
}

#[derive(Serialize, Deserialize)]
pub struct Audit {
    pub ok: bool,
    pub problems: Vec<String>,
}

#[derive(Deserialize)]
struct Page {
    #[serde(alias = "sales", alias = "orders")]
    entries: Vec<Value>,
    next: Option<String>,
}

impl Operator {
    /// `url` may have a path, under which a proxy has put the API.
    pub fn new(url: Url, key: String) -> Result<Self> {
        Ok(Self { client: http_client_for(&url).read_timeout(SILENCE).build()?, url, key })
    }

    pub async fn sale(&self, sale: &SaleId) -> Result<Tagged> {
        let answer =
            self.send(self.request(Method::GET, &[sale.as_str()], &[]).timeout(PATIENCE)).await?;
        let tag = answer.headers().get(ETAG).cloned();
        Ok(Tagged {
            sale: self.read(answer).await?,
            tag: tag.context("a proxy has dropped the ETag")?,
        })
    }

    /// Only over the terms that have this tag. With none, only as a new sale.
    pub async fn put(
        &self,
        sale: &SaleId,
        terms: &Terms,
        tag: Option<HeaderValue>,
    ) -> Result<Value> {
        let put = self.request(Method::PUT, &[sale.as_str()], &[]).body(serde_json::to_vec(terms)?);
        self.call(match tag {
            Some(tag) => put.header(IF_MATCH, tag),
            None => put.header(IF_NONE_MATCH, "*"),
        })
        .await
    }

    pub async fn set_paused(&self, sale: &SaleId, is_paused: bool) -> Result<Value> {
        let action = if is_paused { "pause" } else { "resume" };
        self.call(self.request(Method::POST, &[sale.as_str(), action], &[]).body("{}")).await
    }

    pub async fn delete(&self, sale: &SaleId) -> Result<()> {
        self.send(self.request(Method::DELETE, &[sale.as_str()], &[]).timeout(PATIENCE))
            .await
            .map(drop)
    }

    pub async fn audit(&self, sale: &SaleId) -> Result<Audit> {
        self.read(self.send(self.request(Method::GET, &[sale.as_str(), "audit"], &[])).await?).await
    }

    /// Hands on each entry of the list at `path`, under `/v1/sales`.
    pub async fn each(
        &self,
        path: &[&str],
        filter: &[(&str, &str)],
        mut take: impl FnMut(Value) -> Result<()>,
    ) -> Result<()> {
        let mut next = Some(String::new());
        while let Some(after) = next {
            let query = [filter, &[("limit", "1000"), ("after", &after)]].concat();
            let page: Page = self.call(self.request(Method::GET, path, &query)).await?;
            page.entries.into_iter().try_for_each(&mut take)?;
            next = page.next;
        }
        Ok(())
    }

    /// Hands on the CSV as it arrives.
    pub async fn export(
        &self,
        sale: &SaleId,
        query: &[(&str, &str)],
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut answer =
            self.send(self.request(Method::GET, &[sale.as_str(), "export"], query)).await?;
        let broke_off = |error| anyhow!("the export broke off: {}", cause_of(error));
        while let Some(bytes) = answer.chunk().await.map_err(broke_off)? {
            take(&bytes)?;
        }
        Ok(())
    }

    fn request(&self, method: Method, path: &[&str], query: &[(&str, &str)]) -> RequestBuilder {
        let mut url = self.url.clone();
        url.path_segments_mut()
            .expect("it is HTTP")
            .pop_if_empty()
            .extend(["v1", "sales"])
            .extend(path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.client.request(method, url).bearer_auth(&self.key)
    }

    async fn call<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.read(self.send(request.timeout(PATIENCE)).await?).await
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let answer = request.send().await.map_err(|error| self.no_answer(error))?;
        if answer.status().is_success() {
            Ok(answer)
        } else {
            Err(self.read::<Refused>(answer).await?.into())
        }
    }

    async fn read<T: DeserializeOwned>(&self, answer: Response) -> Result<T> {
        let status = answer.status();
        let body = answer.bytes().await.map_err(|error| self.no_answer(error))?;
        serde_json::from_slice(&body)
            .map_err(|_| anyhow!("{} answered {status}, and not as stockgate does", self.origin()))
    }

    fn no_answer(&self, error: reqwest::Error) -> anyhow::Error {
        let advice = if error.is_connect() {
            "start the server, or give its address with --url"
        } else {
            "it may have done what was asked"
        };
        anyhow!("no answer from {}: {}; {advice}", self.origin(), cause_of(error))
    }

    fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}
