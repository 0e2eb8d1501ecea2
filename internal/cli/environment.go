package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pleat-gateway/pleat/internal/login"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// DefaultListen is where a gateway listens unless told otherwise.
const DefaultListen = "127.0.0.1:8787"

// ownVariable annotates a flag whose variable is not named after the flag alone.
const ownVariable = "variable"

// Environment looks up a variable. An empty value counts as unset. The gateway never asks for
// ANTHROPIC_* variables: on a teammate's machine they point at the gateway itself.
type Environment func(name string) string

// VariableOf returns the variable that stands in for a flag.
func VariableOf(flag string) string {
	return "GATEWAY_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// ApplyTo gives each flag that is not on the command line the value of its variable.
func (env Environment) ApplyTo(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := VariableOf(flag.Name)
		if own := flag.Annotations[ownVariable]; own != nil {
			name = own[0]
		}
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

// Secret returns the value of a variable, or the content of the file that its _FILE twin names.
func (env Environment) Secret(name string) (string, error) {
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
	if value = tenants.Trim(textOf(content)); value == "" {
		return "", fmt.Errorf("%s_FILE names an empty file, %s", name, path)
	}
	return value, nil
}

// DataDir returns the absolute path of the data folder, given the flag's value.
func (env Environment) DataDir(dir string) (string, error) {
	dir = tenants.Trim(dir)
	if dir == "" {
		dir = "~/.local/share/pleat"
		if base := env("XDG_DATA_HOME"); filepath.IsAbs(base) {
			dir = filepath.Join(base, "pleat")
		}
	}
	dir, ok := env.ExpandHome(dir)
	if !ok {
		return "", errors.New("HOME is not set, so name a data folder with --data-dir or GATEWAY_DATA_DIR")
	}
	return filepath.Abs(dir)
}

// ExpandHome replaces a leading tilde, which a shell leaves alone in --flag=~/x and in a quoted
// variable. It reports false, and leaves the path as it is, if that needs HOME and there is none.
func (env Environment) ExpandHome(path string) (string, bool) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, true
	}
	home := env("HOME")
	if home == "" {
		return path, false
	}
	return filepath.Join(home, path[1:]), true
}

// ListenAddress reads a bare port as one on loopback. An empty address would mean any port on
// every interface, so it is the default one.
func ListenAddress(address string) string {
	address = tenants.Trim(address)
	if address == "" {
		return DefaultListen
	}
	if _, err := strconv.ParseUint(address, 10, 16); err == nil {
		return net.JoinHostPort("127.0.0.1", address)
	}
	return address
}

// userPath returns an absolute path, in which ~ is the home folder on Windows too.
func (env Environment) userPath(path string) (string, error) {
	withHome := Environment(func(name string) string { return cmp.Or(env(name), env("USERPROFILE")) })
	expanded, ok := withHome.ExpandHome(path)
	if !ok {
		return "", fmt.Errorf("HOME is not set, so %s cannot be found", path)
	}
	return filepath.Abs(expanded)
}

// logins returns the user's credentials, given the value of --config-dir.
func (env Environment) logins(dir string) (login.Store, error) {
	if base := env("XDG_CONFIG_HOME"); tenants.Trim(dir) == "" && filepath.IsAbs(base) {
		dir = filepath.Join(base, "pleat")
	}
	dir, err := env.userPath(cmp.Or(tenants.Trim(dir), "~/.config/pleat"))
	return login.Store{Dir: dir}, err
}
