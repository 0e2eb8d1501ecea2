// Package api holds the contract of Pleat's admin API, openapi.yaml, and the types, client and
// gin server interface that oapi-codegen generates from it.
package api

import (
	"cmp"
	_ "embed" // For the contract.
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
)

//go:embed openapi.yaml
var contract string

// Access is an operation's x-access: who may call it.
type Access string

// The access rules.
const (
	// AccessOperator admits the admins who also manage tenants.
	AccessOperator Access = "operator"
	// AccessAdmin admits the tenant's admins.
	AccessAdmin Access = "admin"
	// AccessSelf admits admins, and the user whom the path names.
	AccessSelf Access = "self"
	// AccessMember admits every user; a member reaches only what is their own.
	AccessMember Access = "member"
)

// Audit is an operation's x-audit. Without one, a GET is not audited, and any other operation is
// audited in the transaction of its change.
type Audit string

// The ways to audit.
const (
	// AuditPublic shows the row to every user of the tenant.
	AuditPublic Audit = "public"
	// AuditApart writes the row first and holds no transaction, for an operation that changes nothing.
	AuditApart Audit = "apart"
)

// Operation is one operation of the contract.
type Operation struct {
	// ID is the operation's method in StrictServerInterface and ClientInterface.
	ID     string `yaml:"operationId"`
	Access Access `yaml:"x-access"`
	Audit  Audit  `yaml:"x-audit"`
	// Method is in upper case, and Path has its parameters in braces.
	Method, Path string `yaml:"-"`
}

// Operations lists the contract's operations, by ID.
func Operations() ([]Operation, error) {
	var document struct {
		Paths map[string]struct{ Get, Put, Post, Patch, Delete *Operation }
	}
	if err := yaml.Unmarshal([]byte(contract), &document); err != nil {
		return nil, fmt.Errorf("read openapi.yaml: %w", err)
	}
	var operations []Operation
	for path, item := range document.Paths {
		for method, op := range map[string]*Operation{
			"GET": item.Get, "PUT": item.Put, "POST": item.Post, "PATCH": item.Patch, "DELETE": item.Delete,
		} {
			if op != nil && op.ID != "" {
				operations = append(operations, Operation{
					ID: strings.ToUpper(op.ID[:1]) + op.ID[1:], Access: op.Access, Audit: op.Audit, Method: method, Path: path,
				})
			}
		}
	}
	slices.SortFunc(operations, func(a, b Operation) int { return cmp.Compare(a.ID, b.ID) })
	return operations, nil
}
