output "half" {
  value = "typed # expect: syntax
}
