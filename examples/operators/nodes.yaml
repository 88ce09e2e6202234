# Two racks, each with two nodes of 8 GPUs.
apiVersion: v1
kind: NodeList
items:
- metadata: {name: a1, labels: {kubernetes.io/hostname: a1, rack: a}}
  status: {allocatable: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 8, pods: 110}}
- metadata: {name: a2, labels: {kubernetes.io/hostname: a2, rack: a}}
  status: {allocatable: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 8, pods: 110}}
- metadata: {name: b1, labels: {kubernetes.io/hostname: b1, rack: b}}
  status: {allocatable: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 8, pods: 110}}
- metadata: {name: b2, labels: {kubernetes.io/hostname: b2, rack: b}}
  status: {allocatable: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 8, pods: 110}}
