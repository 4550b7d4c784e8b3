openapi: 3.0.3
info:
  title: Thaw learning service
  version: "1"
  description: >-
    Stores traces of invocations, trains the policy q-resources on them, and serves the labels, the policy and
    the metrics. A request may take 15 minutes, and its body may stall for one.
servers:
  - url: .
    description: Wherever this file was fetched from, such as a gateway's /function/NAME.
security:
  - token: []
  - {}

paths:
  /_/health:
    get:
      operationId: getHealth
      summary: Tell that the process is serving
      security: []
      responses:
        "200":
          description: It is.
          content:
            text/plain:
              schema: {type: string}

  /openapi.yaml:
    get:
      operationId: getDescription
      summary: Fetch this description
      responses:
        "200":
          description: This file.
          content:
            application/yaml:
              schema: {type: object}
        default: {$ref: "#/components/responses/Error"}

  /v1/traces:
    get:
      operationId: listTraces
      summary: List traces
      parameters:
        - $ref: "#/components/parameters/before"
      responses:
        "200":
          description: Up to 100, newest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Trace"}}
        "400": {$ref: "#/components/responses/BadInput"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: uploadTrace
      summary: Upload a trace, which is stored whole or not at all
      description: >-
        Takes a live run's invocations.csv, or Huawei 2025 request tables with their cold-start tables, plain or
        gzip. An upload may hold 1 GiB, 2,000 files and 20,000,000 records.
      parameters:
        - name: name
          in: query
          description: The file's name, for a body that is not a form.
          schema: {type: string, default: upload, maxLength: 255}
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              properties:
                file:
                  description: Every part must be a file. The field's name does not matter.
                  type: array
                  items: {type: string, format: binary}
          "*/*":
            schema: {type: string, format: binary}
      responses:
        "201":
          description: Stored.
          headers:
            Location: {$ref: "#/components/headers/Location"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Trace"}
        "400": {$ref: "#/components/responses/BadInput"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        default: {$ref: "#/components/responses/Error"}

  /v1/traces/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getTrace
      summary: Describe a trace
      responses:
        "200":
          description: The trace.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Trace"}
        "400": {$ref: "#/components/responses/BadInput"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteTrace
      summary: Delete a trace that no training names
      responses:
        "204": {description: Deleted.}
        "400": {$ref: "#/components/responses/BadInput"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /v1/trainings:
    get:
      operationId: listTrainings
      summary: List trainings
      parameters:
        - $ref: "#/components/parameters/before"
      responses:
        "200":
          description: Up to 100, newest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Training"}}
        "400": {$ref: "#/components/responses/BadInput"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: startTraining
      summary: Start a training
      description: >-
        One runs at a time, for an hour at most, and 8 may wait. A training may use 100 traces with 20,000,000
        records in all, and learn from 100,000 functions.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Plan"}
      responses:
        "202":
          description: Queued.
          headers:
            Location: {$ref: "#/components/headers/Location"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Training"}
        "400": {$ref: "#/components/responses/BadInput"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        default: {$ref: "#/components/responses/Error"}

  /v1/trainings/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getTraining
      summary: Follow a training
      responses:
        "200": {$ref: "#/components/responses/Training"}
        "400": {$ref: "#/components/responses/BadInput"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteTraining
      summary: Stop and delete a training, keeping its traces
      responses:
        "204": {description: Deleted.}
        "400": {$ref: "#/components/responses/BadInput"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/trainings/{id}/cancel:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: cancelTraining
      summary: Cancel a training that is queued or running
      responses:
        "200": {$ref: "#/components/responses/Training"}
        "400": {$ref: "#/components/responses/BadInput"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /v1/trainings/{id}/iterations:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: listIterations
      summary: Fetch the iterations done so far
      responses:
        "200":
          description: In order.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Iteration"}}
        "400": {$ref: "#/components/responses/BadInput"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/trainings/{id}/labels:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getLabels
      summary: Fetch the preprocessed records that a training learns from, with their latency labels
      responses:
        "200":
          description: A header, and a row for each record.
          content:
            text/csv:
              schema: {type: string}
        "400": {$ref: "#/components/responses/BadInput"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        default: {$ref: "#/components/responses/Error"}

  /v1/trainings/{id}/policy:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getPolicy
      summary: Fetch a finished training's model
      responses:
        "200": {$ref: "#/components/responses/Model"}
        "400": {$ref: "#/components/responses/BadInput"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /v1/trainings/{id}/metrics:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getMetrics
      summary: Fetch a finished training's report
      responses:
        "200":
          description: What thaw train --json prints.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Report"}
        "400": {$ref: "#/components/responses/BadInput"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /v1/policy:
    get:
      operationId: getNewestPolicy
      summary: Fetch the model of the training that finished last
      responses:
        "200": {$ref: "#/components/responses/Model"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: Needed if the service was given a token, as it must be off loopback.

  parameters:
    id:
      name: id
      in: path
      required: true
      schema: {$ref: "#/components/schemas/ID"}
    before:
      name: before
      in: query
      description: List only lower ids. For the next page, give the last id of this one.
      schema: {$ref: "#/components/schemas/ID"}

  headers:
    Location:
      description: What was made, relative to the request's URL.
      required: true
      schema: {type: string}

  responses:
    Training:
      description: The training.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Training"}
    Model:
      description: The model file, byte for byte as thaw train saves it.
      content:
        application/json:
          schema: {type: object}
    BadInput:
      description: The request is wrong. For an upload, the error names the file and the line.
      content: &error
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    NotFound:
      description: There is no such thing.
      content: *error
    Conflict:
      description: The training's state does not allow it, or a training names the trace.
      content: *error
    TooLarge:
      description: The body is past a limit.
      content: *error
    Busy:
      description: The queue is full, or two uploads or downloads of labels are under way.
      headers:
        Retry-After:
          required: true
          schema: {type: integer}
      content: *error
    Error:
      description: >-
        401 for a wrong or missing token, 403 for a browser where there is no token, 408 for a request that took
        too long, 500 for a failure, and 503 while the service stops.
      content: *error

  schemas:
    ID: {type: integer, format: int32, minimum: 1}
    IDs: {type: array, maxItems: 100, items: {$ref: "#/components/schemas/ID"}}
    Seed: {type: integer, minimum: 0, description: Up to 64 bits.}
    Time: {type: string, format: date-time}
    Texts: {type: array, items: {type: string}}

    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}

    Trace:
      type: object
      required: [id, created, sources, functions, records]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        created: {$ref: "#/components/schemas/Time"}
        sources: {type: array, items: {type: string}, description: The files' names.}
        notes: {type: array, items: {type: string}, description: "What was left out or assumed, and any credit that is owed."}
        functions: {type: integer}
        records: {type: integer}

    Plan:
      type: object
      additionalProperties: false
      required: [traces]
      properties:
        traces:
          description: These are joined and learned from.
          type: array
          minItems: 1
          maxItems: 100
          uniqueItems: true
          items: {$ref: "#/components/schemas/ID"}
        evaluate:
          description: Each is evaluated on by itself. With none, the training's own records are.
          allOf: [{$ref: "#/components/schemas/IDs"}]
        policy: {type: string, default: q-resources, description: "A SPEC, with the keys that thaw train --help lists."}
        seed: {type: integer, minimum: 0, default: 1}
      example: {traces: [1, 2], evaluate: [3], policy: "q-resources:iterations=100", seed: 7}

    Training:
      type: object
      required: [id, state, policy, seed, traces, iterations, iterations_done, created]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        state: {type: string, enum: [queued, running, finished, failed, cancelled]}
        error: {type: string, description: Why it failed.}
        policy: {type: string}
        seed: {$ref: "#/components/schemas/Seed"}
        traces: {$ref: "#/components/schemas/IDs"}
        evaluate: {$ref: "#/components/schemas/IDs"}
        iterations: {type: integer}
        iterations_done: {type: integer}
        created: {$ref: "#/components/schemas/Time"}
        started: {$ref: "#/components/schemas/Time"}
        ended: {$ref: "#/components/schemas/Time"}

    Iteration:
      type: object
      required: [number, reward, q_sums, seconds, cpu_seconds, memory_bytes]
      properties:
        number: {type: integer, minimum: 1}
        reward: {type: number, description: The average over the iteration's steps.}
        q_sums: {type: array, minItems: 3, maxItems: 3, items: {type: number}, description: "Of the low, medium and high tables."}
        seconds: {type: number}
        cpu_seconds: {type: number, description: The whole process's.}
        memory_bytes: {type: integer, description: The whole process's resident memory.}

    Report:
      type: object
      required: [format, policy, seed, training, evaluations]
      properties:
        format: {type: integer}
        policy: {type: string}
        seed: {$ref: "#/components/schemas/Seed"}
        training: {$ref: "#/components/schemas/Phase"}
        kept_iteration: {type: integer, description: The one whose tables are the model's.}
        learned: {type: array, items: {$ref: "#/components/schemas/Choice"}}
        evaluations: {type: array, items: {$ref: "#/components/schemas/Phase"}}
        evaluated_on_training_records: {type: boolean}

    Choice:
      type: object
      description: What the model does in a state.
      properties:
        table: {type: string}
        state: {type: string}
        action: {type: string}
        otherwise: {type: string, description: What it does if a bound stops that action.}
        reached: {type: boolean, description: Whether any training episode came to the state.}

    Phase:
      type: object
      required: [sources, records, functions, reward, clusters, iterations]
      properties:
        sources: {$ref: "#/components/schemas/Texts"}
        records: {type: integer}
        functions: {type: integer}
        notes: {$ref: "#/components/schemas/Texts"}
        reward: {$ref: "#/components/schemas/Rewards"}
        random_reward: {$ref: "#/components/schemas/Rewards"}
        unchanged_reward: {$ref: "#/components/schemas/Rewards"}
        clusters: {type: array, items: {$ref: "#/components/schemas/Cluster"}}
        iterations: {type: array, items: {$ref: "#/components/schemas/Iteration"}}

    Rewards:
      type: object
      description: Over the iterations' average rewards.
      required: [peak, mean]
      properties:
        peak: {type: number}
        mean: {type: number}

    Cluster:
      type: object
      description: A cluster of latencies, with the commonest state and action among the steps taken from its records.
      required: [label, centre_seconds, records]
      properties:
        label: {type: string, enum: [low, medium, high]}
        centre_seconds: {type: number}
        records: {type: integer}
        steps: {type: integer}
        state: {type: string}
        state_steps: {type: integer}
        action: {type: string}
        action_steps: {type: integer}
