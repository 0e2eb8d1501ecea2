package server

import (
	"github.com/gin-gonic/gin"

	"github.com/pleat-gateway/pleat/internal/mcp"
)

// serveMCP serves /mcp. It calls no upstream, so it needs no key, and has limits of its own.
func (s *server) serveMCP() gin.HandlerFunc {
	tools := mcp.New(s.Engine, s.Logger)
	return func(c *gin.Context) {
		if caller, ok := s.authenticate(c); ok {
			tools.Serve(c.Writer, c.Request, caller.Caller.Owner)
		}
	}
}
