// Tour shows each feature of the library on a made-up conversation. It sends nothing anywhere.
//
//	go run ./examples/tour
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/pleat-gateway/pleat"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// conversation is a client that always sends its whole history.
type conversation struct {
	engine   *pleat.Engine
	request  pleat.Request
	messages []string
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return string(quoted)
}

func (c *conversation) say(role, text string) {
	c.messages = append(c.messages, fmt.Sprintf(`{"role":%q,"content":%s}`, role, quote(text)))
}

// work adds a whole turn, in which a command printed one line worth knowing among many.
func (c *conversation) work(prompt, command, line string) {
	id, noise := fmt.Sprint("toolu_", len(c.messages)), strings.Repeat("nothing to see on this line\n", 300)
	c.say("user", prompt)
	c.messages = append(c.messages,
		fmt.Sprintf(`{"role":"assistant","content":[{"type":"tool_use","id":%q,"name":"shell","input":{"command":%s}}]}`, id, quote(command)),
		fmt.Sprintf(`{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":%s}]}`, id, quote(noise+line+"\n"+noise)))
	c.say("assistant", "Done.")
}

func (c *conversation) history() []byte { return []byte("[" + strings.Join(c.messages, ",") + "]") }

// ask rewrites the request for a new prompt, and acts as if the API had accepted it.
func (c *conversation) ask(ctx context.Context, prompt string) (*pleat.Rewrite, error) {
	c.say("user", prompt)
	c.request.Body = slices.Concat([]byte(`{"model":"claude-opus-5-6","max_tokens":1024,"messages":`), c.history(), []byte("}"))
	rewrite, err := c.engine.Rewrite(ctx, c.request)
	if err == nil {
		rewrite.Accepted(ctx, pleat.Tokens{Input: rewrite.Note.Estimate})
		c.say("assistant", "Noted.")
	}
	return rewrite, err
}

// shortestFirst stands for a reranker that knows better than keywords.
type shortestFirst struct{}

func (shortestFirst) Rerank(_ context.Context, r pleat.Ranking) ([]int, error) {
	order := make([]int, len(r.Documents))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return len(r.Documents[a]) - len(r.Documents[b]) })
	return order, nil
}

func run(ctx context.Context, out io.Writer) error {
	engine, err := pleat.New(pleat.Config{})
	if err != nil {
		return err
	}
	settings := pleat.DefaultSettings()
	settings.Mode = pleat.ModeCompact // so that nothing is folded until the tour asks
	c := &conversation{engine: engine, request: pleat.Request{Thread: "tour", Settings: settings, Window: 200_000}}
	c.work("Plan the move.", "cat plan.txt", "the plan is to move on Friday")
	c.work("Find the walrus.", "locate", "the walrus sleeps in bay nineteen")
	c.work("Find the otter.", "locate", "the otter sleeps by the north gate")
	t := tour{ctx, out, c, pleat.RefOf(c.request.Owner, c.request.Thread)}
	for _, stop := range []func() error{t.fold, t.recall, t.unfold, t.overflow, t.sources} {
		if err := stop(); err != nil {
			return err
		}
	}
	return nil
}

type tour struct {
	ctx context.Context
	out io.Writer
	*conversation
	ref pleat.Ref
}

func (t tour) fold() error {
	before, err := t.ask(t.ctx, "Thanks.")
	if err != nil {
		return err
	}
	if err := t.engine.Fold(t.ctx, t.ref, pleat.Latest, []int{0}); err != nil {
		return err
	}
	after, err := t.ask(t.ctx, "Go on.")
	if err == nil {
		fmt.Fprintf(t.out, "fold: %d tokens became %d, with turn %v pinned\n", before.Note.Estimate, after.Note.Estimate, after.Note.Pinned)
	}
	return err
}

func (t tour) recall() error {
	t.request.Reranking.Reranker = shortestFirst{}
	rewrite, err := t.ask(t.ctx, "Where do the walrus and the otter sleep?")
	if err == nil {
		fmt.Fprintf(t.out, "recall: %d excerpts, reranker %s, answer in view: %t\n",
			rewrite.Note.Recalled, rewrite.Note.Rerank, strings.Contains(string(rewrite.Body), "bay nineteen"))
	}
	return err
}

func (t tour) unfold() error {
	found, err := t.engine.Search(t.ctx, t.ref.Owner, t.ref, "north gate")
	if err != nil {
		return err
	}
	detail, err := t.engine.Unfold(t.ctx, t.ref.Owner, t.ref, found[0].Fold)
	if err != nil {
		return err
	}
	fmt.Fprintf(t.out, "unfold: %s has %d bytes of exact detail\n", found[0].Fold, len(detail))
	transcript, err := t.engine.Transcript(t.ctx, t.ref.Owner, t.ref)
	if err != nil {
		return err
	}
	files, err := pleat.RenderTranscript(transcript, pleat.FormatMarkdown)
	fmt.Fprintf(t.out, "transcript: %d turns in %d files\n", len(transcript.Turns), len(files))
	return err
}

func (t tour) overflow() error {
	c := &conversation{engine: t.engine, request: pleat.Request{Thread: "long", Settings: t.request.Settings}}
	for range 8 {
		c.work("Look again.", "locate", "no change")
	}
	c.say("user", "And now?")
	c.request.Body = slices.Concat([]byte(`{"model":"claude-opus-5-6","messages":`), c.history(), []byte("}"))
	rewrite, err := t.engine.Rewrite(t.ctx, c.request)
	if err != nil {
		return err
	}
	again := rewrite.Refused(t.ctx, []byte(`{"type":"error","error":{"message":"prompt is too long: 60000 tokens > 50000 maximum"}}`))
	fmt.Fprintf(t.out, "overflow: worth sending again: %t, at %d tokens of %d\n", again, rewrite.Note.Estimate, rewrite.Note.Window)
	return nil
}

func (t tour) sources() error {
	helper := &conversation{}
	helper.work("Count the seals.", "count", "there are forty seals on the pier")
	next := &conversation{engine: t.engine, request: pleat.Request{Thread: "next", Sources: pleat.Sources{Subagents: [][]byte{helper.history()}}}}
	rewrite, err := next.ask(t.ctx, "Go on with "+pleat.Marker(t.ref.Thread)+". How many seals are on the pier?")
	if err == nil {
		sent := string(rewrite.Body)
		fmt.Fprintf(t.out, "sources: handoff attached: %t, subagent recalled: %t\n", strings.Contains(sent, "Plan the move."), strings.Contains(sent, "forty seals"))
	}
	return err
}
