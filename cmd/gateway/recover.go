package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pleat-gateway/pleat/internal/gateway"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// databaseOptions lead a command to a gateway's database, past its API.
type databaseOptions struct{ dataDir, databaseURL string }

func (o *databaseOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.dataDir, "data-dir", "", "the gateway's data folder (default ~/.local/share/pleat)")
	flags.StringVar(&o.databaseURL, "database-url", "", "URL of its external Postgres (default: the embedded one)")
}

func (o *databaseOptions) config(env environment, flags *pflag.FlagSet) (gateway.Config, error) {
	config := gateway.Config{DatabaseURL: tenants.Trim(o.databaseURL)}
	var errs [3]error
	config.Secret, errs[0] = env.secret("GATEWAY_SECRET")
	if !flags.Changed("database-url") {
		config.DatabaseURL, errs[1] = env.secret("GATEWAY_DATABASE_URL")
	}
	if config.DatabaseURL == "" {
		config.DataDir, errs[2] = env.dataDir(o.dataDir)
	}
	return config, errors.Join(errs[:]...)
}

func newRecover(env environment) *cobra.Command {
	var database databaseOptions
	var tenant, user string
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Get an admin's token back, with the database and the secret",
		Long: `Print a new token for an admin. Run it with the database and GATEWAY_SECRET of "gateway serve",
which may be running. The audit log records it.

The user is created, enabled and made an admin as needed, and in tenant "default" an operator.
If that changes the user, their other tokens are revoked.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := database.config(env, cmd.Flags())
			if err != nil {
				return err
			}
			grant, err := gateway.Recover(cmd.Context(), config, tenant, user)
			if err != nil {
				return err
			}
			cmd.PrintErrf("A token for %s, valid until %s:\n", grant.Holder.Name, grant.Token.Expires.UTC().Format(time.DateOnly))
			_, err = fmt.Fprintln(cmd.OutOrStdout(), grant.JWT)
			return err
		},
	}
	database.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&tenant, "tenant", "default", "the tenant to get into")
	cmd.Flags().StringVar(&user, "user", "admin", "the user who gets the token")
	return cmd
}
