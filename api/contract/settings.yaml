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

  /admin/v1/users/{name}/settings:
    parameters:
      - $ref: "#/components/parameters/UserName"
    get:
      operationId: getUserSettings
      summary: Show a user's settings, and where each comes from
      x-access: self
      responses:
        "200":
          description: The settings in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Settings" } } }
        default: { $ref: "#/components/responses/Failure" }
    put:
      operationId: updateUserSettings
      summary: Change a user's settings
      description: Fields left out keep their value, and `null` returns one to the tenant's.
      x-access: self
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/SettingsChange" } } }
      responses:
        "200":
          description: The settings in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Settings" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/threads/{id}/settings:
    parameters:
      - $ref: "#/components/parameters/ThreadID"
    get:
      operationId: getThreadSettings
      summary: Show a thread's settings, and where each comes from
      x-access: member
      responses:
        "200":
          description: The settings in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Settings" } } }
        default: { $ref: "#/components/responses/Failure" }
    put:
      operationId: updateThreadSettings
      summary: Change a thread's settings
      description: Fields left out keep their value, and `null` returns one to the user's.
      x-access: member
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
      required: [mode, keep, budget, turn_cap, compact_at, client_compact_at, keep_turns, mid_turn, archive, librarian, librarian_model,
        unfold_score, unfold_max, unfold_share, unfold_tokens, paused, origins, overridden]
      properties:
        mode: { $ref: "#/components/schemas/Mode" }
        keep: { type: integer, description: Turns that `rolling` keeps whole; the running one counts. }
        budget: { type: integer, description: Tokens of older turns that `rolling` lets gather before it folds them. }
        turn_cap: { type: integer, description: Tokens above which `rolling` folds a finished turn despite `keep`. }
        compact_at: { type: number, format: double, description: Share of the context window at which every folding mode cuts. }
        client_compact_at: { type: integer, description: Prompt size at which Claude Code compacts by itself. }
        keep_turns: { type: integer, description: Cap on folded turns; 0 means none. }
        mid_turn: { type: boolean, description: Allow cuts inside a running turn before the limit forces one. }
        archive: { type: boolean, description: "Keep the messages of threads. Once a tenant or a user has turned it off, no layer below turns it on." }
        librarian: { type: boolean, description: "Have a small model score the folds at each cut, under the user's key." }
        librarian_model: { type: string }
        unfold_score: { type: number, format: double, description: Score from which the librarian unfolds a fold. }
        unfold_max: { type: integer, description: Most folds that the librarian unfolds. }
        unfold_share: { type: number, format: double, description: Share of the context window that they may fill. }
        unfold_tokens: { type: integer, description: Tokens that they may hold. }
        paused: { type: boolean, description: "The tenant has stopped all new automatic edits, so `mode` is `off` at every layer." }
        origins:
          type: object
          description: Where each setting's value comes from.
          additionalProperties: { $ref: "#/components/schemas/SettingOrigin" }
        overridden:
          type: array
          items: { type: string }
          description: The settings chosen at this layer. The others follow the layer above, or the gateway's defaults.
    SettingOrigin:
      type: string
      description: Each wins over those before it, but none turns `archive` back on. Only `mode` can be `paused`.
      enum: [default, tenant, user, thread, paused]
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
        archive: { type: boolean, nullable: true }
        librarian: { type: boolean, nullable: true }
        librarian_model: { type: string, nullable: true, minLength: 1, maxLength: 200 }
        unfold_score: { type: number, format: double, nullable: true, minimum: 0, maximum: 1 }
        unfold_max: { type: integer, nullable: true, minimum: 0 }
        unfold_share: { type: number, format: double, nullable: true, minimum: 0, maximum: 1 }
        unfold_tokens: { type: integer, nullable: true, minimum: 0 }
        paused:
          type: boolean
          nullable: true
          description: Only for the tenant. Stops all new automatic edits, whatever users and threads have chosen.
        origins:
          type: object
          additionalProperties: { type: string }
          description: Not stored. In a reply that is sent back, it keeps the `off` of a pause from being stored as the mode.
        overridden:
          type: array
          items: { type: string }
          description: Ignored, so that the reply of a GET can be edited and sent back.
