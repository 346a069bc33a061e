# Set the image and the domain, and see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: basiltamer

images:
  - name: basiltamer
    newName: registry.example.org/basiltamer
    newTag: 0.1.0

configMapGenerator:
  - name: settings
    literals:
      - BASIL_DOMAIN=teach.example.org
      - BASIL_STORE=redis://redis:6379
  - name: studies
    files: [studies/study.toml]
  - name: redis
    files: [redis.sh]
  - name: proxy
    files: [Caddyfile]

resources:
  - kubernetes/namespace.yaml
  - kubernetes/api.yaml
  - kubernetes/web.yaml
  - kubernetes/workers.yaml
  - kubernetes/redis.yaml
  - kubernetes/proxy.yaml

patches:
  - path: kubernetes/every-role.yaml
    target: { kind: Deployment }
