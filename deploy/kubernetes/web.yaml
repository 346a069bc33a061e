# Scaled by hand, as taking a pod away starts its people's runs afresh.
apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  replicas: 2
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers:
        - name: basil
          args: [--role, web, --api-address, "api:7450", --api-in-clear]
          readinessProbe:
            { httpGet: { path: /healthz, port: 7451 }, periodSeconds: 5, timeoutSeconds: 5 }
          resources: { requests: { cpu: 1500m, memory: 1Gi } }
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec:
  clusterIP: None
  selector: { app: web }
  ports: [{ name: http, port: 7451 }]
