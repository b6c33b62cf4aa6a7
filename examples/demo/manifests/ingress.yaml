apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  namespace: ${namespace}
spec:
  rules:
    - host: shop.example.com
      http:
        paths:
          - path: /
            pathType: prefix
            backend:
              service:
                name: ${service}
                port:
                  name: http
