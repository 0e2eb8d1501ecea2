// Server forwards the Messages API with folding, under each client's own API key, and lets a client
// force a fold of its thread.
//
//	go run ./examples/server
//	curl -X POST -H "x-api-key: $KEY" 127.0.0.1:8788/threads/THREAD/fold    # THREAD is in Pleat-Note
package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/pleat-gateway/pleat"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8788", "address to listen on")
	upstream := flag.String("upstream", "https://api.anthropic.com", "the API's base URL")
	flag.Parse()
	handler, err := routes(*upstream)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("set ANTHROPIC_BASE_URL=http://%s", *listen)
	log.Fatal((&http.Server{Addr: *listen, Handler: handler, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe())
}

// identify keeps threads apart by the key that made them.
func identify(r *http.Request) (pleat.Caller, error) {
	key := cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if key == "" {
		return pleat.Caller{}, errors.New("send an Anthropic API key")
	}
	return pleat.Caller{Owner: pleat.Owner{User: fmt.Sprintf("%x", sha256.Sum256([]byte(key)))}, Key: pleat.Key{Secret: key}}, nil
}

func routes(upstream string) (http.Handler, error) {
	engine, err := pleat.New(pleat.Config{Upstream: upstream})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/v1/", engine.Handler(identify, pleat.Hooks{Record: func(c pleat.Call) {
		log.Printf("%s %d: %d of %d tokens sent, $%.4f", c.Purpose, c.Status, c.Note.Estimate, c.Note.Original, c.Dollars)
	}}))
	mux.HandleFunc("POST /threads/{id}/fold", func(w http.ResponseWriter, r *http.Request) {
		caller, err := identify(r)
		if err == nil {
			err = engine.Fold(r.Context(), pleat.Ref{Owner: caller.Owner, Thread: r.PathValue("id")}, pleat.Latest, nil)
		}
		if err != nil {
			pleat.WriteError(w, http.StatusNotFound, err.Error())
			return
		}
		w.WriteHeader(http.StatusAccepted)
	})
	return mux, nil
}
