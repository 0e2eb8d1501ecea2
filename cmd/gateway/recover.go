package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pleat-gateway/pleat/internal/gateway"
)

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
