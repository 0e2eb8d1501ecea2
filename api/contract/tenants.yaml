paths:
  /admin/v1/tenants:
    get:
      operationId: listTenants
      summary: List tenants by name
      x-access: operator
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/TenantPage" } } }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: createTenant
      summary: Add a tenant and its first admin
      description: A name that is taken gets 409.
      x-access: operator
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewTenant" } } }
      responses:
        "201":
          description: The tenant, and a token of its first admin. No later call shows the JWT.
          content: { application/json: { schema: { $ref: "#/components/schemas/CreatedTenant" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/tenants/{name}:
    delete:
      operationId: deleteTenant
      summary: Delete a tenant with all that it holds, for good
      description: The caller's own tenant gets 409.
      x-access: operator
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
        - { name: confirm, in: query, description: The tenant's name again. Without it the call gets 422., schema: { type: string } }
      responses:
        "204": { description: Its access has ended and its keys are gone. The rest is being deleted in the background. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/export:
    get:
      operationId: exportTenant
      summary: Export the tenant, without keys or content
      x-access: admin
      x-audit: apart
      responses:
        "200":
          description: One snapshot as JSON lines of `{"table","row"}`. The last line is `{"end":true,"rows":N}`.
          content: { application/x-ndjson: { schema: { type: string, format: binary } } }
        default: { $ref: "#/components/responses/Failure" }

components:
  schemas:
    NewTenant:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: { type: string, description: Follows the rules for a user's name. }
        admin: { type: string, default: admin, description: The name of its first admin. }
    Tenant:
      type: object
      required: [id, name, users, created_at]
      properties:
        id: { type: string, format: uuid }
        name: { type: string }
        users: { type: integer, format: int64 }
        created_at: { type: string, format: date-time }
    CreatedTenant:
      type: object
      required: [id, name, admin, token, token_id, expires_at]
      properties:
        id: { type: string, format: uuid }
        name: { type: string }
        admin: { type: string }
        token: { type: string, description: The admin's JWT. }
        token_id: { type: string, format: uuid }
        expires_at: { type: string, format: date-time }
    TenantPage:
      type: object
      required: [tenants]
      properties:
        tenants: { type: array, items: { $ref: "#/components/schemas/Tenant" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
