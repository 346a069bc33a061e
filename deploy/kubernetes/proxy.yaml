# Gets the certificate and ends TLS. An ingress of your own may take its place: see docs/deploy.md.
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: proxy }
spec:
  serviceName: proxy
  selector: { matchLabels: { app: proxy } }
  template:
    metadata: { labels: { app: proxy } }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: caddy
          image: caddy:2.10
          command: [caddy, run, --config, /etc/caddy/Caddyfile]
          envFrom: [{ configMapRef: { name: settings } }]
          env:
            - { name: BASIL_APIS, value: apis }
            - { name: XDG_CONFIG_HOME, value: /data }
          readinessProbe: { tcpSocket: { port: 8443 }, periodSeconds: 2 }
          resources: { requests: { cpu: 500m, memory: 256Mi } }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL], add: [NET_BIND_SERVICE] }
          volumeMounts:
            - { name: config, mountPath: /etc/caddy }
            - { name: certificates, mountPath: /data }
      volumes: [{ name: config, configMap: { name: proxy } }]
  volumeClaimTemplates:
    - metadata: { name: certificates }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
---
apiVersion: v1
kind: Service
metadata: { name: proxy }
spec:
  type: LoadBalancer
  selector: { app: proxy }
  ports:
    - { name: http, port: 80, targetPort: 8080 }
    - { name: https, port: 443, targetPort: 8443 }
