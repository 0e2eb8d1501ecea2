paths:
  /admin/v1/me:
    get:
      operationId: getMe
      summary: Show who the token belongs to
      x-access: member
      responses:
        "200":
          description: The caller.
          content: { application/json: { schema: { $ref: "#/components/schemas/Me" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/users:
    get:
      operationId: listUsers
      summary: List users by name
      x-access: admin
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/UserPage" } } }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: createUser
      summary: Add a user
      description: A name that is taken gets 409.
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewUser" } } }
      responses:
        "201":
          description: The new user.
          content: { application/json: { schema: { $ref: "#/components/schemas/User" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/users/{name}:
    parameters:
      - $ref: "#/components/parameters/UserName"
    get:
      operationId: getUser
      summary: Show a user
      x-access: self
      responses:
        "200":
          description: The user.
          content: { application/json: { schema: { $ref: "#/components/schemas/User" } } }
        default: { $ref: "#/components/responses/Failure" }
    patch:
      operationId: updateUser
      summary: Change a user's role, or disable them
      description: Taking away the last enabled admin or operator gets 409.
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/UserChange" } } }
      responses:
        "200":
          description: The user.
          content: { application/json: { schema: { $ref: "#/components/schemas/User" } } }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: deleteUser
      summary: Delete a user with their tokens, key and threads
      description: Their usage and audit rows stay. The last enabled admin or operator gets 409.
      x-access: admin
      responses:
        "204": { description: Deleted. }
        default: { $ref: "#/components/responses/Failure" }

components:
  schemas:
    Role:
      type: string
      enum: [admin, member]
    UserKind:
      type: string
      enum: [person, service]
    UserChange:
      type: object
      additionalProperties: false
      properties:
        role: { $ref: "#/components/schemas/Role" }
        disabled: { type: boolean, description: A disabled user's tokens are refused until they are enabled again. }
        operator: { type: boolean, description: Only an operator may set it. Granting it revokes the user's tokens. }
    NewUser:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name:
          type: string
          description: Up to 128 letters, digits and `. _ - + @`, starting with a letter or digit. Stored in lower case.
        role:
          allOf: [{ $ref: "#/components/schemas/Role" }]
          default: member
        kind:
          allOf: [{ $ref: "#/components/schemas/UserKind" }]
          default: person
    User:
      type: object
      required: [id, name, role, kind, disabled, operator, key, created_at]
      properties:
        id: { type: string, format: uuid }
        name: { type: string }
        role: { $ref: "#/components/schemas/Role" }
        kind: { $ref: "#/components/schemas/UserKind" }
        disabled: { type: boolean }
        operator: { type: boolean }
        sso: { type: boolean, description: Single sign-on made this user., x-go-type-skip-optional-pointer: true }
        key: { $ref: "#/components/schemas/KeySource" }
        created_at: { type: string, format: date-time }
    UserPage:
      type: object
      required: [users]
      properties:
        users: { type: array, items: { $ref: "#/components/schemas/User" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
    Me:
      type: object
      required: [tenant, name, role, operator, key, token_id, token_expires_at]
      properties:
        tenant: { type: string }
        name: { type: string }
        role: { $ref: "#/components/schemas/Role" }
        key: { $ref: "#/components/schemas/KeySource" }
        operator: { type: boolean }
        token_id: { type: string, format: uuid }
        token_expires_at: { type: string, format: date-time }
        sign_in_id: { type: string, format: uuid, description: The sign-in with which the token ends. }
        warning: { $ref: "#/components/schemas/ExpiryWarning" }
