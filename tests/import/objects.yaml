# One object of every kind that has a typed resource, and a custom one, as people write them by hand.
# Each is called `web`, and lives in the namespace `NS`. A cluster-scoped one is called `NS`.
parts:
  - &labels {app: web}
  - &selector {matchLabels: *labels}
  - &container
    name: web
    image: "web:1"
    args: [serve, "${HOME}", "%{x}"]
    ports: [{name: http, containerPort: 8080}]
    env:
      - {name: MODE, value: fast}
      - {name: PASSWORD, valueFrom: {secretKeyRef: {name: web, key: password}}}
      - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
    envFrom: [{configMapRef: {name: web}}]
    resources: {limits: {memory: 1Gi}, requests: {cpu: 100m, memory: 64Mi}}
    volumeMounts: [{name: settings, mountPath: /etc/web, readOnly: true}]
    readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 5}
    livenessProbe: {tcpSocket: {port: 8080}}
    securityContext: {readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
  - &pod
    serviceAccountName: web
    nodeSelector: {disk: ssd}
    tolerations: [{key: batch, value: night, effect: NoSchedule}]
    securityContext: {runAsUser: 1000, fsGroup: 2000}
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 5, podAffinityTerm: {topologyKey: zone, labelSelector: *selector}}
    initContainers: [{name: setup, image: "setup:latest"}]
    containers: [*container]
    volumes:
      - {name: settings, configMap: {name: web, defaultMode: 288}}
      - {name: scratch, emptyDir: {}}
      - {name: data, persistentVolumeClaim: {claimName: web}}
      - {name: all, projected: {sources: [{secret: {name: web}}, {serviceAccountToken: {path: token}}]}}
  - &template {metadata: {labels: *labels}, spec: *pod}
  - &job {template: {metadata: {labels: {app: job}}, spec: {<<: *pod, restartPolicy: OnFailure}}}
  - &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - &rules [{apiGroups: [""], resources: [configmaps], verbs: [get, list]}]
  - &subjects
    - {kind: ServiceAccount, name: web, namespace: NS}
    - {kind: Group, name: support, apiGroup: rbac.authorization.k8s.io}
  - &widgets {apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}
  - &webhooks
    - name: widgets.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      failurePolicy: Ignore
      clientConfig: {service: {name: web, namespace: NS}}
      rules: [*widgets]
namespaced:
  - {apiVersion: v1, kind: ServiceAccount, imagePullSecrets: [{name: web}]}
  - apiVersion: v1
    kind: ConfigMap
    data: {level: info, empty: "", run.sh: "echo \"${HOME}\"\nexit 0\n"}
    binaryData: {logo: AAEC/w==}
  - {apiVersion: v1, kind: Secret, data: {password: aHVudGVyMgo=, seed: AAEC/w==}}
  - apiVersion: v1
    kind: Service
    spec: {type: NodePort, selector: *labels, ports: [{name: http, port: 80, targetPort: http}, {name: admin, port: 81}]}
  - {apiVersion: v1, kind: PersistentVolumeClaim, spec: *claim}
  - {apiVersion: v1, kind: Pod, spec: *pod}
  - {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Container, max: {cpu: "4"}}]}}
  - {apiVersion: v1, kind: ResourceQuota, spec: {hard: {count/widgets.example.com: "10"}}}
  - apiVersion: v1
    kind: ReplicationController
    spec:
      replicas: 0
      selector: {app: old}
      template:
        metadata: {labels: {app: old}}
        spec: {automountServiceAccountToken: false, enableServiceLinks: false, containers: [{name: old, image: "old:1"}]}
  - {apiVersion: v1, kind: Endpoints, metadata: {name: outside}, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{name: sql, port: 5432}]}]}
  - {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}], ports: [{name: sql, port: 5432}]}
  - {apiVersion: apps/v1, kind: Deployment, spec: {replicas: 2, selector: *selector, template: *template}}
  - {apiVersion: apps/v1, kind: DaemonSet, spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, spec: *pod}}}
  - apiVersion: apps/v1
    kind: StatefulSet
    spec:
      serviceName: web
      selector: {matchLabels: {app: db}}
      template: {metadata: {labels: {app: db}}, spec: *pod}
      volumeClaimTemplates: [{metadata: {name: rows}, spec: *claim}]
  - {apiVersion: batch/v1, kind: Job, spec: *job}
  - {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "0 3 29 2 *", jobTemplate: {spec: *job}}}
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec:
      minReplicas: 2
      maxReplicas: 5
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]
      behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {maxUnavailable: 25%, selector: *selector}}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    spec:
      tls: [{hosts: [web.example.com], secretName: web}]
      rules: [{host: web.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}]}}]
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    spec: {podSelector: {}, ingress: [{ports: [{port: 8080}], from: [{podSelector: *selector}, {namespaceSelector: {}}]}]}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: *rules}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: web}, subjects: *subjects}
  - {apiVersion: differential.example.com/v1, kind: Queue, spec: {engine: Disk, partitions: 2, consumers: [{name: web}], options: {depth: 3}}}
cluster:
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: *rules}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: NS}, subjects: *subjects}
  - {apiVersion: v1, kind: PersistentVolume, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany], storageClassName: shared, nfs: {server: 192.0.2.1, path: /srv}}}
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disk, parameters: {tier: fast}}
  - {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {podInfoOnMount: true}}
  - {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/edge}}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 1000, description: urgent}
  - {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: sandbox}
  - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: *webhooks}
  - {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, webhooks: *webhooks}
  - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, spec: {matchConstraints: {resourceRules: [*widgets]}, validations: [{expression: "true"}]}}
  - {apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.NS.example.com}, spec: {group: NS.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1}}
