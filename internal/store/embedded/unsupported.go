//go:build !unix

package embedded

import (
	"context"
	"errors"
	"log/slog"
)

var errUnsupported = errors.New("the embedded database needs Linux or macOS: " +
	"run Postgres yourself and pass --database-url")

func start(context.Context, string, *slog.Logger, bool) (*Server, error) { return nil, errUnsupported }

func findURL(string) (string, error) { return "", errUnsupported }
