package main

import (
	"io/fs"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/pleat-gateway/pleat/internal/simulator"
)

// simulated points the SDK at a stand-in for the API, whose model lists the folder and reads a few
// of its files. A program of your own needs nothing in this file.
func simulated(files fs.FS) []option.RequestOption {
	sim := simulator.New(simulator.Config{})
	read := func(path string) {
		sim.Queue(simulator.Say(simulator.Thinking("", 200), simulator.ToolUse("", "read_file", map[string]string{"path": path})))
	}
	read(".")
	sim.Queue(simulator.Say(simulator.Text("The plan: read the first few files.")))
	names, _ := fs.Glob(files, "[A-Za-z]*.*") // the pattern is valid
	for _, name := range names[:min(len(names), 6)] {
		read(name)
	}
	sim.Queue(simulator.Say(simulator.Text("This is a simulated answer.")))
	return []option.RequestOption{
		option.WithoutEnvironmentDefaults(), option.WithAPIKey("made-up"),
		option.WithBaseURL("http://simulator.invalid"), option.WithHTTPClient(&http.Client{Transport: sim}),
	}
}
