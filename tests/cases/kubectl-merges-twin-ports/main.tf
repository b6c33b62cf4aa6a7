# Client-side apply merges ports by number alone. Apply succeeds, the next plan is empty, and only one port is live.
variable "udp" { default = true }

resource "kubectl_manifest" "dns" {
  yaml_body = <<-YAML
    apiVersion: v1
    kind: Service
    metadata: { name: dns, namespace: twins }
    spec:
      ports:
        - { name: tcp, port: 53, protocol: TCP }
    %{if var.udp}
        - { name: udp, port: 53, protocol: UDP } # expect: perpetual-diff
    %{endif}
  YAML
}
