paths:
  /admin/v1/threads:
    get:
      operationId: listThreads
      summary: List threads
      x-access: member
      parameters:
        - { name: user, in: query, description: Only this user's threads., schema: { type: string } }
        - { name: model, in: query, description: "Only threads whose model has this in its name, in either letter case.", schema: { type: string } }
        - { name: since, in: query, description: Only threads that were active at this time or later., schema: { type: string, format: date-time } }
        - { name: source, in: query, description: "Only threads whose `source` begins with this, in either letter case.", schema: { type: string } }
        - { name: subagents, in: query, description: Whether threads that have a `parent` are listed., schema: { type: boolean, default: true } }
        - { name: prompts, in: query, description: "Adds `prompt` to the caller's own threads, at one more query for each.", schema: { type: boolean, default: false } }
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/ThreadPage" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/threads/{id}:
    parameters:
      - $ref: "#/components/parameters/ThreadID"
    get:
      operationId: getThread
      summary: Show a thread's turns
      x-access: member
      responses:
        "200": { $ref: "#/components/responses/ThreadState" }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: deleteThread
      summary: Delete what the gateway keeps of a thread
      x-access: member
      responses:
        "204": { description: Deleted. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/threads/{id}/fold:
    parameters:
      - $ref: "#/components/parameters/ThreadID"
    post:
      operationId: foldThread
      summary: Fold a thread from its next request on
      description: Holds in every mode. A turn that does not exist, or pins that cannot fit the window, get 422.
      x-access: member
      requestBody:
        content: { application/json: { schema: { $ref: "#/components/schemas/Fold" } } }
      responses:
        "200": { $ref: "#/components/responses/ThreadState" }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/threads/{id}/pins/{turn}:
    parameters:
      - $ref: "#/components/parameters/ThreadID"
      - { name: turn, in: path, required: true, schema: { type: integer, minimum: 0 } }
    put:
      operationId: pinTurn
      summary: Send a turn whole, even if it was folded
      description: A turn that does not exist, or pins that cannot fit the window, get 422.
      x-access: member
      responses:
        "200": { $ref: "#/components/responses/ThreadState" }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: releaseTurn
      summary: Release a pinned turn
      x-access: member
      responses:
        "200": { $ref: "#/components/responses/ThreadState" }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/threads/{id}/reset:
    parameters:
      - $ref: "#/components/parameters/ThreadID"
    post:
      operationId: resetThread
      summary: Undo all folds and pins, as far as the window allows
      x-access: member
      responses:
        "200": { $ref: "#/components/responses/ThreadState" }
        default: { $ref: "#/components/responses/Failure" }

components:
  schemas:
    Thread:
      type: object
      required: [id, user, source, created_at, updated_at, model, turn_count, cut_turn, pinned, original, estimate, window]
      properties:
        id: { type: string }
        user: { type: string }
        source: { type: string, description: The id under which the client knows the conversation; may be empty. }
        parent: { type: string, description: "For a subagent of a Claude Code session, the session's thread.", x-go-type-skip-optional-pointer: true }
        marker: { type: string, description: "For the owner, what to type in a prompt in order to continue the thread.", x-go-type-skip-optional-pointer: true }
        prompt: { type: string, description: "For the owner, in a list with `prompts`: the start of the first prompt, if it is in the archive.", x-go-type-skip-optional-pointer: true }
        created_at: { type: string, format: date-time }
        updated_at: { type: string, format: date-time }
        model: { type: string }
        turn_count: { type: integer }
        cut_turn: { type: integer, description: Turns before this one are folded unless pinned. }
        pinned: { type: array, items: { type: integer } }
        original: { type: integer, description: Estimated tokens of the client's last request. }
        estimate: { type: integer, description: Estimated tokens of that request as sent upstream. }
        window: { type: integer, description: The model's context window; 0 if unknown. }
    ThreadPage:
      type: object
      required: [threads]
      properties:
        threads: { type: array, items: { $ref: "#/components/schemas/Thread" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
    ThreadDetail:
      allOf:
        - $ref: "#/components/schemas/Thread"
        - type: object
          required: [turns, pending]
          properties:
            turns: { type: array, items: { $ref: "#/components/schemas/Turn" } }
            pending: { type: array, items: { $ref: "#/components/schemas/Pending" } }
    Turn:
      type: object
      required: [turn, at, state, steps, tokens, tools]
      properties:
        turn: { type: integer }
        at: { type: string, format: date-time, description: When the gateway first saw the turn. }
        state:
          type: string
          enum: [compacted, omitted, folded, partly_folded, pinned, whole, live]
        steps: { type: integer }
        tokens: { type: integer, description: Estimated size as the client sends it. }
        tools: { type: array, items: { $ref: "#/components/schemas/ToolCount" } }
    ToolCount:
      type: object
      required: [name, calls]
      properties:
        name: { type: string }
        calls: { type: integer }
    Pending:
      type: object
      description: A change that waits for the thread's next request.
      required: [kind, turns]
      properties:
        kind: { type: string, enum: [fold, pin, release, reset] }
        at: { $ref: "#/components/schemas/FoldPoint" }
        turns: { type: array, items: { type: integer }, description: The turns to pin or release. }
    Fold:
      type: object
      additionalProperties: false
      properties:
        at: { $ref: "#/components/schemas/FoldPoint" }
        pin: { type: array, items: { type: integer, minimum: 0 }, description: Turns to keep whole., x-go-type-skip-optional-pointer: true }
    FoldPoint:
      description: Everything before this turn is folded. `latest`, the default, is all that the thread's next request has finished with.
      x-go-type: TurnOrLatest
      oneOf:
        - { type: integer, minimum: 0 }
        - { type: string, pattern: "^(latest|[0-9]+)$" }
