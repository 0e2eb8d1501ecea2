package api_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/api"
)

func TestEveryOperationHasAnAccessRule(t *testing.T) {
	t.Parallel()
	operations, err := api.Operations()
	require.NoError(t, err)
	var listed, generated []string
	for _, op := range operations {
		listed = append(listed, op.ID)
		assert.Contains(t, []api.Access{api.AccessOperator, api.AccessAdmin, api.AccessSelf, api.AccessMember}, op.Access, op.ID)
		assert.Contains(t, []api.Audit{"", api.AuditPublic, api.AuditApart}, op.Audit, op.ID)
		if strings.Contains(op.Path, "/users/{name}") {
			assert.NotEqual(t, api.AccessMember, op.Access, "%s acts on a user", op.ID)
		}
	}
	for method := range reflect.TypeFor[api.StrictServerInterface]().Methods() {
		generated = append(generated, method.Name)
	}
	assert.ElementsMatch(t, generated, listed)
}

func TestTurnOrLatest(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]api.TurnOrLatest{`3`: 3, `0`: 0, `" 3 "`: 3, `"latest"`: api.Latest, `" Latest"`: api.Latest} {
		var got api.TurnOrLatest
		require.NoError(t, json.Unmarshal([]byte(text), &got), text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{`-1`, `"-1"`, `1.5`, `""`, `"last"`, `true`, `[3]`, `99999999999999999999`} {
		require.ErrorIs(t, json.Unmarshal([]byte(text), new(api.TurnOrLatest)), api.ErrNotATurn, text)
	}
}

func FuzzTurnOrLatest(f *testing.F) {
	f.Add(`"latest"`)
	f.Add(`12`)
	f.Fuzz(func(t *testing.T, text string) {
		var first, second api.TurnOrLatest
		if first.UnmarshalJSON([]byte(text)) != nil {
			return
		}
		encoded, err := json.Marshal(first)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(encoded, &second))
		assert.Equal(t, first, second)
	})
}
