// Package load holds the benchmarks and memory tests that run the real gateway binary, on
// Postgres, in front of a stub of the API. All traffic stays on loopback.
//
//	go test ./internal/load                             # memory and limits
//	go test ./internal/load -run '^$' -bench Proxy      # beside a bare reverse proxy
//	go test ./internal/load -run '^$' -bench History    # very long histories
//	go test ./internal/load -v -run Soak -soak 10m -timeout 15m
//
// The gateway is built without the race detector, so its figures are the same under -race.
package load
