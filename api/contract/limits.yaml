paths:
  /admin/v1/limits:
    get:
      operationId: getTenantLimits
      summary: Show the limits on the tenant as a whole
      x-access: admin
      responses:
        "200":
          description: The limits in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Limits" } } }
        default: { $ref: "#/components/responses/Failure" }
    put:
      operationId: updateTenantLimits
      summary: Change the limits on the tenant as a whole
      description: Fields left out keep their value, and `null` lifts a limit.
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/LimitsChange" } } }
      responses:
        "200":
          description: The limits in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Limits" } } }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: deleteTenantLimits
      summary: Lift the limits on the tenant as a whole
      x-access: admin
      responses:
        "204": { description: There are none. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/limits/default:
    get:
      operationId: getDefaultLimits
      summary: Show the limits that a new user starts with
      x-access: admin
      responses:
        "200":
          description: The limits in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Limits" } } }
        default: { $ref: "#/components/responses/Failure" }
    put:
      operationId: updateDefaultLimits
      summary: Change the limits that a new user starts with
      description: Fields left out keep their value, and `null` lifts a limit. Existing users keep theirs.
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/LimitsChange" } } }
      responses:
        "200":
          description: The limits in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Limits" } } }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: deleteDefaultLimits
      summary: Lift the limits that a new user starts with
      x-access: admin
      responses:
        "204": { description: There are none. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/users/{name}/limits:
    parameters:
      - $ref: "#/components/parameters/UserName"
    get:
      operationId: getUserLimits
      summary: Show a user's limits
      x-access: self
      responses:
        "200":
          description: The limits in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Limits" } } }
        default: { $ref: "#/components/responses/Failure" }
    put:
      operationId: updateUserLimits
      summary: Change a user's limits
      description: Fields left out keep their value, and `null` lifts a limit.
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/LimitsChange" } } }
      responses:
        "200":
          description: The limits in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Limits" } } }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: deleteUserLimits
      summary: Lift a user's limits
      x-access: admin
      responses:
        "204": { description: There are none. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/limits/users:
    get:
      operationId: listUserLimits
      summary: List the users who have limits, by name
      x-access: admin
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/LimitsPage" } } }
        default: { $ref: "#/components/responses/Failure" }

components:
  schemas:
    LimitState:
      type: string
      description: "`warning` from 80% of a limit on, and `reached` from 100%."
      enum: [ok, warning, reached]
    LimitUse:
      type: object
      required: [limit, cap, used, state, resets_at]
      properties:
        limit: { type: string, description: "`daily_dollars`, `monthly_dollars` or `requests_per_minute`." }
        cap: { type: number, format: double }
        used: { type: number, format: double, description: Requests include those that replicas hold ready. }
        state: { $ref: "#/components/schemas/LimitState" }
        resets_at: { type: string, format: date-time }
    Limits:
      type: object
      description: A limit that is absent does not apply.
      required: [state, use]
      properties:
        user: { type: string, x-go-type-skip-optional-pointer: true }
        daily_dollars: { type: number, format: double }
        monthly_dollars: { type: number, format: double }
        requests_per_minute: { type: integer, format: int64 }
        models: { type: array, items: { type: string }, x-go-type-skip-optional-pointer: true }
        state: { $ref: "#/components/schemas/LimitState" }
        tenant_state: { $ref: "#/components/schemas/LimitState" }
        use: { type: array, items: { $ref: "#/components/schemas/LimitUse" } }
    LimitsPage:
      type: object
      required: [limits]
      properties:
        limits: { type: array, items: { $ref: "#/components/schemas/Limits" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
    LimitsChange:
      type: object
      additionalProperties: false
      description: "`user`, `state`, `tenant_state` and `use` are ignored, so that the reply of a GET can be edited and sent back."
      properties:
        daily_dollars: { type: number, format: double, nullable: true, minimum: 0, description: Spend in one UTC day. }
        monthly_dollars: { type: number, format: double, nullable: true, minimum: 0, description: Spend in one UTC month. }
        requests_per_minute: { type: integer, format: int64, nullable: true, minimum: 1, maximum: 1000000000 }
        models:
          type: array
          nullable: true
          items: { type: string }
          description: The models allowed. An id covers its dated versions, and one that ends in `*` all that start so.
        user: { type: string }
        state: { type: string }
        tenant_state: { type: string }
        use: { type: array, items: { $ref: "#/components/schemas/LimitUse" } }
