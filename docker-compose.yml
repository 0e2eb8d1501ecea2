# The gateway and its Postgres. docs/database.md has the steps.
name: pleat

services:
  gateway:
    build: .
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      GATEWAY_SECRET: ${GATEWAY_SECRET:?set it to 32 or more random characters and keep a copy}
      GATEWAY_UPSTREAM_KEY: ${GATEWAY_UPSTREAM_KEY:-}
      GATEWAY_DATABASE_URL: postgres://pleat@postgres:5432/pleat?sslmode=disable&default_query_exec_mode=cache_statement
      # Outside the URL, a password needs no escaping.
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it to a password for the database}
    ports:
      # The gateway speaks plain HTTP: put a TLS proxy in front before sharing it.
      - 127.0.0.1:8787:8787
    volumes:
      - gateway:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 2m

  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    user: postgres
    environment:
      POSTGRES_USER: pleat
      POSTGRES_DB: pleat
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the image's first-run server answers on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=pleat, --dbname=pleat]
      interval: 2s
      timeout: 5s
      retries: 30

volumes:
  gateway:
  postgres:
