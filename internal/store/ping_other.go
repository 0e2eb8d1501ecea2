//go:build !unix

package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// shouldPing is pgxpool's own rule, for systems on which a socket cannot be peeked at.
func shouldPing(_ context.Context, idle pgxpool.ShouldPingParams) bool {
	return idle.IdleDuration > time.Second
}
