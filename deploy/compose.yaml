# In this folder:
#   docker compose run --rm mull init
#   docker compose up -d
name: mull

services:
  mull:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    stop_grace_period: 20s
    ports:
      - 127.0.0.1:6855:6855
    volumes:
      - home:/data
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local

volumes:
  home:
