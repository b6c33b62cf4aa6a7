image:
  # -- The image that every component runs.
  repository: example/platform
  tag: "1.0.0"
  pullPolicy: IfNotPresent

# -- Each component gets five objects.
components:
  api:
    replicas: 1
    logLevel: info
  auth:
    replicas: 1
    logLevel: info
  billing:
    replicas: 1
    logLevel: info
  cart:
    replicas: 1
    logLevel: info
  catalog:
    replicas: 1
    logLevel: info
  mailer:
    replicas: 1
    logLevel: info
  orders:
    replicas: 1
    logLevel: info
  search:
    replicas: 1
    logLevel: info
  stock:
    replicas: 1
    logLevel: info
  web:
    replicas: 1
    logLevel: info

resources:
  requests:
    cpu: 50m
    memory: 64Mi
