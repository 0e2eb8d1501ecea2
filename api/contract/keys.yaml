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
      x-access: admin
      responses:
        "204": { description: The team has no key. }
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
