# Two groups share a pool of nine slots: the tenth node is claimed by its owner. The odd slot goes to `a`.
apiVersion: v1
kind: List
items:
- apiVersion: stowage.io/v1alpha1
  kind: QueuePolicy
  metadata: {name: pool}
  spec:
    poolSelector: {matchExpressions: [{key: state, operator: NotIn, values: [owner]}]}
- apiVersion: stowage.io/v1alpha1
  kind: Queue
  metadata: {name: a}
  spec:
    share: 0.5
    borrow: true
- apiVersion: stowage.io/v1alpha1
  kind: Queue
  metadata: {name: b}
  spec:
    share: 0.5
    borrow: true
- {apiVersion: v1, kind: Node, metadata: {name: n0}, status: {allocatable: {cpu: 1, pods: 110}}}
- {apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: 1, pods: 110}}}
- {apiVersion: v1, kind: Node, metadata: {name: n2}, status: {allocatable: {cpu: 1, pods: 110}}}
- {apiVersion: v1, kind: Node, metadata: {name: n3}, status: {allocatable: {cpu: 1, pods: 110}}}
- {apiVersion: v1, kind: Node, metadata: {name: n4}, status: {allocatable: {cpu: 1, pods: 110}}}
- {apiVersion: v1, kind: Node, metadata: {name: n5}, status: {allocatable: {cpu: 1, pods: 110}}}
- {apiVersion: v1, kind: Node, metadata: {name: n6}, status: {allocatable: {cpu: 1, pods: 110}}}
- {apiVersion: v1, kind: Node, metadata: {name: n7}, status: {allocatable: {cpu: 1, pods: 110}}}
- {apiVersion: v1, kind: Node, metadata: {name: n8}, status: {allocatable: {cpu: 1, pods: 110}}}
- {apiVersion: v1, kind: Node, metadata: {name: n9, labels: {state: owner}}, status: {allocatable: {cpu: 1, pods: 110}}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: a}
  spec:
    completions: 20
    parallelism: 20
    template:
      metadata: {labels: {stowage.io/queue: a}}
      spec: {restartPolicy: Never, containers: [{name: task, image: task, resources: {requests: {cpu: 1}}}]}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: b}
  spec:
    completions: 20
    parallelism: 20
    template:
      metadata: {labels: {stowage.io/queue: b}}
      spec: {restartPolicy: Never, containers: [{name: task, image: task, resources: {requests: {cpu: 1}}}]}
