# docs/deployment.md says how to start this. The three secrets come from a file .env beside it.
name: facesieve

x-redis-url: &redis-url
  FACESIEVE_REDIS: redis://:${REDIS_PASSWORD:?write it into deploy/.env}@redis:6379

x-worker: &worker
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis: {condition: service_healthy}
  environment: *redis-url
  # A folder, since a mounted file would not follow an editor that replaces it.
  volumes: ["./config:/etc/facesieve:ro"]
  logging: &logging
    driver: local # which rotates

x-config-secrets: &config-secrets
  - {path: facesieve.env, required: false}

services:
  redis:
    image: redis:8
    restart: unless-stopped
    command: redis-server /etc/redis.conf
    configs: [{source: redis, target: /etc/redis.conf}]
    volumes: ["redis:/data"]
    healthcheck:
      # Being asked for the password shows that it is up.
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q NOAUTH"]
      interval: 3s
      retries: 20
    logging: *logging

  decoder:
    <<: *worker
    command: worker decoder --workers 1 --config /etc/facesieve/facesieve.toml
    env_file: *config-secrets
    scale: 2

  detector:
    <<: *worker
    command: worker detector --workers 1
    scale: 2

  sink:
    <<: *worker
    command: worker sink --config /etc/facesieve/facesieve.toml --out /data --listen 0.0.0.0:9470
    env_file: *config-secrets
    environment:
      <<: *redis-url
      FACESIEVE_TOKEN: ${FACESIEVE_TOKEN:?write it into deploy/.env}
    volumes: ["./config:/etc/facesieve:ro", "results:/data"]
    ports: ["9470:9470"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9470/healthz')"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
      - --web.listen-address=0.0.0.0:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    logging: *logging

  # Runs only with COMPOSE_PROFILES=alerts and an ALERT_URL in .env.
  alertmanager:
    image: prom/alertmanager:v0.28.1
    profiles: [alerts]
    restart: unless-stopped
    command:
      - --config.file=/etc/alertmanager/facesieve.yml
      - --storage.path=/alertmanager
      - --web.listen-address=0.0.0.0:9093
      - --cluster.listen-address=
    configs: [{source: alertmanager, target: /etc/alertmanager/facesieve.yml}]
    volumes: ["alertmanager:/alertmanager"]
    logging: *logging

  grafana:
    image: grafana/grafana:13.2.3
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?write it into deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/facesieve.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["3000:3000"]
    logging: *logging

# Files, so that no secret is a process's argument.
configs:
  redis:
    content: |
      bind 0.0.0.0
      port 6379
      dir /data
      requirepass "${REDIS_PASSWORD}"
      save 60 1
      maxmemory-policy noeviction
  alertmanager:
    content: |
      route: {receiver: phone, group_by: [alertname], group_wait: 5s, repeat_interval: 12h}
      receivers:
        - name: phone
          webhook_configs: [{url: "${ALERT_URL:-}"}]

volumes:
  alertmanager:
  grafana:
  prometheus:
  redis:
  results:
