# What each operator's controller creates, as far as it bears on placement. This file is built into stowage. It has the
# format of docs/workload-kinds.md, and a WorkloadKind among the inputs takes the place of its namesake here.
apiVersion: v1
kind: List
items:

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: cronjobs.batch}
  spec:
    group: batch
    kind: CronJob
    versions: [v1, v1beta1]
    scheduled: true
    finished: $(spec.suspend || (spec.concurrencyPolicy == 'Forbid' && has(status.active)))
    warnings:
    - $if: $(spec.concurrencyPolicy == 'Replace' && has(status.active))
      message: these CronJobs would delete their running Jobs before the next run, but those keep their room
    creates:
    - $from: $(spec.jobTemplate)
      kind: Job
      metadata:
        name: $(name)-next

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: jobsets.jobset.x-k8s.io}
  spec:
    group: jobset.x-k8s.io
    kind: JobSet
    versions: [v1alpha2]
    let:
      counts:
      - $for: job in $(spec.replicatedJobs)
        $from: $(job.replicas ?? 1)
      complete:
      - $for: each in $(status.replicatedJobsStatus)
        $from:
        - $for: job in $(spec.replicatedJobs)
          $if: $(job.name == each.name && (each.succeeded ?? 0) >= (job.replicas ?? 1))
          $from: $(job.name)
    finished: $(has(status.terminalState) || condition(status, 'Completed', 'Failed'))
    suspended: $(spec.suspend)
    unsupported:
    - $if: $(!(spec.managedBy in ['', 'jobset.sigs.k8s.io/jobset-controller']))
      message: &managed no pods are added for these objects, since their managedBy names another controller
    warnings:
    - $if: $(spec.startupPolicy.startupPolicyOrder == 'InOrder')
      message: &in-order these objects start their pods in stages, but all of the pods are placed at once
    - $for: job in $(spec.replicatedJobs)
      $if: $(has(job.dependsOn))
      message: *in-order
    - $if: $(has(spec.volumeClaimPolicies))
      message: the volumeClaimPolicies of these JobSets are not applied
    creates:
    - $if: $(spec.network.enableDNSHostnames ?? true)
      kind: Service
      metadata:
        name: $(spec.network.subdomain ?? name)
      spec:
        selector:
          jobset.sigs.k8s.io/jobset-name: $(name)
    - $if: $((spec.failurePolicy.maxRestarts ?? 0) > 0 || has(spec.failurePolicy.rules))
      kind: PodSet
      metadata:
        name: $(name)-jobset
      spec:
        replicas: 0
        selector:
          matchLabels:
            jobset.sigs.k8s.io/jobset-name: $(name)
        evictionWarning: evicting these pods may make their JobSets restart all of their Jobs, which is not simulated
    - $for: place, job in $(spec.replicatedJobs)
      $let:
        earlier:
        - $for: other in $(place)
          $from: $(counts[other])
        group: $(job.groupName ?? 'default')
        inGroup:
        - $for: other in $(spec.replicatedJobs)
          $from: $(if((other.groupName ?? 'default') == group, other.replicas ?? 1, 0))
        earlierInGroup:
        - $for: other in $(place)
          $from: $(inGroup[other])
        marks: $(merge([metadata.annotations, job.template.metadata.annotations]))
        topology: $(marks['alpha.jobset.sigs.k8s.io/exclusive-topology'])
        usesSelector: $(has(topology) && present(marks['alpha.jobset.sigs.k8s.io/node-selector']))
        keyLabel: jobset.sigs.k8s.io/job-key
        namespaces: {}
      $if: $(!(job.name in complete))
      $from:
      - $for: index in $(counts[place])
        $let:
          jobName: $(name)-$(job.name)-$(index)
          path: $(namespace)/$(jobName)
        $from: $(job.template)
        kind: Job
        metadata:
          name: $(jobName)
        spec:
          suspend: false
          completionMode: $(job.template.spec.completionMode ?? 'Indexed')
          template:
            metadata:
              labels:
                jobset.sigs.k8s.io/jobset-name: $(name)
                jobset.sigs.k8s.io/jobset-uid: $(metadata.uid)
                jobset.sigs.k8s.io/replicatedjob-name: $(job.name)
                jobset.sigs.k8s.io/replicatedjob-replicas: $(counts[place])
                jobset.sigs.k8s.io/global-replicas: $(sum(counts))
                jobset.sigs.k8s.io/job-index: $(index)
                jobset.sigs.k8s.io/job-global-index: $(sum(earlier) + index)
                jobset.sigs.k8s.io/job-key: $(sha1(path))
                jobset.sigs.k8s.io/group-name: $(group)
                jobset.sigs.k8s.io/group-replicas: $(sum(inGroup))
                jobset.sigs.k8s.io/job-group-index: $(sum(earlierInGroup) + index)
                jobset.sigs.k8s.io/restart-attempt: $(status.restarts ?? 0)
                # For Kueue, all replicas of one of these Jobs are one pod set.
                kueue.x-k8s.io/podset: $(job.name)
            spec:
              nodeSelector:
                $if: $(usesSelector)
                alpha.jobset.sigs.k8s.io/namespaced-job: $(namespace)_$(jobName)
              tolerations:
              - $if: $(usesSelector)
                key: alpha.jobset.sigs.k8s.io/no-schedule
                operator: Exists
                effect: NoSchedule
              affinity:
                $if: $(has(topology) && !usesSelector)
                # The webhook gives these terms to the first pod, and holds the others to its domain. That comes to
                # the same as giving them to all.
                $from: &exclusive
                  podAffinity:
                    requiredDuringSchedulingIgnoredDuringExecution:
                    - topologyKey: $(topology)
                      labelSelector: {}
                      matchLabelKeys: [$(keyLabel)]
                      namespaceSelector: $(namespaces)
                  podAntiAffinity:
                    requiredDuringSchedulingIgnoredDuringExecution:
                    - topologyKey: $(topology)
                      labelSelector:
                        matchExpressions: [{key: $(keyLabel), operator: Exists}]
                      mismatchLabelKeys: [$(keyLabel)]
                      namespaceSelector: $(namespaces)

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: leaderworkersets.leaderworkerset.x-k8s.io}
  spec:
    group: leaderworkerset.x-k8s.io
    kind: LeaderWorkerSet
    versions: [v1]
    queued: true
    let:
      templates: $(spec.leaderWorkerTemplate)
      size: $(templates.size ?? 1)
      topology: $(metadata.annotations['leaderworkerset.sigs.k8s.io/exclusive-topology'])
      keyLabel: leaderworkerset.sigs.k8s.io/group-key
      namespaces: null
      # The names of PodGroups that exist cannot be derived, so only a set that has not started gets any.
      hasGangs: $(templates.workerTemplate.spec.schedulerName == 'volcano' && !has(status))
    unsupported:
    - $if: $(spec.groupIdentity == 'Hash')
      message: "no pods are added for these LeaderWorkerSets, since groupIdentity: Hash is not supported"
    warnings:
    - $if: $(spec.startupPolicy == 'LeaderReady')
      message: *in-order
    - $if: $(has(templates.subGroupPolicy))
      message: the subgroups of these LeaderWorkerSets are not applied
    - $if: $(condition(status, 'UpdateInProgress', 'UpgradeInProgress'))
      message: &updating these objects are in the middle of an update, whose further steps are not simulated
    creates:
    - $if: $(!(templates.restartPolicy in ['None', 'Default']) && size > 1)
      kind: PodSet
      metadata:
        name: $(name)-groups
      spec:
        replicas: 0
        selector:
          matchLabels:
            leaderworkerset.sigs.k8s.io/name: $(name)
        evictionWarning: evicting these pods makes their LeaderWorkerSets recreate their whole groups, which is not simulated
    - $for: index in $(spec.replicas ?? 1)
      $let:
        leader: $(name)-$(index)
        path: $(namespace)/$(leader)
        unit:
          stowage.io/unit: LeaderWorkerSet/$(leader)
        labels:
          leaderworkerset.sigs.k8s.io/name: $(name)
          leaderworkerset.sigs.k8s.io/group-index: $(index)
          leaderworkerset.sigs.k8s.io/group-key: $(sha1(path))
        member:
          metadata:
            labels: $(labels)
            annotations:
              scheduling.k8s.io/group-name: $(if(hasGangs, leader))
          spec:
            affinity:
              $if: $(has(topology))
              $from: *exclusive
      $from:
      - $if: $(hasGangs)
        apiVersion: scheduling.volcano.sh/v1beta1
        kind: PodGroup
        metadata:
          name: $(leader)
        spec:
          minMember: $(if(spec.startupPolicy == 'LeaderReady', 1, size))
          queue: $(metadata.annotations['scheduling.volcano.sh/queue-name'])
      - kind: PodSet
        metadata:
          name: $(leader)
          annotations: $(unit)
        spec:
          naming: Exact
          standsFor: StatefulSet
          selector:
            matchLabels:
              leaderworkerset.sigs.k8s.io/name: $(name)
              leaderworkerset.sigs.k8s.io/worker-index: "0"
          volumeClaimTemplates: $(templates.volumeClaimTemplates)
          template:
            $from: $(merge([templates.leaderTemplate ?? templates.workerTemplate, member]))
            metadata:
              labels:
                leaderworkerset.sigs.k8s.io/worker-index: "0"
                statefulset.kubernetes.io/pod-name: $(leader)
                apps.kubernetes.io/pod-index: $(index)
      - $if: $(size > 1)
        kind: PodSet
        metadata:
          name: $(leader)-workers
          annotations: $(unit)
          ownerReferences: [{apiVersion: v1, kind: Pod, name: $(leader), controller: true}]
        spec:
          replicas: $(size - 1)
          naming: Numbered
          podName: $(leader)
          ordinals: {start: 1}
          indexLabel: leaderworkerset.sigs.k8s.io/worker-index
          standsFor: StatefulSet
          selector:
            matchLabels: $(labels)
          volumeClaimTemplates: $(templates.volumeClaimTemplates)
          template: $(merge([templates.workerTemplate, member]))

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: rayclusters.ray.io}
  spec:
    group: ray.io
    kind: RayCluster
    versions: [v1, v1alpha1]
    let:
      counts:
      - $for: group in $(spec.workerGroupSpecs)
        $let:
          bounded: $(min(max(group.replicas ?? 0, group.minReplicas ?? 0), group.maxReplicas ?? 2147483647))
        $from: $(if(group.suspend, 0, bounded * (group.numOfHosts ?? 1)))
      leastCounts:
      - $for: group in $(spec.workerGroupSpecs)
        $from: $(if(group.suspend, 0, (group.minReplicas ?? 0) * (group.numOfHosts ?? 1)))
      gang: ray-$(name)-pg
      queue: $(metadata.labels['volcano.sh/queue-name'])
      usesVolcano: $(metadata.labels['ray.io/scheduler-name'] == 'volcano' || has(queue) || exists('PodGroup', gang))
      wantsGang: $(usesVolcano || present(metadata.labels['ray.io/gang-scheduling-enabled']))
      joins: $(exists('PodGroup', gang) || (wantsGang && (!has(status) || spec.suspend)))
      head: $(spec.headGroupSpec)
      defaultLabels:
        metadata:
          labels:
            ray.io/is-ray-node: "yes"
            app.kubernetes.io/name: kuberay
            app.kubernetes.io/created-by: kuberay-operator
      member:
        metadata:
          labels:
            ray.io/cluster: $(name)
            volcano.sh/queue-name: $(queue)
          annotations:
            scheduling.k8s.io/group-name: $(if(joins, gang))
        spec:
          schedulerName: $(if(usesVolcano, 'volcano'))
          priorityClassName: $(if(usesVolcano, metadata.labels['ray.io/priority-class-name']))
    suspended: $(spec.suspend)
    unsupported: &ray-managed
    - $if: $(!(spec.managedBy in ['', 'ray.io/kuberay-operator']))
      message: *managed
    warnings:
    - $if: $(spec.enableInTreeAutoscaling)
      message: &autoscaled these objects scale with their load, and get only the pods that they ask for now
    - $if: $(has(metadata.labels['kai.scheduler/queue']) || has(metadata.labels['yunikorn.apache.org/queue']))
      message: the queues that these Ray clusters name for KAI or YuniKorn are not applied
    creates:
    - $if: $(wantsGang)
      apiVersion: $(if(usesVolcano, 'scheduling.volcano.sh/v1beta1', 'scheduling.x-k8s.io/v1alpha1'))
      kind: PodGroup
      metadata:
        name: $(gang)
      spec:
        minMember: $(1 + sum(if(spec.enableInTreeAutoscaling, leastCounts, counts)))
        queue: $(queue)
    - kind: PodSet
      metadata:
        name: $(name)-head
      spec:
        selector:
          matchLabels:
            ray.io/cluster: $(name)
            ray.io/node-type: head
        template:
          $from: $(merge([defaultLabels, head.template, member]))
          metadata:
            labels:
              $from: $(head.labels)
              ray.io/node-type: head
              ray.io/group: headgroup
              ray.io/identifier: $(name)-head
          spec:
            containers:
            - $if: $(spec.enableInTreeAutoscaling)
              name: autoscaler
              image: $(spec.autoscalerOptions.image ?? head.template.spec.containers[0].image)
              resources:
                $let:
                  usual:
                    requests: {cpu: 500m, memory: 512Mi}
                    limits: {cpu: 500m, memory: 512Mi}
                $from: $(spec.autoscalerOptions.resources ?? usual)
    - $for: place, group in $(spec.workerGroupSpecs)
      $let:
        labels:
          ray.io/cluster: $(name)
          ray.io/node-type: worker
          ray.io/group: $(group.groupName)
      kind: PodSet
      metadata:
        name: $(name)-$(group.groupName)-worker
      spec:
        replicas: $(counts[place])
        selector:
          matchLabels: $(labels)
        template:
          $from: $(merge([defaultLabels, group.template, member]))
          metadata:
            labels:
              $from: $(merge([group.labels, labels]))
              ray.io/identifier: $(name)-worker
          spec:
            initContainers:
            - name: wait-gcs-ready
              image: $(group.template.spec.containers[0].image)
              resources:
                # Kueue does not see this container, and must not ask for a quota of what only it requests.
                $if: &outside-kueue $(!has(metadata.labels['kueue.x-k8s.io/queue-name']))
                requests: {cpu: 200m, memory: 256Mi}
                limits: {cpu: 200m, memory: 256Mi}

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: rayjobs.ray.io}
  spec:
    group: ray.io
    kind: RayJob
    versions: [v1, v1alpha1]
    let:
      mode: $(spec.submissionMode ?? 'K8sJobMode')
      newCluster: $(name)-raycluster
      submitter:
        name: ray-job-submitter
        image: $(spec.rayClusterSpec.headGroupSpec.template.spec.containers[0].image)
        resources:
          requests: {cpu: 500m, memory: 200Mi}
          limits: {cpu: "1", memory: 1Gi}
      usualTemplate:
        spec:
          containers: [$(submitter)]
    finished: $(status.jobDeploymentStatus in ['Complete', 'Failed', 'ValidationFailed'])
    suspended: $(spec.suspend)
    unsupported: *ray-managed
    creates:
    - $if: $(!has(spec.clusterSelector))
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata:
        name: $(status.rayClusterName ?? newCluster)
        labels: $(metadata.labels)
      spec:
        $from: $(spec.rayClusterSpec)
        headGroupSpec:
          template:
            spec:
              containers:
              - $(if(mode == 'SidecarMode', submitter))
    - $if: $(mode == 'K8sJobMode')
      kind: Job
      metadata:
        name: $(name)
      spec:
        backoffLimit: $(spec.submitterConfig.backoffLimit ?? 2)
        template: $(spec.submitterPodTemplate ?? usualTemplate)

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: rayservices.ray.io}
  spec:
    group: ray.io
    kind: RayService
    versions: [v1, v1alpha1]
    let:
      active: $(status.activeServiceStatus.rayClusterName)
      pending: $(status.pendingServiceStatus.rayClusterName)
      newCluster: $(name)-raycluster
    suspended: $(spec.suspend || spec.rayClusterConfig.suspend)
    unsupported: *ray-managed
    creates:
    # During an upgrade there are two.
    - $for: cluster in $([active, pending, if(!has(active) && !has(pending), newCluster)])
      $if: $(has(cluster))
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata:
        name: $(cluster)
        labels: $(metadata.labels)
      spec: $(spec.rayClusterConfig)

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: pytorchjobs.kubeflow.org}
  spec: &training-job
    group: kubeflow.org
    kind: PyTorchJob
    versions: [v1]
    let:
      roles: >-
        $(spec.pytorchReplicaSpecs ?? spec.tfReplicaSpecs ?? spec.xgbReplicaSpecs ?? spec.paddleReplicaSpecs ??
        spec.jaxReplicaSpecs ?? spec.mxReplicaSpecs ?? spec.mpiReplicaSpecs)
      counts:
      - $for: type, role in $(roles)
        $from: $(role.replicas ?? if(kind == 'MPIJob' && type == 'Worker', 0, 1))
      schedulers:
      - $for: role in $(roles)
        $from: $(role.template.spec.schedulerName)
      # Gangs depend on a flag of the operator. These are the signs that it is set.
      policy: $(spec.runPolicy.schedulingPolicy)
      usesVolcano: $('volcano' in schedulers || has(policy.queue))
      wantsGang: $(usesVolcano || has(policy) || 'scheduler-plugins-scheduler' in schedulers)
      joins: $(exists('PodGroup', name) || (wantsGang && (!has(status.startTime) || spec.runPolicy.suspend)))
      gang:
        $if: $(wantsGang)
        apiVersion: $(if(usesVolcano, 'scheduling.volcano.sh/v1beta1', 'scheduling.x-k8s.io/v1alpha1'))
        kind: PodGroup
        metadata:
          name: $(name)
        spec:
          minMember: $(policy.minAvailable ?? sum(counts))
          queue: $(policy.queue)
          priorityClassName: $(if(usesVolcano, policy.priorityClass))
          minResources: $(policy.minResources)
      defaults:
        spec:
          schedulerName: $(if(usesVolcano, 'volcano'))
      isMpiOperator: $(apiVersion == 'kubeflow.org/v2beta1')
      controller: $(lower(kind))-controller
      labels:
        training.kubeflow.org/operator-name: $(if(isMpiOperator, 'mpi-operator', controller))
        training.kubeflow.org/job-name: $(name)
      member:
        metadata:
          labels:
            $from: $(labels)
            scheduling.x-k8s.io/pod-group: $(if(joins && !usesVolcano, name))
          annotations:
            scheduling.k8s.io/group-name: $(if(joins && usesVolcano, name))
    finished: $(condition(status, 'Succeeded', 'Failed'))
    suspended: $(spec.runPolicy.suspend)
    unsupported:
    - $if: $(!(spec.runPolicy.managedBy in ['', 'kubeflow.org/training-operator', 'kubeflow.org/mpi-operator']))
      message: *managed
    - $if: $(!has(roles))
      message: no pods are added for these Kubeflow jobs, since they have no replica specs
    warnings:
    - $if: $(has(spec.elasticPolicy.metrics))
      message: *autoscaled
    - $if: $(spec.launcherCreationPolicy == 'WaitForWorkersReady')
      message: *in-order
    creates:
    - $(gang)
    - $for: type, role in $(roles)
      $let:
        roleLabels:
          $from: $(labels)
          training.kubeflow.org/replica-type: $(lower(type))
      kind: PodSet
      metadata:
        name: $(name)-$(lower(type))
      spec:
        replicas: $(role.replicas)
        naming: Numbered
        indexLabel: training.kubeflow.org/replica-index
        template:
          $from: $(merge([defaults, role.template, member]))
          metadata:
            labels:
              $from: $(roleLabels)
              training.kubeflow.org/job-role: $(if(lower(type) in ['master', 'chief'], 'master'))
          spec:
            initContainers:
            - $if: $(kind == 'PyTorchJob' && lower(type) == 'worker' && has(roles.Master))
              name: init-pytorch
              image: alpine:3.10
              resources:
                $if: *outside-kueue
                requests: {cpu: 50m, memory: 10Mi}
                limits: {cpu: 100m, memory: 20Mi}
      status:
        succeeded: $(status.replicaStatuses[type].succeeded)

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: tfjobs.kubeflow.org}
  spec: {<<: *training-job, kind: TFJob}

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: xgboostjobs.kubeflow.org}
  spec: {<<: *training-job, kind: XGBoostJob}

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: paddlejobs.kubeflow.org}
  spec: {<<: *training-job, kind: PaddleJob}

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: jaxjobs.kubeflow.org}
  spec: {<<: *training-job, kind: JAXJob}

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: mxjobs.kubeflow.org}
  spec: {<<: *training-job, kind: MXJob}

# v2beta1 is the MPI Operator's, and v1 the Training Operator's.
- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: mpijobs.kubeflow.org}
  spec:
    <<: *training-job
    kind: MPIJob
    versions: [v2beta1, v1]
    creates:
    - $(gang)
    - $if: $(isMpiOperator)
      kind: Service
      metadata:
        name: $(name)
      spec:
        selector: $(labels)
    - kind: PodSet
      metadata:
        name: $(name)-worker
      spec:
        replicas: $(roles.Worker.replicas ?? 0)
        naming: Numbered
        indexLabel: training.kubeflow.org/replica-index
        template:
          $from: $(merge([defaults, roles.Worker.template, member]))
          metadata:
            labels:
              training.kubeflow.org/job-role: $(if(isMpiOperator, 'worker'))
              training.kubeflow.org/replica-type: $(if(!isMpiOperator, 'worker'))
    - $if: $(isMpiOperator)
      kind: Job
      metadata:
        name: $(name)-launcher
      spec:
        backoffLimit: $(spec.runPolicy.backoffLimit)
        template:
          $from: $(merge([defaults, roles.Launcher.template, member]))
          metadata:
            labels:
              training.kubeflow.org/job-role: launcher
    - $if: $(!isMpiOperator)
      kind: PodSet
      metadata:
        name: $(name)-launcher
      spec:
        naming: Exact
        template:
          $from: $(merge([defaults, roles.Launcher.template, member]))
          metadata:
            labels:
              training.kubeflow.org/job-role: master
              training.kubeflow.org/replica-type: launcher
          spec:
            initContainers:
            - name: kubectl-delivery
              image: kubeflow/kubectl-delivery
              resources:
                $if: *outside-kueue
                limits: {cpu: 100m, memory: 512Mi, ephemeral-storage: 5Gi}

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: trainingruntimes.trainer.kubeflow.org}
  spec: {group: trainer.kubeflow.org, kind: TrainingRuntime, versions: [v1alpha1], creates: []}

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: clustertrainingruntimes.trainer.kubeflow.org}
  spec: {group: trainer.kubeflow.org, kind: ClusterTrainingRuntime, versions: [v1alpha1], scope: Cluster, creates: []}

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: trainjobs.trainer.kubeflow.org}
  spec:
    group: trainer.kubeflow.org
    kind: TrainJob
    versions: [v1alpha1]
    let:
      ref: $(spec.runtimeRef)
      runtime: $(lookup(ref.apiGroup ?? 'trainer.kubeflow.org', ref.kind ?? 'ClusterTrainingRuntime', ref.name).spec)
      patches:
      - $(runtime.template)
      - metadata:
          labels: $(spec.labels)
          annotations: $(spec.annotations)
      - $for: patch in $(spec.runtimePatches)
        $from: $(patch.trainingRuntimeSpec.template)
      - $for: override in $(spec.podTemplateOverrides ?? spec.podSpecOverrides)
        spec:
          replicatedJobs:
          - $for: target in $(override.targetJobs)
            name: $(target.name)
            template:
              spec:
                template:
                  metadata: $(override.metadata)
                  spec:
                    $from: $(override.spec)
                    nodeSelector: $(override.nodeSelector)
                    affinity: $(override.affinity)
                    tolerations: $(override.tolerations)
                    schedulingGates: $(override.schedulingGates)
                    volumes: $(override.volumes)
      set: $(merge(patches))
      nodes: $(spec.trainer.numNodes)
      isMpi: $(present(runtime.mlPolicy.mpi))
      launcherIsNode: $(runtime.mlPolicy.mpi.runLauncherAsNode)
      jobs:
      - $for: job in $(set.spec.replicatedJobs)
        name: $(job.name)
        $let:
          isTrainer: $(job.template.metadata.labels['trainer.kubeflow.org/trainjob-ancestor-step'] == 'trainer')
          isMpiNode: $(isMpi && job.name == 'node')
          asked: $(if(isMpiNode && has(nodes), if(launcherIsNode, max(nodes - 1, 1), nodes), if(isTrainer && !isMpi, nodes)))
        isTrainer: $(isTrainer)
        takesResources: $(isTrainer || (isMpiNode && launcherIsNode))
        count: $(asked ?? if(isTrainer, runtime.mlPolicy.numNodes) ?? job.template.spec.parallelism ?? 1)
      counts:
      - $for: job in $(jobs)
        $from: $(job.count)
      usesVolcano: $(present(runtime.podGroupPolicy.volcano))
      usesCoscheduling: $(present(runtime.podGroupPolicy.coscheduling))
    finished: $(condition(status, 'Complete', 'Failed'))
    suspended: $(spec.suspend)
    unsupported:
    - $if: $(!(spec.managedBy in ['', 'trainer.kubeflow.org/trainjob-controller']))
      message: *managed
    - $if: $(!has(runtime) && !has(lookup('jobset.x-k8s.io', 'JobSet', name)))
      message: these TrainJobs would create pods, but their runtimes are not in the input, so they are skipped
    creates:
    - $if: $(usesVolcano || usesCoscheduling)
      apiVersion: $(if(usesVolcano, 'scheduling.volcano.sh/v1beta1', 'scheduling.x-k8s.io/v1alpha1'))
      kind: PodGroup
      metadata:
        name: $(name)
      spec:
        minMember: $(sum(counts))
        queue: $(if(usesVolcano, set.metadata.annotations['scheduling.volcano.sh/queue-name']))
        networkTopology: $(runtime.podGroupPolicy.volcano.networkTopology)
    - $from: $(set)
      apiVersion: jobset.x-k8s.io/v1alpha2
      kind: JobSet
      metadata:
        name: $(name)
      spec:
        replicatedJobs:
        - $for: place, job in $(jobs)
          name: $(job.name)
          replicas: $(if(job.isTrainer, 1))
          template:
            spec:
              parallelism: $(job.count)
              completions: $(job.count)
              template:
                metadata:
                  labels:
                    scheduling.x-k8s.io/pod-group: $(if(usesCoscheduling, name))
                  annotations:
                    scheduling.k8s.io/group-name: $(if(usesVolcano, name))
                spec:
                  containers:
                  - $for: container in $(set.spec.replicatedJobs[place].template.spec.template.spec.containers)
                    $if: $(container.name == 'node')
                    name: node
                    image: $(if(job.isTrainer, spec.trainer.image))
                    resources:
                      $replace: $(if(job.takesResources, spec.trainer.resourcesPerNode))

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: jobs.batch.volcano.sh}
  spec:
    group: batch.volcano.sh
    kind: Job
    versions: [v1alpha1]
    let:
      counts:
      - $for: task in $(spec.tasks)
        $from: $(task.replicas ?? 0)
      minimums:
      - $for: task in $(spec.tasks)
        $from: $(task.minAvailable ?? task.replicas ?? 0)
      minimum: $(if((spec.minAvailable ?? 0) > 0, spec.minAvailable, sum(minimums)))
      longName: $(name)-$(metadata.uid ?? '')
      gang: $(if(has(metadata.uid) && !exists('PodGroup', name), longName, name))
      queue: $(spec.queue ?? 'default')
      labels:
        volcano.sh/job-name: $(name)
        volcano.sh/job-namespace: $(namespace)
      policies:
      - $(spec.policies)
      - $for: task in $(spec.tasks)
        $from: $(task.policies)
      events:
      - $for: policy in $(policies)
        $from: [$(policy.event), $(policy.events)]
      claims:
      - $for: place, volume in $(spec.volumes)
        $let:
          newName: $(name)-pvc-$(place)
        name: $(volume.volumeClaimName ?? newName)
        spec: $(if(!has(volume.volumeClaimName), volume.volumeClaim))
    finished: >-
      $(status.state.phase in ['Completing', 'Completed', 'Failed', 'Aborting', 'Aborted', 'Terminating', 'Terminated'])
    warnings:
    - $if: $(minimum < sum(counts) && minimum >= sum(minimums) && sum(minimums) > 0 && present(spec.tasks[1]))
      message: only the total minAvailable of these Volcano Jobs is applied, and not that of each task
    - $for: task in $(spec.tasks)
      $from:
      - $if: $(has(task.dependsOn))
        message: *in-order
      - $if: $(has(task.partitionPolicy) || !(task.topologyPolicy in ['', 'none']))
        message: the partitionPolicy and topologyPolicy of these Volcano Jobs' tasks are not applied
    creates:
    - apiVersion: scheduling.volcano.sh/v1beta1
      kind: PodGroup
      metadata:
        name: $(gang)
      spec:
        minMember: $(minimum)
        queue: $(queue)
        networkTopology: $(spec.networkTopology)
    - $if: $(present(spec.plugins.svc))
      kind: Service
      metadata:
        name: $(name)
      spec:
        selector: $(labels)
    - $for: claim in $(claims)
      $if: $(has(claim.spec))
      kind: PersistentVolumeClaim
      metadata:
        name: $(claim.name)
      spec: $(claim.spec)
    - $for: place, task in $(spec.tasks)
      $let:
        unnamed: default$(place)
        taskName: $(task.name ?? unnamed)
      kind: PodSet
      metadata:
        name: $(name)-$(taskName)
      spec:
        replicas: $(task.replicas ?? 0)
        naming: Numbered
        indexLabel: volcano.sh/task-index
        evictionWarning:
          $if: $('PodEvicted' in events || '*' in events)
          $from: evicting these pods triggers a policy of their Volcano Jobs, which is not simulated
        template:
          $from: $(task.template)
          metadata:
            labels:
              $from: $(labels)
              volcano.sh/task-spec: $(taskName)
              volcano.sh/queue-name: $(queue)
            annotations:
              scheduling.k8s.io/group-name: $(gang)
          spec:
            schedulerName: $(task.template.spec.schedulerName ?? spec.schedulerName ?? 'volcano')
            priorityClassName: $(task.template.spec.priorityClassName ?? spec.priorityClassName)
            volumes:
            - $for: claim in $(claims)
              name: $(claim.name)
              persistentVolumeClaim:
                claimName: $(claim.name)
      status:
        succeeded: $(status.taskStatusCount[taskName].phase.Succeeded)

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: sparkapplications.sparkoperator.k8s.io}
  spec:
    group: sparkoperator.k8s.io
    kind: SparkApplication
    versions: [v1beta2]
    let:
      conf: $(spec.sparkConf)
      usualDriver: $(name)-driver
      driver: $(spec.driver.podName ?? conf['spark.kubernetes.driver.pod.name'] ?? usualDriver)
      executors: $(conf['spark.kubernetes.executor.podNamePrefix'] ?? name)-exec
      dynamic: $(merge([prefixed(conf, 'spark.dynamicAllocation.'), spec.dynamicAllocation]))
      instances: $(spec.executor.instances ?? conf['spark.executor.instances'])
      atStart: $(max(instances ?? 0, dynamic.initialExecutors ?? 0, dynamic.minExecutors ?? 0))
      isRunning: $(status.applicationState.state == 'RUNNING')
      count: $(if(dynamic.enabled, if(isRunning, dynamic.minExecutors ?? 0, atStart), instances ?? 1))
      usesVolcano: $(spec.batchScheduler == 'volcano')
      gang: spark-$(name)-pg
    finished: $(status.applicationState.state in ['COMPLETED', 'FAILED', 'SUCCEEDING', 'FAILING', 'SUBMISSION_FAILED'])
    suspended: $(spec.suspend)
    warnings:
    - $if: $(dynamic.enabled)
      message: *autoscaled
    - $if: $(has(spec.batchScheduler))
      message: the room that these SparkApplications' batchScheduler reserves before the driver starts is not modelled
    - $for: own in $([prefixed(conf, 'spark.kubernetes.driver.'), prefixed(conf, 'spark.kubernetes.executor.')])
      $if: $(has(own.podTemplateFile) || has(prefixed(own, 'volumes.persistentVolumeClaim.')))
      message: the pod template files and claims in these SparkApplications' sparkConf are not applied
    - $if: $(has(prefixed(conf, 'spark.driver.resource.')) || has(prefixed(conf, 'spark.executor.resource.')))
      message: the resources in these SparkApplications' sparkConf are not applied; name GPUs in driver.gpu and executor.gpu
    creates:
    - $if: $(usesVolcano)
      apiVersion: scheduling.volcano.sh/v1beta1
      kind: PodGroup
      metadata:
        name: $(gang)
      spec:
        minMember: 1
        queue: $(spec.batchSchedulerOptions.queue)
    - $for: role in $(['driver', 'executor'])
      $let:
        isDriver: $(role == 'driver')
        pod: $(spec[role])
        prefix: spark.$(role).
        own: $(prefixed(conf, prefix))
        kubernetesPrefix: spark.kubernetes.$(role).
        kubernetes: $(prefixed(conf, kubernetesPrefix))
        heap: $(mebibytes(pod.memory ?? own.memory ?? '1g'))
        factor: >-
          $(own.memoryOverheadFactor ?? spec.memoryOverheadFactor ?? conf['spark.kubernetes.memoryOverheadFactor'] ??
          if(spec.type in ['Python', 'R'], 0.4, 0.1))
        overhead: $(mebibytes(pod.memoryOverhead ?? own.memoryOverhead ?? max(floor(heap * factor), 384)))
        python: $(if(!isDriver && spec.type == 'Python', mebibytes(own['pyspark.memory'] ?? 0), 0))
        offHeap: >-
          $(if(!isDriver && conf['spark.memory.offHeap.enabled'], mebibytes(conf['spark.memory.offHeap.size'] ?? 0, 'b'), 0))
        memory: $(heap + overhead + python + offHeap)Mi
        usualContainer: spark-kubernetes-$(role)
        containers:
        - $for: container in $(pod.template.spec.containers)
          $from: $(container.name)
        mounts:
        - $for: mount in $(pod.volumeMounts)
          $from: $(mount.name)
        labels:
          sparkoperator.k8s.io/app-name: $(name)
          spark-role: $(role)
      $if: $(!isDriver || spec.mode in ['', 'cluster'])
      kind: PodSet
      metadata:
        name: $(name)-$(if(isDriver, 'driver', 'exec'))
        ownerReferences:
          $if: $(!isDriver)
          $from: [{apiVersion: v1, kind: Pod, name: $(driver), controller: true}]
      spec:
        replicas: $(if(isDriver, 1, count))
        naming: $(if(isDriver, 'Exact', 'Generated'))
        podName: $(if(isDriver, driver, executors))
        ordinals:
          start: $(if(isDriver, 0, 1))
        indexLabel: $(if(!isDriver, 'spark-exec-id'))
        evictionWarning: $(if(isDriver, 'evicting these pods ends the runs of their SparkApplications, which is not simulated'))
        selector:
          matchLabels: $(labels)
        template:
          $from: $(pod.template)
          metadata:
            labels:
              $from: $(merge([metadata.labels, prefixed(kubernetes, 'label.'), pod.labels, labels]))
              sparkoperator.k8s.io/launched-by-spark-operator: "true"
              spark-app-name: $(name)
              spark-app-selector: $(status.sparkApplicationId)
              spark-version: $(spec.sparkVersion)
            annotations:
              $from: $(merge([prefixed(kubernetes, 'annotation.'), pod.annotations]))
              scheduling.k8s.io/group-name: $(if(usesVolcano, gang))
          spec:
            schedulerName: >-
              $(if(usesVolcano, 'volcano') ?? pod.schedulerName ?? kubernetes['scheduler.name'] ??
              conf['spark.kubernetes.scheduler.name'])
            priorityClassName: $(pod.priorityClassName ?? spec.batchSchedulerOptions.priorityClassName)
            runtimeClassName: $(pod.runtimeClassName)
            hostNetwork: $(pod.hostNetwork)
            nodeSelector: >-
              $(merge([prefixed(conf, 'spark.kubernetes.node.selector.'), spec.nodeSelector,
              prefixed(kubernetes, 'node.selector.'), pod.nodeSelector]))
            affinity:
              $replace: $(pod.affinity)
            tolerations: $(pod.tolerations)
            volumes:
            - $for: volume in $(spec.volumes)
              $if: $(volume.name in mounts)
              $from: $(volume)
            initContainers: $(pod.initContainers)
            containers:
            - name: $(if(usualContainer in containers, usualContainer, containers[0] ?? usualContainer))
              image: $(pod.image ?? spec.image ?? conf['spark.kubernetes.container.image'])
              ports: $(pod.ports)
              resources:
                requests:
                  cpu: $(pod.coreRequest ?? kubernetes['request.cores'] ?? pod.cores ?? own.cores ?? 1)
                  memory: $(memory)
                limits:
                  cpu: $(pod.coreLimit ?? kubernetes['limit.cores'])
                  memory:
                    $let:
                      raised:
                        $if: $(has(pod.memoryLimit))
                        $from: $(mebibytes(pod.memoryLimit))Mi
                    $from: $(raised ?? memory)
                  $(pod.gpu.name): $(pod.gpu.quantity)
            - $(pod.sidecars)

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: rollouts.argoproj.io}
  spec:
    group: argoproj.io
    kind: Rollout
    versions: [v1alpha1]
    let:
      path: $(namespace)/$(name)
    warnings:
    - $if: $(has(status.stableRS) && status.stableRS != status.currentPodHash)
      message: *updating
    - $if: $(!(spec.workloadRef.scaleDown in ['', 'never']) && status.phase != 'Healthy')
      message: these Rollouts would scale down the Deployments that they refer to, but those keep their replicas
    creates:
    - kind: PodSet
      metadata:
        name: $(name)
        annotations: {stowage.io/unit: ""}
      spec:
        replicas: $(spec.replicas)
        standsFor: ReplicaSet
        selector:
          $from: $(spec.selector)
          matchExpressions: [{key: rollouts-pod-template-hash, operator: Exists}]
        templateRef:
          $if: $(has(spec.workloadRef))
          kind: $(spec.workloadRef.kind)
          name: $(spec.workloadRef.name)
        template:
          $from: $(if(!has(spec.workloadRef), spec.template))
          metadata:
            labels:
              rollouts-pod-template-hash: $(status.currentPodHash ?? sha1(path))

- apiVersion: stowage.io/v1alpha1
  kind: WorkloadKind
  metadata: {name: appwrappers.workload.codeflare.dev}
  spec:
    group: workload.codeflare.dev
    kind: AppWrapper
    versions: [v1beta2]
    let:
      known: [Deployment, StatefulSet, Job, Service, PersistentVolumeClaim, PodGroup, JobSet, LeaderWorkerSet, RayCluster,
        RayJob, RayService, PyTorchJob, TFJob, XGBoostJob, PaddleJob, JAXJob, MPIJob, TrainJob, SparkApplication]
    finished: $(status.phase in ['Succeeded', 'Failed', 'Terminating'])
    suspended: $(spec.suspend)
    unsupported:
    - $if: $(!(spec.managedBy in ['', 'workload.codeflare.dev/appwrapper-controller']))
      message: *managed
    warnings:
    - $for: component in $(spec.components)
      $if: $(has(component.template.spec) && !(component.template.kind in known) && component.template.kind != 'Pod')
      message: these AppWrappers have components of other kinds, which are skipped
    creates:
    - $for: place, component in $(spec.components)
      $let:
        wrapped: $(component.template)
        unnamed: $(wrapped.metadata.generateName ?? name)$(place)
      $from:
      - $if: $(wrapped.kind in known)
        $from: $(wrapped)
        metadata:
          name: $(wrapped.metadata.name ?? unnamed)
          labels:
            kueue.x-k8s.io/queue-name: $(metadata.labels['kueue.x-k8s.io/queue-name'])
      - $if: $(wrapped.kind == 'Pod')
        kind: PodSet
        metadata:
          name: $(wrapped.metadata.name ?? unnamed)
        spec:
          naming: Exact
          template:
            metadata: $(wrapped.metadata)
            spec: $(wrapped.spec)
