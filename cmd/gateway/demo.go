package main

import (
	"errors"
	"fmt"
	"net"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pleat-gateway/pleat/internal/cli"
	"github.com/pleat-gateway/pleat/internal/demo"
)

func newDemo(env environment) *cobra.Command {
	var port uint16
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See Pleat at work on simulated conversations, with no key",
		Long: `Demo plays two weeks of generated conversations through a throwaway gateway and a simulated API,
prints what was folded and saved, and opens the console. Ctrl-C ends it and removes its data.

It needs no key. It uses an installed Postgres, and the network only to download one if there is none.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if runtime.GOOS == "windows" {
				return errors.New("the demo needs the embedded Postgres, which runs on Linux and macOS; on Windows, use WSL")
			}
			// A terminal that closes must not leave the data behind either.
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
			defer stop()
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", port))
			if err != nil {
				return fmt.Errorf("%w; leave out --port to get a free one", err)
			}
			out := cmd.OutOrStdout()
			return demo.Run(ctx, demo.Config{Listener: listener, Out: out, Ready: func(token string) {
				url := fmt.Sprintf("http://%s/console#token=%s", listener.Addr(), token)
				fmt.Fprintf(out, "\nThe console, signed in as admin (its savings are the gateway's own estimate):\n\n  %s\n\n"+
					"Press Ctrl-C to stop the demo and remove its data.\n", url)
				if !noBrowser {
					cli.Browse(cli.Environment(env), url)
				}
			}})
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "loopback port for the console (default: a free one)")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "print the console's address without opening it")
	return cmd
}
