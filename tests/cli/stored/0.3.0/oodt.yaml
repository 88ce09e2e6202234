# Each queue takes its nodes in turn. y is in both, and has one capacity for both.
apiVersion: v1
kind: List
items:
- apiVersion: stowage.io/v1alpha1
  kind: Queue
  metadata: {name: ingest}
  spec:
    nodeOrder: RoundRobin
    nodeSelector: {matchLabels: {ingest: "true"}}
- apiVersion: stowage.io/v1alpha1
  kind: Queue
  metadata: {name: science}
  spec:
    nodeOrder: RoundRobin
    nodeSelector: {matchLabels: {science: "true"}}
- {apiVersion: v1, kind: Node, metadata: {name: x, labels: {ingest: "true"}}, status: {allocatable: {stowage.io/load: 100, pods: 110}}}
- apiVersion: v1
  kind: Node
  metadata: {name: "y", labels: {ingest: "true", science: "true"}}
  status: {allocatable: {stowage.io/load: 100, pods: 110}}
- {apiVersion: v1, kind: Node, metadata: {name: z, labels: {science: "true"}}, status: {allocatable: {stowage.io/load: 50, pods: 110}}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: ingest}
  spec:
    completions: 5
    parallelism: 5
    template:
      metadata: {labels: {stowage.io/queue: ingest}}
      spec: {restartPolicy: Never, containers: [{name: task, image: task, resources: {limits: {stowage.io/load: 33}}}]}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: heavy}
  spec:
    completions: 2
    parallelism: 2
    template:
      metadata: {labels: {stowage.io/queue: science}}
      spec: {restartPolicy: Never, containers: [{name: task, image: task, resources: {limits: {stowage.io/load: 50}}}]}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: light}
  spec:
    completions: 1
    parallelism: 1
    template:
      metadata: {labels: {stowage.io/queue: science}}
      spec: {restartPolicy: Never, containers: [{name: task, image: task, resources: {limits: {stowage.io/load: 30}}}]}
