//! A server, and the key to call it with.

use url::Url;

#[derive(Clone)]
pub struct Target {
    /// An HTTP or HTTPS URL. It may have a path, under which a proxy has put the API.
    pub url: Url,
    pub key: String,
}

impl Target {
    /// The URL of `path`, under `/v1/sales`.
    pub fn url_of(&self, path: &[&str]) -> Url {
        let mut url = self.url.clone();
        url.path_segments_mut()
            .expect("it is HTTP")
            .pop_if_empty()
            .extend(["v1", "sales"])
            .extend(path);
        url
    }

    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}
