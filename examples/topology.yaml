# Two Jobs that ask for nested topology with Kueue's annotations. See docs/gangs.md.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: default}
spec:
  levels: [{nodeLabel: block}, {nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]
---
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: n1, labels: {block: b1, rack: r1, kubernetes.io/hostname: n1}}
  status: &eight {allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}}
- apiVersion: v1
  kind: Node
  metadata: {name: n2, labels: {block: b1, rack: r1, kubernetes.io/hostname: n2}}
  status: *eight
- apiVersion: v1
  kind: Node
  metadata: {name: n3, labels: {block: b1, rack: r2, kubernetes.io/hostname: n3}}
  status: *eight
- apiVersion: v1
  kind: Node
  metadata: {name: n4, labels: {block: b2, rack: r1, kubernetes.io/hostname: n4}}
  status: {allocatable: {cpu: 32, memory: 256Gi, pods: 110, nvidia.com/gpu: 4}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: tune, namespace: ml}
spec:
  parallelism: 2
  template:
    metadata:
      annotations: {kueue.x-k8s.io/podset-required-topology: rack}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: tune, resources: {limits: {nvidia.com/gpu: 2}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: ml}
spec:
  parallelism: 3
  template:
    metadata:
      annotations: {kueue.x-k8s.io/podset-preferred-topology: rack}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
