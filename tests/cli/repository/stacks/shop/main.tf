terraform {
  # The states of both environments are kept in the staging cluster.
  backend "kubernetes" {
    secret_suffix  = "shop"
    config_context = "staging"
  }
}

variable "cluster" {
  type = string
}

variable "log_level" {
  default = "info"
}

provider "kubernetes" {
  config_context = var.cluster
}

module "service" {
  source    = "../../modules/service"
  name      = "shop"
  log_level = var.log_level
}
