//! Who may do what. A handler names the least role that it takes as its first argument.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, header::AUTHORIZATION, request::Parts},
};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Api, Problem};

/// Only digests are kept: they have one length, so comparing them tells nothing of a key's.
pub struct Keys {
    admin: [u8; 32],
    shop: Option<[u8; 32]>,
}

enum Role {
    Admin,
    Shop,
}

impl Keys {
    pub fn new(admin: &str, shop: Option<&str>) -> Self {
        Self { admin: digest(admin), shop: shop.map(digest) }
    }

    fn role(&self, request: &Parts) -> Result<Role, Problem> {
        let refuse = |detail| Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", detail);
        let header = request.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let given = match header.and_then(|value| value.split_once(' ')) {
            Some((scheme, key)) if scheme.eq_ignore_ascii_case("bearer") => digest(key.trim()),
            _ => return Err(refuse("send a key in the header `Authorization: Bearer KEY`")),
        };
        let matches = |key: &[u8; 32]| bool::from(key.ct_eq(&given));
        if self.shop.as_ref().is_some_and(matches) {
            Ok(Role::Shop)
        } else if matches(&self.admin) {
            Ok(Role::Admin)
        } else {
            Err(refuse("the key is wrong"))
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
            Role::Shop => {
                Err(Problem::new(StatusCode::FORBIDDEN, "forbidden", "this needs the admin key"))
            }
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
        }
    }
}
