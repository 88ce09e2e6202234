# stowage place examples/gpu-sharing.yaml
apiVersion: v1
kind: Node
metadata: {name: gpu-a}
status:
  allocatable: {cpu: 32, memory: 128Gi, pods: 110, nvidia.com/gpu: 2}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve}
spec:
  replicas: 3
  selector: {matchLabels: {app: serve}}
  template:
    metadata:
      labels: {app: serve}
      annotations: {gpu-fraction: "0.6"}
    spec:
      containers: [{name: main, image: serve:1}]
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  annotations: {gpu-fraction: "0.25"}
spec:
  containers: [{name: main, image: notebook:1}]
