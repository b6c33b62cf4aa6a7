variable "namespace" {
  type    = string
  default = "shop"
}

variable "release" {
  type    = string
  default = "1.4.2"
}

variable "queues" {
  description = "The number of workers for each queue."
  type        = map(number)
  default     = { mail = 1, invoices = 2 }
}
