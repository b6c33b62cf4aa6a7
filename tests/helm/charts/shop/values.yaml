# -- How many pods serve the shop.
replicaCount: 1

image:
  repository: example/shop
  # -- The tag of the shop's image.
  tag: "1.0.0"

logLevel: info

database:
  # -- How the shop signs in to its database.
  login: ""

uploads:
  enabled: false

resources: {}
