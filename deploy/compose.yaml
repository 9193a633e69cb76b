# Two nodes on MySQL and Redis, behind one front. Making .env, which has the passwords: docs/deploy.md

name: stockgate

x-service: &service
  restart: unless-stopped
  # A node gives its clients 12 s, and Docker's default is 10.
  stop_grace_period: 30s
  logging:
    # Unlike the default driver, it rotates its files.
    driver: local

x-crowd: &crowd
  ulimits:
    nofile: 262144
  sysctls:
    net.core.somaxconn: 65535

x-node: &node
  <<: [*service, *crowd]
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    STOCKGATE_DATABASE: mysql://stockgate:${MYSQL_PASSWORD:?set it in deploy/.env}@mysql:3306/stockgate
    STOCKGATE_REDIS: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis:6379
    STOCKGATE_ADMIN_KEY: ${STOCKGATE_ADMIN_KEY:?set it in deploy/.env}
    STOCKGATE_SHOP_KEY: ${STOCKGATE_SHOP_KEY:?set it in deploy/.env}
    # These are passed on if .env has them.
    STOCKGATE_TOKEN_SECRET:
    STOCKGATE_ALLOW_ORIGIN:
    STOCKGATE_WEBHOOK_URL:
    STOCKGATE_WEBHOOK_SECRET:
    STOCKGATE_WEBHOOK_EVENTS:
    STOCKGATE_WEBHOOK_CONCURRENCY:
    STOCKGATE_GUARD:
    STOCKGATE_GATE:
    STOCKGATE_QUEUE:
    STOCKGATE_MAX_BACKLOG:
    STOCKGATE_MAX_RATE:
    STOCKGATE_LOG_FORMAT:
    STOCKGATE_LOG_LEVEL:
  depends_on:
    mysql:
      condition: service_healthy
    redis:
      condition: service_healthy
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  front:
    <<: [*service, *crowd]
    # balancer.conf needs 1.27.3 or later.
    image: nginx:1.30-alpine
    volumes:
      - ./balancer.conf:/etc/nginx/nginx.conf:ro
    ports:
      - ${FRONT_ADDRESS:-127.0.0.1:8080}:8080
    depends_on: [node1, node2]

  # The nodes' own ports are for Prometheus.
  node1:
    <<: *node
    ports: ["127.0.0.1:8081:8080"]

  node2:
    <<: *node
    ports: ["127.0.0.1:8082:8080"]

  mysql:
    <<: *service
    image: mysql:8.4
    # A node refuses a server that could lose orders in a crash, or that the largest sale would not fit.
    command:
      - --innodb-flush-log-at-trx-commit=1
      - --sync-binlog=1
      - --max-allowed-packet=64M
    environment:
      MYSQL_DATABASE: stockgate
      MYSQL_USER: stockgate
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:?set it in deploy/.env}
      MYSQL_ROOT_PASSWORD: ${MYSQL_ROOT_PASSWORD:?set it in deploy/.env}
      MYSQL_ROOT_HOST: localhost
    volumes:
      - mysql:/var/lib/mysql
    healthcheck:
      # Over TCP, because the first start runs a temporary server that has only a socket.
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]
      interval: 5s
      start_period: 3m

  redis:
    <<: *service
    image: redis:7.4-alpine
    # STOCKGATE_QUEUE=redis refuses a Redis that would forget or evict tickets.
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?set it in deploy/.env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in deploy/.env}
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 1m

volumes:
  mysql:
  redis:
