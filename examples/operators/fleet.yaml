# A kind that stowage does not know, and one object of it.
apiVersion: stowage.io/v1alpha1
kind: WorkloadKind
metadata: {name: fleets.example.com}
spec:
  group: example.com
  kind: Fleet
  versions: [v1]
  finished: $(status.phase == 'Done')
  suspended: $(spec.paused)
  creates:
  - $for: role in $(spec.roles)
    kind: PodSet
    metadata:
      name: $(name)-$(role.name)
    spec:
      replicas: $(role.count ?? 1)
      naming: Numbered
      template:
        $from: $(role.template)
        metadata:
          labels:
            example.com/fleet: $(name)
---
apiVersion: example.com/v1
kind: Fleet
metadata: {name: render, namespace: ml}
spec:
  roles:
  - name: tile
    count: 2
    template:
      spec:
        containers:
        - {name: main, image: ml/render:1, resources: {limits: {cpu: 8}}}
