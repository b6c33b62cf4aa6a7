cluster = "prod"
