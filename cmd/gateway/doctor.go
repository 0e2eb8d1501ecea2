package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pleat-gateway/pleat/internal/cli"
	"github.com/pleat-gateway/pleat/internal/doctor"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

type doctorOptions struct {
	remote          cli.RemoteOptions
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

The token comes from --token-file, GATEWAY_TOKEN, your sign-in or, for a loopback URL, admin.token.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd, env) },
	}
	flags := cmd.Flags()
	o.remote.AddFlags(flags)
	flags.StringVar(&o.model, "model", doctor.DefaultModel, "model to check")
	flags.BoolVar(&o.live, "live", false, "also hold a short conversation, which costs money")
	flags.BoolVarP(&o.yes, "yes", "y", false, "with --live, spend without asking")
	flags.BoolVar(&o.json, "json", false, "print one JSON object")
	return cmd
}

func (o *doctorOptions) run(cmd *cobra.Command, env environment) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	r, err := o.remote.Connect(cli.Environment(env))
	if err != nil {
		return err
	}
	d := &doctor.Doctor{
		URL: r.URL, Loopback: r.Loopback, HTTP: r, Admin: r.Admin, NoToken: r.NoToken, Model: tenants.Canonical(o.model),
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
	if err := cli.Confirm(cmd, "Go on?"); err != nil {
		return fmt.Errorf("nothing was spent: %w", err)
	}
	return nil
}
