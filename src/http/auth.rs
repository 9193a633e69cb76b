//! Who may do what. A handler names the least role that it takes as its first argument.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, header::AUTHORIZATION, request::Parts},
};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{
    Api, Problem,
    fields::Text,
    path::SalePath,
    tokens::{Claims, Tokens},
};
use crate::domain::BuyerId;

/// Only digests are kept. They have one length, so the time of a comparison reveals nothing about a
/// key.
pub struct Keys {
    admin: [u8; 32],
    shop: Option<[u8; 32]>,
    tokens: Option<Tokens>,
}

enum Role {
    Admin,
    Shop,
    Buyer(Claims),
}

impl Keys {
    pub fn new(admin: &str, shop: Option<&str>, token_secret: Option<&str>) -> Self {
        Self { admin: digest(admin), shop: shop.map(digest), tokens: token_secret.map(Tokens::new) }
    }

    fn role(&self, request: &Parts) -> Result<Role, Problem> {
        let refuse = |detail: &str| {
            Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", detail.to_owned())
        };
        let header = request.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let key = match header.and_then(|value| value.split_once(' ')) {
            Some((scheme, key)) if scheme.eq_ignore_ascii_case("bearer") => key.trim(),
            _ => return Err(refuse("send a key in the header `Authorization: Bearer KEY`")),
        };
        let given = digest(key);
        let matches = |key: &[u8; 32]| bool::from(key.ct_eq(&given));
        if self.shop.as_ref().is_some_and(matches) {
            Ok(Role::Shop)
        } else if matches(&self.admin) {
            Ok(Role::Admin)
        } else if key.split('.').count() != 3 {
            Err(refuse("the key is wrong"))
        } else if let Some(tokens) = &self.tokens {
            let claims = tokens.verify(key);
            claims.map(Role::Buyer).map_err(|cause| refuse(&format!("the buyer token {cause}")))
        } else {
            Err(refuse("the server takes no buyer tokens; start it with STOCKGATE_TOKEN_SECRET"))
        }
    }
}

fn digest(key: &str) -> [u8; 32] {
    Sha256::digest(key).into()
}

pub(super) struct Admin;

impl FromRequestParts<Arc<Api>> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, api: &Arc<Api>) -> Result<Self, Problem> {
        match api.keys.role(request)? {
            Role::Admin => Ok(Self),
            Role::Shop | Role::Buyer(_) => Err(Problem::forbidden("this needs the admin key")),
        }
    }
}

/// The shop, or the admin.
pub(super) struct Shop;

impl FromRequestParts<Arc<Api>> for Shop {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, api: &Arc<Api>) -> Result<Self, Problem> {
        match api.keys.role(request)? {
            Role::Admin | Role::Shop => Ok(Self),
            Role::Buyer(_) => Err(Problem::forbidden("this needs the shop key")),
        }
    }
}

/// Either key, or a token for the sale in the path.
pub(super) enum Caller {
    Trusted,
    Buyer(BuyerId),
}

impl FromRequestParts<Arc<Api>> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, api: &Arc<Api>) -> Result<Self, Problem> {
        let Role::Buyer(Claims { sub: Text(buyer), sale: Text(own) }) = api.keys.role(request)?
        else {
            return Ok(Self::Trusted);
        };
        match SalePath::from_request_parts(request, api).await {
            Ok(SalePath(sale)) if sale == own => Ok(Self::Buyer(buyer)),
            _ => Err(Problem::forbidden("the buyer token is for another sale")),
        }
    }
}

impl Caller {
    pub fn is_trusted(&self) -> bool {
        matches!(self, Self::Trusted)
    }

    /// Returns the buyer whom a request is about. A token may name only its own buyer.
    pub fn acts_for(&self, named: Option<BuyerId>) -> Result<Option<BuyerId>, Problem> {
        match self {
            Self::Trusted => Ok(named),
            Self::Buyer(own) if named.is_none_or(|named| named == *own) => Ok(Some(own.clone())),
            Self::Buyer(_) => Err(Problem::forbidden("the buyer token is for another buyer")),
        }
    }

    /// Refuses `action` to a buyer token.
    pub fn check_trusted_to(&self, action: &str) -> Result<(), Problem> {
        if self.is_trusted() {
            Ok(())
        } else {
            Err(Problem::forbidden(format!("a buyer token cannot {action}")))
        }
    }
}
