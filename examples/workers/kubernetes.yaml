# Not run by this project's tests. The secret `toolkiln-worker` holds `token`, and `worker.pem`: a key and a certificate for
# the name toolkiln-workers. Callers set TOOLKILN_WORKER_URL=https://toolkiln-workers.
apiVersion: apps/v1
kind: Deployment
metadata: {name: toolkiln-workers}
spec:
  replicas: 2
  selector: {matchLabels: {app: toolkiln-worker}}
  template:
    metadata: {labels: {app: toolkiln-worker}}
    spec:
      automountServiceAccountToken: false
      # Longer than the longest run.
      terminationGracePeriodSeconds: 320
      containers:
        - name: worker
          image: toolkiln-worker
          args: [toolkiln, worker, --host, 0.0.0.0, --certificate, /tls/worker.pem]
          env:
            - name: TOOLKILN_WORKER_TOKEN
              valueFrom: {secretKeyRef: {name: toolkiln-worker, key: token}}
          readinessProbe: {httpGet: {path: /health, port: 8100, scheme: HTTPS}}
          volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]
      volumes:
        - name: tls
          secret: {secretName: toolkiln-worker, items: [{key: worker.pem, path: worker.pem}]}
---
apiVersion: v1
kind: Service
metadata: {name: toolkiln-workers}
spec:
  selector: {app: toolkiln-worker}
  ports: [{port: 443, targetPort: 8100}]
