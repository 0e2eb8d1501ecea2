openapi: 3.0.3
info:
  title: Pleat admin API
  version: "1"
  license: { name: MIT }
  description: |
    Manages the users, tokens, upstream keys, settings, reranker and threads of the caller's tenant. It
    returns sizes and tool names, never the content of a conversation or an upstream key.

    Each operation declares who may call it in `x-access`, and the server enforces that value:

    - `operator`: the admins who also manage tenants. Anyone else gets 403.
    - `admin`: the tenant's admins. A member gets 403.
    - `self`: an admin, or the user whom the path names. Anyone else gets 404.
    - `member`: every user. A member reaches only what is their own; anything else is 404.

    Every operation but a GET is written to the audit log, in the transaction of its change.
    `x-audit: public` shows the row to every user of the tenant. `x-audit: apart` is for an operation
    that changes nothing and may take long: its row is written first, and it holds no transaction.

    Request bodies are JSON of at most 64 KiB, whatever their `Content-Type`. An empty body counts
    as `{}`, and unknown fields are refused.
servers:
  - url: http://127.0.0.1:8787
security:
  - bearer: []
  - apiKey: []

components:
  securitySchemes:
    bearer: { type: http, scheme: bearer, bearerFormat: JWT }
    apiKey: { type: apiKey, in: header, name: x-api-key }

  parameters:
    UserName: { name: name, in: path, required: true, schema: { type: string } }
    ThreadID:
      { name: id, in: path, required: true, description: "The `thread` of a request's note, or a unique prefix of 4 characters or more.", schema: { type: string } }
    Cursor: { name: cursor, in: query, description: The `next_cursor` of the page before., schema: { type: string } }
    Limit: { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 100 } }

  responses:
    Failure:
      description: An error, in the envelope of the Messages API.
      content: { application/json: { schema: { $ref: "#/components/schemas/Error" } } }
    ThreadState:
      description: The thread as of its last request, and what waits for the next one.
      content: { application/json: { schema: { $ref: "#/components/schemas/ThreadDetail" } } }

  schemas:
    Error:
      type: object
      required: [type, error]
      properties:
        type: { type: string, example: error }
        error:
          type: object
          required: [type, message]
          properties:
            type: { type: string, example: invalid_request_error }
            message: { type: string, description: Starts with the field at fault if there is one. }

    NextCursor:
      type: string
      description: Absent on the last page.
      x-go-type-skip-optional-pointer: true
