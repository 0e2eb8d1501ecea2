paths:
  /admin/v1/audit:
    get:
      operationId: listAudit
      summary: List changes, newest first
      description: A member sees the changes that they made, those that concern them, and those of the reranker.
      x-access: member
      parameters:
        - { name: actor, in: query, description: The user who made the change., schema: { type: string } }
        - { name: user, in: query, description: The user whom it concerns., schema: { type: string } }
        - { name: operation, in: query, description: An operationId such as createToken., schema: { type: string } }
        - { name: since, in: query, description: A UTC date or an RFC 3339 time; inclusive., schema: { type: string } }
        - { name: until, in: query, description: A UTC date or an RFC 3339 time; exclusive., schema: { type: string } }
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/AuditPage" } } }
        default: { $ref: "#/components/responses/Failure" }

components:
  schemas:
    AuditEntry:
      type: object
      required: [id, at, actor, operation, target, user, details]
      properties:
        id: { type: string, format: uuid }
        at: { type: string, format: date-time }
        actor: { type: string, description: Empty if the gateway or its command line acted. }
        token_id: { type: string, format: uuid, description: The token that the actor used. }
        operation: { type: string }
        target: { type: string, description: The path of what was changed. }
        user: { type: string, description: The user whom the change concerns; may be empty. }
        details:
          type: object
          description: The fields of the request, without any text that could be a secret.
          additionalProperties: { x-go-type: json.RawMessage }
    AuditPage:
      type: object
      required: [entries]
      properties:
        entries: { type: array, items: { $ref: "#/components/schemas/AuditEntry" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
