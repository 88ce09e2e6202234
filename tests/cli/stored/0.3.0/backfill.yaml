# `large` is booked for when `running` ends, in 1,000 s. Only `short` will be out of its way by then.
apiVersion: v1
kind: List
items:
- apiVersion: stowage.io/v1alpha1
  kind: QueuePolicy
  metadata: {name: bookings}
  spec:
    maxReservations: 1
- {apiVersion: v1, kind: Node, metadata: {name: n0}, status: {allocatable: {cpu: 4, pods: 110}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: running}
  spec:
    nodeName: n0
    activeDeadlineSeconds: 1000
    containers: [{name: task, image: task, resources: {requests: {cpu: 2}}}]
  status: {startTime: "2026-01-01T00:00:00Z"}
- apiVersion: v1
  kind: Pod
  metadata: {name: large, annotations: {stowage.io/reserve: "true"}}
  spec:
    containers: [{name: task, image: task, resources: {requests: {cpu: 4}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: long}
  spec:
    activeDeadlineSeconds: 5000
    containers: [{name: task, image: task, resources: {requests: {cpu: 1}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: endless}
  spec:
    containers: [{name: task, image: task, resources: {requests: {cpu: 1}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: short}
  spec:
    activeDeadlineSeconds: 300
    containers: [{name: task, image: task, resources: {requests: {cpu: 1}}}]
