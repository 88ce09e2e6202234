# Five nodes in two pools and three zones, and their workloads. Use them to try `survive` and `upgrade`.
apiVersion: v1
kind: NodeList
items:
  - metadata: {name: web-a, labels: {pool: web, topology.kubernetes.io/zone: a, kubernetes.io/hostname: web-a}}
    status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110}}
  - metadata: {name: web-b, labels: {pool: web, topology.kubernetes.io/zone: b, kubernetes.io/hostname: web-b}}
    status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110}}
  - metadata: {name: web-c, labels: {pool: web, topology.kubernetes.io/zone: c, kubernetes.io/hostname: web-c}}
    status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110}}
  - metadata: {name: data-a, labels: {pool: data, topology.kubernetes.io/zone: a, kubernetes.io/hostname: data-a}}
    status: {allocatable: {cpu: 8, memory: 64Gi, pods: 110}}
  - metadata: {name: data-b, labels: {pool: data, topology.kubernetes.io/zone: b, kubernetes.io/hostname: data-b}}
    status: {allocatable: {cpu: 8, memory: 64Gi, pods: 110}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  replicas: 9
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      nodeSelector: {pool: web}
      containers: [{name: checkout, image: shop/checkout:3, resources: {requests: {cpu: 2}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: checkout, namespace: shop}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: checkout}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      nodeSelector: {pool: data}
      containers: [{name: search, image: shop/search:2, resources: {requests: {cpu: 4}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: search, namespace: shop}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: search}}
