# Code generated from api/contract by scripts/generate. DO NOT EDIT.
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

paths:
  /admin/v1/audit:
    get:
      operationId: listAudit
      summary: List changes, newest first
      description: A member sees the changes that they made, those that concern them, and those of the reranker.
      x-access: member
      parameters:
        - { name: actor, in: query, description: The user who made the change., schema: { type: string } }
        - { name: user, in: query, description: The user whom it concerns., schema: { type: string } }
        - { name: operation, in: query, description: An operationId such as createToken., schema: { type: string } }
        - { name: since, in: query, description: A UTC date or an RFC 3339 time; inclusive., schema: { type: string } }
        - { name: until, in: query, description: A UTC date or an RFC 3339 time; exclusive., schema: { type: string } }
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/AuditPage" } } }
        default: { $ref: "#/components/responses/Failure" }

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

  /admin/v1/invites:
    get:
      operationId: listInvites
      summary: List invites, newest first
      x-access: admin
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/InvitePage" } } }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: createInvite
      summary: Invite a person to sign in once, and add them if they are new
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewInvite" } } }
      responses:
        "201":
          description: The invite. No later call shows its code.
          content: { application/json: { schema: { $ref: "#/components/schemas/MintedInvite" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/invites/{id}:
    delete:
      operationId: deleteInvite
      summary: Withdraw an invite
      description: A sign-in that came from it goes on.
      x-access: admin
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
      responses:
        "204": { description: Withdrawn. }
        default: { $ref: "#/components/responses/Failure" }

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
      description: Adds or replaces the pool's key that is labelled `default`.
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
      description: Removes the pool's key that is labelled `default`, and leaves the others.
      x-access: admin
      responses:
        "204": { description: The pool has no such key. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/keys:
    get:
      operationId: listPoolKeys
      summary: List the team's pool of keys, oldest first
      description: A pool holds at most 32 keys, so the list has one page.
      x-access: admin
      responses:
        "200":
          description: The pool.
          content: { application/json: { schema: { $ref: "#/components/schemas/Pool" } } }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: addPoolKey
      summary: Add a key to the team's pool
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewPoolKey" } } }
      responses:
        "201":
          description: The key.
          content: { application/json: { schema: { $ref: "#/components/schemas/PoolKey" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/keys/{id}:
    delete:
      operationId: removePoolKey
      summary: Remove a key from the team's pool
      x-access: admin
      parameters:
        - { name: id, in: path, required: true, description: The key's id or label., schema: { type: string } }
      responses:
        "204": { description: Removed. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/key-fallback:
    get:
      operationId: getKeyFallback
      summary: Show whether the pool serves a user whose own key is refused
      x-access: member
      responses:
        "200":
          description: The rule in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/KeyFallback" } } }
        default: { $ref: "#/components/responses/Failure" }
    put:
      operationId: setKeyFallback
      summary: Allow or forbid the pool to serve a user whose own key is refused
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/KeyFallback" } } }
      responses:
        "200":
          description: The rule in force.
          content: { application/json: { schema: { $ref: "#/components/schemas/KeyFallback" } } }
        default: { $ref: "#/components/responses/Failure" }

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

  /admin/v1/threads/{id}/shares:
    parameters:
      - $ref: "#/components/parameters/ThreadID"
    get:
      operationId: listShares
      summary: Show who may read a thread
      description: Like the other operations on shares, it is for the thread's owner alone. An admin gets 403.
      x-access: member
      responses:
        "200":
          description: The thread's shares.
          content: { application/json: { schema: { $ref: "#/components/schemas/Shares" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/threads/{id}/shares/teammates/{name}:
    parameters:
      - $ref: "#/components/parameters/ThreadID"
      - $ref: "#/components/parameters/UserName"
    put:
      operationId: shareWithTeammate
      summary: Let a teammate read and continue a thread
      x-access: member
      responses:
        "200":
          description: The thread's shares.
          content: { application/json: { schema: { $ref: "#/components/schemas/Shares" } } }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: unshareWithTeammate
      summary: Take back a teammate's share
      description: A share with the whole tenant still lets them read.
      x-access: member
      responses:
        "200":
          description: The thread's shares.
          content: { application/json: { schema: { $ref: "#/components/schemas/Shares" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/threads/{id}/shares/tenant:
    parameters:
      - $ref: "#/components/parameters/ThreadID"
    put:
      operationId: shareWithTenant
      summary: Let every user of the tenant read and continue a thread
      x-access: member
      responses:
        "200":
          description: The thread's shares.
          content: { application/json: { schema: { $ref: "#/components/schemas/Shares" } } }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: unshareWithTenant
      summary: Take back the tenant's share
      description: Shares with single teammates stay.
      x-access: member
      responses:
        "200":
          description: The thread's shares.
          content: { application/json: { schema: { $ref: "#/components/schemas/Shares" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/shared-threads:
    get:
      operationId: listSharedThreads
      summary: List the threads that others have shared with the caller
      x-access: member
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/ThreadPage" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/sso:
    get:
      operationId: getSso
      summary: Show the tenant's identity provider, and the redirect URL to register with it
      x-access: admin
      responses:
        "200":
          description: The settings, without the secret.
          content: { application/json: { schema: { $ref: "#/components/schemas/Sso" } } }
        default: { $ref: "#/components/responses/Failure" }
    put:
      operationId: setSso
      summary: Replace the tenant's identity provider
      description: Another issuer or client id ends the sign-ins and tokens that came from the old one. Any change ends the tokens that were minted with the provider's own JWTs.
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewSso" } } }
      responses:
        "200":
          description: The settings, without the secret.
          content: { application/json: { schema: { $ref: "#/components/schemas/Sso" } } }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: deleteSso
      summary: Turn single sign-on off, and end its sign-ins and tokens
      x-access: admin
      responses:
        "204": { description: Single sign-on is off. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/sso/test:
    post:
      operationId: testSso
      summary: Fetch the provider's discovery document and check its URLs
      x-access: admin
      x-audit: apart
      responses:
        "200":
          description: The result.
          content: { application/json: { schema: { $ref: "#/components/schemas/SsoTest" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/sign-ins:
    get:
      operationId: listSignIns
      summary: List sign-ins, newest first
      x-access: member
      parameters:
        - { name: user, in: query, description: Only this user's., schema: { type: string } }
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/SignInPage" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/sign-ins/{id}:
    delete:
      operationId: endSignIn
      summary: End a sign-in, with its tokens
      x-access: member
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
      responses:
        "204": { description: Ended. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/tenants:
    get:
      operationId: listTenants
      summary: List tenants by name
      x-access: operator
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/TenantPage" } } }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: createTenant
      summary: Add a tenant and its first admin
      description: A name that is taken gets 409.
      x-access: operator
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewTenant" } } }
      responses:
        "201":
          description: The tenant, and a token of its first admin. No later call shows the JWT.
          content: { application/json: { schema: { $ref: "#/components/schemas/CreatedTenant" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/tenants/{name}:
    delete:
      operationId: deleteTenant
      summary: Delete a tenant with all that it holds, for good
      description: The caller's own tenant gets 409.
      x-access: operator
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
        - { name: confirm, in: query, description: The tenant's name again. Without it the call gets 422., schema: { type: string } }
      responses:
        "204": { description: Its access has ended and its keys are gone. The rest is being deleted in the background. }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/export:
    get:
      operationId: exportTenant
      summary: Export the tenant, without keys or content
      x-access: admin
      x-audit: apart
      responses:
        "200":
          description: One snapshot as JSON lines of `{"table","row"}`. The last line is `{"end":true,"rows":N}`.
          content: { application/x-ndjson: { schema: { type: string, format: binary } } }
        default: { $ref: "#/components/responses/Failure" }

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

  /admin/v1/users/{name}/tokens:
    parameters:
      - $ref: "#/components/parameters/UserName"
    get:
      operationId: listTokens
      summary: List a user's tokens, newest first
      x-access: self
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/TokenPage" } } }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: createToken
      summary: Mint a token
      description: >-
        A token that a member mints expires no later than the token or sign-in that they called with.
        So does one that an admin of single sign-on mints, unless it is for a service account.
      x-access: self
      requestBody:
        content: { application/json: { schema: { $ref: "#/components/schemas/NewToken" } } }
      responses:
        "201":
          description: The token. No later call shows the JWT.
          content: { application/json: { schema: { $ref: "#/components/schemas/MintedToken" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/expiring-tokens:
    get:
      operationId: listExpiringTokens
      summary: List the service accounts' tokens that expire within 30 days, soonest first
      x-access: admin
      responses:
        "200":
          description: All of them.
          content: { application/json: { schema: { $ref: "#/components/schemas/TokenPage" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/tokens/{id}:
    delete:
      operationId: revokeToken
      summary: Revoke a token
      description: The tokens that its holder minted with it go too, and theirs, except the one that makes this call.
      x-access: member
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
      responses:
        "204": { description: Revoked. }
        default: { $ref: "#/components/responses/Failure" }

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

  /admin/v1/me:
    get:
      operationId: getMe
      summary: Show who the token belongs to
      x-access: member
      responses:
        "200":
          description: The caller.
          content: { application/json: { schema: { $ref: "#/components/schemas/Me" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/users:
    get:
      operationId: listUsers
      summary: List users by name
      x-access: admin
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: One page.
          content: { application/json: { schema: { $ref: "#/components/schemas/UserPage" } } }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: createUser
      summary: Add a user
      description: A name that is taken gets 409.
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewUser" } } }
      responses:
        "201":
          description: The new user.
          content: { application/json: { schema: { $ref: "#/components/schemas/User" } } }
        default: { $ref: "#/components/responses/Failure" }

  /admin/v1/users/{name}:
    parameters:
      - $ref: "#/components/parameters/UserName"
    get:
      operationId: getUser
      summary: Show a user
      x-access: self
      responses:
        "200":
          description: The user.
          content: { application/json: { schema: { $ref: "#/components/schemas/User" } } }
        default: { $ref: "#/components/responses/Failure" }
    patch:
      operationId: updateUser
      summary: Change a user's role, or disable them
      description: Taking away the last enabled admin or operator gets 409.
      x-access: admin
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/UserChange" } } }
      responses:
        "200":
          description: The user.
          content: { application/json: { schema: { $ref: "#/components/schemas/User" } } }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: deleteUser
      summary: Delete a user with their tokens, key and threads
      description: Their usage and audit rows stay. The last enabled admin or operator gets 409.
      x-access: admin
      responses:
        "204": { description: Deleted. }
        default: { $ref: "#/components/responses/Failure" }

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
    AuditEntry:
      type: object
      required: [id, at, actor, operation, target, user, details]
      properties:
        id: { type: string, format: uuid }
        at: { type: string, format: date-time }
        actor: { type: string, description: Empty if the gateway or its command line acted. }
        token_id: { type: string, format: uuid, description: The token that the actor used. }
        operation: { type: string }
        target: { type: string, description: The path of what was changed. }
        user: { type: string, description: The user whom the change concerns; may be empty. }
        details:
          type: object
          description: The fields of the request, without any text that could be a secret.
          additionalProperties: { x-go-type: json.RawMessage }
    AuditPage:
      type: object
      required: [entries]
      properties:
        entries: { type: array, items: { $ref: "#/components/schemas/AuditEntry" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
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
    NewInvite:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: { type: string, description: A new or an existing user. }
        role: { $ref: "#/components/schemas/Role" }
        expires_in:
          { type: integer, format: int64, minimum: 1, maximum: 2592000, default: 604800, description: Lifetime in seconds. }
    MintedInvite:
      type: object
      required: [id, invite, user, expires_at]
      properties:
        id: { type: string, format: uuid }
        invite: { type: string, description: The code. }
        user: { type: string }
        expires_at: { type: string, format: date-time }
    Invite:
      type: object
      required: [id, user, created_by, created_at, expires_at]
      properties:
        id: { type: string, format: uuid }
        user: { type: string }
        created_by: { type: string }
        created_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time }
        used_at: { type: string, format: date-time }
    InvitePage:
      type: object
      required: [invites]
      properties:
        invites: { type: array, items: { $ref: "#/components/schemas/Invite" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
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
    NewPoolKey:
      type: object
      additionalProperties: false
      required: [api_key]
      properties:
        api_key: { type: string, description: An Anthropic API key. }
        label:
          type: string
          description: Up to 32 letters, digits and `. _ - + @`, unique in the pool. The default is like `key-2`.
          x-go-type-skip-optional-pointer: true
    PoolKey:
      type: object
      required: [id, label, last_four, set_at]
      properties:
        id: { type: string, format: uuid, description: Names the key in notes and usage. It changes when the secret does. }
        label: { type: string }
        last_four: { type: string, description: Empty for a very short or a damaged key. }
        set_at: { type: string, format: date-time }
    Pool:
      type: object
      required: [keys]
      properties:
        keys: { type: array, items: { $ref: "#/components/schemas/PoolKey" } }
    KeyFallback:
      type: object
      additionalProperties: false
      required: [allowed]
      properties:
        allowed: { type: boolean, description: False until an admin allows it. }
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
    Shares:
      type: object
      required: [tenant, teammates, marker]
      properties:
        tenant: { type: boolean, description: Every user of the tenant may read the thread. }
        teammates: { type: array, items: { type: string } }
        marker: { type: string, description: What a reader types in a prompt to continue the thread. }
    SsoList: { type: array, items: { type: string }, x-go-type-skip-optional-pointer: true }
    SsoText: { type: string, x-go-type-skip-optional-pointer: true }
    NewSso:
      type: object
      additionalProperties: false
      required: [issuer, client_id]
      description: At least one allowed group or domain is required. A claim's name may be a path with dots.
      properties:
        issuer: { type: string, description: The URL exactly as the provider spells it. }
        client_id: { type: string, description: Also the audience of the provider's JWTs. }
        client_secret: { type: string, writeOnly: true, description: Absent keeps the stored one; empty means none. }
        allowed_groups: { $ref: "#/components/schemas/SsoList" }
        allowed_domains: { $ref: "#/components/schemas/SsoList" }
        admin_groups: { $ref: "#/components/schemas/SsoList" }
        name_claim: { $ref: "#/components/schemas/SsoText" }
        email_claim: { $ref: "#/components/schemas/SsoText" }
        groups_claim: { $ref: "#/components/schemas/SsoText" }
        scopes: { $ref: "#/components/schemas/SsoList" }
    Sso:
      type: object
      required: [enabled, redirect_url, has_client_secret]
      properties:
        enabled: { type: boolean }
        redirect_url: { type: string, description: "What to register with the provider. It is the tenant's own, and is known before single sign-on is set up." }
        issuer: { $ref: "#/components/schemas/SsoText" }
        client_id: { $ref: "#/components/schemas/SsoText" }
        has_client_secret: { type: boolean }
        allowed_groups: { $ref: "#/components/schemas/SsoList" }
        allowed_domains: { $ref: "#/components/schemas/SsoList" }
        admin_groups: { $ref: "#/components/schemas/SsoList" }
        name_claim: { $ref: "#/components/schemas/SsoText" }
        email_claim: { $ref: "#/components/schemas/SsoText" }
        groups_claim: { $ref: "#/components/schemas/SsoText" }
        scopes: { $ref: "#/components/schemas/SsoList" }
        updated_by: { $ref: "#/components/schemas/SsoText" }
        updated_at: { type: string, format: date-time }
    SsoTest:
      type: object
      required: [ok]
      properties:
        ok: { type: boolean }
        error: { $ref: "#/components/schemas/SsoText" }
    SignIn:
      type: object
      required: [id, user, method, client, created_at, renewed_at, expires_at]
      properties:
        id: { type: string, format: uuid }
        user: { type: string }
        method: { type: string, description: "`sso` or `invite`." }
        client: { type: string, description: What the client said it is. }
        created_at: { type: string, format: date-time }
        renewed_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time }
        ended_at: { type: string, format: date-time }
        end_reason: { type: string, x-go-type-skip-optional-pointer: true }
    SignInPage:
      type: object
      required: [sign_ins]
      properties:
        sign_ins: { type: array, items: { $ref: "#/components/schemas/SignIn" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
    NewTenant:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: { type: string, description: Follows the rules for a user's name. }
        admin: { type: string, default: admin, description: The name of its first admin. }
    Tenant:
      type: object
      required: [id, name, users, created_at]
      properties:
        id: { type: string, format: uuid }
        name: { type: string }
        users: { type: integer, format: int64 }
        created_at: { type: string, format: date-time }
    CreatedTenant:
      type: object
      required: [id, name, admin, token, token_id, expires_at]
      properties:
        id: { type: string, format: uuid }
        name: { type: string }
        admin: { type: string }
        token: { type: string, description: The admin's JWT. }
        token_id: { type: string, format: uuid }
        expires_at: { type: string, format: date-time }
    TenantPage:
      type: object
      required: [tenants]
      properties:
        tenants: { type: array, items: { $ref: "#/components/schemas/Tenant" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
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
    NewToken:
      type: object
      additionalProperties: false
      properties:
        label: { type: string, maxLength: 128, description: What the token is for., x-go-type-skip-optional-pointer: true }
        expires_in:
          { type: integer, format: int64, minimum: 1, maximum: 31536000, description: "Lifetime in seconds; by default 90 days, and 365 for a service account." }
    Token:
      type: object
      required: [id, label, created_by, created_at, expires_at]
      properties:
        id: { type: string, format: uuid }
        label: { type: string }
        created_by: { type: string, description: The user who minted it; empty if no user of the tenant did. }
        parent_id: { type: string, format: uuid, description: "The token that minted it, if revoking that one revokes this one." }
        created_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time }
        revoked_at: { type: string, format: date-time }
        user: { type: string, description: Its holder., x-go-type-skip-optional-pointer: true }
        warning: { $ref: "#/components/schemas/ExpiryWarning" }
    ExpiryWarning:
      type: string
      description: Present while a service account's token has less than 30 days left.
      x-go-type-skip-optional-pointer: true
    MintedToken:
      type: object
      required: [id, token, expires_at]
      properties:
        id: { type: string, format: uuid }
        token: { type: string, description: The JWT. }
        expires_at: { type: string, format: date-time }
    TokenPage:
      type: object
      required: [tokens]
      properties:
        tokens: { type: array, items: { $ref: "#/components/schemas/Token" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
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
    Role:
      type: string
      enum: [admin, member]
    UserKind:
      type: string
      enum: [person, service]
    UserChange:
      type: object
      additionalProperties: false
      properties:
        role: { $ref: "#/components/schemas/Role" }
        disabled: { type: boolean, description: A disabled user's tokens are refused until they are enabled again. }
        operator: { type: boolean, description: Only an operator may set it. Granting it revokes the user's tokens. }
    NewUser:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name:
          type: string
          description: Up to 128 letters, digits and `. _ - + @`, starting with a letter or digit. Stored in lower case.
        role:
          allOf: [{ $ref: "#/components/schemas/Role" }]
          default: member
        kind:
          allOf: [{ $ref: "#/components/schemas/UserKind" }]
          default: person
    User:
      type: object
      required: [id, name, role, kind, disabled, operator, key, created_at]
      properties:
        id: { type: string, format: uuid }
        name: { type: string }
        role: { $ref: "#/components/schemas/Role" }
        kind: { $ref: "#/components/schemas/UserKind" }
        disabled: { type: boolean }
        operator: { type: boolean }
        sso: { type: boolean, description: Single sign-on made this user., x-go-type-skip-optional-pointer: true }
        key: { $ref: "#/components/schemas/KeySource" }
        created_at: { type: string, format: date-time }
    UserPage:
      type: object
      required: [users]
      properties:
        users: { type: array, items: { $ref: "#/components/schemas/User" } }
        next_cursor: { $ref: "#/components/schemas/NextCursor" }
    Me:
      type: object
      required: [tenant, name, role, operator, key, token_id, token_expires_at]
      properties:
        tenant: { type: string }
        name: { type: string }
        role: { $ref: "#/components/schemas/Role" }
        key: { $ref: "#/components/schemas/KeySource" }
        operator: { type: boolean }
        token_id: { type: string, format: uuid }
        token_expires_at: { type: string, format: date-time }
        sign_in_id: { type: string, format: uuid, description: The sign-in with which the token ends. }
        warning: { $ref: "#/components/schemas/ExpiryWarning" }
