package main

import (
	"errors"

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
