apiVersion: v1
kind: ServiceAccount
metadata:
  name: backup
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: restore
