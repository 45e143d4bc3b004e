# A gateway and two workers on one machine. docs/workers.md says what to put in .env.
x-countersign: &countersign
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  env_file: .env
  environment:
    COUNTERSIGN_STORAGE: postgres://countersign:${POSTGRES_PASSWORD:?Set it in .env}@postgres/countersign
    COUNTERSIGN_REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379
    COUNTERSIGN_API_KEYS: ${COUNTERSIGN_API_KEYS:?Set it in .env}
  volumes:
    - workspace:/workspace
    # Only /workspace is shared and kept, so give an agent's own `workspace` as an absolute path inside it.
    # - ./countersign.config.ts:/app/countersign.config.ts:ro
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  gateway:
    <<: *countersign
    ports:
      - 127.0.0.1:8787:8787

  worker:
    <<: *countersign
    command: [worker]
    deploy: { replicas: 2 }

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment:
      POSTGRES_USER: countersign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    # Each Countersign process keeps a pool of connections.
    command: [postgres, -c, max_connections=200]
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, countersign]
      interval: 2s
      retries: 30

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    # Nothing in Redis needs to outlast it.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 30

volumes:
  postgres:
  workspace:
