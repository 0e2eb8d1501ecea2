package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/pleat-gateway/pleat/internal/replay"
	"github.com/pleat-gateway/pleat/internal/transcript"
)

func newReplay(env environment) *cobra.Command {
	var asJSON bool
	var pricesFile string
	cmd := &cobra.Command{
		Use:   "replay PATH...",
		Short: "Simulate what your Claude Code sessions would have cost through Pleat",
		Long: "Replay plays Claude Code transcripts (.jsonl or .jsonl.gz files, or folders of them) through Pleat and a\n" +
			"simulated API, and prints what each mode would have cost. It uses no network, database or key.",
		Example: "  gateway replay ~/.claude/projects",
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("name a transcript or a folder, as in `gateway replay ~/.claude/projects`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, paths []string) error {
			table, err := env.priceTable(pricesFile)
			if err != nil {
				return err
			}
			report, err := replay.Run(cmd.Context(), replay.Config{
				Paths:      paths,
				Prices:     table,
				OnProblem:  func(p transcript.Problem) { fmt.Fprintf(cmd.ErrOrStderr(), "%s (skipped)\n", p) },
				OnProgress: replayProgress(cmd.ErrOrStderr(), time.Now),
			})
			if err != nil {
				return err
			}
			text := report.Table()
			if asJSON {
				data, err := json.Marshal(report, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
				if err != nil {
					return err
				}
				text = string(data) + "\n"
			}
			_, err = io.WriteString(cmd.OutOrStdout(), text)
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	cmd.Flags().StringVar(&pricesFile, "prices", "", "JSON file of prices by model, over the built-in ones")
	return cmd
}

// replayProgress returns a function that prints the share done: at once, and then every two seconds.
func replayProgress(w io.Writer, now func() time.Time) func(float64) {
	var last time.Time
	return func(done float64) {
		if at := now(); at.Sub(last) >= 2*time.Second {
			last = at
			fmt.Fprintf(w, "replaying: %.0f%%\n", 100*done)
		}
	}
}
