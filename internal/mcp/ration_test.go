package mcp

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
)

func TestEachUserHasARationOfCalls(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := &Server{rations: newRations()}
		release := make(chan struct{})
		handler := s.handle(tool{run: func(c *call, _ context.Context) (string, error) {
			if c.Query == "slow" {
				<-release
			}
			return "answered", nil
		}})
		ask := func(user, query string) string {
			ctx := context.WithValue(t.Context(), ownerKey{}, pleat.Owner{Tenant: "team", User: user})
			result, err := handler(ctx, &sdk.CallToolRequest{Params: &sdk.CallToolParamsRaw{Arguments: []byte(`{"query":"` + query + `"}`)}})
			require.NoError(t, err)
			text, ok := result.Content[0].(*sdk.TextContent)
			require.True(t, ok)
			assert.Equal(t, text.Text != "answered", result.IsError)
			return text.Text
		}

		for range callsAtOnce {
			go ask("member-a", "slow")
		}
		synctest.Wait()
		assert.Contains(t, ask("member-a", ""), "32 calls of Pleat's tools running")
		assert.Equal(t, "answered", ask("member-b", ""))
		close(release)
		synctest.Wait()

		for range callsPerMinute - callsAtOnce {
			require.Equal(t, "answered", ask("member-a", ""))
		}
		for range 2 * callsAtOnce { // A refusal holds no place.
			assert.Contains(t, ask("member-a", ""), "over 600 calls")
		}
		assert.Equal(t, "answered", ask("member-b", ""))
		time.Sleep(time.Second)
		assert.Equal(t, "answered", ask("member-a", ""))
	})
}
