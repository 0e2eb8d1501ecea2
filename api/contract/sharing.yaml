paths:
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

components:
  schemas:
    Shares:
      type: object
      required: [tenant, teammates, marker]
      properties:
        tenant: { type: boolean, description: Every user of the tenant may read the thread. }
        teammates: { type: array, items: { type: string } }
        marker: { type: string, description: What a reader types in a prompt to continue the thread. }
