paths:
  /admin/v1/settings:
    get:
      operationId: getSettings
      summary: Show the tenant's settings
      x-access: member
      responses:
        "200":
          description: The settings in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Settings" } } }
        default: { $ref: "#/components/responses/Failure" }
    put:
      operationId: updateSettings
      summary: Change the tenant's settings
      description: Fields left out keep their value, and `null` restores the default.
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/SettingsChange" } } }
      responses:
        "200":
          description: The settings in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Settings" } } }
        default: { $ref: "#/components/responses/Failure" }

components:
  schemas:
    Mode:
      type: string
      enum: [auto, observe, rolling, compact, "off"]
    Settings:
      type: object
      required: [mode, keep, budget, turn_cap, compact_at, client_compact_at, keep_turns, mid_turn, overridden]
      properties:
        mode: { $ref: "#/components/schemas/Mode" }
        keep: { type: integer, description: Turns that `rolling` keeps whole; the running one counts. }
        budget: { type: integer, description: Tokens of older turns that `rolling` lets gather before it folds them. }
        turn_cap: { type: integer, description: Tokens above which `rolling` folds a finished turn despite `keep`. }
        compact_at: { type: number, format: double, description: Share of the context window at which every folding mode cuts. }
        client_compact_at: { type: integer, description: Prompt size at which Claude Code compacts by itself. }
        keep_turns: { type: integer, description: Cap on folded turns; 0 means none. }
        mid_turn: { type: boolean, description: Allow cuts inside a running turn before the limit forces one. }
        overridden:
          type: array
          items: { type: string }
          description: The settings that an admin chose. The others follow the gateway's defaults.
    SettingsChange:
      type: object
      additionalProperties: false
      properties:
        mode: { type: string, nullable: true }
        keep: { type: integer, nullable: true, minimum: 0 }
        budget: { type: integer, nullable: true, minimum: 0 }
        turn_cap: { type: integer, nullable: true, minimum: 1 }
        compact_at: { type: number, format: double, nullable: true, minimum: 0, exclusiveMinimum: true, maximum: 1 }
        client_compact_at: { type: integer, nullable: true, minimum: 1 }
        keep_turns: { type: integer, nullable: true, minimum: 0 }
        mid_turn: { type: boolean, nullable: true }
        overridden:
          type: array
          items: { type: string }
          description: Ignored, so that the reply of a GET can be edited and sent back.
