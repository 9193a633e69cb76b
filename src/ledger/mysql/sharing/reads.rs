//! The facts of a sale, from a snapshot that others may share.

use std::time::Instant;

use super::{Job, LARGE, Rider, load};
use crate::{
    domain::{Facts, Needs, SaleId},
    ledger::{
        self,
        mysql::{Database, fault::Result, link::Link, load::Reading},
    },
};

pub struct Read {
    pub sale: SaleId,
    pub needs: Needs,
    pub deadline: Instant,
}

impl Job for Read {
    type Outcome = Facts;

    fn sale(&self) -> &SaleId {
        &self.sale
    }

    fn is_small(&self) -> bool {
        let Needs { orders, buyers, skus, every_item, .. } = &self.needs;
        !every_item && orders.len().max(buyers.len()).max(skus.len()) < LARGE
    }

    async fn alone(&self, database: &Database) -> ledger::Result<Facts> {
        let _seat = database.lookup_lane.seat(self.deadline).await?;
        let read = |link| database.facts(link, &self.sale, &self.needs);
        database.pool.persist(database.reads.try_until(self.deadline), read).await
    }

    async fn together(riders: Vec<Rider<Self>>, database: &Database) -> Vec<Rider<Self>> {
        let Ok(_seat) = database.lookup_lane.seat(riders[0].job.deadline).await else {
            return riders;
        };
        let read = async { read_all(database, database.pool.link().await?, &riders).await };
        // Alone, each has its retries, and one damaged sale fails no other.
        let Ok(readings) =
            read.await.inspect_err(|fault| database.shared_reads.note_unless_broken(fault))
        else {
            return riders;
        };
        for (rider, reading) in riders.into_iter().zip(database.shared_reads.succeed(readings)) {
            rider.tell(Ok(reading.facts));
        }
        Vec::new()
    }
}

async fn read_all(
    database: &Database,
    mut link: Link,
    riders: &[Rider<Read>],
) -> Result<Vec<Reading>> {
    let wanted: Vec<_> = riders.iter().map(|rider| (&rider.job.sale, &rider.job.needs)).collect();
    let readings = load::from_snapshot(&mut link, &database.rolls, &wanted).await?;
    let told_of: Vec<_> = readings.iter().filter_map(Reading::told_of).collect();
    database.end_reading(link, told_of).await?;
    Ok(readings)
}
