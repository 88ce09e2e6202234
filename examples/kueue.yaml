# Two teams share 32 GPUs under Kueue. docs/kueue.md explains the plan.
kind: NodeList
apiVersion: v1
items:
- metadata: {name: a1, labels: {gpu: h100, rack: a, kubernetes.io/hostname: a1}}
  status: &room {allocatable: {cpu: 96, memory: 1Ti, pods: 110, nvidia.com/gpu: 8}}
- metadata: {name: a2, labels: {gpu: h100, rack: a, kubernetes.io/hostname: a2}}
  status: *room
- metadata: {name: b1, labels: {gpu: h100, rack: b, kubernetes.io/hostname: b1}}
  status: *room
- metadata: {name: b2, labels: {gpu: h100, rack: b, kubernetes.io/hostname: b2}}
  status: *room
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: racks}
spec:
  levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: h100}
spec:
  nodeLabels: {gpu: h100}
  topologyName: racks
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: speech}
spec:
  cohortName: research
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: h100
      resources: [{name: nvidia.com/gpu, nominalQuota: 16}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: gpus, namespace: speech}
spec: {clusterQueue: speech}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: vision}
spec:
  cohortName: research
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: h100
      resources: [{name: nvidia.com/gpu, nominalQuota: 16}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: gpus, namespace: vision}
spec: {clusterQueue: vision}
---
# The speech team has borrowed 8 GPUs.
kind: PodList
apiVersion: v1
items:
- metadata: {name: sweep-1, namespace: speech, labels: &queued {kueue.x-k8s.io/queue-name: gpus}}
  spec:
    nodeName: a1
    containers: &containers [{name: main, image: sweep, resources: {limits: {nvidia.com/gpu: 8}}}]
  status: {phase: Running, startTime: "2026-01-01T09:00:00Z"}
- metadata: {name: sweep-2, namespace: speech, labels: *queued}
  spec: {nodeName: a2, containers: *containers}
  status: {phase: Running, startTime: "2026-01-01T10:00:00Z"}
- metadata: {name: sweep-3, namespace: speech, labels: *queued}
  spec: {nodeName: b1, containers: *containers}
  status: {phase: Running, startTime: "2026-01-01T11:00:00Z"}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: vision
  labels: {kueue.x-k8s.io/queue-name: gpus}
spec:
  suspend: true
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations: {kueue.x-k8s.io/podset-required-topology: rack}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]
