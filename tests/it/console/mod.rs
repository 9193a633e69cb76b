//! The operator's console, in Chromium.

mod access;
mod editing;
mod files;
mod rewound;
mod running;
mod watching;

use std::{fs, ops::Deref};

use serde_json::{Value, json};

use crate::support::{
    browser::Browser,
    eventually,
    server::{ADMIN_KEY, Server},
};

const ENTER: char = '\u{e007}';

/// A browser that is signed in.
struct Console(Browser);

impl Deref for Console {
    type Target = Browser;

    fn deref(&self) -> &Browser {
        &self.0
    }
}

impl Console {
    fn at(node: &Server, fragment: &str) -> Self {
        Self::sign_in(Browser::desktop(), &format!("http://{}/console{fragment}", node.api.address))
    }

    fn sign_in(browser: Browser, url: &str) -> Self {
        browser.open(url);
        browser.fill("#key", &format!("{ADMIN_KEY}{ENTER}"));
        browser.sees(&["Sign out"]);
        Self(browser)
    }

    fn go(&self, fragment: &str) {
        self.eval(&format!("location.hash = {}", json!(fragment)));
    }

    /// A property of the first element that matches, or null.
    fn property(&self, selector: &str, name: &str) -> Value {
        self.eval(&format!("document.querySelector({})?.{name}", json!(selector)))
    }

    #[track_caller]
    fn wait_for(&self, selector: &str) {
        eventually(|| self.property(selector, "checkVisibility()") == true);
    }

    /// Clicks an element once it exists and is enabled.
    #[track_caller]
    fn click_when_enabled(&self, selector: &str) {
        self.wait_for(&format!("{selector}:not([aria-disabled=true])"));
        self.click(selector);
    }

    /// Waits until the element has this text. Any run of white space counts as one space.
    #[track_caller]
    fn reads(&self, selector: &str, words: &str) {
        eventually(|| {
            let text = self.property(selector, r"innerText.replace(/\s+/g, ' ')");
            text.as_str().is_some_and(|text| text.contains(words))
        });
    }

    /// Says yes to the dialog, and waits until that has worked.
    #[track_caller]
    fn agree(&self) {
        self.click_when_enabled("#yes");
        eventually(|| self.property("dialog", "open").is_null());
    }

    #[track_caller]
    fn choose(&self, menu: &str, value: &str) {
        self.wait_for(&format!("{menu}:has([value='{value}'])"));
        self.click(&format!("{menu} [value='{value}']"));
    }

    /// Sets the value by script, because the order in which a date is typed depends on the locale.
    fn set_time(&self, selector: &str, time: &str) {
        self.eval(&format!("document.querySelector('{selector}').value = '{time}'"));
        self.property(selector, "dispatchEvent(new Event('input', {bubbles: true}))");
    }

    fn give_file(&self, node: &Server, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(node.path(name), bytes).unwrap();
        self.wait_for(".drop");
        self.upload("#file", &node.path(name));
    }

    /// Saves the editor's form, and waits for the sale's page.
    #[track_caller]
    fn save(&self) {
        self.click_when_enabled("#save");
        self.wait_for("#stock-chart");
    }
}

/// A sale's items as `[sku, stock, name, limit]`.
fn offers(sale: &Value) -> Value {
    let items = sale["items"].as_array().unwrap().iter();
    items
        .map(|item| json!([item["sku"], item["stock"], item["name"], item["limit_per_buyer"]]))
        .collect()
}
