# One valid resource of each type, with as many optional blocks and strings as go together. No value
# is a default, so that taking it away means something. `{name}` stands for the mutant's name.
# `target` is the object that a partial resource writes into.
parts:
  - &selector
    match_labels: {app: web}
    match_expressions: [{key: app, operator: In, values: [web]}]
  - &term {topology_key: zone, label_selector: {match_labels: {app: web}}, namespace_selector: {match_labels: {team: shop}}}
  - &node_term {match_expressions: [{key: disk, operator: In, values: [ssd]}], match_fields: [{key: metadata.name, operator: In, values: [edge]}]}
  - &pod
    hostname: web
    subdomain: shop
    service_account_name: web
    scheduler_name: packer
    priority_class_name: mutants
    dns_policy: Default
    node_selector: {disk: ssd}
    image_pull_secrets: [{name: registry}]
    readiness_gate: [{condition_type: example.com/ready}]
    host_aliases: [{ip: 192.0.2.1, hostnames: [db]}]
    dns_config: {searches: [example.com], option: [{name: ndots, value: "2"}]}
    os: {name: linux}
    toleration: [{key: batch, operator: Equal, value: night, effect: NoExecute, toleration_seconds: "30"}]
    topology_spread_constraint: [{max_skew: 2, topology_key: zone, when_unsatisfiable: ScheduleAnyway, label_selector: {match_labels: {app: web}}}]
    security_context:
      run_as_user: "1000"
      fs_group: "2000"
      fs_group_change_policy: OnRootMismatch
      seccomp_profile: {type: RuntimeDefault}
      se_linux_options: {level: s0}
      sysctl: [{name: net.ipv4.tcp_syncookies, value: "1"}]
    affinity:
      node_affinity:
        required_during_scheduling_ignored_during_execution: {node_selector_term: [*node_term]}
        preferred_during_scheduling_ignored_during_execution: [{weight: 5, preference: {match_expressions: [{key: fast, operator: Exists}]}}]
      pod_anti_affinity: {required_during_scheduling_ignored_during_execution: [*term]}
    init_container: [{name: setup, image: "setup:1"}]
    container:
      - name: web
        image: "web:1"
        image_pull_policy: Always
        working_dir: /srv
        termination_message_path: /tmp/why
        termination_message_policy: FallbackToLogsOnError
        resources: {limits: {memory: 1Gi}, requests: {memory: 64Mi}}
        port: [{name: http, container_port: 8080, protocol: UDP}]
        env:
          - {name: MODE, value: fast}
          - {name: KEY, value_from: {secret_key_ref: {name: keys, key: web}}}
        env_from: [{prefix: APP_, config_map_ref: {name: settings}}]
        volume_mount: [{name: settings, mount_path: /etc/web, sub_path: web}]
        liveness_probe: {http_get: {path: /live, port: "81", scheme: HTTPS, http_header: [{name: Accept, value: json}]}}
        startup_probe: {tcp_socket: {port: "82"}}
        lifecycle: {pre_stop: {exec: {command: [stop]}}}
        security_context: {run_as_user: "1001", capabilities: {drop: [ALL]}}
    volume:
      - {name: settings, config_map: {name: settings, default_mode: "0440", items: [{key: web, path: web, mode: "0400"}]}}
      - {name: scratch, empty_dir: {medium: Memory, size_limit: 1Gi}}
      - {name: host, host_path: {path: /srv, type: Directory}}
      - {name: all, projected: {sources: [{service_account_token: {path: token, audience: vault}}]}}
  - &template {metadata: {labels: {app: web}, annotations: {note: a}}, spec: *pod}
  - &job
    parallelism: 0
    completions: 2
    completion_mode: Indexed
    ttl_seconds_after_finished: "600"
    pod_failure_policy: {rule: [{action: FailJob, on_exit_codes: {container_name: web, operator: In, values: [3]}}]}
    template: {metadata: {labels: {app: web}}, spec: {<<: *pod, restart_policy: Never}}
  - &target {api_version: apps/v1, kind: Deployment, name: absent}
  - &backend {service: {name: web, port: {name: http}}}
  - &subjects [{kind: ServiceAccount, name: web, namespace: shop}, {kind: Group, name: support, api_group: rbac.authorization.k8s.io}]
  - &webhook
    name: widgets.example.com
    admission_review_versions: [v1]
    side_effects: None
    failure_policy: Ignore
    match_policy: Exact
    client_config: {service: {name: absent, namespace: mutants, path: /check}}
    namespace_selector: {match_labels: {team: shop}}
    object_selector: *selector
    rule: [{api_groups: [example.com], api_versions: [v1], operations: [CREATE], resources: [widgets], scope: Namespaced}]
  - &config_map {apiVersion: v1, kind: ConfigMap, metadata: {name: "{name}", namespace: mutants}}
samples:
  - {type: kubernetes_pod_v1, options: {target_state: [Pending]}, typed: {spec: *pod}}
  - type: kubernetes_deployment_v1
    options: {wait_for_rollout: false}
    typed: {spec: {replicas: 0, selector: *selector, strategy: {type: RollingUpdate, rolling_update: {max_surge: "2", max_unavailable: "1"}}, template: *template}}
  - type: kubernetes_daemon_set_v1
    options: {wait_for_rollout: false}
    typed: {spec: {selector: *selector, strategy: {type: RollingUpdate, rolling_update: {max_unavailable: "2"}}, template: *template}}
  - type: kubernetes_stateful_set_v1
    options: {wait_for_rollout: false}
    typed:
      spec:
        replicas: 0
        service_name: web
        pod_management_policy: Parallel
        selector: *selector
        update_strategy: {type: RollingUpdate, rolling_update: {partition: 2}}
        persistent_volume_claim_retention_policy: {when_deleted: Retain, when_scaled: Delete}
        volume_claim_template: [{metadata: {name: data}, spec: {access_modes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
        template: *template
  - {type: kubernetes_replication_controller_v1, typed: {spec: {replicas: 0, selector: {app: web}, template: *template}}}
  - {type: kubernetes_job_v1, options: {wait_for_completion: false}, typed: {spec: *job}}
  - type: kubernetes_cron_job_v1
    typed: {spec: {schedule: "0 3 1 1 *", timezone: Etc/UTC, concurrency_policy: Forbid, job_template: {metadata: {labels: {app: web}}, spec: *job}}}
  - {type: kubernetes_config_map_v1, typed: {data: {level: info}, binary_data: {logo: AAEC}}}
  - {type: kubernetes_secret_v1, typed: {type: example.com/keys, data: {user: web, password: secret}, binary_data: {seed: AAEC}}}
  - {type: kubernetes_namespace_v1, namespace: null, typed: {}}
  - {type: kubernetes_service_account_v1, typed: {secret: [{name: keys}], image_pull_secret: [{name: registry}]}}
  - type: kubernetes_service_v1
    typed:
      spec:
        type: NodePort
        selector: {app: web}
        external_traffic_policy: Local
        internal_traffic_policy: Local
        ip_family_policy: PreferDualStack
        session_affinity: ClientIP
        session_affinity_config: {client_ip: {timeout_seconds: 60}}
        port: [{name: http, port: 80, target_port: "8080", protocol: UDP, app_protocol: http}, {name: admin, port: 81}]
  - {type: kubernetes_service_v1, typed: {spec: {type: ExternalName, external_name: example.com, port: [{port: 80}]}}}
  - type: kubernetes_endpoints_v1
    typed: {subset: [{address: [{ip: 192.0.2.1, hostname: a}], not_ready_address: [{ip: 192.0.2.2}], port: [{name: sql, port: 5432, protocol: UDP}]}]}
  - type: kubernetes_endpoint_slice_v1
    typed:
      address_type: IPv4
      endpoint: [{addresses: [192.0.2.1], hostname: a, zone: east, condition: {ready: true}, target_ref: {name: web, namespace: mutants}}]
      port: [{name: sql, port: "5432", protocol: UDP, app_protocol: sql}]
  - type: kubernetes_persistent_volume_claim_v1
    options: {wait_until_bound: false}
    typed: {spec: {access_modes: [ReadWriteOnce], storage_class_name: standard, volume_mode: Block, selector: *selector, resources: {requests: {storage: 5Gi}, limits: {storage: 8Gi}}}}
  - type: kubernetes_persistent_volume_v1
    namespace: null
    typed:
      spec:
        capacity: {storage: 1Gi}
        access_modes: [ReadWriteMany]
        storage_class_name: shared
        persistent_volume_reclaim_policy: Delete
        claim_ref: {name: "{name}", namespace: absent}
        node_affinity: {required: {node_selector_term: [*node_term]}}
        persistent_volume_source: {csi: {driver: example.com, volume_handle: "{name}", fs_type: ext4, volume_attributes: {tier: fast}, node_stage_secret_ref: {name: keys, namespace: mutants}}}
  - {type: kubernetes_limit_range_v1, namespace: limited, typed: {spec: {limit: [{type: Container, max: {cpu: "4"}, default: {cpu: "2"}, default_request: {cpu: "1"}}]}}}
  - type: kubernetes_resource_quota_v1
    namespace: limited
    typed: {spec: {hard: {pods: "10"}, scope_selector: {match_expression: [{scope_name: PriorityClass, operator: In, values: [mutants]}]}}}
  - {type: kubernetes_horizontal_pod_autoscaler_v1, typed: {spec: {max_replicas: 4, scale_target_ref: *target}}}
  - type: kubernetes_horizontal_pod_autoscaler_v2
    typed:
      spec:
        max_replicas: 5
        scale_target_ref: *target
        metric:
          - {type: Resource, resource: {name: memory, target: {type: AverageValue, average_value: 1Gi}}}
          - {type: External, external: {metric: {name: queue, selector: {match_labels: {app: web}}}, target: {type: Value, value: "5"}}}
        behavior:
          scale_up: {select_policy: Min, policy: [{type: Pods, value: 1, period_seconds: 30}]}
          scale_down: {select_policy: Min, policy: [{type: Pods, value: 2, period_seconds: 30}]}
  - {type: kubernetes_pod_disruption_budget_v1, typed: {spec: {max_unavailable: 25%, selector: *selector}}}
  - type: kubernetes_ingress_v1
    typed:
      spec:
        ingress_class_name: edge
        default_backend: *backend
        tls: [{hosts: [web.example.com], secret_name: tls}]
        rule: [{host: web.example.com, http: {path: [{path: /shop, path_type: Prefix, backend: *backend}]}}]
  - type: kubernetes_ingress_class_v1
    namespace: null
    typed: {spec: {controller: example.com/edge, parameters: {api_group: example.com, kind: Edge, name: main, scope: Namespace, namespace: mutants}}}
  - type: kubernetes_network_policy_v1
    typed:
      spec:
        pod_selector: *selector
        policy_types: [Ingress, Egress]
        ingress: [{ports: [{port: "80", protocol: UDP}], from: [{ip_block: {cidr: 192.0.2.0/24}}, {namespace_selector: {match_labels: {team: shop}}}]}]
        egress: [{to: [{pod_selector: {match_labels: {app: db}}}]}]
  - {type: kubernetes_role_v1, typed: {rule: [{api_groups: [apps], resources: [deployments], verbs: [get]}, {api_groups: [batch], resources: [jobs], verbs: [get]}]}}
  - {type: kubernetes_cluster_role_v1, namespace: null, typed: {rule: [{api_groups: [apps], resources: [deployments], verbs: [get]}]}}
  - {type: kubernetes_cluster_role_v1, namespace: null, typed: {aggregation_rule: {cluster_role_selectors: [*selector]}}}
  - {type: kubernetes_role_binding_v1, typed: {role_ref: {api_group: rbac.authorization.k8s.io, kind: Role, name: reader}, subject: *subjects}}
  - {type: kubernetes_cluster_role_binding_v1, namespace: null, typed: {role_ref: {api_group: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}, subject: *subjects}}
  - type: kubernetes_storage_class_v1
    namespace: null
    typed:
      storage_provisioner: example.com/disk
      reclaim_policy: Retain
      volume_binding_mode: WaitForFirstConsumer
      parameters: {tier: fast}
      allowed_topologies: {match_label_expressions: [{key: zone, values: [east]}]}
  - {type: kubernetes_csi_driver_v1, namespace: null, typed: {spec: {attach_required: true, pod_info_on_mount: true, volume_lifecycle_modes: [Ephemeral]}}}
  - {type: kubernetes_priority_class_v1, namespace: null, typed: {value: 1000, description: urgent, preemption_policy: Never}}
  - {type: kubernetes_runtime_class_v1, namespace: null, typed: {handler: sandbox}}
  - {type: kubernetes_validating_webhook_configuration_v1, namespace: null, typed: {webhook: [*webhook]}}
  - {type: kubernetes_mutating_webhook_configuration_v1, namespace: null, typed: {webhook: [{<<: *webhook, reinvocation_policy: IfNeeded}]}}
  - type: kubernetes_validating_admission_policy_v1
    namespace: null
    typed:
      spec:
        failure_policy: Ignore
        audit_annotations: [{key: note, value_expression: "'a'"}]
        validations: [{expression: "true", message: never, reason: Forbidden}]
        match_constraints: {resource_rules: [{api_groups: [example.com], api_versions: [v1], operations: [CREATE], resources: [widgets]}]}
  - type: kubernetes_api_service_v1
    namespace: null
    name: v1.{name}.example.com
    typed: {spec: {group: "{name}.example.com", version: v1, group_priority_minimum: 1, version_priority: 1, service: {name: absent, namespace: mutants}}}
  - type: kubernetes_default_service_account_v1
    namespace: "{name}"
    name: default
    target: {apiVersion: v1, kind: Namespace, metadata: {name: "{name}"}}
    typed: {image_pull_secret: [{name: registry}]}
  - {type: kubernetes_labels, target: *config_map, typed: {api_version: v1, kind: ConfigMap, labels: {team: shop}}}
  - {type: kubernetes_annotations, target: *config_map, typed: {api_version: v1, kind: ConfigMap, annotations: {note: a}}}
  - {type: kubernetes_config_map_v1_data, target: *config_map, typed: {data: {level: info}}}
  - {type: kubernetes_secret_v1_data, target: {<<: *config_map, kind: Secret}, typed: {data: {user: web}}}
  - type: kubernetes_node_taint
    namespace: null
    options: {force: true}
    target: {apiVersion: v1, kind: Node, metadata: {name: "{name}"}}
    typed: {taint: [{key: edge, value: only, effect: NoSchedule}, {key: slow, value: disk, effect: NoSchedule}]}
  - type: kubernetes_env
    target:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: "{name}", namespace: mutants}
      spec: {replicas: 0, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}}
    typed: {api_version: apps/v1, kind: Deployment, container: web, env: [{name: MODE, value: fast}, {name: KEY, value_from: {secret_key_ref: {name: keys, key: web}}}]}
