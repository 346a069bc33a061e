# A patch: what the five roles have in common.
apiVersion: apps/v1
kind: Deployment
metadata: { name: any }
spec:
  template:
    metadata:
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9100" }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: basil
          image: basiltamer
          command:
            [
              basil, serve, study.toml,
              --host, 0.0.0.0, --port, "7450", --web-port, "7451",
              --behind-proxy, --public-url, "https://$(BASIL_DOMAIN)",
              --metrics-host, 0.0.0.0, --metrics-port, "9100",
              --admin-token-file, /tmp/admin-token,
            ]
          envFrom: [{ configMapRef: { name: settings } }]
          env:
            - name: BASIL_STORE_PASSWORD
              valueFrom: { secretKeyRef: { name: redis-password, key: password } }
          ports: [{ name: metrics, containerPort: 9100 }]
          # A first start may fit an encoder. No probe asks the store, as a restart would not mend it.
          startupProbe: { tcpSocket: { port: 9100 }, periodSeconds: 2, failureThreshold: 300 }
          livenessProbe:
            { httpGet: { path: /metrics, port: 9100 }, timeoutSeconds: 30, failureThreshold: 6 }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: studies, mountPath: /studies }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: studies, configMap: { name: studies } }
        - { name: tmp, emptyDir: {} }
