package server

import (
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// forward serves /v1: it lets through a caller who has a key and is within their limits.
func (s *server) forward(c *gin.Context) {
	caller, ok := s.authenticate(c)
	if !ok {
		return
	}
	if caller.Key == tenants.KeyNone {
		pleat.WriteError(c.Writer, http.StatusForbidden, fmt.Sprintf(
			`Pleat has no Anthropic API key for %[1]s. Add your own with PUT /admin/v1/users/%[1]s/key {"api_key":"..."}, `+
				`or have an admin set the team's with PUT /admin/v1/key or GATEWAY_UPSTREAM_KEY.`, caller.Name))
		return
	}
	allowModel, refused := s.Limits.Admit(c.Request, caller.UserRef)
	if refused != nil {
		refused.Write(c.Writer)
		return
	}
	admitted := caller.Caller
	admitted.AllowModel = allowModel
	s.Engine.Forward(c.Writer, c.Request, admitted)
}
