//! The reads of one sale, each from one snapshot.

use super::{
    Database, audit, events,
    fault::Result,
    link::Link,
    load::{self, Reading},
    pages,
    rows::SaleRow,
    transaction, webhooks,
};
use crate::{
    domain::{Event, Facts, Needs, Order, SaleId, SaleReport},
    ledger::{OrderFilter, Page, Range, outbox::WebhookStatus},
};

impl Database {
    pub async fn facts(&self, mut link: Link, sale: &SaleId, needs: &Needs) -> Result<Facts> {
        let reading = load::from_snapshot(&mut link, &self.rolls, sale, needs).await?;
        self.end_reading(link, reading.told_of()).await?;
        Ok(reading.facts)
    }

    pub async fn sales(&self, mut link: Link, range: Range) -> Result<Page<(SaleId, SaleReport)>> {
        link.run(transaction::begin_snapshot()).await?;
        let page = pages::sales(&mut link, range).await?;
        self.end_reading(link, None).await?;
        Ok(page)
    }

    pub async fn orders(
        &self,
        mut link: Link,
        sale: &SaleId,
        filter: &OrderFilter,
        range: Range,
    ) -> Result<Option<Page<Order>>> {
        let Some(row) = self.begin_reading(&mut link, sale).await? else {
            return self.end_reading(link, None).await.map(|()| None);
        };
        let page = pages::orders(&mut link, row.key, filter, range).await?;
        self.end_reading(link, (!page.entries.is_empty()).then_some(row)).await?;
        Ok(Some(page))
    }

    pub async fn events(
        &self,
        mut link: Link,
        sale: &SaleId,
        range: Range,
    ) -> Result<Option<Vec<Event>>> {
        let Some(row) = self.begin_reading(&mut link, sale).await? else {
            return self.end_reading(link, None).await.map(|()| None);
        };
        let events = events::page(&mut link, row.key, range).await?;
        self.end_reading(link, (!events.is_empty()).then_some(row)).await?;
        Ok(Some(events))
    }

    pub async fn status(
        &self,
        mut link: Link,
        sale: &SaleId,
        range: Range,
    ) -> Result<Option<WebhookStatus>> {
        let standing = match self.begin_reading(&mut link, sale).await? {
            Some(row) => Some(webhooks::standing(&mut link, row.key, range).await?),
            None => None,
        };
        self.end_reading(link, None).await?;
        Ok(standing)
    }

    pub async fn audit(&self, mut link: Link, sale: &SaleId) -> Result<Option<Vec<String>>> {
        let Reading { row, facts } =
            load::from_snapshot(&mut link, &self.rolls, sale, &Needs::whole_sale()).await?;
        let problems = match row.zip(facts.sale) {
            Some((row, sale)) => Some(audit::audit(&mut link, row.key, sale).await?),
            None => None,
        };
        self.end_reading(link, None).await?;
        Ok(problems)
    }

    async fn begin_reading(&self, link: &mut Link, sale: &SaleId) -> Result<Option<SaleRow>> {
        Ok(load::from_snapshot(link, &self.rolls, sale, &Needs::default()).await?.row)
    }

    /// `told_of` has the row of each sale whose orders were read, and will be told to someone.
    pub async fn end_reading(
        &self,
        mut link: Link,
        told_of: impl IntoIterator<Item = SaleRow>,
    ) -> Result<()> {
        let told_of = Vec::from_iter(told_of);
        transaction::roll_back(&mut link).await?;
        self.synced.ensure(&mut link, &told_of).await
    }
}
