//! The operator's calls, over HTTP or HTTPS.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;
use reqwest::{
    Method, RequestBuilder, Response,
    header::{ETAG, HeaderValue, IF_MATCH, IF_NONE_MATCH},
};
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::Value;

use super::{
    NotRestored, RestoreBody, Target,
    bodies::{patch_body, terms_body},
};
use crate::{
    domain::{Patch, Refusal, SaleId, Terms},
    plumbing::{cause_of, http_client_for},
};

/// Longer than the 10 s after which the server itself answers 503.
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// An audit sends nothing until it has counted everything.
const READ_TIMEOUT: Duration = Duration::from_mins(10);

pub struct Operator {
    client: reqwest::Client,
    target: Target,
}

/// A problem that the server answered with.
#[derive(Debug, Deserialize, thiserror::Error)]
#[error("{detail} ({code})")]
pub struct Refused {
    code: String,
    detail: String,
    #[serde(default)]
    status: u16,
    /// Set when the code is `sale_has_orders`.
    pub sold: Option<i64>,
}

impl Refused {
    pub fn is(error: &anyhow::Error, refusal: &Refusal) -> bool {
        error.downcast_ref::<Self>().is_some_and(|refused| refused.code == refusal.code())
    }
}

/// The server could not be reached, or a proxy answered for it with a failure.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct NotNow {
    cause: String,
    is_unreachable: bool,
}

impl NotNow {
    /// Whether the same call may work later.
    pub fn is(error: &anyhow::Error) -> bool {
        let is_busy = |refused: &Refused| is_temporary(refused.status);
        error.is::<Self>() || error.downcast_ref().is_some_and(is_busy)
    }

    pub fn is_unreachable(error: &anyhow::Error) -> bool {
        error.downcast_ref::<Self>().is_some_and(|not_now| not_now.is_unreachable)
    }
}

fn is_temporary(status: u16) -> bool {
    matches!(status, 408 | 429 | 502..=504)
}

/// A sale, and the `ETag` of its terms.
pub struct Tagged<T> {
    pub sale: T,
    pub tag: HeaderValue,
}

#[derive(Serialize, Deserialize)]
pub struct Audit {
    pub ok: bool,
    pub problems: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rewound: bool,
}

#[derive(Deserialize)]
pub struct Activity {
    /// The time by the node's clock.
    pub time: Timestamp,
    queue: Option<Queue>,
}

#[derive(Deserialize)]
struct Queue {
    tickets: u64,
}

impl Activity {
    pub fn tickets(&self) -> u64 {
        self.queue.as_ref().map_or(0, |queue| queue.tickets)
    }
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(alias = "sales", alias = "orders")]
    entries: Vec<T>,
    next: Option<String>,
}

impl Operator {
    pub fn new(target: Target) -> Result<Self> {
        Ok(Self {
            client: http_client_for(&target.url).read_timeout(READ_TIMEOUT).build()?,
            target,
        })
    }

    /// Reads `path`, under `/v1/sales`.
    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        self.call(self.request(Method::GET, path, &[])).await
    }

    pub async fn activity(&self, sale: &SaleId) -> Result<Activity> {
        let path = [sale.as_str(), "activity"];
        self.call(self.request(Method::GET, &path, &[("seconds", "1")])).await
    }

    pub async fn check_is_admin(&self) -> Result<()> {
        // Only the admin is told that there is no such sale.
        match self.get::<IgnoredAny>(&["-", "activity"]).await {
            Err(error) if !Refused::is(&error, &Refusal::UnknownSale) => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn mute_webhooks(&self, sale: &SaleId) -> Result<()> {
        let mute = self.request(Method::POST, &[sale.as_str(), "webhooks", "mute"], &[]);
        self.send(mute.body("{}").timeout(CALL_TIMEOUT)).await.map(drop)
    }

    pub async fn sale<T: DeserializeOwned>(&self, sale: &SaleId) -> Result<Tagged<T>> {
        let answer = self
            .send(self.request(Method::GET, &[sale.as_str()], &[]).timeout(CALL_TIMEOUT))
            .await?;
        let tag = answer.headers().get(ETAG).cloned();
        Ok(Tagged {
            sale: self.read(answer).await?,
            tag: tag.context("a proxy has dropped the ETag")?,
        })
    }

    /// Creates a sale. Fails if the name is taken.
    pub async fn create(&self, sale: &SaleId, terms: &Terms) -> Result<Value> {
        let put = self.request(Method::PUT, &[sale.as_str()], &[]).header(IF_NONE_MATCH, "*");
        self.call(put.body(terms_body(terms, &Terms::default()).to_string())).await
    }

    /// Patches a sale, if its terms still have this `ETag`.
    pub async fn patch(&self, sale: &SaleId, patch: &Patch, tag: HeaderValue) -> Result<Value> {
        let request = self.request(Method::PATCH, &[sale.as_str()], &[]).header(IF_MATCH, tag);
        self.call(request.body(patch_body(patch).to_string())).await
    }

    pub async fn set_paused(&self, sale: &SaleId, is_paused: bool) -> Result<Value> {
        self.act(sale, if is_paused { "pause" } else { "resume" }).await
    }

    /// Resumes a sale even if it is rewound.
    pub async fn force_resume(&self, sale: &SaleId) -> Result<Value> {
        let path = [sale.as_str(), "resume"];
        self.call(self.request(Method::POST, &path, &[("force", "true")]).body("{}")).await
    }

    pub async fn rewind(&self, sale: &SaleId) -> Result<Value> {
        self.act(sale, "rewind").await
    }

    /// Returns the orders that were not stored, in the order in which they were sent.
    pub async fn restore(&self, sale: &SaleId, body: &RestoreBody) -> Result<Vec<NotRestored>> {
        #[derive(Deserialize)]
        struct Restored {
            failed: Vec<NotRestored>,
        }
        let request = self.request(Method::POST, &[sale.as_str(), "restore"], &[]);
        Ok(self.call::<Restored>(request.body(body.json.clone())).await?.failed)
    }

    pub async fn close(&self, sale: &SaleId) -> Result<Value> {
        self.act(sale, "close").await
    }

    async fn act(&self, sale: &SaleId, action: &str) -> Result<Value> {
        self.call(self.request(Method::POST, &[sale.as_str(), action], &[]).body("{}")).await
    }

    /// Deletes a sale, if it has sold no units or exactly `sold`.
    pub async fn delete(&self, sale: &SaleId, sold: i64) -> Result<()> {
        let delete = self.request(Method::DELETE, &[sale.as_str()], &[("sold", &sold.to_string())]);
        self.send(delete.timeout(CALL_TIMEOUT)).await.map(drop)
    }

    pub async fn audit(&self, sale: &SaleId) -> Result<Audit> {
        self.read(self.send(self.request(Method::GET, &[sale.as_str(), "audit"], &[])).await?).await
    }

    /// Calls `take` with each entry of the list at `path`, under `/v1/sales`.
    pub async fn each<T: DeserializeOwned>(
        &self,
        path: &[&str],
        filter: &[(&str, &str)],
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let mut next = Some(String::new());
        while let Some(after) = next {
            let query = [filter, &[("limit", "1000"), ("after", &after)]].concat();
            let page: Page<T> = self.call(self.request(Method::GET, path, &query)).await?;
            page.entries.into_iter().try_for_each(&mut take)?;
            next = page.next;
        }
        Ok(())
    }

    /// Calls `take` with each chunk of the CSV as it arrives.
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
        let mut url = self.target.url_of(path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.client.request(method, url).bearer_auth(&self.target.key)
    }

    async fn call<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.read(self.send(request.timeout(CALL_TIMEOUT)).await?).await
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
        serde_json::from_slice(&body).map_err(|_| {
            let cause =
                format!("{} answered {status}, and not as stockgate does", self.target.origin());
            if is_temporary(status.as_u16()) {
                NotNow { cause, is_unreachable: false }.into()
            } else {
                anyhow!(cause)
            }
        })
    }

    fn no_answer(&self, error: reqwest::Error) -> anyhow::Error {
        let is_unreachable = error.is_connect();
        let advice = if is_unreachable {
            "start the server, or give its address with --url"
        } else {
            "it may have done what was asked"
        };
        let cause =
            format!("no answer from {}: {}; {advice}", self.target.origin(), cause_of(error));
        NotNow { cause, is_unreachable }.into()
    }
}
