//! A real Chromium the size of a phone or a desktop, driven over WebDriver.

use std::{
    env, fs,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    eventually,
    process::{Folder, ServerProcess, free_port, installed},
    server::Api,
};

pub struct Browser {
    session: Api,
    downloads: PathBuf,
    _driver: ServerProcess,
}

impl Browser {
    pub fn start(language: &str) -> Self {
        Self::with_screen(language, &json!({"width": 390, "height": 760, "pixelRatio": 1}))
    }

    pub fn desktop() -> Self {
        let screen = json!({"width": 1280, "height": 1000, "pixelRatio": 1, "mobile": false, "touch": false});
        Self::with_screen("en", &screen)
    }

    fn with_screen(language: &str, screen: &Value) -> Self {
        let (port, folder) = (free_port(), Folder::new("stockgate-browser-"));
        let downloads = folder.path.join("downloads");
        let mut flags = vec![
            format!("user-data-dir={}/profile", folder.path.display()),
            format!("accept-lang={language}"),
        ];
        // Over a pipe, Chromium ends with its driver.
        let usual = [
            "headless",
            "remote-debugging-pipe",
            "disable-gpu",
            "disable-dev-shm-usage",
            "disable-component-update",
            "no-proxy-server",
            "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        flags.extend(usual.map(String::from));
        flags.extend(rustix::process::geteuid().is_root().then(|| "no-sandbox".into()));

        let driver =
            ServerProcess::start(installed("chromedriver"), vec![format!("--port={port}")], folder);
        let api = Api::new((Ipv4Addr::LOCALHOST, port).into(), "").without_key();
        eventually(|| api.try_send("GET", "/status", b"").is_ok());
        let wanted = json!({"capabilities": {"alwaysMatch": {
            "goog:chromeOptions": {
                "args": flags,
                "mobileEmulation": {"deviceMetrics": screen},
                "prefs": {"download.default_directory": downloads},
            },
            "goog:loggingPrefs": {"browser": "ALL"},
        }}});
        let made = api.send("POST", "/session", wanted.to_string()).expect(200);
        let session =
            api.under(&format!("/session/{}", made["value"]["sessionId"].as_str().unwrap()));
        Self { session, downloads, _driver: driver }
    }

    #[track_caller]
    pub fn command(&self, path: &str, body: &Value) -> Value {
        self.session.send("POST", path, body.to_string()).expect(200)["value"].take()
    }

    /// A command of the DevTools protocol.
    pub fn devtools(&self, name: &str, params: &Value) -> Value {
        self.command("/goog/cdp/execute", &json!({"cmd": name, "params": params}))
    }

    pub fn open(&self, url: &str) {
        self.command("/url", &json!({"url": url}));
    }

    pub fn reload(&self) {
        self.command("/refresh", &json!({}));
    }

    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.command(
            "/execute/sync",
            &json!({"script": format!("return {expression}"), "args": []}),
        )
    }

    /// What a person can see.
    pub fn text(&self) -> String {
        self.eval("document.body?.innerText ?? ''").as_str().unwrap().into()
    }

    #[track_caller]
    pub fn sees(&self, words: &[&str]) {
        eventually(|| {
            let text = self.text();
            words.iter().all(|words| text.contains(words))
        });
    }

    #[track_caller]
    fn find(&self, selector: &str) -> Value {
        self.command("/element", &json!({"using": "css selector", "value": selector}))
    }

    #[track_caller]
    fn act_on(&self, selector: &str, action: &str, body: &Value) {
        let found = self.find(selector);
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.command(&format!("/element/{id}/{action}"), body);
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.act_on(selector, "click", &json!({}));
    }

    /// Clicks as slowly as a person, so that the page may react to the first click before the second.
    #[track_caller]
    pub fn double_click(&self, selector: &str) {
        let [down, up] =
            ["pointerDown", "pointerUp"].map(|kind| json!({"type": kind, "button": 0}));
        let reach = json!({"type": "pointerMove", "origin": self.find(selector), "x": 0, "y": 0});
        let steps = json!([reach, down, up, {"type": "pause", "duration": 100}, down, up]);
        let mouse = json!({"type": "pointer", "id": "mouse", "actions": steps});
        self.command("/actions", &json!({"actions": [mouse]}));
    }

    /// Types over what the field has.
    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        const SELECT_ALL_AND_DELETE: &str = "\u{e009}a\u{e000}\u{e003}";
        self.act_on(selector, "value", &json!({"text": format!("{SELECT_ALL_AND_DELETE}{text}")}));
    }

    #[track_caller]
    pub fn upload(&self, selector: &str, file: &Path) {
        self.act_on(selector, "value", &json!({"text": file}));
    }

    /// Waits for a download, and returns its text.
    #[track_caller]
    pub fn downloaded(&self, name: &str) -> String {
        let path = self.downloads.join(name);
        // Chromium may reserve the name with an empty file.
        eventually(|| path.metadata().is_ok_and(|file| file.len() > 0));
        fs::read_to_string(path).unwrap()
    }

    pub fn press(&self, keys: &[char]) {
        let strokes = keys
            .iter()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard =
            json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>()});
        self.command("/actions", &json!({"actions": [keyboard]}));
    }

    /// Saves `NAME.png` in the folder that `TEST_SCREENSHOTS` names, for a person to look at.
    pub fn screenshot(&self, name: &str) {
        let Some(folder) = env::var_os("TEST_SCREENSHOTS") else { return };
        let image = self.session.get("/screenshot").expect(200);
        let png = BASE64_STANDARD.decode(image["value"].as_str().unwrap()).unwrap();
        fs::write(Path::new(&folder).join(format!("{name}.png")), png).unwrap();
    }
}

/// Fails the test if a script failed, or if the content security policy blocked anything.
impl Drop for Browser {
    fn drop(&mut self) {
        if thread::panicking() {
            let script =
                json!({"script": "return document.body.innerText", "args": []}).to_string();
            let page = self.session.try_send("POST", "/execute/sync", script.as_bytes());
            return eprintln!("the page: {:?}", page.map(|reply| reply.text));
        }
        let log = self.command("/se/log", &json!({"type": "browser"}));
        self.session.send("DELETE", "", "").expect(200);
        let faults = log.as_array().unwrap().iter().filter(|entry| entry["source"] != "network");
        assert_eq!(faults.collect::<Vec<_>>(), [&Value::Null; 0]);
    }
}
