# A service with coldtrace beside it. No cluster has run this manifest; see docs/reference/containers.md.
# Replace both images. The first is one of yours with coldtrace's .deb installed.
# Other pods can read /metrics and /healthz. The viewer and /findings need the token, so make that first:
#   openssl rand -hex 32 | kubectl create secret generic coldtrace --from-file=token=/dev/stdin
apiVersion: v1
kind: Pod
metadata:
  name: inference
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "9464"
spec:
  # Without this, the causes of stalls on the host stay unknown.
  shareProcessNamespace: true
  securityContext:
    runAsUser: 1000
    runAsGroup: 1000
    runAsNonRoot: true
    # This lets the sidecar read the token.
    fsGroup: 1000
  volumes:
    - name: coldtrace
      emptyDir: {sizeLimit: 64Mi}
    - name: traces
      emptyDir: {sizeLimit: 1Gi}
    - name: token
      secret: {secretName: coldtrace, defaultMode: 0440}
  initContainers:
    - name: copy-agent
      image: example.com/coldtrace:latest
      command: [cp, /usr/lib/libcoldtrace.so, /coldtrace/]
      volumeMounts:
        - {name: coldtrace, mountPath: /coldtrace}
    # A sidecar (Kubernetes 1.29 or later): it starts before the service, and ends after it.
    - name: coldtrace
      image: example.com/coldtrace:latest
      restartPolicy: Always
      command: [/usr/bin/coldtrace, serve, --dir, /traces, --disk-budget, 900MB, --memory-budget, 600MB,
                --socket, /coldtrace/coldtrace.sock, --listen, "0.0.0.0:9464", --token-file, /secret/token]
      ports:
        - {name: metrics, containerPort: 9464}
      startupProbe:
        httpGet: {path: /healthz, port: 9464}
        periodSeconds: 1
        failureThreshold: 30
      livenessProbe:
        httpGet: {path: /healthz, port: 9464}
      resources:
        requests: {cpu: 250m, memory: 256Mi}
        limits: {memory: 1Gi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: coldtrace, mountPath: /coldtrace}
        - {name: traces, mountPath: /traces}
        - {name: token, mountPath: /secret, readOnly: true}
  containers:
    - name: service
      image: example.com/inference:latest
      env:
        - {name: LD_PRELOAD, value: /coldtrace/libcoldtrace.so}
        - {name: COLDTRACE_LEVEL, value: light}
        - {name: COLDTRACE_SOCKET, value: /coldtrace/coldtrace.sock}
      resources:
        limits: {nvidia.com/gpu: 1}
      volumeMounts:
        - {name: coldtrace, mountPath: /coldtrace}
