# Two Jobs of two pods. Each Job takes a rack that the other may not use.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: train
  namespace: ml
  annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: rack}
spec:
  replicatedJobs:
  - name: slice
    replicas: 2
    template:
      spec:
        parallelism: 2
        completions: 2
        template:
          spec:
            restartPolicy: Never
            containers:
            - {name: worker, image: ml/worker:3, resources: {limits: {cpu: 32, nvidia.com/gpu: 4}}}
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: tune, namespace: ml}
spec:
  pytorchReplicaSpecs:
    Master:
      template: &pod
        spec:
          containers:
          - {name: pytorch, image: ml/worker:3, resources: {limits: {cpu: 16, nvidia.com/gpu: 4}}}
    Worker:
      replicas: 2
      template: *pod
