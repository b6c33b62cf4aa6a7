cluster   = "staging"
log_level = "debug"
