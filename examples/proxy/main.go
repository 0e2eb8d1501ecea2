// Proxy folds one person's conversations, and keeps their state in a folder so that it survives a restart.
//
//	go run ./examples/proxy -dir ~/.pleat-proxy
//	ANTHROPIC_BASE_URL=http://127.0.0.1:8789 ANTHROPIC_API_KEY=... claude
package main

import (
	"cmp"
	"errors"
	"flag"
	"log"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/pleat-gateway/pleat"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8789", "address to listen on")
	upstream := flag.String("upstream", "https://api.anthropic.com", "the API's base URL")
	dir := flag.String("dir", "pleat-threads", "folder for the threads; they quote conversations, and are not encrypted")
	flag.Parse()
	handler, err := proxy(*dir, *upstream)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("set ANTHROPIC_BASE_URL=http://%s", *listen)
	log.Fatal((&http.Server{Addr: *listen, Handler: handler, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe())
}

func proxy(dir, upstream string) (http.Handler, error) {
	store, err := openFileStore(dir)
	if err != nil {
		return nil, err
	}
	engine, err := pleat.New(pleat.Config{Store: store, Upstream: upstream, Logger: slog.Default()})
	if err != nil {
		return nil, err
	}
	// The client brings the key, so the proxy gives nothing to anyone who reaches its port.
	return engine.Handler(func(r *http.Request) (pleat.Caller, error) {
		key := cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if key == "" {
			return pleat.Caller{}, errors.New("set ANTHROPIC_API_KEY")
		}
		return pleat.Caller{Key: pleat.Key{Secret: key}}, nil
	}, pleat.Hooks{}), nil
}
