package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/pleat-gateway/pleat/internal/doctor"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

type doctorOptions struct {
	remote          remoteOptions
	model           string
	live, yes, json bool
}

func newDoctor(env environment) *cobra.Command {
	var o doctorOptions
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a running gateway",
		Long: `Check a running gateway from outside, as a client sees it. This spends nothing.

With --live it also holds a short conversation with the model, to confirm that the API accepts
a cut between turns and a cut inside a turn, and that the cache hits afterwards. It first says
what that can cost, and asks.

The token comes from --token-file, GATEWAY_TOKEN or, for a loopback URL, admin.token.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd, env) },
	}
	flags := cmd.Flags()
	o.remote.addFlags(flags)
	flags.StringVar(&o.model, "model", doctor.DefaultModel, "model to check")
	flags.BoolVar(&o.live, "live", false, "also hold a short conversation, which costs money")
	flags.BoolVarP(&o.yes, "yes", "y", false, "with --live, spend without asking")
	flags.BoolVar(&o.json, "json", false, "print one JSON object")
	return cmd
}

func (o *doctorOptions) run(cmd *cobra.Command, env environment) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	r, err := o.remote.connect(env)
	if err != nil {
		return err
	}
	d := &doctor.Doctor{
		URL: r.url, Loopback: isLoopback(r.url), HTTP: r, Admin: r.admin, NoToken: r.noToken, Model: tenants.Canonical(o.model),
	}
	if d.Model == "" {
		return errors.New("--model needs a model's id, such as " + doctor.DefaultModel)
	}
	if !o.json {
		d.Progress = func(c doctor.Check) { fmt.Fprintln(out, c) }
	}
	d.Examine(ctx)
	switch {
	case !o.live:
	case !d.Report().OK:
		fmt.Fprintln(cmd.ErrOrStderr(), "The live check was not started, and nothing was spent.")
	default:
		fmt.Fprintf(cmd.ErrOrStderr(), "\n%s\n", d.Quote())
		if err = o.consent(cmd); err == nil {
			d.Live(ctx)
		}
	}
	report := d.Report()
	if !report.OK {
		err = errors.New("a check failed")
	}
	if o.json {
		report.OK = err == nil
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		err = errors.Join(err, encoder.Encode(report))
	}
	return err
}

func (o *doctorOptions) consent(cmd *cobra.Command) error {
	if o.yes {
		return nil
	}
	if in, ok := cmd.InOrStdin().(*os.File); !ok || !isatty.IsTerminal(in.Fd()) {
		return errors.New("nothing was spent: there is no terminal to ask on; add --yes to agree")
	}
	fmt.Fprint(cmd.ErrOrStderr(), "Go on? [y/N] ")
	if !agrees(cmd.Context(), cmd.InOrStdin()) {
		return errors.New("nothing was spent: the live check was declined")
	}
	return nil
}

// agrees reads one answer. An interrupt is a no, and does not wait for the line to end.
func agrees(ctx context.Context, in io.Reader) bool {
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n') // No answer is a no.
		answer <- tenants.Canonical(line)
	}()
	select {
	case line := <-answer:
		return line == "y" || line == "yes"
	case <-ctx.Done():
		return false
	}
}
