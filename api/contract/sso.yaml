paths:
  /admin/v1/sso:
    get:
      operationId: getSso
      summary: Show the tenant's identity provider, and the redirect URL to register with it
      x-access: admin
      responses:
        "200":
          description: The settings, without the secret.
          content: { application/json: { schema: { $ref: "#/components/schemas/Sso" } } }
        default: { $ref: "#/components/responses/Failure" }
    put:
      operationId: setSso
      summary: Replace the tenant's identity provider
      description: Another issuer or client id ends the sign-ins and tokens that came from the old one. Any change ends the tokens that were minted with the provider's own JWTs.
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewSso" } } }
      responses:
        "200":
          description: The settings, without the secret.
          content: { application/json: { schema: { $ref: "#/components/schemas/Sso" } } }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: deleteSso
      summary: Turn single sign-on off, and end its sign-ins and tokens
      x-access: admin
      responses:
        "204": { description: Single sign-on is off. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/sso/test:
    post:
      operationId: testSso
      summary: Fetch the provider's discovery document and check its URLs
      x-access: admin
      x-audit: apart
      responses:
        "200":
          description: The result.
          content: { application/json: { schema: { $ref: "#/components/schemas/SsoTest" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/sign-ins:
    get:
      operationId: listSignIns
      summary: List sign-ins, newest first
      x-access: member
      parameters:
        - { name: user, in: query, description: Only this user's., schema: { type: string } }
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/SignInPage" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/sign-ins/{id}:
    delete:
      operationId: endSignIn
      summary: End a sign-in, with its tokens
      x-access: member
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
      responses:
        "204": { description: Ended. }
        default: { $ref: "#/components/responses/Failure" }

components:
  schemas:
    SsoList: { type: array, items: { type: string }, x-go-type-skip-optional-pointer: true }
    SsoText: { type: string, x-go-type-skip-optional-pointer: true }
    NewSso:
      type: object
      additionalProperties: false
      required: [issuer, client_id]
      description: At least one allowed group or domain is required. A claim's name may be a path with dots.
      properties:
        issuer: { type: string, description: The URL exactly as the provider spells it. }
        client_id: { type: string, description: Also the audience of the provider's JWTs. }
        client_secret: { type: string, writeOnly: true, description: Absent keeps the stored one; empty means none. }
        allowed_groups: { $ref: "#/components/schemas/SsoList" }
        allowed_domains: { $ref: "#/components/schemas/SsoList" }
        admin_groups: { $ref: "#/components/schemas/SsoList" }
        name_claim: { $ref: "#/components/schemas/SsoText" }
        email_claim: { $ref: "#/components/schemas/SsoText" }
        groups_claim: { $ref: "#/components/schemas/SsoText" }
        scopes: { $ref: "#/components/schemas/SsoList" }
    Sso:
      type: object
      required: [enabled, redirect_url, has_client_secret]
      properties:
        enabled: { type: boolean }
        redirect_url: { type: string, description: "What to register with the provider. It is the tenant's own, and is known before single sign-on is set up." }
        issuer: { $ref: "#/components/schemas/SsoText" }
        client_id: { $ref: "#/components/schemas/SsoText" }
        has_client_secret: { type: boolean }
        allowed_groups: { $ref: "#/components/schemas/SsoList" }
        allowed_domains: { $ref: "#/components/schemas/SsoList" }
        admin_groups: { $ref: "#/components/schemas/SsoList" }
        name_claim: { $ref: "#/components/schemas/SsoText" }
        email_claim: { $ref: "#/components/schemas/SsoText" }
        groups_claim: { $ref: "#/components/schemas/SsoText" }
        scopes: { $ref: "#/components/schemas/SsoList" }
        updated_by: { $ref: "#/components/schemas/SsoText" }
        updated_at: { type: string, format: date-time }
    SsoTest:
      type: object
      required: [ok]
      properties:
        ok: { type: boolean }
        error: { $ref: "#/components/schemas/SsoText" }
    SignIn:
      type: object
      required: [id, user, method, client, created_at, renewed_at, expires_at]
      properties:
        id: { type: string, format: uuid }
        user: { type: string }
        method: { type: string, description: "`sso` or `invite`." }
        client: { type: string, description: What the client said it is. }
        created_at: { type: string, format: date-time }
        renewed_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time }
        ended_at: { type: string, format: date-time }
        end_reason: { type: string, x-go-type-skip-optional-pointer: true }
    SignInPage:
      type: object
      required: [sign_ins]
      properties:
        sign_ins: { type: array, items: { $ref: "#/components/schemas/SignIn" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
