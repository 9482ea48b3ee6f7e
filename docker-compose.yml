# The scaled set-up. docs/deployment.md explains it; .env holds the two settings.
name: ninthcell

x-app: &app
  build: .
  image: ninthcell:local
  pull_policy: build
  restart: unless-stopped
  init: true
  environment:
    NINTHCELL_URL: https://${NINTHCELL_DOMAIN:?Set NINTHCELL_DOMAIN in .env}
    NINTHCELL_INTERNAL_URL: http://web:8000
    # Docker's networks are private, and only Caddy can be reached from outside them.
    NINTHCELL_TRUSTED_PROXIES: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
    DATABASE_URL: postgres://ninthcell:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres/ninthcell
    REDIS_URL: redis://redis:6379/0
  volumes:
    # Holds the generated secret key, which all of these processes share.
    - data:/data
  depends_on:
    upgrade:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-web: &web
  <<: *app
  command: serve --host 0.0.0.0 --web-only
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
    interval: 15s
    timeout: 10s
    start_period: 30s

services:
  upgrade:
    <<: *app
    command: upgrade
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web: *web
  web2: *web

  scores:
    <<: *app
    command: worker --queue scores

  jobs:
    <<: *app
    command: worker --queue jobs

  sweep:
    <<: *app
    command: sweep

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256m
    # PostgreSQL would otherwise log a failed statement and its details, ids included.
    command: postgres -c log_min_error_statement=panic -c log_error_verbosity=terse
    environment:
      POSTGRES_USER: ninthcell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the image's first-start server does not listen on.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, ninthcell]
      interval: 5s
      start_period: 30s

  redis:
    image: redis:7
    restart: unless-stopped
    # Nothing here needs keeping: the database says what is still to do.
    command: [redis-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  caddy:
    image: caddy:2
    restart: unless-stopped
    ports:
      - "80:80"
      - "443:443"
    environment:
      NINTHCELL_DOMAIN: ${NINTHCELL_DOMAIN:?Set NINTHCELL_DOMAIN in .env}
      NINTHCELL_UPSTREAMS: web:8000 web2:8000
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    depends_on:
      web:
        condition: service_healthy

volumes:
  certificates:
  data:
  postgres:
