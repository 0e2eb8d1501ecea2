paths:
  /admin/v1/threads/{id}/folds:
    parameters:
      - $ref: "#/components/parameters/ThreadID"
    get:
      operationId: listFolds
      summary: List a thread's folds, oldest first
      description: For the owner and those with whom the thread is shared. Anybody else gets 404, admins too.
      x-access: member
      responses:
        "200":
          description: All of them.
          content: { application/json: { schema: { $ref: "#/components/schemas/FoldList" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/threads/{id}/folds/{fold}:
    parameters:
      - $ref: "#/components/parameters/ThreadID"
    get:
      operationId: getFold
      summary: Show the exact detail of a fold or a turn
      description: For the owner and those with whom the thread is shared. Anybody else gets 404, admins too. The thread does not change.
      x-access: member
      parameters:
        - { name: fold, in: path, required: true, description: "An id from the list of folds, an excerpt or a transcript; or `t` and the number of a turn.", schema: { type: string } }
      responses:
        "200":
          description: The detail.
          content: { application/json: { schema: { $ref: "#/components/schemas/FoldDetail" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/threads/{id}/search:
    parameters:
      - $ref: "#/components/parameters/ThreadID"
    get:
      operationId: searchThread
      summary: Find the excerpts of a thread that best match some words
      description: For the owner and those with whom the thread is shared. Anybody else gets 404, admins too.
      x-access: member
      parameters:
        - { name: q, in: query, description: Up to 2000 bytes. No words match nothing., schema: { type: string } }
      responses:
        "200":
          description: The excerpts, best first.
          content: { application/json: { schema: { $ref: "#/components/schemas/ExcerptList" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/threads/{id}/transcript:
    parameters:
      - $ref: "#/components/parameters/ThreadID"
    get:
      operationId: getTranscript
      summary: Render a thread as files
      description: For the owner and those with whom the thread is shared. Anybody else gets 404, admins too. Only the owner gets the subagents.
      x-access: member
      parameters:
        - { name: format, in: query, description: "`markdown`, `xml` or `jsonl`.", schema: { type: string, default: markdown } }
      responses:
        "200":
          description: The files.
          content: { application/json: { schema: { $ref: "#/components/schemas/Transcript" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/threads/{id}/sent:
    parameters:
      - $ref: "#/components/parameters/ThreadID"
    get:
      operationId: getLastSent
      summary: Show the body of the thread's last main request, as it went upstream
      description: For the owner alone. It is rebuilt from the archive, so cache markers may differ.
      x-access: member
      responses:
        "200":
          description: A request of the Messages API.
          content: { application/json: { schema: { type: object } } }
        default: { $ref: "#/components/responses/Failure" }

components:
  schemas:
    FoldList:
      type: object
      required: [thread, folds]
      properties:
        thread: { type: string }
        folds: { type: array, items: { $ref: "#/components/schemas/FoldInfo" } }
    FoldInfo:
      type: object
      required: [id, turn, state, tokens, relevance, summary, files]
      properties:
        id: { type: string }
        turn: { type: integer }
        state: { type: string, description: "`folded`, `unfolded`, `pinned`, `omitted` or `compacted`." }
        tokens: { type: integer, description: Estimated size of the detail. }
        relevance: { type: number, format: double, description: "To the latest prompt, from 0 to 1." }
        summary: { type: string }
        files: { type: array, items: { type: string } }
    FoldDetail:
      type: object
      required: [thread, text]
      properties:
        thread: { type: string }
        text: { type: string }
    ExcerptList:
      type: object
      required: [thread, excerpts]
      properties:
        thread: { type: string }
        excerpts: { type: array, items: { $ref: "#/components/schemas/Excerpt" } }
    Excerpt:
      type: object
      required: [fold, source, score, text]
      properties:
        fold: { type: string, description: The id of the fold or the turn that holds it. }
        source: { type: string, description: "What it is from, such as a tool call." }
        score: { type: number, format: double }
        text: { type: string }
    Transcript:
      type: object
      required: [thread, files]
      properties:
        thread: { type: string }
        files: { type: array, items: { $ref: "#/components/schemas/TranscriptFile" } }
    TranscriptFile:
      type: object
      required: [name, text]
      properties:
        name: { type: string, description: A file name without folders. }
        text: { type: string }
