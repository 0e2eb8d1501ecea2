package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pleat-gateway/pleat/internal/gateway"
)

func newRotateSecret(env environment) *cobra.Command {
	var database databaseOptions
	cmd := &cobra.Command{
		Use:   "rotate-secret",
		Short: "Replace GATEWAY_SECRET, keeping keys, content and tokens",
		Long: `Replace the secret that protects the database's keys. Give the present one in GATEWAY_SECRET and
the new one in GATEWAY_NEW_SECRET, or name files in their _FILE twins. A secret that the gateway
generated into its data folder needs neither, and is replaced there.

Upstream keys, content and tokens stay valid. Running replicas go on working, and need the new
secret at their next start. Backups made earlier still need the old one.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := database.config(env, cmd.Flags())
			if err != nil {
				return err
			}
			next, err := env.secret("GATEWAY_NEW_SECRET")
			if err != nil {
				return err
			}
			path, err := gateway.RotateSecret(cmd.Context(), config, next)
			if err != nil {
				return err
			}
			advice := "Set GATEWAY_SECRET to the new one on every replica before its next start."
			if path != "" {
				advice = "The new one is in " + path + "; back it up."
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "The secret is replaced, and tokens stay valid.", advice)
			return err
		},
	}
	database.addFlags(cmd.Flags())
	return cmd
}
