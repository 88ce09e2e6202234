# Each replica needs a local disk of its own, and only two of the three nodes have one.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: a, labels: {kubernetes.io/hostname: a}}
  status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110}}
- apiVersion: v1
  kind: Node
  metadata: {name: b, labels: {kubernetes.io/hostname: b}}
  status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110}}
- apiVersion: v1
  kind: Node
  metadata: {name: c, labels: {kubernetes.io/hostname: c}}
  status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110}}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: local}
  provisioner: kubernetes.io/no-provisioner
  volumeBindingMode: WaitForFirstConsumer
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: ssd-b}
  spec:
    storageClassName: local
    accessModes: [ReadWriteOnce]
    capacity: {storage: 500Gi}
    local: {path: /mnt/ssd}
    nodeAffinity:
      required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [b]}]}]}
  status: {phase: Available}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: ssd-c}
  spec:
    storageClassName: local
    accessModes: [ReadWriteOnce]
    capacity: {storage: 1Ti}
    local: {path: /mnt/ssd}
    nodeAffinity:
      required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [c]}]}]}
  status: {phase: Available}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db, namespace: shop}
  spec:
    replicas: 2
    selector: {matchLabels: {app: db}}
    template:
      metadata: {labels: {app: db}}
      spec:
        containers: [{name: db, image: shop/db:16, resources: {requests: {cpu: 2, memory: 8Gi}}}]
    volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 200Gi}}}
