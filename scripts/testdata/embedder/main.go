// Command embedder is built as a module of its own, and fails unless the library folds a long conversation.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/pleat-gateway/pleat"
)

const step = `{"role":"user","content":"Check part %[1]d."},
{"role":"assistant","content":[{"type":"tool_use","id":"toolu_%[1]d","name":"Bash","input":{"command":"make part%[1]d"}}]},
{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_%[1]d","content":%[2]q}]},
{"role":"assistant","content":"Part %[1]d builds."},`

func main() {
	engine, err := pleat.New(pleat.Config{})
	if err != nil {
		log.Fatal(err)
	}
	var history string
	var body []byte
	var rewrite *pleat.Rewrite
	for turn := range 30 {
		history += fmt.Sprintf(step, turn, strings.Repeat(fmt.Sprintf("compiling a file of part %d\n", turn), 600))
		body = fmt.Appendf(nil, `{"model":"claude-opus-5-6","max_tokens":1024,"messages":[%s{"role":"user","content":"Check part %d."}]}`, history, turn+1)
		if rewrite, err = engine.Rewrite(context.Background(), pleat.Request{Thread: "build", Body: body}); err != nil {
			log.Fatal(err)
		}
	}
	if rewrite.Note.Folded == 0 || len(rewrite.Body) >= len(body) || !strings.Contains(string(rewrite.Body), "Check part 1.") {
		log.Fatalf("the conversation was not folded with its prompts kept: %+v", rewrite.Note)
	}
	fmt.Printf("folded %d turns: the last request had %d bytes, and its rewrite %d\n", rewrite.Note.Folded, len(body), len(rewrite.Body))
}
