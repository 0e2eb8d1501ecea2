// Command gateway runs Pleat, a team gateway for the Anthropic Messages API that folds old tool
// work out of long conversations.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pleat-gateway/pleat/internal/cli"
)

func main() {
	if os.Getenv("GOGC") == "" {
		paceCollector(0)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	if err := newRoot(os.Getenv).ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "gateway:", err)
		os.Exit(1)
	}
}

func newRoot(env environment) *cobra.Command {
	root := &cobra.Command{
		Use:           "gateway",
		Short:         "Pleat: a team gateway for the Anthropic API that keeps long conversations small",
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			return cli.Environment(env).ApplyTo(cmd.Flags())
		},
	}
	addVersion(root)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(newServe(env))
	root.AddCommand(newDoctor(env))
	root.AddCommand(newRecover(env), newRotateSecret(env))
	root.AddCommand(newReplay(env))
	root.AddCommand(newDemo(env))
	cli.AddCommands(root, cli.Environment(env))
	return root
}
