apiVersion: v1
kind: Namespace
metadata:
  name: stowage
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stowage
  namespace: stowage
---
# All that `stowage kube --dry-run` needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stowage-reader
rules:
  - apiGroups: [""]
    resources: [nodes, namespaces, pods, services, replicationcontrollers, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaims, devicetaintrules]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses, podgroups, workloads]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io, scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [list, watch]
  # For the sizes of gangs, and their topology.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io, kai.scheduler]
    resources: [topologies]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [list, watch]
  - apiGroups: [stowage.io]
    resources: [queues, queuepolicies, limitsets]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stowage-binder
rules:
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/status, persistentvolumeclaims, persistentvolumes]
    verbs: [patch]
  # To allocate devices. From Kubernetes 1.36, that also needs resourceclaims/binding.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaims/status, resourceclaims/binding]
    verbs: [patch, update]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaims]
    verbs: [get]
  # For extended resources that devices provide. The pod owns the claim, and some clusters ask who may say so.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create, delete]
  - apiGroups: [""]
    resources: [pods/finalizers]
    verbs: [update]
  # For preemption.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
# What `stowage snapshot` needs beside stowage-reader. Nothing here is bound to it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stowage-snapshot
rules:
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments, daemonsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [list]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, localqueues, cohorts, resourceflavors, workloadpriorityclasses]
    verbs: [list]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list]
  # Operators' objects.
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [list]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [list]
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs, rayservices]
    verbs: [list]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mxjobs, mpijobs]
    verbs: [list]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs, trainingruntimes, clustertrainingruntimes]
    verbs: [list]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [list]
  - apiGroups: [sparkoperator.k8s.io]
    resources: [sparkapplications]
    verbs: [list]
  - apiGroups: [workload.codeflare.dev]
    resources: [appwrappers]
    verbs: [list]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stowage-leader
  namespace: stowage
rules:
  # A right to create cannot be held to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [stowage]
    verbs: [get, patch]
---
# A copy that runs elsewhere, such as on a laptop, has its Lease in another namespace, and most often in `default`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stowage-leases
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [stowage]
    verbs: [list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stowage-leader
  namespace: default
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stowage-leader
  namespace: default
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stowage-leader}
subjects: [{kind: ServiceAccount, name: stowage, namespace: stowage}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stowage-leases
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stowage-leases}
subjects: [{kind: ServiceAccount, name: stowage, namespace: stowage}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stowage-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stowage-reader}
subjects: [{kind: ServiceAccount, name: stowage, namespace: stowage}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stowage-binder
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stowage-binder}
subjects: [{kind: ServiceAccount, name: stowage, namespace: stowage}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stowage-leader
  namespace: stowage
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: stowage-leader}
subjects: [{kind: ServiceAccount, name: stowage, namespace: stowage}]
