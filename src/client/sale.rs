//! A sale, as the server shows it.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::domain::{Invalid, Offer, Rules, Terms, Units};

#[derive(Deserialize)]
pub struct Sale {
    pub id: String,
    pub state: String,
    #[serde(default)]
    pub rewound: bool,
    pub closed_at: Option<Timestamp>,
    pub items: Vec<Item>,
    starts_at: Option<Timestamp>,
    ends_at: Option<Timestamp>,
    limit_per_buyer: Option<i64>,
    hold_seconds: Option<i64>,
    cooldown_seconds: Option<i64>,
}

#[derive(Deserialize)]
pub struct Item {
    pub sku: String,
    name: Option<String>,
    stock: i64,
    limit_per_buyer: Option<i64>,
    pub available: i64,
    pub held: i64,
    pub sold: i64,
    pub unsold: Option<i64>,
}

impl Sale {
    pub fn rules(&self) -> Rules {
        Rules {
            starts_at: self.starts_at,
            ends_at: self.ends_at,
            limit_per_buyer: self.limit_per_buyer.map(Units),
            hold: self.hold_seconds.map(SignedDuration::from_secs),
            cooldown: self.cooldown_seconds.map(SignedDuration::from_secs),
        }
    }

    pub fn terms(&self) -> Result<Terms, Invalid> {
        let offers = self.items.iter().map(|item| Ok((item.sku.parse()?, item.offer())));
        Ok(Terms { rules: self.rules(), offers: offers.collect::<Result<_, Invalid>>()? })
    }

    pub fn total(&self, count: fn(&Item) -> i64) -> i64 {
        self.items.iter().map(count).sum()
    }

    pub fn sold(&self) -> i64 {
        self.total(|item| item.sold)
    }
}

impl Item {
    pub fn offer(&self) -> Offer {
        let limit_per_buyer = self.limit_per_buyer.map(Units);
        Offer { name: self.name.clone(), stock: Units(self.stock), limit_per_buyer }
    }

    pub fn committed(&self) -> i64 {
        self.held + self.sold
    }
}
