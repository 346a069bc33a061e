apiVersion: v1
kind: Namespace
metadata:
  name: basiltamer
  labels: { pod-security.kubernetes.io/enforce: restricted }
---
# The roles speak to each other in the clear, so others may reach only the proxy and the metrics.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: private }
spec:
  podSelector: {}
  ingress:
    - from: [{ podSelector: {} }]
    - from: [{ namespaceSelector: {} }]
      ports: [{ port: 9100 }]
    - ports: [{ port: 8080 }, { port: 8443 }]
