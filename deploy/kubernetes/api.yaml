apiVersion: apps/v1
kind: Deployment
metadata: { name: api }
spec:
  selector: { matchLabels: { app: api } }
  template:
    metadata: { labels: { app: api } }
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: { app: api } }
      containers:
        - name: basil
          args: [--role, api]
          readinessProbe: { grpc: { port: 7450 }, periodSeconds: 5, timeoutSeconds: 5 }
          resources: { requests: { cpu: "1", memory: 1Gi } }
---
# An api uses one core at most. Open lessons stay where they are, so it scales early.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: api }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: api }
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: 50 } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: api }
spec:
  maxUnavailable: 1
  selector: { matchLabels: { app: api } }
---
apiVersion: v1
kind: Service
metadata: { name: api }
spec:
  selector: { app: api }
  ports: [{ name: grpc, port: 7450 }]
---
# Resolves to every pod, so that the proxy balances lessons rather than connections.
apiVersion: v1
kind: Service
metadata: { name: apis }
spec:
  clusterIP: None
  selector: { app: api }
  ports: [{ name: grpc, port: 7450 }]
