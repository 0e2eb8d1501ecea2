package pleat_test

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/pleat-gateway/pleat"
)

// history returns a request in which a long build log has been read, and a new prompt follows.
func history(prompt string) []byte {
	buildLog := strings.Repeat(`compiling one more file\n`, 500) + `the linker is gold\n` + strings.Repeat(`compiling one more file\n`, 500)
	return []byte(`{"model":"claude-opus-5-6","max_tokens":1024,"messages":[
	{"role":"user","content":"Build it."},
	{"role":"assistant","content":[{"type":"tool_use","id":"toolu_1","name":"shell","input":{"command":"make"}}]},
	{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_1","content":"` + buildLog + `built version 1.4.2"}]},
	{"role":"assistant","content":"It builds."},
	{"role":"user","content":"` + prompt + `"}]}`)
}

func ExampleEngine_Rewrite() {
	ctx := context.Background()
	engine, err := pleat.New(pleat.Config{})
	if err != nil {
		log.Fatal(err)
	}
	rewrite, err := engine.Rewrite(ctx, pleat.Request{Thread: "build", Body: history("Thanks."), Window: 200_000})
	if err != nil {
		log.Fatal(err)
	}
	// Send rewrite.Body. After a 400, call rewrite.Refused, and send Body again if it returns true.
	rewrite.Accepted(ctx, pleat.Tokens{Input: 10_200})
	fmt.Println(rewrite.Note.Action) // too short to gain from a cut
	// Output: full
}

func ExampleEngine_Fold() {
	ctx := context.Background()
	engine, err := pleat.New(pleat.Config{})
	if err != nil {
		log.Fatal(err)
	}
	request := pleat.Request{Thread: "build", Body: history("Thanks.")}
	if _, err := engine.Rewrite(ctx, request); err != nil {
		log.Fatal(err)
	}
	if err := engine.Fold(ctx, pleat.RefOf(request.Owner, request.Thread), pleat.Latest, nil); err != nil {
		log.Fatal(err)
	}

	request.Body = history("Which linker was it?")
	rewrite, err := engine.Rewrite(ctx, request)
	if err != nil {
		log.Fatal(err)
	}
	sent := string(rewrite.Body)
	fmt.Println("smaller:", 10*len(sent) < len(request.Body))
	fmt.Println("evidence:", strings.Contains(sent, "built version 1.4.2"))
	fmt.Println("recalled:", strings.Contains(sent, "the linker is gold"))
	// Output:
	// smaller: true
	// evidence: true
	// recalled: true
}

func ExampleEngine_Middleware() {
	engine, err := pleat.New(pleat.Config{})
	if err != nil {
		log.Fatal(err)
	}
	client := anthropic.NewClient(option.WithMiddleware(engine.Middleware(pleat.Caller{}, pleat.Hooks{})))
	_ = client // Use it as ever, and keep sending the whole history.
}

func ExampleEngine_Handler() {
	engine, err := pleat.New(pleat.Config{})
	if err != nil {
		log.Fatal(err)
	}
	// Each client brings its own API key, and its threads are kept apart by that.
	identify := func(r *http.Request) (pleat.Caller, error) {
		key := cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		return pleat.Caller{Owner: pleat.Owner{User: fmt.Sprintf("%x", sha256.Sum256([]byte(key)))}, Key: pleat.Key{Secret: key}}, nil
	}
	mux := http.NewServeMux()
	mux.Handle("/v1/", engine.Handler(identify, pleat.Hooks{
		Record: func(c pleat.Call) { log.Printf("thread %s: $%.4f", c.Note.Thread, c.Dollars) },
	}))
}
