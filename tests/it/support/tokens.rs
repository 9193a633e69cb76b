//! Buyer tokens, as a shop signs them.

use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use super::server::{TOKEN_SECRET, stock, with};

/// A token's claims for the sale `drop`, valid for an hour.
pub fn claims(buyer: &str) -> Value {
    json!({"sub": buyer, "sale": "drop", "exp": Timestamp::now().as_second() + 3600})
}

pub fn sign_with(algorithm: Algorithm, secret: &str, claims: &Value) -> String {
    let key = EncodingKey::from_secret(secret.as_bytes()).unwrap();
    jsonwebtoken::encode(&Header::new(algorithm), claims, &key).unwrap()
}

pub fn sign(claims: &Value) -> String {
    sign_with(Algorithm::HS256, TOKEN_SECRET, claims)
}

pub fn token(buyer: &str) -> String {
    sign(&claims(buyer))
}

/// The terms of a sale in which tokens may order one unit of `a`.
pub fn guarded(units: u64) -> Value {
    with(stock(units), json!({"limit_per_buyer": 1, "hold_seconds": 600}))
}
