apiVersion: v1
kind: Pod
metadata:
  name: agent
  labels: {app.kubernetes.io/name: weir-agent}
spec:
  serviceAccountName: agent
  automountServiceAccountToken: false
  enableServiceLinks: false
  # The sidecar answers at any address. With the cluster's search list, each name would first be
  # asked for, and refused, under three other domains.
  dnsPolicy: None
  dnsConfig: {nameservers: [192.0.2.53]}
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    seccompProfile: {type: RuntimeDefault}
  initContainers:
    # It must be the first: whatever runs before it has the whole network.
    - name: confine
      image: weir
      args: [confine, --sidecar=65532, "$(WEIR_GATEWAY)"]
      env: &gateway
        - name: WEIR_GATEWAY
          valueFrom:
            configMapKeyRef: {name: weir-gateway, key: address}
      securityContext:
        runAsNonRoot: false
        runAsUser: 0
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL], add: [NET_ADMIN]}
    - name: trust
      image: weir
      args: [env, --ca=/etc/weir-ca/ca.pem, --state=/etc/weir]
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: ca, mountPath: /etc/weir-ca, readOnly: true}
        - {name: trust, mountPath: /etc/weir/trust}
    # No other container may have its user, or mount its token.
    - name: sidecar
      image: weir
      restartPolicy: Always
      args:
        - sidecar
        - $(WEIR_GATEWAY)
        - --tls-name=weir.weir.svc
        - --ca=/etc/weir-ca/ca.pem
        - --token=/run/weir/token
        - --names=/var/lib/weir/names
      env: *gateway
      startupProbe:
        exec:
          command: [weir, sidecar, --probe]
        periodSeconds: 1
        failureThreshold: 60
      resources:
        requests: {cpu: 10m, memory: 16Mi}
        limits: {memory: 512Mi}
      securityContext:
        runAsUser: 65532
        runAsGroup: 65532
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: ca, mountPath: /etc/weir-ca, readOnly: true}
        - {name: token, mountPath: /run/weir, readOnly: true}
        - {name: names, mountPath: /var/lib/weir}
  containers:
    - name: agent
      image: agent
      command: [sleep, infinity]
      # With NET_RAW, NET_ADMIN or SETUID it could get round the filter.
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: trust, mountPath: /etc/weir/trust, readOnly: true}
        - {name: home, mountPath: /home/sandbox}
      # It needs no proxy variable, and must have none.
      env:
        - {name: HOME, value: /home/sandbox}
        - {name: SSL_CERT_FILE, value: /etc/weir/trust/roots.pem}
        - {name: CURL_CA_BUNDLE, value: $(SSL_CERT_FILE)}
        - {name: REQUESTS_CA_BUNDLE, value: $(SSL_CERT_FILE)}
        - {name: PIP_CERT, value: $(SSL_CERT_FILE)}
        - {name: GIT_SSL_CAINFO, value: $(SSL_CERT_FILE)}
        - {name: CARGO_HTTP_CAINFO, value: $(SSL_CERT_FILE)}
        - {name: GRPC_DEFAULT_SSL_ROOTS_FILE_PATH, value: $(SSL_CERT_FILE)}
        - {name: CONDA_SSL_VERIFY, value: $(SSL_CERT_FILE)}
        - {name: MAMBA_SSL_VERIFY, value: $(SSL_CERT_FILE)}
        - {name: AWS_CA_BUNDLE, value: $(SSL_CERT_FILE)}
        - {name: NODE_EXTRA_CA_CERTS, value: /etc/weir/trust/ca.pem}
        - {name: DENO_CERT, value: $(NODE_EXTRA_CA_CERTS)}
        - {name: SYSTEM_WGETRC, value: /etc/weir/trust/wgetrc}
        - {name: APT_CONFIG, value: /etc/weir/trust/apt.conf}
        - name: JAVA_TOOL_OPTIONS
          value: -Djavax.net.ssl.trustStore=/etc/weir/trust/roots.jks -Djavax.net.ssl.trustStoreType=JKS
        # - {name: ANTHROPIC_API_KEY, value: weir-placeholder-ANTHROPIC_API_KEY}
  volumes:
    - name: ca
      configMap: {name: weir-gateway}
    - name: token
      projected:
        sources:
          - serviceAccountToken: {audience: weir, expirationSeconds: 3600, path: token}
    - name: names
      emptyDir: {}
    - name: trust
      emptyDir: {}
    - name: home
      emptyDir: {}
