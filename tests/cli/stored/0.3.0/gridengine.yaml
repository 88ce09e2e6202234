# alice's own rule shadows the limit of 3, but `spread` holds her to 2 on a node. That closes `scav` on n0 and n1.
apiVersion: v1
kind: List
items:
- apiVersion: stowage.io/v1alpha1
  kind: Queue
  metadata: {name: prod}
  spec:
    nodeSelector: {matchLabels: {tier: fast}}
    slotsPerNode: 4
- apiVersion: stowage.io/v1alpha1
  kind: Queue
  metadata: {name: scav}
  spec:
    slotsPerNode: 4
    subordinateTo: [{queue: prod, threshold: 2}]
- apiVersion: stowage.io/v1alpha1
  kind: LimitSet
  metadata: {name: users}
  spec:
    rules:
    - {users: [alice], limit: {pods: 5}}
    - {per: [user], limit: {pods: 3}}
- apiVersion: stowage.io/v1alpha1
  kind: LimitSet
  metadata: {name: spread}
  spec:
    rules:
    - {per: [user, node], limit: {pods: 2}}
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {tier: fast}}, status: {allocatable: {cpu: 64, pods: 110}}}
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {tier: fast}}, status: {allocatable: {cpu: 64, pods: 110}}}
- {apiVersion: v1, kind: Node, metadata: {name: n2}, status: {allocatable: {cpu: 64, pods: 110}}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: alice}
  spec:
    completions: 100000
    parallelism: 100000
    template:
      metadata: {labels: {stowage.io/queue: prod, stowage.io/user: alice}}
      spec: {restartPolicy: Never, containers: [{name: task, image: task, resources: {requests: {cpu: 1}}}]}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: bob}
  spec:
    completions: 50
    parallelism: 1
    template:
      metadata: {labels: {stowage.io/queue: prod, stowage.io/user: bob}}
      spec: {restartPolicy: Never, containers: [{name: task, image: task, resources: {requests: {cpu: 1}}}]}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: carol}
  spec:
    completions: 50
    parallelism: 50
    template:
      metadata: {labels: {stowage.io/queue: scav, stowage.io/user: carol}}
      spec: {restartPolicy: Never, containers: [{name: task, image: task, resources: {requests: {cpu: 1}}}]}
