apiVersion: v1
kind: Pod
metadata:
  name: agent
  labels: {app.kubernetes.io/name: weir-agent}
spec:
  automountServiceAccountToken: false
  # It has no DNS, so it finds the Service by these variables.
  enableServiceLinks: true
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    seccompProfile: {type: RuntimeDefault}
  initContainers:
    # It must be the first: whatever runs before it has the whole network.
    - name: confine
      image: weir
      args: [confine, "$(WEIR_SERVICE_HOST):3128"]
      securityContext:
        runAsNonRoot: false
        runAsUser: 0
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL], add: [NET_ADMIN]}
    - name: trust
      image: weir
      args: [env, --ca=/etc/weir-ca/ca.pem, --state=/etc/weir, "--listen=$(WEIR_SERVICE_HOST):3128"]
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: ca, mountPath: /etc/weir-ca, readOnly: true}
        - {name: trust, mountPath: /etc/weir/trust}
  containers:
    - name: agent
      image: agent
      command: [sleep, infinity]
      # With NET_RAW or NET_ADMIN it could get round the filter.
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: trust, mountPath: /etc/weir/trust, readOnly: true}
        - {name: home, mountPath: /home/sandbox}
      env:
        - {name: HOME, value: /home/sandbox}
        - {name: http_proxy, value: "http://$(WEIR_SERVICE_HOST):3128"}
        - {name: https_proxy, value: $(http_proxy)}
        - {name: HTTP_PROXY, value: $(http_proxy)}
        - {name: HTTPS_PROXY, value: $(http_proxy)}
        - {name: no_proxy, value: "localhost,127.0.0.1,::1"}
        - {name: NO_PROXY, value: $(no_proxy)}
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
          value: >-
            -Djavax.net.ssl.trustStore=/etc/weir/trust/roots.jks -Djavax.net.ssl.trustStoreType=JKS
            -Dhttp.proxyHost=$(WEIR_SERVICE_HOST) -Dhttp.proxyPort=3128
            -Dhttps.proxyHost=$(WEIR_SERVICE_HOST) -Dhttps.proxyPort=3128
        # - {name: ANTHROPIC_API_KEY, value: weir-placeholder-ANTHROPIC_API_KEY}
  volumes:
    - name: ca
      configMap: {name: weir-ca}
    - name: trust
      emptyDir: {}
    - name: home
      emptyDir: {}
