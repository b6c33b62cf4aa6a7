terraform {
  required_providers {
    kubernetes = {
      source  = "hashicorp/kubernetes"
      version = "~> 3.1"
    }
  }
}

# It names no cluster, so kubetf checks the demo offline unless KUBE_CONFIG_PATH or --context gives one.
provider "kubernetes" {}
