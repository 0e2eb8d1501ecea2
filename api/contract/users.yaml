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

components:
  schemas:
    Role:
      type: string
      enum: [admin, member]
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
    User:
      type: object
      required: [id, name, role, key, created_at]
      properties:
        id: { type: string, format: uuid }
        name: { type: string }
        role: { $ref: "#/components/schemas/Role" }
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
      required: [tenant, name, role, key, token_id, token_expires_at]
      properties:
        tenant: { type: string }
        name: { type: string }
        role: { $ref: "#/components/schemas/Role" }
        key: { $ref: "#/components/schemas/KeySource" }
        token_id: { type: string, format: uuid }
        token_expires_at: { type: string, format: date-time }
