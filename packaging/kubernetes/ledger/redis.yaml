apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: weir-ledger
spec:
  serviceName: weir-ledger
  selector:
    matchLabels: {app.kubernetes.io/name: weir-ledger}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir-ledger}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis
          command: [sh, -c]
          # The bound needs each change on the disk before it is answered.
          args:
            - |
              exec redis-server - <<END
              dir /data
              appendonly yes
              appendfsync always
              save ""
              maxmemory-policy noeviction
              requirepass $PASSWORD
              port 0
              tls-port 6379
              tls-cert-file /etc/ledger/tls.crt
              tls-key-file /etc/ledger/tls.key
              tls-auth-clients no
              END
          env:
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: weir-ledger, key: password}}}
          ports:
            - {name: redis, containerPort: 6379}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: keys, mountPath: /etc/ledger, readOnly: true}
      volumes:
        - name: keys
          secret: {secretName: weir-ledger, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: weir-ledger
spec:
  selector: {app.kubernetes.io/name: weir-ledger}
  ports:
    - {name: redis, port: 6379}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: weir-ledger
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: weir-ledger}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: weir}
      ports:
        - {protocol: TCP, port: 6379}
