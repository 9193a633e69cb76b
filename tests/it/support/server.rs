//! The real binary on a free port, and a client that shares no code with it.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    net::{SocketAddr, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use ureq::{Agent, http};

use super::{FOREVER, eventually, limit_file_size, signal};

pub const BINARY: &str = env!("CARGO_BIN_EXE_stockgate");
pub const ADMIN_KEY: &str = "admin-key-of-the-tests";
pub const SHOP_KEY: &str = "shop-key-of-the-tests";
pub const TOKEN_SECRET: &str = "the-secret-that-signs-the-tests-tokens";
pub const WEBHOOK_SECRET: &str = "whsec_dGhlIHNlY3JldCBvZiB0aGUgdGVzdHMnIGhvb2tz";

/// `stockgate serve` in `folder`, after a shell has run `setup`. It inherits no settings.
fn serve_command(folder: &Path, setup: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("{setup}\nexec \"$0\" serve \"$@\""), BINARY]);
    command.current_dir(folder).env_clear().env("STOCKGATE_LISTEN", "127.0.0.1:0");
    command.env("STOCKGATE_ADMIN_KEY", ADMIN_KEY).env("STOCKGATE_SHOP_KEY", SHOP_KEY);
    command
        .env("STOCKGATE_TOKEN_SECRET", TOKEN_SECRET)
        .env("STOCKGATE_WEBHOOK_SECRET", WEBHOOK_SECRET);
    command
}

/// Checks that the server refuses to start, with a message that names `cause` and no secret.
#[track_caller]
pub fn assert_start_refused(setup: &str, flag: &str, cause: &str) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = serve_command(folder.path(), setup);
    let mut process =
        command.arg(flag).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    if BufReader::new(process.stdout.take().unwrap()).lines().next().is_some() {
        process.kill().unwrap();
        panic!("{setup} {flag}: it started");
    }
    let output = process.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && said.contains(cause), "{setup} {flag}: {said}");
    assert!(!said.contains("hunter2") && !said.contains(ADMIN_KEY), "{said}");
}

/// A running server. When it is dropped, every sale must pass its audit.
pub struct Server {
    pub process: Child,
    pub banner: String,
    pub api: Api,
    pub folder: TempDir,
    setup: String,
}

impl Server {
    pub fn start() -> Self {
        Self::start_after("")
    }

    pub fn start_after(setup: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (process, banner, api) = spawn(folder.path(), setup).unwrap();
        Self { process, banner, api, folder, setup: setup.into() }
    }

    /// Kills the server, unless it has stopped already, and starts it again on another port.
    pub fn restart(&mut self) {
        self.try_restart().unwrap();
    }

    pub fn try_restart(&mut self) -> anyhow::Result<()> {
        self.kill();
        (self.process, self.banner, self.api) = spawn(self.folder.path(), &self.setup)?;
        Ok(())
    }

    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    pub fn signal(&self, name: &str) {
        signal(self.process.id(), name);
    }

    pub fn limit_file_size(&self, bytes: u64) {
        limit_file_size(self.process.id(), bytes);
    }

    pub fn exit_status(&mut self) -> ExitStatus {
        eventually(|| self.process.try_wait().unwrap().is_some());
        self.process.wait().unwrap()
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }

    /// A new sale called `drop`.
    pub fn sale(&self, terms: &Value) -> Api {
        let sale = self.the_sale();
        sale.put("", terms).expect(201);
        sale
    }

    /// The sale called `drop`, on the port that the server has now.
    pub fn the_sale(&self) -> Api {
        self.api.under("/v1/sales/drop")
    }

    /// A connection on which `bytes` have been sent.
    pub fn send_raw(&self, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.api.address).unwrap();
        stream.set_read_timeout(Some(FOREVER)).unwrap();
        stream.write_all(bytes.as_bytes()).unwrap();
        stream
    }

    fn audit_every_sale(&self) {
        for sale in self.api.pages("/v1/sales?", "sales") {
            let audit = self.api.get(&format!("/v1/sales/{}/audit", sale["id"].as_str().unwrap()));
            assert_eq!(audit.expect(200), json!({"ok": true, "problems": []}));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("the server's log:\n{}", self.log());
            return self.kill();
        }
        if self.process.try_wait().unwrap().is_some() {
            self.restart();
        }
        let audited = thread::scope(|scope| scope.spawn(|| self.audit_every_sale()).join());
        self.kill();
        audited.expect("the audit at teardown");
    }
}

fn spawn(folder: &Path, setup: &str) -> anyhow::Result<(Child, String, Api)> {
    let log = File::options().create(true).append(true).open(folder.join("log")).unwrap();
    let mut process =
        serve_command(folder, setup).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap());
    let mut banner = String::new();
    while !banner.ends_with("'\n") {
        if lines.read_line(&mut banner).unwrap() == 0 {
            process.wait().unwrap();
            anyhow::bail!("it did not start: {:?}", fs::read_to_string(folder.join("log")));
        }
    }
    let (_, address) = banner.lines().next().unwrap().split_once("http://").unwrap();
    let key = fs::read_to_string(folder.join("stockgate.db-admin-key"));
    let api = Api::new(address.parse().unwrap(), key.as_deref().map_or(ADMIN_KEY, str::trim));
    Ok((process, banner, api))
}

/// Calls with the admin key, unless told otherwise.
#[derive(Clone)]
pub struct Api {
    pub address: SocketAddr,
    prefix: String,
    headers: http::HeaderMap,
    agent: Agent,
}

impl Api {
    pub fn new(address: SocketAddr, key: &str) -> Self {
        Self::with_timeout(FOREVER, address, key)
    }

    pub fn with_timeout(timeout: Duration, address: SocketAddr, key: &str) -> Self {
        let config = Agent::config_builder().http_status_as_error(false).proxy(None);
        let config = config.timeout_global(Some(timeout)).max_idle_connections_per_host(64);
        let agent = config.max_idle_connections(64).build().into();
        Self { address, prefix: String::new(), headers: http::HeaderMap::new(), agent }
            .with_key(key)
    }

    pub fn under(&self, prefix: &str) -> Self {
        Self { prefix: prefix.into(), ..self.clone() }
    }

    pub fn with_key(&self, key: &str) -> Self {
        self.with_header("authorization", &format!("Bearer {key}"))
    }

    pub fn with_header(&self, name: &'static str, value: &str) -> Self {
        let mut api = self.clone();
        api.headers.insert(name, value.parse().unwrap());
        api
    }

    pub fn without_key(&self) -> Self {
        Self { headers: http::HeaderMap::new(), ..self.clone() }
    }

    pub fn try_send(&self, method: &str, path: &str, body: &[u8]) -> Result<Reply, ureq::Error> {
        let url = format!("http://{}{}{path}", self.address, self.prefix);
        let mut request = http::Request::builder().method(method).uri(url).body(body)?;
        *request.headers_mut() = self.headers.clone();
        let (head, mut body) = self.agent.run(request)?.into_parts();
        Ok(Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            text: body.read_to_string()?,
        })
    }

    pub fn send(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Reply {
        self.try_send(method, path, body.as_ref()).unwrap()
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    pub fn put(&self, path: &str, body: &Value) -> Reply {
        self.send("PUT", path, body.to_string())
    }

    pub fn patch(&self, body: &Value) -> Reply {
        self.send("PATCH", "", body.to_string())
    }

    pub fn delete(&self, sold: u64) -> Reply {
        self.send("DELETE", &format!("?sold={sold}"), "")
    }

    pub fn post(&self, path: &str) -> Reply {
        self.send("POST", path, "")
    }

    pub fn order(&self, body: &Value) -> Reply {
        self.send("POST", "/orders", body.to_string())
    }

    /// Orders one unit of `a`.
    pub fn buy(&self, id: &str, buyer: &str) -> Reply {
        self.try_buy(id, buyer).unwrap()
    }

    pub fn try_buy(&self, id: &str, buyer: &str) -> Result<Reply, ureq::Error> {
        let order = json!({"id": id, "buyer": buyer, "items": [{"sku": "a"}]});
        self.try_send("POST", "/orders", order.to_string().as_bytes())
    }

    /// The first item's available, held and sold units.
    pub fn levels(&self) -> [u64; 3] {
        let sale = self.get("").expect(200);
        ["available", "held", "sold"].map(|count| sale["items"][0][count].as_u64().unwrap())
    }

    /// Every entry of a paged list. `path` ends in a query.
    pub fn pages(&self, path: &str, field: &str) -> Vec<Value> {
        let (mut entries, mut next) = (Vec::new(), json!(""));
        while let Some(after) = next.as_str() {
            let mut page = self.get(&format!("{path}&after={after}")).expect(200);
            entries.append(page[field].as_array_mut().unwrap());
            next = page["next"].take();
        }
        entries
    }

    pub fn order_ids(&self, query: &str) -> Vec<String> {
        let orders = self.pages(&format!("/orders?{query}"), "orders");
        orders.iter().map(|order| order["id"].as_str().unwrap().into()).collect()
    }
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: http::HeaderMap,
    pub text: String,
}

impl Reply {
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        if self.text.is_empty() { Value::Null } else { serde_json::from_str(&self.text).unwrap() }
    }

    /// Also checks the form that every problem has.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> Value {
        let problem = self.expect(status);
        assert_eq!(self.header("content-type"), "application/problem+json");
        assert_eq!((&problem["code"], &problem["status"]), (&json!(code), &json!(status)));
        assert!(problem["detail"].as_str().is_some_and(|detail| !detail.is_empty()));
        problem
    }

    #[track_caller]
    pub fn invalid(&self, cause: &str) {
        let problem = self.refused(422, "invalid");
        assert!(problem["detail"].as_str().unwrap().contains(cause), "no `{cause}` in {problem}");
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}

/// The terms of a sale with one item, `a`.
pub fn stock(units: u64) -> Value {
    json!({"items": [{"sku": "a", "stock": units}]})
}

/// `base`, with the fields of `more` added or replaced.
pub fn with(mut base: Value, more: Value) -> Value {
    let Value::Object(more) = more else { panic!("not an object: {more}") };
    base.as_object_mut().unwrap().extend(more);
    base
}

/// An order for one unit of `a` in the sale `drop`, as it goes over the wire.
pub fn raw_order(id: &str) -> String {
    let body = json!({"id": id, "buyer": id, "items": [{"sku": "a"}]}).to_string();
    format!(
        "POST /v1/sales/drop/orders HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {SHOP_KEY}\r\n\
         Content-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

/// A request for `path` under the sale `drop`, after whose answer the server hangs up.
pub fn raw_get(path: &str) -> String {
    format!(
        "GET /v1/sales/drop{path} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {SHOP_KEY}\r\n\
         Connection: close\r\n\r\n"
    )
}
