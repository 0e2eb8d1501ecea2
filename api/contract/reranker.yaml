paths:
  /admin/v1/reranker:
    get:
      operationId: getReranker
      summary: Show which reranker gets the tenant's prompts and excerpts
      x-access: member
      responses:
        "200":
          description: The reranker in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Reranker" } } }
        default: { $ref: "#/components/responses/Failure" }
    put:
      operationId: setReranker
      summary: Replace the tenant's reranker
      description: Fields left out take their default, except the key.
      x-access: admin
      x-audit: public
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewReranker" } } }
      responses:
        "200":
          description: The reranker in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/Reranker" } } }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: deleteReranker
      summary: Turn reranking off and delete its key
      x-access: admin
      x-audit: public
      responses:
        "204": { description: Reranking is off. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/reranker/test:
    post:
      operationId: testReranker
      summary: Have the reranker order three made-up excerpts
      description: Without a reranker it gets 409.
      x-access: admin
      x-audit: apart
      responses:
        "200":
          description: How the call went, well or not.
          content: { application/json: { schema: { $ref: "#/components/schemas/RerankerTest" } } }
        default: { $ref: "#/components/responses/Failure" }

components:
  schemas:
    RerankerProvider:
      type: string
      enum: [jev, cohere, voyage, jina, claude, "off"]
    Reranker:
      type: object
      required: [provider, has_key]
      properties:
        provider: { $ref: "#/components/schemas/RerankerProvider" }
        model: { type: string, x-go-type-skip-optional-pointer: true }
        endpoint:
          type: string
          description: Where the text goes. Absent for `claude`, which uses the gateway's upstream.
          x-go-type-skip-optional-pointer: true
        has_key: { type: boolean }
        timeout_ms: { type: integer, x-go-type-skip-optional-pointer: true }
        candidates: { type: integer, x-go-type-skip-optional-pointer: true }
        updated_by: { type: string, description: The admin who chose it., x-go-type-skip-optional-pointer: true }
        updated_at: { type: string, format: date-time }
    NewReranker:
      type: object
      additionalProperties: false
      description: "`has_key`, `updated_by` and `updated_at` are ignored, so that the reply of a GET can be edited and sent back."
      required: [provider]
      properties:
        provider: { type: string, description: A RerankerProvider. }
        model: { type: string, description: The default depends on the provider., x-go-type-skip-optional-pointer: true }
        endpoint:
          type: string
          description: A URL on a provider's own host or on one that the operator allows. The default is the provider's.
          x-go-type-skip-optional-pointer: true
        api_key:
          type: string
          description: >-
            Never shown again. Left out, the stored key stays, which gets 422 if the provider or the
            endpoint changes. Empty means none.
        timeout_ms: { type: integer, minimum: 100, maximum: 20000, default: 4000 }
        candidates: { type: integer, minimum: 2, maximum: 100, default: 30, description: How many of the best excerpts it orders. }
        has_key: { type: boolean }
        updated_by: { type: string }
        updated_at: { type: string }
    RerankerTest:
      type: object
      required: [ok, duration_ms]
      properties:
        ok: { type: boolean, description: A usable order came back in time. }
        duration_ms: { type: integer }
        order:
          type: array
          items: { type: integer }
          description: The excerpts, best first. A good reranker puts 2 first.
          x-go-type-skip-optional-pointer: true
        error: { type: string, description: Why it failed., x-go-type-skip-optional-pointer: true }
