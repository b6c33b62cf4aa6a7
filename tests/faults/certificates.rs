//! kubetf must accept exactly the certificates that kubectl accepts. OpenSSL plays the server, so
//! both get no further than the handshake.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use kubetf_testkit::{Project, run, tools};
use serde_json::{Value, json};

use crate::fixture::config_map;

const RSA: &str = "-newkey rsa:2048";
const P256: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256";
const P521: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-521";
const LOOPBACK: &str = "-addext subjectAltName=IP:127.0.0.1";
const LEAF: &str = "-addext basicConstraints=CA:FALSE";
const EXPIRED: &str = "-not_before 20200101000000Z -not_after 20200102000000Z";

struct Lab {
    project: Project,
    openssl: PathBuf,
}

impl Lab {
    fn new() -> Option<Lab> {
        tools::cluster()?;
        let openssl = tools::install("openssl", &["openssl>=3.4"])?.join("bin/openssl");
        let mut project = Project::with(&[("main.tf", &config_map("a", "default", ""))]);
        for variable in ["KUBECONFIG", "KUBE_CONFIG_PATH"] {
            project.set_env(variable, project.path("kubeconfig"));
        }
        let lab = Lab { project, openssl };
        lab.make("ca", &[P256]);
        lab.make("server", &[P256, LOOPBACK, LEAF, &issued_by("ca")]);
        Some(lab)
    }

    fn openssl(&self, arguments: &str) -> Command {
        let mut command = self.project.command(&self.openssl);
        command.args(arguments.split_whitespace());
        command
    }

    /// Writes `NAME.crt` and `NAME.key`. Unless the flags say otherwise, that is an authority.
    fn make(&self, name: &str, flags: &[&str]) {
        let files = format!("-subj /CN={name} -keyout {name}.key -out {name}.crt");
        run(&mut self.openssl(&format!("req -x509 -nodes {files} {}", flags.join(" ")))).ok();
    }

    /// Asserts that both programs agree on the server `name`, and returns whether they connect.
    #[track_caller]
    fn connects(&self, name: &str, mut cluster: Value, client: Option<&str>) -> bool {
        let mut arguments =
            format!("s_server -accept 127.0.0.1:0 -www -cert {name}.crt -key {name}.key");
        let mut user = json!({ "token": "none" });
        if let Some(client) = client {
            arguments += " -Verify 1 -verify_return_error -CAfile ca.crt";
            user = json!({ "client-certificate": format!("{client}.crt"), "client-key": format!("{client}.key") });
        }
        let mut command = self.openssl(&arguments);
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
        let address =
            lines.find_map(|line| Some(line.strip_prefix("ACCEPT ")?.to_owned())).unwrap();

        cluster["server"] = format!("https://{address}").into();
        let kubeconfig = json!({
            "current-context": "a",
            "clusters": [{ "name": "a", "cluster": cluster }],
            "users": [{ "name": "a", "user": user }],
            "contexts": [{ "name": "a", "context": { "cluster": "a", "user": "a" } }],
        });
        self.project.write("kubeconfig", kubeconfig.to_string());
        let kubectl = self.project.kubectl(&["get", "--raw", "/api"]);
        let kubetf = self.project.kubetf(&["check"]).stderr;
        server.kill().unwrap();
        server.wait().unwrap();

        let has_answer = kubetf.contains("not that of a Kubernetes API server");
        assert_eq!(has_answer, kubectl.status == Some(0), "{name}: {kubetf} {}", kubectl.stderr);
        has_answer
    }
}

fn issued_by(authority: &str) -> String {
    format!("-CA {authority}.crt -CAkey {authority}.key")
}

fn trusting(authority: &str) -> Value {
    json!({ "certificate-authority": format!("{authority}.crt") })
}

#[test]
fn servers_are_verified_as_strictly_as_go_does_and_no_more() {
    let Some(lab) = Lab::new() else { return };
    let for_clients = "-addext extendedKeyUsage=clientAuth";
    let elsewhere = "-addext subjectAltName=DNS:api.example.com";
    lab.make("big", &[P521]);
    lab.make("old", &[P256, EXPIRED]);
    lab.make("leaf", &[P256, LEAF]);
    let [by_ca, by_big, by_old, by_leaf] = ["ca", "big", "old", "leaf"].map(issued_by);
    for (name, flags, authority, is_accepted) in [
        ("own-authority", vec![RSA, LOOPBACK], "own-authority", true),
        ("marked-as-authority", vec![P256, LOOPBACK, &by_ca], "ca", true),
        ("pinned", vec![P256, LOOPBACK, LEAF, &by_ca], "pinned", true),
        ("p521", vec![P521, LOOPBACK, LEAF, &by_big], "big", true),
        ("stranger", vec![P256, LOOPBACK], "ca", false),
        ("other-issuer", vec![P256, LOOPBACK, &by_big], "ca", false),
        ("other-name", vec![P256, elsewhere], "other-name", false),
        ("expired", vec![P256, LOOPBACK, EXPIRED], "expired", false),
        ("expired-leaf", vec![P256, LOOPBACK, EXPIRED, &by_ca], "ca", false),
        ("for-clients", vec![P256, LOOPBACK, for_clients], "for-clients", false),
        ("by-expired", vec![P256, LOOPBACK, LEAF, &by_old], "old", false),
        ("by-leaf", vec![P256, LOOPBACK, &by_leaf], "leaf", false),
    ] {
        lab.make(name, &flags);
        assert_eq!(lab.connects(name, trusting(authority), None), is_accepted, "{name}");
    }

    let mut named = trusting("other-name");
    named["tls-server-name"] = "api.example.com".into();
    assert!(lab.connects("other-name", named, None));
    assert!(lab.connects("stranger", json!({ "insecure-skip-tls-verify": true }), None));
    assert!(!lab.connects("stranger", json!({}), None));
}

#[test]
fn client_certificates_of_any_version_and_curve_sign_in() {
    let Some(lab) = Lab::new() else { return };
    let by_ca = issued_by("ca");
    lab.make("p521", &[P521, LEAF, &by_ca]);
    run(&mut lab
        .openssl("req -new -newkey rsa:2048 -nodes -subj /CN=me -keyout v1.key -out v1.csr"))
    .ok();
    run(&mut lab.openssl(&format!("req -x509v1 -in v1.csr {by_ca} -config /dev/null -out v1.crt")))
        .ok();
    assert!(run(&mut lab.openssl("x509 -in v1.crt -text")).ok().contains("Version: 1"));
    for curve in ["prime256v1", "secp521r1"] {
        run(&mut lab.openssl(&format!("ecparam -genkey -name {curve} -out {curve}.key"))).ok();
        let request = format!("req -x509 -key {curve}.key -subj /CN=me {by_ca} -out {curve}.crt");
        run(&mut lab.openssl(&request)).ok();
    }
    for client in ["v1", "p521", "prime256v1", "secp521r1"] {
        assert!(lab.connects("server", trusting("ca"), Some(client)), "{client}");
    }
}
