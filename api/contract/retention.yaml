paths:
  /admin/v1/retention:
    get:
      operationId: getRetention
      summary: Show how long the tenant's threads, calls and audit rows are kept
      x-access: member
      responses:
        "200":
          description: The retention in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Retention" } } }
        default: { $ref: "#/components/responses/Failure" }
    put:
      operationId: updateRetention
      summary: Change how long the tenant's threads, calls and audit rows are kept
      description: Fields left out keep their value, and `null` restores the default. The next sweep applies them to all that is stored.
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/RetentionChange" } } }
      x-access: admin
      responses:
        "200":
          description: The retention in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Retention" } } }
        default: { $ref: "#/components/responses/Failure" }

components:
  schemas:
    Retention:
      type: object
      required: [idle_days, archive_days, call_days, audit_days]
      properties:
        idle_days: { type: integer, description: Days without a request after which a thread is deleted. }
        archive_days: { type: integer, description: Days after which an archived message is deleted even if its thread lives on. }
        call_days: { type: integer, description: Days after which a single call is deleted. Reports keep its sums. }
        audit_days: { type: integer, description: Days after which a row of the audit log is deleted. }
    RetentionChange:
      type: object
      additionalProperties: false
      properties:
        idle_days: { type: integer, nullable: true, minimum: 1, maximum: 36500 }
        archive_days: { type: integer, nullable: true, minimum: 1, maximum: 36500 }
        call_days: { type: integer, nullable: true, minimum: 1, maximum: 36500 }
        audit_days: { type: integer, nullable: true, minimum: 365, maximum: 36500 }
