package main

import (
	"fmt"
	"os"

	"github.com/pleat-gateway/pleat/internal/cli"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// environment adds to cli.Environment what only the commands of this package read.
type environment cli.Environment

func (env environment) secret(name string) (string, error) { return cli.Environment(env).Secret(name) }

func (env environment) dataDir(dir string) (string, error) { return cli.Environment(env).DataDir(dir) }

// priceTable returns the built-in prices under those of the file that --prices names, if any.
func (env environment) priceTable(path string) (prices.Table, error) {
	if path, _ = cli.Environment(env).ExpandHome(tenants.Trim(path)); path == "" {
		return prices.Default(), nil
	}
	content, err := os.ReadFile(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return nil, fmt.Errorf("--prices: %w", err)
	}
	table, err := prices.Parse(content)
	if err != nil {
		return nil, fmt.Errorf("--prices %s: %w", path, err)
	}
	return table, nil
}
