FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ENV CGO_ENABLED=0
RUN go build -trimpath -o /gateway ./cmd/gateway && scripts/notices >/THIRD_PARTY_NOTICES.txt

# The image holds no Postgres: set GATEWAY_DATABASE_URL and GATEWAY_SECRET.
# Alpine brings CA certificates, and wget for the health check.
FROM alpine:3.22
RUN adduser -D -H -u 10001 pleat && install -d -o pleat -g pleat -m 0700 /data
COPY --from=build /gateway /usr/local/bin/gateway
COPY --from=build /THIRD_PARTY_NOTICES.txt /src/LICENSE /usr/share/doc/pleat/
USER 10001:10001
ENV GATEWAY_LISTEN=0.0.0.0:8787 GATEWAY_DATA_DIR=/data
VOLUME /data
EXPOSE 8787
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD wget -q -Y off -O /dev/null "http://127.0.0.1:${GATEWAY_LISTEN##*:}/readyz"
ENTRYPOINT ["gateway"]
CMD ["serve"]
