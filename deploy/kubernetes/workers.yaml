# Replicas of a worker share the agents out, and stand by for one another.
apiVersion: apps/v1
kind: Deployment
metadata: { name: learner }
spec:
  replicas: 2
  selector: { matchLabels: { app: learner } }
  template:
    metadata: { labels: { app: learner } }
    spec:
      containers:
        - name: basil
          args: [--role, learner]
          resources: { requests: { cpu: "1", memory: 2Gi } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: estimator }
spec:
  replicas: 1
  selector: { matchLabels: { app: estimator } }
  template:
    metadata: { labels: { app: estimator } }
    spec:
      containers:
        - name: basil
          args: [--role, estimator]
          resources: { requests: { cpu: 500m, memory: 2Gi } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: evaluator }
spec:
  replicas: 1
  selector: { matchLabels: { app: evaluator } }
  template:
    metadata: { labels: { app: evaluator } }
    spec:
      containers:
        - name: basil
          args: [--role, evaluator]
          resources: { requests: { cpu: 250m, memory: 1Gi } }
