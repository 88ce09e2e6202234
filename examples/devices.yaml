# Two nodes with GPUs, and pods that claim them. See docs/devices.md.
apiVersion: v1
kind: Node
metadata: {name: large}
status: {allocatable: {cpu: 32, memory: 256Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: small}
status: {allocatable: {cpu: 32, memory: 256Gi, pods: 110}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: large-gpus}
spec:
  driver: gpu.example.com
  nodeName: large
  pool: {name: large, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: gpu-0, attributes: {numa: {int: 0}}, capacity: {memory: {value: 80Gi}}}
  - {name: gpu-1, attributes: {numa: {int: 1}}, capacity: {memory: {value: 80Gi}}}
  - {name: gpu-2, attributes: {numa: {int: 1}}, capacity: {memory: {value: 80Gi}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: small-gpus}
spec:
  driver: gpu.example.com
  nodeName: small
  pool: {name: small, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: gpu-0, attributes: {numa: {int: 0}}, capacity: {memory: {value: 24Gi}}}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu}
spec:
  selectors:
  - cel: {expression: device.driver == "gpu.example.com"}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: large-pair}
spec:
  spec:
    devices:
      requests:
      - name: pair
        exactly:
          deviceClassName: gpu
          count: 2
          selectors:
          - cel: {expression: 'device.capacity["gpu.example.com"].memory.isGreaterThan(quantity("40Gi"))'}
      constraints:
      - matchAttribute: gpu.example.com/numa
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: any-gpu}
spec:
  spec:
    devices:
      requests:
      - {name: one, exactly: {deviceClassName: gpu}}
---
apiVersion: v1
kind: Pod
metadata: {name: train}
spec:
  resourceClaims: [{name: gpus, resourceClaimTemplateName: large-pair}]
  containers:
  - {name: main, image: train, resources: {requests: {cpu: 8}, claims: [{name: gpus}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve}
spec:
  replicas: 3
  selector: {matchLabels: {app: serve}}
  template:
    metadata: {labels: {app: serve}}
    spec:
      resourceClaims: [{name: gpu, resourceClaimTemplateName: any-gpu}]
      containers:
      - {name: main, image: serve, resources: {requests: {cpu: 2}, claims: [{name: gpu}]}}
