//! A real etcd and kube-apiserver, run by `tests/tools/cluster`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use serde_json::{Value, json};

use crate::audit::{self, AuditEvent};
use crate::process::{CommandOutput, run, run_with_input};
use crate::{tools, wait_until};

/// A throwaway control plane on loopback. Its kubeconfig has the contexts `admin` (current),
/// `viewer` (read-only) and `nobody` (discovery only).
///
/// The script stops the control plane when its standard input closes, so the control plane cannot
/// outlive this process. A constructor returns `None` if the programs cannot be installed. It has
/// then reported the skip, and the test must return.
pub struct ControlPlane {
    folder: PathBuf,
    script: Mutex<(Child, BufReader<ChildStdout>)>,
}

impl ControlPlane {
    /// The control plane that all tests of this binary share. Each test must keep to its own
    /// [`namespace`](Self::namespace).
    pub fn shared() -> Option<&'static ControlPlane> {
        static SHARED: OnceLock<ControlPlane> = OnceLock::new();
        tools::cluster()?;
        Some(SHARED.get_or_init(|| ControlPlane::launch(&[])))
    }

    /// Starts a control plane that the caller alone uses, and so may freeze, stop or fill.
    pub fn private() -> Option<ControlPlane> {
        tools::cluster().map(|_| ControlPlane::launch(&[]))
    }

    /// Starts a private control plane with controllers, which delete namespaces, collect garbage
    /// and create ReplicaSets.
    pub fn with_controllers() -> Option<ControlPlane> {
        tools::cluster()?;
        let plane = ControlPlane::launch(&["--controllers"]);
        plane.wait_for_controllers();
        Some(plane)
    }

    /// When the endpoints controller starts, it deletes every Endpoints object that has no
    /// Service. So a test must not create anything before that controller is at work.
    fn wait_for_controllers(&self) {
        self.kubectl(&["create", "service", "clusterip", "probe", "--tcp=80"]).ok();
        wait_until("the controllers", || self.get("default", "endpoints/probe").is_some());
        self.kubectl(&["delete", "service", "probe"]).ok();
    }

    fn launch(options: &[&str]) -> ControlPlane {
        let folder = tempfile::Builder::new().prefix("kubetf-cluster-").tempdir().unwrap().keep();
        let mut command = tools::script("cluster");
        // The script gets its own process group, so that it survives a Ctrl-C and can clean up.
        command
            .arg("serve")
            .arg(&folder)
            .args(options)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut replies = BufReader::new(child.stdout.take().unwrap());
        let started = replies.read_line(&mut String::new()).unwrap() > 0;
        let plane = ControlPlane { folder, script: Mutex::new((child, replies)) };
        assert!(started, "the control plane did not start");
        plane
    }

    /// Suspends the API server, so that it keeps its connections but answers nothing.
    pub fn freeze(&self) {
        self.send_command("freeze");
    }

    pub fn thaw(&self) {
        self.send_command("thaw");
    }

    /// Kills the API server. Its data stays.
    pub fn stop(&self) {
        self.send_command("stop");
    }

    /// Starts a stopped API server on the same port, and returns when it is ready.
    pub fn start(&self) {
        self.send_command("start");
    }

    fn send_command(&self, command: &str) {
        let (child, replies) = &mut *self.script.lock().unwrap();
        writeln!(child.stdin.as_mut().unwrap(), "{command}").unwrap();
        assert!(
            replies.read_line(&mut String::new()).unwrap() > 0,
            "the control plane failed to {command}"
        );
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.join("kubeconfig")
    }

    /// The text of a kubeconfig whose only context has this name, server and user, and which trusts
    /// this control plane's certificate.
    pub fn kubeconfig_with(&self, name: &str, server: &str, user: Value) -> String {
        let cluster =
            json!({ "server": server, "certificate-authority": self.certificate_authority() });
        let kubeconfig = json!({
            "current-context": name,
            "clusters": [{ "name": name, "cluster": cluster }],
            "users": [{ "name": name, "user": user }],
            "contexts": [{ "name": name, "context": { "cluster": name, "user": name } }],
        });
        kubeconfig.to_string()
    }

    /// The PEM file that the server's certificate is checked against.
    pub fn certificate_authority(&self) -> PathBuf {
        self.folder.join("certs/apiserver.crt")
    }

    /// The API server's URL, such as `https://127.0.0.1:20123`.
    pub fn server(&self) -> String {
        let ports = std::fs::read_to_string(self.folder.join("ports")).unwrap();
        format!("https://127.0.0.1:{}", ports.split_whitespace().last().unwrap())
    }

    /// The bearer token of `admin`, `viewer` or `nobody`.
    pub fn token(&self, user: &str) -> String {
        let tokens = std::fs::read_to_string(self.folder.join("tokens.csv")).unwrap();
        let mut rows = tokens.lines().map(|line| line.split(',').collect::<Vec<_>>());
        rows.find(|row| row[1] == user).expect("a known user")[0].to_owned()
    }

    /// Creates a namespace that no other test has, and returns its name.
    pub fn namespace(&self, prefix: &str) -> String {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let name = format!("{prefix}-{}", NEXT_ID.fetch_add(1, Ordering::Relaxed));
        self.kubectl(&["create", "namespace", &name]).ok();
        name
    }

    /// Runs kubectl as `admin`.
    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> CommandOutput {
        run(self.kubectl_command().args(arguments))
    }

    #[track_caller]
    pub fn kubectl_with_input(&self, arguments: &[&str], input: &str) -> CommandOutput {
        run_with_input(self.kubectl_command().args(arguments), input)
    }

    /// Applies YAML or JSON on the server side, as this field manager, taking over any conflicting
    /// field.
    #[track_caller]
    pub fn apply(&self, manager: &str, manifest: &str) {
        let arguments =
            ["apply", "--server-side", "--force-conflicts", "--field-manager", manager, "-f", "-"];
        self.kubectl_with_input(&arguments, manifest).ok();
    }

    /// Returns the live object `KIND/NAME`, if it exists. A cluster-scoped kind ignores the
    /// namespace.
    #[track_caller]
    pub fn get(&self, namespace: &str, object: &str) -> Option<Value> {
        let arguments = [
            "get",
            object,
            "-n",
            namespace,
            "-o",
            "json",
            "--ignore-not-found",
            "--show-managed-fields",
        ];
        serde_json::from_str(&self.kubectl(&arguments).ok()).ok()
    }

    /// Returns every request so far, oldest first.
    pub fn audit(&self) -> Vec<AuditEvent> {
        audit::read(&self.folder.join("audit.log"))
    }

    fn kubectl_command(&self) -> Command {
        let mut command = Command::new(tools::cluster_folder().join("bin/kubectl"));
        command.env_clear().env("HOME", &self.folder).env("KUBECONFIG", self.kubeconfig());
        command
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        if let Ok((child, _)) = self.script.get_mut() {
            // Waiting closes the script's input first.
            let _ = child.wait();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Project;

    #[test]
    fn keeps_its_data_over_a_restart_and_leaves_nothing_behind() {
        let Some(plane) = ControlPlane::private() else { return };
        let project = Project::on(&plane);
        project.write(
            "main.tf",
            "resource \"kubernetes_namespace_v1\" \"a\" {\n metadata { name = \"made\" }\n}\n",
        );
        project.tofu(&["init"]).ok();
        project.tofu(&["apply", "-auto-approve"]).ok();
        assert!(
            plane.audit().iter().any(|event| event.is_write() && event.uri == "/api/v1/namespaces")
        );

        plane.freeze();
        assert_ne!(
            plane.kubectl(&["get", "--raw", "/readyz", "--request-timeout", "1s"]).status,
            Some(0)
        );
        plane.thaw();
        plane.stop();
        plane.start();
        assert!(plane.get("default", "namespace/made").is_some());

        let folder = plane.folder().to_owned();
        let pid = std::fs::read_to_string(folder.join("apiserver.pid")).unwrap();
        drop(plane);
        assert!(!folder.exists());
        assert_ne!(run(Command::new("ps").args(["-p", pid.trim()])).status, Some(0));
    }
}
