paths:
  /admin/v1/invites:
    get:
      operationId: listInvites
      summary: List invites, newest first
      x-access: admin
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/InvitePage" } } }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: createInvite
      summary: Invite a person to sign in once, and add them if they are new
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewInvite" } } }
      responses:
        "201":
          description: The invite. No later call shows its code.
          content: { application/json: { schema: { $ref: "#/components/schemas/MintedInvite" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/invites/{id}:
    delete:
      operationId: deleteInvite
      summary: Withdraw an invite
      description: A sign-in that came from it goes on.
      x-access: admin
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
      responses:
        "204": { description: Withdrawn. }
        default: { $ref: "#/components/responses/Failure" }

components:
  schemas:
    NewInvite:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: { type: string, description: A new or an existing user. }
        role: { $ref: "#/components/schemas/Role" }
        expires_in:
          { type: integer, format: int64, minimum: 1, maximum: 2592000, default: 604800, description: Lifetime in seconds. }
    MintedInvite:
      type: object
      required: [id, invite, user, expires_at]
      properties:
        id: { type: string, format: uuid }
        invite: { type: string, description: The code. }
        user: { type: string }
        expires_at: { type: string, format: date-time }
    Invite:
      type: object
      required: [id, user, created_by, created_at, expires_at]
      properties:
        id: { type: string, format: uuid }
        user: { type: string }
        created_by: { type: string }
        created_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time }
        used_at: { type: string, format: date-time }
    InvitePage:
      type: object
      required: [invites]
      properties:
        invites: { type: array, items: { $ref: "#/components/schemas/Invite" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
