paths:
  /admin/v1/usage:
    get:
      operationId: getUsage
      summary: Report tokens, cost and savings
      description: Days come in order, and other rows dearest first. Without dates it covers this month, or all of a thread.
      x-access: member
      parameters:
        - &usageBy { name: by, in: query, description: "`day` (the default), `user`, `key`, `model`, `mode` or `thread`.", schema: { type: string } }
        - &usagePeriod { name: period, in: query, description: "Sets both ends: a day, a month, or the last days as in `7d`.", schema: { type: string } }
        - &usageFrom { name: from, in: query, description: "The first day or month, in UTC: `2027-01-02`, `2027-01`, `2 Jan 2027`, `yesterday`, `last month`, `7d`.", schema: { type: string } }
        - &usageTo { name: to, in: query, description: "The last day or month, which is included.", schema: { type: string } }
        - &usageUser { name: user, in: query, description: "Only this user, who may have been deleted.", schema: { type: string } }
        - &usageThread { name: thread, in: query, description: Only this thread., schema: { type: string } }
        - &usageModel { name: model, in: query, description: "Only this model, as requests name it.", schema: { type: string } }
        - &usageKey { name: key, in: query, description: "Only the upstream key with this id, or the pool's key with this label.", schema: { type: string } }
        - &usageMode { name: mode, in: query, description: Only this mode., schema: { type: string } }
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page of rows, and the total of all.
          content: { application/json: { schema: { $ref: "#/components/schemas/UsageReport" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/usage.csv:
    get:
      operationId: exportUsage
      summary: Report tokens, cost and savings as CSV, every row at once
      x-access: member
      parameters: [*usageBy, *usagePeriod, *usageFrom, *usageTo, *usageUser, *usageThread, *usageModel, *usageKey, *usageMode]
      responses:
        "200":
          description: A header and the rows.
          content: { text/csv: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/usage/calls:
    get:
      operationId: listCalls
      summary: List upstream calls with their notes, newest first
      description: "`from` and `to` also take a time, such as `2027-01-02T14:30:00Z`."
      x-access: member
      parameters:
        - { name: request_id, in: query, description: The API's `request-id` header., schema: { type: string } }
        - *usagePeriod
        - *usageFrom
        - *usageTo
        - *usageUser
        - *usageThread
        - *usageModel
        - *usageKey
        - *usageMode
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/CallPage" } } }
        default: { $ref: "#/components/responses/Failure" }

components:
  schemas:
    TokenCounts:
      type: object
      required: [input, cache_read, cache_write_5m, cache_write_1h, output]
      properties:
        input: { type: integer, description: Prompt tokens that were neither read from the cache nor written to it. }
        cache_read: { type: integer }
        cache_write_5m: { type: integer }
        cache_write_1h: { type: integer }
        output: { type: integer }
    UsageRow:
      type: object
      required: [group, calls, failed_calls, estimated_calls, unpriced_calls, tokens, cache_hit_rate, dollars, saved, would_save]
      properties:
        group: { type: string, description: "The day, user's name, key id, model, mode or thread id. Empty for the total, and for calls that have none." }
        user: { type: string, description: The owner of a thread., x-go-type-skip-optional-pointer: true }
        label: { type: string, description: "A key's label in the pool, or `own key of NAME`. Absent once the key is removed or replaced.", x-go-type-skip-optional-pointer: true }
        calls: { type: integer }
        failed_calls: { type: integer, description: Calls that got an error status or no reply. }
        estimated_calls: { type: integer, description: Calls that ended before the API had reported all their tokens. }
        unpriced_calls: { type: integer, description: Calls for which the price table lacked a price. }
        tokens: { $ref: "#/components/schemas/TokenCounts" }
        cache_hit_rate: { type: number, format: double, description: The share of prompt tokens that were read from the cache. }
        dollars: { type: number, format: double }
        saved: { type: number, format: double, description: "Estimated dollars saved, net of cache rewrites and of the gateway's own calls." }
        would_save: { type: number, format: double, description: Estimated dollars that mode `auto` would have saved on calls in mode `observe`. }
    UsageReport:
      type: object
      required: [by, to, rows, total]
      properties:
        by: { type: string }
        from: { type: string, description: The first day; absent if there is no such bound., x-go-type-skip-optional-pointer: true }
        to: { type: string, description: The last day. }
        rows: { type: array, items: { $ref: "#/components/schemas/UsageRow" } }
        total: { $ref: "#/components/schemas/UsageRow" }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
    Call:
      type: object
      required: [started_at, duration_ms, user, thread, purpose, key, shared_key, model, mode, status, request_id, tokens,
        input_estimated, output_estimated, price, price_known, dollars, saved, would_save, note]
      properties:
        started_at: { type: string, format: date-time }
        duration_ms: { type: integer }
        user: { type: string }
        thread: { type: string }
        purpose: { type: string, description: "`messages`, `count_tokens` or `other` for a client's call; `window`, `rerank` or `librarian` for the gateway's own." }
        key: { type: string, description: The id of the upstream key. }
        shared_key: { type: boolean, description: The key is the team's. }
        model: { type: string, description: Cut to 128 bytes. }
        mode: { type: string }
        status: { type: integer, description: The API's; 0 if no reply came. }
        request_id: { type: string }
        tokens: { $ref: "#/components/schemas/TokenCounts" }
        input_estimated: { type: boolean }
        output_estimated: { type: boolean }
        price:
          type: object
          description: Dollars for a million tokens of each class, for `model` at standard speed in any region.
          additionalProperties: { type: number, format: double }
        price_known: { type: boolean, description: False if the price table lacked a price that the call needed. }
        charges:
          type: array
          description: The items of `dollars`. Absent where that is just `tokens` at `price`.
          items: { $ref: "#/components/schemas/Charge" }
          x-go-type-skip-optional-pointer: true
        dollars: { type: number, format: double }
        saved: { type: number, format: double }
        would_save: { type: number, format: double }
        note: { type: object, description: The request's note as it stood at this call., x-go-type: json.RawMessage }
    Charge:
      type: object
      required: [kind, model, tokens, factor, requests, dollars, unpriced]
      properties:
        kind: { type: string, description: "The type of an entry of the API's `usage.iterations`, or a server tool such as `web_search`." }
        model: { type: string, description: Empty for a server tool. }
        tokens: { $ref: "#/components/schemas/TokenCounts" }
        factor: { type: number, format: double, description: What fast mode and the region multiply the model's price by; 0 for a server tool. }
        requests: { type: integer, description: Those of a server tool. }
        dollars: { type: number, format: double }
        unpriced: { type: boolean, description: The price table lacked a price for this item. }
    CallPage:
      type: object
      required: [calls]
      properties:
        calls: { type: array, items: { $ref: "#/components/schemas/Call" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
