# A real process that gives up after a second.
apiVersion: v1
kind: Pod
metadata: {name: worker}
spec:
  runtimeClassName: process
  restartPolicy: Never
  containers:
    - name: worker
      image: sh
      command: [sh, -c, "sleep 1; echo out of luck; exit 3"]
