# A lab's service on one host. `make up` writes .env and starts it; see docs/deploying.md.
name: accgap

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

x-database: &database
  ACCGAP_DATABASE_URL: postgresql://accgap:${POSTGRES_PASSWORD:?run make up, or set it in .env}@postgres:5432/accgap

x-settings: &settings
  <<: *database
  ACCGAP_BROKER_URL: redis://:${REDIS_PASSWORD:?run make up, or set it in .env}@redis:6379
  ACCGAP_ARTIFACT_URL: ${ACCGAP_ARTIFACT_URL:-/artifacts}
  ACCGAP_PROVIDERS: /config/providers.yaml
  ACCGAP_MODEL_ROOTS: /models
  ACCGAP_LOG_FORMAT: ${ACCGAP_LOG_FORMAT:-json}
  # These are passed on where .env sets them.
  ACCGAP_CACHE_BYTES:
  ACCGAP_CUDA_GRAPHS:
  ACCGAP_DEFAULT_BUDGET_USD:
  ACCGAP_LEASE_SECONDS:
  ACCGAP_MAX_DATASET_BYTES:
  ACCGAP_MAX_UPLOAD_BYTES:
  ACCGAP_STALL_SECONDS:
  AWS_ACCESS_KEY_ID:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:
  AWS_SECRET_ACCESS_KEY:
  HF_TOKEN:

x-accgap: &accgap
  <<: *service
  build: .
  init: true  # reaps what a killed runner leaves
  cap_drop: [ALL]
  stop_grace_period: 30s  # a worker hands its job back
  environment: *settings
  volumes:
    - artifacts:/artifacts
    - cache:/home/accgap/.cache
    - ./lab/config:/config:ro
    - ${MODELS_FOLDER:-./lab/models}:/models:ro
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker-health: &worker-health
  test: [CMD, accgap, check-worker, compute]
  interval: 30s
  timeout: 20s
  start_period: 2m

services:
  postgres:
    <<: *service
    image: postgres:17
    environment:
      POSTGRES_USER: accgap
      POSTGRES_DB: accgap
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up, or set it in .env}
    command: [postgres, -c, max_connections=300]
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256m
    stop_grace_period: 1m
    healthcheck:
      # Over TCP, which the image's server for first-time set-up does not answer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, accgap]
      interval: 5s
      start_period: 1m

  redis:
    <<: *service
    image: redis:7.4
    # It holds only wake-ups, so nothing is saved.
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?run make up, or set it in .env}", --save, ""]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make up, or set it in .env}
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s

  migrate:
    <<: *accgap
    command: [accgap, migrate]
    restart: "no"
    environment: *database
    volumes: []
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *accgap
    command: [accgap, api, --host, 0.0.0.0, --port, "8000"]
    ports: ["${API_ADDRESS:-127.0.0.1}:${API_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 10s
      start_period: 1m

  light-worker:
    <<: *accgap
    command: [accgap, worker, --lane, light]
    # Providers' keys go to this service alone, which loads no model.
    env_file: [{path: providers.env, required: false}]
    environment:
      <<: *settings
      OPENAI_API_KEY:
    healthcheck:
      <<: *worker-health
      test: [CMD, accgap, check-worker, light]

  gpu-worker:
    <<: *accgap
    profiles: [gpu]
    build: {context: ., dockerfile: Dockerfile.gpu}
    image: accgap-gpu
    pull_policy: build
    command: [accgap, worker, --lane, compute, --per-gpu]
    environment:
      <<: *settings
      CUDA_VISIBLE_DEVICES:
    shm_size: 8g  # vLLM's processes talk through shared memory
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
    healthcheck: *worker-health

  cpu-worker:
    <<: *accgap
    profiles: [cpu]
    command: [accgap, worker, --lane, compute]
    healthcheck: *worker-health

volumes:
  postgres:
  artifacts:
  cache:  # hub models and compiled kernels
