package audit_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/audit"
)

func TestDetailsKeepOnlyTextThatIsKnownToBeHarmless(t *testing.T) {
	t.Parallel()
	var d audit.Details
	d.Set("role", "by the handler")
	require.NoError(t, d.Describe(
		json.RawMessage(`{"api_key":"sk-1","role":"admin","keep":3,"mode":null,"label":"a\u0000","models":["m"],
			"endpoint":"https://u:sk-2@host","new":{"list":["sk-3",true],"name":"n"}}`),
		json.RawMessage(`{"id":"7","token":"jwt"}`)))
	got, err := json.Marshal(d)
	require.NoError(t, err)
	assert.JSONEq(t, `{"api_key":"(hidden)","role":"by the handler","keep":3,"mode":null,"label":"(hidden)","models":["m"],
		"endpoint":"(hidden)","new":{"list":["(hidden)",true],"name":"n"},"id":"7"}`, string(got))
}
