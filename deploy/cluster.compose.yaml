# Three nodes and PostgreSQL on one host, as a model for several. This file has never been run.
# In this folder, with POSTGRES_PASSWORD set to letters and digits:
#   docker compose -f cluster.compose.yaml run --rm node-1 init
#   docker compose -f cluster.compose.yaml up -d
name: mull-cluster

x-node: &node
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    database:
      condition: service_healthy
  environment:
    MULL_DATABASE_URL: postgres://mull:${POSTGRES_PASSWORD:?}@database/mull
    MULL_PUBLIC_URL: http://localhost:6855
  volumes:
    # The whole home as one mount: `mull restore` renames the folders in it.
    - home:/data
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mull
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mull]
      interval: 2s
      retries: 30

  # A node finds its search cache by its host name.
  node-1:
    <<: *node
    hostname: node-1
    ports: ["127.0.0.1:6855:6855"]
  node-2:
    <<: *node
    hostname: node-2
    ports: ["127.0.0.1:6856:6855"]
  node-3:
    <<: *node
    hostname: node-3
    ports: ["127.0.0.1:6857:6855"]

volumes:
  home:
  database:
