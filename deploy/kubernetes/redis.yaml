# One server. For Sentinel, a cluster or a managed Redis, leave this file out and set BASIL_STORE.
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: redis }
spec:
  serviceName: redis
  selector: { matchLabels: { app: redis } }
  template:
    metadata: { labels: { app: redis } }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: redis
          image: redis:7.4
          command: [sh, /etc/basil/redis.sh]
          env:
            - { name: REDIS_MAXMEMORY, value: 2gb }
            - name: REDISCLI_AUTH
              valueFrom: { secretKeyRef: { name: redis-password, key: password } }
          readinessProbe:
            exec: { command: [sh, -c, redis-cli ping | grep -q PONG] }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: { requests: { cpu: 500m, memory: 4Gi } }
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: script, mountPath: /etc/basil }
            - { name: data, mountPath: /data }
      volumes: [{ name: script, configMap: { name: redis } }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } }
---
apiVersion: v1
kind: Service
metadata: { name: redis }
spec:
  clusterIP: None
  selector: { app: redis }
  ports: [{ name: redis, port: 6379 }]
