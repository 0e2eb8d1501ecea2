package main

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/pflag"

	"github.com/pleat-gateway/pleat/internal/tenants"
)

type logOptions struct{ level, format string }

func (o *logOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.level, "log-level", "info", "debug, info, warn or error")
	flags.StringVar(&o.format, "log-format", "text", "text or json")
}

func (o *logOptions) logger(w io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(tenants.Trim(o.level))) != nil {
		return nil, fmt.Errorf("--log-level: %q is not one of debug, info, warn, error", o.level)
	}
	options := &slog.HandlerOptions{Level: level}
	switch tenants.Canonical(o.format) {
	case "text":
		return slog.New(slog.NewTextHandler(w, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return nil, fmt.Errorf("--log-format: %q is not one of text, json", o.format)
}
