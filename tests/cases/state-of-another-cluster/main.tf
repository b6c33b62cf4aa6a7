# The cluster holds none of the state's three objects, and one namesake. That is one finding, not three.
provider "kubernetes" {} # expect: wrong-cluster

resource "kubernetes_config_map_v1" "settings" {
  for_each = toset(["one", "two", "three"])
  metadata {
    name      = each.key
    namespace = "elsewhere"
  }
  data = { a = "1" }
}
