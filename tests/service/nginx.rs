//! The service behind a real nginx with TLS, which is set up as the manual shows.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use ureq::tls::{Certificate, TlsConfig};

use crate::common::server::Server;
use crate::common::{Ran, Sandbox, eventually};
use crate::{announces_an_upload, serve, served};

const KEEP_HOST: &str = "proxy_set_header Host $http_host;";

struct Nginx {
    process: Child,
    url: String,
}

impl Nginx {
    /// `edit` changes the manual's configuration. The certificate's authority is in `ca.pem`.
    fn start(sandbox: &Sandbox, server: &Server, edit: impl Fn(&str) -> String) -> Option<Self> {
        let is_installed = |program: &&str| Command::new(program).arg("-v").output().is_ok();
        let Some(program) = ["nginx", "/usr/sbin/nginx"].into_iter().find(is_installed) else {
            assert!(std::env::var_os("CI").is_none(), "nginx is not installed");
            // The test harness would hide what `eprintln` says.
            _ = std::io::Write::write_all(
                &mut std::io::stderr(),
                b"skipped: no nginx is installed\n",
            );
            return None;
        };
        certify(sandbox);
        let manual = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/service.md");
        let manual = fs::read_to_string(manual).unwrap();
        let site = manual.split("```").find_map(|part| part.strip_prefix("nginx\n")).unwrap();
        let site =
            edit(site).replace("/etc/ssl/", "").replace("http://127.0.0.1:7474", &server.url);
        let spools = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let spools = spools.map(|name| format!("{name}_temp_path {name};")).concat();
        // Another test may take the port before nginx does.
        for _ in 0..3 {
            let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
            let site = site.replace("listen 443", &format!("listen {address}"));
            let all = format!(
                "daemon off; master_process off; pid nginx.pid; error_log nginx.log; events {{}}
                 http {{ access_log off; {spools} {site} }}"
            );
            sandbox.write("nginx.conf", all);
            let mut command = Command::new(program);
            command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(sandbox.path(""));
            let url = format!("https://localhost:{}", address.port());
            let mut nginx = Self { process: command.spawn().unwrap(), url };
            let listens = || sandbox.path("nginx.pid").exists();
            if eventually(|| listens() || nginx.process.try_wait().unwrap().is_some()) && listens()
            {
                return Some(nginx);
            }
        }
        panic!("nginx does not start");
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Makes an authority, and a certificate from it for `localhost`.
fn certify(sandbox: &Sandbox) {
    for own in [
        "-subj /CN=lab -keyout ca.key -out ca.pem",
        "-subj /CN=localhost -keyout lab.example.key -out lab.example.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE",
    ] {
        let line = format!("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 {own}");
        Ran::of(Command::new("openssl").args(line.split(' ')).current_dir(sandbox.path("")))
            .exits(0);
    }
}

fn push(sandbox: &Sandbox, url: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = sandbox.command(&format!("replay push a.bgr --json --to {url}"));
    command.env_remove("SSL_CERT_FILE").env_remove("SSL_CERT_DIR").env("BITGYM_TOKEN", "s3cret");
    Ran::of(command.envs(variables.iter().copied()))
}

#[track_caller]
fn fails(ran: Ran, words: &str) {
    ran.exits(2).says(words);
}

fn trusting(sandbox: &Sandbox) -> ureq::Agent {
    let roots = [Certificate::from_pem(&sandbox.read("ca.pem")).unwrap()];
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    let config = config.tls_config(TlsConfig::builder().root_certs(roots.into()).build());
    config.timeout_global(Some(Duration::from_secs(120))).build().into()
}

const TRUST: &[(&str, &str)] = &[("SSL_CERT_FILE", "ca.pem")];

#[test]
fn a_file_that_nginx_refuses_whole_is_pushed_and_heard_of_at_once() {
    let sandbox = Sandbox::with(&[("token", "s3cret")]);
    let server = serve(&sandbox, "--token-file token");
    let Some(nginx) = Nginx::start(&sandbox, &server, str::to_owned) else { return };
    sandbox.json("eval lava -o split=train --agent random --episodes 40000 --record a.bgr");
    let (browser, api) = (trusting(&sandbox), format!("{}/api/v1", nginx.url));
    let whole = browser.post(format!("{api}/replays")).send(sandbox.read("a.bgr")).unwrap();
    assert_eq!(whole.status(), 413);

    let events = browser.get(format!("{api}/events")).call().unwrap();
    assert_eq!(push(&sandbox, &nginx.url, TRUST).exits(0).lines()[0]["stored"], 40_000);
    assert!(announces_an_upload(events.into_body().into_reader()));
    assert!(server.get("replays")["uploads"][0]["bytes"].as_u64().unwrap() > 1 << 20);
    // Uploading in pieces does not change the hashes by which duplicates are detected.
    assert_eq!(push(&sandbox, &server.url, &[]).exits(0).lines()[0]["stored"], 0);
    let delete = browser.delete(format!("{api}/episodes/1")).header("Origin", &nginx.url);
    assert_eq!(delete.header("Authorization", "Bearer s3cret").call().unwrap().status(), 200);
}

#[test]
fn only_a_certificate_that_is_trusted_is_taken_and_a_fault_is_explained() {
    let sandbox = Sandbox::with(&[("empty.pem", ""), ("trusted/keep", "")]);
    let server = serve(&sandbox, "");
    let Some(nginx) = Nginx::start(&sandbox, &server, str::to_owned) else { return };
    sandbox.json("eval lava --agent random --episodes 3 --record a.bgr");
    let url = &nginx.url;
    fails(push(&sandbox, url, &[]), "or name it in SSL_CERT_FILE");
    for file in ["empty.pem", "missing.pem"] {
        fails(
            push(&sandbox, url, &[("SSL_CERT_FILE", file)]),
            "SSL_CERT_FILE gives no certificate",
        );
    }
    fails(push(&sandbox, &url.replace("localhost", "127.0.0.1"), TRUST), "not valid for name");
    fails(push(&sandbox, &url.replace("https", "http"), TRUST), "check its scheme");
    fails(push(&sandbox, &server.url.replace("http", "https"), TRUST), "does not speak TLS");
    assert_eq!(server.get("summary")["episodes"], 0);

    fs::copy(sandbox.path("ca.pem"), sandbox.path("trusted/ca.pem")).unwrap();
    push(&sandbox, url, &[("SSL_CERT_DIR", "trusted")]).exits(0);
    assert_eq!(server.get("summary")["episodes"], 3);
}

#[test]
fn what_nginx_itself_answers_is_not_blamed_on_the_service() {
    let (sandbox, server) = served("");
    let more = "location /old/ { return 301 https://lab.example/api/v1/replays; }
                location /small/ { client_max_body_size 10; }
                location / {";
    let edit = |site: &str| site.replace("location / {", more).replace(KEEP_HOST, "");
    let Some(nginx) = Nginx::start(&sandbox, &server, edit) else { return };
    sandbox.json("eval lava --agent random --episodes 3 --record a.bgr");
    let push_to = |path: &str| push(&sandbox, &format!("{}{path}", nginx.url), TRUST);
    fails(push_to("/old"), "301 Moved Permanently: it redirects to https://lab.example;");
    fails(push_to("/small"), "raise client_max_body_size");

    // By default nginx replaces `Host`, so only `Sec-Fetch-Site` shows which page sent the request.
    push_to("").exits(0);
    for (site, status) in [("cross-site", 403), ("same-site", 403), ("same-origin", 200)] {
        let delete = trusting(&sandbox).delete(format!("{}/api/v1/episodes/1", nginx.url));
        let delete = delete.header("Origin", &nginx.url).header("Sec-Fetch-Site", site);
        assert_eq!(delete.call().unwrap().status(), status, "{site}");
    }
    drop(server);
    fails(push_to(""), "the service behind it is down");
}

#[test]
fn the_service_can_live_under_a_path() {
    let (sandbox, server) = served("");
    let edit =
        |site: &str| site.replace("location /", "location /bitgym/").replace(":7474;", ":7474/;");
    let Some(nginx) = Nginx::start(&sandbox, &server, edit) else { return };
    sandbox.json("eval lava --agent random --episodes 3 --record a.bgr");
    let url = format!("{}/bitgym", nginx.url);
    assert_eq!(push(&sandbox, &url, TRUST).exits(0).lines()[0]["stored"], 3);
    for (path, words) in [("", "viewer/app.js"), ("/play", "play/server.js")] {
        let mut page = trusting(&sandbox).get(format!("{url}{path}")).call().unwrap();
        assert!(page.body_mut().read_to_string().unwrap().contains(words), "{path}");
    }
}
