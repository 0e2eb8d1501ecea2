// Agent is a tool loop on the official SDK that folds at every step and keeps its plan pinned.
// It reads the files of a folder in order to answer a question about them.
//
//	go run ./examples/agent                                             # against a built-in simulator
//	ANTHROPIC_API_KEY=... go run ./examples/agent -live "What is this?" # sends the files to the API, and spends
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/pleat-gateway/pleat"
)

const (
	thread   = "agent"
	maxSteps = 12
	maxBytes = 20_000
)

func main() {
	live := flag.Bool("live", false, "call the real API")
	flag.Parse()
	folder, err := os.OpenRoot(".")
	if err != nil {
		log.Fatal(err)
	}
	var options []option.RequestOption
	if !*live {
		options = simulated(folder.FS())
	}
	if err := run(context.Background(), os.Stdout, folder.FS(), cmp.Or(flag.Arg(0), "What is this project?"), options...); err != nil {
		log.Fatal(err)
	}
}

type agent struct {
	client anthropic.Client
	params anthropic.MessageNewParams
	files  fs.FS
}

func run(ctx context.Context, out io.Writer, files fs.FS, question string, options ...option.RequestOption) error {
	engine, err := pleat.New(pleat.Config{})
	if err != nil {
		return err
	}
	//nolint:bodyclose // the SDK closes the replies
	middleware := engine.Middleware(pleat.Caller{}, pleat.Hooks{Record: func(c pleat.Call) {
		if c.Purpose == "messages" {
			fmt.Fprintf(out, "sent %d of %d tokens, pinned %v\n", c.Note.Estimate, c.Note.Original, c.Note.Pinned)
		}
	}})
	a := agent{files: files, client: anthropic.NewClient(append(options, option.WithHeader("X-Thread-Id", thread), option.WithMiddleware(middleware))...)}
	a.params = anthropic.MessageNewParams{Model: "claude-sonnet-5-6", MaxTokens: 4096, Tools: []anthropic.ToolUnionParam{{OfTool: &anthropic.ToolParam{
		Name: "read_file", Description: anthropic.String("Reads a file, or lists a folder."),
		InputSchema: anthropic.ToolInputSchemaParam{Properties: map[string]map[string]string{"path": {"type": "string"}}},
	}}}}

	if _, err := a.turn(ctx, `List the folder "." and plan which files to read in order to answer: `+question, func() error { return nil }); err != nil {
		return err
	}
	// A fold at each step gives the smallest prompts, at the price of the cache. Mode auto alone is cheaper.
	ref, plan := pleat.RefOf(pleat.Owner{}, thread), []int{0}
	answer, err := a.turn(ctx, "Follow the plan, then answer.", func() error { return engine.Fold(ctx, ref, pleat.Latest, plan) })
	fmt.Fprintln(out, answer)
	return err
}

// turn sends a prompt and runs tools until the model is done. It calls before ahead of each step.
func (a *agent) turn(ctx context.Context, prompt string, before func() error) (reply string, err error) {
	blocks := []anthropic.ContentBlockParamUnion{anthropic.NewTextBlock(prompt)}
	for step := 0; blocks != nil; step++ {
		if step == maxSteps {
			return "", fmt.Errorf("no answer after %d steps", maxSteps)
		}
		if err := before(); err != nil {
			return "", err
		}
		a.params.Messages = append(a.params.Messages, anthropic.NewUserMessage(blocks...))
		message, err := a.client.Messages.New(ctx, a.params)
		if err != nil {
			return "", err
		}
		a.params.Messages, blocks = append(a.params.Messages, message.ToParam()), nil
		for _, block := range message.Content {
			if reply = block.Text; block.Type == "tool_use" {
				text, err := a.read(block.Input)
				if err != nil {
					text = err.Error()
				}
				blocks = append(blocks, anthropic.NewToolResultBlock(block.ID, cmp.Or(text, "(empty)"), err != nil))
			}
		}
	}
	return reply, nil
}

func (a *agent) read(input []byte) (string, error) {
	var call struct{ Path string }
	if err := json.Unmarshal(input, &call); err != nil {
		return "", err
	}
	if entries, err := fs.ReadDir(a.files, call.Path); err == nil {
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return strings.Join(names, "\n"), nil
	}
	data, err := fs.ReadFile(a.files, call.Path)
	return strings.ToValidUTF8(string(data[:min(len(data), maxBytes)]), ""), err
}
