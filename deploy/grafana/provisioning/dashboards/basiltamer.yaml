apiVersion: 1
providers:
  - name: basiltamer
    type: file
    options: { path: /etc/basil }
