//! Buyer tokens: JWTs that the shop signs, each for one buyer in one sale.

use jsonwebtoken::{Algorithm, DecodingKey, Validation, errors::ErrorKind};
use serde::Deserialize;

use super::fields::Text;
use crate::domain::{BuyerId, SaleId};

/// This allows for a shop whose clock is a little off.
const LEEWAY_SECONDS: u64 = 5;

pub(super) struct Tokens {
    secret: DecodingKey,
    rules: Validation,
}

#[derive(Deserialize)]
pub(super) struct Claims {
    pub sub: Text<BuyerId>,
    pub sale: Text<SaleId>,
}

impl Tokens {
    pub fn new(secret: &str) -> Self {
        let mut rules = Validation::new(Algorithm::HS256);
        (rules.leeway, rules.validate_nbf) = (LEEWAY_SECONDS, true);
        Self {
            secret: DecodingKey::from_secret(secret.as_bytes()).expect("it is not empty"),
            rules,
        }
    }

    /// The error is worded to follow "the buyer token".
    pub fn verify(&self, token: &str) -> Result<Claims, String> {
        let verified = jsonwebtoken::decode(token, &self.secret, &self.rules);
        verified.map(|token| token.claims).map_err(|error| match error.kind() {
            ErrorKind::ExpiredSignature => "has expired".into(),
            ErrorKind::InvalidSignature => "is not signed with STOCKGATE_TOKEN_SECRET".into(),
            ErrorKind::MissingRequiredClaim(_) => "must have an exp that is a number".into(),
            ErrorKind::InvalidAudience => "must have no aud".into(),
            _ => format!("must be an HS256 JWT with sub, sale and exp: {error}"),
        })
    }
}
