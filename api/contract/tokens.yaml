paths:
  /admin/v1/users/{name}/tokens:
    parameters:
      - $ref: "#/components/parameters/UserName"
    get:
      operationId: listTokens
      summary: List a user's tokens, newest first
      x-access: self
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/TokenPage" } } }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: createToken
      summary: Mint a token
      description: >-
        A token that a member mints expires no later than the token or sign-in that they called with.
        So does one that an admin of single sign-on mints, unless it is for a service account.
      x-access: self
      requestBody:
        content: { application/json: { schema: { $ref: "#/components/schemas/NewToken" } } }
      responses:
        "201":
          description: The token. No later call shows the JWT.
          content: { application/json: { schema: { $ref: "#/components/schemas/MintedToken" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/expiring-tokens:
    get:
      operationId: listExpiringTokens
      summary: List the service accounts' tokens that expire within 30 days, soonest first
      x-access: admin
      responses:
        "200":
          description: All of them.
          content: { application/json: { schema: { $ref: "#/components/schemas/TokenPage" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/tokens/{id}:
    delete:
      operationId: revokeToken
      summary: Revoke a token
      description: The tokens that its holder minted with it go too, and theirs, except the one that makes this call.
      x-access: member
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
      responses:
        "204": { description: Revoked. }
        default: { $ref: "#/components/responses/Failure" }

components:
  schemas:
    NewToken:
      type: object
      additionalProperties: false
      properties:
        label: { type: string, maxLength: 128, description: What the token is for., x-go-type-skip-optional-pointer: true }
        expires_in:
          { type: integer, format: int64, minimum: 1, maximum: 31536000, description: "Lifetime in seconds; by default 90 days, and 365 for a service account." }
    Token:
      type: object
      required: [id, label, created_by, created_at, expires_at]
      properties:
        id: { type: string, format: uuid }
        label: { type: string }
        created_by: { type: string, description: The user who minted it; empty if no user of the tenant did. }
        parent_id: { type: string, format: uuid, description: "The token that minted it, if revoking that one revokes this one." }
        created_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time }
        revoked_at: { type: string, format: date-time }
        user: { type: string, description: Its holder., x-go-type-skip-optional-pointer: true }
        warning: { $ref: "#/components/schemas/ExpiryWarning" }
    ExpiryWarning:
      type: string
      description: Present while a service account's token has less than 30 days left.
      x-go-type-skip-optional-pointer: true
    MintedToken:
      type: object
      required: [id, token, expires_at]
      properties:
        id: { type: string, format: uuid }
        token: { type: string, description: The JWT. }
        expires_at: { type: string, format: date-time }
    TokenPage:
      type: object
      required: [tokens]
      properties:
        tokens: { type: array, items: { $ref: "#/components/schemas/Token" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
