# One machine. It needs BASIL_DOMAIN, REDIS_PASSWORD and GRAFANA_PASSWORD in .env: see docs/deploy.md.
name: basiltamer

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

x-basil: &basil
  <<: *confined
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  read_only: true
  tmpfs: [/tmp]
  volumes: ["./studies:/studies:ro"]
  environment:
    BASIL_STORE: ${BASIL_STORE:-redis://redis:6379}
    BASIL_STORE_PASSWORD: ${REDIS_PASSWORD:?set it in .env}
  depends_on:
    redis: { condition: service_healthy }

x-role: &role
  <<: *basil
  entrypoint: >-
    basil serve ${BASIL_STUDIES:-study.toml}
    --host 0.0.0.0 --port 7450 --web-port 7451
    --behind-proxy --public-url https://${BASIL_DOMAIN:?set it in .env}
    --metrics-host 0.0.0.0 --metrics-port 9100
    --admin-token-file /tmp/admin-token
  ulimits: { nofile: 65536 }
  healthcheck:
    test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 9100))"]
    start_period: 2m

services:
  api: { <<: *role, command: --role api }
  web: { <<: *role, command: "--role web --api-address api:7450 --api-in-clear" }
  learner: { <<: *role, command: --role learner }
  estimator: { <<: *role, command: --role estimator }
  evaluator: { <<: *role, command: --role evaluator }

  # For single commands: docker compose run --rm basil withdraw my-study WHO
  basil: { <<: *basil, restart: "no", profiles: [commands] }

  redis:
    <<: *confined
    image: redis:7.4
    user: redis
    entrypoint: [sh, /etc/basil/redis.sh]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
      REDIS_MAXMEMORY: ${REDIS_MAXMEMORY:-2gb}
    volumes: ["./redis.sh:/etc/basil/redis.sh:ro", "redis:/data"]
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s
      start_period: 5m

  proxy:
    <<: *confined
    image: caddy:2.10
    cap_add: [NET_BIND_SERVICE]
    entrypoint: caddy run --config /etc/caddy/Caddyfile
    environment:
      BASIL_DOMAIN: ${BASIL_DOMAIN:?set it in .env}
    ports: ["80:8080", "443:8443"]
    ulimits: { nofile: 65536 }
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    entrypoint: >-
      prometheus --config.file /etc/prometheus/prometheus.yml --storage.tsdb.path /prometheus
      --web.listen-address 0.0.0.0:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/basil/dashboard.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboard.json:/etc/basil/dashboard.json:ro
      - grafana:/var/lib/grafana

volumes: { redis: {}, certificates: {}, prometheus: {}, grafana: {} }
