paths:
  /admin/v1/users/{name}/key:
    parameters:
      - $ref: "#/components/parameters/UserName"
    put:
      operationId: setUserKey
      summary: Set a user's own upstream key
      x-access: self
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewKey" } } }
      responses:
        "204": { description: Stored. }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: deleteUserKey
      summary: Delete a user's own key, which returns them to the team's
      x-access: self
      responses:
        "204": { description: The user has no key of their own. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/key:
    put:
      operationId: setTeamKey
      summary: Set the team's upstream key
      description: Adds or replaces the pool's key that is labelled `default`.
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewKey" } } }
      responses:
        "204": { description: Stored. }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: deleteTeamKey
      summary: Delete the team's key
      description: Removes the pool's key that is labelled `default`, and leaves the others.
      x-access: admin
      responses:
        "204": { description: The pool has no such key. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/keys:
    get:
      operationId: listPoolKeys
      summary: List the team's pool of keys, oldest first
      description: A pool holds at most 32 keys, so the list has one page.
      x-access: admin
      responses:
        "200":
          description: The pool.
          content: { application/json: { schema: { $ref: "#/components/schemas/Pool" } } }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: addPoolKey
      summary: Add a key to the team's pool
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewPoolKey" } } }
      responses:
        "201":
          description: The key.
          content: { application/json: { schema: { $ref: "#/components/schemas/PoolKey" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/keys/{id}:
    delete:
      operationId: removePoolKey
      summary: Remove a key from the team's pool
      x-access: admin
      parameters:
        - { name: id, in: path, required: true, description: The key's id or label., schema: { type: string } }
      responses:
        "204": { description: Removed. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/key-fallback:
    get:
      operationId: getKeyFallback
      summary: Show whether the pool serves a user whose own key is refused
      x-access: member
      responses:
        "200":
          description: The rule in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/KeyFallback" } } }
        default: { $ref: "#/components/responses/Failure" }
    put:
      operationId: setKeyFallback
      summary: Allow or forbid the pool to serve a user whose own key is refused
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/KeyFallback" } } }
      responses:
        "200":
          description: The rule in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/KeyFallback" } } }
        default: { $ref: "#/components/responses/Failure" }

components:
  schemas:
    KeySource:
      type: string
      description: Which upstream key the user's requests go under.
      enum: [own, team, none]
    NewKey:
      type: object
      additionalProperties: false
      required: [api_key]
      properties:
        api_key: { type: string, description: An Anthropic API key. }
    NewPoolKey:
      type: object
      additionalProperties: false
      required: [api_key]
      properties:
        api_key: { type: string, description: An Anthropic API key. }
        label:
          type: string
          description: Up to 32 letters, digits and `. _ - + @`, unique in the pool. The default is like `key-2`.
          x-go-type-skip-optional-pointer: true
    PoolKey:
      type: object
      required: [id, label, last_four, set_at]
      properties:
        id: { type: string, format: uuid, description: Names the key in notes and usage. It changes when the secret does. }
        label: { type: string }
        last_four: { type: string, description: Empty for a very short or a damaged key. }
        set_at: { type: string, format: date-time }
    Pool:
      type: object
      required: [keys]
      properties:
        keys: { type: array, items: { $ref: "#/components/schemas/PoolKey" } }
    KeyFallback:
      type: object
      additionalProperties: false
      required: [allowed]
      properties:
        allowed: { type: boolean, description: False until an admin allows it. }
