package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// environment looks up a variable. An empty value counts as unset. The gateway never asks for
// ANTHROPIC_* variables: on a teammate's machine they point at the gateway itself.
type environment func(name string) string

// variableOf returns the variable that stands in for a flag.
func variableOf(flag string) string {
	return "GATEWAY_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// applyTo gives each flag that is not on the command line the value of its variable.
func (env environment) applyTo(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := variableOf(flag.Name)
		value := tenants.Trim(env(name))
		if flag.Changed || value == "" || flag.Name == "help" {
			return
		}
		if flag.Value.Type() == "bool" {
			value = strings.ToLower(value)
		}
		if err := flag.Value.Set(value); err != nil {
			errs = append(errs, fmt.Errorf("%s is not a valid %s: %w", name, flag.Value.Type(), err))
		}
	})
	return errors.Join(errs...)
}

// secret returns the value of a variable, or the content of the file that its _FILE twin names.
func (env environment) secret(name string) (string, error) {
	value, path := tenants.Trim(env(name)), tenants.Trim(env(name+"_FILE"))
	if path == "" {
		return value, nil
	}
	if value != "" {
		return "", fmt.Errorf("%[1]s and %[1]s_FILE are both set; keep one", name)
	}
	content, err := os.ReadFile(path) //nolint:gosec // The operator names the file.
	if err != nil {
		// Without the path, which may be the secret in the wrong variable.
		return "", fmt.Errorf("read the file that %s_FILE names: %w", name, errors.Unwrap(err))
	}
	if value = tenants.Trim(string(content)); value == "" {
		return "", fmt.Errorf("%s_FILE names an empty file, %s", name, path)
	}
	return value, nil
}

// dataDir returns the absolute path of the data folder, given the flag's value.
func (env environment) dataDir(dir string) (string, error) {
	dir = tenants.Trim(dir)
	if dir == "" {
		dir = "~/.local/share/pleat"
		if base := env("XDG_DATA_HOME"); filepath.IsAbs(base) {
			dir = filepath.Join(base, "pleat")
		}
	}
	dir, ok := env.expandHome(dir)
	if !ok {
		return "", errors.New("HOME is not set, so name a data folder with --data-dir or GATEWAY_DATA_DIR")
	}
	return filepath.Abs(dir)
}

// expandHome replaces a leading tilde, which a shell leaves alone in --flag=~/x and in a quoted
// variable. It reports false, and leaves the path as it is, if that needs HOME and there is none.
func (env environment) expandHome(path string) (string, bool) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, true
	}
	home := env("HOME")
	if home == "" {
		return path, false
	}
	return filepath.Join(home, path[1:]), true
}

// priceTable returns the built-in prices under those of the file that --prices names, if any.
func (env environment) priceTable(path string) (prices.Table, error) {
	if path, _ = env.expandHome(tenants.Trim(path)); path == "" {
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
