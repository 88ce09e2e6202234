apiVersion: apps/v1
kind: Deployment
metadata:
  name: stowage
  namespace: stowage
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: stowage}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stowage}
    spec:
      serviceAccountName: stowage
      priorityClassName: system-cluster-critical
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: stowage}
      containers:
        - name: stowage
          # Build it from the Containerfile, push it, and name it here.
          image: localhost/stowage:latest
          imagePullPolicy: IfNotPresent
          args: [kube, --http, "0.0.0.0:9412"]
          ports: [{name: http, containerPort: 9412}]
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
