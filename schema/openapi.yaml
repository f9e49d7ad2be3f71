openapi: 3.1.0
info:
  title: gpurun gateway
  version: 0.1.0
  description: |
    Everything that the `gpurun` command does, it does through this API.

    The gateway listens on a Unix socket, for the user who owns it, and on a loopback port, for
    whoever sends its token. `gpurun gateway status` names both, and the token's file.

    A group's gateway also listens with TLS, for users who each have tokens of their own. Every path
    then shows that user's jobs, blobs, holds and links alone. Stopping the gateway, adding and
    removing sites, drops, and managing users are `forbidden` to them.

    A client may name its release in `Gpurun-Version`. A personal gateway that is older answers its
    owner's socket with `outdated`, and stops; a group's answers a later minor release with `conflict`.

    Replies hold every member of their type, with null for what is unset; ignore members that you
    do not know. Requests may leave out members that are not required, and an unknown one is an
    error. Durations are seconds and sizes are bytes. A JSON body may have 16 MiB, 32 levels deep.

    A request that needs a site logs in first, which may take a while. If the login asks questions,
    they go to a client that has `/v1/questions` open; with none, the error is `login_needed`.
security:
  - token: []
  - ticket: []

paths:
  /healthz:
    get:
      summary: Whether the gateway answers
      security: []
      responses:
        '200':
          description: It does.
          content:
            application/json:
              schema: {type: object, properties: {status: {const: ok}}}

  /v1/gateway:
    get:
      summary: The gateway's own state
      responses:
        '200': {$ref: '#/components/responses/GatewayStatus'}
        default: {$ref: '#/components/responses/Error'}
  /v1/gateway/stop:
    post:
      summary: Stop the gateway
      description: Jobs go on, and the next gateway picks them up.
      responses:
        '204': {description: It is stopping. The connection closes when the process has ended.}
        default: {$ref: '#/components/responses/Error'}

  /v1/blobs/missing:
    post:
      tags: [delta]
      summary: Ask which blobs the gateway lacks, and how much it has of each
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {blobs: {type: array, items: {$ref: '#/components/schemas/Blob'}}}}
      responses:
        '200':
          description: Those that it lacks. An interrupted upload can go on from `received`.
          content:
            application/json:
              schema:
                type: object
                required: [blobs]
                properties:
                  blobs:
                    type: array
                    items:
                      type: object
                      required: [blob, received]
                      properties: {blob: {$ref: '#/components/schemas/Blob'}, received: {type: integer}}
        default: {$ref: '#/components/responses/Error'}

  /v1/blobs/pieces:
    post:
      tags: [delta]
      summary: Upload compressed pieces and deltas
      description: The error `missing_blobs` means that a base or an earlier piece is gone; ask what is missing, and send it with no base.
      requestBody:
        description: Up to 8 MiB of the frames `BlobPiece` and `BlobBatch` of `schema/transfer.hpp`.
        content:
          application/octet-stream: {}
      responses:
        '204': {description: They are stored.}
        default: {$ref: '#/components/responses/Error'}

  /v1/blobs/{sha256}:
    put:
      summary: Upload a file's content
      description: The least recently used blobs that no active job needs are dropped past a size limit.
      parameters:
        - {name: sha256, in: path, required: true, schema: {$ref: '#/components/schemas/Sha256'}}
      requestBody:
        content:
          application/octet-stream: {}
      responses:
        '204': {description: It is stored under that hash.}
        default: {$ref: '#/components/responses/Error'}

  /v1/blobs:
    post:
      summary: Upload many small files
      requestBody:
        description: Up to 8 MiB. Each file is its size as 4 bytes, little-endian, and then its bytes.
        content:
          application/octet-stream: {}
      responses:
        '204': {description: Each is stored under its hash.}
        default: {$ref: '#/components/responses/Error'}

  /v1/jobs:
    post:
      summary: Submit a job
      description: |
        If the gateway lacks some of the job's blobs, the error is `missing_blobs` and lists them:
        upload those, and ask again. An accepted job starts in `staging`. If the scheduler then
        refuses it, it ends as `failed` with no `queued_at`. A job whose `needs` no node of the site
        can meet is `refused` at once.
      parameters:
        - name: Idempotency-Key
          in: header
          description: A request with a key that a stored job has returns that job.
          schema: {type: string, maxLength: 200}
        - $ref: '#/components/parameters/SshAgent'
      requestBody: {$ref: '#/components/requestBodies/JobSpec'}
      responses:
        '200': {$ref: '#/components/responses/Job'}
        '201': {$ref: '#/components/responses/Job'}
        default: {$ref: '#/components/responses/Error'}
    get:
      summary: List jobs, newest first
      parameters:
        - {name: site, in: query, schema: {type: string}}
        - {name: state, in: query, description: "States, with commas between them.", schema: {type: string}}
        - name: search
          in: query
          description: |
            An id, or part of a name, whatever its ASCII case. A page then looks at 20,000 jobs at
            most, so it may be short or empty and still have `next`.
          schema: {type: string}
        - {name: before, in: query, description: The `next` of the previous page., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/JobPage'}
        default: {$ref: '#/components/responses/Error'}
  /v1/plans:
    post:
      summary: What submitting this job would do
      requestBody: {$ref: '#/components/requestBodies/JobSpec'}
      responses:
        '200':
          description: The plan. Nothing was stored or submitted.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/JobPlan'}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}:
    parameters:
      - $ref: '#/components/parameters/JobId'
    get:
      summary: One job
      responses:
        '200': {$ref: '#/components/responses/JobDetail'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      summary: Remove an ended job, its output, and its files at the site
      responses:
        '204': {description: It is gone.}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/cancel:
    parameters:
      - $ref: '#/components/parameters/JobId'
    post:
      summary: End a job
      description: |
        Returns at once. Every process of the job gets SIGTERM, and SIGKILL 3 s later. The job
        becomes `cancelled` when its output is complete and the scheduler has confirmed its end.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                force: {type: boolean, description: SIGKILL at once.}
      responses:
        '200': {$ref: '#/components/responses/Job'}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/interrupt:
    parameters:
      - $ref: '#/components/parameters/JobId'
    post:
      summary: Ctrl-C
      description: A running program's process group gets SIGINT; any other job is cancelled.
      responses:
        '200': {$ref: '#/components/responses/Job'}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/output:
    parameters:
      - $ref: '#/components/parameters/JobId'
    get:
      summary: The output so far
      parameters:
        - name: stream
          in: query
          description: Only stdout or only stderr. By default both, in the order of their arrival.
          schema: {enum: [out, err]}
        - $ref: '#/components/parameters/Offset'
        - {name: end, in: query, description: Stop at this offset., schema: {type: integer}}
      responses:
        '200':
          description: The program's bytes.
          content:
            application/octet-stream: {}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/output/find:
    parameters:
      - $ref: '#/components/parameters/JobId'
    get:
      summary: Find the last match that starts before an offset, whatever its ASCII case
      parameters:
        - {name: text, in: query, required: true, schema: {type: string, minLength: 1, maxLength: 1000}}
        - {name: before, in: query, schema: {type: integer}}
      responses:
        '200':
          description: Where it starts, or null.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                properties: {offset: {type: [integer, 'null']}}
        default: {$ref: '#/components/responses/Error'}

  /v1/jobs/{id}/stream:
    parameters:
      - $ref: '#/components/parameters/JobId'
    get:
      summary: Follow a job (WebSocket)
      description: |
        From the gateway, a text message is a `JobUpdate`, and a binary one is output: one byte,
        1 for stdout or 2 for stderr, and then the program's bytes. The first message is an update,
        and so is the last, which has `last` set.

        From the owner, a binary message is stdin: its offset in the stream as 8 bytes,
        little-endian, and then the bytes. One with no bytes ends stdin. At most 4 MiB may lie
        beyond `input_taken`; after reconnecting, send those again. A text message from the owner is
        the terminal's new size: `{"rows": 24, "columns": 80}`.
      parameters:
        - $ref: '#/components/parameters/Offset'
        - name: follow
          in: query
          description: False ends the stream after the output that there is now.
          schema: {type: boolean, default: true}
        - name: owner
          in: query
          description: This is the client that the job's `attachment` speaks of.
          schema: {type: boolean, default: false}
      responses:
        '101': {description: The WebSocket is open.}
        default: {$ref: '#/components/responses/Error'}

  /v1/jobs/{id}/profile:
    parameters:
      - $ref: '#/components/parameters/JobId'
    get:
      tags: [profile]
      summary: Where the job's time went
      description: Also while it runs, like all below. A job that has no `has_profile` gives 404.
      parameters:
        - $ref: '#/components/parameters/ReportFormat'
      responses:
        '200':
          description: The summary. As text it is nvprof's table, without the notes.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ProfileSummary'}
            text/plain; charset=utf-8: {}
            text/csv; charset=utf-8: {}
        default: {$ref: '#/components/responses/Error'}

  /v1/jobs/{id}/profile/diff:
    parameters:
      - $ref: '#/components/parameters/JobId'
    get:
      tags: [profile]
      summary: What has changed since another job
      parameters:
        - {name: other, in: query, required: true, schema: {type: string}, description: The earlier job.}
        - $ref: '#/components/parameters/ReportFormat'
      responses:
        '200':
          description: The changes.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ProfileDiff'}
            text/plain; charset=utf-8: {}
            text/csv; charset=utf-8: {}
        default: {$ref: '#/components/responses/Error'}

  /v1/jobs/{id}/profile/gpu-trace:
    parameters:
      - $ref: '#/components/parameters/JobId'
    get:
      tags: [profile]
      summary: Each kernel, copy and memset of the timeline
      parameters:
        - $ref: '#/components/parameters/ReportFormat'
      responses:
        '200':
          description: The events, in the order of their starts.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/GpuTrace'}
            text/plain; charset=utf-8: {}
            text/csv; charset=utf-8: {}
        default: {$ref: '#/components/responses/Error'}

  /v1/jobs/{id}/profile/timeline:
    parameters:
      - $ref: '#/components/parameters/JobId'
    get:
      tags: [profile]
      summary: The timeline, in lanes
      responses:
        '200':
          description: The lanes, at about 20 bytes an event.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Timeline'}
        default: {$ref: '#/components/responses/Error'}

  /v1/jobs/{id}/profile/trace:
    parameters:
      - $ref: '#/components/parameters/JobId'
    get:
      tags: [profile]
      summary: The timeline, as a file for Perfetto
      responses:
        '200':
          description: Chrome's trace event format.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PerfettoTrace'}
        default: {$ref: '#/components/responses/Error'}

  /v1/jobs/{id}/samples:
    parameters:
      - $ref: '#/components/parameters/JobId'
    get:
      tags: [profile]
      summary: Use, memory and power of the job's GPUs over time
      description: Every job has them, from its second second on, if the node has nvidia-smi.
      responses:
        '200':
          description: One sample a second, and fewer after the first hour.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/GpuHistory'}
        default: {$ref: '#/components/responses/Error'}

  /v1/jobs/{id}/results:
    parameters:
      - $ref: '#/components/parameters/JobId'
    get:
      summary: The files that the job has made or changed, and that have not been fetched
      description: Also while it runs.
      responses:
        '200':
          description: The list.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ResultList'}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/results/file:
    parameters:
      - $ref: '#/components/parameters/JobId'
    get:
      summary: Download one listed file; it does not count as fetched
      parameters:
        - {name: path, in: query, required: true, schema: {type: string}}
      responses:
        '200':
          description: Its bytes.
          content:
            application/octet-stream: {}
        default: {$ref: '#/components/responses/Error'}

  /v1/jobs/{id}/results/read:
    parameters:
      - $ref: '#/components/parameters/JobId'
    post:
      summary: The bytes of some of those files
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                files: {type: array, items: {$ref: '#/components/schemas/ResultFile'}}
      responses:
        '200':
          description: End to end, each as long as its `size`. A failure on the way cuts the reply short.
          content:
            application/octet-stream: {}
        default: {$ref: '#/components/responses/Error'}
  /v1/jobs/{id}/results/receipt:
    parameters:
      - $ref: '#/components/parameters/JobId'
    post:
      summary: Say that these files are safe on your disk
      description: Once all of an ended job's are, its folder at the site is removed.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                files: {type: array, items: {$ref: '#/components/schemas/FetchedResult'}}
      responses:
        '204': {description: It is noted.}
        default: {$ref: '#/components/responses/Error'}

  /v1/holds:
    get:
      summary: List holds
      description: A hold is taken by submitting a job with `hold` set.
      responses:
        '200': {$ref: '#/components/responses/HoldList'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      summary: Release holds
      description: |
        One that has jobs takes no more, and ends after them. For the others, the reply comes when
        the scheduler has confirmed their end.
      parameters:
        - {name: id, in: query, description: Only this one., schema: {type: string}}
        - {name: site, in: query, description: Only this site's., schema: {type: string}}
      responses:
        '200': {$ref: '#/components/responses/HoldList'}
        default: {$ref: '#/components/responses/Error'}

  /v1/sites:
    get:
      summary: List sites
      responses:
        '200':
          description: All of them, `local` last.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [sites]
                properties:
                  sites: {type: array, items: {$ref: '#/components/schemas/SiteInfo'}}
        default: {$ref: '#/components/responses/Error'}
    post:
      summary: Add a site
      description: Logs in, installs the agent and finds the scheduler. Nothing is saved unless all that works.
      parameters:
        - $ref: '#/components/parameters/SshAgent'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name]
              properties:
                name: {type: string}
                settings: {$ref: '#/components/schemas/SiteSettings'}
      responses:
        '201': {$ref: '#/components/responses/SiteInfo'}
        default: {$ref: '#/components/responses/Error'}
  /v1/sites/{name}:
    parameters:
      - $ref: '#/components/parameters/SiteName'
    get:
      summary: One site
      responses:
        '200': {$ref: '#/components/responses/SiteInfo'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      summary: Forget a site that has no active job
      responses:
        '204': {description: Its settings are gone. Its files on the cluster stay.}
        default: {$ref: '#/components/responses/Error'}
  /v1/sites/{name}/files:
    parameters:
      - $ref: '#/components/parameters/SiteName'
    delete:
      summary: Remove all that gpurun has put at a site where you have no active job
      description: Without `force`, a `conflict` names any results that have not been fetched.
      tags: [group]
      parameters:
        - $ref: '#/components/parameters/Force'
      responses:
        '200':
          description: It is gone.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [folder, lost]
                properties:
                  folder: {$ref: '#/components/schemas/Bytes'}
                  lost: {type: array, items: {type: string}, description: One line for each job whose files were never fetched.}
        default: {$ref: '#/components/responses/Error'}
  /v1/sites/{name}/login:
    parameters:
      - $ref: '#/components/parameters/SiteName'
    post:
      summary: Open the link to a site, unless it is open
      parameters:
        - $ref: '#/components/parameters/SshAgent'
      responses:
        '200': {$ref: '#/components/responses/SiteInfo'}
        default: {$ref: '#/components/responses/Error'}

  /v1/sites/{name}/survey:
    parameters:
      - $ref: '#/components/parameters/SiteName'
    post:
      summary: Ask the site's scheduler which kinds of GPU node it has
      description: What they are like is learnt by jobs; see `probe` in JobSpec.
      responses:
        '200': {$ref: '#/components/responses/SiteInfo'}
        default: {$ref: '#/components/responses/Error'}
  /v1/nodes:
    get:
      summary: The kinds of node that a job may land on
      description: What is left out is filled in as it would be for a job.
      parameters:
        - {name: site, in: query, schema: {type: string}}
        - {name: partition, in: query, schema: {type: string}}
        - {name: gpu_type, in: query, schema: {type: string}}
      responses:
        '200':
          description: At least one kind, even if nothing is known of it.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [site, kinds]
                properties:
                  site: {type: string}
                  kinds: {type: array, items: {$ref: '#/components/schemas/NodeKind'}}
        default: {$ref: '#/components/responses/Error'}

  /v1/questions:
    get:
      summary: Offer to answer login questions (WebSocket)
      description: |
        The gateway sends a `Question` as a text message, and expects an `Answer` as one. Each
        question goes to the client that connected last. Answers are neither stored nor logged.
      responses:
        '101': {description: The WebSocket is open.}
        default: {$ref: '#/components/responses/Error'}

  /v1/tunnel:
    get:
      tags: [tunnel]
      summary: A byte stream to an sshd or a gdbserver inside an allocation (WebSocket)
      description: |
        The messages of each side form one stream, however they are cut. The caller's opens with a
        `TunnelRequest`, and the node's with a `TunnelGreeting`, each as one line of JSON. Unless
        the greeting has a `problem`, the SSH or gdb protocol follows.

        A gdbserver greets once it has been started, by a job with `debug` or by `gdbserver :PORT`
        in a login, and then waits for a `TunnelGreeting` in answer.
      responses:
        '101': {description: The WebSocket is open.}
        default: {$ref: '#/components/responses/Error'}

  /v1/tunnel/account:
    get:
      tags: [tunnel]
      summary: The account to log in as through a tunnel
      parameters:
        - {name: site, in: query, schema: {type: string}}
      responses:
        '200':
          description: The account. A site whose settings allow no sshd gives `refused`.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                properties:
                  site: {type: string}
                  user: {type: string}
                  folder: {$ref: '#/components/schemas/Bytes', description: gpurun's private folder there.}
        default: {$ref: '#/components/responses/Error'}

  /v1/tickets:
    post:
      summary: Get a ticket
      description: |
        A ticket is good once, for 5 minutes, as `?ticket=SECRET` in place of the Authorization
        header: for a browser's WebSockets, downloads and login.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [path]
              properties:
                path: {type: string, description: "The one path at which it is good, without a query."}
      responses:
        '201': {$ref: '#/components/responses/BrowserPass'}
        default: {$ref: '#/components/responses/Error'}

  /v1/sessions:
    post:
      summary: Get a bearer token for a browser, which lasts 30 days or until the gateway stops
      responses:
        '201': {$ref: '#/components/responses/BrowserPass'}
        default: {$ref: '#/components/responses/Error'}

  /v1/changes:
    get:
      summary: Hear that jobs or holds have changed (WebSocket)
      description: |
        A text message such as `{"active_jobs": 2}` comes at once, then on changes, at most five a
        second, and every 5 s.
      responses:
        '101': {description: The WebSocket is open.}
        default: {$ref: '#/components/responses/Error'}

  /v1/drops:
    post:
      summary: Submit files as the command line would
      description: |
        Runs `gpurun submit --detach` in a folder that holds these files, so they are inspected,
        compiled and checked. The error is `missing_blobs`, or `refused` with what the command said.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [program]
              properties:
                program: {$ref: '#/components/schemas/Bytes', description: The path of one of `files`.}
                args: {$ref: '#/components/schemas/ByteStrings'}
                options: {$ref: '#/components/schemas/Strings', description: Of `gpurun submit`.}
                files: {type: array, items: {$ref: '#/components/schemas/InputFile'}}
      responses:
        '201':
          description: The job's id, and what the command said.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                properties: {job: {type: string}, messages: {type: string}}
        default: {$ref: '#/components/responses/Error'}

  /v1/me:
    get:
      summary: The caller, as a user of a group's gateway
      tags: [group]
      responses:
        '200': {$ref: '#/components/responses/User'}
        default: {$ref: '#/components/responses/Error'}
  /v1/users:
    get:
      summary: The group's users
      tags: [group]
      responses:
        '200':
          description: By name.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [users]
                properties:
                  users: {type: array, items: {$ref: '#/components/schemas/User'}}
        default: {$ref: '#/components/responses/Error'}
    post:
      summary: Add a user, who has no token yet
      tags: [group]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name]
              properties:
                name: {type: string}
                <<: &user_settings
                  account: {type: [string, 'null'], description: "The cluster account at sites that `accounts` does not name. Default: the user's name."}
                  accounts: {type: object, additionalProperties: {type: string}, description: By site.}
                  quota: {type: [integer, 'null'], minimum: 0}
      responses:
        '201': {$ref: '#/components/responses/User'}
        default: {$ref: '#/components/responses/Error'}
  /v1/users/{name}:
    parameters:
      - $ref: '#/components/parameters/UserName'
    put:
      summary: Change those of a user's settings that are given
      tags: [group]
      requestBody:
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: *user_settings}
      responses:
        '200': {$ref: '#/components/responses/User'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      summary: Remove a user, with their tokens and all that the gateway keeps for them
      description: With active jobs or holds, only by `force`.
      tags: [group]
      parameters:
        - $ref: '#/components/parameters/Force'
      responses:
        '204': {description: Removed.}
        default: {$ref: '#/components/responses/Error'}
  /v1/users/{name}/tokens:
    parameters:
      - $ref: '#/components/parameters/UserName'
    post:
      summary: Make a token
      tags: [group]
      requestBody:
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: {label: {type: string}}}
      responses:
        '201':
          description: The one time that it is shown.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [id, label, created_at, token, url]
                properties:
                  <<: &token_info
                    id: {type: string}
                    label: {type: string}
                    created_at: {type: string, format: date-time}
                  token: {type: string}
                  url: {type: string, description: "For `gpurun login`."}
        default: {$ref: '#/components/responses/Error'}
  /v1/tokens/{number}:
    parameters:
      - {name: number, in: path, required: true, schema: {type: string}, description: A token's `id`.}
    delete:
      summary: Revoke a token, and close its connections
      tags: [group]
      responses:
        '204': {description: Revoked.}
        default: {$ref: '#/components/responses/Error'}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    ticket: {type: apiKey, in: query, name: ticket}

  parameters:
    UserName: {name: name, in: path, required: true, schema: {type: string}}
    Force: {name: force, in: query, schema: {type: boolean, default: false}}
    ReportFormat: {name: format, in: query, schema: {enum: [json, text, csv], default: json}}
    JobId:
      {name: id, in: path, required: true, description: "A job's id, or `last`.", schema: {type: string}}
    SiteName: {name: name, in: path, required: true, schema: {type: string}}
    Offset:
      name: offset
      in: query
      description: Where to start, counted over both streams together.
      schema: {type: integer, minimum: 0, default: 0}
    SshAgent:
      name: Gpurun-Ssh-Agent
      in: header
      description: The caller's SSH_AUTH_SOCK, for logins from now on. Heeded on the Unix socket only.
      schema: {type: string}

  requestBodies:
    JobSpec:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/JobSpec'}

  responses:
    User:
      description: The user.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/User'}
    Error:
      description: |
        400 `invalid`, 401 `unauthorized`, 403 `forbidden`, 404 `not_found`, 409 `conflict`,
        `missing_blobs`, `login_needed` or `outdated`, 413 `too_large`, 422 `refused`, 500 `system`,
        502 `unreachable` or `disconnected`.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Error'}
    GatewayStatus:
      description: The gateway.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/GatewayStatus'}
    Job:
      description: The job.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Job'}
    BrowserPass:
      description: The secret.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties: {secret: {type: string}}
    HoldList:
      description: The holds.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [holds]
            properties:
              holds: {type: array, items: {$ref: '#/components/schemas/Hold'}}
    JobDetail:
      description: The job, with its request and its history.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/JobDetail'}
    SiteInfo:
      description: The site.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/SiteInfo'}

  schemas:
    Bytes:
      description: Text, or the base64 of bytes that are not UTF-8.
      oneOf:
        - type: string
        - type: object
          additionalProperties: false
          required: [base64]
          properties:
            base64: {type: string}
    OptionalBytes: {oneOf: [{$ref: '#/components/schemas/Bytes'}, {type: 'null'}]}
    ByteStrings: {type: array, items: {$ref: '#/components/schemas/Bytes'}}
    Strings: {type: array, items: {type: string}}
    Environment: {type: object, additionalProperties: {$ref: '#/components/schemas/Bytes'}}
    Sha256: {type: string, pattern: '^[0-9a-f]{64}$'}

    Error:
      type: object
      additionalProperties: false
      required: [error, message]
      properties:
        error:
          enum: [invalid, unauthorized, forbidden, outdated, not_found, conflict, too_large,
                 missing_blobs, refused, login_needed, unreachable, disconnected, system]
        message: {type: string, description: "For the user: the cause, then the next step."}
        missing_blobs: {type: array, items: {$ref: '#/components/schemas/Sha256'}}

    GatewayStatus:
      type: object
      additionalProperties: false
      required: [pid, version, url, socket, token_file, log_file, active_jobs]
      properties:
        pid: {type: integer}
        version: {type: string}
        url: {type: string}
        socket: {$ref: '#/components/schemas/Bytes'}
        token_file: {$ref: '#/components/schemas/Bytes'}
        log_file: {$ref: '#/components/schemas/Bytes'}
        active_jobs: {type: integer}
        user: {type: [string, 'null'], description: "Set on a group's gateway, where the three paths are empty."}

    User:
      type: object
      additionalProperties: false
      required: [name, accounts, quota, used, active_jobs, tokens]
      properties:
        name: {type: string}
        accounts: {type: object, additionalProperties: {type: string}, description: The cluster account at each site.}
        quota: {type: integer}
        used: {type: integer, description: Of the quota.}
        active_jobs: {type: integer}
        tokens: {type: array, items: {type: object, additionalProperties: false, properties: *token_info}}

    Resources:
      type: object
      additionalProperties: false
      properties: &resources
        gpus: {type: [integer, 'null'], minimum: 0, maximum: 64, description: On one node. Default 1.}
        gpu_type: {type: [string, 'null'], description: The scheduler's name for a model.}
        cpus: {type: [integer, 'null'], minimum: 1, maximum: 4096}
        mem: {type: [integer, 'null'], description: For the whole job.}
        time: {type: [integer, 'null'], description: "The time limit. Default: the site's, or 1800."}
        partition: {type: [string, 'null'], description: Slurm partition or Grid Engine queue.}
        account: {type: [string, 'null'], description: Slurm account or Grid Engine project.}

    Blob:
      type: object
      additionalProperties: false
      required: [sha256, size]
      properties: &blob
        sha256: {$ref: '#/components/schemas/Sha256'}
        size: {type: integer}
    InputFile:
      type: object
      additionalProperties: false
      required: [sha256, size, path]
      properties:
        <<: *blob
        path: {$ref: '#/components/schemas/Bytes', description: Below the job's folder.}
        executable: {type: boolean}
        modified: {type: integer, description: Seconds since 1970; 0 for the time of the copy.}

    ResultFile:
      type: object
      additionalProperties: false
      required: [path, size, modified_ns]
      properties: &result
        path: {$ref: '#/components/schemas/Bytes'}
        size: {type: integer}
        modified_ns: {type: integer}
        executable: {type: boolean}
    FetchedResult:
      type: object
      additionalProperties: false
      required: [path, size, modified_ns, sha256]
      properties:
        <<: *result
        sha256: {$ref: '#/components/schemas/Sha256'}
    Activity: {enum: [kernel, copy, memset, api, range]}

    ProfileRow:
      description: All that went by one name.
      type: [object, 'null']
      properties:
        kind: {$ref: '#/components/schemas/Activity'}
        name: {type: string, description: Demangled.}
        calls: {type: integer}
        total_ns: {type: integer}
        avg_ns: {type: integer}
        min_ns: {type: integer}
        max_ns: {type: integer}
        bytes: {type: integer, description: Copied or set.}
        share_ppm: {type: integer, description: "Of its section's time, in millionths."}

    ProfileSummary:
      type: object
      required: [job, state, gpu, api, ranges, notes]
      properties:
        job: {type: string}
        state:
          description: "`partial`: the job, or a traced process of it, was cut short."
          enum: [running, complete, partial]
        gpu: &profile_rows
          description: The longest total first.
          type: array
          items: {$ref: '#/components/schemas/ProfileRow'}
        api: *profile_rows
        ranges: *profile_rows
        processes: {type: integer, description: Those that used CUDA or NVTX.}
        events: {type: integer, description: The calls of all rows.}
        timeline_events: {type: integer, description: Fewer than `events` if the timeline is thinned.}
        dropped: {type: integer, description: Records that are in no row.}
        notes: {$ref: '#/components/schemas/Strings', description: Sentences on all that is missing or thinned.}

    ProfileDiff:
      type: object
      required: [before, after, gpu, api, ranges, notes]
      properties:
        before: {type: string}
        after: {type: string}
        gpu: &profile_changes
          description: The largest change in time first.
          type: array
          items:
            type: object
            properties:
              kind: {$ref: '#/components/schemas/Activity'}
              name: {type: string}
              before: {$ref: '#/components/schemas/ProfileRow'}
              after: {$ref: '#/components/schemas/ProfileRow'}
              change_ppm: {type: [integer, 'null'], description: "Of the total time, in millionths of what it was."}
        api: *profile_changes
        ranges: *profile_changes
        notes: {$ref: '#/components/schemas/Strings'}

    GpuTrace:
      type: object
      required: [events]
      properties:
        events:
          type: array
          items:
            description: A kernel has the members from `grid` to `dynamic_shared`; the others have those after them.
            type: object
            properties:
              kind: {$ref: '#/components/schemas/Activity'}
              name: {type: string}
              start_ns: {type: integer, description: Since the job's first event.}
              duration_ns: {type: integer}
              device: {type: integer, description: As the process numbers it.}
              stream: {type: integer}
              process: {type: integer}
              correlation: {type: integer, description: Shared with the API call that queued it.}
              grid: &integers {type: array, items: {type: integer}}
              block: *integers
              registers: {type: integer}
              static_shared: {type: integer}
              dynamic_shared: {type: integer}
              bytes: {type: integer}
              bytes_per_second: {type: integer}
              source: {type: string, description: "The kind of memory, such as `pinned`."}
              target: {type: string}

    Timeline:
      type: object
      required: [span_ns, names, lanes]
      properties:
        span_ns: {type: integer}
        names:
          type: array
          items:
            type: object
            properties: {kind: {$ref: '#/components/schemas/Activity'}, name: {type: string}}
        lanes:
          type: array
          items:
            description: Events of one stream or thread, in columns and in the order of their starts.
            type: object
            properties:
              kind: {enum: [stream, range, api]}
              label: {type: string}
              process: {type: integer}
              depth: {type: integer, description: Events that overlap are in lanes of different depths.}
              start_ns: *integers
              duration_ns: *integers
              name: {<<: *integers, description: Places in `names`.}

    PerfettoTrace:
      type: object
      properties:
        displayTimeUnit: {type: string}
        traceEvents:
          type: array
          items:
            type: object
            properties:
              ph: {enum: [M, X]}
              pid: {type: integer}
              tid: {type: integer}
              cat: {$ref: '#/components/schemas/Activity'}
              name: {type: string}
              ts: {type: number}
              dur: {type: number}
              args: {type: object, additionalProperties: {items: {type: integer}}}

    GpuHistory:
      type: object
      required: [gpus]
      properties:
        gpus:
          type: array
          items:
            description: One GPU's samples, in columns. Null where it cannot tell.
            type: object
            properties:
              gpu: {type: integer, description: As nvidia-smi numbers it.}
              at_ms: {<<: *integers, description: Since the program started.}
              use_percent: &figures {type: array, items: {type: [integer, 'null']}}
              memory: {<<: *figures, description: In bytes.}
              power_watts: *figures

    ResultList:
      type: object
      additionalProperties: false
      required: [files, has_more]
      properties:
        files:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              <<: *result
              replaces:
                description: The local versions that it may replace.
                type: array
                items: {$ref: '#/components/schemas/Sha256'}
        has_more: {type: boolean, description: "The folder holds more than can be fetched, such as symlinks."}
        folder: {$ref: '#/components/schemas/OptionalBytes'}
        origin: {$ref: '#/components/schemas/OptionalBytes'}
        outputs: {$ref: '#/components/schemas/ByteStrings'}
        fetched: {type: array, items: {$ref: '#/components/schemas/FetchedResult'}}

    Hold:
      type: object
      additionalProperties: false
      required: [id, site, state, resources, idle]
      properties:
        id: {type: string}
        site: {type: string}
        state: {enum: [queued, idle, busy, releasing]}
        resources: {$ref: '#/components/schemas/Resources', description: "`time` is the longest that it lasts."}
        idle: {type: integer, description: It ends after this long with no job.}
        time_left: {type: [integer, 'null']}
        idle_left: {type: [integer, 'null']}
        node: {type: [string, 'null']}
        scheduler_id: {type: [string, 'null']}
        jobs: {type: integer, description: Running and waiting.}

    SourceBuild:
      type: object
      additionalProperties: false
      required: [files, arguments]
      properties:
        folder: {$ref: '#/components/schemas/Bytes', description: "Where nvcc runs, in the tree that `files` make."}
        files: {type: array, items: {$ref: '#/components/schemas/InputFile'}}
        arguments: {$ref: '#/components/schemas/ByteStrings', description: All but the output and the GPU targets.}
        cacheable: {type: boolean, default: true}

    ProgramFacts:
      description: As `gpurun inspect --json` prints them.
      type: object
      additionalProperties: false
      properties:
        architecture: {type: string, description: As `uname -m` prints it.}
        interpreter: {$ref: '#/components/schemas/OptionalBytes'}
        needed: {$ref: '#/components/schemas/ByteStrings'}
        symbol_versions: {type: object, additionalProperties: {$ref: '#/components/schemas/ByteStrings'}}
        glibc: {type: [string, 'null']}
        cuda_version: {type: [string, 'null']}
        cuda_runtime: {enum: [none, linked_in, shared]}
        driver_api: {type: boolean}
        opencl: {type: boolean}
        sass: {$ref: '#/components/schemas/Strings'}
        ptx: {$ref: '#/components/schemas/Strings'}
        fat_binaries:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              sass: {$ref: '#/components/schemas/Strings'}
              ptx: {$ref: '#/components/schemas/Strings'}
              ptx_isa: {type: [string, 'null']}

    ProgramNeeds:
      type: object
      additionalProperties: false
      required: [facts, name]
      properties:
        facts: {$ref: '#/components/schemas/ProgramFacts'}
        name: {$ref: '#/components/schemas/Bytes', description: The path of the file that the facts are of.}
        programs: {$ref: '#/components/schemas/ByteStrings', description: The paths of all that were inspected.}
        libraries:
          description: Only those that the site may need are asked for as missing blobs.
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              soname: {$ref: '#/components/schemas/Bytes'}
              kind: {enum: [own, system, glibc, loader, toolkit, driver]}
              blob: {oneOf: [{$ref: '#/components/schemas/Blob'}, {type: 'null'}]}
              companions:
                description: Files that it opens from its own folder; they go wherever its blob does.
                type: array
                items:
                  type: object
                  additionalProperties: false
                  properties: {name: {$ref: '#/components/schemas/Bytes'}, blob: {$ref: '#/components/schemas/Blob'}}
        glibc: {type: [string, 'null'], description: A node with this glibc needs none shipped.}
        nvcc: {type: [string, 'null'], description: "The version of the submitter's, for advice."}
        check:
          description: "`advisory` steers and warns, but never refuses."
          enum: [strict, advisory, 'off']
          default: strict

    JobSpec:
      type: object
      additionalProperties: false
      required: [program]
      properties:
        program:
          $ref: '#/components/schemas/Bytes'
          description: The path of one of `files`; with `remote`, a path or command on the node.
        args: {$ref: '#/components/schemas/ByteStrings'}
        remote: {type: boolean}
        files: {type: array, items: {$ref: '#/components/schemas/InputFile'}}
        packs:
          description: Small files as one blob, their contents end to end. A file in a pack needs no blob of its own.
          type: array
          items:
            type: object
            required: [sha256, size, files]
            properties:
              sha256: {type: string}
              size: {type: integer, maximum: 1048576}
              files: {description: Places in the job's `files`., type: array, items: {type: integer}}
        folders: {$ref: '#/components/schemas/ByteStrings', description: To be made even if no file is in them.}
        links: {$ref: '#/components/schemas/Environment', description: From a name in the job's folder to a path at the site.}
        outputs: {$ref: '#/components/schemas/ByteStrings', description: Patterns for the results that are wanted.}
        stdin_file:
          description: In place of stdin from a client.
          oneOf: [{$ref: '#/components/schemas/Blob'}, {type: 'null'}]
        needs:
          description: Without it, no module is chosen, no library travels and nothing is refused.
          oneOf: [{$ref: '#/components/schemas/ProgramNeeds'}, {type: 'null'}]
        build:
          description: Compiled on the node if `program` is not among `files`, or does not fit there.
          oneOf: [{$ref: '#/components/schemas/SourceBuild'}, {type: 'null'}]
        profile:
          description: Run the program under gpurun's tracer, or under one of NVIDIA's tools.
          type: [object, 'null']
          additionalProperties: false
          properties:
            tool: {enum: [tracer, nvprof, nsys, ncu, sanitizer], default: tracer}
            args: {$ref: '#/components/schemas/ByteStrings', description: For NVIDIA's tool.}
            cupti:
              description: The caller's CUPTI, for a node that has none which suits its driver.
              type: [object, 'null']
              additionalProperties: false
              properties:
                soname: {type: string}
                kind: {type: string}
                companions: {type: array, maxItems: 0}
                blob:
                  type: [object, 'null']
                  properties: {sha256: {type: string}, size: {type: integer}}
        debug:
          description: Run the program under a gdbserver, which waits for a tunnel. Only for a `bound` job.
          type: [object, 'null']
          additionalProperties: false
          properties:
            meeting: {type: string, description: "Letters and digits, as the `TunnelRequest` will give them."}
            cuda: {type: [string, 'null'], description: "The release of the caller's cuda-gdb, such as `13.0`."}
        probe: {type: boolean, description: "Load every toolkit, and replace what is known of this kind of node."}
        env: {$ref: '#/components/schemas/Environment'}
        modules: {$ref: '#/components/schemas/Strings', description: In place of the site's.}
        name: {$ref: '#/components/schemas/OptionalBytes'}
        site: {type: [string, 'null']}
        resources: {$ref: '#/components/schemas/Resources'}
        scheduler_args: {$ref: '#/components/schemas/ByteStrings'}
        terminal:
          description: Which of the program's output streams are to be raw terminals, and of what kind.
          type: object
          additionalProperties: false
          properties:
            on_stdout: {type: boolean}
            on_stderr: {type: boolean}
            rows: {type: integer}
            columns: {type: integer}
            type: {$ref: '#/components/schemas/Bytes', description: TERM.}
            full: {type: boolean, description: "One ordinary terminal for all three streams, as a login has."}
        attachment:
          description: |
            `attached` and `bound` jobs take stdin from an owner on their stream. When that client
            leaves, or has not come within 15 s, stdin ends; a `bound` job is also cancelled.
          enum: [detached, attached, bound]
          default: detached
        hold:
          description: Keep the job's allocation for later jobs; or, if it goes to a hold, set that one's idle time.
          type: [object, 'null']
          additionalProperties: false
          properties:
            idle: {type: integer}
            time: {type: [integer, 'null'], description: "The longest that it lasts. Default: 4 hours."}
            placeholder: {type: boolean, description: "The job is there only to get the hold, and a release cancels it."}
        fresh: {type: boolean, description: Not in a hold that exists.}
        now: {type: boolean, description: "Through srun or qrsh, if something is free at once."}
        workdir: {$ref: '#/components/schemas/OptionalBytes', description: Run in this folder at the site.}
        origin: {$ref: '#/components/schemas/OptionalBytes', description: The submitter's folder.}

    JobState:
      description: The first three in that order, then one of the others for good.
      enum: [staging, queued, running, succeeded, failed, cancelled, timed_out, lost]

    Job:
      type: object
      additionalProperties: false
      required: &job_required [id, name, site, state, reason, exit_code, resources, created_at]
      properties: &job
        id: {type: string}
        name: {type: string}
        site: {type: string}
        state: {$ref: '#/components/schemas/JobState'}
        reason: {type: string, description: "Why it waits, or ended as it did. May be empty."}
        exit_code:
          type: [integer, 'null']
          description: |
            Set once it has ended: the program's status; 128+N for signal N; 124 at the time limit;
            125 if gpurun or the site could not run it.
        resources: {$ref: '#/components/schemas/Resources', description: With the defaults filled in.}
        modules: {$ref: '#/components/schemas/Strings'}
        hold: {type: [string, 'null'], description: The id of the hold that it runs in.}
        scheduler_id: {type: [string, 'null']}
        node: {type: [string, 'null']}
        visible_gpus: {type: [string, 'null'], description: The program's CUDA_VISIBLE_DEVICES.}
        gpu_model: {type: [string, 'null']}
        toolkit: {type: [string, 'null'], description: The module or folder that CUDA came from.}
        shipped: {$ref: '#/components/schemas/ByteStrings', description: The submitter's libraries that were used.}
        folder:
          description: Its folder at the site, while it runs and for as long as results are left there.
          oneOf: [{$ref: '#/components/schemas/Bytes'}, {type: 'null'}]
        upload:
          description: Bytes sent to the site, while staging.
          type: [object, 'null']
          additionalProperties: false
          properties:
            done: {type: integer}
            total: {type: integer}
        link_problem: {type: [string, 'null'], description: Why there is no news of it just now.}
        notes: {$ref: '#/components/schemas/Strings', description: What its submitter should know.}
        has_profile: {type: boolean, description: "It runs, or ran, under the tracer."}
        gpu_peaks:
          description: The most that a sample has shown of any one of its GPUs. Null where a GPU cannot tell.
          type: [object, 'null']
          properties:
            use_percent: {type: [integer, 'null']}
            memory: {type: [integer, 'null'], description: In bytes.}
            power_watts: {type: [integer, 'null']}
        output_bytes: {type: integer}
        created_at: {type: string, format: date-time}
        queued_at: {type: [string, 'null'], format: date-time}
        started_at: {type: [string, 'null'], format: date-time, description: By the node's clock.}
        ended_at: {type: [string, 'null'], format: date-time, description: By the node's clock if it ran.}

    Submission:
      type: object
      additionalProperties: false
      properties: &submission
        command: {$ref: '#/components/schemas/ByteStrings'}
        script: {$ref: '#/components/schemas/Bytes', description: On the command's stdin.}

    JobDetail:
      type: object
      additionalProperties: false
      required: *job_required
      properties:
        <<: *job
        spec: {$ref: '#/components/schemas/JobSpec'}
        submission: {$ref: '#/components/schemas/Submission'}
        events:
          description: Each state that it has been in, by the gateway's clock.
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              at: {type: string, format: date-time}
              state: {$ref: '#/components/schemas/JobState'}
              reason: {type: string}

    JobPage:
      type: object
      additionalProperties: false
      required: [jobs, next]
      properties:
        jobs: {type: array, items: {$ref: '#/components/schemas/Job'}}
        next: {type: [string, 'null'], description: Null on the last page.}

    JobPlan:
      type: object
      additionalProperties: false
      required: [command, script, site, resources]
      properties:
        <<: *submission
        site: {type: string}
        resources: {$ref: '#/components/schemas/Resources'}
        modules: {$ref: '#/components/schemas/Strings'}
        libraries: {$ref: '#/components/schemas/ByteStrings', description: Those that go to the site.}
        hold: {type: [string, 'null'], description: The hold that it would run in; nothing is then submitted.}
        notes: {$ref: '#/components/schemas/Strings'}

    JobUpdate:
      type: object
      additionalProperties: false
      required: [job, input_taken, last]
      properties:
        job: {$ref: '#/components/schemas/Job'}
        input_taken: {type: integer, description: How much of stdin has reached the program's pipe.}
        last: {type: boolean, description: "All output has been sent, and nothing follows."}

    SiteSettings:
      description: The keys of a site's file; docs/sites.md describes them.
      type: object
      additionalProperties: false
      properties:
        <<: *resources
        preset: {type: [string, 'null']}
        ssh: {type: [string, 'null']}
        ssh_config: {type: [string, 'null']}
        transport: {enum: [openssh, libssh2, null]}
        scheduler: {enum: [slurm, sge, local, null]}
        is_default: {type: [boolean, 'null']}
        work_dir: {type: [string, 'null']}
        submit_command: {$ref: '#/components/schemas/Strings'}
        scheduler_args: {$ref: '#/components/schemas/Strings'}
        query_args: {$ref: '#/components/schemas/Strings'}
        gpu_request: &template {type: [array, 'null'], items: {type: string}}
        gpu_type_request: *template
        gpu_type_names: {type: object, additionalProperties: {type: string}}
        cpu_request: *template
        mem_request: *template
        cpus_per_gpu: {type: [integer, 'null']}
        mem_per_gpu: {type: [integer, 'null']}
        setup: {$ref: '#/components/schemas/Strings'}
        modules: {$ref: '#/components/schemas/Strings'}
        env: {$ref: '#/components/schemas/Environment'}
        cuda_paths: {$ref: '#/components/schemas/Strings'}
        launch_wrapper: {$ref: '#/components/schemas/Strings'}
        ship_glibc: {type: [boolean, 'null']}
        nodes:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              partition: {type: [string, 'null']}
              gpu_type: {type: [string, 'null']}
              gpu: {type: [string, 'null']}
              architecture: {type: [string, 'null']}
              glibc: {type: [string, 'null']}
              driver: {type: [string, 'null']}
              submit_command: {$ref: '#/components/schemas/Strings'}
        hold_time: {type: [integer, 'null']}
        cache_size: {type: [integer, 'null']}
        max_output: {type: [integer, 'null']}
        query_interval: {type: [integer, 'null']}
        file_delay: {type: [integer, 'null']}
        direct: {type: [boolean, 'null']}
        holds: {type: [boolean, 'null']}
        sshd: {type: [boolean, 'null']}

    SiteInfo:
      type: object
      additionalProperties: false
      required: [name, is_default, link, settings]
      properties:
        name: {type: string}
        is_default: {type: boolean}
        link: {enum: [disconnected, connecting, connected, login_needed]}
        link_problem: {type: [string, 'null']}
        settings_file: {$ref: '#/components/schemas/OptionalBytes'}
        settings: {$ref: '#/components/schemas/SiteSettings', description: With its preset's filled in.}
        kinds: {type: array, items: {$ref: '#/components/schemas/NodeKind'}}
        notes: {$ref: '#/components/schemas/Strings', description: For the user who has just added it.}

    NodeKind:
      description: Nodes that the scheduler does not tell apart.
      type: object
      additionalProperties: false
      properties:
        partition: {type: [string, 'null']}
        gpu_type: {type: [string, 'null']}
        seen: {type: array, items: {$ref: '#/components/schemas/NodeFacts'}, description: Newest first.}
        learnt_at:
          description: Null if `seen` is empty, or comes from documentation.
          type: [string, 'null']
          format: date-time
        all_models_seen: {type: boolean}

    NodeFacts:
      description: What is null is unknown.
      type: object
      additionalProperties: false
      properties:
        host: {type: string}
        architecture: {type: [string, 'null']}
        cpu: {type: [string, 'null']}
        glibc: {type: [string, 'null']}
        has_gpu: {type: [boolean, 'null']}
        gpus:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              name: {type: string}
              compute_capability: {type: [string, 'null']}
              memory: {type: [integer, 'null']}
        driver: {type: [string, 'null']}
        driver_cuda: {type: [string, 'null']}
        toolkits:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              version: {type: string}
              module: {type: [string, 'null']}
              path: {type: [string, 'null']}
              libraries: &sonames {type: [array, 'null'], items: {type: string}}
              forward_compatible: {type: [boolean, 'null']}
        profilers: {$ref: '#/components/schemas/Strings'}
        missing_profilers: {$ref: '#/components/schemas/Strings'}
        libraries: *sonames

    Question:
      type: object
      additionalProperties: false
      required: [site, prompt, kind]
      properties:
        site: {type: string}
        prompt: {$ref: '#/components/schemas/Bytes'}
        kind:
          description: |
            Do not echo the answer to a `secret`. Answer a `notice` at once, with an empty text.
            `keys` asks for the ssh-agent's public keys, as SSH strings; for a `signature`, the
            prompt is an SSH login for the agent to sign.
          enum: [secret, plain, notice, keys, signature]
    Answer:
      type: object
      additionalProperties: false
      properties:
        text: {$ref: '#/components/schemas/OptionalBytes', description: Null if this client cannot answer; the next one is asked.}

    TunnelRequest:
      type: object
      additionalProperties: false
      required: [to, meeting]
      properties:
        to: {enum: [sshd, gdbserver]}
        hold: {type: [string, 'null'], description: Either this or `job` names the allocation. An sshd needs a hold.}
        job: {type: [string, 'null']}
        meeting:
          description: |
            Letters and digits: the name under which a gdbserver waits. That is the job's
            `debug.meeting`, or the `meeting` of the tunnel in whose login it was started.
          type: string
        host_key: {type: string, description: The sshd's private key. The gateway only passes it on.}
        user_key: {type: string, description: "The public key that may log in, as `TYPE BASE64`."}
        modules: {$ref: '#/components/schemas/Strings', description: "For the login. Default: those of the hold's last job."}
        env: {$ref: '#/components/schemas/Environment'}

    TunnelGreeting:
      type: object
      additionalProperties: false
      properties:
        problem: {type: [string, 'null'], description: "With this, nothing follows."}
        notes: {$ref: '#/components/schemas/Strings'}
        port: {type: integer, description: The port that a gdbserver in a login was told to listen on.}
        cuda: {type: [string, 'null'], description: The release of a cuda-gdbserver; null for a plain one.}
