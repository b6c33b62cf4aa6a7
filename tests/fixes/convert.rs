//! `kubetf convert`, and the same for YAML pasted in the editor.

use super::Root;

const WRITTEN: &str = r#"
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: NS, creationTimestamp: null}
spec:
  minReadySeconds: 0
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}, annotations: {}}
    spec:
      volumes: [{name: v, configMap: {name: script, defaultMode: 0755}}]
      containers:
      - name: a
        image: a
        args: []
        env: [{name: EMPTY, value: ""}]
        resources: {limits: {cpu: 0.5, memory: 1024Mi}}
status: {}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: script, namespace: NS}
data:
  run.sh: |
    echo "${HOME}" $${x} %{y} \n

      EOT
  size: "größe\tmit Tab"
---
apiVersion: v1
kind: Secret
metadata: {name: key, namespace: NS}
stringData: {text: words}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: NS}
spec:
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: NS}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: once, namespace: NS}
spec:
  template:
    metadata: {labels: {app: once}}
    spec: {restartPolicy: Never, containers: [{name: a, image: a}]}
"#;

const PASTED: &str = "
apiVersion: v1
kind: ConfigMap
metadata:
  name: pasted
  namespace: NS
data:
  a: ${b}
";

#[test]
fn converted_yaml_applies_as_written_and_as_read_back() {
    let Some(mut written) = Root::new("written") else { return };
    written.write("in.yaml", WRITTEN);
    let converted = written.project.kubetf(&["convert", "in.yaml"]).ok();
    written.write("main.tf", &converted);
    written.write("pasted.tf", PASTED);
    written.take_action("pasted.tf", "kind:", "Convert the YAML");
    written.assert_converges();
    assert_eq!(
        written.live("configmap/script")["data"]["run.sh"],
        "echo \"${HOME}\" $${x} %{y} \\n\n\n  EOT\n"
    );

    let Some(mut copy) = Root::new("copy") else { return };
    let live = written.plane.kubectl(&[
        "get",
        "-n",
        &written.namespace,
        super::KINDS,
        "-o",
        "yaml",
        "--show-managed-fields",
    ]);
    copy.write("in.yaml", &live.ok().replace(&written.namespace, "NS"));
    let converted = copy.project.kubetf(&["convert", "in.yaml"]).ok();
    copy.write("main.tf", &converted);
    copy.assert_converges();
    assert_eq!(copy.uids().len(), written.uids().len());
}
