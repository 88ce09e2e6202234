# Two nodes of 8 GPUs each.
apiVersion: v1
kind: Node
metadata: {name: gpu-a}
status: {allocatable: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: gpu-b}
status: {allocatable: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8, pods: 110}}
