# Two queues of Volcano share 8 cpu, and one of them has taken it all. docs/volcano.md explains the plan.
kind: NodeList
apiVersion: v1
items:
- metadata: {name: n1}
  status: &room {allocatable: {cpu: 4, memory: 16Gi, pods: 110}}
- metadata: {name: n2}
  status: *room
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: reports}
spec:
  deserved: {cpu: 2, memory: 8Gi}
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: training}
spec:
  deserved: {cpu: 6, memory: 24Gi}
---
kind: PodList
apiVersion: v1
items:
- metadata: {name: report-1, annotations: &queued {scheduling.volcano.sh/queue-name: reports}}
  spec: &on-n1
    schedulerName: volcano
    nodeName: n1
    containers: &containers [{name: main, image: report, resources: {requests: {cpu: 2, memory: 8Gi}}}]
- metadata: {name: report-2, annotations: *queued}
  spec: *on-n1
- metadata: {name: report-3, annotations: *queued}
  spec: &on-n2 {schedulerName: volcano, nodeName: n2, containers: *containers}
- metadata: {name: report-4, annotations: *queued}
  spec: *on-n2
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {name: train}
spec: {minMember: 2, queue: training}
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 2
  template:
    metadata:
      annotations: {scheduling.k8s.io/group-name: train}
    spec:
      schedulerName: volcano
      restartPolicy: Never
      containers: [{name: main, image: train, resources: {requests: {cpu: 2, memory: 8Gi}}}]
