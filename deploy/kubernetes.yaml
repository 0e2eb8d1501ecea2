# Two replicas of Pleat on an external Postgres; see docs/operations.md.
# This file has not been run on a cluster. Set the image, and create the secret first:
#
#   kubectl create secret generic pleat --from-file=secret --from-file=database-url --from-file=upstream-key
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pleat
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: pleat }
  template:
    metadata:
      labels: { app.kubernetes.io/name: pleat }
    spec:
      # Above the 5 s of --shutdown-delay, the 90 s of --shutdown-timeout and 10 s for the last writes.
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      # A Service named "gateway" would otherwise set GATEWAY_* variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: pleat }
      containers:
        - name: gateway
          image: registry.example.com/pleat:VERSION # built from this repository's Dockerfile
          ports:
            - { name: http, containerPort: 8787 }
          env:
            - { name: GATEWAY_SECRET_FILE, value: /secrets/secret }
            - { name: GATEWAY_DATABASE_URL_FILE, value: /secrets/database-url }
            - { name: GATEWAY_UPSTREAM_KEY_FILE, value: /secrets/upstream-key }
            - { name: GATEWAY_LOG_FORMAT, value: json }
            - { name: GOMEMLIMIT, value: 1700MiB }
          # A replica answers once it has migrated the database, which may take a while.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          # Slow to give up: a replica that is finishing its streams no longer listens.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 7
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: secrets, mountPath: /secrets, readOnly: true }
            - { name: data, mountPath: /data }
      volumes:
        - name: secrets
          secret: { secretName: pleat, defaultMode: 0440 }
        # It holds only admin.token, which every start writes again.
        - name: data
          emptyDir: { medium: Memory, sizeLimit: 1Mi }
---
apiVersion: v1
kind: Service
metadata:
  name: pleat
spec:
  selector: { app.kubernetes.io/name: pleat }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pleat
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: pleat }
