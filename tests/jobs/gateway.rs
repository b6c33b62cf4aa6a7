//! One loopback address for several control planes. It routes by the server name in the TLS
//! handshake.

use std::collections::BTreeMap;
use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use kubetf_testkit::{ControlPlane, Project};

/// Maps each server name to the address of its API server.
type Routes = Arc<Mutex<BTreeMap<String, String>>>;

pub struct Gateway {
    server: String,
    routes: Routes,
}

impl Gateway {
    pub fn start(planes: &[(&str, &ControlPlane)]) -> Gateway {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let gateway = Gateway {
            server: format!("https://{}", listener.local_addr().unwrap()),
            routes: Arc::default(),
        };
        for (name, plane) in planes {
            gateway.route(name, plane);
        }
        let routes = gateway.routes.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let routes = routes.clone();
                thread::spawn(move || forward(client, &routes));
            }
        });
        gateway
    }

    /// Routes new connections for this name to the control plane. Open connections are not moved.
    pub fn route(&self, name: &str, plane: &ControlPlane) {
        self.routes
            .lock()
            .unwrap()
            .insert(server_name(name), plane.server().replace("https://", ""));
    }

    /// Makes or replaces a context that takes the route of this name.
    pub fn set_context(&self, project: &Project, context: &str, route: &str, token: &str) {
        let cluster = [
            "--server",
            &self.server,
            "--tls-server-name",
            &server_name(route),
            "--insecure-skip-tls-verify",
        ];
        project.kubectl(&[&["config", "set-cluster", context], &cluster[..]].concat()).ok();
        project.kubectl(&["config", "set-credentials", context, "--token", token]).ok();
        project
            .kubectl(&["config", "set-context", context, "--cluster", context, "--user", context])
            .ok();
    }
}

fn pipe(mut from: &TcpStream, mut to: &TcpStream) {
    _ = io::copy(&mut from, &mut to);
    _ = to.shutdown(Shutdown::Both);
}

fn server_name(route: &str) -> String {
    format!("{route}.gateway.test")
}

fn forward(client: TcpStream, routes: &Routes) -> io::Result<()> {
    let mut hello = [0; 4096];
    let length = client.peek(&mut hello)?;
    let hello = String::from_utf8_lossy(&hello[..length]);
    let address = routes
        .lock()
        .unwrap()
        .iter()
        .find(|(name, _)| hello.contains(*name))
        .map(|(_, to)| to.clone());
    let server = TcpStream::connect(address.ok_or(io::ErrorKind::NotFound)?)?;

    thread::scope(|scope| {
        scope.spawn(|| pipe(&client, &server));
        pipe(&server, &client);
    });
    Ok(())
}
